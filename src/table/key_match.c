#include "table/key_match.h"

#include "load/runs.h"

#include <stdlib.h>

enum { BUCKET_ROWS = 16384, MOST_BUCKETS = 4096, FILTER_BITS_PER_KEY = 16 };
enum { NEW, OLD, SIDES };

_Static_assert((sizeof(keyed_row) & (sizeof(keyed_row) - 1)) == 0, "no row lies across two pages");

typedef struct {
    const row_range *range;
    uint64_t row;
} row_place;

typedef struct {
    run **runs; /* for each bucket and side, the newest first */
    key_set set;
    row_place *newest; /* for each slot of the set */
} matcher;

struct key_match {
    workspace space;
    run_store store;
    arena arena;
    size_t nbuckets;
    int side;
    _Atomic uint64_t new_rows, found;
    _Atomic uint64_t *filter; /* two bits in one word for each new key */
    size_t filter_words;      /* a power of two */
    matcher workers[];
};

calve_status key_match_new(const workspace *space, uint64_t likely_rows, key_match **out, calve_error *err) {
    const budget *b = &space->budget;
    key_match *m = *out = calloc(1, sizeof *m + b->threads * sizeof *m->workers);
    TRY_ALLOC(m);
    m->space = *space;
    run_store_open(&m->store, b->buffer_bytes, space->spill_folder);
    size_t most = MIN(b->buffer_bytes / 8 / b->threads / m->store.page_bytes, MOST_BUCKETS);
    for (m->nbuckets = 1; m->nbuckets * BUCKET_ROWS < likely_rows && 2 * m->nbuckets <= most;) m->nbuckets *= 2;
    for (unsigned i = 0; i < b->threads; i++)
        if (!(m->workers[i].runs = ARENA_NEW(&m->arena, run *, SIDES * m->nbuckets)))
            return key_match_free(m), *out = NULL, error_no_memory(err);
    return CALVE_OK;
}

void key_match_free(key_match *m) {
    if (!m) return;
    for (matcher *w = m->workers; w < m->workers + m->space.budget.threads; w++) {
        for (size_t i = 0; w->runs && i < SIDES * m->nbuckets; i++) run_free(&m->store, w->runs[i]);
        key_set_free(&w->set);
        free(w->newest);
    }
    run_store_close(&m->store);
    arena_free(&m->arena);
    free(m);
}

static size_t bucket_of(const key_match *m, key_print key) { return (key.hash >> 52) & (m->nbuckets - 1); }
static size_t filter_word(const key_match *m, key_print key) { return (key.hash >> 12) & (m->filter_words - 1); }
static uint64_t filter_bits(key_print key) { return UINT64_C(1) << key.hash % 64 | UINT64_C(1) << key.hash / 64 % 64; }

bool key_match_may_have(const key_match *m, key_print key) {
    return !(filter_bits(key) & ~atomic_load_explicit(&m->filter[filter_word(m, key)], memory_order_relaxed));
}

static bool is_full(const key_match *m) { return m->store.held_bytes > m->space.budget.buffer_bytes / 2; }

calve_status key_match_add(key_match *m, unsigned worker, const keyed_row *rows, size_t count, arena *a,
                           calve_error *err) {
    run **runs = m->workers[worker].runs;
    uint32_t *ends = ARENA_NEW(a, uint32_t, m->nbuckets + 1);
    keyed_row *dealt = arena_padded(a, count, sizeof *dealt);
    TRY_ALLOC(ends && dealt);
    for (size_t i = 0; i < count; i++) ends[bucket_of(m, rows[i].key) + 1]++;
    for (size_t b = 0; b < m->nbuckets; b++) ends[b + 1] += ends[b];
    for (size_t i = 0; i < count; i++) dealt[ends[bucket_of(m, rows[i].key)]++] = rows[i];
    for (size_t b = 0, start = 0; b < m->nbuckets; start = ends[b++]) {
        span bytes = {(const char *)(dealt + start), (ends[b] - start) * sizeof *dealt};
        if (bytes.size) TRY(runs_append(&m->store, &runs[SIDES * b + (size_t)m->side], bytes, err));
    }
    if (m->side == NEW) m->new_rows += count;
    if (!is_full(m)) return CALVE_OK;
    for (size_t i = 0; i < SIDES * m->nbuckets; i++)
        if (runs[i] && !run_is_spilled(runs[i])) TRY(run_spill(&m->store, runs[i], err));
    return CALVE_OK;
}

static bool mark(row_place at) {
    return marks_add(at.range->marks, at.row / 64, UINT64_C(1) << at.row % 64, &(bool){0});
}

/* Each adds to *found, and is false when memory runs out. */
typedef bool (*row_step)(key_match *m, matcher *w, const keyed_row *r, uint64_t *found);

static bool meet_new(key_match *m, matcher *w, const keyed_row *r, uint64_t *found) {
    bool added;
    row_place *newest = &w->newest[key_set_add(&w->set, r->key, &added) - w->set.marks], here = {r->range, r->row};
    if (added) {
        atomic_fetch_or_explicit(&m->filter[filter_word(m, r->key)], filter_bits(r->key), memory_order_relaxed);
        return *newest = here, true;
    }
    row_place older = here;
    if (here.range == newest->range ? here.row > newest->row : here.range->rank > newest->range->rank)
        older = *newest, *newest = here;
    return ++*found, mark(older);
}

static bool recall_new(key_match *m, matcher *w, const keyed_row *r, uint64_t *found) { // NOLINT(*-non-const-parameter)
    (void)m, (void)found;
    return key_set_add(&w->set, r->key, &(bool){0});
}

static bool meet_old(key_match *m, matcher *w, const keyed_row *r, uint64_t *found) {
    (void)m;
    uint8_t *met = key_set_find(&w->set, r->key);
    if (!met) return true;
    *found += !*met;
    return *met = 1, mark((row_place){r->range, r->row});
}

static bool revive_new(key_match *m, matcher *w, const keyed_row *r, uint64_t *found) {
    (void)m;
    if (marks_have(r->range->marks, r->row) && !key_set_find(&w->set, r->key))
        marks_remove(r->range->marks, r->row), ++*found;
    return true;
}

ALWAYS_INLINE calve_status visit(key_match *m, matcher *w, size_t list, row_step step, calve_error *err) {
    uint64_t found = 0;
    for (const matcher *owner = m->workers; owner < m->workers + m->space.budget.threads; owner++) {
        for (run *r = owner->runs[list]; r; r = r->next) {
            bool spilled = run_is_spilled(r);
            TRY(run_fetch(&m->store, r, err));
            for (run_reader at = {r, m->store.page_bytes, 0}; at.at < r->bytes;) {
                span page = run_read_some(&at, r->bytes - at.at);
                const keyed_row *rows = (const keyed_row *)page.data;
                for (size_t i = 0; i < page.size / sizeof *rows; i++) TRY_ALLOC(step(m, w, &rows[i], &found));
            }
            if (spilled) TRY(run_spill(&m->store, r, err));
        }
    }
    m->found += found;
    return CALVE_OK;
}

static size_t rows_in(const key_match *m, size_t list) {
    size_t bytes = 0;
    for (const matcher *w = m->workers; w < m->workers + m->space.budget.threads; w++)
        for (const run *r = w->runs[list]; r; r = r->next) bytes += r->bytes;
    return bytes / sizeof(keyed_row);
}

/* A set that one much-repeated key has made large is hardly touched, and clearing it would touch it all. */
static bool make_room(matcher *w, size_t rows) {
    size_t slots = w->set.slots;
    if (slots > 16 * (w->set.count + BUCKET_ROWS)) key_set_free(&w->set), slots = 0;
    key_set_clear(&w->set);
    if (!key_set_reserve(&w->set, rows)) return false;
    if (w->set.slots != slots) free(w->newest), w->newest = malloc(w->set.slots * sizeof *w->newest);
    return w->newest;
}

static calve_status match_bucket(void *context, unsigned thread, size_t bucket, calve_error *err) {
    key_match *m = context;
    matcher *w = &m->workers[thread];
    TRY(progress_check(m->space.progress, err));
    if (!rows_in(m, SIDES * bucket + (size_t)m->side)) return CALVE_OK;
    TRY_ALLOC(make_room(w, rows_in(m, SIDES * bucket + NEW)));
    if (m->side == NEW) return visit(m, w, SIDES * bucket + NEW, meet_new, err);
    TRY(visit(m, w, SIDES * bucket + NEW, recall_new, err));
    return visit(m, w, SIDES * bucket + OLD, meet_old, err);
}

static calve_status match_buckets(key_match *m, uint64_t *count, calve_error *err) {
    m->found = 0;
    TRY(threads_for(m->space.budget.threads, m->nbuckets, match_bucket, m, err));
    *count = m->found;
    return CALVE_OK;
}

calve_status key_match_repeats(key_match *m, uint64_t *count, calve_error *err) {
    size_t most_words = m->space.budget.buffer_bytes / 4 / sizeof *m->filter;
    for (m->filter_words = 1; m->filter_words * 64 < m->new_rows * FILTER_BITS_PER_KEY && m->filter_words < most_words;)
        m->filter_words *= 2;
    TRY_ALLOC(m->filter = arena_calloc(&m->arena, m->filter_words, sizeof *m->filter));
    TRY(match_buckets(m, count, err));
    m->side = OLD;
    return CALVE_OK;
}

static calve_status revive_bucket(void *context, unsigned thread, size_t bucket, calve_error *err) {
    key_match *first = ((key_match **)context)[0], *later = ((key_match **)context)[1];
    matcher *w = &later->workers[thread];
    TRY(progress_check(later->space.progress, err));
    TRY_ALLOC(make_room(w, rows_in(later, SIDES * bucket + NEW) + 1));
    TRY(visit(later, w, SIDES * bucket + NEW, recall_new, err));
    return visit(first, w, SIDES * bucket + NEW, revive_new, err);
}

calve_status key_match_revive(key_match *first, key_match *later, uint64_t *count, calve_error *err) {
    key_match *both[] = {first, later};
    first->found = 0;
    TRY(threads_for(first->space.budget.threads, first->nbuckets, revive_bucket, (void *)both, err));
    *count = first->found;
    return CALVE_OK;
}

calve_status key_match_replaced(key_match *m, uint64_t *count, calve_error *err) {
    return match_buckets(m, count, err);
}
