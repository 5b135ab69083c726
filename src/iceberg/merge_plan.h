/* merge_plan.h: which small manifests a commit merges.
 * Manifests of one spec and content fall into tiers by their number of live files, and a full tier is merged into one
 * manifest of a higher tier. An entry is thus rewritten once per tier, and a table has few manifests in each. */
#pragma once

#include "iceberg/manifest.h"

enum { MERGE_MOST = 64 };

/* Gives the number of manifests to merge, perhaps 0, and their indexes in ascending order. Counts must be known. */
size_t merge_plan(const table_metadata *m, manifest_list list, size_t chosen[MERGE_MOST]);

/* The same for maintenance: all the small ones of the first spec and content that has several. `chosen` has room for
 * the whole list. */
size_t merge_plan_all(const table_metadata *m, manifest_list list, size_t *chosen);
