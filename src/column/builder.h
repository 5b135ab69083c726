/* builder.h: how conversions fill a column, a run of rows at a time.
 * A kernel converts the common values of a run without branching, and marks the others pending. The complete
 * conversion then settles those one by one, so a kernel may refuse any value but must never differ from it. */
#pragma once

#include "column/text.h"
#include "column/verdict.h"

/* The first two are what `valid` holds. A kernel leaves zero in the slot of a row that is not done. */
enum { ROW_NULL, ROW_DONE, ROW_PENDING };

/* Where the next run goes. */
static inline uint8_t *builder_states(const text_builder *b) { return b->states + b->column.rows; }
static inline void *builder_slots(const text_builder *b) {
    return (char *)b->column.values + b->column.rows * b->column.width;
}

/* The first pending row from `from` on, or `count`. */
static inline size_t builder_next_pending(const uint8_t *states, size_t from, size_t count) {
    if (from < count && states[from] == ROW_PENDING) return from;
    const uint8_t *found = memchr(states + from, ROW_PENDING, count - from);
    return found ? (size_t)(found - states) : count;
}

/* Lists the pending rows from `from` up to `end`, and returns how many there are. */
size_t builder_list_pending(const uint8_t *states, size_t from, size_t end, uint32_t *rows);

/* Kernels write decimals in 8 bytes. Call this after one, in case earlier rows have made the column wide. */
void builder_match_width(text_builder *b, size_t count);

/* Sets row `at` of a run of `count` rows in a column of fixed width. False when memory runs out. */
MUST_USE bool builder_set(text_builder *b, size_t at, size_t count, const value *v);

/* Room for `bytes` more after row `at` - 1 of a run of strings or binaries, or NULL. */
MUST_USE char *builder_room(text_builder *b, size_t at, size_t bytes);

/* Adds a run, none of it pending, to the column. */
void builder_advance(text_builder *b, size_t count);
