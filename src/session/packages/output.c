/* output.c: DBMS_OUTPUT, and DBMS_XPLAN. A line goes to the session's caller as soon as it is complete. */
#include "session/packages/package.h"

#include <stdlib.h>

enum { LONGEST_LINE_BYTES = 32767 };

typedef struct {
    buffer line;
    bool disabled;
} output;

static void free_output(void *state) {
    buffer_free(&((output *)state)->line);
    free(state);
}

static calve_status output_of(const package_call *call, output **out, calve_error *err) {
    session_part *part = session_part_of(call->session, PART_OUTPUT);
    if (!part->state) TRY_ALLOC(part->state = calloc(1, sizeof(output)));
    part->release = free_output;
    *out = part->state;
    return CALVE_OK;
}

static calve_status put(package_call *call, calve_error *err) {
    output *o;
    TRY(output_of(call, &o, err));
    if (o->disabled || call->args[0].null) return CALVE_OK;
    if (o->line.size > LONGEST_LINE_BYTES) {
        buffer_clear(&o->line);
        return error_numbered(err, CALVE_ESQL, 20000, "the line has passed %d bytes; end it with NEW_LINE",
                              LONGEST_LINE_BYTES);
    }
    buffer_append(&o->line, call->args[0].bytes.data, call->args[0].bytes.size);
    return CALVE_OK;
}

static calve_status new_line(package_call *call, calve_error *err) {
    output *o;
    TRY(output_of(call, &o, err));
    span line = buffer_span(&o->line);
    bool failed = o->line.failed;
    buffer_clear(&o->line);
    TRY_ALLOC(!failed);
    return o->disabled ? CALVE_OK : session_message(call->session, MESSAGE_OUTPUT, line, err);
}

static calve_status put_line(package_call *call, calve_error *err) {
    TRY(put(call, err));
    return new_line(call, err);
}

static calve_status set_disabled(const package_call *call, bool disabled, calve_error *err) {
    output *o;
    TRY(output_of(call, &o, err));
    o->disabled = disabled;
    if (disabled) buffer_clear(&o->line);
    return CALVE_OK;
}

static calve_status enable(package_call *call, calve_error *err) { return set_disabled(call, false, err); }
static calve_status disable(package_call *call, calve_error *err) { return set_disabled(call, true, err); }

static calve_status display_plan(package_call *call, relation **out, calve_error *err) {
    field *text = ARENA_NEW(call->arena, field, 1);
    TRY_ALLOC(text);
    *text = (field){"plan_table_output", .type = type_varchar2};
    const char *rest = session_last_plan(call->session);
    if (!rest) rest = "no EXPLAIN PLAN has been run in this session";
    value *lines = NULL;
    size_t count = 0;
    for (size_t size; *rest; rest += size + (rest[size] == '\n')) {
        value *line = ARENA_PUSH(call->arena, lines, count);
        TRY_ALLOC(line);
        size = strcspn(rest, "\n");
        *line = (value){.null = size == 0, .bytes = {rest, size}};
    }
    TRY_ALLOC(*out = relation_of_values("dbms_xplan.display", &(schema){text, 1}, lines, count, call->arena));
    return CALVE_OK;
}

const package_routine dbms_output[] = {
    {"dbms_output.put_line", PACKAGE_PARAMETERS(REQUIRED("a", varchar2)), .run = put_line},
    {"dbms_output.put", PACKAGE_PARAMETERS(REQUIRED("a", varchar2)), .run = put},
    {"dbms_output.new_line", .run = new_line},
    {"dbms_output.enable", PACKAGE_PARAMETERS(OPTIONAL("buffer_size", integer)), .run = enable},
    {"dbms_output.disable", .run = disable},
    {"dbms_xplan.display",
     PACKAGE_PARAMETERS(OPTIONAL("table_name", varchar2), OPTIONAL("statement_id", varchar2),
                        OPTIONAL("format", varchar2)),
     .rows = display_plan},
    {0},
};
