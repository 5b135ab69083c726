/* assert.c: DBMS_ASSERT, which makes text safe to put into dynamic SQL. */
#include "column/ascii.h"
#include "session/packages/package.h"
#include "sql/parse.h"

static calve_status refuse(int number, span text, const char *what, calve_error *err) {
    return error_numbered(err, CALVE_ESQL, number, "%s is not %s", error_quote(text).text, what);
}

static bool is_quoted(span text, char quote) {
    return text.size >= 2 && text.data[0] == quote && text.data[text.size - 1] == quote;
}

/* Only ASCII may stand outside quotes, since the lexer takes some other characters for quotes and spaces. */
static bool take_name(span *rest) {
    size_t size = 1;
    if (rest->size && rest->data[0] == '"') {
        while (size < rest->size && rest->data[size] != '"' && rest->data[size]) size++;
        if (size == 1 || size == rest->size || !rest->data[size++]) return false;
    } else {
        if (!rest->size || !ascii_is_letter(rest->data[0])) return false;
        for (char c; size < rest->size && (c = rest->data[size]); size++)
            if (!ascii_is_letter(c) && !ascii_is_digit(c) && !strchr("_$#", c)) break;
    }
    span_skip(rest, size);
    return true;
}

static bool is_name(span text, bool qualified) {
    span rest = ascii_trim(text);
    do {
        if (!take_name(&rest)) return false;
    } while (qualified && (ascii_take(&rest, '.') || ascii_take(&rest, '@')));
    return rest.size == 0;
}

static calve_status noop(package_call *call, calve_error *err) {
    (void)err;
    call->result = call->args[0];
    return CALVE_OK;
}

static calve_status simple_name(package_call *call, calve_error *err) {
    span text = package_span(call->args[0]);
    return is_name(text, false) ? noop(call, err) : refuse(44003, text, "a simple SQL name", err);
}

static calve_status qualified_sql_name(package_call *call, calve_error *err) {
    span text = package_span(call->args[0]);
    return is_name(text, true) ? noop(call, err) : refuse(44004, text, "a qualified SQL name", err);
}

static calve_status object_name(package_call *call, calve_error *err) {
    sql_source source = {.text = package_span(call->args[0])};
    sql_object name;
    named_object found = {0};
    if (is_name(source.text, true) && sql_parse_object(&source, call->arena, &name, err) == CALVE_OK) {
        TRY(session_look_up(call->session, &name, NULL, &found, err));
    }
    return found.kind != NAME_FREE ? noop(call, err) : refuse(44002, source.text, "the name of an object", err);
}

static calve_status enquote_name(package_call *call, calve_error *err) {
    span text = ascii_trim(package_span(call->args[0]));
    bool kept = is_quoted(text, '"'), capitals = !kept && package_is_true(call->args[1]);
    char *made = arena_printf(call->arena, kept ? "%.*s" : "\"%.*s\"", SPAN_ARGS(text));
    TRY_ALLOC(made);
    for (char *c = made; capitals && *c; c++) *c = *c >= 'a' && *c <= 'z' ? (char)(*c - 'a' + 'A') : *c;
    call->result = package_text(made);
    if (call->result.bytes.size >= text.size && is_name(call->result.bytes, false)) return CALVE_OK;
    return refuse(44003, text, "a name that can be quoted", err);
}

static calve_status enquote_literal(package_call *call, calve_error *err) {
    span text = package_span(call->args[0]);
    if (is_quoted(text, '\'')) text = (span){text.data + 1, text.size - 2};
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i] || (text.data[i] == '\'' && (++i == text.size || text.data[i] != '\'')))
            return refuse(6502, text, "a literal whose quotes are all doubled", err);
    const char *made = arena_printf(call->arena, "'%.*s'", SPAN_ARGS(text));
    TRY_ALLOC(made);
    call->result = package_text(made);
    return CALVE_OK;
}

static const package_parameter one_string[] = {REQUIRED("str", varchar2), {0}};

const package_routine dbms_assert[] = {
    {"dbms_assert.noop", one_string, &type_varchar2, .run = noop},
    {"dbms_assert.simple_sql_name", one_string, &type_varchar2, .run = simple_name},
    {"dbms_assert.qualified_sql_name", one_string, &type_varchar2, .run = qualified_sql_name},
    {"dbms_assert.sql_object_name", one_string, &type_varchar2, .run = object_name},
    {"dbms_assert.enquote_literal", one_string, &type_varchar2, .run = enquote_literal},
    {"dbms_assert.enquote_name",
     PACKAGE_PARAMETERS(REQUIRED("str", varchar2), {"capitalize", .type = &type_boolean, "TRUE"}), &type_varchar2,
     .run = enquote_name},
    {0},
};
