/* text_kernels.h: the common spellings of numbers and dates, read in bulk. */
#pragma once

#include "column/builder.h"
#include "column/text_bits.h"

static inline span text_cell(const text_cells *cells, size_t i) {
    return (span){cells->base + cells->starts[i], cells->ends[i] - cells->starts[i]};
}

/* Kernels write decimals in 8 bytes. */
static inline size_t text_slot_bytes(const datatype *t) { return t->kind == TYPE_DECIMAL ? 8 : type_width(t); }

/* Each writes the slot and the state of every cell. */
void text_leave_pending(const text_cells *cells, size_t width, void *slots, uint8_t *states);
void text_read_short_numbers(const text_cells *cells, const datatype *t, const text_style *style, void *slots,
                             uint8_t *states);
void text_read_dates(const text_cells *cells, int32_t *slots, uint8_t *states);
void text_read_timestamps(const text_cells *cells, const datatype *t, bool guessed, int64_t *slots, uint8_t *states);
/* False, with nothing done, if the mask or the type is beyond it. */
bool text_read_masked(const text_cells *cells, const char *mask, const datatype *t, void *slots, uint8_t *states);

/* Reads most of the cells that text_read_short_numbers has left pending. False when memory runs out. */
MUST_USE bool text_read_long_numbers(text_builder *b, const text_cells *cells, const text_style *style);

/* The whole of text_append for STRING and BINARY, but for builder_advance. With `hex` unset, a binary is its text. */
MUST_USE bool text_read_bytes(text_builder *b, const text_cells *cells, bool hex, int32_t column_index,
                              fault_list *faults);

/* The same for a geometry, from cells that are values of the type `from`, or text if that is NULL. */
MUST_USE bool text_read_geometries(text_builder *b, const text_cells *cells, const datatype *from, int32_t column_index,
                                   fault_list *faults);

/* Reads pairs of digits, perhaps after 0x or \x, into at most `capacity` bytes. */
verdict text_decode_hex(span text, char *out, size_t capacity, size_t *size);

/* In these, a word holds characters with the bits of '0' flipped, so digits are their values. The first is lowest. */

/* The top bit of the first byte that is no digit, and perhaps of later ones. */
ALWAYS_INLINE uint64_t word_non_digits(uint64_t word) { return ((word + EACH_BYTE(0x76)) | word) & EACH_BYTE(0x80); }

ALWAYS_INLINE uint32_t word_value(uint64_t word) {
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    word = word * 100 + (word >> 16);
    return ((uint32_t)word & 0xffff) * 10000 + ((uint32_t)(word >> 32) & 0xffff);
}
