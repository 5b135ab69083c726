/* load_sources.h: the files that a load's options choose, in the order in which they are read. */
#pragma once

#include "format/feed.h"
#include "storage/sources.h"

/* Tells, for each of the set's folders, whether it meets a condition on the keys. One more answer follows, for the
 * files that have no folder values. With `partial`, folders below these may give more keys. */
typedef calve_status (*folder_chooser)(const void *context, const char *condition, const folder_set *folders,
                                       bool partial, folder_verdict *out, calve_error *err);

typedef struct {
    const calve_load_options *options;
    folder_chooser choose;
    const void *context;
    text_list unlisted;
    feed_file *files;
    size_t count;
    uint64_t filtered; /* the files that --where left out, and the unlisted folders */
} load_sources;

/* Lists the options' sources, but for `except` and the folders in buckets that --where rules out. */
FALLIBLE load_sources_list(load_sources *sources, const char *except, arena *a, source_list *out, calve_error *err);

/* Gives the files their folders' values and applies --where. For a merge, files are put in the order of those values,
 * dates first, since a name such as 29-02-2024 does not sort after 31-01-2024. */
FALLIBLE load_sources_arrange(load_sources *sources, arena *a, calve_error *err);

/* The keys of the files' folders that are none of these columns, as "a, b"; NULL if there are none. */
FALLIBLE load_sources_unused_keys(const feed_plan *files, const schema *columns, arena *a, const char **out,
                                  calve_error *err);
