/* division.h: a load's files dealt out to tasks, in input order. */
#pragma once

#include "table/distributed/messages.h"

typedef struct {
    size_t file; /* its index in the plan */
    bool is_shared, needs_skim;
    input_share share;
} portion;

/* Task n has the portions from firsts[n] up to firsts[n + 1]. A share is a task by itself. */
typedef struct {
    portion *portions;
    size_t count, *firsts, ntasks;
} division;

/* Opens the files that are large enough to be shared. */
FALLIBLE division_make(const feed_plan *files, const calve_plan_options *how, arena *a, division *out,
                       calve_error *err);

/* Completes the shares that need a skim, given one for each task. */
void division_take_skims(division *d, const feed_plan *files, const share_skim *skims);
