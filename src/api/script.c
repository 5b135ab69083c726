/* script.c: running scripts. */
#include "api/handle.h"
#include "session/script_runner.h"

#include <stdlib.h>
#include <unistd.h>

struct calve_script {
    calve_session *owner;
    runner runner;
};

calve_status calve_script_open(calve_session *owner, const calve_script_options *options, calve_script **out,
                               calve_error *err) {
    calve_script *s = malloc(sizeof *s);
    TRY_ALLOC(s);
    s->owner = owner;
    session_options where = {
        .warehouse = owner->warehouse, .progress = &owner->progress, .budget = owner->budget, .schema = owner->schema};
    if (runner_open(&s->runner, where, options, err) != CALVE_OK) return calve_script_close(s), err->code;
    *out = s;
    return CALVE_OK;
}

void calve_script_close(calve_script *s) {
    if (!s || s->owner->process != getpid()) return;
    WITH_ACCESS(warehouse_access(s->owner->warehouse));
    runner_close(&s->runner);
    free(s);
}

calve_status calve_script_define(calve_script *s, const char *name, const char *text, calve_error *err) {
    static const char NAME_CHARACTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    if (*name && !name[strspn(name, NAME_CHARACTERS)]) return runner_define(&s->runner, name, span_of(text), err);
    return error_set(err, CALVE_EUSAGE, "%s is no name for a variable; use letters, digits and _",
                     error_quote(span_of(name)).text);
}

calve_status calve_script_feed(calve_script *s, const char *text, size_t size, calve_error *err) {
    call_begin(s->owner);
    return call_end(s->owner, runner_feed(&s->runner, (span){text, size}, err));
}

calve_status calve_script_run_file(calve_script *s, const char *path, calve_error *err) {
    call_begin(s->owner);
    return call_end(s->owner, runner_run_file(&s->runner, path, err));
}

calve_status calve_script_finish(calve_script *s, calve_error *err) {
    call_begin(s->owner);
    return call_end(s->owner, runner_finish(&s->runner, err));
}

void calve_script_discard(calve_script *s) {
    script_discard(s->runner.fed);
    s->owner->progress.canceled = false;
}

calve_script_state calve_script_get_state(const calve_script *s) {
    return (calve_script_state){script_is_midway(s->runner.fed), s->runner.ended, s->runner.exit_status};
}

bool calve_may_hold_secret(const char *statement) { return runner_must_hide(span_of(statement)); }
