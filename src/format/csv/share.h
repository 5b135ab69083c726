/* share.h: one file of plain text, parted exactly between processes. As with the threads of split.h, each works out
 * where its last record would end under both states, and the true ones follow from the first share's. A share that was
 * cut inside quotes all the same ends in an unfinished record, which is an error. */
#pragma once

#include "format/csv/split.h"

/* For a splitter whose head starts with the first row, and whose stream has a plain file. */
FALLIBLE csv_share_skim(const csv_splitter *s, const input_share *share, share_skim *out, calve_error *err);
void csv_share_confine(csv_splitter *s, const input_share *share);
