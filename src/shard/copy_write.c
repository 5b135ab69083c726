/* copy_write.c: the size of each row gives it a place in its lane, and then one column after another is written to
 * those places, for a block of rows that stays in the cache. */
#include "column/print.h"
#include "shard/copy.h"

enum { BLOCK_ROWS = 256 };

/* From 24 November 4714 BC, and as far as both calendars go. */
enum { FIRST_DAY = -2440588, LAST_DAY = 2145042905 };
#define FIRST_US (FIRST_DAY * INT64_C(86400000000))

static void add_fault(const column *c, size_t index, size_t row, const char *reason, fault_list *faults) {
    SCOPED(buffer_free) buffer text = {0};
    print_cell(c, row, &text);
    fault_add(faults, (fault){(uint32_t)row, (int32_t)index, buffer_span(&text), reason, 0});
}

static void check_text(const column *c, size_t index, fault_list *faults) {
    const column *all = c->codes ? &c->dictionary->entries : c;
    size_t first = all->offsets[0], size = all->offsets[all->rows] - first;
    if (all->rows <= c->rows && (!size || !memchr((const char *)all->values + first, 0, size))) return;
    for (size_t row = 0; row < c->rows; row++) {
        span text = column_bytes(c, row);
        if (text.size && !column_is_null(c, row) && memchr(text.data, 0, text.size))
            add_fault(c, index, row, "has a zero byte, which PostgreSQL's text cannot hold", faults);
    }
}

static void check_calendar(const column *c, size_t index, fault_list *faults) {
    const int32_t *days = c->values;
    const int64_t *us = c->values;
    for (size_t row = 0; row < c->rows; row++)
        if (c->width == 4 ? days[row] < FIRST_DAY || days[row] > LAST_DAY : us[row] < FIRST_US)
            add_fault(c, index, row, "is outside PostgreSQL's calendar", faults);
}

void copy_check(const batch *rows, fault_list *faults) {
    for (size_t i = 0; i < rows->count; i++) {
        type_kind kind = rows->columns[i].type->kind;
        if (kind == TYPE_STRING) check_text(&rows->columns[i], i, faults);
        if (kind == TYPE_DATE || kind == TYPE_TIMESTAMP || kind == TYPE_TIMESTAMPTZ)
            check_calendar(&rows->columns[i], i, faults);
    }
}

typedef struct {
    column column;
    uint32_t size; /* of each value that is not NULL; 0 for strings and binaries */
} encoded_column;

ALWAYS_INLINE uint128 magnitude(int128 v) { return v < 0 ? -(uint128)v : (uint128)v; }

static const uint16_t POWERS[] = {1, 10, 100, 1000, 10000};

/* Every number of a batch gets as many digits as the largest needs, since the server drops leading zeros. */
static uint32_t numeric_size(const column *c) {
    uint128 bits = 0;
    for (size_t row = 0; row < c->rows; row++) bits |= magnitude(column_decimal(c, row));
    uint32_t digits = 1;
    for (bits /= POWERS[(c->type->scale + 3) % 4 + 1]; bits; bits /= NUMERIC_BASE) digits++;
    return NUMERIC_HEADER_BYTES + 2 * digits;
}

ALWAYS_INLINE void put_16(char *to, uint16_t v) { memcpy(to, &(uint16_t){__builtin_bswap16(v)}, sizeof v); }
ALWAYS_INLINE void put_32(char *to, uint32_t v) { memcpy(to, &(uint32_t){__builtin_bswap32(v)}, sizeof v); }
ALWAYS_INLINE void put_64(char *to, uint64_t v) { memcpy(to, &(uint64_t){__builtin_bswap64(v)}, sizeof v); }

/* `last` is how many decimal places the last digit has, from 1 to 4. */
ALWAYS_INLINE void put_numeric(char *to, int128 v, uint32_t size, int scale, int last) {
    int digits = (int)(size - NUMERIC_HEADER_BYTES) / 2;
    put_16(to, (uint16_t)digits);
    put_16(to + 2, (uint16_t)(digits - (scale + 3) / 4 - 1));
    put_16(to + 4, v < 0 ? NUMERIC_NEGATIVE : 0);
    put_16(to + 6, (uint16_t)scale);
    uint128 wide = magnitude(v);
    char *digit = to + size - 2;
    for (; UNLIKELY(wide >> 64); wide /= POWERS[last], last = 4, digit -= 2)
        put_16(digit, (uint16_t)((unsigned)(wide % POWERS[last]) * POWERS[4 - last]));
    for (uint64_t rest = (uint64_t)wide; digit >= to + NUMERIC_HEADER_BYTES; rest /= POWERS[last], last = 4, digit -= 2)
        put_16(digit, (uint16_t)(rest % POWERS[last] * POWERS[4 - last]));
}

/* Writes `value`, a statement about `row` and `to`, for each row that is not NULL. */
#define PUT_EACH(size, value)                                                                                          \
    for (size_t row = first; row < end; row++) {                                                                       \
        char *to = at[row] + 4;                                                                                        \
        bool null = column_is_null(&c, row);                                                                           \
        uint32_t bytes = null ? 0 : (uint32_t)(size);                                                                  \
        put_32(to - 4, null ? UINT32_MAX : bytes);                                                                     \
        if (!null) value;                                                                                              \
        at[row] = to + bytes;                                                                                          \
    }                                                                                                                  \
    return

static void put_column(const encoded_column *e, size_t first, size_t end, char **at) {
    const column c = e->column;
    const uint32_t *narrow = c.values, size = e->size;
    const uint64_t *wide = c.values;
    const int scale = c.type->scale;
    switch (c.type->kind) {
    case TYPE_INT:
    case TYPE_FLOAT: PUT_EACH(4, put_32(to, narrow[row]));
    case TYPE_DATE: PUT_EACH(4, put_32(to, narrow[row] - COPY_EPOCH_DAYS));
    case TYPE_LONG:
    case TYPE_DOUBLE:
    case TYPE_TIME: PUT_EACH(8, put_64(to, wide[row]));
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ: PUT_EACH(8, put_64(to, wide[row] - COPY_EPOCH_US));
    case TYPE_DECIMAL: PUT_EACH(size, put_numeric(to, column_decimal(&c, row), size, scale, (scale + 3) % 4 + 1));
    case TYPE_STRING:
    case TYPE_BINARY: PUT_EACH(column_bytes(&c, row).size, bytes ? memcpy(to, column_bytes(&c, row).data, bytes) : to);
    default: PUT_EACH(size, memcpy(to, (const char *)c.values + row * size, size));
    }
}

static void add_sizes(const encoded_column *e, size_t *restrict sizes) {
    const column c = e->column;
    if (!e->size) {
        for (size_t row = 0; row < c.rows; row++)
            sizes[row] += column_is_null(&c, row) ? 0 : column_bytes(&c, row).size;
    } else if (c.valid) {
        for (size_t row = 0; row < c.rows; row++) sizes[row] += (size_t)c.valid[row] * e->size;
    }
}

/* Gives each row its start. */
static bool place(const size_t *sizes, size_t least, const uint32_t *lanes, size_t rows, size_t count, arena *a,
                  char **at, span *out) {
    size_t *totals = ARENA_NEW(a, size_t, count + 1);
    char **ends = ARENA_NEW(a, char *, count + 1);
    if (!totals || !ends) return false;
    for (size_t row = 0; row < rows; row++) totals[lanes[row]] += least + sizes[row];
    for (size_t i = 0; i <= count; i++) {
        if (!(ends[i] = arena_alloc(a, totals[i]))) return false;
        if (i < count) out[i] = (span){ends[i], totals[i]};
    }
    for (size_t row = 0; row < rows; row++) at[row] = ends[lanes[row]], ends[lanes[row]] += least + sizes[row];
    return true;
}

bool copy_encode(const batch *rows, const uint32_t *lanes, size_t count, arena *a, span *out) {
    encoded_column *columns = ARENA_NEW(a, encoded_column, rows->count);
    size_t *sizes = ARENA_NEW(a, size_t, rows->rows), least = 2 + 4 * rows->count;
    char **at = arena_padded(a, rows->rows, sizeof *at);
    if (!columns || !sizes || !at) return false;
    for (size_t i = 0; i < rows->count; i++) {
        column *c = &columns[i].column;
        *c = rows->columns[i];
        if (column_holds_points(c) && !column_flatten(c, a, c)) return false;
        columns[i].size = c->type->kind == TYPE_DECIMAL ? numeric_size(c) : type_width(c->type);
        if (!c->valid) least += columns[i].size;
        add_sizes(&columns[i], sizes);
    }
    if (!place(sizes, least, lanes, rows->rows, count, a, at, out)) return false;
    for (size_t first = 0; first < rows->rows; first += BLOCK_ROWS) {
        size_t end = MIN(first + BLOCK_ROWS, rows->rows);
        for (size_t row = first; row < end; at[row++] += 2) put_16(at[row], (uint16_t)rows->count);
        for (size_t i = 0; i < rows->count; i++) put_column(&columns[i], first, end, at);
    }
    return true;
}
