#include "session/constraints/error_log.h"

#include "bind/eval.h"
#include "column/cast.h"
#include "column/utf8.h"
#include "table/constraint.h"

enum { NUMBER, MESSAGE, ROWID, OPERATION, TAG, OWN_COLUMNS };
static const struct {
    const char *name, *type;
} OWN[OWN_COLUMNS] = {{"ora_err_number$", "NUMBER(10)"},
                      {"ora_err_mesg$", "VARCHAR2(2000)"},
                      {"ora_err_rowid$", "VARCHAR2(4000)"},
                      {"ora_err_optyp$", "VARCHAR2(2)"},
                      {"ora_err_tag$", "VARCHAR2(2000)"}};

static const datatype TEXT = {.kind = TYPE_STRING};

calve_status error_log_bind(action *p, const table *target, const sql_log_errors *syntax, const error_log **out,
                            calve_error *err) {
    *out = NULL;
    if (!syntax) return CALVE_OK;
    sql_object name = syntax->table;
    if (!name.name)
        name = name_in_full((qualified_name){table_name(target).schema,
                                             arena_printf(&p->arena, ERROR_LOG_PREFIX "%s", table_name(target).name)},
                            syntax->at);
    error_log *log = ARENA_NEW(&p->arena, error_log, 1);
    TRY_ALLOC(log && name.name);
    log->source = &table_view(target)->schema;
    log->limit = syntax->reject_limit == SQL_UNLIMITED ? REJECT_UNLIMITED : (uint64_t)syntax->reject_limit;
    TRY(session_find_table(p->session, &name, &log->table, err));
    TRY(table_check_writable(log->table, err));
    table_commits_first(log->table);
    constraint_list rules;
    TRY(constraints_read_with_indexes(table_view(log->table), &p->arena, &rules, err));
    if (rules.count || log->table == target)
        return sql_error(name.at, 38903, err, "an error log must be another table, with no constraints");
    for (size_t i = 0; i < OWN_COLUMNS; i++)
        if (schema_find(&table_view(log->table)->schema, OWN[i].name) < 0)
            return sql_error(name.at, 38900, err,
                             "the error log has no column %s; make it with DBMS_ERRLOG.CREATE_ERROR_LOG", OWN[i].name);
    if (syntax->tag) {
        TRY(bind_expr(&p->values, syntax->tag, &log->tag, err));
        TRY(bind_as_string(log->tag, &p->arena, &log->tag, err));
    }
    *out = log;
    return CALVE_OK;
}

static void print_own(const error_logger *logger, int which, const bad_row *bad, buffer *out) {
    size_t extra = logger->log->source->count;
    switch (which) {
    case NUMBER: return buffer_printf(out, "%d", bad->number);
    case MESSAGE:
        if (bad->number) buffer_printf(out, "ORA-%05d: ", bad->number);
        if (bad->column) buffer_printf(out, "column %s: ", bad->column);
        return buffer_text(out, bad->reason);
    case ROWID:
        if (bad->origin.source) buffer_printf(out, "%s:%llu", bad->origin.source, (unsigned long long)bad->origin.line);
        return;
    case OPERATION:
        return buffer_text(
            out, bad->rows->count > extra && !column_is_null(&bad->rows->columns[extra], bad->row) ? "U" : "I");
    default:
        if (!logger->tag.null) buffer_append(out, logger->tag.bytes.data, logger->tag.bytes.size);
    }
}

/* A value that could not be converted is gone from its batch, but its fault has the text. */
static void print_given(const bad_row *bad, size_t index, buffer *out) {
    const column *given = &bad->rows->columns[index];
    for (const fault *f = bad->faults; f < bad->faults + bad->nfaults; f++) {
        bool of_constraint = f->number == 1 || f->number == 2290 || f->number == 2291 || f->number == 14400;
        if (f->column == (int32_t)index && f->value.data && !of_constraint)
            return buffer_append(out, f->value.data, f->value.size);
    }
    print_cell(given, bad->row, out);
}

/* Logging must not fail over a text that is too long, or is not UTF-8. */
static bool fit_text(buffer *text, const datatype *type, arena *a, value *out) {
    if (!utf8_valid(buffer_span(text)))
        for (size_t i = 0; i < text->size; i++)
            if (text->data[i] & 0x80) text->data[i] = '?';
    size_t size = text->size;
    if (type->kind == TYPE_STRING && type->length && size > type->length)
        for (size = type->length; size && (text->data[size] & 0xc0) == 0x80;) size--;
    *out = (value){.null = !size, .bytes = {text->data, size}};
    return !text->failed && value_keep(&TEXT, out, a);
}

static bool describe(const reject_target *self, const schema *columns, const bad_row *rows, size_t count, arena *a,
                     batch *out) {
    const error_logger *logger = (const error_logger *)self;
    SCOPED(buffer_free) buffer text = {0};
    value *values = ARENA_NEW(a, value, count);
    *out = (batch){count, columns->count, ARENA_NEW(a, column, columns->count)};
    if (!values || !out->columns) return false;
    for (size_t i = 0; i < columns->count; i++) {
        const field *f = &columns->fields[i];
        int own = 0, given = schema_find(logger->log->source, f->name);
        while (own < OWN_COLUMNS && strcmp(OWN[own].name, f->name) != 0) own++;
        for (size_t row = 0; row < count; row++) {
            text.size = 0;
            if (own < OWN_COLUMNS)
                print_own(logger, own, &rows[row], &text);
            else if (given >= 0)
                print_given(&rows[row], (size_t)given, &text);
            if (!fit_text(&text, &f->type, a, &values[row])) return false;
        }
        if (!(type_is_nested(&f->type) ? column_nulls(&f->type, count, a, &out->columns[i])
                                       : column_of_values(&TEXT, values, count, a, &out->columns[i])))
            return false;
    }
    return true;
}

calve_status error_logger_start(run *r, const error_log *log, error_logger *out, calve_error *err) {
    *out = (error_logger){{log->table, describe}, log, {.null = true}};
    eval_context cx = {.settings = &r->settings, .parameters = r->cx.parameters, .arena = &r->arena};
    return log->tag ? eval_value(&cx, log->tag, &out->tag, err) : CALVE_OK;
}

calve_status error_logger_attach(run *r, const error_log *log, error_logger *out, write_request *request,
                                 calve_error *err) {
    request->rejects = &out->target, request->reject_limit = log->limit;
    return error_logger_start(r, log, out, err);
}

calve_status error_logger_hold(const error_logger *logger, session *s, const bad_row *bad, arena *a, calve_error *err) {
    table *t = logger->log->table;
    const schema *columns = &table_view(t)->schema;
    value *row = ARENA_NEW(a, value, columns->count);
    fault_list faults = {.arena = a};
    batch texts;
    TRY_ALLOC(row && describe(&logger->target, columns, bad, 1, a, &texts));
    for (size_t i = 0; i < columns->count; i++) {
        const field *f = &columns->fields[i];
        column c = texts.columns[i];
        bool nested = type_is_nested(&f->type);
        if (!nested)
            TRY_ALLOC(cast_column(&texts.columns[i], &f->type, NULL, (int32_t)i, &faults, a, &c) &&
                      column_flatten(&c, a, &c));
        cast_check_required(&c, f, (int32_t)i, &faults);
        row[i] = nested ? (value){.null = true} : column_value(&c, 0);
    }
    if (faults.count) return constraint_refuse(t, faults.items, a, err);
    TRY(table_announce_write(t, err));
    TRY_ALLOC(!faults.failed && held_add(&s->held, t, row));
    return CALVE_OK;
}

void error_log_print_columns(buffer *out) {
    for (size_t i = 0; i < OWN_COLUMNS; i++) buffer_printf(out, "%s%s %s", i ? ", " : "", OWN[i].name, OWN[i].type);
}
