/* new_files.h: which of a load's files a table does not hold yet. Size and times vouch for a file that has not been
 * touched; otherwise its content decides. */
#pragma once

#include "format/feed.h"
#include "table/table.h"

/* Leaves only the files to be loaded in the list. A file whose content has changed is
 * CALVE_ECHANGED. Unless `dry_run`, a file that was only touched has its record renewed, so it is read only once. */
FALLIBLE new_files_choose(table *t, feed_plan *files, bool dry_run, calve_error *err);

/* Records the files that a feed has read. */
FALLIBLE new_files_record(transaction *tx, table *t, const feed_plan *files, bool forced, calve_error *err);
