/* runs.h: where rows wait. A run is a string of bytes that lies in pages of one size or, once spilled, in the spill
 * file. Pages of one size cannot fragment, so the memory in use is exactly what is counted.
 * Threads: the store is shared; a run belongs to whoever holds it. */
#pragma once

#include "base/threads.h"

#include <stdatomic.h>

typedef struct {
    size_t page_bytes; /* a power of two */
    const char *spill_folder;
    atomic_size_t held_bytes; /* pages in use, and the runs themselves */

    pthread_mutex_t lock;
    void *free_pages; /* each holds the address of the next */
    char **slabs;
    size_t nslabs, slab_used;
    int spill_fd; /* the file has no name, so it cannot be left behind */
    uint64_t spill_bytes;
} run_store;

/* A part of a run in the spill file. There its bytes follow the place of the part before it. */
typedef struct {
    uint64_t offset, bytes;
} run_extent;

typedef struct run run;
struct run {
    run *next;
    char **pages;    /* NULL while spilled */
    run_extent last; /* empty until it is first spilled */
    size_t bytes, rows;
    size_t plain_bytes; /* what the rows take in their plain form */
};

void run_store_open(run_store *s, size_t limit_bytes, const char *spill_folder);
void run_store_close(run_store *s); /* leaves it empty */

MUST_USE run *run_new(run_store *s);
/* Frees the run and all that follow it. */
void run_free(run_store *s, run *r);

FALLIBLE run_append(run_store *s, run *r, span bytes, calve_error *err);
/* Appends to the newest run of a list, or to a new one if that is spilled or the list is empty. */
FALLIBLE runs_append(run_store *s, run **newest, span bytes, calve_error *err);

static inline bool run_is_spilled(const run *r) { return !r->pages && r->bytes; }
/* A run is never appended to after its first spill, so a second one writes nothing. */
FALLIBLE run_spill(run_store *s, run *r, calve_error *err);
/* Spills the bytes of `r` as the end of `older`, which is spilled, so that spilling little and often takes no memory.
 */
FALLIBLE run_spill_onto(run_store *s, const run *r, run *older, calve_error *err);
FALLIBLE run_fetch(run_store *s, run *r, calve_error *err);

/* Reads a run that is in memory. */
typedef struct {
    const run *run;
    size_t page_bytes, at;
} run_reader;

/* The next bytes that lie together, at most `most`. */
static inline span run_read_some(run_reader *r, size_t most) {
    size_t within = r->at & (r->page_bytes - 1), size = MIN(most, r->page_bytes - within);
    span part = {r->run->pages[r->at >> __builtin_ctzl(r->page_bytes)] + within, size};
    r->at += size;
    return part;
}

static inline void run_read(run_reader *r, void *out, size_t size) {
    for (size_t done = 0; done < size;) {
        span part = run_read_some(r, size - done);
        memcpy((char *)out + done, part.data, part.size);
        done += part.size;
    }
}
