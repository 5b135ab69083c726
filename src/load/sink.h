/* sink.h: good rows in, Parquet files out.
 *
 *   push:    intern strings -> route -> pack -> a partition's bin --full, or memory is short--> row group -> file
 *                                                      \--memory is short, and it is too early--> spill
 *   finish:  (clustered: split big bins by key, and sort each) -> row groups -> files, one for each partition until
 *            the target size
 *
 * Threads: up to budget.threads may push at once. Finishing starts its own. */
#pragma once

#include "base/budget.h"
#include "base/progress.h"
#include "iceberg/data_file.h"
#include "iceberg/partition.h"

/* No columns means none. Otherwise each partition's rows are sorted by them, or follow a curve through them. */
typedef struct {
    size_t *columns; /* indexes in the schema */
    size_t count;
    bool interleaved;
} clustering;

/* Borrowed until sink_free. */
typedef struct {
    const schema *schema;
    const partition_spec *spec;
    clustering clustering;
    size_t target_file_bytes;
    bool read_again; /* the files are about to be read, so they should stay in the cache */
    budget budget;
    const char *spill_folder;
    progress *progress; /* may be NULL */
    /* Names a new file, from any thread. The name outlives the sink. Whoever names files removes them on failure. */
    calve_status (*name_file)(void *context, const char **location, calve_error *err);
    void *context;
} sink_plan;

typedef struct sink sink;

FALLIBLE sink_new(const sink_plan *plan, sink **out, calve_error *err);
void sink_free(sink *s);

/* The size of batch that suits the partitions seen so far. It stays in the L2 cache if each still gets a good share. */
size_t sink_batch_rows(const sink *s);
size_t sink_batch_bytes(const sink *s);

typedef struct {
    batch rows;          /* of the schema's types */
    const uint8_t *keep; /* rows where this is 0 are left out; may be NULL */
    int32_t *cuts;       /* rows that differ in this never share a file; NULL in all of a sink's batches or in none */
    uint64_t order;      /* which rows follow within a row group, unless the table is clustered */
} sink_batch;

/* After a failure the sink can only be freed. */
FALLIBLE sink_push(sink *s, const sink_batch *b, calve_error *err);

/* Writes the rest. The files are complete but not yet durable, and their descriptions last until sink_free. */
FALLIBLE sink_finish(sink *s, data_file **files, size_t *count, calve_error *err);
