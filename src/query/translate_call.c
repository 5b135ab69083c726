/* Aggregates and window functions. */
#include "query/translator.h"

static const char *const names[] = {
    [CALL_COUNT] = "count",
    [CALL_SUM] = "sum",
    [CALL_MIN] = "min",
    [CALL_MAX] = "max",
    [CALL_MODE] = "mode",
    [CALL_LOW_MEDIAN] = "quantile_disc",
    [CALL_HIGH_MEDIAN] = "quantile_disc",
    [CALL_LISTAGG] = "string_agg",
    [CALL_GROUPING] = "grouping",
    [CALL_VAR_POP] = "var_pop",
    [CALL_VAR_SAMP] = "var_samp",
    [CALL_STDDEV_POP] = "stddev_pop",
    [CALL_STDDEV_SAMP] = "stddev_samp",
    [CALL_COVAR_POP] = "covar_pop",
    [CALL_COVAR_SAMP] = "covar_samp",
    [CALL_CORR] = "corr",
    [CALL_REGR_SLOPE] = "regr_slope",
    [CALL_REGR_INTERCEPT] = "regr_intercept",
    [CALL_REGR_R2] = "regr_r2",
    [CALL_ROW_NUMBER] = "row_number",
    [CALL_RANK] = "rank",
    [CALL_DENSE_RANK] = "dense_rank",
    [CALL_PERCENT_RANK] = "percent_rank",
    [CALL_CUME_DIST] = "cume_dist",
    [CALL_NTILE] = "ntile",
    [CALL_LAG] = "lag",
    [CALL_LEAD] = "lead",
    [CALL_FIRST_VALUE] = "first_value",
    [CALL_LAST_VALUE] = "last_value",
    [CALL_NTH_VALUE] = "nth_value",
};

static calve_status write_frame_bound(translator *t, plan_frame_bound b, buffer *out) {
    static const char *const edges[] = {"UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW", " FOLLOWING",
                                        "UNBOUNDED FOLLOWING"};
    if (b.offset) {
        int interval = b.offset->type.interval;
        buffer_text(out, !interval                            ? "(("
                         : interval == INTERVAL_YEAR_TO_MONTH ? "to_months(CAST("
                                                              : "to_microseconds((");
        TRY(write_expr(t, b.offset, out));
        buffer_text(out, interval == INTERVAL_YEAR_TO_MONTH ? " AS INTEGER))" : "))");
    }
    buffer_text(out, edges[b.edge]);
    return CALVE_OK;
}

static calve_status write_window(translator *t, const plan_call *c, buffer *out) {
    static const char *const frames[] = {[FRAME_ROWS] = "ROWS", [FRAME_RANGE] = "RANGE", [FRAME_GROUPS] = "GROUPS"};
    buffer_text(out, c->partition.count ? " OVER (PARTITION BY " : " OVER (");
    write_columns(t, c->partition, out);
    write_order(t, c->order, out);
    if (c->frame != FRAME_DEFAULT) {
        buffer_printf(out, " %s BETWEEN ", frames[c->frame]);
        TRY(write_frame_bound(t, c->start, out));
        buffer_text(out, " AND ");
        TRY(write_frame_bound(t, c->end, out));
    }
    buffer_byte(out, ')');
    return CALVE_OK;
}

static calve_status write_arguments(translator *t, const plan_call *c, buffer *out) {
    if (c->distinct) buffer_text(out, "DISTINCT ");
    for (size_t i = 0; i < c->args.count; i++) {
        bool separator = c->function == CALL_LISTAGG && i == 1;
        buffer_text(out, separator ? ", coalesce(" : i ? ", " : "");
        TRY(write_expr(t, c->args.items[i], out));
        if (separator) buffer_text(out, ", '')");
    }
    if (c->function == CALL_COUNT && !c->args.count) buffer_byte(out, '*');
    /* A negative fraction counts from the top. */
    if (c->function == CALL_LOW_MEDIAN) buffer_text(out, ", 0.5");
    if (c->function == CALL_HIGH_MEDIAN) buffer_text(out, ", -0.5");
    write_order(t, c->within, out);
    if (c->ignore_nulls) buffer_text(out, " IGNORE NULLS");
    return CALVE_OK;
}

calve_status write_calls(translator *t, plan_calls calls, bool windows, buffer *out) {
    for (size_t i = 0; i < calls.count; i++) {
        const plan_call *c = &calls.items[i];
        if (!t->used[c->result->index]) continue;
        bool nan_is_null = c->function >= CALL_CORR && c->function <= CALL_REGR_R2; /* for a variance of zero */
        buffer_printf(out, ", CAST(%s%s(", nan_is_null ? "nullif(" : "", names[c->function]);
        TRY(write_arguments(t, c, out));
        buffer_byte(out, ')');
        if (windows) TRY(write_window(t, c, out));
        if (nan_is_null) buffer_text(out, ", 'NaN'::DOUBLE)");
        write_cast_end(&c->result->type, out);
        buffer_printf(out, " AS c%zu", c->result->index);
    }
    return CALVE_OK;
}
