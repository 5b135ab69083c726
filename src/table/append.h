/* append.h: a load into a table of a transaction. Every write of rows goes through here, and meets the table's
 * constraints here. After a failure, roll the transaction back to remove the files. Nothing else may use the
 * transaction while rows are being pushed. */
#pragma once

#include "load/load.h"
#include "table/holdings.h"

/* A table for bad rows. */
typedef struct reject_target reject_target;
struct reject_target {
    table *table;
    /* The rows in that table's schema. False when memory runs out. */
    bool (*describe)(const reject_target *self, const schema *columns, const bad_row *rows, size_t count, arena *a,
                     batch *out);
};

typedef struct {
    budget budget;
    const char *spill_folder;
    progress *progress;              /* may be NULL */
    const text_style *style;         /* may be NULL */
    const column_defaults *defaults; /* may be NULL */
    const clustering *clustering;    /* NULL for the table's own */
    size_t target_file_bytes;        /* 0 for the table's own */
    uint64_t reject_limit;           /* bad rows within it are set aside, in the same transaction */
    const reject_target *rejects;    /* NULL for the table <name>_rejects */
    /* Sees each batch once it has been checked, from any thread. May be NULL. */
    calve_status (*observe)(void *context, const sink_batch *b, const fault_list *faults, calve_error *err);
    /* Makes the statement's other changes, after the files are added and before the keys are checked. May be NULL. */
    calve_status (*complete)(void *context, calve_error *err);
    const bool *starts_over; /* if true once `complete` has failed, the rows are written again; may be NULL */
    void *context;
    const partition_choice *only; /* a row outside it is a bad row; may be NULL */
    bool moves_rows;              /* they are stored already, so the clustering is that for data movement */
    bool dry_run;                 /* keys are then not checked */
    bool unchecked;       /* the rows are in the table already, or have been checked, so no constraint applies */
    const bool *assigned; /* by column; constraints on the others alone do not apply. NULL for all */
    bool keeps_strays;    /* the rows are in the table already, so those that fit no partition stay */
    bool once;            /* the rows cannot be given again, so a broken key is an error whatever the limit */
    bool defers_keys;     /* whoever commits the files checks the keys */
    bool interim;         /* the files will be rewritten, so they are neither clustered nor indexed */
} append_options;

/* Gives a load its rows, with load_drain or load_push. `columns` is the load's own schema, that of table_view(t): a
 * column whose type points into it is taken as converted already. */
typedef calve_status (*row_filler)(void *context, load *into, const schema *columns, calve_error *err);

/* Adds the rows to the transaction. If some break a key (see enforce.h), all is undone and `fill` is called again, to
 * find which. The result does not list the files. */
FALLIBLE append_run(transaction *tx, table *t, const append_options *options, row_filler fill, void *context,
                    load_result *out, calve_error *err);

/* The same for several loads at once, of which some may be into one table. Keys count as they are after all. */
typedef struct {
    table *table;
    append_options options;
    load *load; /* these two are for `fill` */
    const schema *columns;
    load_result result;
} append_target;
typedef calve_status (*targets_filler)(void *context, const append_target *targets, calve_error *err);
FALLIBLE append_run_all(transaction *tx, append_target *targets, size_t count, targets_filler fill, void *context,
                        calve_error *err);

/* A load in steps, for rows that are `unchecked`. */
typedef struct append append;

FALLIBLE append_open(transaction *tx, table *t, const append_options *options, append **out, calve_error *err);
load *append_load(append *a);
const schema *append_schema(const append *a);
/* Writes the last rows and adds the files, with their sidecars, to the transaction. The result's files last until
 * append_free. */
FALLIBLE append_finish(append *a, load_result *out, calve_error *err);
void append_free(append *a); /* takes NULL */
static inline void append_release(append **a) { append_free(*a); }
