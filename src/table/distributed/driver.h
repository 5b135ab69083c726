/* driver.h: has tasks make the passes of a load. See README.md. */
#pragma once

#include "table/file_load.h"

typedef struct {
    const calve_message *items;
    size_t count, streams;
} round_results;

typedef struct {
    const calve_load_options *options;
    calve_plan_options how;
    int64_t clock_us; /* these two are for DEFAULTs */
    const char *user;
    /* Has a round run. Its results last until the next call, or the end of the load. */
    calve_status (*run)(void *context, const calve_plan *round, round_results *out, calve_error *err);
    void *context;
    bool by_chance;              /* a DEFAULT may differ between attempts */
    unsigned passes, mismatches; /* start from zero */
} load_driver;

/* Refuses the options that tasks cannot honour. */
FALLIBLE driver_check(const calve_load_options *o, calve_error *err);

/* Adds the tasks' files to the pass's table, as append_run would. */
FALLIBLE driver_make_pass(load_driver *d, const load_pass *pass, load_result *out, calve_error *err);
