#include "catalog/ledger.h"

#include "catalog/database.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const STATE_NAMES[] = {"writing", "abandoned", "committed", "purging"};

static calve_status state_named(const char *name, ledger_state *out, calve_error *err) {
    for (*out = 0; *out < COUNT_OF(STATE_NAMES); ++*out)
        if (strcmp(name, STATE_NAMES[*out]) == 0) return CALVE_OK;
    return error_set(err, CALVE_EIO, "the ledger has an entry in the unknown state %s",
                     error_quote(span_of(name)).text);
}

calve_status ledger_read(catalog *c, const char *transaction_id, arena *a, ledger_entries *out, calve_error *err) {
    db_rows rows;
    TRY(db_query(c, DB_ALL,
                 "SELECT transaction_id, table_uuid, schema_name, table_name, folder, own_levels, state, files "
                 "FROM calve_ledger WHERE ?1 IS NULL OR transaction_id = ?1 ORDER BY transaction_id, rowid",
                 VALUES(transaction_id), a, &rows, err));
    *out = (ledger_entries){ARENA_NEW(a, ledger_entry, rows.count), rows.count};
    TRY_ALLOC(out->items);
    for (size_t i = 0; i < rows.count; i++) {
        const char *const *row = rows.items[i].items;
        out->items[i] = (ledger_entry){.transaction_id = row[0],
                                       .table_uuid = row[1],
                                       .table = {row[2], row[3]},
                                       .folder = row[4],
                                       .own_levels = (int)strtol(row[5], NULL, 10),
                                       .files = row[7]};
        TRY(state_named(row[6], &out->items[i].state, err));
    }
    return CALVE_OK;
}

calve_status ledger_add(catalog *c, const ledger_entry *e, calve_error *err) {
    char levels[16];
    snprintf(levels, sizeof levels, "%d", e->own_levels);
    return db_run(c,
                  "INSERT INTO calve_ledger (transaction_id, table_uuid, schema_name, table_name, folder, own_levels, "
                  "state) VALUES (?, ?, ?, ?, ?, ?, 'writing')",
                  VALUES(e->transaction_id, e->table_uuid, NAME_ARGS(e->table), e->folder, levels), err);
}

calve_status ledger_advance(catalog *c, const ledger_entry *e, calve_error *err) {
    TRY(db_run(c,
               "UPDATE calve_ledger SET state = ?, files = ? "
               "WHERE transaction_id = ? AND table_uuid = ? AND state = 'writing'",
               VALUES(STATE_NAMES[e->state], e->files, e->transaction_id, e->table_uuid), err));
    if (db_changes(c)) return CALVE_OK;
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
