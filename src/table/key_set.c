#include "table/key_set.h"

#include "base/cpu.h"
#include "column/cast.h"
#include "column/print.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

/* The `rest` of a hashed key is odd. */
enum { REST_OF_INTEGER = 2, REST_OF_MISFIT = 4 };

datatype key_type(const datatype *t) {
    if (t->kind == TYPE_DECIMAL) return (datatype){.kind = TYPE_DECIMAL, .precision = t->precision, .scale = t->scale};
    return (datatype){.kind = t->kind, .length = t->kind == TYPE_FIXED ? t->length : 0};
}

/* One to one. */
static inline uint64_t scramble(uint64_t x) {
    x = (x ^ x >> 32) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9;
    return x ^ x >> 32;
}

static key_print hashed(span bytes) {
    XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.size);
    return (key_print){hash.low64, hash.high64 | 1};
}

ALWAYS_INLINE void print_integers_body(const column *c, size_t rows, key_print *restrict out) {
    const int64_t *wide = c->values;
    const int32_t *narrow = c->values;
    const uint8_t *valid = c->valid;
    for (size_t i = 0, width = c->width; i < rows; i++)
        out[i] = (key_print){scramble((uint64_t)(width == 8 ? wide[i] : narrow[i])), REST_OF_INTEGER};
    for (size_t i = 0; valid && i < rows; i++) out[i].rest *= valid[i];
}
KERNEL_VOID(print_integers, (const column *c, size_t rows, key_print *restrict out), (c, rows, out))

static key_print print_row(const key_form *form, const column *keys, size_t row, buffer *bytes) {
    size_t nulls = 0;
    bytes->size = 0;
    for (size_t i = 0; i < form->count; i++) {
        value v = column_value(&keys[i], row);
        value_member member = value_member_of(keys[i].type);
        if (member == VALUE_REAL && !v.null) v.real = isnan(v.real) ? NAN : v.real + 0.0; /* one NaN and one zero */
        if (form->count == 1 && !v.null) {
            if (member == VALUE_BYTES) return hashed(v.bytes);
            if (member != VALUE_WIDE || v.wide == (int64_t)v.wide)
                return (key_print){scramble((uint64_t)v.integer), REST_OF_INTEGER};
        }
        nulls += v.null;
        value_append_key(keys[i].type, &v, bytes);
    }
    return nulls == form->count || (nulls && form->foreign) ? (key_print){0} : hashed(buffer_span(bytes));
}

key_print *key_prints(const key_form *form, const column *keys, size_t rows, arena *a, column *converted) {
    key_print *prints = arena_padded(a, rows, sizeof *prints);
    fault_list misfits = {.arena = a};
    if (!prints || (!converted && !(converted = ARENA_NEW(a, column, form->count)))) return NULL;
    for (size_t i = 0; i < form->count; i++)
        if (!cast_column(&keys[i], &form->types[i], NULL, 0, &misfits, a, &converted[i])) return NULL;

    SCOPED(buffer_free) buffer bytes = {0};
    value_member member = value_member_of(form->types);
    if (form->count == 1 && (member == VALUE_INTEGER || member == VALUE_WIDE) &&
        (converted->width == 4 || converted->width == 8)) {
        print_integers(converted, rows, prints);
    } else {
        for (size_t row = 0; row < rows; row++) prints[row] = print_row(form, converted, row, &bytes);
    }
    for (size_t i = 0; i < misfits.count; i++) {
        bool whole = true;
        for (size_t k = 0; k < form->count; k++) whole &= !column_is_null(&keys[k], misfits.items[i].row);
        if (whole) prints[misfits.items[i].row] = (key_print){0, REST_OF_MISFIT};
    }
    return bytes.failed || misfits.failed ? NULL : prints;
}

void key_print_text(const column *keys, size_t count, size_t row, buffer *out) {
    for (size_t i = 0; i < count; i++) {
        buffer_printf(out, "%s%s", i ? ", " : "", column_is_null(&keys[i], row) ? "NULL" : "");
        print_cell(&keys[i], row, out);
    }
}

bool key_set_reserve(key_set *s, size_t more) {
    if (2 * (s->count + more) < s->slots) return true;
    key_set grown = {.slots = 64};
    while (grown.slots <= 2 * (s->count + more)) grown.slots *= 2;
    if (!(grown.prints = calloc(grown.slots, sizeof *grown.prints + 1))) return false;
    grown.marks = (uint8_t *)(grown.prints + grown.slots);
    bool added;
    for (size_t i = 0; s->count && i < s->slots; i++)
        if (!key_is_absent(s->prints[i])) *key_set_add(&grown, s->prints[i], &added) = s->marks[i];
    key_set_free(s);
    *s = grown;
    return true;
}

void key_set_clear(key_set *s) {
    if (s->count) memset(s->prints, 0, s->slots * (sizeof *s->prints + 1));
    s->count = 0;
}

void key_set_free(key_set *s) {
    free(s->prints);
    *s = (key_set){0};
}
