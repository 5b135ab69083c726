/* The steps of a plan. Each is a subquery in FROM, which DuckDB's optimiser flattens. */
#include "query/spatial/pairing.h"
#include "query/translator.h"

#include <inttypes.h>

/* Some subqueries are written more than once, so nesting them multiplies the text. */
enum { MAX_NAMES = 200000 };

static void write_alias(translator *t, buffer *out) { buffer_printf(out, ") t%u", t->names++); }

/* So that a select list is never empty. */
static void write_filler(translator *t, const char *expression, buffer *out) {
    buffer_printf(out, "%s AS u%u", expression, t->names++);
}

static calve_status write_leaf(translator *t, const plan *p, const known *facts, buffer *out) {
    bounds wanted = {0};
    for (size_t i = 0; i < p->columns.count; i++)
        if (t->used[p->columns.items[i]->index]) RUN_ADD(t->run, wanted, p->columns.items[i]);
    reading r;
    TRY(reading_plan(t->run, p, wanted, facts, &r));
    r.request.complete = false;
    size_t number = t->out->readings.count;
    RUN_ADD(t->run, t->out->readings, r);
    if (t->repeating) {
        buffer_printf(&t->hoisted, "s%zu AS MATERIALIZED (SELECT * FROM calve_scan(%zu)), ", number, number);
        buffer_printf(out, "s%zu", number);
    } else {
        buffer_printf(out, "calve_scan(%zu)", number);
    }
    buffer_printf(out, " t%u(", t->names++);
    write_columns(t, wanted, out);
    if (!wanted.count) buffer_printf(out, "u%u", t->names++);
    buffer_byte(out, ')');
    return CALVE_OK;
}

/* A select of the table's columns under the names in `outer`, or as k0, k1 ... without those. `wanted` may be NULL
 * for all. */
static calve_status write_renamed(translator *t, plan_table table, const bounds *outer, const bool *wanted,
                                  const known *facts, buffer *out) {
    buffer_text(out, "SELECT ");
    write_filler(t, "true", out);
    for (size_t i = 0; i < table.columns.count; i++) {
        if (wanted && !wanted[i]) continue;
        const bound *name = outer ? outer->items[i] : table.columns.items[i];
        buffer_text(out, ", CAST(");
        write_column(t, table.columns.items[i], out);
        write_cast_end(&name->type, out);
        buffer_printf(out, outer ? " AS c%zu" : " AS k%zu", outer ? name->index : i);
    }
    if (outer) TRY(known_add(t->run, (known){.kind = KNOWN_RENAMED, .outer = *outer, .inner = table.columns}, &facts));
    buffer_text(out, " FROM ");
    return write_from(t, table.plan, facts, out);
}

static calve_status which_are_used(translator *t, bounds columns, bool **out) {
    RUN_ALLOC(t->run, *out || (*out = ARENA_NEW(&t->run->arena, bool, columns.count)));
    for (size_t i = 0; i < columns.count; i++) (*out)[i] |= t->used[columns.items[i]->index];
    return CALVE_OK;
}

static calve_status write_with(translator *t, const plan *p, const known *facts, buffer *out) {
    const plan_with *with = p->with;
    buffer_byte(out, '(');
    if (!with->step.plan && (with->uses == 1 || with->correlated)) {
        bool *wanted = NULL;
        TRY(which_are_used(t, p->columns, &wanted));
        TRY(write_renamed(t, with->body, &p->columns, wanted, facts, out));
    } else {
        shared_with *shared = &t->shared[with->number];
        shared->with = with;
        TRY(which_are_used(t, p->columns, &shared->wanted));
        buffer_text(out, "SELECT ");
        write_filler(t, "true", out);
        for (size_t i = 0; i < p->columns.count; i++)
            if (t->used[p->columns.items[i]->index])
                buffer_printf(out, ", k%zu AS c%zu", i, p->columns.items[i]->index);
        buffer_printf(out, " FROM w%zu", with->number);
    }
    write_alias(t, out);
    return CALVE_OK;
}

/* A long run of operands is written as a balanced tree, which keeps DuckDB's parser shallow. */
static calve_status write_operands(translator *t, const plan *p, size_t first, size_t count, const bool *wanted,
                                   const known *facts, buffer *out) {
    static const char *const operators[] = {[QUERY_UNION_ALL] = "UNION ALL",
                                            [QUERY_UNION] = "UNION",
                                            [QUERY_INTERSECT] = "INTERSECT",
                                            [QUERY_MINUS] = "EXCEPT"};
    if (count == 1) return write_renamed(t, p->operands.items[first], &p->columns, wanted, facts, out);
    bool subtracts = p->set == QUERY_MINUS;
    size_t left = subtracts && first == 0 ? 1 : count / 2;
    buffer_byte(out, '(');
    TRY(write_operands(t, p, first, left, wanted, facts, out));
    buffer_printf(out, ") %s (", operators[subtracts && first > 0 ? QUERY_UNION_ALL : p->set]);
    TRY(write_operands(t, p, first + left, count - left, wanted, facts, out));
    buffer_byte(out, ')');
    return CALVE_OK;
}

static calve_status write_set(translator *t, const plan *p, const known *facts, buffer *out) {
    bool *wanted = NULL;
    if (p->set == QUERY_UNION_ALL) TRY(which_are_used(t, p->columns, &wanted));
    buffer_byte(out, '(');
    TRY(write_operands(t, p, 0, p->operands.count, wanted, facts, out));
    write_alias(t, out);
    return CALVE_OK;
}

/* A side's own conditions may prune it unless the join keeps all its rows. */
static calve_status facts_for_side(translator *t, const plan *p, sql_join_kind keeps, const known *above,
                                   const known *with_on, const known **out) {
    bool kept = p->join == keeps || p->join == JOIN_FULL;
    bool optional = p->join != JOIN_INNER && p->join != JOIN_CROSS && p->join != keeps;
    *out = kept ? above : with_on;
    return optional ? known_add(t->run, (known){.kind = KNOWN_OPTIONAL}, out) : CALVE_OK;
}

static calve_status write_join(translator *t, const plan *p, const known *facts, buffer *out) {
    static const char *const words[] = {
        [JOIN_INNER] = "", [JOIN_CROSS] = "", [JOIN_LEFT] = " LEFT", [JOIN_RIGHT] = " RIGHT", [JOIN_FULL] = " FULL"};
    SCOPED(buffer_free) buffer on = {0}, right = {0};
    const known *with_on = facts, *side;
    TRY(write_conditions(t, p->conditions, &with_on, &on));
    TRY(facts_for_side(t, p, JOIN_RIGHT, facts, with_on, &side));
    TRY(write_from(t, p->right, side, &right));
    TRY(facts_for_side(t, p, JOIN_LEFT, facts, with_on, &side));
    buffer_byte(out, '(');
    TRY(write_from(t, p->input, side, out));
    buffer_printf(out, "%s JOIN ", words[p->join]);
    write_buffer(&right, out);
    buffer_text(out, " ON ");
    write_buffer(&on, out);
    buffer_byte(out, ')');
    return CALVE_OK;
}

static calve_status write_computed(translator *t, const plan *p, buffer *list) {
    for (size_t i = 0; i < p->columns.count; i++) {
        size_t number = p->columns.items[i]->index;
        if (!t->used[number]) continue;
        buffer_text(list, ", ");
        TRY(write_expr(t, t->run->query->columns.items[number].definition, list));
        buffer_printf(list, " AS c%zu", number);
    }
    return CALVE_OK;
}

static calve_status write_group(translator *t, const plan *p, buffer *list, buffer *tail) {
    write_columns(t, p->columns, list);
    if (!p->columns.count) write_filler(t, "count(*)", list);
    TRY(write_calls(t, p->calls, false, list));
    if (p->columns.count || p->sets.count) buffer_text(tail, " GROUP BY ");
    if (!p->sets.count) return write_columns(t, p->columns, tail), CALVE_OK;
    for (size_t i = 0; i < p->sets.count; i++) {
        buffer_text(tail, i ? ", (" : "GROUPING SETS ((");
        write_columns(t, p->sets.items[i], tail);
        buffer_byte(tail, ')');
    }
    buffer_byte(tail, ')');
    return CALVE_OK;
}

static void write_rank(translator *t, const char *function, plan_order order, buffer *out) {
    buffer_printf(out, "%s() OVER (", function);
    write_order(t, order, out);
    buffer_byte(out, ')');
}

static void write_slice(translator *t, plan_order order, row_limit limit, buffer *tail) {
    if (limit.take == RUN_NO_LIMIT && !limit.skip) return;
    write_order(t, order, tail);
    if (limit.take != RUN_NO_LIMIT) buffer_printf(tail, " LIMIT %" PRIu64, limit.take);
    if (limit.skip) buffer_printf(tail, " OFFSET %" PRIu64, limit.skip);
}

static calve_status write_limit(translator *t, const plan *p, buffer *tail) {
    row_limit limit;
    TRY(run_limit(t->run, p, &limit));
    if (!p->percent && !p->with_ties) return write_slice(t, p->order, limit, tail), CALVE_OK;
    buffer_text(tail, " QUALIFY ");
    write_rank(t, "row_number", p->order, tail);
    buffer_printf(tail, " > %" PRIu64 " AND ", limit.skip);
    write_rank(t, p->with_ties && limit.percent > 0 ? "rank" : "row_number", p->order, tail);
    if (p->percent) {
        buffer_printf(tail, " <= %" PRIu64 " + ceil(count(*) OVER () * %" PRIu64 "::DOUBLE / 1e8)", limit.skip,
                      (uint64_t)(MIN(limit.percent, 100) * 1e6 + 0.5));
    } else {
        buffer_printf(tail, " <= %" PRIu64, limit.skip + limit.take);
    }
    return CALVE_OK;
}

/* The rows are cut first, so that a sort need keep only those that are left. */
static calve_status write_rownum(translator *t, const plan *p, buffer *out) {
    row_limit limit = {0};
    TRY(run_count_while(t->run, p->conditions, p->counter, 1, &limit.take));
    SCOPED(buffer_free) buffer tail = {0};
    write_slice(t, p->order, limit, &tail);
    buffer_text(out, "(SELECT *");
    if (t->used[p->counter->index]) {
        buffer_text(out, ", ");
        write_rank(t, "row_number", p->order, out);
        buffer_printf(out, " AS c%zu", p->counter->index);
    }
    buffer_text(out, " FROM (SELECT * FROM ");
    TRY(write_from(t, p->input, NULL, out));
    write_buffer(&tail, out);
    write_alias(t, out);
    write_alias(t, out);
    return CALVE_OK;
}

/* SELECT list FROM input tail. */
static calve_status write_step(translator *t, const plan *p, const known *facts, buffer *out) {
    SCOPED(buffer_free) buffer tail = {0};
    buffer_text(out, p->kind == PLAN_GROUP ? "(SELECT " : "(SELECT *");
    if (p->kind == PLAN_WINDOW || p->kind == PLAN_LIMIT || p->sets.count) facts = NULL;
    if (p->kind == PLAN_FILTER) {
        buffer_text(&tail, " WHERE ");
        TRY(write_conditions(t, p->conditions, &facts, &tail));
    }
    if (p->kind == PLAN_COMPUTE) TRY(write_computed(t, p, out));
    if (p->kind == PLAN_GROUP) TRY(write_group(t, p, out, &tail));
    if (p->kind == PLAN_WINDOW) TRY(write_calls(t, p->calls, true, out));
    if (p->kind == PLAN_LIMIT) TRY(write_limit(t, p, &tail));
    buffer_text(out, " FROM ");
    TRY(write_from(t, p->input, facts, out));
    write_buffer(&tail, out);
    write_alias(t, out);
    return CALVE_OK;
}

calve_status write_from(translator *t, const plan *p, const known *facts, buffer *out) {
    if (t->names > MAX_NAMES)
        return sql_error(p->at, 0, t->run->err, "the query is too complex: it has more than %d parts", MAX_NAMES);
    const plan *paired = NULL;
    if ((p->kind == PLAN_FILTER || p->kind == PLAN_JOIN) && !t->repeating) TRY(pairing_rewrite(t->run, p, &paired));
    if (paired) return write_from(t, paired, facts, out);
    switch (p->kind) {
    case PLAN_DUAL:
        buffer_printf(out, "(SELECT 'X' AS c%zu", p->columns.items[0]->index);
        write_alias(t, out);
        return CALVE_OK;
    case PLAN_SCAN:
    case PLAN_PAIRS:
    case PLAN_LEVELS: return write_leaf(t, p, facts, out);
    case PLAN_WITH:
    case PLAN_RECURSION: return write_with(t, p, facts, out);
    case PLAN_SET: return write_set(t, p, facts, out);
    case PLAN_JOIN: return write_join(t, p, facts, out);
    case PLAN_ROWNUM: return write_rownum(t, p, out);
    default: return write_step(t, p, facts, out);
    }
}

/* Each row carries the number of the step that made it, so that a cycle ends in an error. */
static calve_status write_recursion(translator *t, const plan_with *with, buffer *out) {
    buffer_text(out, "SELECT *, CAST(0 AS BIGINT) AS step FROM (");
    TRY(write_renamed(t, with->body, NULL, NULL, NULL, out));
    buffer_text(out, ") UNION ALL SELECT made.*, latest.step + 1 FROM (");
    t->repeating = true;
    TRY(write_renamed(t, with->step, NULL, NULL, NULL, out));
    t->repeating = false;
    buffer_printf(out, ") made, (SELECT max(step) AS step FROM w%zu) latest WHERE ", with->number);
    return write_step_check(t, "latest.step", with->step.plan->at, out);
}

static calve_status write_shared(translator *t, const shared_with *shared, buffer *out) {
    const plan_with *with = shared->with;
    buffer_printf(out, "w%zu AS MATERIALIZED (", with->number);
    TRY(with->step.plan ? write_recursion(t, with, out)
                        : write_renamed(t, with->body, NULL, shared->wanted, NULL, out));
    buffer_text(out, "), ");
    return CALVE_OK;
}

/* Each WITH query is written after all that read it, and put before them. */
static calve_status write_statement(translator *t, const buffer *main, const char **sql) {
    query_state *run = t->run;
    SQL_LIST(char *) definitions = {0};
    SCOPED(buffer_free) buffer text = {0};
    for (size_t i = run->query->nwith; i--;) {
        if (!t->shared[i].with) continue;
        buffer_clear(&text);
        TRY(write_shared(t, &t->shared[i], &text));
        RUN_ADD(run, definitions, arena_copy(&run->arena, buffer_span(&text)));
        RUN_ALLOC(run, !text.failed && definitions.items[definitions.count - 1]);
    }
    buffer_clear(&text);
    if (definitions.count) buffer_text(&text, "WITH RECURSIVE ");
    write_buffer(&t->hoisted, &text);
    for (size_t i = definitions.count; i--;)
        buffer_append(&text, definitions.items[i], strlen(definitions.items[i]) - (i ? 0 : strlen(", ")));
    write_buffer(main, &text);
    RUN_ALLOC(run, !text.failed && (*sql = arena_copy(&run->arena, buffer_span(&text))));
    return CALVE_OK;
}

static calve_status write_query(translator *t, plan_table table, plan_order order) {
    SCOPED(buffer_free) buffer text = {0}, tail = {0};
    buffer_text(&text, table.columns.count ? "SELECT " : "SELECT true");
    write_columns(t, table.columns, &text);
    write_order(t, order, &tail);
    buffer_text(&text, " FROM ");
    TRY(write_from(t, table.plan, NULL, &text));
    write_buffer(&tail, &text);
    return write_statement(t, &text, &t->out->statement.sql);
}

calve_status translate(query_state *run, plan_table table, plan_order order, translation *out) {
    translator t = {.run = run,
                    .out = out,
                    .used = ARENA_NEW(&run->arena, bool, run->query->columns.count),
                    .shared = ARENA_NEW(&run->arena, shared_with, run->query->nwith)};
    duck_statement *s = &out->statement;
    s->result.count = MAX(table.columns.count, 1);
    RUN_ALLOC(run, t.used && t.shared && (s->result.fields = ARENA_NEW(&run->arena, field, s->result.count)));
    for (size_t i = 0; i < s->result.count; i++)
        s->result.fields[i] =
            (field){.name = "", .type = table.columns.count ? table.columns.items[i]->type : type_boolean};
    calve_status status = write_query(&t, table, order);
    buffer_free(&t.hoisted);
    s->expressions = t.expressions.items, s->nexpressions = t.expressions.count;
    s->parameters = t.parameters.items, s->nparameters = t.parameters.count;
    return status;
}
