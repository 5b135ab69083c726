/* tally.h: what the results of one round add up to, with exactly one taken for each task. */
#pragma once

#include "base/text_list.h"
#include "table/distributed/division.h"
#include "table/distributed/driver.h"

/* Set the first group of members and leave the rest zero. */
typedef struct {
    const load_pass *pass;
    const load_brief *brief;
    const division *division;
    arena *arena;

    share_skim *skims; /* of a round of those: one for each task */
    bool has_void, lacks_orders, has_late_columns, mixes_currencies;
    uint32_t currency; /* the first in input order */
    load_result result;
    uint64_t rows_in_files, seal_made, seal_merged;
    text_list files;
    feed_file *rejects;
    size_t nrejects;
} tally;

/* Also gives the pass's table the files, its sources their rows and digests, and its shape and survey the findings. */
FALLIBLE tally_take(tally *t, round_results results, calve_error *err);
