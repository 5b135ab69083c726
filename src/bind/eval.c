/* eval.c: the walk over a tree, and what becomes of its errors. */
#include "bind/eval_parts.h"
#include "bind/operators.h"

enum { FEW_ARGUMENTS = 4 };

static uint32_t input_row(const frame *f, size_t row) { return f->rows ? f->rows[row] : (uint32_t)row; }

static calve_status fail(const frame *f, const bound *e, const fault_list *faults) {
    const fault *first = faults->items;
    for (size_t i = 1; i < faults->count; i++)
        if (faults->items[i].row < first->row) first = &faults->items[i];
    f->cx->failed_row = input_row(f, first->row);
    if (first->value.data)
        error_fill(f->err, CALVE_EDATA, "%s %s", error_quote(first->value).text, first->reason);
    else
        error_fill(f->err, CALVE_EDATA, "%s", first->reason);
    f->err->number = first->number;
    return e->at.source ? sql_error_locate(e->at, f->err) : CALVE_EDATA;
}

calve_status eval_raise(const frame *f, const bound *e, const fault_list *faults, size_t rows) {
    calve_error *err = f->err;
    fault_list *kept = f->cx->faults;
    TRY_ALLOC(!faults->failed);
    if (kept) kept->rounded += faults->rounded * (rows == 1 ? f->count : 1);
    if (LIKELY(!faults->count) || e->manner & MANNER_LENIENT) return CALVE_OK;
    if (!kept) return fail(f, e, faults);
    for (size_t i = 0; i < (rows == 1 ? f->count : faults->count); i++) {
        fault one = faults->items[rows == 1 ? 0 : i];
        one.row = input_row(f, rows == 1 ? i : one.row);
        one.column = f->cx->fault_column;
        if (kept->arena != f->cx->arena) one.reason = arena_strdup(kept->arena, one.reason);
        fault_add(kept, one);
    }
    TRY_ALLOC(!kept->failed);
    return CALVE_OK;
}

static calve_status apply_to_arguments(const frame *f, const bound *e, const sql_function *function, size_t count,
                                       column *out) {
    calve_error *err = f->err;
    column few[FEW_ARGUMENTS], *args = count <= FEW_ARGUMENTS ? few : ARENA_NEW(f->cx->arena, column, count);
    TRY_ALLOC(args);
    for (size_t i = 0; i < count; i++) TRY(eval_node(f, e->args[i], &args[i]));
    return eval_apply(f, e, function, count ? args : NULL, count, out);
}

/* NOT and IS NULL. */
static calve_status eval_test(const frame *f, const bound *e, column *out) {
    calve_error *err = f->err;
    column operand;
    TRY(eval_node(f, e->args[0], &operand));
    size_t rows = operand.rows;
    TRY_ALLOC(column_new(&e->type, rows, 0, f->cx->arena, out));
    uint8_t *restrict result = out->values;
    const uint8_t *from = e->kind == BOUND_NOT ? operand.values : operand.valid;
    if (!from) return memset(result, 0, rows), CALVE_OK;
    for (size_t i = 0; i < rows; i++) result[i] = !from[i];
    TRY_ALLOC(e->kind != BOUND_NOT || vector_inherit_nulls(out, &operand, f->cx->arena));
    return CALVE_OK;
}

calve_status eval_node(const frame *f, const bound *e, column *out) {
    calve_error *err = f->err;
    switch (e->kind) {
    case BOUND_CONSTANT: *out = e->one_row; return CALVE_OK;
    case BOUND_COLUMN:
        *out = f->input->columns[e->index];
        TRY_ALLOC(!f->rows || column_take(out, f->rows, f->count, f->cx->arena, out));
        return CALVE_OK;
    case BOUND_PARAMETER:
        TRY_ALLOC(column_repeat(&e->type, &f->cx->parameters[e->index], 1, f->cx->arena, out));
        vector_narrow(out);
        return CALVE_OK;
    case BOUND_AND:
    case BOUND_OR: return eval_logic(f, e, out);
    case BOUND_NOT:
    case BOUND_IS_NULL: return eval_test(f, e, out);
    case BOUND_COMPARE: return apply_to_arguments(f, e, &kernel_compare, 2, out);
    case BOUND_IN: return apply_to_arguments(f, e, &kernel_in, 1, out);
    case BOUND_CASE: return eval_case(f, e, out);
    case BOUND_COALESCE: return eval_coalesce(f, e, out);
    case BOUND_CAST: return apply_to_arguments(f, e, &kernel_cast, 1, out);
    case BOUND_CALL:
        if (bound_is_exact_arithmetic(e)) return eval_arithmetic(f, e, out);
        if (e->function == &operator_decode || e->function == &operator_case_of) return eval_decode(f, e, out);
        if (e->function == &operator_once) return eval_once(f, e, out);
        if (e->function == &operator_kept) return eval_kept(f, out);
        return apply_to_arguments(f, e, e->function, e->count, out);
    case BOUND_OPAQUE: break;
    }
    return sql_error(e->at, 934, err, "a subquery, aggregate or analytic function is not allowed here");
}

calve_status eval_column(eval_context *cx, const bound *e, const batch *input, column *out, calve_error *err) {
    if (!input->rows) {
        TRY_ALLOC(column_nulls(&e->type, 0, cx->arena, out));
        return CALVE_OK;
    }
    TRY(eval_node(&(frame){cx, input, NULL, input->rows, err}, e, out));
    out->type = &e->type;
    TRY_ALLOC(vector_expand(out, input->rows, cx->arena));
    return CALVE_OK;
}

calve_status eval_filter(eval_context *cx, const bound *condition, const batch *input, uint32_t **rows, size_t *count,
                         calve_error *err) {
    column result;
    TRY(eval_column(cx, condition, input, &result, err));
    uint32_t *restrict kept = arena_padded(cx->arena, input->rows, sizeof *kept);
    TRY_ALLOC(kept);
    const uint8_t *holds = result.values;
    size_t n = 0;
    for (size_t i = 0; i < result.rows; i++) {
        kept[n] = (uint32_t)i;
        n += holds[i];
    }
    *rows = kept;
    *count = n;
    return CALVE_OK;
}

calve_status eval_value(eval_context *cx, const bound *e, value *out, calve_error *err) {
    if (e->kind == BOUND_CONSTANT) return *out = e->constant, CALVE_OK;
    if (e->kind == BOUND_PARAMETER) return *out = cx->parameters[e->index], CALVE_OK;
    column result;
    TRY(eval_node(&(frame){cx, &(batch){.rows = 1}, NULL, 1, err}, e, &result));
    TRY_ALLOC(!column_holds_points(&result) || column_flatten(&result, cx->arena, &result));
    *out = column_value(&result, 0);
    return CALVE_OK;
}

static calve_status fold_node(void *context, const bound *e, const bound **out, calve_error *err);

static calve_status fold_and_prepare(eval_context *cx, const bound *e, const bound **out, calve_error *err) {
    bound copy = *e;
    TRY_ALLOC(copy.args = ARENA_NEW(cx->arena, const bound *, e->count));
    for (size_t i = 0; i < e->count; i++) TRY(bound_rewrite(e->args[i], fold_node, cx, cx->arena, &copy.args[i], err));
    calve_status status = e->function->resolve(&copy, cx->arena, err);
    if (status == CALVE_ESQL) copy.data = e->data; /* a row that reaches it raises the error */
    if (status != CALVE_ESQL) TRY(status);
    TRY_ALLOC(*out = bound_new(&copy, cx->arena));
    return CALVE_OK;
}

static calve_status fold_node(void *context, const bound *e, const bound **out, calve_error *err) {
    eval_context *cx = context;
    if (e->kind == BOUND_CALL && e->function->traits & FUNCTION_PREPARES && !bound_is_fixed(e))
        return fold_and_prepare(cx, e, out, err);
    if (bound_is_exact_arithmetic(e) && !bound_is_fixed(e)) {
        /* Folding an operand that is arithmetic too would round it early (B3), unless it is exact. */
        const bound *args[2];
        for (size_t i = 0; i < 2; i++) {
            args[i] = e->args[i];
            if (!bound_is_exact_arithmetic(args[i]) || !bound_is_fixed(args[i]) || !(args[i]->traits & BOUND_MAY_FAIL))
                TRY(bound_rewrite(args[i], fold_node, cx, cx->arena, &args[i], err));
        }
        bound copy = *e;
        copy.args = args;
        TRY_ALLOC(*out = bound_new(&copy, cx->arena));
        return CALVE_OK;
    }
    if (e->kind == BOUND_CONSTANT || !bound_is_fixed(e) || type_is_nested(&e->type)) return CALVE_OK;
    value v;
    calve_status status = eval_value(cx, e, &v, err);
    if (status == CALVE_EDATA) return CALVE_OK;
    TRY(status);
    TRY_ALLOC(*out = bound_constant(&e->type, v, e->at, cx->arena));
    return CALVE_OK;
}

calve_status eval_fold(eval_context *cx, const bound *e, const bound **out, calve_error *err) {
    eval_context strict = {.settings = cx->settings, .parameters = cx->parameters, .arena = cx->arena};
    return bound_rewrite(e, fold_node, &strict, cx->arena, out, err);
}
