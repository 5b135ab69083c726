#include "column/points.h"

bool points_from_columns(const datatype *t, const column *x, const column *y, arena *a, column *out, bool *strays) {
    size_t rows = x->rows;
    *out = (column){.type = t, .rows = rows, .width = 16, .values = arena_padded(a, rows, 16)};
    if (!out->values || ((x->valid || y->valid) && !(out->valid = arena_padded(a, rows, 1)))) return false;
    const double *restrict xs = x->values, *restrict ys = y->values;
    double *restrict xy = out->values;
    uint64_t outside = 0;
    for (size_t i = 0; i < rows; i++) {
        xy[2 * i] = xs[i], xy[2 * i + 1] = ys[i];
        outside |= (uint64_t)!point_is_longitude(xs[i]) | (uint64_t)!point_is_latitude(ys[i]);
    }
    for (size_t i = 0; out->valid && i < rows; i++) {
        out->valid[i] = !column_is_null(x, i) && !column_is_null(y, i);
        if (!out->valid[i]) xy[2 * i] = xy[2 * i + 1] = 0;
    }
    *strays = outside;
    return true;
}
