/* vector.c: small steps on results that many kernels take. */
#include "base/cpu.h"
#include "bind/eval_parts.h"
#include "column/number.h"

bool vector_expand(column *c, size_t rows, arena *a) {
    if (c->rows == rows) return true;
    uint32_t *zeros = arena_padded(a, rows, sizeof *zeros);
    if (!zeros) return false;
    memset(zeros, 0, rows * sizeof *zeros);
    if (!type_is_bytes(c->type) || !c->offsets || c->type->geometry || column_is_null(c, 0))
        return column_take(c, zeros, rows, a, c);
    dictionary *one = arena_alloc(a, sizeof *one);
    if (!one) return false;
    *one = (dictionary){dictionary_next_id(), *c};
    one->entries.valid = NULL;
    *c = (column){.type = c->type, .rows = rows, .codes = zeros, .dictionary = one};
    return true;
}

bool vector_inherit_nulls(column *out, const column *arg, arena *a) {
    if (!arg->valid || (arg->rows == 1 && arg->valid[0])) return true;
    size_t rows = out->rows;
    uint8_t *restrict valid = arena_padded(a, rows, 1);
    if (!valid) return false;
    const uint8_t *had = out->valid, *other = arg->valid;
    if (arg->rows == 1)
        memset(valid, 0, rows);
    else if (!had)
        memcpy(valid, other, rows);
    else
        for (size_t i = 0; i < rows; i++) valid[i] = had[i] & other[i];
    if (out->width) column_clear_nulls(out->values, out->width, valid, rows);
    out->valid = valid;
    return true;
}

bool vector_set_null(column *c, size_t row, arena *a) {
    if (!c->valid) {
        if (!(c->valid = arena_padded(a, c->rows, 1))) return false;
        memset(c->valid, 1, c->rows);
    }
    c->valid[row] = 0;
    if (c->width) memset((char *)c->values + row * c->width, 0, c->width);
    return true;
}

void vector_narrow(column *c) {
    if (c->type->kind != TYPE_DECIMAL && c->type->kind != TYPE_LONG) return;
    if (c->width == 8) return;
    for (size_t i = 0; i < c->rows; i++)
        if (column_decimal(c, i) != (int64_t)column_decimal(c, i)) return;
    for (size_t i = 1; i < c->rows; i++) memcpy((char *)c->values + 8 * i, (char *)c->values + 16 * i, 8);
    c->width = 8;
}

/* Divides by multiplying with a reciprocal: Möller and Granlund, "Improved division by invariant integers". */
bool vector_drop_places(const column *c, int places, int64_t *out) {
    if (places < 1 || places > 19) return false;
    uint64_t unit = powers_of_ten[places];
    int shift = __builtin_clzll(unit);
    uint64_t by = unit << shift, reciprocal = (uint64_t)(~(uint128)0 / by);
    for (size_t i = 0; i < c->rows; i++) {
        int128 digits = column_decimal(c, i), sign = digits >> 127;
        uint128 size = (uint128)((digits ^ sign) - sign) + unit / 2;
        if (size >> 63 >= unit) return false;
        size <<= shift & 63;
        uint128 estimate = (uint128)reciprocal * (uint64_t)(size >> 64) + size;
        uint64_t quotient = (uint64_t)(estimate >> 64) + 1, rest = (uint64_t)size - quotient * by;
        uint64_t over = -(uint64_t)(rest > (uint64_t)estimate);
        quotient += over + (rest + (over & by) >= by);
        out[i] = ((int64_t)quotient ^ (int64_t)sign) - (int64_t)sign;
    }
    return true;
}
