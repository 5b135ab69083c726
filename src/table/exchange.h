/* exchange.h: swapping a partition with a table, in one transaction.
 * E1. No path is ever reachable from two tables: a file moves as a new name, a hard link, in the receiver's folder.
 * E2. No row enters a partition that it does not belong to, and every tuple and bound that is recorded is true.
 * Rows are written anew only where the types differ, where delete files apply, or where a file spans several of the
 * receiver's Iceberg partitions. Where only field ids differ, the bytes are copied under a new footer. */
#pragma once

#include "table/holdings.h"

/* What one of the two tables gained. */
typedef struct {
    text_list files; /* sorted */
    size_t files_rewritten;
    bool foreign;        /* some were, for their deletes, their format or their lack of field ids */
    bool other_defaults; /* the tables give a column different values in files that lack it */
} exchange_gain;

typedef struct {
    exchange_gain target, staging;
    const char *retyped; /* the first column whose types differ, or NULL */
    size_t files_split;  /* of the target, which had rows of other partitions too */
} exchange_report;

/* The rows must meet their receiver's constraints. No row of another table may be orphaned. */
FALLIBLE exchange_run(const workspace *space, transaction *tx, table *target, const partition_choice *choice,
                      table *staging, bool including_indexes, arena *a, exchange_report *out, calve_error *err);
