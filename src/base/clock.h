/* clock.h: the time of day, and time that only runs forwards. */
#pragma once

#include "base/common.h"

#include <time.h>

static inline int64_t clock_epoch_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline double clock_steady_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The end of a timed wait that starts now. */
static inline struct timespec clock_deadline(clockid_t clock, long wait_ms) {
    struct timespec due;
    clock_gettime(clock, &due);
    long nanos = due.tv_nsec + wait_ms % 1000 * 1000000;
    return (struct timespec){due.tv_sec + wait_ms / 1000 + nanos / 1000000000, nanos % 1000000000};
}
