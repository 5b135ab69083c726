/* pack.c: rows into a segment. */
#include "base/cpu.h"
#include "load/segment.h"
#include "load/segment_layout.h"

/* Fewer numbers than this are not worth measuring. */
enum { LEAST_TO_PACK = 12 };
/* With fewer in the average segment, a grid takes more room than it saves. */
enum { LEAST_FOR_GRID = 32 };

/* The three kinds of integer array. Lengths are read as the differences of offsets. */
typedef enum { INT32S, INT64S, LENGTHS } array_kind;

ALWAYS_INLINE int64_t number_at(const void *array, array_kind kind, size_t i) {
    if (kind == INT64S) return ((const int64_t *)array)[i];
    return kind == INT32S ? ((const int32_t *)array)[i] : ((const int32_t *)array)[i + 1] - ((const int32_t *)array)[i];
}

ALWAYS_INLINE uint64_t measure(const void *array, array_kind kind, size_t count, int64_t *least) {
    int64_t low = INT64_MAX, high = INT64_MIN;
    if (kind == INT64S) {
        for (size_t i = 0; i < count; i++)
            low = MIN(low, number_at(array, kind, i)), high = MAX(high, number_at(array, kind, i));
    } else {
        int32_t low32 = INT32_MAX, high32 = INT32_MIN;
        for (size_t i = 0; i < count; i++) {
            int32_t v = (int32_t)number_at(array, kind, i);
            low32 = MIN(low32, v), high32 = MAX(high32, v);
        }
        low = low32, high = high32;
    }
    *least = low;
    return (uint64_t)high - (uint64_t)low;
}

ALWAYS_INLINE uint8_t pack_as(const void *restrict array, array_kind kind, size_t count, char *restrict to) {
    const uint8_t own = kind == INT64S ? 8 : 4;
    int64_t base = 0;
    uint64_t spread = count < LEAST_TO_PACK ? UINT64_MAX : measure(array, kind, count, &base);
    uint8_t width = spread == 0 ? 0 : spread <= UINT8_MAX ? 1 : spread <= UINT16_MAX ? 2 : spread <= UINT32_MAX ? 4 : 8;
    if (width >= own) {
        width = own, base = 0;
    } else {
        to = mempcpy(to, &base, sizeof base);
    }
#define STORE(type)                                                                                                    \
    for (size_t i = 0; i < count; i++) ((type *)to)[i] = (type)((type)number_at(array, kind, i) - (type)base)
    switch (width) {
    case 1: STORE(uint8_t); break;
    case 2: STORE(uint16_t); break;
    case 4: STORE(uint32_t); break;
    case 8: STORE(uint64_t); break;
    default: break;
    }
#undef STORE
    return width;
}

ALWAYS_INLINE uint8_t pack_numbers_body(const void *array, array_kind kind, size_t count, char *to) {
    if (kind == INT64S) return pack_as(array, INT64S, count, to);
    return kind == INT32S ? pack_as(array, INT32S, count, to) : pack_as(array, LENGTHS, count, to);
}
KERNEL(uint8_t, pack_numbers, (const void *array, array_kind kind, size_t count, char *to), (array, kind, count, to))

static uint8_t put_numbers(const void *array, array_kind kind, size_t count, buffer *out) {
    size_t own = kind == INT64S ? 8 : 4;
    char *to = buffer_room(out, count * own + 16);
    if (!to) return 0;
    uint8_t width = pack_numbers(array, kind, count, to);
    out->size += (width < own ? sizeof(int64_t) : 0) + segment_aligned(count * width);
    return width;
}

static void put_bytes(const void *bytes, size_t size, buffer *out) {
    char *to = buffer_room(out, segment_aligned(size));
    if (!to) return;
    memcpy(to, bytes, size);
    out->size += segment_aligned(size);
}

/* Each half of the digits goes to one half of every byte. False unless all are lower-case hexadecimal. */
ALWAYS_INLINE bool pack_nibbles_body(const uint8_t *restrict digits, size_t half, uint8_t *restrict to) {
    uint8_t strays = 0;
    for (size_t i = 0; i < half; i++) {
        uint8_t a = digits[i], b = digits[half + i];
        strays |= ((uint8_t)(a - '0') > 9) & ((uint8_t)(a - 'a') > 5);
        strays |= ((uint8_t)(b - '0') > 9) & ((uint8_t)(b - 'a') > 5);
        to[i] = (uint8_t)((uint8_t)(a - (a > '9' ? 'a' - 10 : '0')) << 4 | (uint8_t)(b - (b > '9' ? 'a' - 10 : '0')));
    }
    return !strays;
}
KERNEL(bool, pack_nibbles, (const uint8_t *restrict digits, size_t half, uint8_t *restrict to), (digits, half, to))

static bool put_nibbles(const char *text, size_t size, buffer *out) {
    enum { TRIAL = 64 };
    uint8_t *to = size >= TRIAL && size % 2 == 0 ? (uint8_t *)buffer_room(out, size) : NULL;
    const uint8_t *digits = (const uint8_t *)text;
    if (!to || !pack_nibbles(digits, TRIAL / 2, to) || !pack_nibbles(digits, size / 2, to)) return false;
    out->size += segment_aligned(size / 2);
    return true;
}

/* Coded strings are measured by a sample of the rows. */
static size_t coded_bytes(const column *c, size_t first, size_t rows) {
    enum { STEP = 61 };
    size_t bytes = 0;
    for (size_t i = 0; i < rows; i += STEP) bytes += column_bytes(c, first + i).size * MIN(rows - i, STEP);
    return bytes;
}

static size_t slot_bytes(const column *c, const grid *g) {
    return c->width ? (g ? 2 : 1) * c->width : sizeof(uint32_t);
}

static size_t pack_column(const column *c, const grid *g, size_t first, size_t rows, buffer *out) {
    column_header header = {.has_nulls = c->valid && memchr(c->valid + first, 0, rows)};
    size_t header_at = out->size, plain_bytes = rows * slot_bytes(c, g);
    put_bytes(&header, sizeof header, out);
    if (header.has_nulls) put_bytes(c->valid + first, rows, out);

    if (c->codes) {
        header.form = FORM_CODED;
        header.stored_width = put_numbers(c->codes + first, INT32S, rows, out);
        plain_bytes += coded_bytes(c, first, rows);
    } else if (c->offsets) {
        header.stored_width = put_numbers(c->offsets + first, LENGTHS, rows, out);
        header.total = c->offsets[first + rows] - c->offsets[first];
        first = c->offsets[first];
        rows = header.total;
        if (type_is_bytes(c->type)) {
            const char *text = (const char *)c->values + first;
            if (!(header.nibbles = put_nibbles(text, rows, out))) put_bytes(text, rows, out);
            plain_bytes += rows;
        }
    } else if (c->width) {
        const char *values = (const char *)c->values + first * c->width;
        header.form = slot_bytes(c, g) == type_width(c->type) ? FORM_PLAIN : FORM_NARROW;
        if (g) {
            header.on_grid = true;
            put_bytes(g, sizeof *g, out);
            header.stored_width = put_numbers(values, INT32S, rows * c->width / sizeof(uint32_t), out);
        } else if (grid_holds_integers(c)) {
            header.stored_width = put_numbers(values, c->width == 8 ? INT64S : INT32S, rows, out);
        } else {
            put_bytes(values, rows * c->width, out);
        }
    }
    if (!out->failed) memcpy(out->data + header_at, &header, sizeof header);
    for (size_t i = 0; i < c->type->children.count; i++)
        plain_bytes += pack_column(&c->children[i], NULL, first, rows, out);
    return plain_bytes;
}

/* With a grid, which has a step, the values are places on it and so are half as wide. */
struct source_column {
    sparse_column data;
    grid grid;
    size_t packed_values;
};

static bool try_grid(struct source_column *s, arena *a) {
    column *c = &s->data.present;
    grid g;
    /* Integers with no step pack as well without one. */
    if (c->width < 8 || !grid_guess(c, &g) || (!g.scale && g.step <= 1)) return true;
    uint64_t last = grid_span(c, &g);
    if (last > INT32_MAX) return true;
    uint32_t *places = arena_padded(a, c->rows, c->width / 2);
    if (places && grid_place(c, g, (uint32_t)last, places)) c->values = places, c->width /= 2, s->grid = g;
    return places;
}

bool segment_source_of(const batch *b, const uint32_t *rows, size_t count, size_t segments, arena *a,
                       segment_source *out) {
    *out = (segment_source){.columns = ARENA_NEW(a, struct source_column, b->count), .count = b->count};
    for (size_t i = 0; out->columns && i < b->count; i++) {
        struct source_column *s = &out->columns[i];
        if (!(rows ? sparse_take(&b->columns[i], rows, count, a, &s->data) : sparse_of(&b->columns[i], a, &s->data)))
            return false;
        if (s->data.present.rows > LEAST_FOR_GRID * segments && !try_grid(s, a)) return false;
    }
    return out->columns;
}

/* Gives the number of rows that are not NULL. */
static size_t put_mask(const uint8_t *valid, size_t rows, buffer *out) {
    column_header header = {.form = FORM_MASK, .total = (uint32_t)count_flags(valid, rows)};
    if (header.total == rows) return rows;
    put_bytes(&header, sizeof header, out);
    size_t bytes = (rows + 7) / 8;
    uint8_t *restrict to = (uint8_t *)buffer_room(out, segment_aligned(bytes));
    if (!to) return 0;
    for (size_t i = 0; i < bytes; i++) to[i] = bits_of_flags(valid + 8 * i);
    out->size += segment_aligned(bytes);
    return header.total;
}

static size_t pack_next(struct source_column *s, size_t first, size_t rows, buffer *out) {
    const column *c = &s->data.present;
    const grid *g = s->grid.step ? &s->grid : NULL;
    size_t values = s->data.valid ? put_mask(s->data.valid + first, rows, out) : rows;
    size_t plain_bytes = pack_column(c, g, s->packed_values, values, out);
    s->packed_values += values;
    return plain_bytes + (rows - values) * slot_bytes(c, g);
}

size_t segment_pack(segment_source *from, size_t rows, uint64_t order, buffer *out) {
    size_t front = sizeof(segment_header) + segment_aligned(from->count * sizeof(uint32_t)), plain_bytes = 0;
    buffer_clear(out);
    if (!buffer_room(out, front)) return 0;
    out->size = front;
    for (size_t i = 0; i < from->count; i++) {
        ((uint32_t *)(out->data + sizeof(segment_header)))[i] = (uint32_t)out->size;
        plain_bytes += pack_next(&from->columns[i], from->packed_rows, rows, out);
    }
    from->packed_rows += rows;
    out->failed |= out->size > UINT32_MAX;
    *(segment_header *)out->data = (segment_header){order, (uint32_t)out->size, (uint32_t)rows};
    return plain_bytes;
}
