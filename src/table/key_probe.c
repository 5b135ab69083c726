#include "table/key_probe.h"

#include "table/constraint.h"

#include <stdlib.h>

enum { SEARCHES_BEFORE_READING_ALL = 4, FILTER_KEYS_PER_WORD = 4 };

void key_probe_clear(key_probe *p) {
    key_set_free(&p->known);
    arena_free(&p->arena);
    free(p->filter);
    *p = (key_probe){p->table, p->columns, .form = p->form};
}

static calve_status lower_ceiling(key_probe *p, const workspace *space, value first, calve_error *err) {
    SCOPED(file_scan_close) file_scan scan = {0};
    const scan_condition from = {p->columns[0], CONDITION_RANGE, first, .upper.null = true};
    TRY(file_scan_plan(space, (file_choice){.table = p->table}, &from, &scan, err));
    if (scan.plan->count) return CALVE_OK;
    arena_reset(&p->arena);
    p->ceiling = first;
    TRY_ALLOC(p->has_ceiling = value_keep(p->form.types, &p->ceiling, &p->arena));
    return CALVE_OK;
}

static bool is_above_all(const key_probe *p, value first) {
    return p->has_ceiling && value_compare(p->form.types, &first, &p->ceiling) >= 0;
}

static uint64_t *filter_word(const key_probe *p, key_print key) {
    return &p->filter[(key.hash >> 30) % p->filter_words];
}

static uint64_t filter_bits(key_print key) {
    uint64_t bits = 0;
    for (int shift = 0; shift < 30; shift += 6) bits |= UINT64_C(1) << (key.hash >> shift & 63);
    return bits;
}

/* Notes every key of the scan or, with `only`, tells whether it has that one. */
static calve_status read_keys(key_probe *p, const workspace *space, file_scan *scan, const key_print *only, bool *found,
                              calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    TRY(file_scan_start(space, scan, p->columns, p->form.count, err));
    for (;;) {
        batch keys;
        TRY(file_scan_next(space, scan, 0, &a, &keys, err));
        if (!keys.rows) return CALVE_OK;
        const key_print *prints = key_prints(&p->form, keys.columns, keys.rows, &a, NULL);
        TRY_ALLOC(prints && (only || p->filter || key_set_reserve(&p->known, keys.rows)));
        for (const key_print *key = prints; key < prints + keys.rows; key++) {
            if (only) {
                if (key->hash == only->hash && key->rest == only->rest) return *found = true, CALVE_OK;
            } else if (p->filter) {
                *filter_word(p, *key) |= filter_bits(*key);
            } else if (!key_is_absent(*key)) {
                key_set_add(&p->known, *key, &(bool){0});
            }
        }
    }
}

static size_t most_bytes(const workspace *space) { return space->budget.buffer_bytes / 8; }
static size_t most_keys(const workspace *space) { return most_bytes(space) / KEY_SET_BYTES_EACH; }

static calve_status read_all(key_probe *p, const workspace *space, calve_error *err) {
    SCOPED(file_scan_close) file_scan scan = {0};
    TRY(file_scan_plan(space, (file_choice){.table = p->table}, NULL, &scan, err));
    if (scan.plan->rows > most_keys(space)) {
        p->filter_words = MIN(scan.plan->rows / FILTER_KEYS_PER_WORD + 1, most_bytes(space) / sizeof *p->filter);
        TRY_ALLOC(p->filter = calloc(p->filter_words, sizeof *p->filter));
    }
    if (read_keys(p, space, &scan, NULL, NULL, err) != CALVE_OK) return key_probe_clear(p), err->code;
    p->complete = !p->filter;
    return CALVE_OK;
}

static calve_status search(key_probe *p, const workspace *space, const column *key, key_print print, bool *found,
                           calve_error *err) {
    scan_condition equal[CONSTRAINT_MOST_COLUMNS];
    size_t count = 0;
    for (size_t i = 0; i < p->form.count; i++) {
        value v = column_value(&key[i], 0);
        if (!v.null && value_member_of(key[i].type) != VALUE_REAL)
            equal[count++] = (scan_condition){p->columns[i], CONDITION_RANGE, v, .upper = v};
    }
    SCOPED(file_scan_close) file_scan scan = {0};
    TRY(file_scan_plan_where(space, (file_choice){.table = p->table}, equal, count, &scan, err));
    TRY(read_keys(p, space, &scan, &print, found, err));
    if (!*found || p->known.count >= most_keys(space)) return CALVE_OK;
    TRY_ALLOC(key_set_reserve(&p->known, 1));
    key_set_add(&p->known, print, &(bool){0});
    return CALVE_OK;
}

calve_status key_probe_find(key_probe *p, const workspace *space, const column *key, key_print print, bool *found,
                            calve_error *err) {
    if (p->version != table_version(p->table)) key_probe_clear(p);
    p->version = table_version(p->table);
    *found = key_set_find(&p->known, print);
    if (*found || p->complete) return CALVE_OK;
    value first = column_value(key, 0);
    if (!first.null && value_member_of(key->type) != VALUE_REAL) {
        if (!is_above_all(p, first)) TRY(lower_ceiling(p, space, first, err));
        if (is_above_all(p, first)) return CALVE_OK;
    }
    if (p->searches++ == SEARCHES_BEFORE_READING_ALL) TRY(read_all(p, space, err));
    if (p->filter && (~*filter_word(p, print) & filter_bits(print))) return CALVE_OK;
    if (!p->complete) return search(p, space, key, print, found, err);
    *found = key_set_find(&p->known, print);
    return CALVE_OK;
}
