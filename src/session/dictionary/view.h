/* view.h: how a dictionary view is defined. One definition, named in views.c, gives USER_x, ALL_x and DBA_x.
 * Its rows are gathered each time that a query opens it. */
#pragma once

#include "session/work.h"

typedef struct view_rows view_rows;

typedef struct {
    const char *name; /* in lower case, without the prefix */
    /* For schema_parse. The first is the owner, which USER_x leaves out. */
    const char *columns;
    /* The column that names the object which a row is about. A condition on it spares visits to other objects. */
    const char *name_column;
    /* Adds the rows of one object. It is called for the objects of these kinds, a set of 1 << name_kind. */
    unsigned kinds;
    calve_status (*visit)(view_rows *rows, name_kind kind, qualified_name name, calve_error *err);
    /* In place of `visit`, for rows that are not about the objects of a schema. */
    calve_status (*fill)(view_rows *rows, calve_error *err);
    bool shows_owner; /* as USER_x too */
    bool keeps_owner; /* even as USER_x; such a view shows every schema's rows */
} view_definition;

session *view_session(const view_rows *rows);
/* Lasts as long as the rows do. */
arena *view_arena(view_rows *rows);
/* The one schema whose rows are wanted, or NULL for all. */
const char *view_schema_wanted(const view_rows *rows);
/* Whether the query reads any of these columns, which are separated by spaces. The others may be left NULL. */
bool view_wants(const view_rows *rows, const char *columns);

/* A row is begun, and then its columns are set by name; the rest are NULL. Text is copied, and NULL or empty text is
 * NULL. Running out of memory is reported once the rows are complete. */
void view_row(view_rows *rows, const char *owner);
void view_text(view_rows *rows, const char *column, const char *text);
void view_span(view_rows *rows, const char *column, span text);
/* A stored name, as the dictionary shows it. */
void view_name(view_rows *rows, const char *column, const char *name);
/* For BIGINT, and for dates and timestamps in microseconds. */
void view_integer(view_rows *rows, const char *column, int64_t n);

extern const view_definition tables_view, tab_columns_view, tab_cols_view, tab_comments_view, col_comments_view;
extern const view_definition mviews_view, mview_logs_view, credentials_view, mounted_catalogs_view;
extern const view_definition tab_partitions_view, tab_subpartitions_view, part_tables_view, part_key_columns_view,
    subpart_key_columns_view;
extern const view_definition indexes_view, ind_columns_view, ind_partitions_view, geom_metadata_view;
extern const view_definition constraints_view, cons_columns_view;
extern const view_definition objects_view, views_view, source_view, directories_view, sequences_view;
