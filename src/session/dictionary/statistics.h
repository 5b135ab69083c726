/* statistics.h: what DBMS_STATS has gathered, for the views that show some of it. */
#pragma once

#include "session/dictionary/view.h"
#include "table/statistics/store.h"

/* Sets LAST_ANALYZED in the current row: that of a partition, or of the table where it is NULL. */
void statistics_show_time(view_rows *rows, const statistics_index *index, const char *partition);

#define COLUMN_STATISTICS_COLUMNS                                                                                      \
    "num_distinct BIGINT, low_value VARCHAR2, high_value VARCHAR2, num_nulls BIGINT, last_analyzed TIMESTAMP(0), "     \
    "sample_size BIGINT, avg_col_len BIGINT, histogram VARCHAR2"

typedef struct {
    synopsis synopsis; /* has no columns if there are no figures */
    int64_t analyzed_us;
} column_figures;

static inline void column_figures_free(column_figures *f) { synopsis_free(&f->synopsis); }

/* Those of the whole table, if the query wants any of COLUMN_STATISTICS_COLUMNS. */
FALLIBLE column_figures_read(view_rows *rows, const table *t, column_figures *out, calve_error *err);
/* Sets those columns in the current row. */
FALLIBLE column_figures_show(view_rows *rows, const column_figures *f, size_t index, calve_error *err);

extern const view_definition tab_statistics_view, tab_col_statistics_view, part_col_statistics_view;
