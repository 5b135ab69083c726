/* A script, fed in two pieces. The text of every statement that parses must parse alone, as the same kind. */
#include "../unit/sql_outline.h"
#include "sql/parse.h"
#include "sql/script.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *lookup(void *context, const char *name) {
    (void)context;
    return name[0] == 'u' ? NULL : name[0] == 'e' ? "" : "v";
}

static void check_statement(const sql_statement *s, arena *a) {
    if (s->kind == STMT_BLOCK || s->kind == STMT_COMMIT) return; /* EXEC and DISCONNECT make these too */
    sql_source alone = {.text = sql_text(s->at)};
    sql_statement *again;
    calve_error err;
    if (sql_parse_statement(&alone, a, &again, &err) != CALVE_OK || again->kind != s->kind) abort();
    SCOPED(buffer_free) buffer outline = {0};
    if (s->kind == STMT_SELECT) outline_query(&outline, s->select.query);
}

static void drain(script *s) {
    SCOPED(arena_free) arena a = {0};
    for (;; arena_reset(&a)) {
        script_command command;
        calve_error err;
        if (script_next(s, &a, &command, &err) != CALVE_OK) continue;
        if (command.kind == COMMAND_NONE) return;
        if (command.statement) check_statement(command.statement, &a);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    script_settings settings = {.lookup = lookup};
    script *s = script_new("fuzz.sql", &settings);
    calve_error err;
    if (!s || script_feed(s, (span){(const char *)data, size / 2}, &err) != CALVE_OK) abort();
    drain(s);
    if (script_feed(s, (span){(const char *)data + size / 2, size - size / 2}, &err) != CALVE_OK) abort();
    script_end(s);
    drain(s);
    script_free(s);
    return 0;
}
