/* spelling.h: numbers and dates as people and spreadsheets write them: 1.234,5 and 31/01/2024 5:08 PM.
 * A value that could be read in two ways is read only once its column's spelling says which. */
#pragma once

#include "column/mask_read.h"
#include "column/text.h"

/* Whether a point may be anything but the decimal mark. */
static inline bool spelling_doubts_points(const text_spelling *s) {
    return s->mark == MARK_UNKNOWN || s->mark == MARK_COMMA;
}

/* Without the spaces around it, no-break ones too if the spelling is loose. */
span spelling_trim(const text_spelling *s, span text);

enum { RESPELLED_CHARS = 96 };

typedef struct {
    span text;         /* as in -1234.5; PADDING bytes may be read after it */
    uint32_t currency; /* the code point of the sign that was left out, or 0 */
    bool grouped, has_fraction;
    bool code;     /* it may well be no number: (1) or 12- */
    bool doubtful; /* it is a number only beside others that clearly are: 555 123 456 or 10.100.200.250 */
    char chars[RESPELLED_CHARS + PADDING];
} respelled;

/* The size of the currency sign that the text starts with, or 0. */
size_t spelling_currency_size(span text);
/* The sign of a number under either mark, or 0. */
uint32_t spelling_currency_of(span text);

/* Writes a number in the plain way. False if the text, which is trimmed, is no numeral under this mark. */
bool spelling_number(decimal_mark mark, span text, respelled *out);
/* The same under all of a spelling. */
static inline bool spelling_loose_number(const text_spelling *s, span text, respelled *out) {
    return s->loose && spelling_number(s->mark, text, out) && (!out->currency || out->currency == s->currency);
}
/* The text to read a trimmed cell as: respelled, or else as it is. False if a plain reading would be wrong. */
bool spelling_plain_number(const text_spelling *s, span text, respelled *out);

/* Gives `s` the user's date mask. The reader must last as long as `s`. Fails with CALVE_EUSAGE. */
FALLIBLE spelling_set_format(text_spelling *s, const char *format, mask_reader *reader, calve_error *err);

/* As moment_parse, for trimmed text. `out->loose` is set if the text may as well be a code or a version. */
verdict spelling_moment(const text_spelling *s, span text, const datatype *to, moment *out);

/* What one value says about its column's spelling. */
typedef enum {
    CLUE_NONE, /* a blank */
    CLUE_TEXT,
    CLUE_NUMBER,      /* 12 */
    CLUE_POINT,       /* 1.5 or 1,234,567 */
    CLUE_COMMA,       /* 1.234,5 or -1,5 or 1,05 */
    CLUE_MAYBE_COMMA, /* 1,5 or 1.234.567, which may be a list or a version */
    CLUE_OPEN_POINT,  /* 1.234 */
    CLUE_OPEN_COMMA,  /* 1,234 */
    CLUE_DATE,        /* 2024-01-31 or 31 Jan 2024 */
    CLUE_DAY_FIRST,
    CLUE_MONTH_FIRST,
    CLUE_OPEN_ORDER, /* 03/04/2024 */
    CLUE_KINDS,
} spelling_clue;

spelling_clue spelling_clue_of(span text);
/* The same for trimmed text that is no number. */
spelling_clue spelling_date_clue(span text);
