/* exceptions.c: raising and handling exceptions, and what a handler can learn of one. */
#include "session/plsql/compile.h"

#include <stdio.h>
#include <stdlib.h>

enum { USER_DEFINED = 6510, NO_DATA_FOUND = 1403, UNNUMBERED = 20000, MOST_BACKTRACE_BYTES = 2000 };

static const struct {
    const char *name;
    int number;
    const char *message;
} predefined[] = {
    {"dup_val_on_index", 1, "unique constraint violated"},
    {"timeout_on_resource", 51, "timeout occurred while waiting for a resource"},
    {"invalid_cursor", 1001, "invalid cursor"},
    {"not_logged_on", 1012, "not logged on"},
    {"login_denied", 1017, "logon denied"},
    {"no_data_found", 1403, "no data found"},
    {"sys_invalid_rowid", 1410, "invalid ROWID"},
    {"too_many_rows", 1422, "exact fetch returns more than requested number of rows"},
    {"zero_divide", 1476, "divisor is equal to zero"},
    {"invalid_number", 1722, "invalid number"},
    {"storage_error", 6500, "storage error"},
    {"program_error", 6501, "program error"},
    {"value_error", 6502, "numeric or value error"},
    {"rowtype_mismatch", 6504, "the types of the result do not match"},
    {"cursor_already_open", 6511, "cursor already open"},
    {"access_into_null", 6530, "reference to uninitialized composite"},
    {"collection_is_null", 6531, "reference to uninitialized collection"},
    {"subscript_outside_limit", 6532, "subscript outside of limit"},
    {"subscript_beyond_count", 6533, "subscript beyond count"},
    {"case_not_found", 6592, "CASE not found while executing CASE statement"},
};

static const char *usual_message(int64_t number) {
    for (size_t i = 0; i < COUNT_OF(predefined); i++)
        if (predefined[i].number == number) return predefined[i].message;
    return "";
}

int pl_error_number(const calve_error *err) { return err->number ? err->number : UNNUMBERED; }

void pl_failure_free(pl_failure *f) {
    buffer_free(&f->message);
    buffer_free(&f->backtrace);
}

static void begin_failure(pl_machine *m, const pl_symbol *declared, span message) {
    m->failing = true, m->failed_in = NULL;
    m->failure.declared = declared;
    buffer_clear(&m->failure.backtrace);
    buffer_clear(&m->failure.message);
    buffer_append(&m->failure.message, message.data, message.size);
}

static void add_to_backtrace(buffer *b, sql_place at, bool is_stored) {
    if (b->size > MOST_BACKTRACE_BYTES) return;
    buffer_text(b, "ORA-06512: at ");
    if (is_stored) buffer_printf(b, "\"%s\", ", at.source->name);
    buffer_printf(b, "line %u\n", sql_position_of(at).line);
}

static void add_caller(sql_place at, calve_error *err) {
    enum { LINE_BYTES = 200 };
    size_t size = strlen(err->text);
    const char *name = at.source->name ? at.source->name : "";
    if (size + LINE_BYTES >= sizeof err->text) return;
    snprintf(err->text + size, LINE_BYTES, "\ncalled from %s%sline %u", name, *name ? " " : "",
             sql_position_of(at).line);
}

static bool is_in_stored(const pl_machine *m, sql_place at) {
    const pl_program *p = m->stored;
    while (p && at.source != &p->source) p = p->next;
    return p != NULL;
}

calve_status pl_failed_at(pl_machine *m, sql_place at, calve_error *err) {
    if (m->failing && m->failed_in == m->frame) return err->code;
    if (!sql_error_has_place(err)) {
        if (!m->failing) begin_failure(m, NULL, span_of(err->text));
        sql_error_locate(at, err);
    } else if (m->failing) {
        add_caller(at, err);
    } else {
        begin_failure(m, NULL, sql_error_message(err));
    }
    m->failed_in = m->frame;
    add_to_backtrace(&m->failure.backtrace, at, is_in_stored(m, at));
    return err->code;
}

calve_status pl_failed_elsewhere(pl_machine *m, calve_error *err) {
    if (!m->failing) begin_failure(m, NULL, sql_error_message(err));
    return err->code;
}

/* An exception is known by its number or, if it has none, by its declaration. */
typedef struct {
    int number;
    const pl_symbol *declared;
} exception;

static calve_status find_exception(const pl_compiler *c, const sql_expr *name, exception *out, calve_error *err) {
    const pl_symbol *s = pl_look_up_kind(c, name->path, SYMBOL_EXCEPTION);
    if (s) return *out = (exception){.declared = s}, CALVE_OK;
    for (size_t i = 0; i < COUNT_OF(predefined); i++)
        if (sql_path_is(name->path, predefined[i].name))
            return *out = (exception){predefined[i].number, NULL}, CALVE_OK;
    return pl_compile_error(name->at, err, "%.*s is not declared as an exception", SPAN_ARGS(sql_text(name->at)));
}

static int number_of(exception e) { return e.declared ? e.declared->number : e.number; }

typedef struct {
    pl_step base;
    exception exception;
} raise_step;

static calve_status run_raise(pl_machine *m, const pl_step *self, calve_error *err) {
    exception e = ((const raise_step *)self)->exception;
    int number = number_of(e);
    begin_failure(m, number ? NULL : e.declared, span_of(usual_message(number)));
    if (!e.declared) return pl_error(err, number, "%s", usual_message(number));
    return pl_error(err, number ? number : USER_DEFINED, "the exception %s was raised and not handled",
                    e.declared->name);
}

static calve_status run_raise_again(pl_machine *m, const pl_step *self, calve_error *err) {
    const pl_failure *f = &m->caught->failure;
    begin_failure(m, f->declared, buffer_span(&f->message));
    buffer_append(&m->failure.backtrace, f->backtrace.data, f->backtrace.size);
    add_to_backtrace(&m->failure.backtrace, self->at, is_in_stored(m, self->at));
    m->failed_in = m->frame;
    *err = m->caught->error;
    return err->code;
}

calve_status pl_compile_raise(const pl_compiler *c, const pl_statement *syntax, pl_step **out, calve_error *err) {
    PL_NEW_STEP(c, raise_step, s, syntax->exception ? run_raise : run_raise_again, syntax->at);
    *out = &s->base;
    return syntax->exception ? find_exception(c, syntax->exception, &s->exception, err) : CALVE_OK;
}

struct pl_handlers {
    exception *exceptions;
    size_t count; /* 0 for OTHERS */
    const pl_step *body;
    const pl_handlers *next;
};

calve_status pl_compile_handlers(const pl_compiler *c, const pl_block *syntax, const pl_handlers **out,
                                 calve_error *err) {
    for (size_t i = 0; i < syntax->handlers.count; i++) {
        sql_exprs names = syntax->handlers.items[i].exceptions;
        pl_handlers *h = ARENA_NEW(c->arena, pl_handlers, 1);
        TRY_ALLOC(h && (h->exceptions = ARENA_NEW(c->arena, exception, names.count)));
        for (; h->count < names.count; h->count++)
            TRY(find_exception(c, names.items[h->count], &h->exceptions[h->count], err));
        TRY(pl_compile_steps(c, syntax->handlers.items[i].body, &h->body, err));
        *out = h, out = &h->next;
    }
    return CALVE_OK;
}

static bool handles(const pl_handlers *h, const pl_failure *f, const calve_error *err) {
    for (size_t i = 0; i < h->count; i++) {
        int number = number_of(h->exceptions[i]);
        if (number ? number == err->number : h->exceptions[i].declared == f->declared) return true;
    }
    return h->count == 0;
}

calve_status pl_handle(pl_machine *m, const pl_handlers *h, calve_error *err) {
    while (h && !handles(h, &m->failure, err)) h = h->next;
    if (!h || !pl_can_catch(err->code)) return err->code;
    const pl_caught *outer = m->caught;
    pl_caught caught = {*err, m->failure};
    m->failure = (pl_failure){0}, m->failing = false, m->caught = &caught;
    calve_status status = pl_run(m, h->body, err);
    m->caught = outer;
    pl_failure_free(&caught.failure);
    return status;
}

static pl_machine *machine_of(const package_call *call) { return session_part_of(call->session, PART_PLSQL)->state; }

static calve_status give_text(package_call *call, int64_t number, span message, const char *end, calve_error *err) {
    const char *text = arena_printf(call->arena, "ORA-%05lld: %.*s%s", (long long)number, SPAN_ARGS(message), end);
    TRY_ALLOC(text);
    call->result = package_text(text);
    return CALVE_OK;
}

static calve_status sqlcode(package_call *call, calve_error *err) {
    (void)err;
    const pl_caught *c = machine_of(call)->caught;
    int number = c ? pl_error_number(&c->error) : 0;
    call->result = (value){.integer = c && c->failure.declared ? 1 : number == NO_DATA_FOUND ? 100 : -number};
    return CALVE_OK;
}

static calve_status message_of_code(package_call *call, int64_t code, calve_error *err) {
    if (code == 0) return call->result = package_text("ORA-0000: normal, successful completion"), CALVE_OK;
    if (code > 0 && code != 100) return call->result = package_text("User-Defined Exception"), CALVE_OK;
    int64_t number = code == 100 ? NO_DATA_FOUND : -MAX(code, -INT32_MAX);
    return give_text(call, number, span_of(usual_message(number)), "", err);
}

static calve_status sqlerrm(package_call *call, calve_error *err) {
    const pl_caught *c = machine_of(call)->caught;
    if (!c || c->failure.declared) return message_of_code(call, c != NULL, err);
    return give_text(call, pl_error_number(&c->error), buffer_span(&c->failure.message), "", err);
}

static calve_status sqlerrm_of(package_call *call, calve_error *err) {
    const pl_caught *c = machine_of(call)->caught;
    if (call->args[0].null) return CALVE_OK;
    if (c && call->args[0].integer == -pl_error_number(&c->error)) return sqlerrm(call, err);
    return message_of_code(call, call->args[0].integer, err);
}

static calve_status error_stack(package_call *call, calve_error *err) {
    const pl_caught *c = machine_of(call)->caught;
    if (!c) return CALVE_OK;
    span message = c->failure.declared ? span_of("unhandled user-defined exception") : buffer_span(&c->failure.message);
    return give_text(call, pl_error_number(&c->error), message, "\n", err);
}

static calve_status error_backtrace(package_call *call, calve_error *err) {
    (void)err;
    const pl_caught *c = machine_of(call)->caught;
    if (c) call->result = (value){.bytes = buffer_span(&c->failure.backtrace)};
    return CALVE_OK;
}

static calve_status raise_application_error(package_call *call, calve_error *err) {
    int64_t code = call->args[0].null ? 0 : call->args[0].integer;
    span message = package_span(call->args[1]);
    if (code > -20000 || code < -20999)
        return pl_error(err, 21000, "the number given to RAISE_APPLICATION_ERROR must be from -20999 to -20000");
    pl_machine *m = machine_of(call);
    begin_failure(m, NULL, message);
    if (m->caught && package_is_true(call->args[2]))
        buffer_printf(&m->failure.message, "\nORA-%05d: %.*s", pl_error_number(&m->caught->error),
                      SPAN_ARGS(buffer_span(&m->caught->failure.message)));
    return pl_error(err, (int)-code, "%.*s", SPAN_ARGS(buffer_span(&m->failure.message)));
}

const package_routine exception_routines[] = {
    {"sqlcode", NULL, &type_integer, .run = sqlcode},
    {"sqlerrm", NULL, &type_varchar2, .run = sqlerrm},
    {"sqlerrm", PACKAGE_PARAMETERS(REQUIRED("code_in", integer)), &type_varchar2, .run = sqlerrm_of},
    {"raise_application_error",
     PACKAGE_PARAMETERS(REQUIRED("num", integer), REQUIRED("msg", varchar2),
                        {"keeperrorstack", .type = &type_boolean, "FALSE"}),
     .run = raise_application_error},
    {"dbms_utility.format_error_stack", NULL, &type_varchar2, .run = error_stack},
    {"dbms_utility.format_error_backtrace", NULL, &type_varchar2, .run = error_backtrace},
    {0},
};
