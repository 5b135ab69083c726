/* indexer.h: makes the sidecar of one data file. It reads every stored row, deleted ones too, so that the sidecar holds
 * for every snapshot that has the file. Each thread has its own indexer, which keeps its buffers from file to file. */
#pragma once

#include "index/definition.h"
#include "scan/scan.h"

enum { ORA_WRONG_LAYER = 13375 };

typedef struct indexer indexer;

/* NULL when memory runs out. It stays within the budget's share for one worker. */
MUST_USE indexer *indexer_new(const scan_table *t, const budget *b);
void indexer_free(indexer *x); /* takes NULL */

typedef struct {
    const data_file *file;
    const index_definition *definition; /* of columns that the table has */
    const char *location;
    const char *draft;     /* where it is written, before it takes the place of whatever is at `location` */
    bool keeps_existing;   /* if that has the right identity */
    const char *inherited; /* a sidecar to link to if it has the right identity; or NULL */
} index_job;

/* A geometry that the index's layer does not allow is CALVE_EDATA. The caller syncs the file. */
FALLIBLE indexer_run(indexer *x, const index_job *job, calve_error *err);
