/* run.h: one execution of a prepared query, and the values that are settled as it starts. */
#pragma once

#include "bind/plan.h"
#include "query/duck/duck.h"
#include "query/query.h"

struct query_engine {
    duck *duck;
};

typedef struct {
    const bound_query *query;
    query_context cx;
    arena arena;
    calve_error *err;         /* of the call that is under way */
    const bound **subqueries; /* by number: what those that have run came to */
    bool needs_session;       /* everything runs on its thread */
    bool force_duck;
    buffer *explanation; /* if set, nothing is read, and each job describes itself here */
    unsigned depth;      /* 0 while the main job is planned, and more for the jobs that it runs first */
} query_state;

#define RUN_ALLOC(run, allocated)                                                                                      \
    do {                                                                                                               \
        if (UNLIKELY(!(allocated))) return error_no_memory((run)->err);                                                \
    } while (0)
#define RUN_ADD(run, list, item)                                                                                       \
    do {                                                                                                               \
        __typeof__(*(list).items) item_ = (item);                                                                      \
        RUN_ALLOC(run, ARENA_PUSH(&(run)->arena, (list).items, (list).count));                                         \
        (list).items[(list).count - 1] = item_;                                                                        \
    } while (0)

/* Whether no subquery is left in it once it is settled. */
bool run_can_evaluate(const bound *e);

/* Puts constants for parameters, for subqueries of one value that read no outer column, and for all else that is
 * fixed. */
FALLIBLE run_settle(query_state *run, const bound *e, const bound **out);

#define RUN_NO_LIMIT UINT64_MAX

/* OFFSET and FETCH of a LIMIT step; a percentage is given apart. */
typedef struct {
    uint64_t skip, take;
    double percent;
} row_limit;
FALLIBLE run_limit(query_state *run, const plan *limit, row_limit *out);

/* For how many of 1, 2, 3 ... in `counter` the conditions hold before they first fail, or RUN_NO_LIMIT. Counting
 * starts at `first`: those before it are taken to pass. */
FALLIBLE run_count_while(query_state *run, bounds conditions, const bound *counter, int64_t first, uint64_t *out);
