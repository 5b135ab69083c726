/* alter.h: what the partition operations of ALTER TABLE share. */
#pragma once

#include "session/partitions/draft.h"

typedef struct {
    session *session;
    table *table;
    const sql_partition_change *change;
    sql_place at;
    workspace space;
    transaction *tx;
    draft draft;
    arena *arena;              /* the draft's */
    const placer *before;      /* the partitions as they were */
    partition_choice *targets; /* among those, one for each of the change's */
} operation;

/* The list of the draft that a target is in, and its index there. Whatever was only implied is listed first. */
FALLIBLE operation_locate(operation *op, const partition_choice *target, part_list *list, size_t *index,
                          calve_error *err);

/* reshape.c */

FALLIBLE operation_split(operation *op, calve_error *err);
FALLIBLE operation_merge(operation *op, calve_error *err);

/* exchange.c */

FALLIBLE operation_exchange(operation *op, calve_error *err);
