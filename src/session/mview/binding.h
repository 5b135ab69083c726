/* binding.h: a materialized view's query, bound, with all that it reads. */
#pragma once

#include "session/action.h"
#include "session/mview/record.h"
#include "session/mview/slices.h"
#include "table/row_origin.h"

/* One mention of a table. With `only` set, it gives just the rows in those slices. */
typedef struct {
    relation relation, *inner;
    table *table;
    scan_watcher watcher;
    const slicer *only;
} mview_source;

typedef struct {
    table *view;
    mview_record record;
    action *action;
    resolver plain;
    mview_source **sources;
    size_t nsources;
    const char *untracked; /* something that it reads which has no snapshots to compare, or NULL */
    int64_t definitions;   /* a hash of the views' texts and the tables' identities and schemas */
    int64_t settings;      /* and of the session's settings that expressions depend on */
} mview_binding;

/* Names are looked for in the view's schema. `out` must not move; release it even after a failure. */
FALLIBLE mview_bind(session *s, table *view, mview_binding *out, calve_error *err);
void mview_release(mview_binding *b);

static inline int64_t mview_snapshot_of(const table *t) { return row_origin_snapshot(table_view(t)); }

/* Why the record says nothing about how the view's rows stand to the tables' present ones, or NULL if it does. */
const char *mview_lost_track(const mview_binding *b);
/* Only if it does. */
static inline bool mview_source_changed(const mview_binding *b, size_t index) {
    return b->record.read[index].snapshot_id != mview_snapshot_of(b->sources[index]->table);
}

/* The names of a query's columns, for mview_record.columns. NULL when memory runs out. */
const char *mview_column_names(const query *q, arena *a);
