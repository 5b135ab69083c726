/* file_scan.h: some columns of some of a table's files, as its transaction sees them. */
#pragma once

#include "base/text_list.h"
#include "scan/scan.h"
#include "table/table.h"

/* The table's files as they are now, or in a `past` snapshot, read as these columns, which are borrowed. */
FALLIBLE file_scan_table(table *t, const schema *columns, const snapshot *past, progress *p, scan_table **out,
                         calve_error *err);

/* What a job on a table's rows may use. */
typedef struct {
    budget budget;
    const char *spill_folder;
    progress *progress; /* may be NULL */
} workspace;

typedef struct {
    table *table;
    const text_list *files; /* sorted locations; NULL for all */
    bool others;            /* all files but those */
} file_choice;

typedef struct {
    scan_table *table;
    scan_plan *all, *chosen;
    const scan_plan *plan; /* one of those two */
    stream *rows;
    void (*close_rows)(stream *rows); /* NULL unless they come from elsewhere than a plan */
} file_scan;

/* Plans without reading. `condition` may be NULL. Close the scan even after a failure; a zeroed one may be closed. */
FALLIBLE file_scan_plan(const workspace *space, file_choice files, const scan_condition *condition, file_scan *s,
                        calve_error *err);
FALLIBLE file_scan_plan_where(const workspace *space, file_choice files, const scan_condition *conditions, size_t count,
                              file_scan *s, calve_error *err);
/* Sets s->rows. See scan_open. */
FALLIBLE file_scan_start(const workspace *space, file_scan *s, const size_t *columns, size_t count, calve_error *err);
/* Resets the arena, and gives the worker's next rows in it: none at the end. */
FALLIBLE file_scan_next(const workspace *space, const file_scan *s, unsigned worker, arena *a, batch *out,
                        calve_error *err);
void file_scan_close(file_scan *s);

/* The indexes from 0 up to `count`, to ask for every column. NULL when memory runs out. */
MUST_USE size_t *columns_up_to(size_t count, arena *a);
/* A batch as wide as the table, in which only the first `count` columns that were read are set, each at its index.
 * False when memory runs out. */
MUST_USE bool columns_in_place(const batch *read, const size_t *indexes, size_t count, size_t width, arena *a,
                               batch *out);
