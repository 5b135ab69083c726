/* state.h: the insides of warehouses, transactions and tables, for this folder only. */
#pragma once

#include "base/random.h"
#include "base/text_list.h"
#include "base/threads.h"
#include "catalog/ledger.h"
#include "catalog/locks.h"
#include "catalog/tables.h"
#include "table/checks.h"
#include "table/history.h"
#include "table/table.h"

struct warehouse {
    arena memory;
    const char *root, *spill;
    struct storage_access *access;
    catalog *catalog;
    struct opened_catalog *opened;
    check_binder bind_check;
    const char *shard;                                     /* the one that it acts as, or NULL */
    const char *shard_directories, *shard_external_tables; /* the kinds of that shard's own objects */
    const atomic_bool *canceled;
    struct sequence *sequences;
    struct background *background; /* NULL unless recovery was started */
};

typedef enum {
    CHANGE_CREATE,
    CHANGE_APPEND,
    CHANGE_REMOVE,
    CHANGE_RECORD,
    CHANGE_RESHAPE, /* the shards got these columns ahead of the commit */
    CHANGE_SHIP,    /* rows went to shards */
    CHANGE_RELY,
    CHANGE_RELY_STAYING,
    CHANGE_RELY_UNIQUE,
    CHANGE_TRUNCATE,
    CHANGE_GO_BACK,
    CHANGE_SCHEMA,
    CHANGE_SPEC,
    CHANGE_ORDER,
    CHANGE_PROPERTY,
    CHANGE_ATTACH,  /* files that hold no rows */
    CHANGE_RELEASE, /* the same */
    CHANGE_RENAME,
    CHANGE_DROP,
} change_kind;

/* An entry of the transaction's log, which is the truth: savepoints cut it short, and the commit replays it. */
typedef struct {
    change_kind kind;
    table *table;
    size_t count;
    bool forced;
    uint64_t serial; /* never used again, even after a rollback */
    union {
        const data_file *files;
        const char *const *locations;
        const loaded_file *records;
        int64_t snapshot_id;
        schema columns;
        partition_spec spec;
        sort_order order;
        property property;
        qualified_name name;
        bool purge;
    };
} table_change;

typedef struct {
    const loaded_file *record;
    bool forced;
} pending_record;

/* What a table's entries in the log add up to. */
typedef struct {
    qualified_name name;
    table_metadata *view; /* the pinned metadata itself until a change alters it */
    const data_file **added;
    size_t nadded;
    text_list removed; /* sorted; some may be among the added */
    pending_record *records;
    size_t nrecords;
    uint64_t files_version;
    bool exists, purge, altered, truncated, went_back, relies_on_rows, relies_on_staying, relies_on_unique;
    bool shipped;
    schema reshaped; /* no columns unless there is such a change */
} pending_state;

struct table {
    transaction *tx;
    table_catalog *catalog;
    bool is_new;
    bool commits_first; /* see table.h */
    exchange_part exchange;
    qualified_name pinned_name;
    table_metadata *pinned;
    pending_state pending;
    ledger_entry entry; /* `folder` is set once the table is known to be writable */
    bool in_ledger, refreshes;
    struct history_run **runs; /* the history files that have been opened */
    size_t nruns;
    int64_t new_snapshot_id;
    text_list released; /* sidecars that are garbage once the commit has landed */
    workspace space;    /* for searching a rival's files at the commit */
    /* Maintenance, which has a transaction to itself. No row changes, so a snapshot's operation is "replace". */
    bool is_maintained, merges_manifests;
    struct expiry_order *expiry; /* in place of the table's own retention, or NULL */
};

static inline bool table_is_renamed(const table *t) {
    return !t->is_new && t->pending.exists && !name_equal(t->pending.name, t->pinned_name);
}

typedef struct {
    const char *kind;
    qualified_name name;
    const char *replaces, *definition; /* either may be NULL */
} object_change;

typedef enum {
    TRANSACTION_OPEN,
    TRANSACTION_CLOSED,   /* it has committed, or never will */
    TRANSACTION_IN_DOUBT, /* only recovery may touch its files */
} transaction_phase;

struct transaction {
    arena memory;
    warehouse *warehouse;
    catalog *catalog;
    uuid_text id;
    uuid_text attempt_id;   /* the id, and another that carries it for each further attempt to commit */
    uint64_t json_failures; /* when it began */
    transaction_phase phase;
    lock_set locks;
    bool is_writer; /* it holds the lock that shows that it is alive, and may be in the ledger */
    bool recovered;
    struct markers *markers; /* NULL until it writes to a mounted table */
    bool is_rehearsal;
    bool is_repayment; /* see repay.h */

    table **tables;
    size_t ntables;
    table_change *changes;
    size_t nchanges;
    uint64_t changes_logged;
    object_change *objects;
    size_t nobjects;
    text_list definitions; /* those that have been read, each once */
    table_metadata **owned;
    size_t nowned;

    struct branch *branches;   /* see shards/branch.h */
    ledger_entry *shard_entry; /* once they are in the ledger */

    pthread_mutex_t naming; /* guards all that table_new_file touches */
    text_list files;        /* the data files that have been named */
    size_t next_serial;
    unsigned threads; /* that its loads were given, and so its commit may use */
};

/* warehouse.c */

/* Where the warehouse was created if that is not where it is now, and else NULL. */
const char *warehouse_former_home(const warehouse *w);
/* Whether the path leads to its folder. */
bool warehouse_is_at(const warehouse *w, const char *folder);
/* Fills in a table's `folder` and `own_levels`. CALVE_EUSAGE for a place that this warehouse must not touch. */
FALLIBLE warehouse_place(const warehouse *w, const char *location, arena *a, ledger_entry *entry, calve_error *err);

/* mounts.c */

/* NULL names the embedded one. It lasts as long as the warehouse. */
FALLIBLE warehouse_catalog(warehouse *w, const char *name, table_catalog **out, calve_error *err);
void warehouse_close_catalogs(warehouse *w);

/* transaction.c */

FALLIBLE transaction_check_open(const transaction *tx, calve_error *err);
FALLIBLE transaction_check_name(qualified_name name, calve_error *err);
/* Checks the name, and that no table has it as far as this transaction can see. */
FALLIBLE transaction_check_free(transaction *tx, qualified_name name, calve_error *err);
MUST_USE bool transaction_keep_name(transaction *tx, qualified_name name, qualified_name *out);
/* Takes the metadata, on failure too. */
FALLIBLE transaction_take(transaction *tx, table_metadata *m, calve_error *err);
/* The table's metadata as the catalog has it now: `known` if that is still current, and NULL if there is no table. */
FALLIBLE transaction_load(transaction *tx, qualified_name name, table_metadata *known, table_metadata **out,
                          calve_error *err);
/* *held is false if the snapshot, which m has, has expired since or is about to. */
FALLIBLE transaction_hold(transaction *tx, qualified_name name, table_metadata *m, int64_t snapshot_id, bool *held,
                          calve_error *err);
/* Starts recovering what others have left. A failure is not this transaction's, and is left to `calve recover`. */
void transaction_recover_others(transaction *tx);
/* Removes a data file that the transaction has named, and its sidecars. */
FALLIBLE transaction_remove_file(transaction *tx, const char *location, calve_error *err);
/* Takes the lock that shows the transaction to be alive, which it needs before it enters the ledger. */
FALLIBLE transaction_become_writer(transaction *tx, calve_error *err);
/* Enters those of the tables that are not yet in the ledger. */
FALLIBLE transaction_enter(transaction *tx, table *const *tables, size_t count, calve_error *err);

/* table.c */

/* Logs a change whose memory is the transaction's, and applies it to the pending state. */
FALLIBLE table_log(table *t, table_change change, calve_error *err);
/* Fills in t->entry, unless the table's files are not this warehouse's to touch. */
FALLIBLE table_try_place(table *t, bool *placed, calve_error *err);
/* Works out the pending state afresh from the log. */
FALLIBLE table_replay(table *t, calve_error *err);
/* A handle, only for reading, that has the files of that point and the present columns. */
FALLIBLE table_as_it_was(const table *t, savepoint point, arena *a, table **out, calve_error *err);
/* Applies the part of a change that is a plain edit of the metadata, if it has one. */
FALLIBLE table_edit(table_metadata *m, const table_change *change, calve_error *err);

/* objects.c */

/* Inside the catalog transaction. */
FALLIBLE objects_commit(transaction *tx, calve_error *err);
/* CALVE_ECONFLICT where that would, changing nothing. */
FALLIBLE objects_recheck(transaction *tx, calve_error *err);
/* After all the changes: CALVE_ECONFLICT if a name that the transaction has given now stands for two things. */
FALLIBLE objects_check_names(transaction *tx, calve_error *err);

/* history.c, in each attempt to commit */

/* CALVE_ECONFLICT if the latest metadata has another record than the pinned for a location that is being added. */
FALLIBLE history_recheck(table *t, const table_metadata *latest, calve_error *err);
/* Gives the head that the commit is to set. *written is the file that this took, or NULL. */
FALLIBLE history_write(table *t, const table_metadata *latest, const char **head, const char **written,
                       calve_error *err);
/* Adds the locations of the history files that neither the table nor any of its snapshots needs. */
FALLIBLE history_unused(table *t, const table_metadata *m, text_list *garbage, calve_error *err);

/* recheck.c, in each attempt to commit */

/* Gives the metadata to build on, which is the pinned itself where nothing has happened since. `writes` says that the
 * commit gives the table a new metadata file. */
FALLIBLE table_recheck(table *t, bool writes, table_metadata **latest, calve_error *err);

/* rival_keys.c, in each attempt to commit */

/* CALVE_ECONFLICT if a file that has landed since the table was pinned shares a unique key with a pending one. */
FALLIBLE rival_keys_check(table *t, table_metadata *latest, calve_error *err);
