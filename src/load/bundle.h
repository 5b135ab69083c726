/* bundle.h: makes one batch of the small ones that follow each other in a stream, as those of tiny files do. The sink's
 * work on a batch grows with its partitions and columns, however few its rows are. Each worker has its own. */
#pragma once

#include "base/buffer.h"
#include "load/sink.h"

/* Ready with the first two set, and the rest zero. */
typedef struct {
    sink *sink;
    const sink_plan *plan;
    uint64_t stretch, order; /* of the first batch that waits */
    batch *batches;
    size_t count, rows, bytes;
    buffer keep, cuts;
    arena arena;
} bundle;

/* As sink_push, but the rows may wait. `stretch` is the stream_batch's. */
FALLIBLE bundle_push(bundle *u, const sink_batch *b, uint64_t stretch, calve_error *err);
FALLIBLE bundle_flush(bundle *u, calve_error *err);
void bundle_free(bundle *u);
