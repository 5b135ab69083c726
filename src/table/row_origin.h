/* row_origin.h: the commit that last changed a table's files. In a mounted catalog the current snapshot may be an empty
 * one, which then names that commit in its summary, so that expiry cannot hide it. */
#pragma once

#include "iceberg/metadata.h"

#include <inttypes.h>

#define TRANSACTION_KEY "calve.transaction-id"
#define ORIGIN_SNAPSHOT_KEY "calve.rows.snapshot-id"
#define ORIGIN_WRITER_KEY "calve.rows.transaction-id"

/* Or NO_SNAPSHOT. */
static inline int64_t row_origin_snapshot(const table_metadata *m) {
    return m->current ? property_integer(m->current->summary, ORIGIN_SNAPSHOT_KEY, m->current->id) : NO_SNAPSHOT;
}

/* Its transaction, or "" if there is none or it was another engine's. */
static inline const char *row_origin_writer(const table_metadata *m) {
    const property_list summary = m->current ? m->current->summary : (property_list){0};
    const char *writer = property_find(summary, ORIGIN_WRITER_KEY);
    if (!writer) writer = property_find(summary, TRANSACTION_KEY);
    return writer ? writer : "";
}

enum { ROW_ORIGIN_PROPERTIES = 2 };

/* For the summary of an empty snapshot on top of the current one. False when memory runs out. */
MUST_USE static inline bool row_origin_carry(const table_metadata *m, arena *a, property out[ROW_ORIGIN_PROPERTIES]) {
    out[0] = (property){ORIGIN_SNAPSHOT_KEY, arena_printf(a, "%" PRId64, row_origin_snapshot(m))};
    out[1] = (property){ORIGIN_WRITER_KEY, row_origin_writer(m)};
    return out[0].value;
}
