/* script_output.c: where a script's text goes: to the caller, and to the file of SPOOL. */
#include "session/script_runner.h"

#include "bind/eval.h"

#include <stdarg.h>
#include <stdlib.h>

enum { WRITE_BYTES = 64 * KIB };

static calve_status write_text(runner *r, calve_text_kind kind, span text, calve_error *err) {
    bool is_result = kind == CALVE_TEXT_ROWS || kind == CALVE_TEXT_PRINTED;
    bool spooled = r->spool && (is_result || r->options.format == CALVE_FORMAT_TABLE);
    if (spooled && fwrite(text.data, 1, text.size, r->spool) < text.size)
        return error_from_errno(err, "writing %s", r->spool_path);
    bool muted = !r->switches[SWITCH_TERMOUT] && (is_result || kind == CALVE_TEXT_FEEDBACK);
    if (muted || !r->options.write || r->options.write(r->options.context, kind, text.data, text.size)) return CALVE_OK;
    return error_set(err, CALVE_EIO, "the script's output could not be written");
}

calve_status runner_say(runner *r, calve_text_kind kind, calve_error *err, const char *format, ...) {
    char brief[128], *line = brief; /* so that telling of a commit cannot fail for lack of memory */
    va_list args;
    va_start(args, format);
    int size = vsnprintf(brief, sizeof brief, format, args);
    va_end(args);
    va_start(args, format);
    if (size >= (int)sizeof brief) size = vasprintf(&line, format, args);
    va_end(args);
    TRY_ALLOC(size >= 0);
    line[size] = '\n';
    calve_status status = write_text(r, kind, (span){line, (size_t)size + 1}, err);
    if (line != brief) free(line);
    return status;
}

calve_status runner_take_message(void *self, message_kind kind, span line, calve_error *err) {
    runner *r = self;
    if (kind == MESSAGE_NOTE && r->creating_routine)
        snprintf(r->routine_errors.text, sizeof r->routine_errors.text, "%.*s", SPAN_ARGS(line));
    if (kind == MESSAGE_OUTPUT && !r->switches[SWITCH_SERVEROUTPUT] && !r->explaining) return CALVE_OK;
    return runner_say(r, kind == MESSAGE_OUTPUT ? CALVE_TEXT_PRINTED : CALVE_TEXT_NOTE, err, "%.*s", SPAN_ARGS(line));
}

static calve_status write_result(runner *r, calve_error *err) {
    span text = buffer_span(&r->result.text);
    if (!text.size) return CALVE_OK;
    r->result.text.size = 0;
    r->line_open = text.data[text.size - 1] != '\n';
    return write_text(r, CALVE_TEXT_ROWS, text, err);
}

void runner_drop_result(runner *r) {
    calve_error ignored;
    if (r->line_open && write_text(r, CALVE_TEXT_ROWS, span_of("\n"), &ignored) == CALVE_OK) r->line_open = false;
    result_text_free(&r->result);
    r->result = (result_text){0};
}

static calve_status begin_rows(void *self, const schema *columns, calve_error *err) {
    runner *r = self;
    runner_drop_result(r);
    r->result = (result_text){.format = r->options.format, .heading = r->switches[SWITCH_HEADING], .columns = columns};
    return result_text_begin(&r->result, err);
}

/* A table shows dates by the session's masks, once those have been set. */
static calve_status apply_masks(runner *r, batch *rows, arena *a, calve_error *err) {
    eval_context cx = {.settings = session_settings(r->session), .arena = a};
    const batch given = *rows;
    TRY_ALLOC(rows->columns = ARENA_NEW(a, column, given.count));
    for (size_t i = 0; i < given.count; i++) {
        const datatype *t = &r->result.columns->fields[i].type;
        rows->columns[i] = given.columns[i];
        if (type_family_of(t) != FAMILY_DATETIME || !settings_mask_of(cx.settings, t)) continue;
        const bound *e = bound_column(i, t, NULL, (sql_place){0}, a);
        TRY_ALLOC(e);
        TRY(bind_assign(e, &type_varchar2, a, &e, err));
        TRY(eval_column(&cx, e, &given, &rows->columns[i], err));
    }
    return CALVE_OK;
}

static calve_status take_rows(void *self, const batch *rows, calve_error *err) {
    runner *r = self;
    TRY(progress_check(r->progress, err));
    TRY(runner_take_new_values(r, r->result.columns, rows, err));
    SCOPED(arena_free) arena a = {0};
    batch shown = *rows;
    if (r->options.format == CALVE_FORMAT_TABLE && rows->rows) TRY(apply_masks(r, &shown, &a, err));
    TRY(result_text_add(&r->result, &shown, err));
    return r->result.text.size >= WRITE_BYTES ? write_result(r, err) : CALVE_OK;
}

static calve_status end_rows(void *self, calve_error *err) {
    runner *r = self;
    if (!r->result.rows) TRY(runner_take_new_values(r, r->result.columns, &(batch){0}, err));
    TRY(result_text_end(&r->result, err));
    return write_result(r, err);
}

row_sink runner_sink(runner *r) { return (row_sink){begin_rows, take_rows, end_rows, r}; }

const char *path_with_extension(const char *path, const char *extension, arena *a) {
    const char *slash = strrchr(path, '/');
    bool complete = strchr(slash ? slash : path, '.') || strncmp(path, "/dev/", 5) == 0;
    return arena_printf(a, "%s%s", path, complete ? "" : extension);
}

calve_status runner_spool(runner *r, const char *path, bool append, calve_error *err) {
    FILE *before = r->spool;
    r->spool = NULL;
    if (before && fclose(before) != 0) return error_from_errno(err, "writing %s", r->spool_path);
    if (!path) return CALVE_OK;
    TRY_ALLOC(r->spool_path = path_with_extension(path, ".lst", &r->arena));
    r->spool = fopen(r->spool_path, append ? "ae" : "we");
    return r->spool ? CALVE_OK : error_from_errno(err, "opening %s", r->spool_path);
}
