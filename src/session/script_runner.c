/* script_runner.c: the course of a script: its files, what follows an error, and its end. */
#include "session/script_runner.h"

#include "column/ascii.h"
#include "sql/lexer.h"

#include <fcntl.h>
#include <unistd.h>

enum { MOST_NESTED_FILES = 20, READ_BYTES = 64 * KIB };

calve_status runner_open(runner *r, session_options where, const calve_script_options *options, calve_error *err) {
    script_exit on_error = {.leaves = !options->ask};
    *r = (runner){.options = *options,
                  .progress = where.progress,
                  .reading = {.lookup = runner_lookup, .context = r},
                  .switches = {[SWITCH_SERVEROUTPUT] = true,
                               [SWITCH_EXITCOMMIT] = true,
                               [SWITCH_FEEDBACK] = true,
                               [SWITCH_HEADING] = true,
                               [SWITCH_TERMOUT] = true},
                  .whenever = {on_error, on_error},
                  .exit_status = -1};
    if (options->format > CALVE_FORMAT_JSON) return error_set(err, CALVE_EUSAGE, "there is no such output format");
    TRY_ALLOC(r->fed = script_new(NULL, &r->reading));
    where.message = runner_take_message, where.self = r;
    return session_open(&where, &r->session, err);
}

void runner_close(runner *r) {
    session_close(r->session);
    script_free(r->fed);
    if (r->spool) fclose(r->spool);
    result_text_free(&r->result);
    for (size_t i = 0; i < r->substitutions.count; i++) buffer_free(&r->substitutions.items[i].value);
    for (size_t i = 0; i < r->binds.count; i++) buffer_free(&r->binds.items[i].bytes);
    arena_free(&r->arena);
}

bool runner_must_hide(span statement) {
    for (token t = token_next_code(statement, 0); t.kind != TOKEN_END;) {
        token next = token_next_code(statement, token_end(t));
        if (token_is(statement, t, "CONN|CONNECT") && !token_is(statement, next, "BY")) return true;
        t = next;
    }
    for (span rest = statement; rest.size; span_skip(&rest, 1))
        if (ascii_take_word(&rest, "credential")) return true;
    return sql_may_hold_secret(statement);
}

/* Ending */

static calve_status status_in_variable(runner *r, const script_exit *how, int64_t *out, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const datatype *type = &type_varchar2;
    value v = {.null = true};
    if (how->status_from == EXIT_WITH_BIND) {
        bind_variable *b;
        TRY(runner_find_bind(r, how->variable, &b, err));
        type = &b->type, v = b->value;
    } else {
        const substitution *s = runner_find_substitution(r, how->variable);
        if (s && s->defined) v = (value){.bytes = buffer_span(&s->value)};
    }
    TRY(runner_convert(r, type, v, &type_integer, &a, &v, err));
    *out = v.integer;
    return v.null ? error_set(err, CALVE_ESQL, "the exit status %s has no value", how->variable) : CALVE_OK;
}

/* A status has eight bits, and one that was not zero must not become zero. */
static calve_status exit_status_of(runner *r, const script_exit *how, int *out, calve_error *err) {
    int64_t status = how->status_from == EXIT_WITH_ERROR_CODE ? r->last_error : how->status;
    if (how->variable) TRY(status_in_variable(r, how, &status, err));
    *out = !how->status_said ? -1 : (uint8_t)status ? (uint8_t)status : status != 0;
    return CALVE_OK;
}

static calve_status end_script(runner *r, const script_exit *how, bool commits, calve_error *err) {
    int asked = -1;
    calve_status status = exit_status_of(r, how, &asked, err);
    if (status == CALVE_OK) status = runner_spool(r, NULL, false, err);
    if (status == CALVE_OK && commits && session_has_pending(r->session)) status = progress_check(r->progress, err);
    if (status == CALVE_OK && commits) status = session_commit(r->session, err);
    session_rollback(r->session);
    r->ended = true;
    r->exit_status = status == CALVE_OK ? asked : -1;
    return status;
}

calve_status runner_leave(runner *r, const script_exit *how, calve_error *err) {
    bool commits = how->pending == PENDING_UNSAID ? r->switches[SWITCH_EXITCOMMIT] : how->pending == PENDING_COMMIT;
    return end_script(r, how, commits, err);
}

/* Errors */

static calve_status report(runner *r, const calve_error *failure, calve_error *err) {
    if (!failure->number) return runner_say(r, CALVE_TEXT_ERROR, err, "calve: %s", failure->text);
    return runner_say(r, CALVE_TEXT_ERROR, err, "ORA-%05d: %s", failure->number, failure->text);
}

static calve_status give_up(runner *r, calve_error *err) {
    session_rollback(r->session);
    r->ended = true;
    return err->code;
}

/* Gives CALVE_OK if the script goes on after the error in `err`. */
static calve_status handle_error(runner *r, bool of_system, calve_error *err) {
    const calve_error failure = *err;
    const script_exit *how = &r->whenever[of_system];
    if (r->ended) return failure.code;
    runner_drop_result(r);
    r->last_error = failure.number ? failure.number : 1;
    if (failure.code == CALVE_ECANCELED) return r->options.ask ? failure.code : give_up(r, err);
    if (failure.code == CALVE_EUNSURE) return give_up(r, err);
    if (how->leaves) {
        if (end_script(r, how, how->pending == PENDING_COMMIT, err) == CALVE_OK) return *err = failure, failure.code;
        calve_error ignored;
        return report(r, &failure, &ignored) ? failure.code : err->code;
    }
    if (how->pending == PENDING_ROLLBACK) session_rollback(r->session);
    calve_status status = report(r, &failure, err);
    if (status == CALVE_OK && how->pending == PENDING_COMMIT) status = session_commit(r->session, err);
    return status == CALVE_OK ? CALVE_OK : give_up(r, err);
}

/* Running */

static calve_status run_commands(runner *r, script *reader, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    for (; !r->ended; arena_reset(&a)) {
        script_command c = {0};
        calve_status status = script_next(reader, &a, &c, err);
        if (status == CALVE_OK && c.kind == COMMAND_NONE) break;
        if (progress_check(r->progress, err) != CALVE_OK) status = CALVE_ECANCELED;
        if (status == CALVE_OK) status = runner_carry_out(r, &c, &a, err);
        progress_restart(r->progress, 0);
        bool of_system = status != CALVE_ESQL && (c.kind == COMMAND_RUN || c.kind == COMMAND_SPOOL);
        if (status != CALVE_OK) TRY(handle_error(r, of_system, err));
    }
    return CALVE_OK;
}

static calve_status run_descriptor(runner *r, int fd, script *reader, char *bytes, calve_error *err) {
    for (ssize_t size = 1; size && !r->ended;) {
        if ((size = read(fd, bytes, READ_BYTES)) < 0) return error_from_errno(err, "reading %s", r->file);
        TRY(script_feed(reader, (span){bytes, (size_t)size}, err));
        if (size == 0) script_end(reader);
        TRY(run_commands(r, reader, err));
    }
    return CALVE_OK;
}

calve_status runner_include(runner *r, const char *path, bool beside_script, arena *a, calve_error *err) {
    if (r->depth == MOST_NESTED_FILES)
        return error_set(err, CALVE_ESQL, "scripts may run each other at most %d deep", MOST_NESTED_FILES);
    const char *outer = r->file, *slash = beside_script && outer && *path != '/' ? strrchr(outer, '/') : NULL;
    if (slash) TRY_ALLOC(path = arena_printf(a, "%.*s/%s", (int)(slash - outer), outer, path));
    const char *extended = path_with_extension(path, ".sql", a);
    char *bytes = arena_alloc(a, READ_BYTES);
    TRY_ALLOC(extended && bytes);
    if (access(extended, F_OK) == 0) path = extended;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return error_from_errno(err, "opening %s", path);
    script *reader = script_new(path, &r->reading);
    r->file = path, r->depth++;
    calve_status status = reader ? run_descriptor(r, fd, reader, bytes, err) : error_no_memory(err);
    r->file = outer, r->depth--;
    script_free(reader);
    close(fd);
    return status;
}

/* Where a person is typing, an interruption has unwound the files and stops here. */
static calve_status settle(runner *r, calve_status status, calve_error *err) {
    if (status == CALVE_ECANCELED && !r->ended && r->options.ask) {
        r->progress->canceled = false;
        script_discard(r->fed);
        status = report(r, &(calve_error){.number = 1013, .text = "the statement was interrupted"}, err);
    }
    return status == CALVE_OK ? CALVE_OK : give_up(r, err);
}

calve_status runner_feed(runner *r, span text, calve_error *err) {
    if (r->ended) return CALVE_OK;
    calve_status status = script_feed(r->fed, text, err);
    return settle(r, status == CALVE_OK ? run_commands(r, r->fed, err) : status, err);
}

calve_status runner_run_file(runner *r, const char *path, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    return r->ended ? CALVE_OK : settle(r, runner_include(r, path, false, &a, err), err);
}

calve_status runner_finish(runner *r, calve_error *err) {
    script_end(r->fed);
    TRY(settle(r, run_commands(r, r->fed, err), err));
    return r->ended ? CALVE_OK : runner_leave(r, &(script_exit){.leaves = true}, err);
}
