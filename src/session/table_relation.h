/* table_relation.h: a table as queries see it: its files, pending ones included, and then the rows that are held. */
#pragma once

#include "scan/scan.h"
#include "session/work.h"

/* How a statement that changes a table's rows takes part in reading them. */
typedef struct {
    scan_table *files; /* in place of one for each stream, so that the files keep their numbers */
    /* Sees what is about to be read, and may replace the plan. With `complete`, see relation_request. */
    calve_status (*review)(void *self, scan_plan **chosen, bool complete, calve_error *err);
    void *self;
} scan_watcher;

/* Good for opening until the table's transaction ends; a stream keeps that alive. `snapshot_id` is NO_SNAPSHOT for the
 * present. A `watcher` is borrowed, and counts while its `files` is set. The hidden columns need held rows flushed. */
FALLIBLE table_relation_new(session *s, table *t, int64_t snapshot_id, const scan_watcher *watcher, arena *a,
                            relation **out, calve_error *err);
/* Leaves such a relation only the rows of some partitions. It borrows the choice's placer. */
FALLIBLE table_relation_narrow(relation *r, const partition_choice *choice, calve_error *err);

/* The table's files as they are now, read as these columns, which are borrowed. */
FALLIBLE table_scan_new(session *s, table *t, const schema *columns, scan_table **out, calve_error *err);

/* For SCOPED. */
static inline void scan_table_release(scan_table **t) { scan_table_free(*t); }
static inline void scan_plan_release(scan_plan **p) { scan_plan_free(*p); }
static inline void scan_release(stream **s) { scan_close(*s); }
