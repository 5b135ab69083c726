#include "format/csv/delimiter.h"

#include "column/ascii.h"
#include "format/csv/evidence.h"

#include <ctype.h>

enum { VALUE_ROWS = 4, SPACE_SEARCH_BYTES = 1024 };

/* From the most to the least likely to turn up inside a value. */
static const struct {
    char byte;
    const char *spelling, *spaced;
} candidates[] = {{',', ",", ", "}, {';', ";", "; "}, {'|', "|", "| "}, {'\t', "\\t", "\\t "}};

/* The evidence for a delimiter, strongest first. The first kind in which two delimiters differ decides. */
enum {
    NAMES_FOUND,      /* expected columns that the first row names */
    EXPECTED_WIDTH,   /* rows have as many fields as there are expected columns */
    ALL_SPLIT_ALIKE,  /* it splits the first row as it does most others */
    ONE_NAMED_COLUMN, /* it splits nothing, under a header that is expected */
    MOST_ROWS_SPLIT,  /* but not the first, which may be a title */
    FIRST_ROW_SPLIT,  /* but not most others, which may be bad */
    CONSISTENCY,      /* the share of rows that have the usual number of fields, and are well quoted */
    VALUE_SHARE,      /* the share of cells that look like values: 1,5;2,5 is two numbers */
    WIDTH,            /* the usual number of fields */
    RARITY,           /* its place among the candidates */
    KINDS_OF_EVIDENCE,
};

typedef struct {
    double of[KINDS_OF_EVIDENCE];
} score;

static double value_share(const csv_block *b) {
    size_t cells = 0, values = 0;
    for (size_t row = 0; row < MIN(b->rows, VALUE_ROWS); row++)
        for (size_t i = 0; i < b->fields[row]; i++, cells++)
            values += csv_looks_like_value(csv_trimmed_cell(b, row, i));
    return (double)values / (double)cells;
}

static score weigh(const csv_block *b, const schema *expected, size_t rarity) {
    score s = {0};
    if (!b->rows) {
        /* A quote that is never closed must be reported, not hidden by a delimiter under which it is plain text. */
        s.of[FIRST_ROW_SPLIT] = b->last_field > 0;
        return s;
    }
    size_t usual = csv_usual_fields(b, 0), first = b->fields[0], agreeing = 0;
    for (size_t row = 0; row < b->rows; row++) agreeing += b->fields[row] == usual && !b->misquoted[row];
    size_t trailing = csv_block_ends_with_delimiter(b, b->rows - 1);
    s.of[NAMES_FOUND] = (double)csv_count_names(b, 0, expected);
    s.of[EXPECTED_WIDTH] =
        expected && expected->count > 1 && (usual == expected->count || usual - trailing == expected->count);
    s.of[ALL_SPLIT_ALIKE] = first > 1 && !b->misquoted[0] && (first == usual || first == usual - trailing);
    s.of[ONE_NAMED_COLUMN] = usual == 1 && first == 1 && s.of[NAMES_FOUND] > 0;
    s.of[MOST_ROWS_SPLIT] = usual > 1;
    s.of[FIRST_ROW_SPLIT] = first > 1;
    s.of[CONSISTENCY] = (double)agreeing / (double)b->rows;
    if (usual == 1) return s;
    s.of[VALUE_SHARE] = value_share(b);
    s.of[WIDTH] = (double)usual;
    s.of[RARITY] = (double)rarity;
    return s;
}

static bool beats(const score *a, const score *b) {
    for (size_t i = 0; i < KINDS_OF_EVIDENCE; i++)
        if (a->of[i] != b->of[i]) return a->of[i] > b->of[i];
    return false;
}

/* For a block read with a space as part of the delimiter: whether each delimiter has just that one space after it. */
static bool is_spaced(const csv_block *b, char delimiter) {
    if (!b->rows || b->fields[0] < 2) return false;
    for (size_t row = 0; row < b->rows; row++) {
        if (b->misquoted[row]) return false;
        for (size_t i = 0; i < b->fields[row]; i++) {
            bool enclosed;
            span cell = csv_block_cell(b, row, i, &enclosed);
            if (enclosed || !cell.size) continue;
            if (memchr(cell.data, delimiter, cell.size) || (i && cell.data[0] == ' ')) return false;
        }
    }
    return true;
}

bool csv_delimiter_guess(span head, const schema *expected, csv_block *b, csv_dialect *d, const char **spelling,
                         bool *wants_more) {
    score best = {0};
    size_t chosen = 0;
    bool tried_absent = false;
    d->delimiter_size = 1;
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        d->delimiter[0] = candidates[i].byte;
        bool absent = !memchr(head.data, d->delimiter[0], head.size);
        if (absent && tried_absent) continue; /* those all read the text alike */
        tried_absent |= absent;
        if (!csv_block_read(b, d, head, CSV_GUESS_ROWS, 1)) return false;
        *wants_more |= b->outcome == CSV_UNFINISHED;
        score s = weigh(b, expected, i);
        if (beats(&s, &best)) best = s, chosen = i;
    }
    d->delimiter[0] = candidates[chosen].byte;
    d->delimiter[d->delimiter_size++] = ' ';
    bool spaced = memmem(head.data, MIN(head.size, SPACE_SEARCH_BYTES), d->delimiter, 2);
    if (spaced && !csv_block_read(b, d, head, CSV_GUESS_ROWS, 1)) return false;
    spaced = spaced && is_spaced(b, d->delimiter[0]);
    d->delimiter_size = 1 + spaced;
    *spelling = spaced ? candidates[chosen].spaced : candidates[chosen].spelling;
    return true;
}

bool csv_delimiter_is_padded(const csv_block *b) {
    bool any = false;
    for (size_t row = 0; row < b->rows && (any || !row); row++) {
        for (size_t i = 1; !b->misquoted[row] && i < b->fields[row]; i++) {
            bool enclosed;
            span cell = csv_block_cell(b, row, i, &enclosed);
            if (enclosed || !cell.size) continue;
            if (cell.data[0] != ' ') return false;
            any = true;
        }
    }
    return any;
}

char csv_delimiter_announced(span head) {
    bool enclosed = ascii_take(&head, '"');
    if (!ascii_take_word(&head, "sep=") || !head.size || (!ispunct((uint8_t)head.data[0]) && head.data[0] != '\t'))
        return 0;
    char delimiter = head.data[0];
    span_skip(&head, 1);
    if (delimiter == '"' || (enclosed && !ascii_take(&head, '"'))) return 0;
    while (ascii_take(&head, delimiter)) continue;
    return ascii_take(&head, '\n') || ascii_take(&head, '\r') ? delimiter : 0;
}

calve_status csv_delimiter_parse(const char *spelling, csv_dialect *d, calve_error *err) {
    d->delimiter_size = 0;
    for (const char *at = spelling; *at; at++) {
        char c = *at;
        if (c == '\\' && at[1] == 't') c = '\t', at++;
        if (csv_is_line_end(c) || c == d->quote)
            return error_set(err, CALVE_EUSAGE, "the delimiter cannot hold a quote or a line end");
        if (d->delimiter_size == CSV_MAX_DELIMITER_BYTES)
            return error_set(err, CALVE_EUSAGE, "the delimiter is longer than %d bytes", CSV_MAX_DELIMITER_BYTES);
        d->delimiter[d->delimiter_size++] = c;
    }
    return d->delimiter_size ? CALVE_OK : error_set(err, CALVE_EUSAGE, "the delimiter is empty");
}
