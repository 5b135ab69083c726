/* The items of FROM: tables, views, inline views and ANSI joins. */
#include "bind/query/scope.h"

calve_status rowset_append(binding *bn, rowset *to, const rowset *from) {
    for (size_t i = 0; i < from->columns.count; i++) BIND_ADD(bn, to->columns, from->columns.items[i]);
    return CALVE_OK;
}

calve_status bind_dual(binding *bn, sql_place at, rowset *out) {
    static const datatype one_character = {.kind = TYPE_STRING, .length = 1, .empty_is_null = true};
    named_column dummy = {.name = "dummy"};
    plan dual = {.kind = PLAN_DUAL, .at = at};
    *out = (rowset){0};
    TRY(plan_new_column(bn, &one_character, dummy.name, at, &dummy.column));
    BIND_ADD(bn, dual.columns, dummy.column);
    BIND_ADD(bn, out->columns, dummy);
    return plan_new(bn, &dual, &out->plan);
}

static calve_status bind_relation(binding *bn, relation *r, sql_place at, rowset *out) {
    relation **kept = ARENA_PUSH(bn->arena, bn->query->relations.items, bn->query->relations.count);
    if (!kept && r->release) r->release(r);
    BIND_ALLOC(bn, kept);
    *kept = r;
    plan scan = {.kind = PLAN_SCAN, .relation = r, .at = at};
    *out = (rowset){0};
    for (size_t i = 0; i < r->columns.count; i++) {
        const field *f = &r->columns.fields[i];
        named_column c = {.name = f->name, .required = f->required, .hidden = i + r->hidden >= r->columns.count};
        TRY(plan_new_column(bn, &f->type, f->name, at, &c.column));
        BIND_ADD(bn, scan.columns, c.column);
        BIND_ADD(bn, out->columns, c);
    }
    TRY(plan_new(bn, &scan, &out->plan));
    for (size_t i = 0; i < scan.columns.count; i++)
        bn->query->columns.items[scan.columns.items[i]->index] = (plan_column){.scan = out->plan, .stored = true};
    return CALVE_OK;
}

static calve_status bind_view(const scope *s, const sql_from *from, const resolved_from *found, rowset *out) {
    if (s->view_depth == VIEW_MAX_DEPTH)
        return sql_error(from->at, 1731, s->bn->err, "views refer to each other in a circle, or more than %d deep",
                         VIEW_MAX_DEPTH);
    scope inside = {.bn = s->bn, .view_schema = found->view_schema, .view_depth = s->view_depth + 1};
    TRY(bind_rowset(&inside, found->view, out));
    return rowset_rename(s->bn, out, found->view_columns, from->at, 1730);
}

static bool is_plain_name(const sql_from *f) {
    return f->kind == FROM_TABLE && !f->table.catalog && !f->metadata && !f->partition && !f->as_of.kind;
}

static calve_status bind_named(const scope *s, const sql_from *from, rowset *out) {
    binding *bn = s->bn;
    const sql_object *t = &from->table;
    if (is_plain_name(from)) {
        for (const with_name *w = s->with; w && !t->schema; w = w->earlier)
            if (strcmp(w->name, t->name) == 0) return bind_with_use(bn, w, from->at, out);
        if (strcmp(t->name, "dual") == 0 && (!t->schema || strcmp(t->schema, "sys") == 0))
            return bind_dual(bn, from->at, out);
    }
    resolved_from found = {0};
    TRY(bn->names->from(bn->names->self, from, s->view_schema, bn->arena, &found, bn->err));
    if (found.relation) return bind_relation(bn, found.relation, from->at, out);
    if (found.view) return bind_view(s, from, &found, out);
    if (from->kind == FROM_FUNCTION) return sql_error(from->at, 904, bn->err, "there is no such table function");
    return sql_error(t->at, 942, bn->err, "table or view %.*s does not exist", SPAN_ARGS(sql_text(t->at)));
}

static calve_status find_shared(binding *bn, rowset *side, sql_name name, named_column **out) {
    const named_column *found;
    TRY(rowset_find(bn, side, (sql_names){&name, 1}, &found));
    if (!found) return sql_error(name.at, 904, bn->err, "column %s must be on both sides of the join", name.text);
    *out = &side->columns.items[found - side->columns.items];
    return CALVE_OK;
}

/* One column of USING: its condition, and the one column that the two become. */
static calve_status merge_columns(binding *bn, sql_name name, rowset sides[2], plan *join, named_column *out) {
    named_column *left, *right;
    TRY(find_shared(bn, &sides[0], name, &left));
    TRY(find_shared(bn, &sides[1], name, &right));
    const bound *both[] = {left->column, right->column}, *equal;
    TRY(bind_compare(COMPARE_EQ, both[0], both[1], name.at, bn->arena, &equal, bn->err));
    BIND_ADD(bn, join->conditions, equal);
    *out = join->join == JOIN_RIGHT ? *right : *left;
    out->table = out->schema = NULL;
    left->qualified_only = right->qualified_only = true;
    if (join->join != JOIN_FULL) return CALVE_OK;
    bound either = {.kind = BOUND_COALESCE, .args = both, .count = 2, .at = name.at};
    TRY(bind_unify(both, 2, bn->arena, &either.type, bn->err));
    BIND_ALLOC(bn, out->column = bound_new(&either, bn->arena));
    return CALVE_OK;
}

static calve_status shared_names(binding *bn, const rowset sides[2], sql_place at, sql_names *out) {
    for (size_t i = 0; i < sides[0].columns.count; i++) {
        const named_column *c = &sides[0].columns.items[i], *other;
        sql_name name = {at, c->name};
        if (c->hidden || c->qualified_only) continue;
        TRY(rowset_find(bn, &sides[1], (sql_names){&name, 1}, &other));
        if (other) BIND_ADD(bn, *out, name);
    }
    return CALVE_OK;
}

static void allow_nulls(rowset *side) {
    for (size_t i = 0; i < side->columns.count; i++) side->columns.items[i].required = false;
}

static calve_status bind_sides(const scope *s, const sql_from *from, const rowset *before, rowset sides[2]) {
    TRY(bind_from(s, from->join.left, before, &sides[0]));
    rowset earlier = {0};
    if (from->join.right->lateral) {
        TRY(rowset_append(s->bn, &earlier, before));
        TRY(rowset_append(s->bn, &earlier, &sides[0]));
    }
    TRY(bind_from(s, from->join.right, &earlier, &sides[1]));
    if (from->join.kind == JOIN_RIGHT || from->join.kind == JOIN_FULL) allow_nulls(&sides[0]);
    if (from->join.kind == JOIN_LEFT || from->join.kind == JOIN_FULL) allow_nulls(&sides[1]);
    return CALVE_OK;
}

static calve_status bind_join(const scope *s, const sql_from *from, const rowset *before, rowset *out) {
    binding *bn = s->bn;
    rowset sides[2];
    TRY(bind_sides(s, from, before, sides));
    plan join = {.kind = PLAN_JOIN, .join = from->join.kind, .input = sides[0].plan, .right = sides[1].plan};
    sql_names using = from->join.using;
    if (from->join.natural) TRY(shared_names(bn, sides, from->at, &using));
    *out = (rowset){0};
    computer merged = {.bn = bn};
    for (size_t i = 0; i < using.count; i++) {
        named_column c;
        TRY(merge_columns(bn, using.items[i], sides, &join, &c));
        TRY(compute_column(&merged, &c.column));
        BIND_ADD(bn, out->columns, c);
    }
    TRY(rowset_append(bn, out, &sides[0]));
    TRY(rowset_append(bn, out, &sides[1]));
    if (from->join.on) {
        scope inside = *s;
        inside.visible = out, inside.block = NULL;
        const bound *on;
        TRY(scope_bind_condition(&inside, from->join.on, &on));
        TRY(plan_conjuncts(bn, on, &join.conditions));
        TRY(plan_conjuncts(bn, on, &s->block->conditions));
    }
    if (from->join.right->lateral && join.join == JOIN_LEFT) {
        TRY(plan_filter(bn, join.conditions, &join.right));
        join.conditions = (bounds){0};
    }
    TRY(plan_new(bn, &join, &out->plan));
    return compute_finish(&merged, &out->plan);
}

/* `before` holds the columns that a lateral view may read. */
calve_status bind_from(const scope *s, const sql_from *from, const rowset *before, rowset *out) {
    if (from->kind == FROM_JOIN) return bind_join(s, from, before, out);
    if (from->kind == FROM_QUERY) {
        scope beside = *s;
        beside.visible = from->lateral ? before : NULL;
        TRY(bind_rowset(&beside, from->query, out));
    } else {
        TRY(bind_named(s, from, out));
    }
    for (size_t i = 0; i < out->columns.count; i++) {
        out->columns.items[i].table = from->alias.text ? from->alias.text : from->table.name;
        out->columns.items[i].schema = from->alias.text ? NULL : from->table.schema;
    }
    return CALVE_OK;
}
