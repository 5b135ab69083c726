/* number_mask.h: Oracle's number masks, such as FM$999,990.00, for writing and for reading. */
#pragma once

#include "bind/decimal.h"

enum { NUMBER_MASK_MAX = 64 };

/* What D, G and L stand for. */
typedef struct {
    char decimal_mark, group_mark;
    span currency;
} number_style;

typedef struct {
    char whole[NUMBER_MASK_MAX]; /* before the point: 9, 0, and the separators , and G */
    int whole_size, whole_digits, least_digits;
    int places, least_places; /* those up to the last 0 stay under FM */
    int shift;                /* the digits after V */
    char point, currency;     /* . or D; $, L or C; 0 for none */
    enum { SIGN_PLAIN, SIGN_BEFORE, SIGN_AFTER, SIGN_MINUS_AFTER, SIGN_BRACKETS } sign;
    bool currency_after, fill, blank_zero, scientific, hexadecimal, lower_case, minimal;
} number_mask;

/* False if the text is no mask. */
MUST_USE bool number_mask_parse(span text, number_mask *out);

/* A number that does not fit is written as # signs. */
void number_mask_write(const number_mask *mask, const number_style *style, decimal x, buffer *out);

/* False if the text does not match, or has more than 38 digits. */
MUST_USE bool number_mask_read(const number_mask *mask, const number_style *style, span text, decimal *out);
