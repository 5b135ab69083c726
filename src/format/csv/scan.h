/* scan.h: finds the structure of delimited text, 64 bytes at a time. It knows nothing of columns or types.
 * S1. A quote opens a quoted field only as the field's first byte. Elsewhere outside quotes it is a plain character.
 * S2. So after a line end the text is in one of two states: at the start of a record, or inside quotes.
 * Every text given here starts in one of those states, does not end between a CR and its LF, is under 4 GiB, and has
 * PADDING readable bytes after it. */
#pragma once

#include "format/csv/dialect.h"

enum { CSV_STRIDE = 64, CSV_RUN = 32, CSV_SEPARATOR_SLACK = (CSV_RUN + 2) * CSV_STRIDE };

typedef struct {
    size_t lines;      /* line ends, inside quotes or not */
    size_t quotes_end; /* no quote lies at or after this offset */
} csv_survey;

csv_survey csv_scan_survey(const csv_dialect *d, span text);

/* The offset after the last line end that is outside quotes, or 0 without one. */
size_t csv_scan_last_record_end(const csv_dialect *d, span text, bool inside_quotes);

/* One bit for each byte of a stride. */
typedef struct {
    uint64_t doubled; /* the second quote of a pair that stands for one */
    uint64_t stray;   /* a byte that follows a closing quote and should not */
} csv_quote_marks;

typedef struct {
    /* Set by the caller. The scan stops soon after it has `line_goal` line ends, or `byte_goal` bytes and one line
     * end, or more than `separator_limit` separators. */
    size_t line_goal, byte_goal, separator_limit;
    uint32_t *separators;   /* the last byte of each delimiter and line end; room for CSV_SEPARATOR_SLACK too many */
    csv_quote_marks *marks; /* room for one for each stride of the text; valid if any is doubled or stray */

    /* Zero before the scan. */
    size_t separator_count, lines;               /* outside quotes */
    uint64_t any_quoted, any_doubled, any_stray; /* zero for none */
} csv_index;

/* The text starts with a record. */
void csv_scan_index(const csv_dialect *d, span text, csv_index *index);

/* Copies the text without its doubled quotes. Whole strides are written. `dropped` gets, for each stride, the number
 * of bytes that were left out before it. */
void csv_scan_undouble(span text, const csv_quote_marks *marks, char *to, uint32_t *dropped);
