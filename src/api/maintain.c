/* maintain.c: keeping a table in shape, and checking it. */
#include "table/maintenance/maintain.h"
#include "api/handle.h"
#include "base/clock.h"
#include "table/maintenance/verify.h"

static calve_status maintain(calve_session *s, const char *text, const calve_maintain_options *options,
                             calve_maintain_report *out, calve_error *err) {
    double started = clock_steady_seconds();
    const workspace space = call_workspace(s);
    qualified_name name;
    *out = (calve_maintain_report){0};
    TRY(call_table_name(s, text, &name, err));
    const char *shown = arena_printf(&s->results, "%s.%s", NAME_ARGS(name));
    TRY_ALLOC(shown);
    calve_status status = maintain_table(s->warehouse, &space, name, options, out, err);
    out->table = shown;
    out->seconds = clock_steady_seconds() - started;
    return status;
}

calve_status calve_maintain(calve_session *session, const char *table_name, const calve_maintain_options *options,
                            calve_maintain_report *out, calve_error *err) {
    call_begin(session);
    return call_end(session, maintain(session, table_name, options, out, err));
}

typedef struct {
    const char *table_name;
    const calve_verify_options *options;
    calve_verify_report *out;
} verification;

static calve_status verify(calve_session *s, transaction *tx, void *context, calve_error *err) {
    const verification *v = context;
    const workspace space = call_workspace(s);
    qualified_name name;
    table *t;
    TRY(call_table_name(s, v->table_name, &name, err));
    TRY(transaction_open_table(tx, name, &t, err));
    TRY(verify_table(&space, t, v->options, &s->results, v->out, err));
    TRY_ALLOC(v->out->table = arena_printf(&s->results, "%s.%s", NAME_ARGS(name)));
    return CALVE_OK;
}

calve_status calve_verify(calve_session *session, const char *table_name, const calve_verify_options *options,
                          calve_verify_report *out, calve_error *err) {
    return call_in_transaction(session, verify, &(verification){table_name, options, out}, err);
}
