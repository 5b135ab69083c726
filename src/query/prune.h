/* prune.h: from the filters above a relation to the conditions that it can prune by. */
#pragma once

#include "query/run.h"

/* What is known on the way down a plan, nearest first. */
typedef struct known known;
struct known {
    const known *above;
    enum {
        KNOWN_TRUE,     /* `condition`, which is settled, holds for every row that matters */
        KNOWN_OPTIONAL, /* an outer join may add NULLs here, so IS NULL above says nothing of the rows below */
        KNOWN_RENAMED,  /* the columns `outer` are, further down, the columns `inner` */
        KNOWN_NEAR,     /* the geometry `condition` meets one of the boxes */
    } kind;
    const bound *condition;
    bounds outer, inner;
    const geo_box *boxes;
    size_t nboxes;
};

/* Puts a copy of `fact` before *facts. */
FALLIBLE known_add(query_state *run, known fact, const known **facts);

/* Sets the request's conditions for a PLAN_SCAN, and `complete` if they say all that the facts do. */
FALLIBLE prune_request(query_state *run, const plan *scan, const known *facts, relation_request *request);

/* Whether a cast keeps every value and their order, and cannot fail. */
bool cast_is_widening(const bound *cast);
