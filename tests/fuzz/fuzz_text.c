/* The input is lines. The first is tried as a declaration and as a date mask, and all of them as values. */
#include "../unit/text_support.h"

enum { MAX_LINES = 40 };

static size_t split_lines(span input, span *lines) {
    size_t count = 0;
    for (const char *end; count + 1 < MAX_LINES && (end = memchr(input.data, '\n', input.size)); count++) {
        lines[count] = (span){input.data, (size_t)(end - input.data)};
        input = (span){end + 1, input.size - lines[count].size - 1};
    }
    lines[count] = input;
    return count + 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const types[] = {"INT",  "BIGINT",       "DECIMAL(9,2)", "NUMBER", "DOUBLE", "BOOLEAN",
                                        "DATE", "TIMESTAMP(3)", "TIMESTAMPTZ",  "UUID",   "FLOAT",  "DECIMAL(38,18)"};
    if (!size) return 0;
    arena_reset(&memory);
    span lines[MAX_LINES];
    size_t count = split_lines((span){(const char *)data + 1, size - 1}, lines);

    datatype t;
    calve_error err;
    if (type_parse(lines[0], data[0] % 2, &memory, &t, &err) == CALVE_OK) {
        if (!type_equal(&t, declared(spelled(&t)))) abort();
        converted c = convert_all(&t, (text_style){0}, lines, count, 3);
        shown(&c, count - 1);
    }
    convert_all(declared("TIMESTAMPTZ"), (text_style){.mask = allocated(arena_copy(&memory, lines[0]))}, lines, count,
                count);

    type_guess g = {0};
    text_spelling how = {.loose = true, .mark = data[0] % 4, .order = data[0] / 4 % 3};
    guess_add(&g, &how, lines[0]);
    if (first_surprise(&g, &how, lines, count) < count) abort();
    for (size_t i = 0; i < count; i++)
        if (!clue_is_steady(lines[i])) abort();

    /* Repeated, so that the kernels that need a full group, or text before a cell, run too. */
    for (size_t i = count; i < MAX_LINES; i++) lines[i] = lines[i - count];
    if (first_disagreement(declared(types[data[0] % COUNT_OF(types)]), lines, MAX_LINES) < MAX_LINES) abort();
    return 0;
}
