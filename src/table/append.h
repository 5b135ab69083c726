/* append.h: a load into a table of a transaction. Every write of rows goes through here.
 *
 *     append_open -> load_drain or load_push on append_load(a) -> append_finish -> append_free
 *
 * After a failure, roll the transaction back to remove the files. Nothing else may use the transaction while rows are
 * being pushed. */
#pragma once

#include "load/load.h"
#include "table/table.h"

typedef struct {
    budget budget;
    const char *spill_folder;
    progress *progress;              /* may be NULL */
    const text_style *style;         /* may be NULL */
    const column_defaults *defaults; /* may be NULL */
    const clustering *clustering;    /* NULL for the table's own */
    size_t target_file_bytes;        /* 0 for the table's own */
    uint64_t reject_limit;           /* bad rows within it go to the table <name>_rejects, in the same transaction */
    bool dry_run;
} append_options;

typedef struct append append;

/* Rows must follow the schema that table_view(t) has now. */
FALLIBLE append_open(transaction *tx, table *t, const append_options *options, append **out, calve_error *err);
load *append_load(append *a);
/* The schema that the load converts to. A column whose type points into it is taken as converted already. */
const schema *append_schema(const append *a);
/* Writes the last rows and adds the files to the transaction. The result's files last until append_free. */
FALLIBLE append_finish(append *a, load_result *out, calve_error *err);
void append_free(append *a); /* takes NULL */
