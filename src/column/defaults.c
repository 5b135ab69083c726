#include "column/defaults.h"

calve_status defaults_fill_absent(const column_defaults *d, size_t index, const datatype *t, size_t rows, arena *a,
                                  column *out, calve_error *err) {
    if (d && d->uses[index] != DEFAULT_NONE) return d->make(d, index, rows, a, out, err);
    TRY_ALLOC(column_nulls(t, rows, a, out));
    return CALVE_OK;
}

calve_status defaults_fill_nulls(const column_defaults *d, size_t index, arena *a, column *c, calve_error *err) {
    if (!d || d->uses[index] != DEFAULT_IF_NULL || !c->valid || !memchr(c->valid, 0, c->rows)) return CALVE_OK;
    column fallback;
    TRY(d->make(d, index, c->rows, a, &fallback, err));
    value *values = ARENA_NEW(a, value, c->rows);
    TRY_ALLOC(values && column_flatten(c, a, c) && column_flatten(&fallback, a, &fallback));
    for (size_t row = 0; row < c->rows; row++) values[row] = column_value(column_is_null(c, row) ? &fallback : c, row);
    TRY_ALLOC(column_of_values(c->type, values, c->rows, a, c));
    return CALVE_OK;
}
