/* bins.c: where rows wait, and what happens when memory runs short. */
#include "load/sink_parts.h"

/* A segment this large is a run of its own, and is copied outside the bin's lock. */
enum { OWN_RUN_PAGES = 16 };
/* A row group smaller than both of these costs readers more than spilling costs us. */
enum { DECENT_GROUP_ROWS = 16384 };
#define DECENT_GROUP_BYTES (2 * MIB)
/* Past this much in memory, bins that make good row groups are written early even though the budget has room. That
 * spreads the writing over the load and reuses warm pages. */
#define COMFORTABLE_BYTES (96 * MIB)
enum { GOOD_GROUP_ROWS = 131072 };
#define GOOD_GROUP_BYTES (16 * MIB)

bin *bin_new(sink *s, partition *p) {
    bin *b = ARENA_NEW(&s->partitions_arena, bin, 1);
    if (b) *b = (bin){.lock = PTHREAD_MUTEX_INITIALIZER, .partition = p};
    return b;
}

static void link_run(bin *b, run *r) {
    r->next = b->runs;
    b->runs = r;
    b->rows += r->rows;
    b->plain_bytes += r->plain_bytes;
    if (!run_is_spilled(r)) b->held_bytes += r->bytes;
}

void bin_put(bin *b, run *r) {
    LOCKED(&b->lock);
    link_run(b, r);
}

/* A run stays a small part of a row group, since it is the least that can be fetched or handed out. */
static bool has_room(const sink *s, const run *r) {
    return r && r->rows < s->group_rows / 8 && r->plain_bytes < s->group_bytes / 8;
}

static calve_status add_segment(sink *s, bin *b, span bytes, size_t rows, size_t plain_bytes, calve_error *err) {
    if (bytes.size < OWN_RUN_PAGES * s->store.page_bytes) {
        LOCKED(&b->lock);
        if (has_room(s, b->runs) && !run_is_spilled(b->runs)) {
            TRY(run_append(&s->store, b->runs, bytes, err));
            b->runs->rows += rows, b->runs->plain_bytes += plain_bytes;
            b->rows += rows, b->plain_bytes += plain_bytes, b->held_bytes += bytes.size;
            return CALVE_OK;
        }
    }
    run *r = run_new(&s->store);
    TRY_ALLOC(r);
    r->rows = rows, r->plain_bytes = plain_bytes;
    if (run_append(&s->store, r, bytes, err) != CALVE_OK) return run_free(&s->store, r), err->code;
    bin_put(b, r);
    return CALVE_OK;
}

calve_status bins_add(sink *s, worker *w, const batch *rows, const routing *groups, bin **bins, uint64_t order,
                      calve_error *err) {
    segment_source grouped;
    TRY_ALLOC(segment_source_of(rows, groups->rows, groups->starts[groups->count], groups->count, &w->arena, &grouped));
    for (size_t g = 0; g < groups->count; g++) {
        size_t count = groups->starts[g + 1] - groups->starts[g];
        size_t plain_bytes = segment_pack(&grouped, count, order, &w->bytes);
        TRY_ALLOC(!w->bytes.failed);
        TRY(add_segment(s, bins[g], buffer_span(&w->bytes), count, plain_bytes, err));
    }
    return CALVE_OK;
}

run *bin_take(bin *b, size_t least_rows, size_t least_plain_bytes) {
    LOCKED(&b->lock);
    if (b->rows < least_rows && b->plain_bytes < least_plain_bytes) return NULL;
    run *oldest = NULL;
    while (b->runs) {
        run *r = b->runs;
        b->runs = r->next;
        r->next = oldest;
        oldest = r;
    }
    b->rows = b->plain_bytes = 0;
    b->held_bytes = 0;
    return oldest;
}

run *runs_cut(run *runs, size_t most_rows, size_t most_plain_bytes) {
    size_t rows = runs->rows, plain_bytes = runs->plain_bytes;
    while (runs->next && (rows += runs->next->rows) <= most_rows &&
           (plain_bytes += runs->next->plain_bytes) <= most_plain_bytes)
        runs = runs->next;
    run *rest = runs->next;
    runs->next = NULL;
    return rest;
}

static calve_status spill(sink *s, bin *b, calve_error *err) {
    LOCKED(&b->lock);
    for (run **link = &b->runs; *link && b->held_bytes; link = &(*link)->next) {
        run *r = *link, *older = r->next;
        if (run_is_spilled(r)) continue;
        bool joins = has_room(s, older) && run_is_spilled(older);
        TRY(joins ? run_spill_onto(&s->store, r, older, err) : run_spill(&s->store, r, err));
        b->held_bytes -= r->bytes;
        if (!joins) continue;
        *link = older, r->next = NULL;
        run_free(&s->store, r);
    }
    return CALVE_OK;
}

static bin *bin_at(sink *s, size_t index) {
    pthread_rwlock_rdlock(&s->partitions_lock);
    bin *b = s->bins[index];
    pthread_rwlock_unlock(&s->partitions_lock);
    return b;
}

/* Finds the bin that holds the most memory, or NULL, and what the bins that hold any hold on average. */
static bin *survey(sink *s, size_t *average_bytes) {
    bin *largest = NULL;
    size_t most = 0, total = 0, holders = 0;
    pthread_rwlock_rdlock(&s->partitions_lock);
    for (size_t i = 0, count = s->nbins; i < count; i++) {
        size_t bytes = s->bins[i]->held_bytes;
        total += bytes;
        holders += bytes > 0;
        if (bytes > most) most = bytes, largest = s->bins[i];
    }
    pthread_rwlock_unlock(&s->partitions_lock);
    *average_bytes = total / MAX(holders, 1);
    return largest;
}

static size_t held(const sink *s) { return s->store.held_bytes + s->overhead_bytes; }

static calve_status write_if(sink *s, worker *w, bin *b, size_t rows, size_t bytes, bool *written, calve_error *err) {
    run *runs = s->plan.clustering.count ? NULL : bin_take(b, rows, bytes);
    *written = runs != NULL;
    return runs ? encode_runs(s, w, b, runs, err) : CALVE_OK;
}

calve_status bins_relieve(sink *s, worker *w, calve_error *err) {
    const size_t limit = s->plan.budget.buffer_bytes, enough = limit - limit / 8;
    bool written = !s->plan.clustering.count;
    size_t average;
    while (written && held(s) > MIN(COMFORTABLE_BYTES, limit)) {
        bin *largest = survey(s, &average);
        if (!largest) break;
        TRY(write_if(s, w, largest, GOOD_GROUP_ROWS, GOOD_GROUP_BYTES, &written, err));
    }
    if (held(s) <= limit) return CALVE_OK;
    while (held(s) > enough && survey(s, &average)) {
        for (size_t i = 0; i < s->nbins && held(s) > enough; i++) {
            bin *b = bin_at(s, i);
            if (b->held_bytes < MAX(average, 1)) continue;
            TRY(write_if(s, w, b, DECENT_GROUP_ROWS, DECENT_GROUP_BYTES, &written, err));
            if (!written) TRY(spill(s, b, err));
        }
    }
    if (s->overhead_bytes <= enough) return CALVE_OK;
    return error_set(err, CALVE_ENOMEM,
                     "keeping track of %zu columns in %zu partition%s needs more memory than the limit of %zuMB; raise "
                     "--memory%s",
                     s->plan.schema->count, (size_t)s->nbins, s->nbins == 1 ? "" : "s",
                     s->plan.budget.total_bytes / MIB, s->plan.spec->count ? ", or partition more coarsely" : "");
}
