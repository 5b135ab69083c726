/* Expressions and subqueries. */
#include "bind/function.h"
#include "column/number.h"
#include "query/translator.h"

static const char *const comparisons[] = {"=", "<>", "<", "<=", ">", ">="};

static calve_status write_node(translator *t, const bound *e, buffer *out);

void write_column(translator *t, const bound *column_node, buffer *out) {
    t->used[column_node->index] = true;
    buffer_printf(out, "c%zu", column_node->index);
}

void write_columns(translator *t, bounds columns, buffer *out) {
    for (size_t i = 0; i < columns.count; i++) {
        if (i) buffer_text(out, ", ");
        write_column(t, columns.items[i], out);
    }
}

void write_order(translator *t, plan_order order, buffer *out) {
    for (size_t i = 0; i < order.count; i++) {
        const plan_key *key = &order.items[i];
        buffer_text(out, i ? ", " : " ORDER BY ");
        write_column(t, key->expr, out);
        buffer_printf(out, " %s NULLS %s", key->descending ? "DESC" : "ASC", key->nulls_first ? "FIRST" : "LAST");
    }
}

void write_cast_end(const datatype *type, buffer *out) {
    buffer_text(out, " AS ");
    duck_type_name(type, out);
    buffer_byte(out, ')');
}

static calve_status write_constant(translator *t, const bound *e, buffer *out) {
    const value *v = &e->constant;
    buffer_text(out, "CAST(");
    if (v->null) {
        buffer_text(out, "NULL");
    } else if (type_is_exact(&e->type) || e->type.kind == TYPE_BOOL) {
        char digits[NUMBER_MAX_CHARS];
        size_t size = number_format(e->type.kind == TYPE_DECIMAL ? v->wide : v->integer, e->type.scale, digits);
        buffer_printf(out, "'%.*s'", (int)size, digits);
    } else {
        RUN_ADD(t->run, t->parameters, ((duck_parameter){&e->type, *v}));
        buffer_printf(out, "$%zu", t->parameters.count);
    }
    write_cast_end(&e->type, out);
    return CALVE_OK;
}

typedef struct {
    query_state *run;
    bounds leaves;
} arguments;

static calve_status to_argument(void *context, const bound *e, const bound **out, calve_error *err) {
    arguments *args = context;
    if (e->kind != BOUND_COLUMN && e->kind != BOUND_OPAQUE) return CALVE_OK;
    size_t place = bounds_find(args->leaves, e);
    if (place == args->leaves.count) RUN_ADD(args->run, args->leaves, e);
    TRY_ALLOC(*out = bound_column(place, &e->type, e->name, e->at, &args->run->arena));
    return CALVE_OK;
}

/* A call of our evaluator, whose arguments are the expression's columns and subqueries. */
static calve_status write_ours(translator *t, const bound *e, buffer *out) {
    query_state *run = t->run;
    arguments args = {.run = run};
    duck_expression call;
    TRY(bound_rewrite(e, to_argument, &args, &run->arena, &call.expr, run->err));
    call.arguments = (schema){ARENA_NEW(&run->arena, field, args.leaves.count), args.leaves.count};
    RUN_ALLOC(run, call.arguments.fields);
    duck_call_begin(&call, t->expressions.count, out);
    RUN_ADD(run, t->expressions, call);
    for (size_t i = 0; i < args.leaves.count; i++) {
        call.arguments.fields[i] = (field){.name = "", .type = args.leaves.items[i]->type};
        buffer_text(out, ", ");
        TRY(write_node(t, args.leaves.items[i], out));
    }
    buffer_byte(out, ')');
    return CALVE_OK;
}

static calve_status check_step(function_call *call, const value *args, value *out) {
    out->integer = true;
    if (args[0].integer <= PLAN_MAX_RECURSION) return CALVE_OK;
    return function_fail(call, 32044, "this recursion is more than %d steps deep; its data probably has a cycle",
                         PLAN_MAX_RECURSION);
}

calve_status write_step_check(translator *t, const char *latest, sql_place at, buffer *out) {
    static const sql_function check = {.name = "check step", .each = check_step};
    static field argument = {.name = "", .type.kind = TYPE_LONG};
    const bound *step = bound_column(0, &type_integer, NULL, at, &t->run->arena);
    bound model = {BOUND_CALL, .type = type_boolean, .at = at, .args = &step, .count = 1, .function = &check};
    duck_expression call = {bound_new(&model, &t->run->arena), {&argument, 1}};
    RUN_ALLOC(t->run, call.expr);
    duck_call_begin(&call, t->expressions.count, out);
    RUN_ADD(t->run, t->expressions, call);
    buffer_printf(out, ", %s)", latest);
    return CALVE_OK;
}

typedef enum {
    MATCH_EQUAL,
    MATCH_THEIR_NULL, /* the rows might be equal, but that the subquery's has a NULL */
    MATCH_OUR_NULL,
} row_match;

/* EXISTS of the subquery's rows that match the values on the left. */
static calve_status write_match(translator *t, const bound *e, row_match match, buffer *out) {
    const plan_subquery *sub = e->data;
    bounds theirs = sub->rows.columns;
    SCOPED(buffer_free) buffer test = {0};
    buffer_text(&test, match == MATCH_EQUAL ? "(true" : "(false");
    for (size_t i = 0; match != MATCH_EQUAL && i < theirs.count; i++) {
        buffer_text(&test, " OR ");
        TRY(write_node(t, match == MATCH_OUR_NULL ? e->args[i] : theirs.items[i], &test));
        buffer_text(&test, " IS NULL");
    }
    buffer_byte(&test, ')');
    for (size_t i = 0; i < theirs.count; i++) {
        buffer_text(&test, " AND (");
        TRY(write_node(t, e->args[i], &test));
        buffer_text(&test, " = ");
        write_column(t, theirs.items[i], &test);
        buffer_text(&test, match == MATCH_EQUAL ? ")" : ") IS NOT FALSE");
    }
    buffer_text(out, "EXISTS (SELECT 1 FROM ");
    TRY(write_from(t, sub->rows.plan, NULL, out));
    buffer_text(out, " WHERE ");
    write_buffer(&test, out);
    buffer_byte(out, ')');
    return CALVE_OK;
}

static bool is_row_in(const bound *e) {
    return e->kind == BOUND_OPAQUE && ((const plan_subquery *)e->data)->rows.columns.count > 1;
}

/* (a, b) IN (SELECT ...), with SQL's rules for NULL, which DuckDB's own form does not keep. */
static calve_status write_row_in(translator *t, const bound *e, buffer *out) {
    buffer_text(out, "CASE WHEN ");
    TRY(write_match(t, e, MATCH_EQUAL, out));
    buffer_text(out, " THEN true WHEN ");
    TRY(write_match(t, e, MATCH_THEIR_NULL, out));
    buffer_text(out, " OR ");
    TRY(write_match(t, e, MATCH_OUR_NULL, out));
    buffer_text(out, " THEN NULL ELSE false END");
    return CALVE_OK;
}

static calve_status write_subquery(translator *t, const bound *e, buffer *out) {
    const plan_subquery *sub = e->data;
    if (is_row_in(e)) return write_row_in(t, e, out);
    if (sub->kind == SUBQUERY_EXISTS) return write_match(t, e, MATCH_EQUAL, out);
    if (sub->kind != SUBQUERY_VALUE) {
        TRY(write_node(t, e->args[0], out));
        buffer_printf(out, " %s %s ", comparisons[sub->comparison], sub->kind == SUBQUERY_ANY ? "ANY" : "ALL");
    }
    buffer_text(out, "(SELECT ");
    write_columns(t, sub->rows.columns, out);
    buffer_text(out, " FROM ");
    TRY(write_from(t, sub->rows.plan, NULL, out));
    buffer_byte(out, ')');
    return CALVE_OK;
}

/* before, then the arguments from `first` with `between` between them, then after. */
static calve_status write_joined(translator *t, const bound *e, size_t first, const char *before, const char *between,
                                 const char *after, buffer *out) {
    buffer_text(out, before);
    for (size_t i = first; i < e->count; i++) {
        if (i > first) buffer_text(out, between);
        TRY(write_node(t, e->args[i], out));
    }
    buffer_text(out, after);
    return CALVE_OK;
}

static calve_status write_case(translator *t, const bound *e, buffer *out) {
    if (e->count == 1) return write_node(t, e->args[0], out);
    buffer_text(out, "CASE");
    for (size_t i = 0; i < e->count; i++) {
        buffer_text(out, i + 1 == e->count ? " ELSE " : i % 2 ? " THEN " : " WHEN ");
        TRY(write_node(t, e->args[i], out));
    }
    buffer_text(out, " END");
    return CALVE_OK;
}

static calve_status write_theirs(translator *t, const bound *e, buffer *out) {
    switch (e->kind) {
    case BOUND_OPAQUE: return write_subquery(t, e, out);
    case BOUND_AND: return write_joined(t, e, 0, "", " AND ", "", out);
    case BOUND_OR: return write_joined(t, e, 0, "", " OR ", "", out);
    case BOUND_NOT: return write_joined(t, e, 0, "NOT ", "", "", out);
    case BOUND_IS_NULL: return write_joined(t, e, 0, "", "", " IS NULL", out);
    case BOUND_COMPARE: return write_joined(t, e, 0, "", comparisons[e->comparison], "", out);
    case BOUND_IN: TRY(write_node(t, e->args[0], out)); return write_joined(t, e, 1, " IN (", ", ", ")", out);
    case BOUND_CASE: return write_case(t, e, out);
    case BOUND_COALESCE: return write_joined(t, e, 0, "coalesce(", ", ", ")", out);
    default: return write_node(t, e->args[0], out);
    }
}

static bool is_ours(const bound *e) {
    if (e->kind == BOUND_CALL) return true;
    if (e->kind == BOUND_CAST) return !cast_is_widening(e);
    /* DuckDB may evaluate operands in any order, so those that can fail stay behind their guards here. */
    bool lazy = e->kind == BOUND_AND || e->kind == BOUND_OR || e->kind == BOUND_CASE || e->kind == BOUND_COALESCE;
    return lazy && (e->traits & (BOUND_MAY_FAIL | BOUND_VOLATILE)) && !(e->traits & BOUND_HAS_OPAQUE);
}

static calve_status write_node(translator *t, const bound *e, buffer *out) {
    if (e->kind == BOUND_COLUMN) return write_column(t, e, out), CALVE_OK;
    if (e->kind == BOUND_CONSTANT) return write_constant(t, e, out);
    if (is_ours(e)) return write_ours(t, e, out);
    bool cast = e->type.kind != TYPE_BOOL;
    buffer_text(out, cast ? "CAST(" : "(");
    TRY(write_theirs(t, e, out));
    if (cast) return write_cast_end(&e->type, out), CALVE_OK;
    buffer_byte(out, ')');
    return CALVE_OK;
}

calve_status write_expr(translator *t, const bound *e, buffer *out) {
    TRY(run_settle(t->run, e, &e));
    return write_node(t, e, out);
}

/* Whether all the columns that it reads come from one place: *scan, which is set by the first. Columns that come from
 * no scan count as one place. */
static bool reads_one_source(const bound_query *q, const bound *e, const plan_column **source) {
    if (e->kind == BOUND_COLUMN) {
        const plan_column *c = &q->columns.items[e->index];
        if (c->definition) return reads_one_source(q, c->definition, source);
        if (!*source) *source = c;
        return c->scan == (*source)->scan;
    }
    for (size_t i = 0; i < e->count; i++)
        if (!reads_one_source(q, e->args[i], source)) return false;
    return !(e->traits & (BOUND_HAS_OPAQUE | BOUND_VOLATILE));
}

/* A condition that can fail is evaluated only where the earlier ones on the same table hold, as on the direct path. */
static calve_status write_guarded(translator *t, bounds settled, buffer *out) {
    const bound *e = settled.items[settled.count - 1];
    if (is_row_in(e)) return write_match(t, e, MATCH_EQUAL, out);
    const plan_column *source = NULL;
    bool guarded = (e->traits & BOUND_MAY_FAIL) && reads_one_source(t->run->query, e, &source) && source;
    bounds all = {0};
    for (size_t i = 0; guarded && i < settled.count; i++)
        if (reads_one_source(t->run->query, settled.items[i], &source)) RUN_ADD(t->run, all, settled.items[i]);
    if (guarded) RUN_ALLOC(t->run, e = bound_all_of(all.items, all.count, &t->run->arena));
    return write_node(t, e, out);
}

calve_status write_conditions(translator *t, bounds conditions, const known **facts, buffer *out) {
    if (!conditions.count) buffer_text(out, "true");
    bounds settled = {0};
    for (size_t i = 0; i < conditions.count; i++) {
        const bound *e;
        TRY(run_settle(t->run, conditions.items[i], &e));
        TRY(known_add(t->run, (known){.kind = KNOWN_TRUE, .condition = e}, facts));
        RUN_ADD(t->run, settled, e);
        if (i) buffer_text(out, " AND ");
        TRY(write_guarded(t, settled, out));
    }
    return CALVE_OK;
}
