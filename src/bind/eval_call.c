/* eval_call.c: runs a function over a batch, as few times as its arguments allow. */
#include "bind/eval_parts.h"

#include <stdarg.h>
#include <stdio.h>

calve_status function_fail(function_call *call, int number, const char *format, ...) {
    char reason[sizeof call->err->text / 2];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    fault_add(call->faults,
              (fault){.row = (uint32_t)call->row, .reason = arena_strdup(call->arena, reason), .number = number});
    return CALVE_OK;
}

static calve_status run_rows(function_call *call, const sql_function *function, const column *args, size_t count,
                             size_t rows, column *out) {
    calve_error *err = call->err;
    const datatype *type = &call->node->type;
    value *values = arena_alloc(call->arena, (count + rows) * sizeof *values), *results = values + count;
    TRY_ALLOC(values);
    bool sees_nulls = function->traits & FUNCTION_SEES_NULLS, bytes = value_member_of(type) == VALUE_BYTES;
    for (size_t row = 0; row < rows; row++) {
        value *result = &results[row];
        *result = (value){.wide = 0};
        for (size_t i = 0; i < count; i++) {
            if (row == 0 || args[i].rows > 1) values[i] = column_value(&args[i], row);
            result->null |= values[i].null && !sees_nulls;
        }
        if (result->null) continue;
        size_t earlier_faults = call->faults->count;
        call->row = row;
        buffer_clear(call->text);
        TRY(function->each(call, values, result));
        TRY_ALLOC(!call->faults->failed);
        result->null |= call->faults->count > earlier_faults || (type->empty_is_null && !result->bytes.size);
        if (bytes && !result->null) TRY_ALLOC(result->bytes.data = arena_copy(call->arena, result->bytes));
    }
    TRY_ALLOC(column_of_values(type, results, rows, call->arena, out));
    vector_narrow(out);
    return CALVE_OK;
}

static calve_status run_body(function_call *call, const sql_function *function, const column *args, size_t count,
                             size_t rows, column *out) {
    calve_error *err = call->err;
    for (size_t i = 0; i < count; i++) {
        if (!column_holds_points(&args[i])) continue;
        column *plain = ARENA_NEW(call->arena, column, count);
        TRY_ALLOC(plain);
        for (size_t j = 0; j < count; j++) TRY_ALLOC(column_flatten(&args[j], call->arena, &plain[j]));
        args = plain;
    }
    return run_rows(call, function, args, count, rows, out);
}

static calve_status run(const frame *f, const bound *e, const sql_function *function, const column *args, size_t count,
                        size_t rows, fault_list *faults, column *out) {
    buffer text = {0};
    function_call call = {
        .node = e, .settings = f->cx->settings, .arena = f->cx->arena, .text = &text, .faults = faults, .err = f->err};
    calve_status status =
        function->kernel ? function->kernel(&call, args, rows, out) : run_body(&call, function, args, count, rows, out);
    if (call.state && function->release) function->release(call.state);
    if (text.data) buffer_free(&text);
    return status;
}

/* Hands each row the result for its entry. */
static bool spread(const column *coded, column results, arena *a, column *out) {
    if (!type_is_bytes(results.type) || results.type->geometry)
        return column_take(&results, coded->codes, coded->rows, a, out) && vector_inherit_nulls(out, coded, a);
    dictionary *entries = arena_alloc(a, sizeof *entries);
    if (!entries || !column_flatten(&results, a, &entries->entries)) return false;
    entries->id = dictionary_next_id();
    entries->entries.valid = NULL;
    *out = (column){.type = results.type, .rows = coded->rows, .codes = coded->codes, .dictionary = entries};
    if (results.valid) {
        if (!(out->valid = arena_padded(a, out->rows, 1))) return false;
        for (size_t i = 0; i < out->rows; i++) out->valid[i] = results.valid[coded->codes[i]];
    }
    return vector_inherit_nulls(out, coded, a);
}

/* Leaves `done` false if an entry raises an error, since it may be one that no row uses. */
static calve_status run_on_entries(const frame *f, const bound *e, const sql_function *function, const column *args,
                                   size_t count, const column *coded, bool *done, column *out) {
    calve_error *err = f->err;
    column *entry_args = ARENA_NEW(f->cx->arena, column, count), results;
    TRY_ALLOC(entry_args);
    memcpy(entry_args, args, count * sizeof *args);
    column *entries = &entry_args[coded - args];
    *entries = coded->dictionary->entries;
    entries->type = coded->type;
    fault_list faults = {.arena = f->cx->arena};
    TRY(run(f, e, function, entry_args, count, entries->rows, &faults, &results));
    *done = !faults.count && !faults.failed && !faults.rounded;
    TRY_ALLOC(!*done || spread(coded, results, f->cx->arena, out));
    return CALVE_OK;
}

static bool pays_on_entries(const bound *e, const sql_function *function, const column *c) {
    bool keeps_codes = e->kind == BOUND_CAST && type_is_bytes(&e->type);
    return c->codes && c->dictionary->entries.rows <= c->rows / 2 && !keeps_codes &&
           !(c->valid && function->traits & FUNCTION_SEES_NULLS);
}

calve_status eval_apply(const frame *f, const bound *e, const sql_function *function, const column *args, size_t count,
                        column *out) {
    const column *varying = NULL;
    size_t nvarying = 0;
    for (size_t i = 0; i < count; i++)
        if (args[i].rows > 1) varying = &args[i], nvarying++;
    bool each_time = function->traits & (FUNCTION_VOLATILE | FUNCTION_NEEDS_SESSION);
    if (nvarying == 1 && !each_time && pays_on_entries(e, function, varying)) {
        bool done;
        TRY(run_on_entries(f, e, function, args, count, varying, &done, out));
        if (done) return CALVE_OK;
    }
    size_t rows = varying || each_time ? f->count : 1;
    fault_list faults = {.arena = f->cx->arena};
    TRY(run(f, e, function, args, count, rows, &faults, out));
    return faults.count || faults.failed || faults.rounded ? eval_raise(f, e, &faults, rows) : CALVE_OK;
}
