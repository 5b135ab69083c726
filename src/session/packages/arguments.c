/* arguments.c: the arguments of built-in routines that are texts and names. */
#include "column/terms.h"
#include "session/packages/package.h"
#include "sql/parse.h"

calve_status package_read_text(const package_call *call, value v, const char **out, calve_error *err) {
    *out = NULL;
    if (v.null) return CALVE_OK;
    if (memchr(v.bytes.data, 0, v.bytes.size)) return error_set(err, CALVE_ESQL, "an argument has a NUL character");
    TRY_ALLOC(*out = arena_copy(call->arena, v.bytes));
    return CALVE_OK;
}

calve_status package_read_object(const package_call *call, value v, const char *parameter, sql_object *out,
                                 calve_error *err) {
    if (v.null) return error_set(err, CALVE_ESQL, "%s cannot be NULL", parameter);
    sql_source *source = ARENA_NEW(call->arena, sql_source, 1);
    TRY_ALLOC(source && (v.bytes.data = arena_copy(call->arena, v.bytes)));
    *source = (sql_source){.name = parameter, .text = v.bytes};
    return sql_parse_object(source, call->arena, out, err);
}

const char *package_read_name(span text, arena *a) {
    bool in_quotes = text.size > 2 && text.data[0] == '"' && text.data[text.size - 1] == '"';
    return name_stored(in_quotes ? (span){text.data + 1, text.size - 2} : text, in_quotes, a);
}
