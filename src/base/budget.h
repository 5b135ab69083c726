/* budget.h: one memory limit, divided once before a job starts. Workers get fixed shares, which size their batches
 * and row groups; whatever grows with the input draws on the rest, and flushes or spills when that is used up. */
#pragma once

#include "base/error.h"

typedef struct {
    size_t total_bytes;
    unsigned threads;
    size_t worker_bytes;     /* for each thread */
    size_t dictionary_bytes; /* for all shared dictionaries */
    size_t buffer_bytes;     /* for rows that wait in their partitions, and for open files' footers */
} budget;

#define BUDGET_LEAST_BYTES (32 * MIB)

/* Zero asks for the default: every core, and 1 GiB for each but at most half of the machine's memory. A small limit
 * lowers the number of threads. */
FALLIBLE budget_divide(size_t total_bytes, unsigned threads, budget *out, calve_error *err);

/* What one input cursor, and one batch, should hold at most. */
static inline size_t budget_cursor_bytes(const budget *b) { return b->worker_bytes / 4; }
static inline size_t budget_batch_bytes(const budget *b) { return MIN(b->worker_bytes / 16, 8 * MIB); }
/* For reading ahead and for uploads. A load takes it from buffer_bytes if it uses object storage. */
static inline size_t budget_transfer_bytes(const budget *b) { return b->total_bytes / 16; }
