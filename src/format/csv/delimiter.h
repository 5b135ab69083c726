/* delimiter.h: the delimiter, as the user spells it or as the first rows suggest. */
#pragma once

#include "base/error.h"
#include "format/csv/block.h"

enum { CSV_GUESS_ROWS = 64 };

/* Takes the text as it is, but for \t, which is a tab. */
FALLIBLE csv_delimiter_parse(const char *spelling, csv_dialect *d, calve_error *err);

/* Whether a space follows every delimiter in the block that has no quote after it, and one does in the first row. */
bool csv_delimiter_is_padded(const csv_block *b);

/* The character that a first line such as Excel's `sep=;` names, or 0. */
char csv_delimiter_announced(span head);

/* Sets the delimiter that reads the head best, and `*spelling` to the way a user would give it. `*wants_more` is set
 * when some delimiter finds no whole record in the head. Overwrites the block. False when memory runs out. */
MUST_USE bool csv_delimiter_guess(span head, const schema *expected, csv_block *b, csv_dialect *d,
                                  const char **spelling, bool *wants_more);
