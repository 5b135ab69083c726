#include "sql/expr.h"

static size_t window_child_count(const sql_window *w) {
    return w->partition.count + w->order.count + (w->start.offset != NULL) + (w->end.offset != NULL);
}

size_t sql_child_count(const sql_expr *e) {
    if (e->kind != EXPR_CALL) return e->args.count;
    return e->args.count + e->call->order.count + (e->call->window ? window_child_count(e->call->window) : 0);
}

const sql_expr *sql_child(const sql_expr *e, size_t index) {
    if (index < e->args.count) return e->args.items[index];
    index -= e->args.count;
    if (index < e->call->order.count) return e->call->order.items[index].expr;
    index -= e->call->order.count;
    const sql_window *w = e->call->window;
    if (index < w->partition.count) return w->partition.items[index];
    index -= w->partition.count;
    if (index < w->order.count) return w->order.items[index].expr;
    return index == w->order.count && w->start.offset ? w->start.offset : w->end.offset;
}
