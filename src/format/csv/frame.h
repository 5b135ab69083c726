/* frame.h: where records end, one record at a time. */
#pragma once

#include "format/csv/dialect.h"

/* All zero makes each line a record, except that quotes join lines. */
typedef struct {
    span terminator;     /* ends each record, in place of a line end */
    size_t fixed_size;   /* of every record, in place of either */
    bool in_characters;  /* sizes and positions count code points, and not bytes */
    bool ignores_quotes; /* a line end ends a record even inside quotes, as the other two always do */
} csv_framing;

static inline bool csv_frames_lines(const csv_framing *f) { return !f->terminator.size && !f->fixed_size; }

typedef struct {
    span content; /* without its terminator or line end */
    size_t size;  /* with it */
    bool cut_off; /* the text ended inside quotes, or before the fixed size */
} csv_frame;

/* Finds the first record of a text that is fit for scan.h. False if the text is empty, or if the record does not end in
 * it and the text is not the `last`. Lines end only at an LF. */
bool csv_next_frame(const csv_dialect *d, const csv_framing *f, span text, bool last, csv_frame *out);

/* The lines of a text of whole records. Where records are not lines, they are counted instead. */
size_t csv_count_lines(const csv_dialect *d, const csv_framing *f, span text);

/* The bytes of the first `count` bytes or characters. If the text is too short, one more than its size. */
size_t csv_measure(const csv_framing *f, span text, size_t count);
