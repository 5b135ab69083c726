/* sources.h: from what a user names (files, folders, wildcards, here or in a bucket) to the files themselves. */
#pragma once

#include "storage/sieve.h"
#include "storage/storage.h"

typedef struct {
    const char *name; /* as the user would know it */
    file_info info;   /* its location is absolute and free of symbolic links: one spelling for each file */
    bool piped;       /* a pipe or a device, which can be read once and has no size */
} source_file;

typedef struct {
    source_file *files;
    size_t count;
} source_list;

/* Lists each file once, in the order named and by name within a wildcard or a folder. `*`, `?` and `[a-z]` match
 * within a name, and `**` any number of folders. A folder means all files below it. Wildcards pass over names that
 * start with a dot; folders and a bare `*` also over those that start with an underscore, as the markers and
 * unfinished files of other tools do. Neither enters `except`, a folder that may be NULL. "-" is standard input.
 * A name or a wildcard that finds nothing is CALVE_ENOTFOUND, but with `may_be_empty` a wildcard or a prefix in a
 * bucket may. The sieve may be NULL. */
FALLIBLE sources_expand(const char *const *names, size_t count, const char *except, bool may_be_empty,
                        folder_sieve *sieve, arena *a, source_list *out, calve_error *err);

/* Whether one part of a pattern takes the name of a file or a folder. */
bool sources_name_matches(const char *part, const char *name);
