/* Each value is first made JSON text by a node of its own, so that objects and arrays only join strings. */
#include "bind/functions/json.h"

#include "bind/functions/tables.h"
#include "column/moment.h"
#include "column/print.h"

static void put_json(const column *c, size_t row, buffer *out) {
    size_t start = out->size;
    (c->type->kind == TYPE_DECIMAL ? print_cell_trimmed : print_json)(c, row, out);
    char *space = type_has_date(c->type) && !out->failed ? memchr(out->data + start, ' ', out->size - start) : NULL;
    if (space) *space = 'T';
}

static calve_status to_json(function_call *call, const column *args, size_t rows, column *out) {
    calve_error *err = call->err;
    value *texts = ARENA_NEW(call->arena, value, rows);
    TRY_ALLOC(texts);
    for (size_t row = 0; row < rows; row++, buffer_clear(call->text)) {
        if ((texts[row].null = column_is_null(args, row))) continue;
        put_json(args, row, call->text);
        TRY(function_text(call, &texts[row]));
        TRY_ALLOC(value_keep(&type_varchar2, &texts[row], call->arena));
    }
    TRY_ALLOC(column_of_values(&call->node->type, texts, rows, call->arena, out));
    return CALVE_OK;
}

/* The node's index says whether NULLs are kept. */
static calve_status join(function_call *call, const value *args, bool keyed, value *out) {
    buffer_byte(call->text, keyed ? '{' : '[');
    for (size_t i = keyed; i < call->node->count; i += 1 + keyed) {
        if (keyed && args[i - 1].null) return function_fail(call, 40595, "a key of JSON_OBJECT is NULL");
        if (args[i].null && !call->node->index) continue;
        if (call->text->size > 1) buffer_byte(call->text, ',');
        if (keyed) print_json_string(args[i - 1].bytes, call->text), buffer_byte(call->text, ':');
        span text = args[i].null ? span_of("null") : args[i].bytes;
        buffer_append(call->text, text.data, text.size);
    }
    buffer_byte(call->text, keyed ? '}' : ']');
    return function_text(call, out);
}

static calve_status object(function_call *call, const value *args, value *out) { return join(call, args, true, out); }
static calve_status array(function_call *call, const value *args, value *out) { return join(call, args, false, out); }

static const sql_function json_text = {"json", .kernel = to_json, .traits = FUNCTION_NEVER_FAILS};
static const sql_function json_object = {"json_object", .each = object, .traits = FUNCTION_SEES_NULLS};
static const sql_function json_array = {"json_array", .each = array,
                                        .traits = FUNCTION_SEES_NULLS | FUNCTION_NEVER_FAILS};

static const sql_function *constructor_of(const sql_expr *e) {
    if (e->kind != EXPR_CALL) return NULL;
    return sql_path_is(e->path, json_object.name)  ? &json_object
           : sql_path_is(e->path, json_array.name) ? &json_array
                                                   : NULL;
}

static calve_status bind_string(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    TRY(bind_expr(b, e, out, err));
    return (*out)->type.kind == TYPE_STRING ? CALVE_OK : bind_assign(*out, &type_varchar2, b->arena, out, err);
}

static calve_status bind_value(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    if (e->kind == EXPR_FORMAT_JSON) return bind_string(b, e->args.items[0], out, err);
    TRY(bind_expr(b, e, out, err));
    if (constructor_of(e)) return CALVE_OK;
    if ((*out)->type.interval) TRY(bind_assign(*out, &type_varchar2, b->arena, out, err));
    bound text = {
        .kind = BOUND_CALL, .type = type_varchar2, .at = e->at, .args = out, .count = 1, .function = &json_text};
    TRY_ALLOC(*out = bound_new(&text, b->arena));
    return CALVE_OK;
}

calve_status bind_json_call(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    bound node = {.kind = BOUND_CALL, .type = type_varchar2, .at = e->at, .function = constructor_of(e)};
    if (!node.function) return *out = NULL, CALVE_OK;
    const sql_call *call = e->call;
    if (call->distinct || call->ignore_nulls || call->ordering || call->window)
        return sql_error(e->at, 907, err, "%s is no aggregate or window function", node.function->name);
    bool keyed = node.function == &json_object;
    node.index = keyed ? !call->absent_on_null : call->null_on_null;
    TRY_ALLOC(node.args = ARENA_NEW(b->arena, const bound *, 2 * e->args.count));
    for (size_t i = 0; i < e->args.count; i++) {
        const sql_expr *item = e->args.items[i];
        if (keyed) TRY(bind_string(b, item->args.items[0], &node.args[node.count++], err));
        TRY(bind_value(b, keyed ? item->args.items[1] : item, &node.args[node.count++], err));
    }
    TRY_ALLOC(*out = bound_new(&node, b->arena));
    if (call->returning.kind == SQL_TYPE_NONE) return CALVE_OK;
    datatype wanted;
    TRY(type_parse_sql(call->returning.text, call->returning.at, b->arena, &wanted, err));
    if (wanted.kind != TYPE_STRING)
        return sql_error(call->returning.at, 40449, err, "JSON is returned as VARCHAR2 or CLOB");
    return bind_assign(*out, &wanted, b->arena, out, err);
}
