/* reading.h: the leaves of a plan, each as a relation with a request. */
#pragma once

#include "query/prune.h"

typedef struct {
    const plan *leaf;
    relation *relation;
    relation_request request; /* its budget is set when it is opened */
    schema columns;           /* of the stream */
    stream *stream;           /* while it is open */
} reading;

/* Whether it is a GROUP step of nothing but COUNT(*). */
bool plan_only_counts(const plan *p);

/* `leaf` is a SCAN, DUAL, LEVELS or PAIRS step, or one that only counts. `wanted` are some of its columns. */
FALLIBLE reading_plan(query_state *run, const plan *leaf, bounds wanted, const known *facts, reading *out);
