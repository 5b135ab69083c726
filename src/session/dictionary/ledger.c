/* ledger.c: the writes that are under way, or that wait for recovery. */
#include "session/dictionary/ledger.h"

#include "table/recovery.h"

#include <ctype.h>

static calve_status fill_ledger(view_rows *rows, calve_error *err) {
    warehouse *w = session_warehouse(view_session(rows));
    ledger_entries all;
    TRY(recovery_list(w, view_arena(rows), &all, err));
    for (const ledger_entry *e = all.items; e < all.items + all.count; e++) {
        bool alive;
        TRY(recovery_is_alive(w, e->transaction_id, &alive, err));
        char *state = arena_strdup(view_arena(rows), ledger_state_name(e->state));
        TRY_ALLOC(state);
        for (char *c = state; *c; c++) *c = (char)toupper(*c);
        view_row(rows, e->table.schema);
        view_name(rows, "table_name", e->table.name);
        view_name(rows, "catalog_name", e->kind == LEDGER_SHARDS ? NULL : e->catalog ? e->catalog : OWN_CATALOG);
        view_text(rows, "transaction_id", e->transaction_id);
        view_text(rows, "kind", e->kind == LEDGER_SHARDS ? "SHARD" : "TABLE");
        view_text(rows, "table_uuid", e->table_uuid);
        view_text(rows, "location", e->kind == LEDGER_TABLE ? recovery_folder(w, e, view_arena(rows)) : NULL);
        view_text(rows, "state", state);
        view_text(rows, "writer_alive", alive ? "YES" : "NO");
        view_integer(rows, "started", e->started_us);
    }
    return CALVE_OK;
}

#define COLUMNS                                                                                                        \
    "owner VARCHAR2, table_name VARCHAR2, catalog_name VARCHAR2, transaction_id VARCHAR2, kind VARCHAR2, "             \
    "table_uuid VARCHAR2, location VARCHAR2, state VARCHAR2, writer_alive VARCHAR2, started TIMESTAMP"

const view_definition *ledger_view_named(const char *name) {
    static const view_definition view = {"pending_lake_trans", COLUMNS, .fill = fill_ledger};
    bool found = strcmp(name, "pending_lake_trans$") == 0 || strcmp(name, "dba_pending_lake_trans") == 0 ||
                 strcmp(name, "cdb_pending_lake_trans") == 0;
    return found ? &view : NULL;
}
