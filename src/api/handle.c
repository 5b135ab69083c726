#include "api/handle.h"

#include "column/terms.h"
#include "session/constraints/condition.h"
#include "table/shards/registry.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

const char *calve_version(void) { return CALVE_VERSION; }

bool calve_parse_size(const char *text, size_t *bytes) {
    static const char UNITS[] = "kmgt";
    char *unit;
    double size = strtod(text, &unit);
    unit += *unit == ' ';
    const char *power = *unit ? strchr(UNITS, *unit | 0x20) : NULL;
    if (power) size *= (double)(UINT64_C(1) << 10 * (power - UNITS + 1)), unit++;
    if (!(size >= 1 && size < 1e18)) return false;
    *bytes = (size_t)size;
    return !*unit || strcasecmp(unit, "b") == 0 || (power && strcasecmp(unit, "ib") == 0);
}

static calve_status not_a_name(const char *text, calve_error *err) {
    return error_set(err, CALVE_EUSAGE, "%s is not a name of the form [SCHEMA.]TABLE[@CATALOG]",
                     error_quote(span_of(text)).text);
}

/* Reads one name, in double quotes or up to the next dot or at sign. */
static calve_status read_name(const char *text, const char **at, arena *a, const char **out, calve_error *err) {
    bool in_quotes = **at == '"';
    const char *start = *at + in_quotes;
    size_t size = strcspn(start, in_quotes ? "\"" : ".@\"");
    if (size == 0 || (start[size] == '"') != in_quotes) return not_a_name(text, err);
    TRY_ALLOC(*out = name_stored((span){start, size}, in_quotes, a));
    *at = start + size + in_quotes;
    return CALVE_OK;
}

calve_status call_table_name(calve_session *session, const char *text, qualified_name *out, calve_error *err) {
    const char *at = text;
    out->schema = session->schema;
    TRY(read_name(text, &at, &session->results, &out->name, err));
    if (*at == '.') {
        at++;
        out->schema = out->name;
        TRY(read_name(text, &at, &session->results, &out->name, err));
    }
    const char *catalog_name = schema_catalog(session->schema);
    if (*at == '@') {
        at++;
        TRY(read_name(text, &at, &session->results, &catalog_name, err));
    }
    if (*at) return not_a_name(text, err);
    if (catalog_name) TRY(warehouse_check_catalog(session->warehouse, catalog_name, err));
    TRY_ALLOC(out->schema = schema_within(out->schema, catalog_name, &session->results));
    return CALVE_OK;
}

calve_status call_catalog_name(const char *text, arena *a, const char **out, calve_error *err) {
    const char *at = text ? text : "";
    calve_status status = read_name(at, &at, a, out, err);
    if (status == CALVE_ENOMEM || (status == CALVE_OK && !*at)) return status;
    return error_set(err, CALVE_EUSAGE, "%s is not a catalog's name", error_quote(span_of(text ? text : "")).text);
}

static calve_status use_catalog(calve_session *s, const char *text, calve_error *err) {
    if (!text) text = getenv("CALVE_CATALOG");
    if (!text || !*text) return CALVE_OK;
    const char *name;
    TRY(call_catalog_name(text, &s->arena, &name, err));
    TRY_ALLOC(s->schema = schema_within(s->schema, name, &s->arena));
    return CALVE_OK;
}

calve_status call_open_warehouse(calve_session *s, const char *folder, warehouse **out, calve_error *err) {
    TRY(warehouse_open(folder, &s->progress.canceled, out, err));
    access_limit_memory(warehouse_access(*out), budget_transfer_bytes(&s->budget));
    warehouse_lend_binder(*out, condition_bind);
    return s->shard ? warehouse_act_as_shard(*out, s->shard, err) : CALVE_OK;
}

static calve_status start(calve_session *s, const calve_options *o, calve_error *err) {
    const char *folder = o->warehouse ? o->warehouse : getenv("CALVE_WAREHOUSE"), *at = o->schema;
    TRY(budget_divide(o->memory_bytes, o->threads, &s->budget, err));
    if (at) TRY(read_name(o->schema, &at, &s->arena, &s->schema, err));
    if (at && *at)
        return error_set(err, CALVE_EUSAGE, "%s is not a schema's name", error_quote(span_of(o->schema)).text);
    TRY(use_catalog(s, o->catalog, err));
    s->on_progress = o->on_progress, s->context = o->context;
    if ((at = o->shard)) TRY(read_name(o->shard, &at, &s->arena, &s->shard, err));
    if (at && *at) return error_set(err, CALVE_EUSAGE, "%s is not a shard's name", error_quote(span_of(o->shard)).text);
    return call_open_warehouse(s, folder && *folder ? folder : "warehouse", &s->warehouse, err);
}

calve_status calve_open(const calve_options *options, calve_session **out, calve_error *err) {
    calve_session *s = calloc(1, sizeof *s);
    TRY_ALLOC(s);
    s->schema = DEFAULT_SCHEMA, s->process = getpid();
    if (start(s, options, err) != CALVE_OK) return calve_close(s), err->code;
    *out = s;
    return CALVE_OK;
}

void calve_close(calve_session *session) {
    if (!session || session->process != getpid()) return;
    calve_plan_abandon(session);
    connection_close(session->connection);
    warehouse_close(session->warehouse);
    arena_free(&session->results);
    arena_free(&session->arena);
    free(session);
}

void calve_cancel(calve_session *session) { session->progress.canceled = true; }
void calve_resume(calve_session *session) { session->progress.canceled = false; }

calve_progress calve_get_progress(const calve_session *session) {
    const progress *p = &session->progress;
    return (calve_progress){p->bytes_total, p->bytes_read, p->rows_read, p->rows_written};
}

void call_begin(calve_session *session) {
    session->outer_access = access_enter(warehouse_access(session->warehouse));
    access_refresh(access_current());
    arena_reset(&session->results);
    progress_restart(&session->progress, 0);
    if (session->on_progress) session->ticker = ticker_start(session, session->on_progress, session->context);
}

calve_status call_end(calve_session *session, calve_status status) {
    ticker_stop(session->ticker);
    session->ticker = NULL;
    access_enter(session->outer_access);
    if (status == CALVE_ECANCELED) session->progress.canceled = false;
    return status;
}

calve_status call_in_transaction(calve_session *session, call_task task, void *context, calve_error *err) {
    call_begin(session);
    transaction *tx = NULL;
    calve_status status = transaction_begin(session->warehouse, &tx, err);
    if (status == CALVE_OK) status = task(session, tx, context, err);
    transaction_end(tx);
    return call_end(session, status);
}

workspace call_workspace(calve_session *s) {
    return (workspace){s->budget, warehouse_spill_folder(s->warehouse), &s->progress};
}
