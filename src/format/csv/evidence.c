#include "format/csv/evidence.h"

#include "column/ascii.h"
#include "column/spelling.h"

#include <strings.h>

enum { SHORTEST_HEX_ID = 16 };

static span trim(span text) {
    while (text.size && (text.data[0] == ' ' || text.data[0] == '\t')) text.data++, text.size--;
    while (text.size && (text.data[text.size - 1] == ' ' || text.data[text.size - 1] == '\t')) text.size--;
    return text;
}

span csv_trimmed_cell(const csv_block *b, size_t row, size_t index) {
    bool enclosed;
    return index < b->fields[row] && !b->misquoted[row] ? trim(csv_block_cell(b, row, index, &enclosed)) : span_of("");
}

static bool same_name(span text, span name) {
    return text.size == name.size && !strncasecmp(text.data, name.data, text.size);
}

/* True for text that has a digit, and nothing else but the `others`. */
static bool is_digits_with(span text, const char *others) {
    bool digit = false;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c >= '0' && c <= '9')
            digit = true;
        else if (!c || !strchr(others, c))
            return false;
    }
    return digit;
}

bool csv_looks_like_value(span text) {
    if (!text.size) return false;
    if (is_digits_with((span){text.data, 1}, "") || memchr("+-.", text.data[0], 3))
        if (is_digits_with(text, "+-.,:/ eETZ")) return true;
    if (text.size >= SHORTEST_HEX_ID && is_digits_with(text, "abcdefABCDEF-")) return true;
    char last = text.data[text.size - 1];
    if (ascii_is_digit(last) || ascii_is_digit(text.data[0]) || (last & 0x80))
        if (spelling_clue_of(text) != CLUE_TEXT) return true;
    return same_name(text, span_of("true")) || same_name(text, span_of("false"));
}

bool csv_looks_missing(span text) {
    static const char *const words[] = {"null", "\\N", "N/A", "#N/A", "NA", "NaN", "None", "-", "?"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (same_name(text, span_of(words[i]))) return true;
    return false;
}

size_t csv_usual_fields(const csv_block *b, size_t first_row) {
    size_t best = 0, best_count = 0;
    for (size_t row = first_row; row + best_count < b->rows; row++) {
        size_t count = 0;
        for (size_t other = row; other < b->rows; other++) count += b->fields[other] == b->fields[row];
        if (count > best_count) best = b->fields[row], best_count = count;
    }
    return best;
}

size_t csv_count_names(const csv_block *b, size_t row, const schema *expected) {
    size_t named = 0;
    for (size_t i = 0; expected && row < b->rows && i < b->fields[row]; i++) {
        span cell = csv_trimmed_cell(b, row, i);
        bool found = false;
        /* The search starts at the cell's own position, where it commonly ends too. */
        for (size_t tried = 0; tried < expected->count && cell.size && !found; tried++)
            found = ascii_names_alike(cell, span_of(expected->fields[(i + tried) % expected->count].name));
        named += found;
    }
    return named;
}
