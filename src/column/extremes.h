/* extremes.h: the least and the greatest of an array of numbers, which has at least one. */
#pragma once

#include "base/common.h"

typedef struct {
    int64_t low, high;
} integer_extremes;

/* NaN is counted, and is never an extreme. If there is nothing else, the extremes mean nothing. */
typedef struct {
    double low, high;
    size_t nans;
} real_extremes;

static inline double load_real(const void *from, size_t width) {
    union {
        float narrow;
        double wide;
    } v;
    memcpy(&v, from, width);
    return width == 4 ? v.narrow : v.wide;
}

/* The width is 4 or 8, or 1 for unsigned bytes. */
integer_extremes extremes_of_integers(const void *values, size_t width, size_t count);
/* Floats or doubles, by the width. */
real_extremes extremes_of_reals(const void *values, size_t width, size_t count);
