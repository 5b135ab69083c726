/* rank.h: the sorted order of a dictionary's entries. It outlives the row group, and is brought up to date as the
 * dictionary grows, so each entry is sorted once. */
#pragma once

#include "column/column.h"

/* Zeroed, it knows no dictionary. */
typedef struct {
    uint64_t id;
    size_t nentries, nranks; /* equal entries share a rank */
    buffer rank_of;          /* uint32_t for each entry */
    buffer entry_of;         /* uint32_t for each rank: the first entry that has it */
} ranking;

/* How many of the dictionary's entries it has yet to sort. */
static inline size_t ranking_backlog(const ranking *r, const dictionary *d) {
    return d->entries.rows - (r->id == d->id ? MIN(r->nentries, d->entries.rows) : 0);
}

/* False when memory runs out. */
MUST_USE bool ranking_update(ranking *r, const dictionary *d, arena *scratch);
void ranking_free(ranking *r);
