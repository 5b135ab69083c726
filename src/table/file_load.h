/* file_load.h: `calve load`. Loads the files that a table does not hold yet, creating it if need be, in one commit. */
#pragma once

#include "table/append.h"
#include "table/load_sources.h"
#include "table/load_target.h"

/* One reading of the files into the table. It is CALVE_ECONFLICT if the load must start again, which is only with new
 * types if `guesses` has widened and the survey has not changed. */
typedef struct {
    const load_target *target;
    const feed_plan *files;
    shape *guesses; /* NULL unless the types come from the files */
    survey *spellings;
    const append_options *how;
    calve_load_report *report; /* gains what was detected and skipped */
    arena *results;            /* for its texts */
} load_pass;

typedef struct {
    const calve_load_options *options;
    qualified_name name;
    budget budget;
    progress *progress;
    /* Gives the DEFAULTs of a table, which are SQL, or NULL if it has none. */
    calve_status (*bind_defaults)(const void *context, const table *t, arena *a, const column_defaults **out,
                                  calve_error *err);
    folder_chooser choose_folders; /* for --where */
    const void *context;
    /* Has others make each pass. May be NULL. */
    calve_status (*delegate)(void *context, const load_pass *pass, load_result *out, calve_error *err);
    void *delegate_context;
} file_load;

/* The report's texts live in the arena. */
FALLIBLE file_load_run(warehouse *w, const file_load *job, arena *a, calve_load_report *report, calve_error *err);

/* For those others. The plan has no files yet. */
FALLIBLE file_load_survey(const calve_load_options *o, size_t most_files, survey **out, calve_error *err);
feed_plan file_load_feed(const file_load *job, survey *spellings);
FALLIBLE file_load_pass(const file_load *job, const load_pass *pass, load_result *out, calve_error *err);
