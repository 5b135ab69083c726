/* sieve.h: listing a bucket without the folders that a condition rules out. A disk is always listed whole. */
#pragma once

#include "base/error.h"
#include "base/text_list.h"

typedef enum {
    FOLDER_WANTED,    /* as far as names can tell, so all below it is listed at once */
    FOLDER_UNDECIDED, /* the names of the folders in it may rule those out */
    FOLDER_UNWANTED,
} folder_verdict;

/* Its folders are named from below the start of the listing, and end in a slash. */
typedef struct {
    /* Is given the folders named key=value of one depth, and then those skipped so far, since one may show how another
     * is spelled. */
    calve_status (*judge)(void *context, text_list folders, folder_verdict *out, calve_error *err);
    void *context;
    text_list skipped; /* the listing adds to it, in its arena */
} folder_sieve;
