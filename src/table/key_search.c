#include "table/key_search.h"

#include "base/cpu.h"
#include "table/key_buckets.h"

#include <stdlib.h>

enum { RECENT_KEYS = 65536, FILTER_BITS_PER_KEY = 16 };
enum { OURS, USERS, THEIRS, SIDES };
enum { SEEN_ONCE, SEEN_TWICE, SEEN_IN_USERS, SEEN_IN_THEIRS };

static calve_status side_open(const workspace *space, const key_form *form, const key_side *side,
                              const scan_condition *condition, file_scan *s, calve_error *err) {
    TRY(file_scan_plan(space, side->files, condition, s, err));
    return file_scan_start(space, s, side->columns, form->count, err);
}

/* The prints are NULL at the end. */
static calve_status side_next(const workspace *space, const key_form *form, const file_scan *s, unsigned worker,
                              arena *a, batch *keys, column *converted, key_print **prints, calve_error *err) {
    TRY(file_scan_next(space, s, worker, a, keys, err));
    *prints = NULL;
    if (keys->rows) TRY_ALLOC(*prints = key_prints(form, keys->columns, keys->rows, a, converted));
    return CALVE_OK;
}

typedef struct {
    arena scratch, kept;
    key_print *recent; /* a foreign key repeats, and need be checked only once */
    value least, most; /* of our first key column */
    bool unbounded;
    key_set set;
} searcher;

typedef struct {
    const workspace *space;
    const key_form *form;
    key_buckets buckets;
    searcher *workers;
    int side;
    const key_side *sides[SIDES]; /* all but ours may be NULL */
    file_scan scans[SIDES];
    _Atomic uint64_t *filter; /* a bit for each of our keys, so that few of theirs need be kept; or NULL */
    size_t filter_words;

    pthread_mutex_t lock;
    key_set *found;
    bool any;
} search;

/* Each of these two leaves the prints that matter at the front, and gives their number. */

static size_t drop_absent_and_recent(key_print *recent, key_print *prints, size_t rows) {
    size_t count = 0;
    for (size_t i = 0; i < rows; i++) {
        key_print p = prints[i], before = {0};
        if (recent) before = recent[p.hash % RECENT_KEYS], recent[p.hash % RECENT_KEYS] = p;
        prints[count] = p;
        count += (p.rest != 0) & ((before.hash != p.hash) | (before.rest != p.rest));
    }
    return count;
}

static size_t apply_filter(const search *s, key_print *prints, size_t rows) {
    size_t count = 0;
    for (size_t i = 0; i < rows; i++) {
        _Atomic uint64_t *word = &s->filter[prints[i].hash / 64 % s->filter_words];
        uint64_t bit = UINT64_C(1) << prints[i].hash % 64;
        if (s->side == OURS) atomic_fetch_or_explicit(word, bit, memory_order_relaxed);
        prints[count] = prints[i];
        count += (atomic_load_explicit(word, memory_order_relaxed) & bit) != 0;
    }
    return count;
}

static calve_status deal(search *s, unsigned worker, key_print *prints, size_t rows, calve_error *err) {
    searcher *w = &s->workers[worker];
    size_t count = drop_absent_and_recent(s->side != THEIRS ? w->recent : NULL, prints, rows);
    if (s->filter) count = apply_filter(s, prints, count);
    return key_buckets_add(&s->buckets, worker, (size_t)s->side, prints, count, sizeof *prints, &w->scratch, err);
}

static bool widen_range(searcher *w, const datatype *type, value v) {
    if (w->least.null || value_compare(type, &v, &w->least) < 0) {
        w->least = v;
        if (!value_keep(type, &w->least, &w->kept)) return false;
    }
    if (!w->most.null && value_compare(type, &v, &w->most) <= 0) return true;
    w->most = v;
    return value_keep(type, &w->most, &w->kept);
}

ALWAYS_INLINE void integer_range_body(const column *c, int64_t *least, int64_t *most) {
    const int64_t *wide = c->values;
    const int32_t *narrow = c->values;
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (size_t i = 0, rows = c->rows, width = c->width; i < rows; i++) {
        int64_t v = width == 8 ? wide[i] : narrow[i];
        low = MIN(low, v), high = MAX(high, v);
    }
    *least = low, *most = high;
}
KERNEL_VOID(integer_range, (const column *c, int64_t *least, int64_t *most), (c, least, most))

static bool note_range(const search *s, searcher *w, const column *c) {
    value_member member = value_member_of(c->type);
    /* A unique key of several columns may start with NULL, which no range takes in. */
    w->unbounded |= member == VALUE_REAL || (c->valid && !s->form->foreign && s->form->count > 1);
    if (w->unbounded) return true;
    value least = {.null = true}, most = least;
    if ((c->width == 4 || c->width == 8) && member != VALUE_BYTES && !c->valid) {
        int64_t low, high;
        integer_range(c, &low, &high);
        least = member == VALUE_WIDE ? (value){.wide = low} : (value){.integer = low};
        most = member == VALUE_WIDE ? (value){.wide = high} : (value){.integer = high};
    } else {
        for (size_t i = 0; i < c->rows; i++) {
            value v = column_value(c, i);
            if (!v.null && (least.null || value_compare(c->type, &v, &least) < 0)) least = v;
            if (value_compare(c->type, &v, &most) > 0) most = v;
        }
    }
    return least.null || (widen_range(w, c->type, least) && widen_range(w, c->type, most));
}

static calve_status gather(void *context, unsigned thread, size_t worker, calve_error *err) {
    (void)thread;
    search *s = context;
    searcher *w = &s->workers[worker];
    column *converted = ARENA_NEW(&w->kept, column, s->form->count);
    TRY_ALLOC(converted);
    if (w->recent) memset(w->recent, 0, RECENT_KEYS * sizeof *w->recent);
    for (;;) {
        batch keys;
        key_print *prints;
        TRY(side_next(s->space, s->form, &s->scans[s->side], (unsigned)worker, &w->scratch, &keys, converted, &prints,
                      err));
        if (!prints) return CALVE_OK;
        if (s->side == OURS) TRY_ALLOC(note_range(s, w, converted));
        if (s->form->foreign && !w->recent) TRY_ALLOC(w->recent = ARENA_NEW(&w->kept, key_print, RECENT_KEYS));
        TRY(deal(s, (unsigned)worker, prints, keys.rows, err));
    }
}

static calve_status check_run(search *s, key_set *set, int side, run *r, bool *repeats, calve_error *err) {
    TRY(run_fetch(&s->buckets.store, r, err));
    if (side == OURS) TRY_ALLOC(key_set_reserve(set, r->bytes / sizeof(key_print)));
    for (run_reader at = {r, s->buckets.store.page_bytes, 0}; at.at < r->bytes;) {
        span page = run_read_some(&at, r->bytes - at.at);
        for (const key_print *p = (const key_print *)page.data; p < (const key_print *)(page.data + page.size); p++) {
            bool added = false;
            uint8_t *mark = side == OURS ? key_set_add(set, *p, &added) : key_set_find(set, *p);
            if (mark && !added)
                *mark = side == OURS ? SEEN_TWICE : side == USERS ? SEEN_IN_USERS : SEEN_IN_THEIRS, *repeats = true;
        }
    }
    return CALVE_OK;
}

static calve_status report(search *s, key_print p, uint8_t seen, calve_error *err) {
    LOCKED(&s->lock);
    s->any = true;
    if (s->found->count * KEY_SET_BYTES_EACH > s->space->budget.buffer_bytes / 4) return CALVE_OK;
    bool added;
    TRY_ALLOC(key_set_reserve(s->found, 1));
    *key_set_add(s->found, p, &added) = s->form->foreign ? KEY_ORPHANED : seen == SEEN_TWICE ? KEY_REPEATED : KEY_HELD;
    return CALVE_OK;
}

static bool is_broken(const search *s, uint8_t seen) {
    if (s->sides[USERS]) return seen == SEEN_IN_USERS;
    return s->form->foreign ? seen != SEEN_IN_THEIRS : seen != SEEN_ONCE;
}

static calve_status check_bucket(void *context, unsigned thread, size_t bucket, calve_error *err) {
    search *s = context;
    key_set *set = &s->workers[thread].set;
    bool repeats = false;
    key_set_clear(set);
    TRY(progress_check(s->space->progress, err));
    for (int side = OURS; side < SIDES; side++) {
        for (unsigned worker = 0; worker < s->buckets.workers; worker++) {
            for (run **list = key_buckets_list(&s->buckets, worker, (size_t)side, bucket), *r; (r = *list);) {
                TRY(check_run(s, set, side, r, &repeats, err));
                *list = r->next;
                r->next = NULL;
                run_free(&s->buckets.store, r);
            }
        }
    }
    for (size_t i = 0; (repeats || s->form->foreign) && i < set->slots; i++)
        if (!key_is_absent(set->prints[i]) && is_broken(s, set->marks[i]))
            TRY(report(s, set->prints[i], set->marks[i], err));
    return CALVE_OK;
}

/* Tells whether the workers' ranges make one, which is then the first worker's. */
static bool join_ranges(search *s) {
    searcher *first = s->workers;
    for (const searcher *w = first + 1; w < first + s->space->budget.threads; w++) {
        first->unbounded |= w->unbounded;
        if (!w->least.null)
            first->unbounded |=
                !widen_range(first, s->form->types, w->least) || !widen_range(first, s->form->types, w->most);
    }
    return !first->unbounded && !first->least.null;
}

static calve_status prepare(search *s, arena *a, calve_error *err) {
    const budget *b = &s->space->budget;
    uint64_t rows = s->scans[OURS].plan->rows;
    TRY(key_buckets_open(&s->buckets, s->space, rows, SIDES, err));
    if (rows <= MIB)
        TRY_ALLOC(s->filter =
                      arena_calloc(a, s->filter_words = rows * FILTER_BITS_PER_KEY / 64 + 1, sizeof *s->filter));
    for (searcher *w = s->workers; w < s->workers + b->threads; w++) w->least.null = w->most.null = true;
    return CALVE_OK;
}

static calve_status run_search(search *s, arena *a, calve_error *err) {
    unsigned threads = s->space->budget.threads;
    TRY(side_open(s->space, s->form, s->sides[OURS], NULL, &s->scans[OURS], err));
    if (s->scans[OURS].plan->rows == 0) return CALVE_OK;
    TRY(prepare(s, a, err));
    TRY(threads_for(threads, threads, gather, s, err));
    bool bounded = join_ranges(s);
    for (s->side = USERS; s->side < SIDES; s->side++) {
        const key_side *other = s->sides[s->side];
        if (!other) continue;
        const datatype *type = &table_view(other->files.table)->schema.fields[other->columns[0]].type;
        bool comparable =
            type->kind == s->form->types->kind && (type->kind != TYPE_DECIMAL || type->scale == s->form->types->scale);
        scan_condition *range = bounded && comparable ? ARENA_NEW(a, scan_condition, 1) : NULL;
        if (range)
            *range = (scan_condition){other->columns[0], CONDITION_RANGE, s->workers->least, .upper = s->workers->most};
        TRY(side_open(s->space, s->form, other, range, &s->scans[s->side], err));
        TRY(threads_for(threads, threads, gather, s, err));
    }
    return threads_for(threads, s->buckets.count, check_bucket, s, err);
}

calve_status key_search(const workspace *space, const key_form *form, const key_side *ours, const key_side *theirs,
                        key_set *found, bool *any, calve_error *err) {
    return key_search_lost(space, form, ours, theirs, NULL, found, any, err);
}

calve_status key_search_lost(const workspace *space, const key_form *form, const key_side *lost, const key_side *kept,
                             const key_side *users, key_set *found, bool *any, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    search s = {
        .space = space, .form = form, .sides = {lost, users, kept}, .lock = PTHREAD_MUTEX_INITIALIZER, .found = found};
    TRY_ALLOC(s.workers = ARENA_NEW(&a, searcher, space->budget.threads));
    calve_status status = run_search(&s, &a, err);
    *any = s.any;
    for (int side = OURS; side < SIDES; side++) file_scan_close(&s.scans[side]);
    for (searcher *w = s.workers; w < s.workers + space->budget.threads; w++) {
        key_set_free(&w->set);
        arena_free(&w->scratch);
        arena_free(&w->kept);
    }
    key_buckets_close(&s.buckets);
    return status;
}

calve_status key_search_example(const workspace *space, const key_form *form, const key_side *side,
                                const key_set *among, buffer *out, calve_error *err) {
    SCOPED(arena_free) arena scratch = {0};
    SCOPED(file_scan_close) file_scan scan = {0};
    TRY(side_open(space, form, side, NULL, &scan, err));
    for (;;) {
        batch keys;
        key_print *prints;
        TRY(side_next(space, form, &scan, 0, &scratch, &keys, NULL, &prints, err));
        if (!prints) return CALVE_OK;
        for (size_t row = 0; row < keys.rows; row++)
            if (key_set_find(among, prints[row])) return key_print_text(keys.columns, keys.count, row, out), CALVE_OK;
    }
}
