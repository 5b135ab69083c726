#include "format/csv/block.h"

#include "base/cpu.h"

/* After a larger block, which only a huge record makes, the memory goes back. */
enum { KEPT_BYTES = 4 * MIB };

static void *scratch(buffer *b, size_t count, size_t size) {
    buffer_clear(b);
    return buffer_room(b, count * size);
}

/* Where the content of a line ends, given the last byte of its line end. */
static uint32_t content_end(const char *text, uint32_t start, uint32_t line_end) {
    return line_end - (line_end > start && text[line_end - 1] == '\r');
}

/* If every usual_fields-th separator is an LF, then those are all the line ends that the scan counted, and no other
 * separator needs a look. */
ALWAYS_INLINE bool cut_regular_rows_body(csv_block *b, const char *text, const csv_index *index, size_t max_rows) {
    const uint32_t fields = (uint32_t)b->usual_fields, *bounds = b->bounds;
    if (index->any_stray || index->lines * fields > index->separator_count) return false;
    const uint32_t rows = (uint32_t)MIN(index->lines, max_rows);
    int differs = 0;
    for (size_t line = rows; line < index->lines; line++) differs |= text[bounds[(line + 1) * fields]] ^ '\n';
    b->starts[0] = 0;
    for (size_t row = 0; row < rows; row++) {
        uint32_t line_end = *(bounds += fields);
        differs |= text[line_end] ^ '\n';
        b->ends[row] = line_end - (line_end && text[line_end - 1] == '\r');
        b->starts[row + 1] = line_end + 1;
    }
    for (uint32_t row = 0; row < rows; row++) {
        differs |= b->starts[row] == b->ends[row];
        b->firsts[row] = row * fields, b->fields[row] = fields;
    }
    if (differs) return false;
    memset(b->misquoted, 0, rows);
    b->rows = rows, b->size = b->starts[rows];
    return true;
}
KERNEL(bool, cut_regular_rows, (csv_block * b, const char *text, const csv_index *index, size_t max_rows),
       (b, text, index, max_rows))

static bool has_stray(const csv_quote_marks *marks, size_t start, size_t end) {
    for (size_t at = start; at < end; at = (at / CSV_STRIDE + 1) * CSV_STRIDE) {
        uint64_t ahead = marks[at / CSV_STRIDE].stray >> at % CSV_STRIDE;
        if (ahead) return at + (size_t)__builtin_ctzll(ahead) < end;
    }
    return false;
}

/* The row that ends with separator `last`, unless its line is blank. */
static void add_row(csv_block *b, const char *text, const csv_index *index, uint32_t first, uint32_t last) {
    uint32_t start = b->bounds[first] + 1, end = content_end(text, start, b->bounds[last]);
    b->size = b->bounds[last] + 1;
    if (end == start) return;
    size_t row = b->rows++;
    b->starts[row] = start, b->ends[row] = end;
    b->firsts[row] = first, b->fields[row] = last - first;
    b->misquoted[row] = index->any_stray && has_stray(index->marks, start, end);
}

/* With `skips`, a line is taken to be as long as the one before if a line end is there too. That passes over a line end
 * where two short lines add up to it, and then fewer lines are returned than the scan counted. */
static size_t cut_lines(csv_block *b, const char *text, const csv_index *index, size_t max_rows, bool skips) {
    const uint32_t *bounds = b->bounds, count = (uint32_t)index->separator_count;
    size_t lines = 0;
    b->rows = 0;
    for (uint32_t first = 0, fields = 1; lines < index->lines; lines++) {
        uint32_t last = first + fields;
        if (!skips || last > count || !csv_is_line_end(text[bounds[last]]))
            for (last = first + 1; last <= count && !csv_is_line_end(text[bounds[last]]);) last++;
        if (last > count) break;
        if (b->rows < max_rows) add_row(b, text, index, first, last);
        fields = last - first, first = last;
    }
    return lines;
}

static void cut_any_rows(csv_block *b, const char *text, const csv_index *index, size_t max_rows) {
    if (cut_lines(b, text, index, max_rows, true) < index->lines) cut_lines(b, text, index, max_rows, false);
}

/* Turns positions in the text into positions in its copy. */
ALWAYS_INLINE void shift_body(uint32_t *positions, size_t count, const csv_quote_marks *marks,
                              const uint32_t *dropped) {
    for (size_t i = 0; i < count; i++) {
        uint32_t at = positions[i];
        uint64_t before = marks[at / CSV_STRIDE].doubled & ((UINT64_C(1) << at % CSV_STRIDE) - 1);
        positions[i] = at - dropped[at / CSV_STRIDE] - (uint32_t)__builtin_popcountll(before);
    }
}
KERNEL_VOID(shift, (uint32_t * positions, size_t count, const csv_quote_marks *marks, const uint32_t *dropped),
            (positions, count, marks, dropped))

static bool undouble(csv_block *b, const csv_quote_marks *marks) {
    size_t strides = b->size / CSV_STRIDE + 1, last = b->rows - 1;
    char *copy = scratch(&b->copy, strides, CSV_STRIDE);
    uint32_t *dropped = scratch(&b->dropped_memory, strides, sizeof *dropped);
    if (!copy || !dropped) return false;
    csv_scan_undouble((span){b->base, b->size}, marks, copy, dropped);
    shift(b->bounds + 1, b->firsts[last] + b->fields[last], marks, dropped);
    shift(b->opens, b->rows, marks, dropped);
    shift(b->stops, b->rows, marks, dropped);
    b->base = copy;
    return true;
}

bool csv_block_read(csv_block *b, const csv_dialect *d, span text, size_t max_rows, size_t usual_fields) {
    if (b->size > KEPT_BYTES) csv_block_free(b);
    max_rows = MIN(max_rows, CSV_BLOCK_ROWS);
    csv_index index = {.line_goal = max_rows, .byte_goal = CSV_BLOCK_BYTES, .separator_limit = CSV_MAX_FIELDS};
    size_t room = MAX(MIN(text.size, CSV_MAX_FIELDS), usual_fields) + CSV_SEPARATOR_SLACK;
    b->bounds = scratch(&b->bound_memory, room, sizeof *b->bounds);
    index.marks = scratch(&b->mark_memory, text.size / CSV_STRIDE + 1, sizeof *index.marks);
    if (!b->bounds || !index.marks) return false;
    b->bounds[0] = UINT32_MAX; /* the byte before the text */
    index.separators = b->bounds + 1;
    csv_scan_index(d, text, &index);

    b->base = text.data, b->dialect = *d, b->usual_fields = usual_fields, b->any_quoted = index.any_quoted;
    b->rows = b->size = b->voided_count = 0;
    b->tile_number = SIZE_MAX;
    if (!index.lines) {
        b->outcome = index.separator_count > CSV_MAX_FIELDS ? CSV_TOO_MANY_FIELDS : CSV_UNFINISHED;
        b->last_field = b->bounds[index.separator_count] + 1;
        return true;
    }
    b->outcome = CSV_WHOLE;
    b->regular = cut_regular_rows(b, text.data, &index, max_rows);
    if (!b->regular) cut_any_rows(b, text.data, &index, max_rows);
    memcpy(b->opens, b->starts, b->rows * sizeof *b->opens);
    memcpy(b->stops, b->ends, b->rows * sizeof *b->stops);
    return !index.any_doubled || !b->rows || undouble(b, index.marks);
}

void csv_block_free(csv_block *b) {
    buffer_free(&b->bound_memory);
    buffer_free(&b->mark_memory);
    buffer_free(&b->dropped_memory);
    buffer_free(&b->copy);
}

/* True if the spaces hid a pair of quotes, which go too. */
ALWAYS_INLINE bool trim(const csv_block *b, uint32_t *start, uint32_t *end) {
    const char *base = b->base, quote = b->dialect.quote;
    while (*start < *end && base[*start] == ' ') ++*start;
    while (*start < *end && base[*end - 1] == ' ') --*end;
    if (*end - *start < 2 || base[*start] != quote ||
        memchr(base + *start + 1, quote, *end - *start - 1) != base + *end - 1)
        return false;
    return ++*start, --*end, true;
}

span csv_block_cell(const csv_block *b, size_t row, size_t index, bool *enclosed) {
    const uint32_t *bound = b->bounds + b->firsts[row] + index;
    uint32_t start = bound[0] + 1;
    uint32_t end = index + 1 == b->fields[row] ? b->stops[row] : bound[1] + 1 - b->dialect.delimiter_size;
    *enclosed = b->base[start] == b->dialect.quote;
    if (b->trims && !*enclosed && trim(b, &start, &end)) return *enclosed = true, (span){b->base + start, end - start};
    return (span){b->base + start + *enclosed, end - start - 2 * *enclosed};
}

bool csv_block_ends_with_delimiter(const csv_block *b, size_t row) {
    return b->bounds[b->firsts[row] + b->fields[row] - 1] + 1 == b->stops[row];
}

bool csv_block_row_is_empty(const csv_block *b, size_t row) {
    if (b->misquoted[row]) return false;
    for (size_t i = 0; i < b->fields[row]; i++) {
        bool enclosed;
        span cell = csv_block_cell(b, row, i, &enclosed);
        if (enclosed) return false;
        for (size_t at = 0; at < cell.size; at++)
            if (cell.data[at] != ' ' && cell.data[at] != '\t') return false;
    }
    return true;
}

ALWAYS_INLINE bool is_empty(const csv_block *b, size_t row) {
    char first = b->base[b->opens[row]];
    return ((uint8_t)first <= ' ' || first == b->dialect.delimiter[0]) && csv_block_row_is_empty(b, row);
}

static void move_row(csv_block *b, size_t from, size_t to) {
    b->starts[to] = b->starts[from], b->ends[to] = b->ends[from];
    b->opens[to] = b->opens[from], b->stops[to] = b->stops[from];
    b->firsts[to] = b->firsts[from], b->fields[to] = b->fields[from];
    b->misquoted[to] = b->misquoted[from];
}

void csv_block_drop_row(csv_block *b, size_t row) {
    for (b->rows--; row < b->rows; row++) move_row(b, row + 1, row);
}

size_t csv_block_drop_empty(csv_block *b, size_t first_row) {
    size_t kept = first_row, rows = b->rows;
    while (kept < rows && !is_empty(b, kept)) kept++;
    if (kept >= rows) return 0;
    for (size_t row = kept + 1; row < rows; row++)
        if (!is_empty(b, row)) move_row(b, row, kept++);
    b->rows = kept;
    return rows - kept;
}

void csv_block_void(csv_block *b, size_t row) {
    b->firsts[row] = 0; /* so that loading a tile stays within the array */
    b->voided[b->voided_count++] = (uint32_t)row;
}

typedef uint32_t lanes __attribute__((vector_size(CSV_TILE * sizeof(uint32_t))));
typedef lanes loose_lanes __attribute__((aligned(sizeof(uint32_t))));

ALWAYS_INLINE void transpose(lanes v[CSV_TILE]) {
    lanes a[CSV_TILE], b[CSV_TILE];
    for (size_t i = 0; i < CSV_TILE; i += 2) {
        a[i] = __builtin_shufflevector(v[i], v[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
        a[i + 1] = __builtin_shufflevector(v[i], v[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
    }
    for (size_t i = 0; i < CSV_TILE; i += 2) {
        size_t from = i / 4 * 4 + i / 2 % 2;
        b[i] = __builtin_shufflevector(a[from], a[from + 2], 0, 1, 8, 9, 4, 5, 12, 13);
        b[i + 1] = __builtin_shufflevector(a[from], a[from + 2], 2, 3, 10, 11, 6, 7, 14, 15);
    }
    for (size_t i = 0; i < CSV_TILE / 2; i++) {
        v[i] = __builtin_shufflevector(b[i], b[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
        v[i + 4] = __builtin_shufflevector(b[i], b[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
}

ALWAYS_INLINE void load_tile_body(csv_block *b, size_t number) {
    const uint32_t *bounds = b->bounds + number * CSV_TILE + 1;
    size_t rows = b->rows;
    for (size_t row = rows; row % CSV_TILE; row++) b->firsts[row] = 0;
    for (size_t row = 0; row < rows; row += CSV_TILE) {
        lanes v[CSV_TILE];
        for (size_t i = 0; i < CSV_TILE; i++) v[i] = *(const loose_lanes *)(bounds + b->firsts[row + i]);
        transpose(v);
        for (size_t i = 0; i < CSV_TILE; i++) *(loose_lanes *)&b->tile[i][row] = v[i];
    }
    b->tile_number = number;
}
KERNEL_VOID(load_tile, (csv_block * b, size_t number), (b, number))

/* For each row, the last byte of the delimiter after this field. */
ALWAYS_INLINE const uint32_t *delimiters_after(csv_block *b, size_t index) {
    if (b->tile_number != index / CSV_TILE) load_tile(b, index / CSV_TILE);
    return b->tile[index % CSV_TILE];
}

ALWAYS_INLINE void add_to_each(uint32_t *restrict to, const uint32_t *restrict from, size_t count, uint32_t amount) {
    for (size_t i = 0; i < count; i += 2 * CSV_TILE)
        for (size_t lane = 0; lane < 2 * CSV_TILE; lane++) to[i + lane] = from[i + lane] + amount;
}

ALWAYS_INLINE void find_cells_body(csv_block *b, size_t index) {
    size_t rows = b->rows;
    bool first = index == 0, last = index + 1 == b->usual_fields;
    add_to_each(b->cell_starts, first ? b->opens : delimiters_after(b, index - 1), rows, !first);
    add_to_each(b->cell_ends, last ? b->stops : delimiters_after(b, index), rows,
                last ? 0 : 1 - b->dialect.delimiter_size);
    /* An empty cell at the last row's line end, where no quote can be. */
    for (size_t i = 0; i < b->voided_count; i++)
        b->cell_starts[b->voided[i]] = b->cell_ends[b->voided[i]] = b->stops[rows - 1];
    if (!b->any_quoted) return;
    const char *base = b->base, quote = b->dialect.quote;
    for (size_t row = 0; row < rows; row++) b->cell_quoted[row] = base[b->cell_starts[row]] == quote;
    for (size_t row = 0; row < rows; row++)
        b->cell_starts[row] += b->cell_quoted[row], b->cell_ends[row] -= b->cell_quoted[row];
}
KERNEL_VOID(find_cells, (csv_block * b, size_t index), (b, index))

text_cells csv_block_column(csv_block *b, size_t index) {
    find_cells(b, index);
    for (size_t row = 0; b->trims && row < b->rows; row++)
        if (!b->any_quoted || !b->cell_quoted[row])
            b->cell_quoted[row] = trim(b, &b->cell_starts[row], &b->cell_ends[row]);
    return (text_cells){b->base, b->cell_starts, b->cell_ends, b->any_quoted || b->trims ? b->cell_quoted : NULL,
                        b->rows};
}
