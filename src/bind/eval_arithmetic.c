/* eval_arithmetic.c: + - * and / on numbers.
 * Between the operators of one exact expression, a batch's numbers take the cheapest form that loses nothing. Only the
 * floating form ever rounds, at 38 digits, so a row's result does not depend on the rows beside it. */
#include "base/cpu.h"
#include "bind/decimal.h"
#include "bind/eval_parts.h"
#include "bind/operators.h"
#include "column/number.h"

typedef enum { ADD, SUBTRACT, MULTIPLY, DIVIDE } operation;

const sql_function exact_operators[ARITHMETIC_OPERATORS] = {
    {"+", .traits = FUNCTION_INFIX},
    {"-", .traits = FUNCTION_INFIX},
    {"*", .traits = FUNCTION_INFIX},
    {"/", .traits = FUNCTION_INFIX},
};

enum { NARROW = sizeof(int64_t), WIDE = sizeof(int128), FLOATING = sizeof(decimal) };

/* `slots.width` is the form. Floating numbers have a scale each. */
typedef struct {
    column slots;
    int scale;
} numbers;

ALWAYS_INLINE decimal number_at(const numbers *n, size_t row) {
    row = vector_row(&n->slots, row);
    if (n->slots.width == FLOATING) return ((const decimal *)n->slots.values)[row];
    return (decimal){column_decimal(&n->slots, row), n->scale};
}

static bool numbers_new(numbers *n, uint32_t form, size_t rows, int scale, arena *a) {
    *n = (numbers){{.rows = rows, .width = form, .values = arena_padded(a, rows, form)}, scale};
    return n->slots.values;
}

bool arithmetic_reciprocal(const bound *divisor, int64_t *digits, int *scale) {
    enum { MOST_PLACES = 9 };
    if (divisor->kind != BOUND_CONSTANT || divisor->constant.null) return false;
    int128 by = divisor->type.kind == TYPE_DECIMAL ? divisor->constant.wide : divisor->constant.integer;
    if (!by || by != (int32_t)by) return false;
    for (int places = divisor->type.scale; places <= MOST_PLACES; places++) {
        if ((int64_t)powers_of_ten[places] % (int32_t)by) continue;
        *digits = (int64_t)powers_of_ten[places] / (int32_t)by;
        *scale = places - divisor->type.scale;
        return true;
    }
    return false;
}

/* No size is greater than this. */
ALWAYS_INLINE uint64_t size_bound_body(const int64_t *v, size_t n) {
    uint64_t bits = 0;
    for (size_t i = 0; i < n; i++) bits |= (uint64_t)(v[i] ^ (v[i] >> 63));
    return bits + 1;
}
KERNEL(uint64_t, size_bound, (const int64_t *v, size_t n), (v, n))

/* x * x_factor + y * y_factor, where y may be one row; or with no factors, x * y. */
ALWAYS_INLINE void combine_body(const int64_t *x, int64_t x_factor, const int64_t *y, int64_t y_factor, bool one,
                                size_t n, int64_t *restrict out) {
    int64_t only = y[0];
    if (!x_factor && one)
        for (size_t i = 0; i < n; i++) out[i] = x[i] * only;
    else if (!x_factor)
        for (size_t i = 0; i < n; i++) out[i] = x[i] * y[i];
    else if (one)
        for (size_t i = 0; i < n; i++) out[i] = x[i] * x_factor + only * y_factor;
    else
        for (size_t i = 0; i < n; i++) out[i] = x[i] * x_factor + y[i] * y_factor;
}
KERNEL_VOID(combine,
            (const int64_t *x, int64_t x_factor, const int64_t *y, int64_t y_factor, bool one, size_t n,
             int64_t *restrict out),
            (x, x_factor, y, y_factor, one, n, out))

/* These two fill `out`, and return false if its form is too small. */

static bool in_narrow_form(operation op, const numbers *x, const numbers *y, const numbers *out) {
    uint128 x_size = size_bound(x->slots.values, x->slots.rows), y_size = size_bound(y->slots.values, y->slots.rows);
    int64_t x_factor = 0, y_factor = 0;
    if (op == MULTIPLY) {
        if (x_size * y_size > INT64_MAX) return false;
    } else {
        if (out->scale - MIN(x->scale, y->scale) > 18) return false;
        x_factor = (int64_t)powers_of_ten[out->scale - x->scale];
        y_factor = (int64_t)powers_of_ten[out->scale - y->scale];
        if (x_size * (uint64_t)x_factor + y_size * (uint64_t)y_factor > INT64_MAX) return false;
        if (op == SUBTRACT) y_factor = -y_factor;
    }
    size_t rows = out->slots.rows;
    if (x->slots.rows == rows)
        combine(x->slots.values, x_factor, y->slots.values, y_factor, y->slots.rows == 1, rows, out->slots.values);
    else
        combine(y->slots.values, y_factor, x->slots.values, x_factor, true, rows, out->slots.values);
    return true;
}

static bool in_wide_form(operation op, const numbers *x, const numbers *y, const numbers *out) {
    if (op != MULTIPLY && out->scale - MIN(x->scale, y->scale) > TYPE_MAX_PRECISION) return false;
    int128 limit = power_of_ten(TYPE_MAX_PRECISION), *results = out->slots.values;
    int128 x_factor = op == MULTIPLY ? 0 : power_of_ten(out->scale - x->scale);
    int128 y_factor = op == MULTIPLY ? 0 : power_of_ten(out->scale - y->scale) * (op == SUBTRACT ? -1 : 1);
    for (size_t i = 0; i < out->slots.rows; i++) {
        int128 left = number_at(x, i).digits, right = number_at(y, i).digits, result;
        if (op == MULTIPLY
                ? __builtin_mul_overflow(left, right, &result)
                : __builtin_mul_overflow(left, x_factor, &left) || __builtin_mul_overflow(right, y_factor, &right) ||
                      __builtin_add_overflow(left, right, &result))
            return false;
        if (result >= limit || result <= -limit) return false;
        results[i] = result;
    }
    return true;
}

static bool refuse(fault_list *faults, column *c, size_t row, int number, const char *reason) {
    fault_add(faults, (fault){.row = (uint32_t)row, .reason = reason, .number = number});
    return vector_set_null(c, row, faults->arena);
}

static const char zero_divisor[] = "the divisor is equal to zero";

static bool in_floating_form(operation op, const numbers *x, const numbers *y, int scale, fault_list *faults,
                             numbers *out) {
    decimal *results = out->slots.values;
    for (size_t i = 0; i < out->slots.rows; i++) {
        decimal left = number_at(x, i), right = number_at(y, i);
        if (op == SUBTRACT) right.digits = -right.digits;
        if (op != DIVIDE)
            results[i] = (op == MULTIPLY ? decimal_multiply : decimal_add)(left, right, scale);
        else if (right.digits)
            results[i] = decimal_divide(left, right, scale);
        else if (!column_is_null(&x->slots, vector_row(&x->slots, i)) &&
                 !column_is_null(&y->slots, vector_row(&y->slots, i)) &&
                 !refuse(faults, &out->slots, i, 1476, zero_divisor))
            return false;
    }
    return true;
}

static bool operate(operation op, const numbers *x, const numbers *y, int last_scale, fault_list *faults,
                    numbers *out) {
    arena *a = faults->arena;
    size_t rows = MAX(x->slots.rows, y->slots.rows);
    int scale = op == MULTIPLY ? x->scale + y->scale : MAX(x->scale, y->scale);
    uint32_t form = op == DIVIDE || scale > DECIMAL_ANY_SCALE ? FLOATING : MAX(x->slots.width, y->slots.width);
    if (form == NARROW) {
        if (!numbers_new(out, NARROW, rows, scale, a)) return false;
        if (in_narrow_form(op, x, y, out)) return true;
    }
    if (form <= WIDE) {
        if (!numbers_new(out, WIDE, rows, scale, a)) return false;
        if (in_wide_form(op, x, y, out)) return true;
    }
    return numbers_new(out, FLOATING, rows, 0, a) && in_floating_form(op, x, y, last_scale, faults, out);
}

static calve_status compute(const frame *f, const bound *e, int last_scale, numbers *out);

static calve_status operand(const frame *f, const bound *e, numbers *out) {
    calve_error *err = f->err;
    if (bound_is_exact_arithmetic(e)) return compute(f, e, DECIMAL_ANY_SCALE, out);
    out->scale = e->type.scale;
    TRY(eval_node(f, e, &out->slots));
    if (out->slots.width != sizeof(int32_t)) return CALVE_OK;
    const int32_t *small = out->slots.values;
    size_t rows = out->slots.rows;
    int64_t *restrict longs = out->slots.values = arena_padded(f->cx->arena, rows, NARROW);
    TRY_ALLOC(longs);
    for (size_t i = 0; i < rows; i++) longs[i] = small[i];
    out->slots.width = NARROW;
    return CALVE_OK;
}

static calve_status compute(const frame *f, const bound *e, int last_scale, numbers *out) {
    calve_error *err = f->err;
    arena *a = f->cx->arena;
    operation op = (operation)(e->function - exact_operators);
    numbers x, y;
    int64_t factor;
    TRY(operand(f, e->args[0], &x));
    if (op == DIVIDE && arithmetic_reciprocal(e->args[1], &factor, &y.scale)) {
        op = MULTIPLY;
        y.slots = (column){.rows = 1, .width = NARROW, .values = &factor};
    } else {
        TRY(operand(f, e->args[1], &y));
    }
    fault_list faults = {.arena = a};
    TRY_ALLOC(operate(op, &x, &y, last_scale, &faults, out));
    TRY_ALLOC(vector_inherit_nulls(&out->slots, &x.slots, a) && vector_inherit_nulls(&out->slots, &y.slots, a));
    return faults.count || faults.failed ? eval_raise(f, e, &faults, out->slots.rows) : CALVE_OK;
}

calve_status eval_decimal(eval_context *cx, const bound *e, decimal *out, bool *null, calve_error *err) {
    numbers n;
    TRY(operand(&(frame){cx, &(batch){.rows = 1}, NULL, 1, err}, e, &n));
    *out = number_at(&n, 0);
    *null = column_is_null(&n.slots, 0);
    return CALVE_OK;
}

static const char *overflow_reason(decimal n, const datatype *t, arena *a) {
    SCOPED(buffer_free) buffer text = {0};
    decimal_print(n, '.', &text);
    return arena_printf(a, "numeric overflow: %.*s has more than %d digits before the point",
                        SPAN_ARGS(buffer_span(&text)), TYPE_MAX_PRECISION - t->scale);
}

calve_status eval_arithmetic(const frame *f, const bound *e, column *out) {
    calve_error *err = f->err;
    arena *a = f->cx->arena;
    numbers n;
    TRY(compute(f, e, e->type.scale, &n));
    *out = n.slots;
    out->type = &e->type;
    if (out->width != FLOATING && n.scale == e->type.scale) return vector_narrow(out), CALVE_OK;

    int128 *results = out->values = arena_padded(a, out->rows, WIDE);
    TRY_ALLOC(results);
    bool narrow = out->width != FLOATING && vector_drop_places(&n.slots, n.scale - e->type.scale, out->values);
    out->width = narrow ? NARROW : WIDE;
    if (narrow) return CALVE_OK;
    fault_list faults = {.arena = a};
    for (size_t i = 0; i < out->rows; i++)
        if (!decimal_at_scale(number_at(&n, i), e->type.scale, &results[i]))
            TRY_ALLOC(refuse(&faults, out, i, 1426, overflow_reason(number_at(&n, i), &e->type, a)));
    vector_narrow(out);
    return eval_raise(f, e, &faults, out->rows);
}

ALWAYS_INLINE void combine_reals_body(operation op, const double *x, const double *y, size_t n, double *restrict out) {
    if (op == ADD)
        for (size_t i = 0; i < n; i++) out[i] = x[i] + y[i];
    else if (op == SUBTRACT)
        for (size_t i = 0; i < n; i++) out[i] = x[i] - y[i];
    else if (op == MULTIPLY)
        for (size_t i = 0; i < n; i++) out[i] = x[i] * y[i];
    else
        for (size_t i = 0; i < n; i++) out[i] = x[i] / y[i];
}
KERNEL_VOID(combine_reals, (operation op, const double *x, const double *y, size_t n, double *restrict out),
            (op, x, y, n, out))

static calve_status real_arithmetic(function_call *call, const column *args, size_t rows, column *out) {
    enum { RUN = 256 }; /* a constant is repeated only this many times */
    calve_error *err = call->err;
    operation op = (operation)(call->node->function - real_operators);
    const double *x = args[0].values, *y = args[1].values;
    double repeated[RUN];
    for (size_t i = 0; i < MIN(rows, RUN); i++) repeated[i] = args[0].rows < rows ? x[0] : y[0];
    TRY_ALLOC(column_new(&call->node->type, rows, 0, call->arena, out));
    for (size_t at = 0; at < rows; at += RUN)
        combine_reals(op, args[0].rows < rows ? repeated : x + at, args[1].rows < rows ? repeated : y + at,
                      MIN(RUN, rows - at), (double *)out->values + at);
    TRY_ALLOC(vector_inherit_nulls(out, &args[0], call->arena) && vector_inherit_nulls(out, &args[1], call->arena));
    if (op != DIVIDE || (args[1].rows == 1 && y[0] != 0)) return CALVE_OK;
    for (size_t i = 0; i < rows; i++)
        if (y[vector_row(&args[1], i)] == 0 && !column_is_null(out, i))
            TRY_ALLOC(refuse(call->faults, out, i, 1476, zero_divisor));
    return CALVE_OK;
}

const sql_function real_operators[ARITHMETIC_OPERATORS] = {
    {"+", "ff", &type_double, .traits = FUNCTION_INFIX | FUNCTION_NEVER_FAILS, .kernel = real_arithmetic},
    {"-", "ff", &type_double, .traits = FUNCTION_INFIX | FUNCTION_NEVER_FAILS, .kernel = real_arithmetic},
    {"*", "ff", &type_double, .traits = FUNCTION_INFIX | FUNCTION_NEVER_FAILS, .kernel = real_arithmetic},
    {"/", "ff", &type_double, .traits = FUNCTION_INFIX, .kernel = real_arithmetic},
};
