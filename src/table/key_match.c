#include "table/key_match.h"

#include "table/key_buckets.h"

#include <stdlib.h>

enum { USUAL_BUCKET_ROWS = 16384, FILTER_BITS_PER_KEY = 16 };
enum { NEW, OLD, SIDES };

_Static_assert((sizeof(keyed_row) & (sizeof(keyed_row) - 1)) == 0, "no row lies across two pages");

typedef struct {
    const row_range *range;
    uint64_t row;
} row_place;

typedef struct {
    key_set set;
    row_place *newest; /* for each slot of the set */
} matcher;

struct key_match {
    workspace space;
    key_buckets buckets;
    arena arena;
    size_t side;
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
    if (key_buckets_open(&m->buckets, space, likely_rows, SIDES, err) != CALVE_OK)
        return key_match_free(m), *out = NULL, err->code;
    return CALVE_OK;
}

void key_match_free(key_match *m) {
    if (!m) return;
    for (matcher *w = m->workers; w < m->workers + m->space.budget.threads; w++) {
        key_set_free(&w->set);
        free(w->newest);
    }
    key_buckets_close(&m->buckets);
    arena_free(&m->arena);
    free(m);
}

static size_t filter_word(const key_match *m, key_print key) { return (key.hash >> 12) & (m->filter_words - 1); }
static uint64_t filter_bits(key_print key) { return UINT64_C(1) << key.hash % 64 | UINT64_C(1) << key.hash / 64 % 64; }

bool key_match_may_have(const key_match *m, key_print key) {
    return !(filter_bits(key) & ~atomic_load_explicit(&m->filter[filter_word(m, key)], memory_order_relaxed));
}

calve_status key_match_add(key_match *m, unsigned worker, const keyed_row *rows, size_t count, arena *a,
                           calve_error *err) {
    if (m->side == NEW) m->new_rows += count;
    return key_buckets_add(&m->buckets, worker, m->side, rows, count, sizeof *rows, a, err);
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

ALWAYS_INLINE calve_status visit(key_match *m, matcher *w, size_t side, size_t bucket, row_step step,
                                 calve_error *err) {
    uint64_t found = 0;
    for (unsigned owner = 0; owner < m->buckets.workers; owner++) {
        for (run *r = *key_buckets_list(&m->buckets, owner, side, bucket); r; r = r->next) {
            bool spilled = run_is_spilled(r);
            TRY(run_fetch(&m->buckets.store, r, err));
            for (run_reader at = {r, m->buckets.store.page_bytes, 0}; at.at < r->bytes;) {
                span page = run_read_some(&at, r->bytes - at.at);
                const keyed_row *rows = (const keyed_row *)page.data;
                for (size_t i = 0; i < page.size / sizeof *rows; i++) TRY_ALLOC(step(m, w, &rows[i], &found));
            }
            if (spilled) TRY(run_spill(&m->buckets.store, r, err));
        }
    }
    m->found += found;
    return CALVE_OK;
}

static size_t rows_in(const key_match *m, size_t side, size_t bucket) {
    return key_buckets_bytes(&m->buckets, side, bucket) / sizeof(keyed_row);
}

/* A set that one much-repeated key has made large is hardly touched, and clearing it would touch it all. */
static bool make_room(matcher *w, size_t rows) {
    size_t slots = w->set.slots;
    if (slots > 16 * (w->set.count + USUAL_BUCKET_ROWS)) key_set_free(&w->set), slots = 0;
    key_set_clear(&w->set);
    if (!key_set_reserve(&w->set, rows)) return false;
    if (w->set.slots != slots) free(w->newest), w->newest = malloc(w->set.slots * sizeof *w->newest);
    return w->newest;
}

static calve_status match_bucket(void *context, unsigned thread, size_t bucket, calve_error *err) {
    key_match *m = context;
    matcher *w = &m->workers[thread];
    TRY(progress_check(m->space.progress, err));
    if (!rows_in(m, m->side, bucket)) return CALVE_OK;
    TRY_ALLOC(make_room(w, rows_in(m, NEW, bucket)));
    if (m->side == NEW) return visit(m, w, NEW, bucket, meet_new, err);
    TRY(visit(m, w, NEW, bucket, recall_new, err));
    return visit(m, w, OLD, bucket, meet_old, err);
}

static calve_status match_buckets(key_match *m, uint64_t *count, calve_error *err) {
    m->found = 0;
    TRY(threads_for(m->space.budget.threads, m->buckets.count, match_bucket, m, err));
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
    TRY_ALLOC(make_room(w, rows_in(later, NEW, bucket) + 1));
    TRY(visit(later, w, NEW, bucket, recall_new, err));
    return visit(first, w, NEW, bucket, revive_new, err);
}

calve_status key_match_revive(key_match *first, key_match *later, uint64_t *count, calve_error *err) {
    key_match *both[] = {first, later};
    first->found = 0;
    TRY(threads_for(first->space.budget.threads, first->buckets.count, revive_bucket, (void *)both, err));
    *count = first->found;
    return CALVE_OK;
}

calve_status key_match_replaced(key_match *m, uint64_t *count, calve_error *err) {
    return match_buckets(m, count, err);
}
