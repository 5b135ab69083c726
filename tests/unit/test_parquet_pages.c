/* The parts of the Parquet writer, each against a plain reference, at every instruction level. */
#include "base/cpu.h"
#include "format/parquet/write/bounds.h"
#include "format/parquet/write/coding.h"
#include "format/parquet/write/compress.h"
#include "format/parquet/write/hybrid.h"
#include "format/parquet/write/plain.h"
#include "format/parquet/write/shred.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static uint64_t seed = 1;

static uint64_t random_word(void) {
    seed = seed * UINT64_C(6364136223846793005) + 1;
    return (seed ^ seed >> 32) * UINT64_C(0xd6e8feb86659fd93) ^ seed >> 29;
}

static size_t below(size_t limit) { return random_word() % limit; }

static const datatype INT = {.kind = TYPE_INT}, DATE = {.kind = TYPE_DATE}, LONG = {.kind = TYPE_LONG},
                      DOUBLE = {.kind = TYPE_DOUBLE}, STRING = {.kind = TYPE_STRING};

static column new_column(const datatype *t, size_t rows, size_t bytes, arena *a) {
    column c;
    assert_true(column_new(t, rows, bytes, a, &c));
    return c;
}

/* From few letters and with long shared prefixes, so that many tie or repeat. */
static column random_strings(size_t rows, arena *a) {
    column c = new_column(&STRING, rows, 40 * rows, a);
    for (size_t row = 0; row < rows; row++) {
        char *to = (char *)c.values + c.offsets[row];
        size_t prefix = below(3) * 13, size = prefix + below(10);
        for (size_t i = 0; i < size; i++) to[i] = i < prefix ? 'p' : "\0a\x7f"[below(3)];
        c.offsets[row + 1] = c.offsets[row] + (uint32_t)size;
    }
    return c;
}

static void assert_hybrid(const uint8_t *from, size_t size, unsigned bits, const uint32_t *expected, size_t count) {
    const uint8_t *end = from + size;
    for (size_t done = 0; done < count;) {
        size_t header = 0;
        for (unsigned shift = 0, more = 1; more; shift += 7, more = *from++ >> 7)
            header |= (size_t)(*from & 127) << shift;
        bool packed = header & 1;
        size_t values = packed ? 8 * (header >> 1) : header >> 1;
        assert_in_range(values, 1, count - done + (packed ? 7 : 0));
        for (size_t i = 0; i < values && done < count; i++) {
            uint32_t v = 0;
            for (size_t bit = 0, at = packed ? i * bits : 0; bit < bits; bit++, at++)
                v |= (uint32_t)(from[at / 8] >> at % 8 & 1) << bit;
            assert_int_equal(v, expected[done++]);
        }
        from += packed ? values / 8 * bits : (bits + 7) / 8;
    }
    assert_ptr_equal(from, end);
}

static void codes_and_levels_decode(void **state) {
    (void)state;
    enum { MOST = 400 };
    uint32_t codes[MOST + PADDING] = {0};
    uint8_t levels[MOST + PADDING] = {0};
    for (int round = 0; round < 3000; round++) {
        unsigned bits = 1 + (unsigned)below(31);
        size_t count = below(MOST), entries = (size_t)1 << bits, run = 1 + below(50);
        for (size_t i = 0; i < count; i++) {
            codes[i] = i && below(run) ? codes[i - 1] : (uint32_t)below(entries);
            levels[i] = (uint8_t)codes[i];
        }
        SCOPED(buffer_free) buffer out = {0};
        hybrid_codes(codes, count, entries, &out);
        assert_int_equal(out.data[0], bits);
        assert_hybrid((uint8_t *)out.data + 1, out.size - 1, bits, codes, count);
        if (bits > 8) continue;
        buffer_clear(&out);
        hybrid_levels(levels, count, (uint8_t)(entries - 1), &out);
        assert_int_equal(load_u32(out.data), out.size - 4);
        assert_hybrid((uint8_t *)out.data + 4, out.size - 4, bits, codes, count);
    }
}

/* Values that keep a random number of bytes at each end from the one before, with now and then one that does not. */
static page_body random_page(size_t size, buffer *out) {
    size_t stride = below(4) ? 1 + below(below(8) ? 40 : 90000) : 0, values_at = below(MIN(40, size + 1));
    size_t head = below(20), tail = below(10), noise = 1 + below(100), previous = 0;
    for (size_t i = 0; i < values_at; i++) buffer_byte(out, (uint8_t)below(256));
    while (out->size < size) {
        uint32_t length = (uint32_t)(stride ? stride : below(500) ? 20 + below(2) : below(3) * below(80000));
        size_t start = out->size;
        if (!stride) buffer_append(out, &length, sizeof length);
        char *to = buffer_room(out, length);
        bool alike = previous && below(noise);
        for (size_t i = 0; i < length; i++)
            to[i] = alike && (i < head || i + tail >= length) ? *(to + i - previous) : (char)('a' + below(16));
        out->size += length;
        previous = out->size - start;
    }
    return (page_body){{out->data, size}, values_at, stride};
}

static void every_effort_gives_the_page_back(void **state) {
    (void)state;
    SCOPED(compressor_free) compressor z = {0};
    for (int round = 0; round < 300; round++) {
        SCOPED(buffer_free) buffer raw = {0};
        SCOPED(buffer_free) buffer frame = {0};
        size_t size =
            round % 12 ? 1 + below(round % 2 ? 60 : 9000) : (1 + below(2)) * ZSTD_BLOCKSIZE_MAX + below(40) - 9;
        page_body page = random_page(size, &raw);
        char *back = test_malloc(size);
        for (effort e = EFFORT_STORE; e <= EFFORT_SEARCH; e++) {
            effort_choice settled = {.effort = e, .trials.left = SIZE_MAX, .sample_bytes = size};
            calve_error err;
            buffer_clear(&frame);
            assert_int_equal(compress_page(&z, &settled, &page, 0, &frame, &err), CALVE_OK);
            assert_int_equal(ZSTD_decompress(back, size, frame.data, frame.size), size);
            assert_true(memcmp(back, raw.data, size) == 0);
        }
        test_free(back);
    }
}

/* Every stride and every window, whether or not it suits the page. */
static void even_frames_give_the_page_back(void **state) {
    (void)state;
    SCOPED(buffer_free) buffer scratch = {0};
    for (int round = 0; round < 1500; round++) {
        SCOPED(buffer_free) buffer raw = {0};
        SCOPED(buffer_free) buffer frame = {0};
        size_t stride = 4 + below(below(2) ? 61 : 6), length = MIN_MATCH + below(MIN(stride - 1, 32) - MIN_MATCH + 1);
        size_t before = below(MIN(length, WORD) + 1), values_at = below(40),
               rarity = (size_t)2 << below(round % 50 ? 9 : 20);
        size_t size = values_at + 1 + below(round % 50 ? 3000 : 3 * ZSTD_BLOCKSIZE_MAX);
        char *bytes = buffer_room(&raw, size);
        for (size_t i = 0; i < size; i++) {
            bool repeats =
                i >= values_at + stride && (i - values_at + before) % stride < length && below(rarity * length);
            bytes[i] = repeats ? bytes[i - stride] : (char)below(256);
        }
        calve_error err;
        page_body page = {{bytes, size}, values_at, stride};
        assert_int_equal(even_compress(&page, (even_window){before, length - before}, NULL, &scratch, &frame, &err),
                         CALVE_OK);
        assert_in_range(frame.size, 1, size + 32);
        char *back = test_malloc(size);
        assert_int_equal(ZSTD_decompress(back, size, frame.data, frame.size), size);
        assert_true(memcmp(back, bytes, size) == 0);
        test_free(back);
    }
}

static void assert_codes_for(const column *c, const coding *found) {
    assert_non_null(found->codes);
    const column *entries = &found->entries;
    bool *used = test_calloc(entries->rows, sizeof *used);
    for (size_t row = 0; row < c->rows; row++) {
        assert_in_range(found->codes[row], 0, entries->rows - 1);
        assert_true(span_equal(plain_identity(c, row), plain_identity(entries, found->codes[row])));
        used[found->codes[row]] = true;
    }
    assert_null(memchr(used, false, entries->rows));
    test_free(used);
    for (size_t code = 1; found->sorted && code < entries->rows; code++) {
        value before = column_value(entries, code - 1), after = column_value(entries, code);
        assert_true(value_compare(c->type, &before, &after) < 0);
    }
}

/* Groups arrive out of order, so one may know less of the dictionary than the encoder does. */
static void ranks_follow_a_growing_dictionary(void **state) {
    (void)state;
    SCOPED(arena_free) arena a = {0};
    SCOPED(ranking_free) ranking r = {0};
    dictionary d = {0};
    for (size_t round = 0; round < 60; round++) {
        if (round % 20 == 0) d = (dictionary){dictionary_next_id(), random_strings(4000, &a)};
        d.entries.rows = 1 + below(round % 20 * 190 + 5);
        column c = {.type = &STRING, .rows = 1 + below(2000), .dictionary = &d};
        c.codes = arena_padded(&a, c.rows, sizeof *c.codes);
        for (size_t row = 0; row < c.rows; row++) c.codes[row] = (uint32_t)below(d.entries.rows);
        coding ranked = {0}, hashed = {0};
        assert_true(coding_by_rank(&c, &r, &a, &ranked) && coding_by_hash(&c, c.rows, false, &a, &hashed));
        assert_codes_for(&c, &ranked);
        assert_codes_for(&c, &hashed);
        assert_int_equal(ranked.entries.rows, hashed.entries.rows);
        for (size_t code = 0; code < ranked.entries.rows; code++)
            assert_true(ranked.entries.codes[code] < d.entries.rows);
    }
}

static void assert_grid(const column *c, bool fits, arena *a) {
    coding found = {0};
    assert_true(coding_by_grid(c, a, &found));
    assert_int_equal(found.codes != NULL, fits);
    if (!fits) assert_true(coding_by_hash(c, c->rows, true, a, &found));
    assert_codes_for(c, &found);
}

/* Row 1 is never in the sample from which a grid is guessed. */
static void integer_grids_are_exact(void **state) {
    (void)state;
    SCOPED(arena_free) arena a = {0};
    static const struct {
        int64_t low, step;
    } grids[] = {{0, 1}, {-7, 1000000}, {INT64_MIN, INT64_C(1) << 55}, {INT64_MAX - 511 * 77777, 77777}};
    column c = new_column(&LONG, 5000, 0, &a);
    uint64_t *v = c.values;
    for (size_t g = 0; g < COUNT_OF(grids); g++) {
        for (size_t row = 0; row < c.rows; row++)
            v[row] = (uint64_t)grids[g].low + below(512) * (uint64_t)grids[g].step;
        assert_grid(&c, true, &a);
        v[1] = (uint64_t)(grids[g].low + 2 * grids[g].step + 1);
        assert_grid(&c, grids[g].step == 1, &a);
    }
    c = new_column(&DATE, 5000, 0, &a);
    for (size_t row = 0; row < c.rows; row++) ((int32_t *)c.values)[row] = below(2) ? INT32_MIN : INT32_MAX;
    assert_grid(&c, true, &a);
}

static void decimal_grids_keep_every_bit(void **state) {
    (void)state;
    SCOPED(arena_free) arena a = {0};
    column c = new_column(&DOUBLE, 5000, 0, &a);
    double *v = c.values;
    for (size_t row = 0; row < c.rows; row++) v[row] = ((double)below(3000) - 1000) / 100;
    assert_grid(&c, true, &a);
    const double strays[] = {-0.0, NAN, INFINITY, -INFINITY, 0.1 + 0.2, 1.005, 5e-324, 1e300};
    for (size_t i = 0; i < COUNT_OF(strays); i++) {
        v[1] = strays[i];
        assert_grid(&c, false, &a);
    }
}

static void bounds_match_a_plain_scan(void **state) {
    (void)state;
    const datatype types[] = {
        INT, LONG, DOUBLE, STRING, {.kind = TYPE_FLOAT}, {.kind = TYPE_UUID}, {.kind = TYPE_DECIMAL, .precision = 38}};
    for (size_t round = 0; round < 100 * COUNT_OF(types); round++) {
        SCOPED(arena_free) arena a = {0};
        const datatype *t = &types[round % COUNT_OF(types)];
        size_t first = below(5), count = 1 + below(150);
        column c = type_is_bytes(t) ? random_strings(first + count, &a) : new_column(t, first + count, 0, &a);
        for (size_t i = 0; i < c.rows * c.width; i++) ((uint8_t *)c.values)[i] = below(4) ? (uint8_t)below(256) : 255;
        bounds expected = NO_BOUNDS, found = bounds_of(&c, first, count);
        for (size_t row = first; row < c.rows; row++) {
            value v = column_value(&c, row);
            bool nan = (t->kind == TYPE_FLOAT || t->kind == TYPE_DOUBLE) && isnan(v.real);
            v.null = nan;
            bounds_merge(t, &expected, &(bounds){v, v, nan});
        }
        assert_int_equal(found.nans, expected.nans);
        assert_int_equal(value_compare(t, &found.lower, &expected.lower), 0);
        assert_int_equal(value_compare(t, &found.upper, &expected.upper), 0);
    }
}

static void shortened_bounds_still_bound(void **state) {
    (void)state;
    static const struct {
        bool text;
        const char *whole, *lower, *upper;
    } cases[] = {
        {true, "ab", "ab", "ab"},
        {true, "äö", "äö", "äö"},
        {true, "äöü", "äö", "ä÷"},
        {true, "a\x7fz", "a\x7f", "a\xc2\x80"},
        {true, "a\u07ffz", "a\u07ff", "a\u0800"},
        {true, "a\ud7ffz", "a\ud7ff", "a\ue000"},
        {true, "a\uffffz", "a\uffff", "a\U00010000"},
        {true, "a\U0010ffffz", "a\U0010ffff", "b"},
        {true, "\U0010ffff\U0010ffffz", "\U0010ffff\U0010ffff", NULL},
        {false, "a\xffz", "a\xff", "b"},
        {false, "\xff\xffz", "\xff\xff", NULL},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        SCOPED(buffer_free) buffer out = {0};
        const char *expected = i % 2 ? cases[i / 2].upper : cases[i / 2].lower;
        assert_int_equal(bounds_shorten(span_of(cases[i / 2].whole), cases[i / 2].text, 2, i % 2, &out),
                         expected != NULL);
        assert_string_equal(buffer_string(&out), expected ? expected : "");
    }
}

static calve_status expect_list_levels(void *visits, const shredded *leaf, calve_error *err) {
    (void)err;
    assert_int_equal(leaf->slots, 6);
    assert_memory_equal(leaf->definitions, "\3\2\3\0\1\3", 6);
    assert_memory_equal(leaf->repetitions, "\0\1\1\0\0\0", 6);
    assert_int_equal(leaf->values.rows, 3);
    assert_memory_equal(leaf->values.values, ((int32_t[]){1, 2, 3}), 12);
    ++*(int *)visits;
    return CALVE_OK;
}

/* [1, NULL, 2], NULL, [], [3], cut from the middle of longer arrays. */
static void lists_shred_into_levels(void **state) {
    (void)state;
    SCOPED(arena_free) arena a = {0};
    field element = {"element", .type = INT}, list = {"list", .type = {.kind = TYPE_LIST, .children = {&element, 1}}};
    column elements = {&element.type, 6, 4, (uint8_t[6 + PADDING]){1, 1, 0, 1, 1, 1},
                       .values = (int32_t[6 + PADDING]){9, 1, 0, 2, 3, 9}};
    column c = {&list.type, 4, .valid = (uint8_t[4 + PADDING]){1, 0, 1, 1},
                .offsets = (uint32_t[5 + PADDING]){1, 4, 4, 4, 5}, .children = &elements};
    calve_error err;
    int visits = 0;
    sparse_column whole = {.rows = c.rows, .present = c};
    assert_int_equal(shred_column(&list, &whole, &a, expect_list_levels, &visits, &err), CALVE_OK);
    element.required = true;
    assert_int_equal(shred_column(&list, &whole, &a, expect_list_levels, &visits, &err), CALVE_EDATA);
    assert_int_equal(visits, 1);
}

static calve_status expect_present_values(void *whole, const shredded *leaf, calve_error *err) {
    (void)err;
    const column *c = whole;
    size_t present = 0;
    for (size_t row = 0; row < c->rows; row++)
        if (c->valid[row]) assert_true(span_equal(plain_identity(c, row), plain_identity(&leaf->values, present++)));
    assert_int_equal(leaf->values.rows, present);
    return CALVE_OK;
}

static void nulls_are_dropped(void **state) {
    (void)state;
    SCOPED(arena_free) arena a = {0};
    for (size_t rows = 1; rows < 200; rows++) {
        field f = {"f", .type = rows % 3 == 0 ? INT : rows % 3 == 1 ? LONG : STRING};
        column c = rows % 3 == 2 ? random_strings(rows, &a) : new_column(&f.type, rows, 0, &a);
        for (size_t i = 0; i < rows * c.width; i++) ((uint8_t *)c.values)[i] = (uint8_t)below(256);
        c.valid = arena_padded(&a, rows, 1);
        for (size_t row = 0; row < rows; row++) c.valid[row] = below(3) != 0;
        calve_error err;
        sparse_column present;
        assert_true(sparse_of(&c, &a, &present));
        assert_int_equal(shred_column(&f, &present, &a, expect_present_values, &c, &err), CALVE_OK);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(codes_and_levels_decode),        cmocka_unit_test(every_effort_gives_the_page_back),
        cmocka_unit_test(even_frames_give_the_page_back), cmocka_unit_test(ranks_follow_a_growing_dictionary),
        cmocka_unit_test(integer_grids_are_exact),        cmocka_unit_test(decimal_grids_keep_every_bit),
        cmocka_unit_test(bounds_match_a_plain_scan),      cmocka_unit_test(shortened_bounds_still_bound),
        cmocka_unit_test(lists_shred_into_levels),        cmocka_unit_test(nulls_are_dropped),
    };
    int failed = 0;
    for (cpu_active = CPU_PORTABLE; cpu_active <= cpu_supported(); cpu_active++)
        failed += cmocka_run_group_tests_name(cpu_level_name(cpu_active), tests, NULL, NULL);
    return failed != 0;
}
