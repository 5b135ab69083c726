/* The complete cast to a type of fixed width, for the values that no kernel took. */
#include "column/cast_parts.h"
#include "column/moment.h"
#include "column/number.h"
#include "column/print.h"

#include <math.h>

static int128 unscaled(const datatype *t, const value *v) { return t->kind == TYPE_DECIMAL ? v->wide : v->integer; }

static verdict to_exact(const datatype *from, const value *v, const datatype *to, int128 *out) {
    if (!type_is_real(from)) return number_rescale(unscaled(from, v), from->scale, to, out);
    if (!isfinite(v->real)) return isnan(v->real) ? MISFIT_NUMBER : MISFIT_RANGE;
    char digits[REAL_MAX_CHARS];
    numeral n = numeral_of_real(v->real, from->kind == TYPE_FLOAT, digits);
    return number_from_numeral(&n, to, out);
}

static verdict to_real(const datatype *from, const value *v, const datatype *to, double *out) {
    if (from->kind == TYPE_DECIMAL) {
        char digits[NUMBER_MAX_CHARS];
        return number_nearest_real((span){digits, number_format(v->wide, from->scale, digits)}, to, out);
    }
    double exact = type_is_real(from) ? v->real : (double)v->integer;
    *out = to->kind == TYPE_FLOAT ? (float)exact : exact;
    if (to->rounds) return isinf(*out) && !isinf(exact) ? MISFIT_RANGE : FITS;
    if (!type_is_real(from) && (int128)exact != v->integer) return MISFIT_INEXACT;
    return *out == exact || isnan(exact) ? FITS : MISFIT_INEXACT;
}

static verdict to_boolean(const datatype *from, const value *v, int64_t *out) {
    int128 number;
    if (to_exact(from, v, &(datatype){.kind = TYPE_INT}, &number) != FITS || number < 0 || number > 1)
        return MISFIT_BOOLEAN;
    *out = (int64_t)number;
    return FITS;
}

static int128 nanos_of(const datatype *t, const value *v) {
    return t->nanos ? v->wide : (int128)v->integer * (t->kind == TYPE_DATE ? NS_PER_DAY : 1000);
}

static verdict convert(const datatype *from, const value *v, const datatype *to, value *out) {
    if (type_is_exact(to)) {
        verdict fit = to_exact(from, v, to, &out->wide);
        if (type_is_integer(to)) out->integer = (int64_t)out->wide;
        return fit;
    }
    if (type_is_real(to)) return to_real(from, v, to, &out->real);
    if (type_is_temporal(to)) return moment_fit_nanos(nanos_of(from, v), to, &out->integer);
    if (to->kind == TYPE_BOOL) return to_boolean(from, v, &out->integer);
    out->bytes = v->bytes;
    return v->bytes.size == type_width(to) ? FITS : MISFIT_SIZE;
}

static bool settle_pending(const cast_context *cx, const column *from, text_builder *b) {
    SCOPED(buffer_free) buffer shown = {0};
    const datatype *to = b->column.type;
    size_t rows = from->rows;
    for (size_t i = builder_next_pending(b->states, 0, rows); i < rows;
         i = builder_next_pending(b->states, i + 1, rows)) {
        value source = column_value(from, i), converted = {.wide = 0};
        verdict v = convert(from->type, &source, to, &converted);
        cx->faults->rounded += v == FITS_ROUNDED;
        if (!verdict_fits(v)) {
            buffer_clear(&shown);
            print_value(from->type, &source, &shown);
            if (shown.failed) return false;
            fault where = {.row = (uint32_t)i, .column = cx->column_index, .value = buffer_span(&shown)};
            verdict_report(v, to, NULL, where, cx->faults);
            converted.null = true;
        }
        if (!builder_set(b, i, rows, &converted)) return false;
    }
    return true;
}

static void mark_nulls(const uint8_t *restrict valid, size_t rows, uint8_t *restrict states) {
    for (size_t i = 0; i < rows; i++) states[i] &= (uint8_t)-valid[i];
}

bool cast_fixed_width(const cast_context *cx, const column *from, const datatype *to, column *out) {
    text_builder b;
    if (!text_begin(&b, to, from->rows, cx->arena)) return false;
    if (!cast_in_bulk(from, to, b.column.values, b.states)) {
        memset(b.column.values, 0, from->rows * b.column.width);
        memset(b.states, ROW_PENDING, from->rows);
    }
    if (from->valid) mark_nulls(from->valid, from->rows, b.states);
    if (!settle_pending(cx, from, &b)) return false;
    builder_advance(&b, from->rows);
    *out = b.column;
    return true;
}
