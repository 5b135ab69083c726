/* The reader's kernels, at every instruction set, against encodings made a bit at a time. */
#include "base/cpu.h"
#include "format/parquet/read/delta.h"
#include "format/parquet/read/hybrid.h"
#include "format/parquet/write/emit.h"
#include "format/spread.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { COUNT = 1200, SLACK = 200 };
static unsigned seed = 1;

static size_t below(size_t limit) { return (size_t)rand_r(&seed) % limit; }

static uint64_t random_bits(unsigned width) {
    uint64_t bits = (uint64_t)rand_r(&seed) << 44 ^ (uint64_t)rand_r(&seed) << 22 ^ (uint64_t)rand_r(&seed);
    return width ? bits >> (64 - width) : 0;
}

static void pack(buffer *out, const uint64_t *numbers, size_t count, unsigned width) {
    for (size_t bit = 0; bit < count * width; bit++) {
        if (bit % 8 == 0) buffer_byte(out, 0);
        out->data[out->size - 1] |= (char)((numbers[bit / width] >> bit % width & 1) << bit % 8);
    }
}

static void make_runs(buffer *out, uint64_t *numbers, unsigned width) {
    for (size_t at = 0, n; at < COUNT; at += n) {
        bool packed = below(2);
        n = packed ? 8 * (1 + below(20)) : 1 + below(150);
        for (size_t i = 0; i < n; i++) numbers[at + i] = packed || !i ? random_bits(width) : numbers[at];
        varint_append(out, packed ? n / 8 << 1 | 1 : n << 1);
        pack(out, numbers + at, packed ? n : 1, width);
    }
}

static void check_hybrid(unsigned width) {
    SCOPED(buffer_free) buffer runs = {0};
    uint64_t numbers[COUNT + SLACK];
    make_runs(&runs, numbers, width);
    hybrid wide = hybrid_over((uint8_t *)runs.data, (uint8_t *)runs.data + runs.size, width), narrow = wide;
    uint32_t codes[SLACK + PADDING / 4];
    uint8_t bytes[SLACK + PADDING];
    for (size_t at = 0, n; at < COUNT; at += n) {
        n = below(SLACK);
        n = MIN(n, COUNT - at);
        assert_true(hybrid_read_codes(&wide, codes, n));
        for (size_t i = 0; i < n; i++) assert_int_equal(codes[i], numbers[at + i]);
        if (width < 1 || width > 8) continue;
        assert_true(hybrid_read_bytes(&narrow, bytes, n));
        for (size_t i = 0; i < n; i++) assert_int_equal(bytes[i], numbers[at + i]);
    }
    assert_false(hybrid_read_codes(&wide, codes, SLACK));
}

static void hybrid_runs_decode_at_every_width_and_from_any_place(void **state) {
    (void)state;
    for (unsigned level = CPU_PORTABLE; level <= cpu_supported(); level++) {
        cpu_active = (cpu_level)level;
        for (unsigned round = 0; round < 4 * 33; round++) check_hybrid(round % 33);
    }
}

/* One block whose last miniblock is unused, and has nonsense for a width, as the format allows. */
static void check_deltas(unsigned width) {
    enum { MINIBLOCK = 32, NUMBERS = 80, FIRST = -7, LEAST = -3 };
    SCOPED(buffer_free) buffer bytes = {0};
    uint64_t deltas[3 * MINIBLOCK], numbers[NUMBERS];
    for (size_t i = 0; i < COUNT_OF(deltas); i++) deltas[i] = random_bits(width);
    varint_append(&bytes, 4 * MINIBLOCK);
    varint_append(&bytes, 4);
    varint_append(&bytes, NUMBERS);
    emit_bare_int(&bytes, FIRST);
    emit_bare_int(&bytes, LEAST);
    for (size_t i = 0; i < 4; i++) buffer_byte(&bytes, i < 3 ? (uint8_t)width : 255);
    pack(&bytes, deltas, COUNT_OF(deltas), width);

    delta_decoder d;
    const uint8_t *start = (uint8_t *)bytes.data, *end = NULL;
    assert_true(delta_begin(&d, start, start + bytes.size) && delta_find_end(&d, &end));
    assert_ptr_equal(end, start + bytes.size);
    size_t cut = below(NUMBERS);
    assert_true(delta_read(&d, numbers, 8, cut) && delta_read(&d, numbers + cut, 8, NUMBERS - cut));
    assert_int_equal(numbers[0], (uint64_t)FIRST);
    for (size_t i = 1; i < NUMBERS; i++) assert_int_equal(numbers[i] - numbers[i - 1], deltas[i - 1] + (uint64_t)LEAST);
    assert_false(delta_read(&d, numbers, 8, 1));
}

static void deltas_decode_at_every_width(void **state) {
    (void)state;
    for (unsigned width = 0; width <= 64; width++) check_deltas(width);
}

static void check_spread(uint32_t width, size_t rows) {
    SCOPED(arena_free) arena a = {0};
    uint8_t *valid = arena_padded(&a, rows, 1), *dense = arena_padded(&a, rows, width);
    for (size_t i = 0; i < rows; i++) valid[i] = (uint8_t)below(2);
    for (size_t i = 0; i < rows * width; i++) dense[i] = (uint8_t)(1 + below(255));
    column c = {.width = width, .values = dense};
    assert_true(spread_column(&c, valid, rows, &a));
    for (size_t i = 0; i < rows * width; i++)
        assert_int_equal(((uint8_t *)c.values)[i], valid[i / width] ? *dense++ : 0);
}

static void null_rows_get_zero_bytes(void **state) {
    (void)state;
    for (unsigned level = CPU_PORTABLE; level <= cpu_supported(); level++) {
        cpu_active = (cpu_level)level;
        for (uint32_t width = 1; width <= 17; width++)
            for (size_t rows = 0; rows < 70; rows++) check_spread(width, rows);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hybrid_runs_decode_at_every_width_and_from_any_place),
        cmocka_unit_test(deltas_decode_at_every_width),
        cmocka_unit_test(null_rows_get_zero_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
