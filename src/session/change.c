/* change.c: UPDATE, DELETE and MERGE, each as a query that gives the rows that change (see rewrite.h).
 * The functions that make syntax give NULL when memory runs out, or when one of their arguments is NULL. */
#include "session/rewrite.h"

typedef struct {
    action *action;
    sql_place at;
    sql_select *select;
} writer;

static sql_expr *node(const writer *w, sql_expr_kind kind, sql_expr *const *args, size_t count) {
    sql_expr *e = ARENA_NEW(&w->action->arena, sql_expr, 1), **items = ARENA_NEW(&w->action->arena, sql_expr *, count);
    if (!e || !items) return NULL;
    for (size_t i = 0; i < count; i++)
        if (!(items[i] = args[i])) return NULL;
    *e = (sql_expr){w->at, kind, .args = {items, count}};
    return e;
}

static sql_expr *name_of(const writer *w, const char *qualifier, const char *name) {
    sql_expr *e = node(w, EXPR_NAME, NULL, 0);
    sql_name *path = ARENA_NEW(&w->action->arena, sql_name, 2);
    if (!e || !path) return NULL;
    path[0] = (sql_name){w->at, qualifier}, path[1] = (sql_name){w->at, name};
    e->path = (sql_names){path, 2};
    return e;
}

static sql_expr *own_column(const writer *w, const char *name) {
    const sql_from *from = w->action->target_from;
    return name_of(w, from->alias.text ? from->alias.text : from->table.name, name);
}

static bool select_item(const writer *w, sql_select *select, sql_expr *e) {
    sql_select_item *item = e ? ARENA_PUSH(&w->action->arena, select->items.items, select->items.count) : NULL;
    if (item) item->expr = e;
    return item;
}

static sql_query *query_from(const writer *w, sql_from *from) {
    arena *a = &w->action->arena;
    sql_query *q = ARENA_NEW(a, sql_query, 1);
    sql_select *select = ARENA_NEW(a, sql_select, 1);
    sql_from **list = ARENA_NEW(a, sql_from *, 1);
    if (!q || !select || !list || !(*list = from)) return NULL;
    *select = (sql_select){w->at, .from = {list, 1}};
    *q = (sql_query){w->at, QUERY_SELECT, .select = select};
    return q;
}

/* One column of (a, b) = (subquery):  (WITH row (a, b) AS (subquery) SELECT a FROM row) */
static sql_expr *subquery_part(const writer *w, const sql_assignment *set, size_t part) {
    static const char ROW[] = "\"row";
    sql_from *from = ARENA_NEW(&w->action->arena, sql_from, 1);
    sql_with *with = ARENA_NEW(&w->action->arena, sql_with, 1);
    sql_expr *e = node(w, EXPR_SUBQUERY, NULL, 0);
    if (!with || !e || !(e->query = query_from(w, from))) return NULL;
    e->at = set->value->at;
    *from = (sql_from){e->at, FROM_TABLE, .table = {e->at, .name = ROW}};
    *with = (sql_with){{e->at, ROW}, set->columns, set->value->query};
    e->query->with.items = with, e->query->with.count = 1;
    return select_item(w, e->query->select, name_of(w, ROW, set->columns.items[part].text)) ? e : NULL;
}

/* For each of the table's columns, its new value, or NULL if it keeps the old. */
static calve_status read_assignments(const writer *w, sql_assignments list, sql_expr ***out, calve_error *err) {
    action *p = w->action;
    const schema *columns = target_columns(p);
    sql_expr **values = ARENA_NEW(&p->arena, sql_expr *, columns->count);
    bool *assigned = ((row_change *)p->details)->assigned = ARENA_NEW(&p->arena, bool, columns->count);
    TRY_ALLOC(values && assigned);
    for (const sql_assignment *set = list.items; set < list.items + list.count; set++) {
        if (!set->columns.count) TRY(target_row(p, set->columns, set->value, &values, err));
        for (size_t i = 0, index; i < set->columns.count; i++) {
            const sql_name *name = &set->columns.items[i];
            TRY(find_column(columns, name, &index, err));
            if (values[index]) return sql_error(name->at, 957, err, "the column %s is set twice", name->text);
            TRY_ALLOC(values[index] = set->columns.count == 1 ? set->value : subquery_part(w, set, i));
        }
    }
    for (size_t i = 0; i < columns->count; i++)
        if ((assigned[i] = values[i])) TRY_ALLOC(values[i] = target_marker(p, i, values[i], false, w->at));
    *out = values;
    return CALVE_OK;
}

/* The binder sees an aggregate as one beside the hidden columns, which the user did not write. */
static calve_status finish(const writer *w, const sql_query *q, calve_error *err) {
    calve_status status = action_query(w->action, q, &w->action->query, err);
    if (status != CALVE_ESQL || err->number != 937 || !strstr(err->text, RELATION_FILE_COLUMN " ")) return status;
    return sql_error(w->at, 934, err, "a column's new value cannot be an aggregate, except within a subquery");
}

static calve_status begin(writer *w, sql_from *from, sql_query **q, row_change **change, calve_error *err) {
    action *p = w->action;
    TRY_ALLOC((*q = query_from(w, from)) && (p->details = *change = ARENA_NEW(&p->arena, row_change, 1)));
    (*change)->at = w->at;
    p->execute = rewrite_changed_rows;
    w->select = (*q)->select;
    TRY_ALLOC(select_item(w, w->select, own_column(w, RELATION_FILE_COLUMN)) &&
              select_item(w, w->select, own_column(w, RELATION_POSITION_COLUMN)));
    return CALVE_OK;
}

calve_status bind_change(action *p, const sql_change *syntax, calve_error *err) {
    writer w = {p, syntax->table->at, NULL};
    sql_query *q;
    row_change *change;
    sql_expr **values;
    if (syntax->log_errors && !syntax->set.count)
        return unsupported(syntax->log_errors->at, "LOG ERRORS on a DELETE is", err);
    TRY(target_open(p, syntax->table, syntax->log_errors, err));
    TRY(begin(&w, syntax->table, &q, &change, err));
    change->kind = syntax->set.count ? CHANGE_UPDATE : CHANGE_DELETE;
    w.select->where = syntax->where;
    TRY(returning_bind(p, &syntax->returning, &change->returning, err));
    TRY(read_assignments(&w, syntax->set, &values, err));
    const schema *columns = target_columns(p);
    for (size_t i = 0; i < columns->count && (syntax->set.count || syntax->returning.values.count); i++)
        TRY_ALLOC(select_item(&w, w.select, values[i] ? values[i] : own_column(&w, columns->fields[i].name)));
    return finish(&w, q, err);
}

/* DELETE WHERE sees the row as the update leaves it. */
static calve_status with_new_values(const writer *w, sql_expr *e, sql_expr **updated, sql_expr **out,
                                    calve_error *err) {
    if (e->query) return unsupported(e->at, "a subquery in DELETE WHERE is", err);
    int index = target_column_named(w->action, e);
    *out = index >= 0 && updated[index] ? updated[index] : e;
    if (!e->args.count) return CALVE_OK;
    sql_expr *copy = node(w, e->kind, e->args.items, e->args.count);
    TRY_ALLOC(*out = copy);
    sql_exprs args = copy->args;
    *copy = *e, copy->args = args;
    for (size_t i = 0; i < args.count; i++) TRY(with_new_values(w, e->args.items[i], updated, &args.items[i], err));
    return CALVE_OK;
}

/* CASE WHEN <not matched> THEN a ELSE b END. Only one branch is evaluated for a row. */
static sql_expr *by_match(const writer *w, sql_expr *unmatched, sql_expr *matched) {
    sql_expr *number = own_column(w, RELATION_FILE_COLUMN), *is_new = node(w, EXPR_IS_NULL, &number, 1);
    return node(w, EXPR_CASE, (sql_expr *[]){is_new, unmatched, matched}, 3);
}

static sql_expr *leaf(const writer *w, sql_expr_kind kind) { return node(w, kind, NULL, 0); }

static calve_status merge_condition(const writer *w, const sql_merge *m, calve_error *err) {
    sql_expr *if_new = m->not_matched.where, *if_matched = m->matched.where;
    if (!m->not_matched.row) return w->select->where = if_matched, CALVE_OK;
    if (m->matched.set.count && !if_new && !if_matched) return CALVE_OK;
    if (!if_matched) if_matched = leaf(w, m->matched.set.count ? EXPR_TRUE : EXPR_FALSE);
    TRY_ALLOC(w->select->where = by_match(w, if_new ? if_new : leaf(w, EXPR_TRUE), if_matched));
    return CALVE_OK;
}

static calve_status refuse_own_columns(const action *p, const sql_expr *e, calve_error *err) {
    if (target_column_named(p, e) >= 0)
        return sql_error(e->at, 38101, err, "a new row has no old values; name the source's column with its alias");
    for (size_t i = 0; i < sql_child_count(e); i++) TRY(refuse_own_columns(p, sql_child(e, i), err));
    return CALVE_OK;
}

static calve_status merge_values(const writer *w, const sql_merge *m, sql_expr **updated, calve_error *err) {
    action *p = w->action;
    const schema *columns = target_columns(p);
    sql_expr **inserted = NULL;
    if (m->not_matched.row) {
        TRY(target_row(p, m->not_matched.columns, m->not_matched.row, &inserted, err));
        if (m->not_matched.row->kind == EXPR_ROW) TRY(refuse_own_columns(p, m->not_matched.row, err));
    }
    for (size_t i = 0; i < columns->count; i++) {
        const field *f = &columns->fields[i];
        sql_expr *e = updated[i] ? updated[i] : own_column(w, f->name);
        /* The old value is NULL in a new row. */
        bool old_serves = inserted && !inserted[i] && !updated[i] && !column_default_text(table_view(p->target), f);
        if (inserted && !(old_serves && m->matched.set.count)) {
            sql_expr *fresh = target_marker(p, i, inserted[i], true, w->at);
            e = m->matched.set.count ? by_match(w, fresh, e) : fresh;
        }
        TRY_ALLOC(select_item(w, w->select, e));
    }
    return CALVE_OK;
}

static calve_status merge_deletion(const writer *w, sql_expr *where, sql_expr **updated, calve_error *err) {
    TRY(with_new_values(w, where, updated, &where, err));
    sql_expr *none = leaf(w, EXPR_NULL), *args[] = {where, leaf(w, EXPR_TRUE), none};
    TRY_ALLOC(select_item(w, w->select, by_match(w, none, node(w, EXPR_CASE, args, COUNT_OF(args)))));
    return CALVE_OK;
}

calve_status bind_merge(action *p, const sql_merge *m, calve_error *err) {
    writer w = {p, m->on->at, NULL};
    TRY(target_open(p, m->table, m->log_errors, err));
    sql_from *join = ARENA_NEW(&p->arena, sql_from, 1);
    TRY_ALLOC(join);
    *join = (sql_from){w.at, FROM_JOIN,
                       .join = {m->not_matched.row ? JOIN_LEFT : JOIN_INNER, m->source, m->table, .on = m->on}};
    sql_query *q;
    row_change *change;
    sql_expr **updated;
    TRY(begin(&w, join, &q, &change, err));
    change->kind = CHANGE_MERGE;
    if (m->log_errors && m->table->partition)
        return unsupported(m->log_errors->at, "LOG ERRORS on a MERGE into a named partition is", err);
    change->inserts = m->not_matched.row;
    change->has_delete_column = m->matched.delete_where;
    TRY(read_assignments(&w, m->matched.set, &updated, err));
    TRY(merge_condition(&w, m, err));
    TRY(merge_values(&w, m, updated, err));
    if (m->matched.delete_where) TRY(merge_deletion(&w, m->matched.delete_where, updated, err));
    return finish(&w, q, err);
}
