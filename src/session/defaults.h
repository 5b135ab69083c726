/* defaults.h: what a table remembers about a column beside its type. The properties are keyed by field id:
 *
 *   calve.default.<id>             the text of the DEFAULT
 *   calve.default-on-null.<id>     "true" for DEFAULT ON NULL
 *   calve.identity.<id>            "ALWAYS" or "BY DEFAULT"
 *   calve.identity-sequence.<id>   the sequence behind that
 *   calve.narrowed.<id>            "true" once its type has changed so that older snapshots may not fit it
 *   comment.<id>                   the comment, which no commit relies on; the table's own is `comment` */
#pragma once

#include "session/work.h"

typedef struct {
    char text[48];
} property_key;
property_key column_key(const char *prefix, int32_t id);

/* The defaults of a table for a load, or NULL if it has none. They borrow `settings`, a sql_settings. */
FALLIBLE defaults_bind(const void *settings, const table *t, arena *a, const column_defaults **out, calve_error *err);

bool column_defaults_on_null(const table_metadata *m, const field *f);

/* Checks and stores a declared column's DEFAULT, if it has one. DEFAULT NULL removes it. */
FALLIBLE column_set_default(session *s, table *t, const field *f, const sql_column *declared, calve_error *err);
/* Fails if the column's DEFAULT does not fit it. */
FALLIBLE column_check_default(session *s, const table *t, const field *f, calve_error *err);
FALLIBLE table_drop_identity(table *t, calve_error *err); /* the sequences of its identity columns */

bool column_was_narrowed(const table_metadata *m, const field *f);
FALLIBLE column_set_narrowed(table *t, const field *f, calve_error *err);

/* `f` is NULL for the table's. An empty text removes it. */
FALLIBLE column_set_comment(table *t, const field *f, const char *text, calve_error *err);
/* Gives all of a column's properties to another id, or with 0 removes them. */
FALLIBLE column_move_properties(table *t, int32_t from_id, int32_t to_id, calve_error *err);
