/* flashback.c: FLASHBACK TABLE. The rows that come back must keep the rules that the table has now. */
#include "column/cast.h"
#include "column/declare.h"
#include "session/constraints/constraints.h"
#include "session/ddl.h"
#include "session/defaults.h"
#include "session/indexes/indexes.h"
#include "session/stored_rows.h"

/* The table keeps its present columns, so the old files must be able to fill them. */
static calve_status check_columns_fit(const table_metadata *m, const snapshot *past, sql_place at, calve_error *err) {
    if (past->schema_id < 0) return CALVE_OK;
    SCOPED(arena_free) arena a = {0};
    schema then;
    TRY(metadata_schema(m, past->schema_id, &a, &then, err));
    for (const field *f = m->schema.fields; f < m->schema.fields + m->schema.count; f++) {
        int same = schema_find_id(&then, f->id);
        bool replaced = same < 0 && schema_find(&then, f->name) >= 0;
        if (replaced || (f->required && (same < 0 || !then.fields[same].required)))
            return sql_error(at, 1466, err,
                             "the column %s has changed since that snapshot; copy the rows with AS OF instead",
                             f->name);
    }
    return CALVE_OK;
}

typedef struct {
    const field *field;
    sql_place at;
} narrowed_column;

/* A value fits if converting it from the type that Iceberg knows to the declared one leaves it as it is. */
static calve_status check_values_fit(const void *context, const column *values, arena *a, calve_error *err) {
    const narrowed_column *c = context;
    const datatype *declared = &c->field->type;
    datatype stored = {.kind = declared->kind};
    if (stored.kind == TYPE_DECIMAL) stored.precision = declared->precision, stored.scale = declared->scale;
    if (stored.kind == TYPE_FIXED) stored.length = declared->length;
    fault_list faults = {.arena = a};
    column before, after;
    TRY_ALLOC(column_flatten(values, a, &before));
    before.type = &stored;
    TRY_ALLOC(cast_column(&before, declared, NULL, 0, &faults, a, &after) && column_flatten(&after, a, &after));
    bool fit = !faults.count;
    for (size_t row = 0; fit && !declared->geometry && row < before.rows; row++) {
        value x = column_value(&before, row), y = column_value(&after, row);
        fit = value_compare(&stored, &x, &y) == 0;
    }
    if (fit) return CALVE_OK;
    return sql_error(c->at, 1466, err, "that snapshot has values of %s that are no %s; change the column back first",
                     c->field->name, type_name(declared).text);
}

calve_status run_flashback(session *s, const sql_flashback *flashback, calve_error *err) {
    table *t;
    int64_t id;
    TRY(session_find_table(s, &flashback->table, &t, err));
    TRY(session_find_snapshot(s, t, &flashback->to, NULL, &id, err));
    TRY(check_columns_fit(table_view(t), metadata_snapshot(table_view(t), id), flashback->to.value->at, err));
    TRY(table_go_back(t, id, err));
    const schema *columns = &table_view(t)->schema;
    for (size_t i = 0; i < columns->count; i++) {
        const narrowed_column c = {&columns->fields[i], flashback->to.value->at};
        if (column_was_narrowed(table_view(t), c.field)) TRY(check_stored_values(s, t, i, check_values_fit, &c, err));
    }
    TRY(indexes_revalidate(s, t, err));
    return constraints_revalidate(s, t, err);
}
