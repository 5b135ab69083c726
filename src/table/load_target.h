/* load_target.h: the table that a load's options describe. A new one is made from them; for one that exists they
 * must agree with it, so that one command serves for the first load and for every later one. */
#pragma once

#include "table/arrangement.h"
#include "table/table.h"

typedef struct {
    table *table;
    arrangement arrangement;
    size_t *listed; /* see match_plan */
    size_t nlisted;
} load_target;

/* `guesses` gives the columns if the options do not. Its columns come first in the table, in the same order. */
FALLIBLE load_target_create(transaction *tx, qualified_name name, const calve_load_options *o, shape *guesses, arena *a,
                            load_target *out, calve_error *err);
FALLIBLE load_target_adopt(table *t, const calve_load_options *o, arena *a, load_target *out, calve_error *err);
/* Before that, under --evolve: gives the table what --columns has and it lacks. */
FALLIBLE load_target_evolve(table *t, const calve_load_options *o, arena *a, calve_error *err);
