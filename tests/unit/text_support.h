/* text_support.h: columns made from texts, and shown as texts again. Shared with the fuzzer. */
#pragma once

#include "base/cpu.h"
#include "column/cast.h"
#include "column/declare.h"
#include "column/guess.h"
#include "column/print.h"
#include "column/spelling.h"

#include <stdlib.h>

static arena memory;

static inline void *allocated(void *p) {
    if (!p) abort();
    return p;
}

static inline uint64_t next_random(void) {
    static uint64_t state = 0x9e3779b97f4a7c15;
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return state;
}
static inline size_t below(size_t n) { return (next_random() >> 11) % n; }

static inline const datatype *declared(const char *text) {
    datatype *t = allocated(ARENA_NEW(&memory, datatype, 1));
    calve_error err;
    if (type_parse(span_of(text), DIALECT_ICEBERG, &memory, t, &err) != CALVE_OK) abort();
    return t;
}

typedef struct {
    column column;
    fault_list faults;
} converted;

/* The cells touch, and end with exactly the promised padding. They are appended `run` at a time. */
static inline converted convert_all(const datatype *t, text_style style, const span *texts, size_t count, size_t run) {
    uint32_t *edges = allocated(ARENA_NEW(&memory, uint32_t, count + 1));
    for (size_t i = 0; i < count; i++) edges[i + 1] = edges[i] + (uint32_t)texts[i].size;
    char *base = memset(allocated(malloc(edges[count] + PADDING)), '7', edges[count] + PADDING);
    for (size_t i = 0; i < count; i++) memcpy(base + edges[i], texts[i].data, texts[i].size);
    converted out = {.faults = {.arena = &memory}};
    text_builder b;
    if (!text_begin(&b, t, count, &memory)) abort();
    for (size_t i = 0; i < count; i += run) {
        text_cells cells = {base, edges + i, edges + i + 1, NULL, MIN(run, count - i)};
        if (!text_append(&b, &cells, &style, 0, &out.faults)) abort();
    }
    free(base);
    out.column = b.column;
    return out;
}

static inline const char *kept(buffer *text) {
    const char *copy = allocated(arena_copy(&memory, buffer_span(text)));
    buffer_free(text);
    return copy;
}

/* The value, "NULL", or "!" and the number of the row's fault. */
static inline const char *shown(const converted *c, size_t row) {
    for (size_t i = 0; i < c->faults.count; i++)
        if (c->faults.items[i].row == row) return allocated(arena_printf(&memory, "!%d", c->faults.items[i].number));
    if (column_is_null(&c->column, row)) return "NULL";
    buffer text = {0};
    print_cell(&c->column, row, &text);
    return kept(&text);
}

static inline const char *spelled(const datatype *t) {
    buffer text = {0};
    type_declare(t, &text);
    return kept(&text);
}

/* The first text that some kernel reads unlike the complete conversion, or `count`. No kernel takes a leading space. */
static inline size_t first_disagreement(const datatype *t, const span *texts, size_t count) {
    span *spaced = allocated(ARENA_NEW(&memory, span, count));
    for (size_t i = 0; i < count; i++) {
        char *text = allocated(arena_alloc(&memory, texts[i].size + 1));
        text[0] = ' ';
        memcpy(text + 1, texts[i].data, texts[i].size);
        spaced[i] = (span){text, texts[i].size + 1};
    }
    converted slow = convert_all(t, (text_style){0}, spaced, count, count);
    for (cpu_level level = CPU_PORTABLE; level <= cpu_supported(); level++) {
        cpu_active = level;
        converted fast = convert_all(t, (text_style){0}, texts, count, 100);
        if (fast.faults.rounded != slow.faults.rounded || fast.column.width != slow.column.width) return 0;
        size_t width = slow.column.width;
        for (size_t i = 0; i < count; i++)
            if (column_is_null(&fast.column, i) != column_is_null(&slow.column, i) ||
                memcmp((char *)fast.column.values + i * width, (char *)slow.column.values + i * width, width))
                return i;
        if (fast.faults.count != slow.faults.count) return 0;
    }
    return count;
}

/* Whether a text gives the clue that it does after a space, which keeps it from the quick ways. */
static inline bool clue_is_steady(span text) {
    char *spaced = allocated(arena_padded(&memory, text.size + 1, 1));
    spaced[0] = ' ';
    memcpy(spaced + 1, text.data, text.size);
    span after_space = {spaced, text.size + 1}, alone = {spaced + 1, text.size};
    return spelling_clue_of(alone) == spelling_clue_of(after_space) &&
           spelling_currency_of(alone) == spelling_currency_of(after_space);
}

/* The first text for which a fault under the guess and a change of the guess do not go together, or `count`. */
static inline size_t first_surprise(const type_guess *g, const text_spelling *how, const span *texts, size_t count) {
    datatype before = guess_result(g);
    text_style style = {.guessed = true, .spelling = *how};
    if (before.kind == TYPE_STRING) return count;
    converted c = convert_all(&before, style, texts, count, count);
    for (size_t i = 0; i < count; i++) {
        type_guess wider = *g;
        guess_add(&wider, how, texts[i]);
        datatype after = guess_result(&wider);
        bool refused = false;
        for (size_t f = 0; f < c.faults.count; f++) refused |= c.faults.items[f].row == i;
        if (refused == type_equal(&before, &after)) return i;
    }
    return count;
}
