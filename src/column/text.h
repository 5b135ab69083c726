/* text.h: text to typed values. Every reader of text, and the cast from strings, ends here. */
#pragma once

#include "column/column.h"
#include "column/fault.h"

/* Many values of one column, as a scanner finds them: value i is base[starts[i]] up to base[ends[i]]. Quotes are
 * gone. PADDING bytes may be read after each value. */
typedef struct {
    const char *base;
    const uint32_t *starts, *ends;
    const uint8_t *quoted; /* 1 where an empty value is the empty string and not NULL; may be NULL for none */
    size_t count;
} text_cells;

typedef enum { ORDER_UNKNOWN, ORDER_DAY_FIRST, ORDER_MONTH_FIRST } date_order;

typedef enum {
    MARK_PLAIN,   /* a point is the decimal mark, and a comma is refused */
    MARK_UNKNOWN, /* both are refused */
    MARK_POINT,   /* these two let the other mark part thousands */
    MARK_COMMA,
} decimal_mark;

/* How people have written one column; see spelling.h. */
typedef struct {
    bool loose;    /* unset, only ISO dates and plain numbers are read, and `mark` and the rest are zero */
    bool numerals; /* the source says which values are numbers, as JSON does, so -0 and 1E3 are no codes */
    decimal_mark mark;
    date_order order;
    uint32_t currency;              /* the code point of the sign that a number may have, or 0 */
    const char *format;             /* the user's date mask, or NULL */
    const struct mask_reader *mask; /* that mask, if it says more than `order` does */
} text_spelling;

/* How values are spelled. All zero reads ISO dates and plain numbers, and allows spaces around them. */
typedef struct {
    const char *mask; /* an Oracle date mask such as DD/MM/YYYY, or NULL */
    /* The type is only a guess, so a value that it would not give back as written (007, for one) is a fault. */
    bool guessed;
    const char *second_mask; /* without `mask`: for a value that is not in ISO form; may be NULL */
    text_spelling spelling;  /* without either mask */
} text_style;

/* Fills a column over several calls, so that a scanner can convert its text while that is still in the cache. */
typedef struct {
    column column; /* the rows so far */
    size_t row_capacity, byte_capacity;
    arena *arena;
    uint8_t *states; /* becomes column.valid at the first NULL */
} text_builder;

/* The rows of all the calls that follow must not pass `row_capacity`. */
MUST_USE bool text_begin(text_builder *b, const datatype *t, size_t row_capacity, arena *a);

/* Converts the cells under every rule of the type and appends them. An empty cell is NULL. A value that does not fit
 * becomes NULL with a fault at its row of the column and at `column_index`. False when memory runs out. */
MUST_USE bool text_append(text_builder *b, const text_cells *cells, const text_style *style, int32_t column_index,
                          fault_list *faults);
