/* Files made byte by byte, for what no common writer produces. tests/test_other_writers.py has the rest. */
#include "column/print.h"
#include "format/parquet/reader.h"
#include "format/parquet/write/emit.h"

#include <libdeflate.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#define BYTES(literal) ((span){literal, sizeof literal - 1})
#define ARRAY(type, ...) ((span){(const char *)(type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})})
#define AS(converted) (1 + CONVERTED_##converted)

typedef struct {
    const char *name;
    parquet_repetition repetition;
    parquet_physical physical;
    int children, length, converted, precision, scale, id;
} element;

typedef struct {
    size_t entries;
    span body;
    parquet_encoding encoding;
    bool dictionary, bit_packed, wrong_crc;
} page;

/* Every leaf of every row group has the same pages. Lists end with a zeroed member. */
typedef struct {
    const element *elements;
    const page *pages;
    int64_t rows;
    size_t columns, groups; /* 0 for one; each column repeats `elements` */
    span lower, upper;
    bool old_bounds;
} plan;

#define ELEMENTS(...)                                                                                                  \
    .elements = (const element[]) {                                                                                    \
        __VA_ARGS__, { 0 }                                                                                             \
    }
#define PAGES(...)                                                                                                     \
    .pages = (const page[]) {                                                                                          \
        __VA_ARGS__, { 0 }                                                                                             \
    }

static struct {
    buffer bytes, text;
    int descriptor;
    file *file;
    input *in;
    read_options options;
    size_t max_rows, max_bytes, largest_batch_bytes, pieces, coded_batches;
    calve_error err;
} fx;

static void emit_page(buffer *out, const page *p) {
    emitter header = {out, 0};
    emit_i32(&header, 1, p->dictionary ? PARQUET_DICTIONARY_PAGE : PARQUET_DATA_PAGE);
    emit_i32(&header, 2, (int32_t)p->body.size);
    emit_i32(&header, 3, (int32_t)p->body.size);
    emit_i32(&header, 4, (int32_t)(libdeflate_crc32(0, p->body.data, p->body.size) ^ p->wrong_crc));
    emitter kind = emit_struct(&header, p->dictionary ? 7 : 5);
    emit_i32(&kind, 1, (int32_t)p->entries);
    emit_i32(&kind, 2, (int32_t)p->encoding);
    for (int id = 3; id <= 4 && !p->dictionary; id++)
        emit_i32(&kind, id, p->bit_packed ? PARQUET_BIT_PACKED : PARQUET_RLE);
    emit_end(&kind);
    emit_end(&header);
    buffer_append(out, p->body.data, p->body.size);
}

static void emit_element(buffer *out, const element *e) {
    emitter s = {out, 0};
    if (!e->children) emit_i32(&s, 1, (int32_t)e->physical);
    emit_i32(&s, 2, e->length);
    emit_i32(&s, 3, (int32_t)e->repetition);
    emit_bytes(&s, 4, span_of(e->name));
    emit_i32(&s, 5, e->children);
    if (e->converted) emit_i32(&s, 6, e->converted - 1);
    emit_i32(&s, 7, e->scale);
    emit_i32(&s, 8, e->precision);
    emit_i32(&s, 9, e->id);
    emit_end(&s);
}

static void emit_chunk(buffer *out, const plan *p, int64_t entries, int64_t bytes) {
    emitter chunk = {out, 0}, about = emit_struct(&chunk, 3);
    emit_i64(&about, 5, entries);
    emit_i64(&about, 6, bytes);
    emit_i64(&about, 7, bytes);
    emit_i64(&about, 9, PARQUET_MAGIC_BYTES);
    if (p->lower.data) {
        emitter stats = emit_struct(&about, 12);
        emit_bytes(&stats, p->old_bounds ? 1 : 5, p->upper);
        emit_bytes(&stats, p->old_bounds ? 2 : 6, p->lower);
        emit_end(&stats);
    }
    emit_end(&about);
    emit_end(&chunk);
}

static void emit_footer(buffer *out, const plan *p, int64_t entries, int64_t bytes) {
    size_t columns = MAX(p->columns, 1), groups = MAX(p->groups, 1), count = 0, leaves = 0;
    for (; p->elements[count].name; count++) leaves += p->elements[count].children ? 0 : columns;
    emitter footer = {out, 0};
    emit_list(&footer, 2, THRIFT_STRUCT, 1 + columns * count);
    emit_element(out, &(element){.name = "root", .children = (int)columns});
    for (size_t i = 0; i < columns * count; i++) emit_element(out, &p->elements[i % count]);
    emit_i64(&footer, 3, p->rows * (int64_t)groups);
    emit_list(&footer, 4, THRIFT_STRUCT, groups);
    while (groups--) {
        emitter group = {out, 0};
        emit_list(&group, 1, THRIFT_STRUCT, leaves);
        for (size_t i = 0; i < leaves; i++) emit_chunk(out, p, entries, bytes);
        emit_i64(&group, 3, p->rows);
        emit_end(&group);
    }
    emit_list(&footer, 5, THRIFT_STRUCT, 1);
    emitter pair = {out, 0};
    emit_bytes(&pair, 1, span_of("made by"));
    emit_bytes(&pair, 2, span_of("a test"));
    emit_end(&pair);
    emit_list(&footer, 7, THRIFT_STRUCT, leaves);
    while (leaves--) emit_tag(&(emitter){out, 0}, 1);
    emit_end(&footer);
}

static void make(plan p) {
    buffer *out = &fx.bytes;
    buffer_clear(out);
    buffer_text(out, PARQUET_MAGIC);
    int64_t entries = 0;
    for (const page *next = p.pages; next->entries; next++) {
        emit_page(out, next);
        entries += next->dictionary ? 0 : (int64_t)next->entries;
    }
    size_t start = out->size;
    emit_footer(out, &p, entries, (int64_t)start - PARQUET_MAGIC_BYTES);
    buffer_append(out, &(uint32_t){(uint32_t)(out->size - start)}, 4);
    buffer_text(out, PARQUET_MAGIC);
}

static void close_input(void) {
    parquet_format.close(fx.in);
    if (fx.file) file_close(fx.file);
    fx.in = NULL, fx.file = NULL;
}

static calve_status open_input(void) {
    close_input();
    char path[40];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fx.descriptor);
    assert_int_equal(ftruncate(fx.descriptor, 0), 0);
    assert_int_equal(pwrite(fx.descriptor, fx.bytes.data, fx.bytes.size, 0), fx.bytes.size);
    TRY(file_open(path, &fx.file, &fx.err));
    return parquet_format.open(fx.file, "f.parquet", &fx.options, &fx.in, &fx.err);
}

typedef void (*row_check)(const batch *b, size_t row, uint64_t position);

static void print_row(const batch *b, size_t row, uint64_t position) {
    if (b->count) print_json(b->columns, row, &fx.text);
    if (!b->count) buffer_printf(&fx.text, "%d", (int)position);
    buffer_byte(&fx.text, ' ');
}

static void note_batch(const batch *b) {
    const column *c = b->columns;
    fx.coded_batches += b->count && c->codes;
    if (b->count && c->offsets && b->rows > 1)
        fx.largest_batch_bytes = MAX(fx.largest_batch_bytes, c->offsets[b->rows] - c->offsets[0]);
    assert_true(b->rows <= fx.max_rows);
}

/* Faults go to the text as <row: value reason>. */
static calve_status read_piece(cursor *c, row_check check, uint64_t *rows) {
    for (SCOPED(arena_free) arena a = {0};; arena_reset(&a)) {
        batch b;
        fault_list faults = {.arena = &a};
        TRY(parquet_format.next(c, fx.max_rows, fx.max_bytes, &b, &faults, &fx.err));
        if (!b.rows) return CALVE_OK;
        note_batch(&b);
        row_origin origin;
        for (size_t i = 0; i < b.rows; i++, ++*rows) {
            TRY(parquet_format.locate(c, i, &origin, &fx.err));
            check(&b, i, origin.line - 1);
        }
        for (const fault *f = faults.items; faults.count--; f++) {
            TRY(parquet_format.locate(c, f->row, &origin, &fx.err));
            span shown = f->value.data ? f->value : span_of("-");
            buffer_printf(&fx.text, "<%d: %.*s %s>", (int)origin.line, SPAN_ARGS(shown), f->reason);
        }
    }
}

/* Two cursors take the pieces in turn. */
static calve_status read_rows(size_t columns, row_check check, uint64_t *rows) {
    read_column wanted[64];
    for (size_t i = 0; i < columns; i++) wanted[i] = (read_column){.source = i};
    read_request request = {wanted, columns, 0};
    cursor *cursors[] = {parquet_format.cursor_new(), parquet_format.cursor_new()};
    calve_status status = CALVE_OK;
    buffer_clear(&fx.text);
    *rows = fx.pieces = 0;
    for (piece_info piece; status == CALVE_OK; fx.pieces++) {
        status = parquet_format.claim(cursors[fx.pieces % 2], fx.in, &request, &piece, &fx.err);
        if (status != CALVE_OK || !piece.claimed) break;
        assert_int_equal(piece.number, fx.pieces);
        status = read_piece(cursors[fx.pieces % 2], check, rows);
    }
    for (size_t i = 0; i < 2; i++) parquet_format.cursor_free(cursors[i]);
    return status;
}

/* The first column's values and faults, or else the error. */
static const char *read_text(void) {
    uint64_t rows;
    return open_input() || read_rows(1, print_row, &rows) ? fx.err.text : buffer_string(&fx.text);
}

static void assert_says(const char *part) {
    const char *text = read_text();
    if (!strstr(text, part)) fail_msg("\"%s\" lacks \"%s\"", text, part);
}

static int set_up(void **state) {
    (void)state;
    memset(&fx, 0, sizeof fx);
    fx.descriptor = memfd_create("parquet", 0);
    fx.options = (read_options){.cursor_bytes = MIB, .threads = 4};
    fx.max_rows = 5000, fx.max_bytes = MIB;
    return fx.descriptor < 0;
}

static int tear_down(void **state) {
    (void)state;
    close_input();
    buffer_free(&fx.bytes);
    buffer_free(&fx.text);
    return close(fx.descriptor);
}

static void make_column(element e, int64_t rows, span plain) {
    e.name = "x";
    make((plan){ELEMENTS(e), PAGES({.entries = (size_t)rows, .body = plain}), .rows = rows});
}

static void values_outside_their_types_are_faults(void **state) {
    (void)state;
    make_column((element){.physical = PARQUET_INT32, .converted = AS(TIME_MILLIS)}, 2, ARRAY(int32_t, 1000, 86400000));
    assert_says("<2: 86400000 is out of range for a time of day>");
    make_column((element){.physical = PARQUET_INT64, .converted = AS(TIMESTAMP_MILLIS)}, 1, ARRAY(int64_t, INT64_MIN));
    assert_says("<1: -9223372036854775808 is too many milliseconds");
    element money = {.physical = PARQUET_INT32, .converted = AS(DECIMAL), .precision = 3, .scale = 2};
    make_column(money, 2, ARRAY(int32_t, -999, -1000));
    assert_says("<2: -10.00 has more digits");
    money.physical = PARQUET_FIXED_LEN_BYTE_ARRAY, money.length = 2;
    make_column(money, 2, BYTES("\x03\xe8\x03\xe7"));
    assert_says("<1: 10.00 has more digits");
    /* Together the two would be one sound character. */
    make_column((element){.physical = PARQUET_BYTE_ARRAY, .converted = AS(UTF8)}, 2, BYTES("\1\0\0\0\xc3\1\0\0\0\xa9"));
    assert_says("<1: \xc3 is not valid UTF-8><2: \xa9 is not valid UTF-8>");
}

static void a_bad_dictionary_entry_spoils_only_its_rows(void **state) {
    (void)state;
    make((plan){ELEMENTS({"x", PARQUET_OPTIONAL, PARQUET_BYTE_ARRAY, .converted = AS(UTF8)}),
                PAGES({2, BYTES("\1\0\0\0a\1\0\0\0\xff"), .dictionary = true},
                      {4, BYTES("\2\0\0\0\3\x0d\1\3\2"), .encoding = PARQUET_RLE_DICTIONARY}),
                .rows = 4});
    assert_string_equal(read_text(), "\"a\" null \"?\" \"a\" <3: \xff is not valid UTF-8>");
}

static void codes_stay_codes_until_a_chunk_falls_back(void **state) {
    (void)state;
    make((plan){ELEMENTS({"x", PARQUET_REQUIRED, PARQUET_BYTE_ARRAY, .converted = AS(UTF8)}),
                PAGES({1, BYTES("\1\0\0\0a"), .dictionary = true},
                      {3, BYTES("\0\6"), .encoding = PARQUET_PLAIN_DICTIONARY}, {.entries = 1, BYTES("\1\0\0\0z")}),
                .rows = 4});
    fx.max_rows = 2;
    assert_string_equal(read_text(), "\"a\" \"a\" \"a\" \"z\" ");
    assert_int_equal(fx.coded_batches, 1);
}

static void pages_of_nulls_need_no_dictionary(void **state) {
    (void)state;
    make((plan){ELEMENTS({"x", PARQUET_OPTIONAL, .physical = PARQUET_BYTE_ARRAY}),
                PAGES({2, BYTES("\2\0\0\0\4\0"), .encoding = PARQUET_RLE_DICTIONARY}), .rows = 2});
    assert_string_equal(read_text(), "null null ");
}

#define INT_LIST                                                                                                       \
    {"x", PARQUET_OPTIONAL, .children = 1, .converted = AS(LIST)}, {                                                   \
        "array", PARQUET_REPEATED, .physical = PARQUET_INT32                                                           \
    }

static void old_levels_put_the_high_bit_first_and_rows_may_span_pages(void **state) {
    (void)state;
    /* Repetition 0 1 0 0 0, 1; definition 2 2 0 1 2, 2. */
    make((plan){ELEMENTS(INT_LIST),
                PAGES({5, BYTES("\x40\xa1\x80\1\0\0\0\2\0\0\0\3\0\0\0"), .bit_packed = true},
                      {1, BYTES("\x80\x80\4\0\0\0"), .bit_packed = true}),
                .rows = 4});
    for (fx.max_rows = 1; fx.max_rows <= 4; fx.max_rows++) assert_string_equal(read_text(), "[1,2] null [] [3,4] ");
}

static void a_null_map_key_is_a_fault(void **state) {
    (void)state;
    make((plan){ELEMENTS({"x", .children = 1, .converted = AS(MAP_KEY_VALUE)}, {"map", PARQUET_REPEATED, .children = 2},
                         {"k", PARQUET_OPTIONAL, .physical = PARQUET_INT32},
                         {"v", PARQUET_OPTIONAL, .physical = PARQUET_INT32}),
                PAGES({3, BYTES("\x40\xa4\1\0\0\0\2\0\0\0"), .bit_packed = true}), .rows = 2});
    assert_says("<2: - a map has a NULL key>");
}

static void spark_int96_comes_back_from_its_wrap_around(void **state) {
    (void)state;
    make_column((element){.physical = PARQUET_INT96}, 1, BYTES("\x00\x60\xb9\xc7\x6e\xe2\xff\xff\xa8\xab\xb0\xf9"));
    assert_says("290000-12-30");
}

static void a_column_that_iceberg_cannot_hold_is_named_when_asked_for(void **state) {
    (void)state;
    element e = {.physical = PARQUET_FIXED_LEN_BYTE_ARRAY, .length = 12, .converted = AS(INTERVAL)};
    make_column(e, 1, BYTES("0123456789ab"));
    assert_says("f.parquet: column x is an INTERVAL");
    e.converted = AS(DECIMAL), e.precision = 39;
    make_column(e, 1, BYTES("0123456789ab"));
    assert_says("f.parquet: column x is a decimal of more than 38 digits");
    uint64_t rows;
    assert_int_equal(read_rows(0, print_row, &rows), CALVE_OK);
    assert_int_equal(rows, 1);
}

static void damage_is_an_error_that_names_the_file(void **state) {
    (void)state;
    element x = {"x", .physical = PARQUET_INT32};
    make((plan){ELEMENTS(x), PAGES({1, ARRAY(int32_t, 5), .wrong_crc = true}), .rows = 1});
    assert_says("f.parquet row group 1, column x: the file is damaged: a page does not match its checksum");
    make((plan){ELEMENTS(x), PAGES({2, .body = ARRAY(int32_t, 5, 6)}), .rows = 1});
    assert_says("f.parquet: the Parquet footer is damaged");
    make((plan){
        ELEMENTS(x),
        PAGES({1, ARRAY(int32_t, 5), .dictionary = true}, {1, BYTES("\1\2\1"), .encoding = PARQUET_RLE_DICTIONARY}),
        .rows = 1});
    assert_says("a code is not in the dictionary");
    make((plan){ELEMENTS(INT_LIST), PAGES({2, BYTES("\0\0"), .bit_packed = true}), .rows = 1});
    assert_says("more rows than its row group");
    make((plan){ELEMENTS(INT_LIST), PAGES({2, BYTES("\x40\x20\1\0\0\0"), .bit_packed = true}), .rows = 1});
    assert_says("levels contradict");

    make_column(x, 1, ARRAY(int32_t, 5));
    fx.bytes.data[fx.bytes.size - 1] = 'E';
    assert_says("encryption");
    while (--fx.bytes.size > PARQUET_MAGIC_BYTES) assert_says("f.parquet: the Parquet footer is missing");
    fx.bytes.size = 0;
    assert_says("f.parquet: this is not a Parquet file");
}

static void a_schema_nested_too_deeply_is_refused(void **state) {
    (void)state;
    element chain[TYPE_MAX_DEPTH + 2] = {[TYPE_MAX_DEPTH] = {"x", .physical = PARQUET_INT32}};
    for (size_t i = 0; i < TYPE_MAX_DEPTH; i++) chain[i] = (element){"x", PARQUET_OPTIONAL, .children = 1};
    make((plan){chain, PAGES({1, .body = BYTES("")}), .rows = 1});
    assert_says("levels deep");
}

static column_stats stats_of(element e, span lower, span upper, bool old, arena *a) {
    make((plan){ELEMENTS(e), PAGES({1, .body = BYTES("")}), .rows = 1, .lower = lower, .upper = upper,
                .old_bounds = old});
    column_stats stats;
    assert_int_equal(open_input(), CALVE_OK);
    assert_int_equal(parquet_row_group_stats(fx.in, 0, fx.in->columns.fields, a, &stats, &fx.err), CALVE_OK);
    return stats;
}

static void bounds_are_given_only_when_they_can_be_trusted(void **state) {
    (void)state;
    SCOPED(arena_free) arena a = {0};
    element millis = {"x", .physical = PARQUET_INT64, .converted = AS(TIMESTAMP_MILLIS), .id = 9};
    column_stats s = stats_of(millis, ARRAY(int64_t, -2), ARRAY(int64_t, 3), true, &a);
    assert_true(s.field_id == 9 && s.values == 1 && s.nulls == -1 && s.lower.integer == -2000 &&
                s.upper.integer == 3000);

    element text = {"x", .physical = PARQUET_BYTE_ARRAY, .converted = AS(UTF8)};
    s = stats_of(text, BYTES("a"), BYTES("z\xc3"), false, &a);
    assert_true(span_equal(s.lower.bytes, span_of("a")) && s.upper.null);
    s = stats_of(text, BYTES("a"), BYTES("z"), true, &a);
    assert_true(s.lower.null && s.upper.null);

    element real = {"x", .physical = PARQUET_DOUBLE};
    s = stats_of(real, ARRAY(double, 0.0), ARRAY(double, -0.0), false, &a);
    assert_true(__builtin_signbit(s.lower.real) && !__builtin_signbit(s.upper.real));
    s = stats_of(real, ARRAY(double, 1), ARRAY(double, __builtin_nan("")), false, &a);
    assert_true(s.lower.null && s.upper.null);
}

static void rows_keep_their_positions_when_groups_are_skipped(void **state) {
    (void)state;
    make((plan){ELEMENTS({"x", .physical = PARQUET_INT32}), PAGES({2, .body = BYTES("")}), .rows = 2, .groups = 3});
    assert_int_equal(open_input(), CALVE_OK);
    assert_int_equal(parquet_row_group_count(fx.in), 3);
    assert_int_equal(parquet_row_group_at(fx.in, 2).first_row, 4);
    assert_true(span_equal(parquet_metadata(fx.in, "made by"), span_of("a test")));
    assert_null(parquet_metadata(fx.in, "made").data);
    parquet_choose_rows(fx.in, 1, NULL, 0);
    parquet_choose_rows(fx.in, 2, &(parquet_rows){1, 2}, 1);
    uint64_t rows;
    assert_int_equal(read_rows(0, print_row, &rows), CALVE_OK);
    assert_string_equal(buffer_string(&fx.text), "0 1 5 ");
}

static void holds_its_position(const batch *b, size_t row, uint64_t position) {
    for (const column *c = b->columns; c < b->columns + b->count; c++)
        if (((const uint64_t *)c->values)[row] != position) fail_msg("row %d is wrong", (int)position);
}

static void check_counting_file(size_t columns, size_t page_count, size_t page_rows) {
    SCOPED(arena_free) arena a = {0};
    uint64_t *numbers = ARENA_NEW(&a, uint64_t, page_count * page_rows), rows;
    page *pages = ARENA_NEW(&a, page, page_count + 1);
    for (size_t i = 0; i < page_count * page_rows; i++) numbers[i] = i;
    for (size_t i = 0; i < page_count; i++)
        pages[i] = (page){page_rows, .body = {(const char *)(numbers + i * page_rows), 8 * page_rows}};
    make((plan){ELEMENTS({"x", .physical = PARQUET_INT64}), pages, (int64_t)(page_count * page_rows),
                .columns = columns});
    assert_int_equal(open_input(), CALVE_OK);
    assert_int_equal(read_rows(columns, holds_its_position, &rows), CALVE_OK);
    assert_int_equal(rows, page_count * page_rows);
}

static void one_large_row_group_is_shared_out(void **state) {
    (void)state;
    check_counting_file(6, 300, 1001);
    assert_true(fx.pieces >= 4);
}

static void pages_too_large_to_hold_together_are_read_in_turns(void **state) {
    (void)state;
    check_counting_file(24, 2, 110000);
}

static void is_as_long_as_planned(const batch *b, size_t row, uint64_t position) {
    assert_int_equal(column_bytes(b->columns, row).size, position / 100 == 30 ? 50000 : 1);
}

static void a_run_of_long_values_makes_batches_short(void **state) {
    (void)state;
    SCOPED(buffer_free) buffer body = {0};
    static const char zeros[50000];
    for (size_t i = 0; i < 20000; i++) {
        uint32_t size = i / 100 == 30 ? sizeof zeros : 1;
        buffer_append(&body, &size, sizeof size);
        buffer_append(&body, zeros, size);
    }
    make_column((element){.physical = PARQUET_BYTE_ARRAY}, 20000, buffer_span(&body));
    fx.max_bytes = 200 * KIB;
    uint64_t rows;
    assert_int_equal(open_input(), CALVE_OK);
    assert_int_equal(read_rows(1, is_as_long_as_planned, &rows), CALVE_OK);
    assert_int_equal(rows, 20000);
    assert_true(fx.largest_batch_bytes <= 2 * fx.max_bytes);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(values_outside_their_types_are_faults),
        TEST(a_bad_dictionary_entry_spoils_only_its_rows),
        TEST(codes_stay_codes_until_a_chunk_falls_back),
        TEST(pages_of_nulls_need_no_dictionary),
        TEST(old_levels_put_the_high_bit_first_and_rows_may_span_pages),
        TEST(a_null_map_key_is_a_fault),
        TEST(spark_int96_comes_back_from_its_wrap_around),
        TEST(a_column_that_iceberg_cannot_hold_is_named_when_asked_for),
        TEST(damage_is_an_error_that_names_the_file),
        TEST(a_schema_nested_too_deeply_is_refused),
        TEST(bounds_are_given_only_when_they_can_be_trusted),
        TEST(rows_keep_their_positions_when_groups_are_skipped),
        TEST(one_large_row_group_is_shared_out),
        TEST(pages_too_large_to_hold_together_are_read_in_turns),
        TEST(a_run_of_long_values_makes_batches_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
