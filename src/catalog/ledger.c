#include "catalog/ledger.h"

#include "catalog/database.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const char *const STATE_NAMES[] = {"writing", "abandoned", "committed", "purging", "sent"};
#define SHARDS_KIND "shards"

/* The last three are added when an entry first needs them, so rows are read whole. */
enum { TRANSACTION, UUID, SCHEMA, NAME, FOLDER, OWN_LEVELS, STATE, FILES, FENCES, STARTED, KIND, CATALOG, INTENT };

const char *ledger_state_name(ledger_state state) { return STATE_NAMES[state]; }

static calve_status state_named(const char *name, ledger_state *out, calve_error *err) {
    for (*out = 0; *out < COUNT_OF(STATE_NAMES); ++*out)
        if (strcmp(name, STATE_NAMES[*out]) == 0) return CALVE_OK;
    return error_set(err, CALVE_EIO, "the ledger has an entry in the unknown state %s",
                     error_quote(span_of(name)).text);
}

static int64_t read_time(const char *text) {
    struct tm utc = {0};
    return strptime(text, "%F %T", &utc) ? (int64_t)timegm(&utc) * 1000000 : 0;
}

calve_status ledger_read(catalog *c, const char *transaction_id, arena *a, ledger_entries *out, calve_error *err) {
    db_rows rows;
    TRY(db_query(c, DB_ALL,
                 "SELECT * FROM calve_ledger WHERE ?1 IS NULL OR transaction_id = ?1 ORDER BY transaction_id, rowid",
                 VALUES(transaction_id), a, &rows, err));
    *out = (ledger_entries){ARENA_NEW(a, ledger_entry, rows.count), rows.count};
    TRY_ALLOC(out->items);
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = rows.items[i].items;
        ledger_entry *e = &out->items[i];
        *e = (ledger_entry){.transaction_id = row[TRANSACTION],
                            .table_uuid = row[UUID],
                            .table = {.schema = row[SCHEMA], .name = row[NAME]},
                            .folder = row[FOLDER],
                            .own_levels = (int)strtol(row[OWN_LEVELS], NULL, 10),
                            .files = row[FILES],
                            .started_us = read_time(row[STARTED])};
        TRY(state_named(row[STATE], &e->state, err));
        if (rows.items[i].count <= INTENT) continue;
        e->kind = row[KIND] && strcmp(row[KIND], SHARDS_KIND) == 0 ? LEDGER_SHARDS : LEDGER_TABLE;
        e->catalog = row[CATALOG], e->intent = row[INTENT];
    }
    return CALVE_OK;
}

static calve_status add_columns(catalog *c, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    db_rows found;
    TRY(db_query(c, DB_ALL, "SELECT 1 FROM pragma_table_info('calve_ledger') WHERE name = 'intent'", NO_VALUES, &a,
                 &found, err));
    if (found.count) return CALVE_OK;
    TRY(db_run(c, "ALTER TABLE calve_ledger ADD COLUMN kind TEXT", NO_VALUES, err));
    TRY(db_run(c, "ALTER TABLE calve_ledger ADD COLUMN catalog_name TEXT", NO_VALUES, err));
    return db_run(c, "ALTER TABLE calve_ledger ADD COLUMN intent TEXT", NO_VALUES, err);
}

static calve_status write_details(catalog *c, const ledger_entry *e, calve_error *err) {
    if (e->kind == LEDGER_TABLE && !e->catalog && !e->intent) return CALVE_OK;
    TRY(add_columns(c, err));
    const char *kind = e->kind == LEDGER_SHARDS ? SHARDS_KIND : NULL;
    return db_run(
        c, "UPDATE calve_ledger SET kind = ?, catalog_name = ?, intent = ? WHERE transaction_id = ? AND table_uuid = ?",
        VALUES(kind, e->catalog, e->intent, e->transaction_id, e->table_uuid), err);
}

calve_status ledger_add(catalog *c, const ledger_entry *e, calve_error *err) {
    char levels[16];
    snprintf(levels, sizeof levels, "%d", e->own_levels);
    TRY(db_run(c,
               "INSERT INTO calve_ledger (transaction_id, table_uuid, schema_name, table_name, folder, own_levels, "
               "state) VALUES (?, ?, ?, ?, ?, ?, 'writing')",
               VALUES(e->transaction_id, e->table_uuid, e->table.schema, e->table.name, e->folder, levels), err));
    return write_details(c, e, err);
}

calve_status ledger_advance(catalog *c, const ledger_entry *e, calve_error *err) {
    TRY(db_run(c,
               "UPDATE calve_ledger SET state = ?, files = coalesce(?, '') "
               "WHERE transaction_id = ? AND table_uuid = ? AND state IN ('writing', 'sent')",
               VALUES(STATE_NAMES[e->state], e->files, e->transaction_id, e->table_uuid), err));
    if (db_changes(c)) return write_details(c, e, err);
    return error_set(
        err, CALVE_ECONFLICT,
        "recovery took this writer for dead and removed its files; was the warehouse's lock file deleted?");
}

calve_status ledger_fence(catalog *c, const char *transaction_id, calve_error *err) {
    return db_run(c,
                  "UPDATE calve_ledger SET fences = fences + 1, state = iif(state = 'writing', 'abandoned', state) "
                  "WHERE transaction_id = ?",
                  VALUES(transaction_id), err);
}

calve_status ledger_remove(catalog *c, const char *transaction_id, calve_error *err) {
    return db_run(c, "DELETE FROM calve_ledger WHERE transaction_id = ?", VALUES(transaction_id), err);
}
