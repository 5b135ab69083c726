/* pairing.h: spatial joins and SDO_NN. Two items of a join, and the condition between them, become one PLAN_PAIRS
 * leaf. One side is held in memory with a tree over its boxes, and the other streams past it. */
#pragma once

#include "bind/nearest.h"
#include "geo/geometry.h"
#include "query/run.h"

typedef struct {
    const plan *plan;      /* reads no column from outside itself */
    bounds columns;        /* all that it makes */
    const bound *geometry; /* settled, over those columns */
} pairing_side;

struct pairing {
    pairing_side held, streamed;
    uint64_t rows;        /* roughly */
    bool keeps_unmatched; /* a streamed row without a partner is paired with NULLs */
    geo_test test;
    bool held_is_first;      /* of the test's two geometries */
    nearest_request nearest; /* in place of the test, if its count is not 0 */
};

/* For a FILTER or a JOIN: an equal plan with one more PLAN_PAIRS leaf, or NULL if there is none to make. The leaf's
 * columns are those of the streamed side and then those of the held side. */
FALLIBLE pairing_rewrite(query_state *run, const plan *p, const plan **out);

/* The rows of such a leaf. */
FALLIBLE pairing_relation(query_state *run, const plan *leaf, relation **out);
