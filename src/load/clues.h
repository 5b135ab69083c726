/* clues.h: from what the values of a file's columns show to the spelling of each. Reads nothing. */
#pragma once

#include "column/spelling.h"

typedef enum { HOLDS_OTHER, HOLDS_UNKNOWN, HOLDS_INTEGERS, HOLDS_NUMBERS, HOLDS_DATES } column_content;

typedef struct {
    column_content content; /* by the declared type; HOLDS_UNKNOWN where the type is guessed */
    uint64_t counts[CLUE_KINDS];
    date_order first_order;
    uint32_t currency;     /* the first sign */
    bool groups_by_commas; /* 1,234 or 1,234.5 */
    bool open_fraction;    /* some value like 1,234 does not end in 000 */
} column_clues;

void clues_add(column_clues *c, spelling_clue clue, span text);

/* Whether the column's own values settle it, or show that it is text. */
bool clues_are_enough(const column_clues *c, bool semicolons);

/* Whether the column may hold numbers. */
bool clues_take_numbers(const column_clues *c);

/* Bits for the spellings that columns have settled on by themselves, and for 1,5 in a file of semicolons. */
enum { SHOWS_DAY_FIRST = 1, SHOWS_MONTH_FIRST = 2, SHOWS_POINT = 4, SHOWS_COMMA = 8, HINTS_COMMA = 16 };
unsigned clues_show(const column_clues *c, bool semicolons);

/* Fills in what `s` leaves open, given what the other columns show. Returns the kind of value that is left unreadable,
 * or CLUE_NONE. */
spelling_clue clues_settle(const column_clues *c, bool semicolons, unsigned others, text_spelling *s);

/* The bits for the choices in `s` that the column's values depend on. Plain decimals, which need no choice but would
 * not bear the other one, give USES_POINT. */
enum { USES_POINT = 32 };
unsigned clues_rely_on(const column_clues *c, const text_spelling *s);
