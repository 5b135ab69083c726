/* sink_parts.h: what the files of the sink share. */
#pragma once

#include "format/parquet/writer.h"
#include "load/intern.h"
#include "load/route.h"
#include "load/segment.h"
#include "load/sink.h"

typedef struct partition partition;

/* Rows that wait to be written: a partition's, or those of one key range of it. */
typedef struct bin bin;
struct bin {
    pthread_mutex_t lock;
    run *runs; /* the newest first */
    size_t rows, plain_bytes;
    atomic_size_t held_bytes; /* of the runs that are not spilled */
    partition *partition;
    bool uniform; /* all keys are equal, so it needs no sorting */
    size_t turn;  /* its place among its partition's bins, which are written in key order */
};

struct partition {
    bin bin;
    value *tuple;
    span key;
    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t turn_passed;
    size_t turn, turns;
    bool abandoned;     /* a write failed, so nothing more is written and nobody waits */
    parquet_file *file; /* NULL between files */
    const char *location;
    uint64_t file_bytes;
};

/* One thread's scratch space. */
typedef struct worker worker;
struct worker {
    worker *next;
    pthread_t last_user;
    bool busy;
    arena arena;
    arena summaries; /* of the files that it closed */
    buffer bytes;
    parquet_encoder *encoder;
    buffer groups;         /* of parquet_group pointers */
    intern_cache caches[]; /* one for each part */
};

struct sink {
    sink_plan plan;
    parquet_options parquet;
    run_store store;
    size_t group_rows, group_bytes; /* the most in one row group; bytes in plain form */
    bool *light;                    /* for each clustering column: it also partitions the table */
    atomic_size_t overhead_bytes;   /* partitions, their files' descriptions, and footers yet to be written */

    atomic_llong dictionary_allowance;
    size_t *first_part, nparts;     /* the columns and all that is nested in them, counted depth first */
    _Atomic(interner *) *interners; /* one for each part; made when first needed */
    atomic_size_t rows_pushed, bytes_written;

    pthread_rwlock_t partitions_lock; /* over the next three, and `bins` while rows arrive */
    arena partitions_arena;
    partition **slots;
    size_t nslots;
    bin **bins;
    atomic_size_t nbins;

    pthread_mutex_t lock; /* over the rest */
    worker *workers;
    arena files_arena;
    data_file *files;
    size_t nfiles;
};

/* partitions.c */

/* The partition of each group, made on first sight. */
FALLIBLE partitions_find(sink *s, worker *w, const batch *keys, const routing *groups, bin **out, calve_error *err);

/* bins.c */

/* A bin that is not yet in s->bins, or NULL when memory runs out. */
MUST_USE bin *bin_new(sink *s, partition *p);
/* Adds each group of the rows to its bin. */
FALLIBLE bins_add(sink *s, worker *w, const batch *rows, const routing *groups, bin **bins, uint64_t order,
                  calve_error *err);
/* Empties the bin if it has at least this many rows or bytes, and gives its runs, oldest first; else NULL. */
run *bin_take(bin *b, size_t least_rows, size_t least_plain_bytes);
/* Puts a run into the bin as it is. */
void bin_put(bin *b, run *r);
/* Cuts the list after the runs that stay within both limits, or after the first, and gives the rest. */
run *runs_cut(run *runs, size_t most_rows, size_t most_plain_bytes);
/* Brings memory back within the budget: by writing out the largest bins if they make decent row groups, else by
 * spilling them. */
FALLIBLE bins_relieve(sink *s, worker *w, calve_error *err);

/* encode.c */

/* The schema's column `index`, which the segments hold as their column `stored_at`. */
MUST_USE bool encode_unpack(sink *s, const segment_list *segments, size_t stored_at, size_t index, arena *a,
                            column *out);
/* Takes the runs, which came from this bin, and writes them as row groups to its partition. */
FALLIBLE encode_runs(sink *s, worker *w, bin *b, run *runs, calve_error *err);

/* output.c */

/* Waits for the bin's turn. */
FALLIBLE output_add(sink *s, worker *w, const bin *b, parquet_group **groups, size_t count, calve_error *err);
/* Once the bin is written for the last time. The partition's last bin closes its file. */
FALLIBLE output_end_turn(sink *s, worker *w, const bin *b, calve_error *err);
/* After a failure: wakes those that wait for a turn. */
void output_abandon(partition *p);

/* cluster.c */

/* The order in which to write these rows. */
FALLIBLE cluster_order(sink *s, worker *w, const segment_list *segments, uint32_t **order, calve_error *err);
/* Replaces each bin that is too big to sort in one go by bins of its key ranges, in order. */
FALLIBLE cluster_split(sink *s, calve_error *err);

/* sink.c */

/* As threads_for, with a worker's scratch space for each task. */
typedef calve_status (*sink_task)(sink *s, worker *w, void *context, size_t index, calve_error *err);
FALLIBLE sink_for_each(sink *s, size_t count, sink_task task, void *context, calve_error *err);
