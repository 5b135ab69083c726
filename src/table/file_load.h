/* file_load.h: `calve load`. Loads the files that a table does not hold yet, creating it if need be, in one commit. */
#pragma once

#include "table/load_pass.h"
#include "table/load_sources.h"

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
