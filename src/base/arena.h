/* arena.h: memory for data that dies together. A zeroed arena is ready. One thread at a time.
 * Every function that allocates returns NULL when memory runs out. */
#pragma once

#include "base/common.h"

typedef struct arena_block arena_block;
typedef struct {
    arena_block *first, *current;
    size_t used; /* of the current block */
} arena;

/* Uninitialised, aligned to 16 bytes, and never NULL for size 0. */
MUST_USE void *arena_alloc(arena *a, size_t size);
/* Zeroed, with the product checked for overflow. */
MUST_USE void *arena_calloc(arena *a, size_t count, size_t size);
/* Uninitialised, with PADDING more bytes that kernels may read and overwrite. */
MUST_USE void *arena_padded(arena *a, size_t count, size_t size);
/* A copy with a terminating zero. */
MUST_USE char *arena_copy(arena *a, span text);
MUST_USE char *arena_strdup(arena *a, const char *text);
MUST_USE PRINTF_LIKE(2, 3) char *arena_printf(arena *a, const char *format, ...);

#define ARENA_NEW(a, type, count) ((type *)arena_calloc(a, count, sizeof(type)))

/* Adds one zeroed element to an array that only this macro grows, starting from NULL and 0, and yields its address.
 * The array may move. */
#define ARENA_PUSH(a, items, count) ((__typeof__(items))arena_push(a, &(items), &(count), sizeof *(items)))
MUST_USE void *arena_push(arena *a, void *items_address, size_t *count, size_t size);

/* Rewinding frees what was allocated since the mark; resetting frees everything. Both keep the blocks for reuse. */
typedef struct {
    arena_block *block;
    size_t used;
} arena_mark;
arena_mark arena_here(const arena *a);
void arena_rewind(arena *a, arena_mark mark);
void arena_reset(arena *a);
void arena_free(arena *a);
