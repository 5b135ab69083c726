#include "base/arena.h"

#include "base/region.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

enum { ALIGNMENT = 16 };
#define FIRST_BLOCK_BYTES (4 * KIB)

/* Blocks after the current one are empty and wait for reuse. */
struct arena_block {
    arena_block *next;
    size_t capacity;
    _Alignas(ALIGNMENT) char bytes[];
};

static arena_block *block_new(size_t size) {
    if (size > HUGE_PAGE_BYTES / 2) size = (size + HUGE_PAGE_BYTES - 1) & ~(HUGE_PAGE_BYTES - 1);
    arena_block *block = size >= HUGE_PAGE_BYTES ? region_new(size) : malloc(size);
    if (!block) return NULL;
    *block = (arena_block){.capacity = size - sizeof *block};
    ASAN_POISON_MEMORY_REGION(block->bytes, block->capacity);
    return block;
}

static void block_free(arena_block *block) {
    size_t size = block->capacity + sizeof *block;
    ASAN_UNPOISON_MEMORY_REGION(block, size);
    if (size >= HUGE_PAGE_BYTES) {
        region_free(block, size);
    } else {
        free(block);
    }
}

/* Moves on to a block with room. Spare blocks that are too small are dropped, so reuse cannot pile them up. */
static bool advance(arena *a, size_t size) {
    arena_block **link = a->current ? &a->current->next : &a->first;
    while (*link && (*link)->capacity < size) {
        arena_block *small = *link;
        *link = small->next;
        block_free(small);
    }
    if (!*link) {
        size_t doubled = a->current ? 2 * (a->current->capacity + sizeof(arena_block)) : FIRST_BLOCK_BYTES;
        *link = block_new(MAX(size + sizeof(arena_block), MIN(doubled, 2 * HUGE_PAGE_BYTES)));
        if (!*link) return false;
    }
    a->current = *link;
    a->used = 0;
    return true;
}

void *arena_alloc(arena *a, size_t size) {
    if (size > SIZE_MAX / 4) return NULL;
    size_t rounded = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if ((!a->current || a->current->capacity - a->used < rounded) && !advance(a, rounded)) return NULL;
    char *start = a->current->bytes + a->used;
    a->used += rounded;
    ASAN_UNPOISON_MEMORY_REGION(start, size);
    return start;
}

void *arena_calloc(arena *a, size_t count, size_t size) {
    size_t total;
    void *start = __builtin_mul_overflow(count, size, &total) ? NULL : arena_alloc(a, total);
    return start ? memset(start, 0, total) : NULL;
}

void *arena_padded(arena *a, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX - PADDING) return NULL;
    return arena_alloc(a, total + PADDING);
}

char *arena_copy(arena *a, span text) {
    char *copy = arena_alloc(a, text.size + 1);
    if (!copy) return NULL;
    if (text.size) memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}

char *arena_strdup(arena *a, const char *text) { return arena_copy(a, span_of(text)); }

char *arena_printf(arena *a, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = size ? arena_alloc(a, size) : NULL;
    if (!text) return NULL;
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

/* The capacity is not stored: it is the next power of two, and at least 4. */
void *arena_push(arena *a, void *items_address, size_t *count, size_t size) {
    char *items;
    memcpy(&items, items_address, sizeof items);
    size_t n = *count;
    if (n == 0 || (n >= 4 && (n & (n - 1)) == 0)) {
        char *grown = arena_alloc(a, MAX(2 * n, 4) * size);
        if (!grown) return NULL;
        if (n) memcpy(grown, items, n * size);
        items = grown;
        memcpy(items_address, &items, sizeof items);
    }
    *count = n + 1;
    return memset(items + n * size, 0, size);
}

arena_mark arena_here(const arena *a) { return (arena_mark){a->current, a->used}; }

void arena_rewind(arena *a, arena_mark mark) {
    for (arena_block *b = mark.block ? mark.block : a->first; b && a->current; b = b->next) {
        size_t kept = b == mark.block ? mark.used : 0;
        ASAN_POISON_MEMORY_REGION(b->bytes + kept, b->capacity - kept);
        if (b == a->current) break;
    }
    a->current = mark.block;
    a->used = mark.used;
}

void arena_reset(arena *a) { arena_rewind(a, (arena_mark){0}); }

void arena_free(arena *a) {
    for (arena_block *b = a->first, *next; b; b = next) {
        next = b->next;
        block_free(b);
    }
    *a = (arena){0};
}
