/* sql.c: one statement with bound values. */
#include "api/connection.h"
#include "api/values.h"
#include "bind/bind_parts.h"
#include "sql/parse.h"

#include <stdlib.h>
#include <strings.h>

void bound_statement_free(bound_statement **held) {
    bound_statement *s = *held;
    *held = NULL;
    if (!s) return;
    prepared_free(s->prepared);
    arena_free(&s->bytes);
    arena_free(&s->arena);
    free(s);
}

static calve_status resolve_bind(void *self, const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    const bound_statement *s = self;
    if (e->kind != EXPR_BIND) return CALVE_OK;
    size_t index = s->value_of[e->bind];
    TRY_ALLOC(*out = s->untyped[index] ? bound_null(e->at, b->arena)
                                       : bound_parameter(index, &s->types[index], NULL, e->at, b->arena));
    return CALVE_OK;
}

static calve_status give_parameters(void *self, arena *a, const value **out, calve_error *err) {
    (void)a, (void)err;
    *out = ((bound_statement *)self)->values;
    return CALVE_OK;
}

static calve_status take_output(void *self, const sql_expr *bind, const datatype *t, const value *v, calve_error *err) {
    bound_statement *s = self;
    TRY_ALLOC(api_value_give(t, v, s->results, &s->outputs[s->value_of[bind->bind]]));
    return CALVE_OK;
}

static sql_exprs returning_targets(const sql_statement *s) {
    if (s->kind == STMT_INSERT) return s->insert->returning.into.targets;
    return s->kind == STMT_UPDATE || s->kind == STMT_DELETE ? s->change->returning.into.targets : (sql_exprs){0};
}

static calve_status take_returned(void *self, const batch *rows, calve_error *err) {
    bound_statement *s = self;
    sql_exprs targets = returning_targets(s->syntax);
    if (!rows->rows) return CALVE_OK;
    if (s->returned || rows->rows > 1) return sql_error(s->syntax->at, 1422, err, "RETURNING INTO takes only one row");
    if (rows->count != targets.count)
        return sql_error(s->syntax->at, rows->count > targets.count ? 913 : 947, err,
                         "RETURNING gives %zu values for %zu variables", rows->count, targets.count);
    s->returned = true;
    for (size_t i = 0; i < targets.count; i++) {
        column plain;
        if (targets.items[i]->kind != EXPR_BIND)
            return sql_error(targets.items[i]->at, 1744, err, "INTO needs a :name");
        TRY_ALLOC(column_flatten(&rows->columns[i], &s->bytes, &plain) &&
                  api_column_give(&plain, 1, s->results, &s->outputs[s->value_of[targets.items[i]->bind]]));
    }
    return CALVE_OK;
}

/* A value with a name goes to that :name. Without, value n goes to :n, or else to the nth distinct name. */
static size_t find_value(const calve_statement *given, const char *name, size_t distinct) {
    if (!given->nvalues || !given->values[0].name)
        return *name >= '0' && *name <= '9' ? strtoull(name, NULL, 10) - 1 : distinct;
    size_t i = 0;
    while (i < given->nvalues && !(given->values[i].name && strcasecmp(given->values[i].name, name) == 0)) i++;
    return i;
}

static calve_status match_values(bound_statement *s, const calve_statement *given, calve_error *err) {
    const sql_names uses = s->syntax->binds;
    bool *used = ARENA_NEW(&s->arena, bool, s->count);
    const char **names = ARENA_NEW(&s->arena, const char *, uses.count);
    TRY_ALLOC(used && names && (s->value_of = ARENA_NEW(&s->arena, size_t, uses.count)));
    for (size_t i = 0, distinct = 0; i < uses.count; i++) {
        const char *name = uses.items[i].text;
        size_t seen = *name >= '0' && *name <= '9' ? distinct : 0;
        while (seen < distinct && strcmp(names[seen], name) != 0) seen++;
        if (seen == distinct) names[distinct++] = name;
        if ((s->value_of[i] = find_value(given, name, seen)) >= s->count)
            return sql_error(uses.items[i].at, 1008, err, "the bind variable :%s has no value", name);
        used[s->value_of[i]] = true;
    }
    for (size_t i = 0; i < s->count; i++)
        if (!used[i] && !given->values[i].name)
            return sql_error(s->syntax->at, 1006, err, "the statement has no bind variable for value %zu", i + 1);
    return CALVE_OK;
}

static calve_status parse(bound_statement *s, const calve_statement *given, calve_error *err) {
    if (!given->text || (given->nvalues && !given->values))
        return error_set(err, CALVE_EUSAGE, "a statement needs its text and its values");
    const char *text = arena_strdup(&s->arena, given->text);
    s->count = given->nvalues;
    s->types = ARENA_NEW(&s->arena, datatype, s->count);
    s->untyped = ARENA_NEW(&s->arena, bool, s->count);
    s->values = ARENA_NEW(&s->arena, value, s->count);
    TRY_ALLOC(text && s->types && s->untyped && s->values);
    s->source.text = span_of(text);
    TRY(sql_parse_statement(&s->source, &s->arena, &s->syntax, err));
    if (s->syntax->kind == STMT_SELECT && given->runs > 1)
        return error_set(err, CALVE_EUSAGE, "a query takes one set of values");
    return match_values(s, given, err);
}

/* The statement is bound again only when a value's type has changed, which a NULL does not do. */
static calve_status take_values(session *in, bound_statement *s, const calve_value *given, calve_error *err) {
    bool stale = !s->prepared, is_block = s->syntax->kind == STMT_BLOCK;
    arena_reset(&s->bytes);
    for (size_t i = 0; i < s->count; i++) {
        datatype type;
        if (api_value_take(&given[i], &s->bytes, &type, &s->values[i], err) != CALVE_OK)
            return given[i].name ? error_wrap(err, "the value of :%s", given[i].name)
                                 : error_wrap(err, "value %zu", i + 1);
        if (s->prepared && !is_block && (given[i].null || (!s->untyped[i] && type_equal(&type, &s->types[i]))))
            continue;
        s->types[i] = type, s->untyped[i] = given[i].null && given[i].kind == CALVE_STRING && !is_block;
        stale = true;
    }
    if (!stale) return CALVE_OK;
    prepared_free(s->prepared);
    s->prepared = NULL;
    session_scope scope = {.variable = resolve_bind, .parameters = give_parameters, .assign = take_output, .self = s};
    return prepared_new(in, s->syntax, &scope, &s->prepared, err);
}

static calve_status run_once(session *in, bound_statement *s, const calve_value *given, calve_result *out,
                             calve_error *err) {
    TRY(progress_check(session_progress(in), err));
    TRY(take_values(in, s, given, err));
    arena_reset(s->results);
    TRY_ALLOC(out->values = s->outputs = ARENA_NEW(s->results, calve_value, out->nvalues = s->count));
    for (size_t i = 0; i < s->count; i++) s->outputs[i] = given[i];
    sql_exprs targets = returning_targets(s->syntax);
    for (size_t i = 0; i < targets.count; i++)
        if (targets.items[i]->kind == EXPR_BIND) s->outputs[s->value_of[targets.items[i]->bind]].null = true;
    s->returned = false;
    uint64_t count = 0;
    TRY(prepared_run(s->prepared, targets.count ? &(row_sink){.rows = take_returned, .self = s} : NULL, &count, err));
    out->row_count += count;
    return CALVE_OK;
}

static calve_status run(connection *c, const calve_statement *given, arena *results, calve_result *out,
                        calve_error *err) {
    SCOPED(bound_statement_free) bound_statement *s = calloc(1, sizeof *s);
    TRY_ALLOC(s);
    s->results = results;
    TRY(parse(s, given, err));
    if (s->syntax->kind == STMT_SELECT) {
        TRY(take_values(c->session, s, given->values, err));
        return connection_open_rows(c, &s, results, out, err);
    }
    for (size_t i = 0; i < MAX(given->runs, 1); i++)
        if (run_once(c->session, s, s->count ? given->values + i * s->count : NULL, out, err) != CALVE_OK)
            return out->failed_run = i, err->code;
    return CALVE_OK;
}

static const char *hand_over(buffer *lines, arena *results) {
    const char *text = arena_copy(results, buffer_span(lines));
    buffer_clear(lines);
    return text ? text : "";
}

static calve_status run_and_settle(calve_session *owner, const calve_statement *given, calve_result *out,
                                   calve_error *err) {
    connection *c;
    TRY(connection_of(owner, &c, err));
    LOCKED(&c->lock);
    WITH_ACCESS(warehouse_access(c->warehouse));
    access_refresh(access_current());
    bool settles = given->autocommit && !session_has_pending(c->session);
    calve_status status = run(c, given, &owner->results, out, err);
    if (settles && status == CALVE_OK && session_has_pending(c->session)) status = session_commit(c->session, err);
    if (settles && status != CALVE_OK) session_rollback(c->session);
    if (status != CALVE_OK && out->rows) connection_drop_rows(out->rows), out->rows = NULL;
    out->printed = hand_over(&c->printed, &owner->results), out->notes = hand_over(&c->notes, &owner->results);
    out->pending = session_has_pending(c->session);
    return status;
}

calve_status calve_sql(calve_session *owner, const calve_statement *statement, calve_result *out, calve_error *err) {
    call_begin(owner);
    *out = (calve_result){.printed = "", .notes = ""};
    return call_end(owner, run_and_settle(owner, statement, out, err));
}
