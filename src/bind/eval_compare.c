/* eval_compare.c: comparisons, IN, GREATEST and LEAST. */
#include "base/cpu.h"
#include "bind/decimal.h"
#include "bind/eval_parts.h"
#include "bind/operators.h"

/* What a comparison gives where its left operand is less, equal or greater. */
typedef struct {
    uint8_t less, equal, greater;
} outcomes;

static const outcomes outcomes_of[] = {
    [COMPARE_EQ] = {0, 1, 0}, [COMPARE_NE] = {1, 0, 1}, [COMPARE_LT] = {1, 0, 0},
    [COMPARE_LE] = {1, 1, 0}, [COMPARE_GT] = {0, 0, 1}, [COMPARE_GE] = {0, 1, 1},
};

ALWAYS_INLINE uint8_t outcome(outcomes o, uint8_t less, uint8_t greater) {
    return o.equal ^ (less & (o.less ^ o.equal)) ^ (greater & (o.greater ^ o.equal));
}

#define INTEGER_LESS(x, y) ((x) < (y))
#define REAL_LESS(x, y) (((x) < (y)) | (((x) == (x)) & ((y) != (y))))

#define COMPARISON_KERNEL(name, type, less)                                                                            \
    ALWAYS_INLINE void name##_body(const type *x, const type *y, bool one, size_t n, outcomes o,                       \
                                   uint8_t *restrict out) {                                                            \
        type only = y[0];                                                                                              \
        if (one)                                                                                                       \
            for (size_t i = 0; i < n; i++) out[i] = outcome(o, less(x[i], only), less(only, x[i]));                    \
        else                                                                                                           \
            for (size_t i = 0; i < n; i++) out[i] = outcome(o, less(x[i], y[i]), less(y[i], x[i]));                    \
    }                                                                                                                  \
    KERNEL_VOID(name, (const type *x, const type *y, bool one, size_t n, outcomes o, uint8_t *restrict out),           \
                (x, y, one, n, o, out))

COMPARISON_KERNEL(compare_ints, int32_t, INTEGER_LESS)
COMPARISON_KERNEL(compare_longs, int64_t, INTEGER_LESS)
COMPARISON_KERNEL(compare_doubles, double, REAL_LESS)

/* Neither is NULL. */
static int order_of(const datatype *t, const value *x, const value *y) {
    if (value_member_of(t) == VALUE_REAL) return REAL_LESS(y->real, x->real) - REAL_LESS(x->real, y->real);
    return value_compare(t, x, y);
}

static void compare_strings(const column *x, const column *y, outcomes o, uint8_t *out) {
    size_t step = y->rows > 1;
    for (size_t i = 0; i < x->rows; i++) {
        span left = column_bytes(x, i), right = column_bytes(y, i * step);
        int order = o.less == o.greater && left.size != right.size ? 1 : span_compare(left, right);
        out[i] = outcome(o, order<0, order> 0);
    }
}

/* `x` has all the rows. */
static void compare_slots(const column *x, const column *y, outcomes o, uint8_t *out) {
    value_member member = value_member_of(x->type);
    bool one = y->rows == 1, whole = (member == VALUE_INTEGER || member == VALUE_WIDE) && x->width == y->width;
    if (whole && x->width == 8) {
        compare_longs(x->values, y->values, one, x->rows, o, out);
    } else if (whole && x->width == 4) {
        compare_ints(x->values, y->values, one, x->rows, o, out);
    } else if (x->type->kind == TYPE_DOUBLE) {
        compare_doubles(x->values, y->values, one, x->rows, o, out);
    } else if (type_is_bytes(x->type)) {
        compare_strings(x, y, o, out);
    } else if (member == VALUE_WIDE) {
        for (size_t i = 0; i < x->rows; i++) {
            int128 left = column_decimal(x, i), right = column_decimal(y, one ? 0 : i);
            out[i] = outcome(o, left < right, right < left);
        }
    } else {
        for (size_t i = 0; i < x->rows; i++) {
            value left = column_value(x, i), right = column_value(y, one ? 0 : i);
            int order = left.null || right.null ? 0 : order_of(x->type, &left, &right);
            out[i] = outcome(o, order<0, order> 0);
        }
    }
}

static calve_status compare(function_call *call, const column *args, size_t rows, column *out) {
    calve_error *err = call->err;
    outcomes o = outcomes_of[call->node->comparison];
    TRY_ALLOC(column_new(&type_boolean, rows, 0, call->arena, out));
    if (args[0].rows == rows)
        compare_slots(&args[0], &args[1], o, out->values);
    else
        compare_slots(&args[1], &args[0], (outcomes){o.greater, o.equal, o.less}, out->values);
    TRY_ALLOC(vector_inherit_nulls(out, &args[0], call->arena) && vector_inherit_nulls(out, &args[1], call->arena));
    return CALVE_OK;
}

static bool is_listed(const bound *node, const datatype *t, const value *v) {
    for (size_t low = 1, high = node->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = order_of(t, v, &node->args[middle]->constant);
        if (!order) return true;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return false;
}

static calve_status in_list(function_call *call, const column *args, size_t rows, column *out) {
    enum { MOST_PASSES = 48 }; /* a vector pass for each item beats a search for each row up to about here */
    calve_error *err = call->err;
    const bound *node = call->node;
    TRY_ALLOC(column_new(&type_boolean, rows, 0, call->arena, out));
    uint8_t *restrict found = memset(out->values, 0, rows);
    if (node->count <= MOST_PASSES && (args->width == 4 || args->width == 8)) {
        uint8_t *equal = arena_padded(call->arena, rows, 1);
        TRY_ALLOC(equal);
        for (size_t item = 1; item < node->count; item++) {
            compare_slots(args, &node->args[item]->one_row, outcomes_of[COMPARE_EQ], equal);
            for (size_t i = 0; i < rows; i++) found[i] |= equal[i];
        }
    } else {
        for (size_t i = 0; i < rows; i++) {
            value v = column_value(args, i);
            found[i] = !v.null && is_listed(node, args->type, &v);
        }
    }
    TRY_ALLOC(vector_inherit_nulls(out, args, call->arena));
    return CALVE_OK;
}

static calve_status order_decimals(function_call *call, const value *args, value *out) {
    const bound **operands = call->node->args;
    out->integer = decimal_compare((decimal){args[0].wide, operands[0]->type.scale},
                                   (decimal){args[1].wide, operands[1]->type.scale});
    return CALVE_OK;
}

static calve_status extreme(function_call *call, const value *args, value *out) {
    int sign = call->node->function == &operator_greatest ? 1 : -1;
    *out = args[0];
    for (size_t i = 1; i < call->node->count; i++)
        if (sign * order_of(&call->node->type, &args[i], out) > 0) *out = args[i];
    return CALVE_OK;
}

const sql_function kernel_compare = {.kernel = compare};
const sql_function kernel_in = {.kernel = in_list};
const sql_function operator_order = {"compare", "nn", &type_integer, order_decimals, .traits = FUNCTION_NEVER_FAILS};
const sql_function operator_greatest = {"greatest", "a*", .each = extreme, .traits = FUNCTION_NEVER_FAILS};
const sql_function operator_least = {"least", "a*", .each = extreme, .traits = FUNCTION_NEVER_FAILS};
