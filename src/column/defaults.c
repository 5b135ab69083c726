#include "column/defaults.h"

calve_status defaults_fill_absent(const column_defaults *d, size_t index, const datatype *t, size_t rows, arena *a,
                                  column *out, calve_error *err) {
    if (d && d->uses[index] != DEFAULT_NONE) return d->make(d, index, rows, a, out, err);
    TRY_ALLOC(column_nulls(t, rows, a, out));
    return CALVE_OK;
}

bool defaults_fill_where(const uint8_t *kept, column fallback, arena *a, column *c) {
    value *values = ARENA_NEW(a, value, c->rows);
    if (!values || !column_flatten(c, a, c) || !column_flatten(&fallback, a, &fallback)) return false;
    for (size_t row = 0; row < c->rows; row++) values[row] = column_value(kept[row] ? c : &fallback, row);
    return column_of_values(c->type, values, c->rows, a, c);
}

calve_status defaults_fill_nulls(const column_defaults *d, size_t index, arena *a, column *c, calve_error *err) {
    if (!d || d->uses[index] != DEFAULT_IF_NULL || !c->valid || !memchr(c->valid, 0, c->rows)) return CALVE_OK;
    column fallback;
    TRY(d->make(d, index, c->rows, a, &fallback, err));
    TRY_ALLOC(defaults_fill_where(c->valid, fallback, a, c));
    return CALVE_OK;
}
