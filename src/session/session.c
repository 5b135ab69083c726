/* session.c: a session's life and its plain properties. */
#include "base/clock.h"
#include "column/terms.h"
#include "session/constraints/row_rules.h"
#include "session/state.h"

calve_status session_keep_text(session *s, const char *text, const char **out, calve_error *err) {
    size_t i = 0;
    while (i < s->texts.count && strcmp(s->texts.items[i], text) != 0) i++;
    if (i == s->texts.count) TRY_ALLOC(text_list_add(&s->texts, &s->memory, arena_strdup(&s->memory, text)));
    *out = s->texts.items[i];
    return CALVE_OK;
}

calve_status session_set_schema(session *s, const char *schema_name, calve_error *err) {
    if (text_equal(s->schema, schema_name)) return CALVE_OK;
    SCOPED(arena_free) arena a = {0};
    const char *shown = name_shown(schema_alone(schema_name).text, &a);
    TRY_ALLOC(shown);
    TRY(session_keep_text(s, shown, &s->settings.schema, err));
    return session_keep_text(s, schema_name, &s->schema, err);
}

static calve_status start(session *s, calve_error *err) {
    TRY(session_set_schema(s, s->options.schema ? s->options.schema : DEFAULT_SCHEMA, err));
    s->settings.user = s->settings.schema;
    session_set_clock(s);
    return query_engine_new(warehouse_spill_folder(s->options.warehouse), &s->engine, err);
}

calve_status session_open(const session_options *options, session **out, calve_error *err) {
    session *s = malloc(sizeof *s);
    TRY_ALLOC(s);
    *s = (session){.options = *options, .budget = options->budget, .number_scale = type_number.scale};
    if (start(s, err) != CALVE_OK) return session_close(s), err->code;
    *out = s;
    return CALVE_OK;
}

void session_close(session *s) {
    if (!s) return;
    for (size_t i = 0; i < PART_COUNT; i++)
        if (s->parts[i].release) s->parts[i].release(s->parts[i].state);
    session_rollback(s);
    key_indexes_free(s);
    query_engine_free(s->engine);
    buffer_free(&s->last_plan);
    arena_free(&s->memory);
    free(s);
}

const char *session_last_plan(session *s) { return s->last_plan.size ? buffer_string(&s->last_plan) : NULL; }
uint64_t session_epoch(const session *s) { return s->epoch; }
warehouse *session_warehouse(const session *s) { return s->options.warehouse; }
progress *session_progress(const session *s) { return s->options.progress; }
budget session_budget(const session *s) { return s->budget; }
const sql_settings *session_settings(const session *s) { return &s->settings; }
void session_set_clock(session *s) { s->settings.clock_us = clock_epoch_us(); }
const char *session_schema(const session *s) { return s->schema; }
session_part *session_part_of(session *s, session_part_kind kind) { return &s->parts[kind]; }

calve_status session_message(session *s, message_kind kind, span line, calve_error *err) {
    return s->options.message ? s->options.message(s->options.self, kind, line, err) : CALVE_OK;
}
