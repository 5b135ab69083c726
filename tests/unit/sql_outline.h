/* Prints expressions and queries as nested lists, so that a test can state a tree in one line. */
#pragma once

#include "base/buffer.h"
#include "sql/query.h"

static const char *const EXPR_NAMES[] = {[EXPR_NULL] = "null",
                                         [EXPR_TRUE] = "true",
                                         [EXPR_FALSE] = "false",
                                         [EXPR_NUMBER] = "",
                                         [EXPR_FLOAT] = "float:",
                                         [EXPR_STRING] = "'",
                                         [EXPR_DATE] = "date:",
                                         [EXPR_TIMESTAMP] = "timestamp:",
                                         [EXPR_INTERVAL] = "interval:",
                                         [EXPR_NAME] = "",
                                         [EXPR_STAR] = "*",
                                         [EXPR_BIND] = ":",
                                         [EXPR_DEFAULT] = "default",
                                         [EXPR_ROWNUM] = "#rownum",
                                         [EXPR_LEVEL] = "#level",
                                         [EXPR_PRIOR] = "prior",
                                         [EXPR_NEGATE] = "neg",
                                         [EXPR_ADD] = "+",
                                         [EXPR_SUBTRACT] = "-",
                                         [EXPR_MULTIPLY] = "*",
                                         [EXPR_DIVIDE] = "/",
                                         [EXPR_CONCAT] = "||",
                                         [EXPR_AND] = "and",
                                         [EXPR_OR] = "or",
                                         [EXPR_NOT] = "not",
                                         [EXPR_COMPARE] = "",
                                         [EXPR_ANY] = "any",
                                         [EXPR_ALL] = "all",
                                         [EXPR_IN] = "in",
                                         [EXPR_IS_NULL] = "isnull",
                                         [EXPR_BETWEEN] = "between",
                                         [EXPR_LIKE] = "like",
                                         [EXPR_EXISTS] = "exists",
                                         [EXPR_SUBQUERY] = "sub",
                                         [EXPR_ROW] = "row",
                                         [EXPR_CASE] = "case",
                                         [EXPR_CASE_OF] = "caseof",
                                         [EXPR_CAST] = "cast:",
                                         [EXPR_CAN_CAST] = "cancast:",
                                         [EXPR_EXTRACT] = "extract:",
                                         [EXPR_TRIM] = "trim",
                                         [EXPR_AT_TIME_ZONE] = "zone",
                                         [EXPR_CALL] = "!",
                                         [EXPR_NAMED] = "=>",
                                         [EXPR_OR_DEFAULT] = "ordefault",
                                         [EXPR_JSON_PAIR] = "pair",
                                         [EXPR_FORMAT_JSON] = "json",
                                         [EXPR_ROLLUP] = "rollup",
                                         [EXPR_CUBE] = "cube",
                                         [EXPR_GROUPING_SETS] = "sets",
                                         [EXPR_FIELD] = ".",
                                         [EXPR_INDEX] = "index",
                                         [EXPR_ATTRIBUTE] = "%"};

static inline void outline_query(buffer *out, const sql_query *q);

static inline void outline_expr(buffer *out, const sql_expr *e) {
    static const char *const comparisons[] = {"=", "<>", "<", "<=", ">", ">="};
    bool is_list = sql_child_count(e) || e->query;
    buffer_printf(out, "%s%s", is_list ? "(" : "", EXPR_NAMES[e->kind]);
    if (e->kind == EXPR_COMPARE || e->kind == EXPR_ANY || e->kind == EXPR_ALL)
        buffer_text(out, comparisons[e->comparison]);
    if (e->kind == EXPR_CAST || e->kind == EXPR_CAN_CAST) buffer_append(out, e->type->text.data, e->type->text.size);
    for (size_t i = 0; i < e->path.count; i++) buffer_printf(out, "%s%s", i ? "." : "", e->path.items[i].text);
    buffer_append(out, e->text.data, e->text.size);
    if (e->kind == EXPR_NAME && e->outer_join) buffer_text(out, "+");
    for (size_t i = 0; i < sql_child_count(e); i++) {
        buffer_text(out, " ");
        outline_expr(out, sql_child(e, i));
    }
    if (e->query) {
        buffer_text(out, " ");
        outline_query(out, e->query);
    }
    if (is_list) buffer_text(out, ")");
}

static inline void outline_clause(buffer *out, const char *label, const sql_expr *e) {
    if (!e) return;
    buffer_text(out, label);
    outline_expr(out, e);
}

static inline void outline_from(buffer *out, const sql_from *f) {
    static const char *const joins[] = {"inner", "left", "right", "full", "cross"};
    if (f->lateral) buffer_text(out, "lateral:");
    if (f->kind == FROM_TABLE) {
        if (f->table.schema) buffer_printf(out, "%s.", f->table.schema);
        buffer_text(out, f->table.name);
        if (f->metadata) buffer_printf(out, "#%d", (int)f->metadata);
        if (f->table.catalog) buffer_printf(out, "@%s", f->table.catalog);
        outline_clause(out, " asof ", f->as_of.value);
    } else if (f->kind == FROM_QUERY) {
        outline_query(out, f->query);
    } else if (f->kind == FROM_FUNCTION) {
        outline_expr(out, f->function);
    } else {
        buffer_printf(out, "(%s ", joins[f->join.kind]);
        outline_from(out, f->join.left);
        buffer_text(out, " ");
        outline_from(out, f->join.right);
        outline_clause(out, " on ", f->join.on);
        buffer_text(out, ")");
    }
    if (f->alias.text) buffer_printf(out, "=%s", f->alias.text);
}

static inline void outline_select(buffer *out, const sql_select *s) {
    for (size_t i = 0; i < s->items.count; i++) {
        outline_clause(out, " ", s->items.items[i].expr);
        if (s->items.items[i].alias.text) buffer_printf(out, "=%s", s->items.items[i].alias.text);
    }
    for (size_t i = 0; i < s->from.count; i++) {
        buffer_text(out, " from ");
        outline_from(out, s->from.items[i]);
    }
    outline_clause(out, " where ", s->where);
    outline_clause(out, " start ", s->start_with);
    outline_clause(out, " connect ", s->connect_by);
    for (size_t i = 0; i < s->group_by.count; i++) outline_clause(out, " group ", s->group_by.items[i]);
    outline_clause(out, " having ", s->having);
}

static inline void outline_query(buffer *out, const sql_query *q) {
    static const char *const kinds[] = {"select", "nested", "unionall", "union", "intersect", "minus"};
    buffer_printf(out, "[%s", kinds[q->kind]);
    for (size_t i = 0; i < q->with.count; i++) {
        buffer_printf(out, " with %s", q->with.items[i].name.text);
        outline_query(out, q->with.items[i].query);
    }
    if (q->select) outline_select(out, q->select);
    for (size_t i = 0; i < q->operands.count; i++) outline_query(out, q->operands.items[i]);
    for (size_t i = 0; i < q->order.count; i++) {
        const sql_sort_key *key = &q->order.items[i];
        outline_clause(out, " order ", key->expr);
        buffer_printf(out, "%s%s", key->descending ? " desc" : "", key->nulls_first ? " nullsfirst" : "");
    }
    outline_clause(out, " offset ", q->offset);
    outline_clause(out, " fetch ", q->fetch);
    buffer_text(out, "]");
}
