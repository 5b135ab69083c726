#include "table/rejects.h"

#include "column/utf8.h"
#include "table/constraint.h"

enum { LOAD_ID, SOURCE, LINE, COLUMN_NAME, REASON, RAW, COLUMNS };

static field FIELDS[COLUMNS] = {
    {"load_id", 1, false, {.kind = TYPE_STRING}}, {"source", 2, false, {.kind = TYPE_STRING}},
    {"line", 3, false, {.kind = TYPE_LONG}},      {"column_name", 4, false, {.kind = TYPE_STRING}},
    {"reason", 5, false, {.kind = TYPE_STRING}},  {"raw", 6, false, {.kind = TYPE_BINARY}},
};
static const schema SCHEMA = {FIELDS, COLUMNS};

const schema *rejects_schema(void) { return &SCHEMA; }

calve_status rejects_open_table(transaction *tx, qualified_name name, table **out, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    TRY_ALLOC(name.name = arena_printf(&a, "%s" REJECTS_SUFFIX, name.name));
    calve_status status = transaction_open_table(tx, name, out, err);
    if (status == CALVE_ENOTFOUND)
        status = transaction_create_table(tx, name, &(table_definition){.schema = &SCHEMA}, out, err);
    TRY(status);
    table_commits_first(*out);
    constraint_list rules;
    TRY(constraints_read(table_view(*out), &a, &rules, err));
    if (rules.count)
        return error_set(err, CALVE_EUSAGE, "bad rows go to %s.%s, which must have no constraints", NAME_ARGS(name));
    const schema *theirs = &table_view(*out)->schema;
    for (size_t i = 0; i < COLUMNS; i++) {
        int found = schema_find(theirs, FIELDS[i].name);
        if (found < 0 || !type_equal(&theirs->fields[found].type, &FIELDS[i].type))
            return error_set(
                err, CALVE_EUSAGE,
                "bad rows go to %s.%s, but that table has no column %s of the right type; rename the table",
                NAME_ARGS(name), FIELDS[i].name);
    }
    return CALVE_OK;
}

/* A file's name need not be UTF-8, but a string column must. */
static bool text_value(const char *text, arena *a, value *out) {
    *out = (value){.null = true};
    if (text && !utf8_valid(span_of(text)) && !(text = arena_strdup(a, error_quote(span_of(text)).text))) return false;
    if (text) *out = (value){.bytes = span_of(text)};
    return true;
}

static bool member(const bad_row *row, const char *load_id, int which, arena *a, value *out) {
    switch (which) {
    case LOAD_ID: return text_value(load_id, a, out);
    case SOURCE: return text_value(row->origin.source, a, out);
    case LINE: return *out = (value){.null = !row->origin.source, .integer = (int64_t)row->origin.line}, true;
    case COLUMN_NAME: return text_value(row->column, a, out);
    case REASON: return text_value(row->reason, a, out);
    default: return *out = (value){.bytes = row->origin.raw}, true;
    }
}

bool rejects_batch(const schema *columns, const char *load_id, const bad_row *rows, size_t count, arena *a,
                   batch *out) {
    value *values = ARENA_NEW(a, value, count);
    *out = (batch){count, columns->count, ARENA_NEW(a, column, columns->count)};
    if (!values || !out->columns) return false;
    for (size_t i = 0; i < columns->count; i++) {
        const datatype *type = &columns->fields[i].type;
        int which = schema_find(&SCHEMA, columns->fields[i].name);
        for (size_t row = 0; which >= 0 && row < count; row++)
            if (!member(&rows[row], load_id, which, a, &values[row])) return false;
        if (which < 0 ? !column_nulls(type, count, a, &out->columns[i])
                      : !column_of_values(type, values, count, a, &out->columns[i]))
            return false;
    }
    return true;
}
