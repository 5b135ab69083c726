/* branch.h: a transaction's part on one shard, which is a transaction of that server, begun at its first use.
 * A branch follows the savepoints of the whole: work is done at a position in the transaction's log, and going back
 * undoes all that was done at that position or a later one. */
#pragma once

#include "table/shards/registry.h"

#include <pthread.h>

typedef struct branch branch;
struct branch {
    branch *next; /* in order of name */
    shard_address address;
    const char *id; /* of the prepared transaction, and the name of the connection */
    const warehouse *warehouse;
    pthread_mutex_t lock; /* workers hold it to use what follows */
    shard_link *link;     /* NULL until it begins */
    size_t begun_at;
    buffer savepoints; /* their positions, each a size_t */
    bool unreleased;   /* the server has more of them than that */
    buffer closing;    /* statements to run just before it is prepared */
};

/* Finds or adds the branch, without connecting. */
FALLIBLE branch_find(transaction *tx, const char *shard, branch **out, calve_error *err);
/* Makes b->link ready for work at this position. */
FALLIBLE branch_enter(branch *b, size_t position, calve_error *err);
/* Rolls back what is not prepared. */
void branch_close(branch *b);

/* NULL when memory runs out. */
const char *branch_id(const char *transaction_id, const char *shard, arena *a);

FALLIBLE branches_go_back(transaction *tx, savepoint point, calve_error *err);
/* Says that this is the latest point that can still be gone back to, or with NULL that there is none. A server holds a
 * lock for each savepoint, so it cannot keep one for every statement. */
void branches_keep(transaction *tx, const savepoint *latest);
void branches_end(transaction *tx);
