/* sequence.h: counters in the dictionary, which take no part in transactions.
 * Q1. A value is handed out only after the dictionary durably shows it as taken, so no crash or rival repeats one.
 * Q2. Values are taken in blocks that grow. What is left of a block goes back when the warehouse closes, unless another
 *     handle has taken values since.
 * Q3. Each CREATE and ALTER gives the definition a new version, and a block serves only the version that it came from.
 * Threads: sequence_draw and sequence_latest on any; the rest as for the warehouse. */
#pragma once

#include "table/transaction.h"

#define SEQUENCE_KIND "SEQUENCE"

typedef struct {
    int64_t increment, least, most;
    int64_t position; /* the last value taken, or the first to give if none has been */
    bool started, cycles;
    bool ordered; /* takes no values ahead, so that they rise in time across processes */
} sequence_state;

/* What the transaction sees. *found is false if there is none. */
FALLIBLE sequence_read(transaction *tx, qualified_name name, sequence_state *out, bool *found, calve_error *err);
/* Gives back this handle's block: call it before reading a sequence in order to change it. */
FALLIBLE sequence_settle(transaction *tx, qualified_name name, calve_error *err);
/* Creates or changes it, or with NULL drops it, as of the commit. */
FALLIBLE sequence_write(transaction *tx, qualified_name name, const sequence_state *state, calve_error *err);

/* Lasts as long as the warehouse. *out is NULL if there is none of that name. */
typedef struct sequence sequence;
FALLIBLE sequence_open(transaction *tx, qualified_name name, sequence **out, calve_error *err);
FALLIBLE sequence_draw(sequence *q, size_t count, int64_t *out, calve_error *err);
/* The last value that was drawn through this warehouse handle. */
FALLIBLE sequence_latest(sequence *q, int64_t *out, calve_error *err);

void sequences_close(warehouse *w);
