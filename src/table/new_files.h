/* new_files.h: which of a load's files a table does not hold yet. Size and times vouch for a file that has not been
 * touched; otherwise its content decides. */
#pragma once

#include "format/feed.h"
#include "table/table.h"

/* Tells for each file whether the table holds it. One whose content has changed is CALVE_ECHANGED, unless the load is
 * forced. A file that was only touched has its record renewed, so that it is read only once. */
FALLIBLE new_files_review(table *t, const feed_plan *files, const calve_load_options *o, bool *held, calve_error *err);

/* Records the files that a feed has read. */
FALLIBLE new_files_record(transaction *tx, table *t, const feed_plan *files, bool forced, calve_error *err);
FALLIBLE new_files_record_as(const char *load_id, table *t, const feed_plan *files, bool forced, calve_error *err);

/* Takes the files that may still be on their way out of the list, and counts them. `in_order` takes out the new ones
 * that follow a growing file too. The table is NULL if there is none yet. */
FALLIBLE new_files_leave_unfinished(table *t, feed_plan *files, uint64_t quiet_ms, bool in_order, uint64_t *left,
                                    calve_error *err);
