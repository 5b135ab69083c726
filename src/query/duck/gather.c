#include "query/duck/gather.h"

#include "base/cpu.h"
#include "column/sparse.h"
#include "query/duck/types.h"

struct gathered_column {
    const datatype *type;
    size_t rows;
    uint32_t width; /* a decimal is narrow until a value does not fit */
    buffer valid;   /* empty until there is a NULL */
    buffer values, offsets;
    gathered_column *children;
};

/* Some rows of a flat vector. */
typedef struct {
    duckdb_vector vector;
    size_t first, rows;
    const uint8_t *valid; /* one for each of the rows, or NULL */
} piece;

static bool init_parts(const schema *columns, arena *a, gathered_column **out) {
    gathered_column *parts = *out = ARENA_NEW(a, gathered_column, columns->count);
    for (size_t i = 0; parts && i < columns->count; i++) {
        parts[i].type = &columns->fields[i].type;
        if (type_is_nested(parts[i].type) && !init_parts(&parts[i].type->children, a, &parts[i].children)) return false;
    }
    return parts != NULL;
}

bool gather_init(gather *g, const schema *columns) {
    *g = (gather){.columns = columns};
    return init_parts(columns, &g->memory, &g->parts);
}

static void free_parts(gathered_column *parts, size_t count) {
    for (gathered_column *c = parts; c < parts + count; c++) {
        if (c->children) free_parts(c->children, c->type->children.count);
        buffer_free(&c->valid);
        buffer_free(&c->values);
        buffer_free(&c->offsets);
    }
}

void gather_free(gather *g) {
    if (g->parts) free_parts(g->parts, g->columns->count);
    arena_free(&g->memory);
}

static void *extend(buffer *b, size_t bytes) {
    char *room = buffer_room(b, bytes);
    if (room) b->size += bytes;
    return room;
}

static void spread_bits(uint8_t *to, const uint64_t *words, size_t first, size_t rows) {
    size_t i = 0;
    if (first % 8 == 0)
        for (const uint8_t *bits = (const uint8_t *)words + first / 8; i + 8 <= rows; i += 8) {
            uint64_t bytes = flags_of_bits(bits[i / 8]);
            memcpy(to + i, &bytes, sizeof bytes);
        }
    for (; i < rows; i++) to[i] = words[(first + i) / 64] >> (first + i) % 64 & 1;
}

/* On entry p->valid is that of the enclosing struct, and afterwards the piece's own. */
static bool add_validity(gathered_column *c, piece *p) {
    const uint64_t *words = libduck.vector_get_validity(p->vector);
    if (!words && !p->valid && c->valid.size == 0) return true;
    size_t earlier = c->rows - c->valid.size;
    uint8_t *valid = extend(&c->valid, earlier + p->rows);
    if (!valid) return false;
    memset(valid, 1, earlier + p->rows);
    valid += earlier;
    if (words) spread_bits(valid, words, p->first, p->rows);
    for (size_t i = 0; p->valid && i < p->rows; i++) valid[i] &= p->valid[i];
    p->valid = memchr(valid, 0, p->rows) ? valid : NULL;
    return true;
}

/* Decimals of any width into 8 bytes. False if one that is not NULL does not fit. */
ALWAYS_INLINE bool to_narrow_body(int64_t *restrict to, const void *restrict from, uint32_t width, const uint8_t *valid,
                                  size_t rows) {
    const int64_t *halves = from;
    int64_t lost = 0;
    if (width == 2)
        for (size_t i = 0; i < rows; i++) to[i] = ((const int16_t *)from)[i];
    else if (width == 4)
        for (size_t i = 0; i < rows; i++) to[i] = ((const int32_t *)from)[i];
    else
        for (size_t i = 0; i < rows; i++) {
            to[i] = halves[2 * i];
            lost |= (halves[2 * i + 1] ^ halves[2 * i] >> 63) & (valid ? -(int64_t)valid[i] : -1);
        }
    return lost == 0;
}
KERNEL(bool, to_narrow,
       (int64_t *restrict to, const void *restrict from, uint32_t width, const uint8_t *valid, size_t rows),
       (to, from, width, valid, rows))

static void widen_in_place(gathered_column *c) {
    for (size_t i = c->rows; i-- > 0;) ((int128 *)c->values.data)[i] = ((const int64_t *)c->values.data)[i];
    c->width = 16;
}

static bool add_numbers(gathered_column *c, const piece *p) {
    uint32_t width = duck_type_width(c->type);
    const char *from = (const char *)libduck.vector_get_data(p->vector) + p->first * width;
    if (c->rows == 0) c->width = c->type->kind == TYPE_DECIMAL ? 8 : width;
    if (!buffer_room(&c->values, (c->rows + p->rows) * type_width(c->type) - c->values.size)) return false;
    if (c->width != width && !to_narrow((int64_t *)c->values.data + c->rows, from, width, p->valid, p->rows))
        widen_in_place(c);
    char *to = c->values.data + c->rows * c->width;
    if (c->width == width) memcpy(to, from, p->rows * width);
    if (p->valid) column_clear_nulls(to, c->width, p->valid, p->rows);
    c->values.size = (c->rows + p->rows) * c->width;
    return true;
}

/* Room for the ends of more rows. The end of the row before them is at index -1. */
static uint32_t *extend_offsets(gathered_column *c, size_t rows) {
    if (c->offsets.size == 0) buffer_append(&c->offsets, &(uint32_t){0}, sizeof(uint32_t));
    return c->offsets.failed ? NULL : extend(&c->offsets, rows * sizeof(uint32_t));
}

static const char *bytes_of(const duckdb_string_t *s) {
    return s->value.inlined.length <= sizeof s->value.inlined.inlined ? s->value.inlined.inlined : s->value.pointer.ptr;
}

static bool add_strings(gathered_column *c, const piece *p) {
    const duckdb_string_t *from = (const duckdb_string_t *)libduck.vector_get_data(p->vector) + p->first;
    const uint8_t *valid = p->valid;
    size_t rows = p->rows, start = c->values.size, end = start;
    uint32_t *ends = extend_offsets(c, rows);
    if (!ends) return false;
    for (size_t i = 0; i < rows; i++)
        ends[i] = (uint32_t)(end += !valid || valid[i] ? from[i].value.inlined.length : 0);
    if (end > INT32_MAX || !extend(&c->values, end - start)) return false;
    char *values = c->values.data;
    for (size_t i = 0; i < rows; start = ends[i++]) {
        size_t size = ends[i] - start;
        if (size <= sizeof from->value.inlined.inlined) {
            memcpy(values + start, from[i].value.inlined.inlined, sizeof from->value.inlined.inlined);
        } else if (size <= 32) {
            memcpy(values + start, from[i].value.pointer.ptr, 8);
            memcpy(values + start + size - 8, from[i].value.pointer.ptr + size - 8, 8);
            if (size > 16) memcpy(values + start + size - 16, from[i].value.pointer.ptr + size - 16, 8);
            if (size > 24) memcpy(values + start + 8, from[i].value.pointer.ptr + 8, 8);
        } else {
            memcpy(values + start, from[i].value.pointer.ptr, size);
        }
    }
    return true;
}

static bool add_fixed(gathered_column *c, const piece *p) {
    const duckdb_string_t *from = (const duckdb_string_t *)libduck.vector_get_data(p->vector) + p->first;
    c->width = type_width(c->type);
    char *to = extend(&c->values, p->rows * c->width);
    if (!to) return false;
    memset(to, 0, p->rows * c->width);
    for (size_t i = 0; i < p->rows; i++)
        if (!p->valid || p->valid[i])
            memcpy(to + i * c->width, bytes_of(&from[i]), MIN(c->width, from[i].value.inlined.length));
    return true;
}

static bool add(gathered_column *c, piece p);

static bool add_members(gathered_column *c, piece p) {
    for (size_t i = 0; i < c->type->children.count; i++)
        if (!add(&c->children[i], (piece){libduck.struct_vector_get_child(p.vector, i), p.first, p.rows, p.valid}))
            return false;
    return true;
}

static bool add_elements(gathered_column *c, piece p) {
    if (c->children->rows + p.rows > INT32_MAX) return false;
    return c->type->kind == TYPE_MAP ? add_members(c, p) : add(c->children, p);
}

/* DuckDB's lists may lie anywhere among the elements. Those that follow each other are copied together. */
static bool add_lists(gathered_column *c, const piece *p) {
    const duckdb_list_entry *from = (const duckdb_list_entry *)libduck.vector_get_data(p->vector) + p->first;
    uint32_t *ends = extend_offsets(c, p->rows);
    if (!ends) return false;
    piece run = {.vector = libduck.list_vector_get_child(p->vector)};
    for (size_t i = 0; i < p->rows; i++) {
        size_t length = !p->valid || p->valid[i] ? from[i].length : 0;
        if (length && from[i].offset != run.first + run.rows) {
            if (!add_elements(c, run)) return false;
            run.first = from[i].offset, run.rows = 0;
        }
        run.rows += length;
        ends[i] = (uint32_t)(c->children->rows + run.rows);
    }
    return add_elements(c, run);
}

static bool add(gathered_column *c, piece p) {
    if (p.rows == 0) return true;
    if (!add_validity(c, &p)) return false;
    bool added = c->type->kind == TYPE_STRUCT  ? add_members(c, p)
                 : type_is_nested(c->type)     ? add_lists(c, &p)
                 : type_is_bytes(c->type)      ? add_strings(c, &p)
                 : duck_type_is_bytes(c->type) ? add_fixed(c, &p)
                                               : add_numbers(c, &p);
    c->rows += p.rows;
    return added;
}

static calve_status check_types(const gather *g, duckdb_data_chunk chunk, size_t skipped, calve_error *err) {
    if (libduck.data_chunk_get_column_count(chunk) < skipped + g->columns->count)
        return error_set(err, CALVE_ESQL, "internal error: DuckDB gave too few columns");
    for (size_t i = 0; i < g->columns->count; i++) {
        duckdb_vector vector = libduck.data_chunk_get_vector(chunk, skipped + i);
        if (!duck_type_take_and_match(libduck.vector_get_column_type(vector), g->parts[i].type))
            return error_set(err, CALVE_ESQL, "internal error: DuckDB gave another type for column %zu", i + 1);
    }
    return CALVE_OK;
}

calve_status gather_add(gather *g, duckdb_data_chunk chunk, size_t skipped, calve_error *err) {
    if (!g->checked) TRY(check_types(g, chunk, skipped, err));
    g->checked = true;
    size_t rows = libduck.data_chunk_get_size(chunk);
    for (size_t i = 0; i < g->columns->count; i++)
        TRY_ALLOC(
            add(&g->parts[i], (piece){.vector = libduck.data_chunk_get_vector(chunk, skipped + i), .rows = rows}));
    g->rows += rows;
    return CALVE_OK;
}

static size_t bytes_in(const gathered_column *parts, size_t count) {
    size_t bytes = 0;
    for (const gathered_column *c = parts; c < parts + count; c++)
        bytes += c->values.size + c->offsets.size + (c->children ? bytes_in(c->children, c->type->children.count) : 0);
    return bytes;
}

size_t gather_bytes(const gather *g) { return bytes_in(g->parts, g->columns->count); }

static bool take_parts(gathered_column *parts, size_t count, arena *a, column **out);

static bool take(gathered_column *c, arena *a, column *out) {
    if (c->rows == 0) return column_nulls(c->type, 0, a, out);
    *out = (column){.type = c->type,
                    .rows = c->rows,
                    .width = c->width,
                    .values = c->values.data,
                    .offsets = (uint32_t *)c->offsets.data};
    if (c->valid.size && memchr(c->valid.data, 0, c->rows)) out->valid = (uint8_t *)c->valid.data;
    c->rows = c->valid.size = c->values.size = c->offsets.size = 0;
    return !c->children || take_parts(c->children, c->type->children.count, a, &out->children);
}

static bool take_parts(gathered_column *parts, size_t count, arena *a, column **out) {
    if (!(*out = ARENA_NEW(a, column, count))) return false;
    for (size_t i = 0; i < count; i++)
        if (!take(&parts[i], a, &(*out)[i])) return false;
    return true;
}

bool gather_take(gather *g, arena *a, batch *out) {
    *out = (batch){.rows = g->rows, .count = g->columns->count};
    g->rows = 0;
    return take_parts(g->parts, out->count, a, &out->columns);
}
