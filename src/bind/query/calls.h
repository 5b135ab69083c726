/* calls.h: one aggregate or window call as the user wrote it, and the plain calls that it is made of. */
#pragma once

#include "bind/query/scope.h"

typedef struct {
    const scope *scope;
    binding *bn;
    const sql_expr *syntax;
    const char *name;
    stage stage;
    plan_call call; /* with the operands as they were written */
} written_call;

/* Adds a call to the block, unless it has an equal one, and gives its result. */
FALLIBLE call_add(const written_call *w, stage which, plan_call call, const datatype *type, const bound **out);
/* The same for w's own window or group, with other arguments. */
FALLIBLE call_with(const written_call *w, plan_function function, const bound *const *args, size_t count,
                   const datatype *type, const bound **out);
/* A window function of no arguments, or COUNT of one, over each of w's groups or partitions, split further by `also`
 * if that is not NULL. w's arguments may use its result. */
FALLIBLE call_helper(const written_call *w, plan_call helper, const bound *also, const bound **out);
/* CASE WHEN left = right THEN then ELSE otherwise END. Either result may be NULL, for NULL. */
FALLIBLE call_choose(const written_call *w, const bound *left, const bound *right, const bound *then,
                     const bound *otherwise, const bound **out);
FALLIBLE call_integer(const written_call *w, int64_t n, const bound **out);

enum {
    IS_AGGREGATE = 1,
    IS_WINDOW = 2,
    TAKES_DISTINCT = 4,
    TAKES_KEEP = 8,
    TAKES_WITHIN = 16,
    TAKES_IGNORE_NULLS = 32,
    TAKES_FRAME = 64,
    NEEDS_ORDER = 128,
    WHOLE_PARTITION = 256, /* its window has no ORDER BY */
};

typedef struct {
    const char *name;
    calve_status (*bind)(written_call *w, const bound **out);
    plan_function function;
    uint8_t least, most; /* arguments */
    unsigned traits;
} call_form;

const call_form *call_form_named(const char *name);
