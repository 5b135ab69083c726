#include "session/identity.h"

#include "bind/eval.h"
#include "session/stored_rows.h"
#include "table/sequence.h"

calve_status identity_check_given(const table *t, const field *f, bool inserting, sql_place at, calve_error *err) {
    if (!text_equal(column_identity(table_view(t), f), IDENTITY_ALWAYS)) return CALVE_OK;
    return sql_error(at, inserting ? 32795 : 32796, err, "the column %s is GENERATED ALWAYS, so leave it out", f->name);
}

calve_status refuse_as_identity(const sql_column *declared, calve_error *err) {
    return sql_error(declared->at, 30673, err, "%s is not an identity column already", declared->name.text);
}

typedef struct {
    const sql_settings *settings;
    bool rises;
    _Atomic int64_t *furthest;
} limit_search;

static calve_status note_values(const void *context, const column *values, arena *a, calve_error *err) {
    const limit_search *search = context;
    const bound *e = bound_column(0, values->type, NULL, (sql_place){0}, a);
    TRY_ALLOC(e);
    TRY(bind_assign(e, &type_integer, a, &e, err));
    column whole, given = *values;
    TRY(eval_column(&(eval_context){.settings = search->settings, .arena = a}, e, &(batch){values->rows, 1, &given},
                    &whole, err));
    for (size_t i = 0; i < whole.rows; i++) {
        value v = column_value(&whole, i);
        int64_t seen = *search->furthest;
        while (!v.null && (search->rises ? v.integer > seen : v.integer < seen) &&
               !atomic_compare_exchange_weak(search->furthest, &seen, v.integer)) {
        }
    }
    return CALVE_OK;
}

calve_status identity_start_after_column(session *s, table *t, const field *f, qualified_name sequence_name,
                                         sql_sequence *options, calve_error *err) {
    sequence_state v;
    bool found;
    TRY(sequence_read(table_transaction(t), sequence_name, &v, &found, err));
    int64_t step = options->increment.given ? options->increment.value : found ? v.increment : 1;
    int64_t none = step > 0 ? INT64_MIN : INT64_MAX;
    _Atomic int64_t furthest = none;
    int index = schema_find_id(&table_view(t)->schema, f->id);
    if (index < 0) return sql_error(options->name.at, 30684, err, "change the type and the identity one at a time");
    TRY(check_stored_values(s, t, (size_t)index, note_values, &(limit_search){session_settings(s), step > 0, &furthest},
                            err));
    if (furthest == none) return CALVE_OK;
    options->start.given = SQL_YES;
    if (!__builtin_add_overflow((int64_t)furthest, step, &options->start.value)) return CALVE_OK;
    return sql_error(options->name.at, 8004, err, "no value is left after those of the column %s", f->name);
}
