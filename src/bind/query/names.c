/* What the names in an expression mean: columns from the innermost query outwards, and then the session's. */
#include "bind/nearest.h"
#include "bind/query/scope.h"
#include "column/unicode.h"

bool column_is_of(const named_column *c, const sql_name *qualifier, size_t count) {
    if (count == 0) return !c->qualified_only;
    if (count > 2 || !c->table || strcmp(c->table, qualifier[count - 1].text) != 0) return false;
    return count == 1 || !c->schema || strcmp(c->schema, qualifier[0].text) == 0;
}

typedef int (*name_comparer)(const char *, const char *);

/* Counts up to two different columns. */
static size_t find_by(name_comparer compare, const rowset *rows, sql_names path, const named_column **out) {
    *out = NULL;
    for (const named_column *c = rows->columns.items; c && c < rows->columns.items + rows->columns.count; c++) {
        if (compare(c->name, path.items[path.count - 1].text) || !column_is_of(c, path.items, path.count - 1)) continue;
        if (*out && !bound_equal((*out)->column, c->column)) return 2;
        if (!*out) *out = c;
    }
    return *out != NULL;
}

static size_t find(const rowset *rows, sql_names path, const named_column **out) {
    size_t found = find_by(strcmp, rows, path, out);
    return found || unicode_has_case(path.items[path.count - 1].text, UPPER_CASE)
               ? found
               : find_by(unicode_differ, rows, path, out);
}

calve_status rowset_find(binding *bn, const rowset *rows, sql_names path, const named_column **out) {
    if (find(rows, path, out) < 2) return CALVE_OK;
    const sql_name *name = &path.items[path.count - 1];
    return sql_error(name->at, 918, bn->err, "column %s is ambiguous: more than one has that name", name->text);
}

static calve_status use_column(const scope *s, const scope *owner, const named_column *c, const sql_expr *e,
                               const bound **out) {
    binding *bn = s->bn;
    BIND_ALLOC(bn, *out = bound_column(c->column->index, &c->column->type, c->name, e->at, bn->arena));
    if (e->outer_join) {
        if (s != owner || !s->block || !(s->block->allowed & ALLOW_OUTER_JOIN))
            return sql_error(e->at, 30563, bn->err, "(+) belongs only in WHERE, on a column of that query's tables");
        BIND_ADD(bn, s->block->marked, *out);
    }
    *out = column_or_null(bn, *out);
    return (*out)->kind == BOUND_COLUMN ? watch_note(bn, *out) : CALVE_OK;
}

static calve_status find_item(const scope *s, const sql_expr *e, const bound **out) {
    const named_column *item;
    if (find(&s->block->items, e->path, &item) > 1)
        return sql_error(e->at, 960, s->bn->err, "%s is ambiguous: the select list has it twice", item->name);
    if (item) *out = item->column;
    return CALVE_OK;
}

/* GROUP BY and HAVING are bound before the select list, so they go to its syntax. */
static calve_status find_alias(const scope *s, const sql_expr *e, const bound **out) {
    block *b = s->block;
    for (size_t i = 0; i < b->syntax->items.count; i++) {
        const sql_select_item *item = &b->syntax->items.items[i];
        if (!item->alias.text || !sql_path_is(e->path, item->alias.text)) continue;
        b->allowed &= ~(unsigned)ALLOW_ALIASES;
        TRY(scope_bind(s, item->expr, out));
        b->allowed |= ALLOW_ALIASES;
        break;
    }
    return CALVE_OK;
}

static calve_status resolve_name(const scope *s, const sql_expr *e, const bound **out) {
    unsigned allowed = s->block && e->path.count == 1 ? s->block->allowed : 0;
    if (allowed & PREFER_ALIASES) TRY(find_item(s, e, out));
    for (const scope *owner = s; owner && !*out; owner = owner->outer) {
        const named_column *c = NULL;
        if (owner->visible) TRY(rowset_find(s->bn, owner->visible, e->path, &c));
        if (c) return use_column(s, owner, c, e, out);
    }
    return !*out && (allowed & ALLOW_ALIASES) ? find_alias(s, e, out) : CALVE_OK;
}

static calve_status resolve_counter(const scope *s, const sql_expr *e, const bound **out) {
    binding *bn = s->bn;
    const bound *counter = !s->block ? NULL : e->kind == EXPR_LEVEL ? s->block->level : s->block->rownum;
    if (!counter && e->kind == EXPR_LEVEL) return sql_error(e->at, 1788, bn->err, "LEVEL needs a CONNECT BY clause");
    if (!counter) return sql_error(e->at, 976, bn->err, "ROWNUM is not allowed here");
    if (e->kind == EXPR_ROWNUM) s->block->rownum_used = true;
    BIND_ALLOC(bn, *out = bound_column(counter->index, &counter->type, counter->name, e->at, bn->arena));
    return CALVE_OK;
}

static calve_status resolve_distance(const scope *s, const sql_expr *e, const bound **out) {
    const bound *label;
    TRY(scope_bind(s, e->args.items[0], &label));
    bounds conditions = s->block ? s->block->conditions : (bounds){0};
    return nearest_bind_distance(conditions.items, conditions.count, label, e->at, s->bn->arena, out, s->bn->err);
}

static calve_status resolve(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    const scope *s = b->scope;
    const resolver *names = s->bn->names;
    *out = NULL;
    if (e->query) return bind_subquery(s, e, out);
    if (e->kind == EXPR_ROWNUM || e->kind == EXPR_LEVEL) return resolve_counter(s, e, out);
    if (e->kind == EXPR_PRIOR)
        return sql_error(e->at, 3001, err, "CONNECT BY PRIOR is not supported; use a recursive WITH query");
    if (e->kind == EXPR_NAME) TRY(resolve_name(s, e, out));
    if (e->kind == EXPR_CALL && e->args.count == 1 && sql_path_is(e->path, "sdo_nn_distance"))
        return resolve_distance(s, e, out);
    if (e->kind == EXPR_CALL) TRY(bind_call(s, e, out));
    return *out || s->view_depth || !names->variable ? CALVE_OK : names->variable(names->self, b, e, out, err);
}

static bool in_subquery(const scope *s) {
    do s = s->outer;
    while (s && !s->block);
    return s;
}

static calve_status resolve_function(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    const scope *s = b->scope;
    const resolver *names = s->bn->names;
    if (names->function) TRY(names->function(names->self, b, e, s->view_schema, out, err));
    bool of_sequence = *out && (*out)->kind == BOUND_CALL && (*out)->function->traits & FUNCTION_ADVANCES;
    if (of_sequence && (in_subquery(s) || s->view_depth))
        return sql_error(e->at, 2287, err, "NEXTVAL is not allowed in a subquery or a view");
    return CALVE_OK;
}

static bool is_computed(const binder *b, const bound *column_node) {
    return !plan_is_stored(((const scope *)b->scope)->bn->query, column_node);
}

static calve_status bind_by(bind_hook bind, const scope *s, const sql_expr *e, const bound **out) {
    binder b = {s->bn->arena, resolve, resolve_function, (void *)s, is_computed};
    TRY(bind(&b, e, out, s->bn->err));
    if ((*out)->traits & BOUND_NEEDS_SESSION) s->bn->query->needs_session = true;
    return CALVE_OK;
}

calve_status scope_bind(const scope *s, const sql_expr *e, const bound **out) { return bind_by(bind_expr, s, e, out); }

calve_status scope_bind_condition(const scope *s, const sql_expr *e, const bound **out) {
    return bind_by(bind_condition, s, e, out);
}
