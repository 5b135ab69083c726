/* sieve.h: listing a bucket without the folders that a condition rules out. A disk is always listed whole. */
#pragma once

#include "storage/sources.h"

typedef enum {
    FOLDER_WANTED,    /* as far as names can tell, so all below it is listed at once */
    FOLDER_UNDECIDED, /* the names of the folders in it may rule those out */
    FOLDER_UNWANTED,
} folder_verdict;

typedef struct {
    const char **names; /* from below the start of the listing, each ending in a slash */
    size_t count;
} folder_names;

typedef struct {
    /* Is given the folders named key=value of one depth, and then those skipped so far, since one may show how another
     * is spelled. */
    calve_status (*judge)(void *context, folder_names folders, folder_verdict *out, calve_error *err);
    void *context;
    folder_names skipped; /* the listing adds to it, in its arena */
} folder_sieve;

/* sources_expand or, with `may_be_empty`, sources_so_far. The sieve may be NULL. */
FALLIBLE sources_sift(const char *const *names, size_t count, const char *except, bool may_be_empty,
                      folder_sieve *sieve, arena *a, source_list *out, calve_error *err);
