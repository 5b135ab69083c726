#include "format/parquet/write/shred.h"

static calve_status refuse_null(const field *f, calve_error *err) {
    return error_set(err, CALVE_EDATA, "%s is required, but holds a NULL", f->name);
}

/* Nested columns are shredded from the top down. A slot is open while everything above it is present: its definition
 * level is then `definition`, and it stands for a row of the column at hand. */
typedef struct {
    size_t count;
    uint8_t *definitions, *repetitions;
    uint32_t *rows;
    uint8_t definition, repetition;
} slot_list;

static bool slots_new(slot_list *s, arena *a) {
    s->definitions = arena_padded(a, s->count, 1);
    s->repetitions = arena_padded(a, s->count, 1);
    s->rows = arena_padded(a, s->count, sizeof *s->rows);
    return s->definitions && s->repetitions && s->rows;
}

static bool is_open(const slot_list *s, size_t i) { return s->definitions[i] == s->definition; }

static calve_status enter_field(const field *f, const column *c, arena *a, slot_list *s, calve_error *err) {
    if (f->required) {
        for (size_t i = 0; c->valid && i < s->count; i++)
            if (is_open(s, i) && !c->valid[s->rows[i]]) return refuse_null(f, err);
        return CALVE_OK;
    }
    uint8_t *restrict definitions = arena_padded(a, s->count, 1);
    TRY_ALLOC(definitions);
    const slot_list outer = *s;
    const uint8_t *valid = c->rows ? c->valid : NULL;
    for (size_t i = 0; !valid && i < outer.count; i++) definitions[i] = outer.definitions[i] + is_open(&outer, i);
    for (size_t i = 0; valid && i < outer.count; i++) {
        uint8_t open = is_open(&outer, i);
        definitions[i] = outer.definitions[i] + (open & valid[outer.rows[i] * open]);
    }
    s->definitions = definitions;
    s->definition++;
    return CALVE_OK;
}

static uint32_t elements_in(const slot_list *s, size_t i, const column *c) {
    return is_open(s, i) ? c->offsets[s->rows[i] + 1] - c->offsets[s->rows[i]] : 0;
}

/* Gives each element of a list or a map a slot. An empty list keeps its own, closed. */
static bool enter_elements(const column *c, arena *a, slot_list *s) {
    slot_list inner = {.definition = s->definition + 1, .repetition = s->repetition + 1};
    for (size_t i = 0; i < s->count; i++) inner.count += MAX(elements_in(s, i, c), 1);
    if (!slots_new(&inner, a)) return false;
    memset(inner.definitions, inner.definition, inner.count);
    memset(inner.repetitions, inner.repetition, inner.count);
    const slot_list outer = *s;
    for (size_t i = 0, at = 0; i < outer.count; i++) {
        enum { LANES = 8 }; /* written whatever the length, into the padding at worst, so that few lists branch */
        uint32_t elements = elements_in(&outer, i, c), first = c->offsets[is_open(&outer, i) ? outer.rows[i] : 0],
                 k = 0;
        inner.definitions[at] = outer.definitions[i] + (elements > 0);
        inner.repetitions[at] = outer.repetitions[i];
        do {
            for (uint32_t lane = 0; lane < LANES; lane++) inner.rows[at + k + lane] = first + k + lane;
        } while ((k += LANES) < elements);
        at += MAX(elements, 1);
    }
    *s = inner;
    return true;
}

static bool gather_leaf(const column *c, const slot_list *s, arena *a, shredded *out) {
    uint32_t *rows = arena_padded(a, s->count, sizeof *rows);
    if (!rows) return false;
    const slot_list all_slots = *s;
    size_t count = count_equal(s->definitions, s->count, s->definition);
    for (size_t i = 0, at = 0; count != c->rows && i < all_slots.count; at += is_open(&all_slots, i++))
        rows[at] = all_slots.rows[i];
    *out = (shredded){.slots = s->count,
                      .definitions = count < s->count ? s->definitions : NULL,
                      .repetitions = s->repetition ? s->repetitions : NULL,
                      .values = *c};
    out->values.valid = NULL;
    column all = out->values;
    return count == c->rows || column_take(&all, rows, count, a, &out->values);
}

static calve_status shred_nested(const field *f, const column *c, slot_list s, arena *a, shred_visit visit,
                                 void *context, calve_error *err) {
    TRY(enter_field(f, c, a, &s, err));
    if (!type_is_nested(&f->type)) {
        shredded leaf;
        TRY_ALLOC(gather_leaf(c, &s, a, &leaf));
        return visit(context, &leaf, err);
    }
    if (f->type.kind != TYPE_STRUCT) TRY_ALLOC(enter_elements(c, a, &s));
    for (size_t i = 0; i < f->type.children.count; i++) {
        arena_mark mark = arena_here(a);
        TRY(shred_nested(&f->type.children.fields[i], &c->children[i], s, a, visit, context, err));
        arena_rewind(a, mark);
    }
    return CALVE_OK;
}

calve_status shred_column(const field *f, const sparse_column *c, arena *a, shred_visit visit, void *context,
                          calve_error *err) {
    if (!type_is_nested(&f->type)) {
        /* The validity of a top-level primitive is its definition levels as they stand. */
        shredded leaf = {
            .slots = c->rows, .definitions = c->present.rows < c->rows ? c->valid : NULL, .values = c->present};
        return f->required && leaf.definitions ? refuse_null(f, err) : visit(context, &leaf, err);
    }
    slot_list s = {.count = c->rows};
    TRY_ALLOC(slots_new(&s, a));
    memset(s.definitions, 0, s.count);
    memset(s.repetitions, 0, s.count);
    for (size_t row = 0; row < s.count; row++) s.rows[row] = (uint32_t)row;
    return shred_nested(f, &c->present, s, a, visit, context, err);
}
