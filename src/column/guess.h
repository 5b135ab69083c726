/* guess.h: finds the type of a column of text, never one that would alter a value. */
#pragma once

#include "column/moment.h"
#include "column/text.h"

/* What the values so far allow. Zeroed, it has seen none. Plain data, so it can be copied. */
typedef struct {
    uint32_t seen; /* a bit for each kind of spelling */
    uint8_t whole_digits, scale;
} type_guess;

void guess_add(type_guess *g, const text_spelling *s, span text);
void guess_merge(type_guess *g, const type_guess *other);

/* A type that takes every value added so far, under a style that is `guessed`. So after adding a value that
 * text_append refused under an earlier answer, the answer is wider; and it can widen only a few times. */
datatype guess_result(const type_guess *g);

/* For text_append. Whether a value leaves a guess of this type as it is: one that is not empty, for a type without a
 * date, or else a date that fits the type. And the greatest unscaled value that does, for an exact type. */
bool guess_keeps(const datatype *t, const text_spelling *s, span text);
bool guess_keeps_moment(const datatype *t, const moment *m);
int128 guess_limit(const datatype *t);
