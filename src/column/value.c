#include "column/value.h"

#include <math.h>

int value_compare(const datatype *t, const value *a, const value *b) {
    if (a->null || b->null) return ORDER(b->null, a->null);
    switch (value_member_of(t)) {
    case VALUE_INTEGER: return ORDER(a->integer, b->integer);
    case VALUE_WIDE: return ORDER(a->wide, b->wide);
    case VALUE_BYTES: return span_compare(a->bytes, b->bytes);
    case VALUE_REAL: break;
    }
    if (isnan(a->real) || isnan(b->real)) return ORDER(!!isnan(a->real), !!isnan(b->real));
    return a->real == b->real ? ORDER(!signbit(a->real), !signbit(b->real)) : ORDER(a->real, b->real);
}

bool value_keep(const datatype *t, value *v, arena *a) {
    if (v->null || value_member_of(t) != VALUE_BYTES) return true;
    v->bytes.data = arena_copy(a, v->bytes);
    return v->bytes.data != NULL;
}

void value_append_key(const datatype *t, const value *v, buffer *key) {
    buffer_byte(key, v->null);
    if (v->null) return;
    switch (value_member_of(t)) {
    case VALUE_INTEGER: buffer_append(key, &v->integer, sizeof v->integer); break;
    case VALUE_REAL: buffer_append(key, &(double){isnan(v->real) ? NAN : v->real}, sizeof v->real); break;
    case VALUE_WIDE: buffer_append(key, &v->wide, sizeof v->wide); break;
    case VALUE_BYTES:
        buffer_append(key, &v->bytes.size, sizeof v->bytes.size);
        buffer_append(key, v->bytes.data, v->bytes.size);
    }
}
