/* Oracle's aggregate and analytic functions. Where an engine would go through floating point, as for AVG and the
 * percentiles, the function is put together from exact parts and our own arithmetic. */
#include "bind/bind_parts.h"
#include "bind/query/calls.h"
#include "column/number.h"

static const bound **argument(written_call *w, size_t index) { return &w->call.args.items[index]; }

static calve_status as_written(written_call *w, const datatype *type, const bound **out) {
    return call_add(w, w->stage, w->call, type, out);
}

static calve_status convert(written_call *w, const datatype *to, const bound **e) {
    return bind_assign(*e, to, w->bn->arena, e, w->bn->err);
}

static calve_status to_number(written_call *w, const bound **e) {
    return bind_as_number(*e, w->bn->arena, e, w->bn->err);
}

static calve_status arithmetic(written_call *w, const bound *x, sql_expr_kind op, const bound *y, const bound **out) {
    return bind_arithmetic(op, x, y, w->syntax->at, w->bn->arena, out, w->bn->err);
}

static calve_status apply(written_call *w, const char *name, const bound *x, const bound **out) {
    return bind_function(name, &x, 1, w->syntax->at, w->bn->arena, out, w->bn->err);
}

static calve_status counting(written_call *w, const bound **out) { return as_written(w, &type_integer, out); }

static calve_status count(written_call *w, const bound **out) {
    const bound *e = w->call.args.count ? *argument(w, 0) : NULL;
    if (e && e->kind == BOUND_CONSTANT && !e->constant.null && !w->call.distinct) w->call.args.count = 0;
    return counting(w, out);
}

static calve_status count_distinct(written_call *w, const bound **out) {
    w->call.distinct = true;
    return counting(w, out);
}

static calve_status choosing(written_call *w, const bound **out) {
    return as_written(w, &(*argument(w, 0))->type, out);
}

static calve_status sum(written_call *w, const bound **out) {
    if (!(*argument(w, 0))->type.interval) TRY(to_number(w, argument(w, 0)));
    const datatype *t = &(*argument(w, 0))->type;
    datatype total = t->interval ? *t : bind_sum_type(t);
    return as_written(w, &total, out);
}

static calve_status average(written_call *w, const bound **out) {
    const bound *total, *rows;
    TRY(sum(w, &total));
    TRY(call_with(w, CALL_COUNT, argument(w, 0), 1, &type_integer, &rows));
    return arithmetic(w, total, EXPR_DIVIDE, rows, out);
}

static calve_status ratio_to_report(written_call *w, const bound **out) {
    const bound *total, *zero;
    TRY(sum(w, &total));
    TRY(call_integer(w, 0, &zero));
    TRY(call_choose(w, total, zero, NULL, total, &total));
    return arithmetic(w, *argument(w, 0), EXPR_DIVIDE, total, out);
}

static calve_status as_oracle_number(written_call *w, const bound **e) {
    return bind_convert(*e, &type_number, 0, w->bn->arena, e, w->bn->err);
}

static calve_status fraction(written_call *w, const bound **out) {
    TRY(as_written(w, &type_double, out));
    return as_oracle_number(w, out);
}

static calve_status statistic(written_call *w, const bound **out) {
    bool exact = true;
    for (size_t i = 0; i < w->call.args.count; i++) {
        TRY(to_number(w, argument(w, i)));
        exact = exact && type_is_exact(&(*argument(w, i))->type);
        TRY(convert(w, &type_double, argument(w, i)));
    }
    TRY(as_written(w, &type_double, out));
    return exact ? as_oracle_number(w, out) : CALVE_OK;
}

/* VARIANCE and STDDEV are those of a sample, but 0 for one value. */
static calve_status spread(written_call *w, const bound **out) {
    const bound *written = *argument(w, 0), *sample, *population;
    TRY(statistic(w, &sample));
    *argument(w, 0) = written;
    w->call.function = w->call.function == CALL_VAR_SAMP ? CALL_VAR_POP : CALL_STDDEV_POP;
    TRY(statistic(w, &population));
    bound either = {.kind = BOUND_COALESCE,
                    .type = sample->type,
                    .at = sample->at,
                    .args = (const bound *[]){sample, population},
                    .count = 2};
    BIND_ALLOC(w->bn, *out = bound_new(&either, w->bn->arena));
    return CALVE_OK;
}

/* low + (high - low) * share, for numbers and for dates. */
static calve_status interpolate(written_call *w, const bound *low, const bound *high, const bound *share,
                                const bound **out) {
    TRY(arithmetic(w, high, EXPR_SUBTRACT, low, out));
    TRY(arithmetic(w, *out, EXPR_MULTIPLY, share, out));
    return arithmetic(w, low, EXPR_ADD, *out, out);
}

static calve_status check_measurable(written_call *w, const bound **e) {
    return (*e)->type.interval || type_family_of(&(*e)->type) == FAMILY_DATETIME ? CALVE_OK : to_number(w, e);
}

static calve_status median(written_call *w, const bound **out) {
    static const datatype tenths = {.kind = TYPE_DECIMAL, .precision = 1, .scale = 1};
    const bound *low, *high, *half = bound_constant(&tenths, (value){.wide = 5}, w->syntax->at, w->bn->arena);
    BIND_ALLOC(w->bn, half);
    TRY(check_measurable(w, argument(w, 0)));
    TRY(choosing(w, &low));
    TRY(call_with(w, CALL_HIGH_MEDIAN, argument(w, 0), 1, &low->type, &high));
    return interpolate(w, low, high, half, out);
}

/* The values of a percentile, each with its place among those that are not NULL, from 1. */
typedef struct {
    const bound *share, *value, *place, *count, *one;
} ranking;

static bool is_share(const bound *e) {
    if (e->kind != BOUND_CONSTANT || e->constant.null) return true;
    if (type_is_real(&e->type)) return e->constant.real >= 0 && e->constant.real <= 1;
    int128 digits = e->type.kind == TYPE_DECIMAL ? e->constant.wide : e->constant.integer;
    return digits >= 0 && digits <= power_of_ten(e->type.scale);
}

static calve_status rank_values(written_call *w, ranking *out) {
    if (w->call.within.count != 1)
        return sql_error(w->syntax->at, 30491, w->bn->err, "%s needs WITHIN GROUP (ORDER BY one expression)", w->name);
    TRY(to_number(w, argument(w, 0)));
    plan_key key = w->call.within.items[0];
    key.nulls_first = false;
    *out = (ranking){.share = *argument(w, 0), .value = key.expr};
    if (!is_share(out->share)) return sql_error(out->share->at, 30493, w->bn->err, "a percentile must be from 0 to 1");
    w->call.within = (plan_order){0};
    TRY(call_helper(w, (plan_call){.function = CALL_ROW_NUMBER, .order = {&key, 1}}, NULL, &out->place));
    TRY(call_helper(w, (plan_call){.function = CALL_COUNT, .args = {&out->value, 1}}, NULL, &out->count));
    return call_integer(w, 1, &out->one);
}

static calve_status value_at(written_call *w, const ranking *r, const bound *place, const bound **out) {
    const bound *chosen;
    TRY(call_choose(w, r->place, place, r->value, NULL, &chosen));
    return call_with(w, CALL_MAX, &chosen, 1, &chosen->type, out);
}

static calve_status percentile_disc(written_call *w, const bound **out) {
    ranking r;
    const bound *place, *zero;
    TRY(rank_values(w, &r));
    TRY(arithmetic(w, r.share, EXPR_MULTIPLY, r.count, &place));
    TRY(apply(w, "ceil", place, &place));
    TRY(call_integer(w, 0, &zero));
    TRY(call_choose(w, place, zero, r.one, place, &place));
    return value_at(w, &r, place, out);
}

/* The place 1 + share * (count - 1), which lies between two values. */
static calve_status place_between(written_call *w, const ranking *r, const bound *rows, const bound **out) {
    TRY(arithmetic(w, rows, EXPR_SUBTRACT, r->one, out));
    TRY(arithmetic(w, r->share, EXPR_MULTIPLY, *out, out));
    return arithmetic(w, r->one, EXPR_ADD, *out, out);
}

static calve_status percentile_cont(written_call *w, const bound **out) {
    ranking r;
    const bound *place, *whole, *low, *high, *rows;
    if (w->call.within.count) TRY(check_measurable(w, &w->call.within.items[0].expr));
    TRY(rank_values(w, &r));
    TRY(place_between(w, &r, r.count, &place));
    TRY(apply(w, "floor", place, &whole));
    TRY(value_at(w, &r, whole, &low));
    TRY(apply(w, "ceil", place, &whole));
    TRY(value_at(w, &r, whole, &high));

    TRY(call_with(w, CALL_COUNT, &r.value, 1, &type_integer, &rows));
    TRY(place_between(w, &r, rows, &place));
    TRY(apply(w, "floor", place, &whole));
    TRY(arithmetic(w, place, EXPR_SUBTRACT, whole, &place));
    return interpolate(w, low, high, place, out);
}

static calve_status listagg(written_call *w, const bound **out) {
    const bound *written = *argument(w, 0), *occurrence, *one;
    if (w->call.args.count == 1) BIND_ADD(w->bn, w->call.args, bound_null(w->syntax->at, w->bn->arena));
    BIND_ALLOC(w->bn, *argument(w, 1));
    if (!bound_is_fixed(*argument(w, 1)))
        return sql_error((*argument(w, 1))->at, 30496, w->bn->err, "the separator of LISTAGG must be a constant");
    TRY(convert(w, &type_varchar2, argument(w, 0)));
    TRY(convert(w, &type_varchar2, argument(w, 1)));
    BIND_ADD(w->bn, w->call.within, (plan_key){.expr = written});
    if (w->call.distinct) {
        w->call.distinct = false;
        TRY(call_helper(w, (plan_call){.function = CALL_ROW_NUMBER, .order = w->call.within}, written, &occurrence));
        TRY(call_integer(w, 1, &one));
        TRY(call_choose(w, occurrence, one, *argument(w, 0), NULL, argument(w, 0)));
    }
    return as_written(w, &type_varchar2, out);
}

static calve_status grouping_bits(written_call *w, const bound **out) {
    bounds keys = w->scope->block->keys;
    for (size_t i = 0; i < w->call.args.count; i++)
        if (bounds_find(keys, *argument(w, i)) == keys.count)
            return sql_error(w->syntax->args.items[i]->at, 979, w->bn->err, "this is not a GROUP BY expression");
    return counting(w, out);
}

static calve_status ntile(written_call *w, const bound **out) {
    TRY(apply(w, "trunc", *argument(w, 0), argument(w, 0)));
    TRY(convert(w, &type_integer, argument(w, 0)));
    return counting(w, out);
}

/* LAG, LEAD and NTH_VALUE: a value, a count of rows, and perhaps a default. */
static calve_status neighbour(written_call *w, const bound **out) {
    if (w->call.args.count > 1) TRY(convert(w, &type_integer, argument(w, 1)));
    if (w->call.args.count < 3) return choosing(w, out);
    const bound *both[] = {*argument(w, 0), *argument(w, 2)};
    datatype common;
    if (!both[0]->untyped && type_family_of(&both[0]->type) != type_family_of(&both[1]->type))
        TRY(convert(w, both[0]->type.kind == TYPE_STRING ? &type_varchar2 : &both[0]->type, &both[1]));
    TRY(bind_unify(both, 2, w->bn->arena, &common, w->bn->err));
    for (size_t i = 0; i < 2; i++) {
        *argument(w, 2 * i) = both[i];
        TRY(convert(w, &common, argument(w, 2 * i)));
    }
    return as_written(w, &common, out);
}

enum {
    BOTH = IS_AGGREGATE | IS_WINDOW,
    RUNNING = BOTH | TAKES_FRAME,
    COMMON = RUNNING | TAKES_DISTINCT | TAKES_KEEP,
    ORDERED_SET = BOTH | TAKES_WITHIN | WHOLE_PARTITION,
    RANKING = IS_WINDOW | NEEDS_ORDER,
    IN_FRAME = IS_WINDOW | TAKES_FRAME | TAKES_IGNORE_NULLS,
};

static const call_form forms[] = {
    {"any_value", choosing, CALL_MIN, 1, 1, COMMON},
    {"approx_count_distinct", count_distinct, CALL_COUNT, 1, 1, BOTH | WHOLE_PARTITION},
    {"approx_median", median, CALL_LOW_MEDIAN, 1, 1, BOTH | WHOLE_PARTITION},
    {"avg", average, CALL_SUM, 1, 1, COMMON},
    {"corr", statistic, CALL_CORR, 2, 2, RUNNING},
    {"count", count, CALL_COUNT, 1, 1, COMMON},
    {"covar_pop", statistic, CALL_COVAR_POP, 2, 2, RUNNING},
    {"covar_samp", statistic, CALL_COVAR_SAMP, 2, 2, RUNNING},
    {"cume_dist", fraction, CALL_CUME_DIST, 0, 0, RANKING},
    {"dense_rank", counting, CALL_DENSE_RANK, 0, 0, RANKING},
    {"first_value", choosing, CALL_FIRST_VALUE, 1, 1, IN_FRAME},
    {"grouping", grouping_bits, CALL_GROUPING, 1, 1, IS_AGGREGATE},
    {"grouping_id", grouping_bits, CALL_GROUPING, 1, 62, IS_AGGREGATE},
    {"lag", neighbour, CALL_LAG, 1, 3, RANKING | TAKES_IGNORE_NULLS},
    {"last_value", choosing, CALL_LAST_VALUE, 1, 1, IN_FRAME},
    {"lead", neighbour, CALL_LEAD, 1, 3, RANKING | TAKES_IGNORE_NULLS},
    {"listagg", listagg, CALL_LISTAGG, 1, 2, ORDERED_SET | TAKES_DISTINCT},
    {"max", choosing, CALL_MAX, 1, 1, COMMON},
    {"median", median, CALL_LOW_MEDIAN, 1, 1, BOTH | WHOLE_PARTITION},
    {"min", choosing, CALL_MIN, 1, 1, COMMON},
    {"nth_value", neighbour, CALL_NTH_VALUE, 2, 2, IN_FRAME},
    {"ntile", ntile, CALL_NTILE, 1, 1, RANKING},
    {"percent_rank", fraction, CALL_PERCENT_RANK, 0, 0, RANKING},
    {"percentile_cont", percentile_cont, CALL_MAX, 1, 1, ORDERED_SET},
    {"percentile_disc", percentile_disc, CALL_MAX, 1, 1, ORDERED_SET},
    {"rank", counting, CALL_RANK, 0, 0, RANKING},
    {"ratio_to_report", ratio_to_report, CALL_SUM, 1, 1, IS_WINDOW | WHOLE_PARTITION},
    {"regr_intercept", statistic, CALL_REGR_INTERCEPT, 2, 2, RUNNING},
    {"regr_r2", statistic, CALL_REGR_R2, 2, 2, RUNNING},
    {"regr_slope", statistic, CALL_REGR_SLOPE, 2, 2, RUNNING},
    {"row_number", counting, CALL_ROW_NUMBER, 0, 0, RANKING},
    {"stats_mode", choosing, CALL_MODE, 1, 1, IS_AGGREGATE},
    {"stddev", spread, CALL_STDDEV_SAMP, 1, 1, COMMON},
    {"stddev_pop", statistic, CALL_STDDEV_POP, 1, 1, RUNNING},
    {"stddev_samp", statistic, CALL_STDDEV_SAMP, 1, 1, RUNNING},
    {"sum", sum, CALL_SUM, 1, 1, COMMON},
    {"var_pop", statistic, CALL_VAR_POP, 1, 1, RUNNING},
    {"var_samp", statistic, CALL_VAR_SAMP, 1, 1, RUNNING},
    {"variance", spread, CALL_VAR_SAMP, 1, 1, COMMON},
};

const call_form *call_form_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (strcmp(forms[i].name, name) == 0) return &forms[i];
    return NULL;
}
