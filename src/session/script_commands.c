/* script_commands.c: one statement or SQL*Plus command. */
#include "base/clock.h"
#include "column/declare.h"
#include "session/script_runner.h"
#include "session/work.h"

#include <inttypes.h>

static const char *const SWITCH_NAMES[SWITCH_COUNT] = {"serveroutput", "autocommit", "exitcommit", "echo",
                                                       "feedback",     "heading",    "termout",    "timing"};

static int switch_named(const char *name) {
    for (int i = 0; i < SWITCH_COUNT; i++)
        if (strcmp(SWITCH_NAMES[i], name) == 0) return i;
    return -1;
}

static calve_status give_feedback(runner *r, const sql_statement *s, uint64_t count, calve_error *err) {
    static const char *const DONE_TO_ROWS[] = {
        [STMT_SELECT] = "selected", [STMT_INSERT] = "inserted", [STMT_MULTI_INSERT] = "inserted",
        [STMT_UPDATE] = "updated",  [STMT_DELETE] = "deleted",  [STMT_MERGE] = "merged"};
    static const char *const DONE[] = {[STMT_COMMIT] = "Commit complete.",
                                       [STMT_ROLLBACK] = "Rollback complete.",
                                       [STMT_SAVEPOINT] = "Savepoint created.",
                                       [STMT_ALTER_SESSION] = "Session altered.",
                                       [STMT_BLOCK] = "PL/SQL block completed.",
                                       [STMT_CREATE_TABLE] = "Table created.",
                                       [STMT_ALTER_TABLE] = "Table altered.",
                                       [STMT_TRUNCATE] = "Table truncated.",
                                       [STMT_FLASHBACK] = "Flashback complete.",
                                       [STMT_CREATE_VIEW] = "View created.",
                                       [STMT_CREATE_DIRECTORY] = "Directory created.",
                                       [STMT_CREATE_ROUTINE] = "Routine created.",
                                       [STMT_CREATE_SEQUENCE] = "Sequence created.",
                                       [STMT_ALTER_SEQUENCE] = "Sequence altered.",
                                       [STMT_MVIEW] = "Statement processed.",
                                       [STMT_CREATE_INDEX] = "Index created.",
                                       [STMT_ALTER_INDEX] = "Index altered.",
                                       [STMT_DROP] = "Dropped.",
                                       [STMT_COMMENT] = "Comment created."};
    if (s->kind == STMT_SELECT && r->options.format != CALVE_FORMAT_TABLE) return CALVE_OK;
    if (s->kind < COUNT_OF(DONE_TO_ROWS))
        return runner_say(r, CALVE_TEXT_FEEDBACK, err, "%" PRIu64 " row%s %s.", count, count == 1 ? "" : "s",
                          DONE_TO_ROWS[s->kind]);
    if (s->kind >= COUNT_OF(DONE) || !DONE[s->kind]) return CALVE_OK;
    return runner_say(r, CALVE_TEXT_FEEDBACK, err, "%s", DONE[s->kind]);
}

static calve_status run_statement(runner *r, const sql_statement *s, calve_error *err) {
    session_scope scope = runner_scope(r);
    row_sink rows = runner_sink(r);
    uint64_t count = 0;
    double started = clock_steady_seconds();
    r->explaining = s->kind == STMT_EXPLAIN;
    r->creating_routine = s->kind == STMT_CREATE_ROUTINE;
    if (r->creating_routine) r->routine_errors.text[0] = '\0';
    TRY(session_execute(r->session, s, &scope, s->kind == STMT_SELECT ? &rows : NULL, &count, err));
    if (r->switches[SWITCH_AUTOCOMMIT] && s->kind != STMT_SELECT) TRY(session_commit(r->session, err));
    if (r->switches[SWITCH_FEEDBACK]) TRY(give_feedback(r, s, count, err));
    if (!r->switches[SWITCH_TIMING]) return CALVE_OK;
    uint64_t ms = (uint64_t)((clock_steady_seconds() - started) * 1000);
    return runner_say(r, CALVE_TEXT_FEEDBACK, err, "Elapsed: %02" PRIu64 ":%02" PRIu64 ":%02" PRIu64 ".%03" PRIu64,
                      ms / 3600000, ms / 60000 % 60, ms / 1000 % 60, ms % 1000);
}

/* Shows values, given column by column, as the result of a query. */
static calve_status show_rows(runner *r, const schema *columns, const value *values, size_t count, arena *a,
                              calve_error *err) {
    row_sink to = runner_sink(r);
    batch rows = {count, columns->count, ARENA_NEW(a, column, columns->count)};
    TRY_ALLOC(rows.columns);
    for (size_t i = 0; i < columns->count; i++)
        TRY_ALLOC(column_of_values(&columns->fields[i].type, values + i * count, count, a, &rows.columns[i]));
    TRY(to.begin(r, columns, err));
    TRY(to.rows(r, &rows, err));
    return to.end(r, err);
}

static calve_status print_binds(runner *r, const script_command *c, arena *a, calve_error *err) {
    size_t count = c->arguments.count ? c->arguments.count : r->binds.count;
    schema columns = {ARENA_NEW(a, field, count), count};
    value *values = ARENA_NEW(a, value, count);
    TRY_ALLOC(columns.fields && values);
    for (size_t i = 0; i < count; i++) {
        bind_variable *b;
        const char *name = c->arguments.count ? c->arguments.items[i] : r->binds.items[i].name;
        if (runner_find_bind(r, name, &b, err) != CALVE_OK) return sql_error_locate(c->at, err);
        columns.fields[i] = (field){.name = b->name, .type = b->type};
        values[i] = b->value;
    }
    return count ? show_rows(r, &columns, values, 1, a, err) : CALVE_OK;
}

typedef struct {
    const sql_object *name;
    arena *arena;
    schema columns;
} description;

static calve_status find_columns(session *s, void *context, calve_error *err) {
    description *d = context;
    return session_describe(s, d->name, d->arena, &d->columns, err);
}

/* Oracle's two commonest types go by their own names. */
static void describe_type(const datatype *t, buffer *out) {
    if (type_is_oracle_date(t))
        buffer_text(out, "DATE");
    else if (type_equal(t, &type_number))
        buffer_text(out, "NUMBER");
    else
        type_declare(t, out);
}

static calve_status describe(runner *r, const sql_object *name, arena *a, calve_error *err) {
    description d = {.name = name, .arena = a};
    TRY(session_atomically(r->session, find_columns, &d, err));
    size_t count = d.columns.count;
    field shown[] = {{.name = "name", .type = type_varchar2},
                     {.name = "null", .type = type_varchar2},
                     {.name = "type", .type = type_varchar2}};
    value *values = ARENA_NEW(a, value, COUNT_OF(shown) * count);
    TRY_ALLOC(values);
    SCOPED(buffer_free) buffer type = {0};
    for (size_t i = 0; i < count; i++, buffer_clear(&type)) {
        const field *f = &d.columns.fields[i];
        describe_type(&f->type, &type);
        values[i].bytes = span_of(f->name);
        values[count + i] = (value){.null = !f->required, .bytes = span_of(f->required ? "NOT NULL" : "")};
        values[2 * count + i].bytes = buffer_span(&type);
        TRY_ALLOC(!type.failed && value_keep(&type_varchar2, &values[2 * count + i], a));
    }
    return show_rows(r, &(schema){shown, COUNT_OF(shown)}, values, count, a, err);
}

static calve_status define(runner *r, const script_command *c, calve_error *err) {
    if (c->text) return runner_define(r, c->name, span_of(c->text), err);
    const substitution *named = c->name ? runner_find_substitution(r, c->name) : NULL;
    if (c->name && !(named && named->defined)) return runner_say(r, CALVE_TEXT_NOTE, err, "%s is not defined", c->name);
    for (size_t i = 0; i < r->substitutions.count; i++) {
        const substitution *v = &r->substitutions.items[i];
        if (!v->defined || (named && v != named)) continue;
        const char *shown = sql_may_hold_secret(span_of(v->name)) ? "***" : v->value.data;
        TRY(runner_say(r, CALVE_TEXT_PRINTED, err, "DEFINE %s = \"%s\"", v->name, shown));
    }
    return CALVE_OK;
}

/* With nobody to ask, a value that the variable has already is the answer. */
static calve_status accept(runner *r, const script_command *c, arena *a, calve_error *err) {
    const substitution *v = runner_find_substitution(r, c->name);
    const char *answer = c->text;
    if (r->options.ask) {
        const char *prompt = c->prompt ? c->prompt : arena_printf(a, "Enter value for %s: ", c->name);
        TRY_ALLOC(prompt);
        answer = r->options.ask(r->options.context, prompt);
        if (answer && !*answer && c->text) answer = c->text;
    } else if (v && v->defined) {
        return CALVE_OK;
    }
    if (answer) return runner_define(r, c->name, span_of(answer), err);
    return sql_error(c->at, 0, err, "there is no answer; give --define %s=VALUE", c->name);
}

static calve_status run_script(runner *r, const script_command *c, arena *a, calve_error *err) {
    for (size_t i = 0; i < c->arguments.count; i++) {
        char name[24];
        snprintf(name, sizeof name, "%zu", i + 1);
        TRY(runner_define(r, name, span_of(c->arguments.items[i]), err));
    }
    calve_status status = runner_include(r, c->text, c->beside_script, a, err);
    return status == CALVE_OK || r->ended ? status : sql_error_locate(c->at, err);
}

static calve_status show(runner *r, const script_command *c, calve_error *err) {
    int which = switch_named(c->name);
    if (which >= 0) return runner_say(r, CALVE_TEXT_PRINTED, err, "%s %s", c->name, r->switches[which] ? "ON" : "OFF");
    const char *errors = r->routine_errors.text;
    if (strcmp(c->name, "errors") == 0)
        return runner_say(r, CALVE_TEXT_FEEDBACK, err, "%s", *errors ? errors : "No errors.");
    if (strcmp(c->name, "tables") == 0)
        return sql_error(c->at, 3001, err, "there is no SHOW TABLES; use SELECT table_name FROM user_tables");
    if (strcmp(c->name, "sqlcode") == 0) return runner_say(r, CALVE_TEXT_PRINTED, err, "sqlcode %d", r->last_error);
    if (strcmp(c->name, "user") == 0)
        return runner_say(r, CALVE_TEXT_PRINTED, err, "USER is \"%s\"", session_settings(r->session)->user);
    return sql_error(c->at, 3001, err, "SHOW knows ERRORS, SQLCODE, USER and the switches of SET");
}

static calve_status set_whenever(runner *r, const script_command *c, calve_error *err) {
    script_exit how = c->exit;
    TRY_ALLOC(!how.variable || (how.variable = arena_strdup(&r->arena, how.variable)));
    r->whenever[c->os_error] = how;
    return CALVE_OK;
}

calve_status runner_carry_out(runner *r, const script_command *c, arena *a, calve_error *err) {
    if (r->switches[SWITCH_ECHO] && !r->options.ask) {
        span text = c->at.source->text;
        if (runner_must_hide(text)) text = span_of("(not shown, since it may hold a secret)");
        TRY(runner_say(r, CALVE_TEXT_FEEDBACK, err, "SQL> %.*s", SPAN_ARGS(text)));
    }
    switch (c->kind) {
    case COMMAND_STATEMENT: return run_statement(r, c->statement, err);
    case COMMAND_DEFINE: return define(r, c, err);
    case COMMAND_ACCEPT: return accept(r, c, a, err);
    case COMMAND_NEW_VALUE: return runner_watch_column(r, c->text, c->name, err);
    case COMMAND_RUN: return run_script(r, c, a, err);
    case COMMAND_PROMPT: return runner_say(r, CALVE_TEXT_PRINTED, err, "%s", c->text);
    case COMMAND_WHENEVER: return set_whenever(r, c, err);
    case COMMAND_EXIT: return runner_leave(r, &c->exit, err);
    case COMMAND_VARIABLE: return runner_declare_bind(r, c, a, err);
    case COMMAND_PRINT: return print_binds(r, c, a, err);
    case COMMAND_DESCRIBE: return describe(r, &c->object, a, err);
    case COMMAND_SHOW: return show(r, c, err);
    case COMMAND_SPOOL: return runner_spool(r, c->text, c->append, err) ? sql_error_locate(c->at, err) : CALVE_OK;
    case COMMAND_UNDEFINE:
        for (size_t i = 0; i < c->arguments.count; i++) {
            substitution *v = runner_find_substitution(r, c->arguments.items[i]);
            if (v) v->defined = false;
        }
        break;
    case COMMAND_SET:
        for (size_t i = 0; i < c->switches.count; i++)
            r->switches[switch_named(c->switches.items[i].name)] = c->switches.items[i].on;
        break;
    case COMMAND_NONE: break;
    }
    return CALVE_OK;
}
