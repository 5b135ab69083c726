/* guess.h: finds the type of a column of text, never one that would alter a value. */
#pragma once

#include "column/text.h"

/* What the values so far allow. Zeroed, it has seen none. Plain data, so it can be copied. */
typedef struct {
    uint32_t seen; /* a bit for each kind of spelling */
    uint8_t whole_digits, scale;
} type_guess;

void guess_add(type_guess *g, span text);
void guess_merge(type_guess *g, const type_guess *other);

/* A type, and the style to read it with, that takes every value added so far. So after adding a value that
 * text_append refused under an earlier answer, the answer is wider; and it can widen only a few times. */
void guess_result(const type_guess *g, datatype *type, text_style *style);

/* For text_append. Whether a value that is not empty leaves a guess of this type as it is; and the greatest unscaled
 * value that does, for an exact type. */
bool guess_keeps(const datatype *t, span text);
int128 guess_limit(const datatype *t);
