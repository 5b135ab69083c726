/* How far ROWNUM or LEVEL gets. Both stop at the first number that fails their condition, which is why ROWNUM > 1
 * gives no rows. */
#include "bind/eval.h"
#include "column/number.h"
#include "query/run.h"

enum { TRIAL_ROWS = 8192, MAX_TRIALS = 1 << 27 };

typedef SQL_LIST(int64_t) numbers;

typedef struct {
    query_state *run;
    const bound *condition; /* its column 0 is the counter */
    int64_t first;
    numbers turns; /* the only numbers at which it can change */
    bool irregular;
} counting;

static calve_status add_turn(counting *c, const bound *constant) {
    const value *v = &constant->constant;
    if (v->null) return CALVE_OK;
    const datatype *t = &constant->type;
    int128 whole = type_is_real(t)           ? (v->real > 0 && v->real < 0x1p53 ? (int64_t)v->real : 0)
                   : t->kind == TYPE_DECIMAL ? v->wide / power_of_ten(t->scale)
                                             : v->integer;
    for (int128 n = whole; whole < INT64_MAX / 2 && n <= whole + 1; n++)
        if (n > c->first) RUN_ADD(c->run, c->turns, (int64_t)n);
    return CALVE_OK;
}

static bool is_counter(const bound *e) {
    while (e->kind == BOUND_CAST && type_family_of(&e->type) == FAMILY_NUMBER && !e->type.whole_zeros) e = e->args[0];
    return e->kind == BOUND_COLUMN;
}

static calve_status find_turns(counting *c, const bound *e) {
    if (e->kind == BOUND_COLUMN) c->irregular = true;
    bool tests = e->kind == BOUND_COMPARE || e->kind == BOUND_IN;
    size_t counters = 0, constants = 0;
    for (size_t i = 0; tests && i < e->count; i++) {
        counters += is_counter(e->args[i]);
        constants += e->args[i]->kind == BOUND_CONSTANT;
    }
    bool plain = counters == 1 && constants == e->count - 1;
    for (size_t i = 0; i < e->count; i++) {
        if (!plain) TRY(find_turns(c, e->args[i]));
        if (plain && e->args[i]->kind == BOUND_CONSTANT) TRY(add_turn(c, e->args[i]));
    }
    return CALVE_OK;
}

/* Lowers *passing to just below the least of these numbers that fails. */
static calve_status try_numbers(const counting *c, numbers tried, int64_t first, arena *a, uint64_t *passing) {
    column counter, holds;
    RUN_ALLOC(c->run, column_new(&type_integer, tried.count, 0, a, &counter));
    int64_t *values = counter.values;
    for (size_t i = 0; i < tried.count; i++) values[i] = tried.items ? tried.items[i] : first + (int64_t)i;
    eval_context cx = {.settings = c->run->cx.settings, .arena = a};
    TRY(eval_column(&cx, c->condition, &(batch){tried.count, 1, &counter}, &holds, c->run->err));
    for (size_t i = 0; i < tried.count; i++)
        if (!((const uint8_t *)holds.values)[i]) *passing = MIN(*passing, (uint64_t)values[i] - 1);
    return CALVE_OK;
}

static calve_status to_first_column(void *context, const bound *e, const bound **out, calve_error *err) {
    if (e->kind == BOUND_COLUMN) TRY_ALLOC(*out = bound_column(0, &e->type, e->name, e->at, context));
    return CALVE_OK;
}

calve_status run_count_while(query_state *run, bounds conditions, const bound *counter, int64_t first, uint64_t *out) {
    *out = RUN_NO_LIMIT;
    if (!conditions.count) return CALVE_OK;
    counting c = {.run = run, .first = first};
    RUN_ALLOC(run, c.condition = bound_all_of(conditions.items, conditions.count, &run->arena));
    TRY(run_settle(run, c.condition, &c.condition));
    if (run->explanation) return CALVE_OK;
    TRY(bound_rewrite(c.condition, to_first_column, &run->arena, &run->arena, &c.condition, run->err));
    RUN_ADD(run, c.turns, first);
    TRY(find_turns(&c, c.condition));
    SCOPED(arena_free) arena a = {0};
    if (!c.irregular && !(c.condition->traits & BOUND_VOLATILE)) return try_numbers(&c, c.turns, 0, &a, out);

    /* Growing steps keep the work, and the chance of an error, past the last number small. */
    for (int64_t next = first, step = 1; *out == RUN_NO_LIMIT; next += step, step = MIN(2 * step, TRIAL_ROWS)) {
        if (next > MAX_TRIALS)
            return sql_error(c.condition->at, 30009, run->err,
                             "this still holds when %s is %d; compare %s with a limit", counter->name, MAX_TRIALS,
                             counter->name);
        TRY(progress_check(run->cx.progress, run->err));
        arena_reset(&a);
        TRY(try_numbers(&c, (numbers){NULL, (size_t)step}, next, &a, out));
    }
    return CALVE_OK;
}
