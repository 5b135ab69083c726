/* Finding the pairs in a plan. Inner joins are taken apart into items and conditions. Two items are paired, each under
 * the conditions that read it alone, and what is left is joined to them again for DuckDB to order. */
#include "query/spatial/pairing.h"

#include "bind/spatial.h"
#include "query/job.h"

typedef struct {
    const plan *plan;
    bounds columns;
    bool independent; /* it reads no column from outside itself */
    double rows;      /* roughly */
} item;

typedef struct {
    query_state *run;
    SQL_LIST(item) items;
    bounds conditions;
    item **owners; /* by column */
} joined;

static calve_status own(joined *j, item *it, const bound *column_node) {
    if (!column_node || j->owners[column_node->index] == it) return CALVE_OK;
    j->owners[column_node->index] = it;
    RUN_ADD(j->run, it->columns, column_node);
    return CALVE_OK;
}

static bool reads_only(const joined *j, const bound *e, const item *it) {
    if (e->kind == BOUND_COLUMN) return j->owners[e->index] == it;
    for (size_t i = 0; (e->traits & BOUND_HAS_COLUMN) && i < e->count; i++)
        if (!reads_only(j, e->args[i], it)) return false;
    return true;
}

static calve_status survey(joined *j, item *it, const plan *p) {
    enum { ROWS_IF_UNKNOWN = 100000, ROWS_IN_A_GROUP = 100 };
    if (!p) return CALVE_OK;
    TRY(survey(j, it, p->input));
    TRY(survey(j, it, p->right));
    for (size_t i = 0; i < p->operands.count; i++) TRY(survey(j, it, p->operands.items[i].plan));
    if (p->kind == PLAN_WITH && p->with->uses == 1) TRY(survey(j, it, p->with->body.plan));
    for (size_t i = 0; i < p->columns.count; i++) {
        const bound *definition = j->run->query->columns.items[p->columns.items[i]->index].definition;
        it->independent &= p->kind != PLAN_COMPUTE || reads_only(j, definition, it);
        TRY(own(j, it, p->columns.items[i]));
    }
    for (size_t i = 0; i < p->calls.count; i++) TRY(own(j, it, p->calls.items[i].result));
    TRY(own(j, it, p->counter));
    for (size_t i = 0; i < p->conditions.count; i++) it->independent &= reads_only(j, p->conditions.items[i], it);
    it->independent &= p->kind != PLAN_RECURSION && !(p->with && p->with->correlated);

    if (p->relation) it->rows += p->relation->estimated_rows ? (double)p->relation->estimated_rows : ROWS_IF_UNKNOWN;
    if (p->pairing) it->rows += (double)p->pairing->rows;
    if (p->with && p->with->uses > 1) it->rows += ROWS_IF_UNKNOWN;
    if (p->kind == PLAN_GROUP || p->kind == PLAN_LIMIT) it->rows /= ROWS_IN_A_GROUP;
    return CALVE_OK;
}

static calve_status add_item(joined *j, const plan *p) {
    RUN_ADD(j->run, j->items, ((item){.plan = p, .independent = true}));
    return CALVE_OK;
}

static calve_status add_conditions(joined *j, const plan *p) {
    for (size_t i = 0; i < p->conditions.count; i++) RUN_ADD(j->run, j->conditions, p->conditions.items[i]);
    return CALVE_OK;
}

static bool is_inner_join(const plan *p) {
    return p->kind == PLAN_JOIN && (p->join == JOIN_INNER || p->join == JOIN_CROSS);
}

static calve_status take_apart(joined *j, const plan *p) {
    if (!is_inner_join(p)) return add_item(j, p);
    TRY(take_apart(j, p->input));
    TRY(take_apart(j, p->right));
    return add_conditions(j, p);
}

static calve_status survey_items(joined *j) {
    RUN_ALLOC(j->run, j->owners = ARENA_NEW(&j->run->arena, item *, j->run->query->columns.count));
    for (size_t i = 0; i < j->items.count; i++) TRY(survey(j, &j->items.items[i], j->items.items[i].plan));
    return CALVE_OK;
}

/* The one item that it reads, if our own evaluator can run it there. */
static item *item_of(const joined *j, const bound *e) {
    if (!(e->traits & BOUND_HAS_COLUMN) || (e->traits & BOUND_VOLATILE) || !run_can_evaluate(e)) return NULL;
    const bound *leaf = e;
    while (leaf->kind != BOUND_COLUMN) {
        const bound **arg = leaf->args;
        while (!((*arg)->traits & BOUND_HAS_COLUMN)) arg++;
        leaf = *arg;
    }
    item *it = j->owners[leaf->index];
    return it && it->independent && reads_only(j, e, it) ? it : NULL;
}

static calve_status stack(query_state *run, plan model, const plan **out) {
    plan *p = ARENA_NEW(&run->arena, plan, 1);
    RUN_ALLOC(run, p);
    *p = model;
    if (!p->at.source && p->input) p->at = p->input->at;
    *out = p;
    return CALVE_OK;
}

/* Moves the conditions that read the item alone into its plan. */
static calve_status push_down(joined *j, item *it) {
    bounds own_conditions = {0}, others = {0};
    for (size_t i = 0; i < j->conditions.count; i++) {
        const bound *e = j->conditions.items[i];
        bool moves = item_of(j, e) == it && !nearest_call_of(e);
        RUN_ALLOC(j->run, bounds_add(moves ? &own_conditions : &others, e, &j->run->arena));
    }
    j->conditions = others;
    if (!own_conditions.count) return CALVE_OK;
    return stack(j->run, (plan){.kind = PLAN_FILTER, .input = it->plan, .conditions = own_conditions}, &it->plan);
}

static void drop_condition(joined *j, size_t at) {
    memmove(&j->conditions.items[at], &j->conditions.items[at + 1], (--j->conditions.count - at) * sizeof(bound *));
}

static calve_status make_leaf(joined *j, pairing model, const item *held, const item *streamed, const plan **out) {
    pairing *pairs = ARENA_NEW(&j->run->arena, pairing, 1);
    RUN_ALLOC(j->run, pairs);
    *pairs = model;
    pairs->rows = (uint64_t)MAX(streamed->rows, 1);
    pairs->held.plan = held->plan, pairs->held.columns = held->columns;
    pairs->streamed.plan = streamed->plan, pairs->streamed.columns = streamed->columns;
    plan leaf = {.kind = PLAN_PAIRS, .at = held->plan->at, .pairing = pairs};
    for (size_t i = 0; i < streamed->columns.count; i++) RUN_ADD(j->run, leaf.columns, streamed->columns.items[i]);
    for (size_t i = 0; i < held->columns.count; i++) RUN_ADD(j->run, leaf.columns, held->columns.items[i]);
    return stack(j->run, leaf, out);
}

/* The pairs come first, since a lateral item may read them. */
static calve_status put_together(joined *j, pairing model, const item *held, const item *streamed, const plan **out) {
    TRY(make_leaf(j, model, held, streamed, out));
    for (const item *it = j->items.items; it < j->items.items + j->items.count; it++)
        if (it != held && it != streamed)
            TRY(stack(j->run, (plan){.kind = PLAN_JOIN, .join = JOIN_CROSS, .input = *out, .right = it->plan}, out));
    if (!j->conditions.count) return CALVE_OK;
    return stack(j->run, (plan){.kind = PLAN_FILTER, .input = *out, .conditions = j->conditions}, out);
}

static calve_status settle_request(query_state *run, const bound *call, nearest_request *out) {
    const bound *parameters;
    TRY(run_settle(run, call->args[2], &parameters));
    if (parameters->traits & BOUND_HAS_COLUMN)
        return sql_error(parameters->at, 13207, run->err, "the parameters of SDO_NN cannot come from a column");
    value text = {.bytes = span_of("sdo_num_res=1")};
    if (!run->explanation || parameters->kind == BOUND_CONSTANT)
        TRY(eval_value(&(eval_context){.settings = run->cx.settings, .arena = &run->arena}, parameters, &text,
                       run->err));
    return nearest_read(call, &text, out, run->err);
}

/* As in Oracle, the nearest rows are found before any other condition on their table applies. */
static calve_status pair_nearest(joined *j, size_t at, const plan **out) {
    const bound *call = nearest_call_of(j->conditions.items[at]);
    if (!call || !run_can_evaluate(call)) return CALVE_OK;
    item alone = {0}, *searched = item_of(j, call->args[0]);
    item *from = call->args[1]->traits & BOUND_HAS_COLUMN ? item_of(j, call->args[1]) : &alone;
    if (!searched || !from || searched == from) return CALVE_OK;
    if (searched->plan->kind == PLAN_PAIRS || searched->plan->kind == PLAN_JOIN)
        return sql_error(call->at, 13249, j->run->err,
                         "SDO_NN cannot search a table that is in an outer join or in another SDO_NN; "
                         "search it in an inline view, and join that");
    pairing model = {0};
    TRY(settle_request(j->run, call, &model.nearest));
    TRY(run_settle(j->run, call->args[0], &model.held.geometry));
    TRY(run_settle(j->run, call->args[1], &model.streamed.geometry));
    drop_condition(j, at);
    TRY(from == &alone ? stack(j->run, (plan){.kind = PLAN_DUAL, .at = call->at}, &alone.plan) : push_down(j, from));
    return put_together(j, model, searched, from, out);
}

static bool have_equal_keys(const joined *j, const item *a, const item *b) {
    for (size_t i = 0; i < j->conditions.count; i++) {
        const bound *e = j->conditions.items[i];
        if (e->kind != BOUND_COMPARE || e->comparison != COMPARE_EQ) continue;
        const item *left = item_of(j, e->args[0]), *right = item_of(j, e->args[1]);
        if ((left == a && right == b) || (left == b && right == a)) return true;
    }
    return false;
}

static bool mentions_geometry(const bound *e) {
    for (size_t i = 0; i < e->count; i++)
        if (mentions_geometry(e->args[i])) return true;
    return e->type.geometry;
}

/* Sets both sides if the condition is a spatial predicate between two items that DuckDB would not join by hashing. */
static calve_status find_sides(joined *j, const bound *condition, spatial_predicate *found, item *sides[2]) {
    sides[0] = sides[1] = NULL;
    if (!mentions_geometry(condition) || !run_can_evaluate(condition) || item_of(j, condition)) return CALVE_OK;
    TRY(run_settle(j->run, condition, &condition));
    if (!spatial_predicate_of(condition, found) || !geo_test_needs_boxes_to_meet(&found->test)) return CALVE_OK;
    item *first = item_of(j, found->first), *second = item_of(j, found->second);
    if (first && second && first != second && !have_equal_keys(j, first, second)) sides[0] = first, sides[1] = second;
    return CALVE_OK;
}

static pairing model_of(const spatial_predicate *p, bool held_is_first) {
    return (pairing){.held.geometry = held_is_first ? p->first : p->second,
                     .streamed.geometry = held_is_first ? p->second : p->first,
                     .test = p->test,
                     .held_is_first = held_is_first};
}

static calve_status pair_inner(joined *j, size_t at, const plan **out) {
    spatial_predicate found;
    item *sides[2];
    TRY(find_sides(j, j->conditions.items[at], &found, sides));
    if (!sides[0]) return CALVE_OK;
    drop_condition(j, at);
    TRY(push_down(j, sides[0]));
    TRY(push_down(j, sides[1]));
    bool first = sides[0]->rows < sides[1]->rows;
    return put_together(j, model_of(&found, first), sides[!first], sides[first], out);
}

/* The optional side is held, and must be all that the other conditions read. */
static calve_status pair_outer(joined *j, item *kept, item *optional, const plan **out) {
    enum { FEW_ROWS = 1000000 };
    TRY(push_down(j, optional));
    if (j->conditions.count != 1 || optional->rows > MAX(kept->rows, FEW_ROWS)) return CALVE_OK;
    spatial_predicate found;
    item *sides[2];
    TRY(find_sides(j, j->conditions.items[0], &found, sides));
    if (!sides[0]) return CALVE_OK;
    pairing model = model_of(&found, sides[0] == optional);
    model.keeps_unmatched = true;
    return make_leaf(j, model, optional, kept, out);
}

calve_status pairing_rewrite(query_state *run, const plan *p, const plan **out) {
    joined j = {.run = run};
    *out = NULL;
    bool outer = p->kind == PLAN_JOIN && !is_inner_join(p), spatial = false;
    if (outer && p->join == JOIN_FULL) return CALVE_OK;
    TRY(outer ? add_item(&j, p->input) : take_apart(&j, p->kind == PLAN_FILTER ? p->input : p));
    if (outer) TRY(add_item(&j, p->right));
    if (!is_inner_join(p)) TRY(add_conditions(&j, p));
    for (size_t i = 0; i < j.conditions.count; i++) spatial |= mentions_geometry(j.conditions.items[i]);
    if (!spatial) return CALVE_OK;
    TRY(survey_items(&j));
    if (outer) return pair_outer(&j, &j.items.items[p->join == JOIN_RIGHT], &j.items.items[p->join == JOIN_LEFT], out);
    for (size_t i = 0; !*out && i < j.conditions.count; i++) TRY(pair_nearest(&j, i, out));
    for (size_t i = 0; !*out && i < j.conditions.count; i++) TRY(pair_inner(&j, i, out));
    return CALVE_OK;
}
