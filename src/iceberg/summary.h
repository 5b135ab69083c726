/* summary.h: the standard counts of a snapshot's summary (table spec: Optional Snapshot Summary Fields). */
#pragma once

#include "iceberg/snapshot.h"

typedef enum {
    TALLY_DATA_FILES,
    TALLY_RECORDS,
    TALLY_BYTES,
    TALLY_DELETE_FILES,
    TALLY_POSITION_DELETES,
    TALLY_EQUALITY_DELETES,
    TALLY_KINDS,
} tally_kind;

typedef struct {
    int64_t counts[TALLY_KINDS];
} tally;

void tally_file(tally *t, const data_file *f);
/* Such as "total-records". */
const char *tally_total_key(tally_kind kind);

/* A total that the parent, which may be NULL, does not state is left out. False when memory runs out. */
MUST_USE bool summary_build(const snapshot_change *change, const tally *added, const tally *removed,
                            const snapshot *parent, arena *a, property_list *out);
