/* outpost.h: a task's part of the driver's transaction. It has no catalog, no locks and no entry in the ledger: its
 * files bear the transaction's id, so the driver's entry stands for them. */
#pragma once

#include "table/distributed/messages.h"
#include "table/file_scan.h"

typedef struct {
    arena arena;
    load_brief brief;
    load_secrets secrets; /* none if the task was given none */
    workspace space;
    const char *folder;
    transaction *tx;
    table *table;
    bool succeeded;
} outpost;

/* The warehouse is an empty one in the task's folder, and the thread is in its access. Close the outpost even after a
 * failure; a zeroed one may be closed. */
FALLIBLE outpost_open(outpost *o, warehouse *w, const calve_task *task, const workspace *space, calve_error *err);
/* Removes the files that it named, unless it has succeeded. */
void outpost_close(outpost *o);

/* A further table of the transaction, for which the metadata is borrowed. */
FALLIBLE outpost_add_table(outpost *o, table_metadata *m, table **out, calve_error *err);
/* The files that have been added to a table. */
FALLIBLE outpost_list_files(outpost *o, const table *t, data_file **files, size_t *count, calve_error *err);

/* Makes the result's files durable, and writes it into the arena. */
FALLIBLE outpost_finish(outpost *o, task_result *r, arena *a, calve_message *out, calve_error *err);
