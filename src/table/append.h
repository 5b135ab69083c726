/* append.h: a load into a table of a transaction. Every write of rows goes through here.
 * After a failure, roll the transaction back to remove the files. Nothing else may use the transaction while rows are
 * being pushed. */
#pragma once

#include "load/load.h"
#include "table/holdings.h"

typedef struct {
    budget budget;
    const char *spill_folder;
    progress *progress;              /* may be NULL */
    const text_style *style;         /* may be NULL */
    const column_defaults *defaults; /* may be NULL */
    const clustering *clustering;    /* NULL for the table's own */
    size_t target_file_bytes;        /* 0 for the table's own */
    uint64_t reject_limit;           /* bad rows within it go to the table <name>_rejects, in the same transaction */
    /* Sees each batch once it has been checked, from any thread. May be NULL. */
    calve_status (*observe)(void *context, const sink_batch *b, const fault_list *faults, calve_error *err);
    void *context;
    const partition_choice *only; /* a row outside it is a bad row; may be NULL */
    bool moves_rows;              /* they are stored already, so the clustering is that for data movement */
    bool dry_run;
    bool keys_later; /* the statement will also remove rows, so the caller checks the keys at its end */
} append_options;

/* Gives a load its rows, with load_drain or load_push. `columns` is the load's own schema, that of table_view(t): a
 * column whose type points into it is taken as converted already. */
typedef calve_status (*row_filler)(void *context, load *into, const schema *columns, calve_error *err);

/* Adds the rows to the transaction. If some break a key (see enforce.h), `fill` is called again, to find which. The
 * result does not list the files. */
FALLIBLE append_run(transaction *tx, table *t, const append_options *options, row_filler fill, void *context,
                    load_result *out, calve_error *err);

/* The same in steps, for rows that can be given only once: a broken key is then an error at the finish. */
typedef struct append append;

FALLIBLE append_open(transaction *tx, table *t, const append_options *options, append **out, calve_error *err);
load *append_load(append *a);
const schema *append_schema(const append *a);
/* Writes the last rows and adds the files to the transaction. The result's files last until append_free. */
FALLIBLE append_finish(append *a, load_result *out, calve_error *err);
void append_free(append *a); /* takes NULL */
