#include "query/duck/fill.h"

#include "base/cpu.h"
#include "column/sparse.h"
#include "query/duck/types.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { INLINE_BYTES = 12 };

/* One bit for each of 64 bytes that are 0 or 1. */
ALWAYS_INLINE uint64_t bits_of(const uint8_t *bytes) {
    uint64_t bits = 0;
#ifdef __x86_64__
    for (unsigned i = 0; i < 64; i += 16)
        bits |= (uint64_t)_mm_movemask_epi8(_mm_slli_epi16(_mm_loadu_si128((const __m128i *)(bytes + i)), 7)) << i;
#else
    for (unsigned i = 0; i < 64; i += 8) bits |= (uint64_t)bits_of_flags(bytes + i) << i;
#endif
    return bits;
}

static uint64_t *writable_validity(duckdb_vector v) {
    libduck.vector_ensure_validity_writable(v);
    return libduck.vector_get_validity(v);
}

static void fill_validity(duckdb_vector to, const uint8_t *valid, size_t rows) {
    if (!memchr(valid, 0, rows)) return;
    uint64_t *words = writable_validity(to);
    for (size_t i = 0; i < rows; i += 64) words[i / 64] = bits_of(valid + i);
    if (rows % 64) words[rows / 64] |= UINT64_MAX << (rows % 64);
}

ALWAYS_INLINE void widen_body(int64_t *restrict to, const int64_t *restrict from, size_t rows) {
    for (size_t i = 0; i < rows; i++) to[2 * i] = from[i], to[2 * i + 1] = from[i] >> 63;
}
KERNEL_VOID(widen, (int64_t *restrict to, const int64_t *restrict from, size_t rows), (to, from, rows))

ALWAYS_INLINE void narrow_body(void *restrict to, uint32_t width, const int64_t *restrict from, size_t rows) {
    if (width == 4)
        for (size_t i = 0; i < rows; i++) ((int32_t *)to)[i] = (int32_t)from[i];
    else
        for (size_t i = 0; i < rows; i++) ((int16_t *)to)[i] = (int16_t)from[i];
}
KERNEL_VOID(narrow, (void *restrict to, uint32_t width, const int64_t *restrict from, size_t rows),
            (to, width, from, rows))

static void fill_numbers(duckdb_vector to, const column *c, size_t first, size_t rows) {
    void *slots = libduck.vector_get_data(to);
    const void *values = (const char *)c->values + first * c->width;
    uint32_t width = duck_type_width(c->type);
    if (width == c->width)
        memcpy(slots, values, rows * width);
    else if (width > c->width)
        widen(slots, values, rows);
    else
        narrow(slots, width, values, rows);
}

/* Copies bytes into the vector's own memory, in one piece, and returns their address. It overwrites row 0. */
static const char *give_bytes(duckdb_vector to, const char *bytes, size_t size) {
    libduck.unsafe_vector_assign_string_element_len(to, 0, bytes, size);
    return ((const duckdb_string_t *)libduck.vector_get_data(to))->value.pointer.ptr;
}

/* A string of up to 12 bytes stands in its slot, padded with zeros. A longer one leaves 4 bytes and its address. */
ALWAYS_INLINE void set_string(uint64_t slot[2], const char *bytes, uint32_t size, const char *kept) {
    static const uint8_t ones_then_zeros[2 * INLINE_BYTES] = {255, 255, 255, 255, 255, 255,
                                                              255, 255, 255, 255, 255, 255};
    const uint8_t *mask = ones_then_zeros + INLINE_BYTES - MIN(size, INLINE_BYTES);
    uint64_t rest = load_u64(bytes + 4) & load_u64(mask + 4);
    slot[0] = size | (uint64_t)(load_u32(bytes) & load_u32(mask)) << 32;
    slot[1] = size <= INLINE_BYTES ? rest : (uintptr_t)kept;
}

ALWAYS_INLINE uint32_t longest_body(const uint32_t *offsets, size_t rows) {
    uint32_t most = 0;
    for (size_t i = 0; i < rows; i++) most = MAX(most, offsets[i + 1] - offsets[i]);
    return most;
}
KERNEL(uint32_t, longest, (const uint32_t *offsets, size_t rows), (offsets, rows))

static void fill_strings(duckdb_vector to, const char *values, const uint32_t *offsets, size_t rows) {
    uint32_t start = offsets[0];
    const char *kept = values + start;
    if (longest(offsets, rows) > INLINE_BYTES) kept = give_bytes(to, kept, offsets[rows] - start);
    uint64_t *slots = libduck.vector_get_data(to);
    for (size_t i = 0; i < rows; i++)
        set_string(slots + 2 * i, values + offsets[i], offsets[i + 1] - offsets[i], kept + (offsets[i] - start));
}

static void fill_fixed(duckdb_vector to, const char *values, uint32_t width, size_t rows) {
    const char *kept = width > INLINE_BYTES ? give_bytes(to, values, rows * width) : values;
    uint64_t *slots = libduck.vector_get_data(to);
    for (size_t i = 0; i < rows; i++) set_string(slots + 2 * i, values + i * width, width, kept + i * width);
}

static bool fill_members(duckdb_vector to, const column *c, size_t first, size_t rows, arena *a) {
    for (size_t i = 0; i < c->type->children.count; i++)
        if (!duck_fill(libduck.struct_vector_get_child(to, i), &c->children[i], first, rows, a)) return false;
    return true;
}

static bool fill_lists(duckdb_vector to, const column *c, size_t first, size_t rows, arena *a) {
    const uint32_t *offsets = c->offsets + first;
    duckdb_list_entry *slots = libduck.vector_get_data(to);
    for (size_t i = 0; i < rows; i++)
        slots[i] = (duckdb_list_entry){offsets[i] - offsets[0], offsets[i + 1] - offsets[i]};
    size_t count = offsets[rows] - offsets[0];
    if (libduck.list_vector_reserve(to, count) != DuckDBSuccess ||
        libduck.list_vector_set_size(to, count) != DuckDBSuccess)
        return false;
    duckdb_vector elements = libduck.list_vector_get_child(to);
    return c->type->kind == TYPE_MAP ? fill_members(elements, c, offsets[0], count, a)
                                     : duck_fill(elements, c->children, offsets[0], count, a);
}

bool duck_fill(duckdb_vector to, const column *c, size_t first, size_t rows, arena *a) {
    if (rows == 0) return true;
    if (c->codes || column_holds_points(c)) {
        column plain;
        return column_slice(c, first, rows, a, &plain) && column_flatten(&plain, a, &plain) &&
               duck_fill(to, &plain, 0, rows, a);
    }
    if (c->valid) fill_validity(to, c->valid + first, rows);
    if (c->type->kind == TYPE_STRUCT) return fill_members(to, c, first, rows, a);
    if (type_is_nested(c->type)) return fill_lists(to, c, first, rows, a);
    if (type_is_bytes(c->type))
        fill_strings(to, c->values, c->offsets + first, rows);
    else if (duck_type_is_bytes(c->type))
        fill_fixed(to, (const char *)c->values + first * c->width, c->width, rows);
    else
        fill_numbers(to, c, first, rows);
    return true;
}

void duck_dictionary_free(duck_dictionary *d) {
    if (d->entries) libduck.destroy_vector(&d->entries);
    *d = (duck_dictionary){0};
}

/* DuckDB groups by a small dictionary's codes, and hashes no string for each row, if it knows the dictionary's size.
 * Only a chunk can give a vector one. */
static duckdb_vector vector_new(const datatype *t, size_t rows) {
    duckdb_logical_type type = duck_type_new(t);
    duckdb_vector made = libduck.create_vector(type, rows);
    duckdb_data_chunk sized = made && rows <= VECTOR_ROWS ? libduck.create_data_chunk(&type, 1) : NULL;
    if (sized) {
        libduck.data_chunk_set_size(sized, rows);
        libduck.vector_reference_vector(made, libduck.data_chunk_get_vector(sized, 0));
        libduck.destroy_data_chunk(&sized);
    }
    libduck.destroy_logical_type(&type);
    return made;
}

static bool learn(duck_dictionary *known, const column *c) {
    const column *entries = &c->dictionary->entries;
    duck_dictionary_free(known);
    duckdb_vector made = vector_new(c->type, entries->rows + 1);
    if (!made) return false;
    fill_strings(made, entries->values, entries->offsets, entries->rows);
    ((duckdb_string_t *)libduck.vector_get_data(made))[entries->rows] = (duckdb_string_t){0};
    *known = (duck_dictionary){.entries = made, .id = c->dictionary->id, .count = entries->rows};
    return true;
}

ALWAYS_INLINE void select_codes_body(sel_t *restrict to, const uint32_t *codes, const uint8_t *valid, sel_t null,
                                     size_t rows) {
    for (size_t i = 0; i < rows; i++) {
        sel_t code = codes[i];
        to[i] = valid[i] ? code : null;
    }
}
KERNEL_VOID(select_codes, (sel_t *restrict to, const uint32_t *codes, const uint8_t *valid, sel_t null, size_t rows),
            (to, codes, valid, null, rows))

bool duck_fill_coded(duckdb_vector to, const column *c, size_t first, size_t rows, duck_dictionary *known, arena *a) {
    known->rows_since += rows;
    if (known->id != c->dictionary->id || known->count < c->dictionary->entries.rows) {
        /* A dictionary may be large and change with every batch, so the rows have to pay for converting it. */
        if (known->rows_since < c->dictionary->entries.rows / 4) return duck_fill(to, c, first, rows, a);
        if (!learn(known, c)) return false;
    }
    duckdb_selection_vector selection = libduck.create_selection_vector(rows);
    if (!selection) return false;
    sel_t *codes = libduck.selection_vector_get_data_ptr(selection);
    if (c->valid) {
        /* Only now, since a vector without NULLs is quicker to read. */
        uint64_t *word = writable_validity(known->entries) + known->count / 64, bit = (uint64_t)1 << known->count % 64;
        if (*word & bit) *word &= ~bit;
        select_codes(codes, c->codes + first, c->valid + first, (sel_t)known->count, rows);
    } else {
        memcpy(codes, c->codes + first, rows * sizeof *codes);
    }
    libduck.vector_reference_vector(to, known->entries);
    libduck.slice_vector(to, selection, rows);
    libduck.destroy_selection_vector(selection);
    return true;
}
