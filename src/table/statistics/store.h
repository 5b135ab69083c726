/* store.h: a table's statistics on disk.
 * Each gathering writes one immutable file: the synopses that it made, and then an index of all the table's synopses,
 * wherever they are. The property calve.statistics names the latest file. A new file takes in the synopses of earlier
 * files that hold no more than twice as much, so the files are few however often one partition is gathered. */
#pragma once

#include "base/text_list.h"
#include "storage/storage.h"
#include "table/statistics/synopsis.h"
#include "table/table.h"

typedef struct {
    const char *name; /* of the partition */
    uint64_t version; /* of the rows that were read: see shares.h */
    int64_t schema_id, analyzed_us, rows;
    size_t file; /* in the index's list */
    uint64_t offset, size, checksum;
} stored_synopsis;

typedef struct {
    text_list files;             /* names, oldest first; none for a table without statistics */
    stored_synopsis *partitions; /* in order of name */
    size_t count;
    stored_synopsis whole;   /* its size is 0 until every partition that has rows has a synopsis */
    int64_t all_analyzed_us; /* when every partition was last looked at, or 0 */
} statistics_index;

FALLIBLE statistics_read(const table *t, arena *a, statistics_index *out, calve_error *err);
/* NULL if there is none. */
const stored_synopsis *statistics_find(const statistics_index *index, const char *name);
/* Adds a stored synopsis to one in memory. */
FALLIBLE statistics_load(const table *t, const statistics_index *index, const stored_synopsis *stored, synopsis *into,
                         calve_error *err);

/* A new file, which is the last of the index's. */
typedef struct {
    table *table;
    statistics_index *index;
    text_list earlier; /* the files of the index before */
    const char *location;
    uint64_t size;
} statistics_writer;

/* Adds the new file to an index, which the caller then edits. */
FALLIBLE statistics_begin(table *t, statistics_index *index, arena *a, statistics_writer *out, calve_error *err);
/* Sets the rows and the place of `stored`. */
FALLIBLE statistics_put(statistics_writer *w, const synopsis *s, stored_synopsis *stored, calve_error *err);
/* Writes the index and makes it the table's. The files of the one before stay for its readers; older ones go. */
FALLIBLE statistics_finish(statistics_writer *w, arena *a, calve_error *err);

/* Removes them all, even if they are damaged. */
FALLIBLE statistics_delete(table *t, calve_error *err);
