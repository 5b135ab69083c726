/* schedule.h: when to test a choice again. The wait doubles while tests confirm the choice, so their cost fades, and
 * it has a limit, so that a change in the data is noticed. A zeroed schedule is due. */
#pragma once

#include "base/common.h"

typedef struct {
    size_t wait, left;
} schedule;

static inline bool schedule_due(const schedule *s) { return !s->left; }
static inline void schedule_advance(schedule *s, size_t work) { s->left -= MIN(work, s->left); }

/* After a test that cost as much as `unit` of work. */
static inline void schedule_next(schedule *s, bool confirmed, size_t unit, size_t longest_in_units) {
    s->left = s->wait = CLAMP(confirmed ? 2 * s->wait : 0, longest_in_units / 16 * unit, longest_in_units * unit);
}
