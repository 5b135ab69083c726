/* load_pass.h: one reading of files into a table, by `calve load` itself or by a task of a distributed load. */
#pragma once

#include "table/append.h"
#include "table/load_target.h"
#include "table/replacement.h"

/* How the options have the files read. The plan has no files yet. */
FALLIBLE load_pass_survey(const calve_load_options *o, size_t most_files, survey **out, calve_error *err);
feed_plan load_pass_feed(const calve_load_options *o, const budget *b, progress *p, survey *spellings);

typedef struct {
    const calve_load_options *options;
    const load_target *target;
    const feed_plan *files;
    shape *guesses; /* NULL unless the types come from the files */
    survey *spellings;
    const append_options *how;
    replacement *replacement;  /* NULL unless a partition is replaced */
    calve_load_report *report; /* gains what was detected, skipped and merged */
    arena *results;            /* for its texts */
} load_pass;

/* CALVE_ECONFLICT if the load must start again, which is only with new types if `guesses` has widened and the survey
 * has not changed. */
FALLIBLE load_pass_append(const load_pass *p, load_result *out, calve_error *err);
/* The same by the options' merge key. */
FALLIBLE load_pass_merge(const load_pass *p, load_result *out, calve_error *err);
