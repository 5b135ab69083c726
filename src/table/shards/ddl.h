/* ddl.h: the statements that take a shard's table from one definition to another. They come from comparing the two, so
 * no statement of Calve's needs a translation of its own. */
#pragma once

#include "table/shards/sharding.h"

/* Each step is taken for all tables before the next. Rows are sent between DDL_COLUMNS and DDL_RULES. */
typedef enum {
    DDL_UNLINK,  /* foreign keys go */
    DDL_COLUMNS, /* the table comes, goes or is renamed; other constraints and indexes go; columns change */
    DDL_RULES,   /* NOT NULL, keys, checks and indexes come */
    DDL_LINK,    /* foreign keys come */
} ddl_step;

/* Appends the statements of one step. `present` says whether the shard has the table as it was pinned. */
FALLIBLE ddl_print(table *t, bool present, ddl_step step, buffer *out, calve_error *err);
