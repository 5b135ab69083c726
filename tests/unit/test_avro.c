#include "format/avro/container.h"
#include "storage/storage.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

static calve_error err;

/* The number of records, or -1 after an error. */
static int64_t count_records(span bytes) {
    SCOPED(arena_free) arena a = {0};
    SCOPED(avro_reader_close) avro_reader r = {0};
    bytes.data = memcpy(arena_padded(&a, bytes.size, 1), bytes.data, bytes.size);
    if (avro_reader_open(&r, bytes, &a, &err) != CALVE_OK) return -1;
    bool found;
    for (int64_t count = 0; avro_reader_next(&r, &found, &err) == CALVE_OK; count++) {
        if (!found) return count;
        avro_skip(&r.record, r.schema);
    }
    return -1;
}

static void longs_match_the_specification(void **state) {
    (void)state;
    const struct {
        int64_t number;
        span bytes;
    } cases[] = {{0, {"\0", 1}},
                 {-1, {"\1", 1}},
                 {-64, {"\x7f", 1}},
                 {64, {"\x80\1", 2}},
                 {INT64_MIN, {"\xff\xff\xff\xff\xff\xff\xff\xff\xff\1", 10}}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer_free) buffer out = {0};
        avro_put_long(&out, cases[i].number);
        assert_true(span_equal(buffer_span(&out), cases[i].bytes));
        avro_cursor whole = avro_cursor_of(cases[i].bytes), cut = whole;
        cut.end--;
        assert_true(avro_long(&whole) == cases[i].number && !whole.failed);
        assert_true(avro_long(&cut) == 0 && cut.failed);
    }
}

static void public_files_are_read_in_every_codec(void **state) {
    (void)state;
    const struct {
        const char *name;
        int64_t records;
    } files[] = {{"alltypes_plain.snappy", 8}, {"alltypes_plain.zstandard", 8},
                 {"weather-deflate", 5},       {"nested_records", 2},
                 {"simple_enum", 4},           {"simple_fixed", 2},
                 {"list_columns", 3},          {"int128_decimal", 24}};
    SCOPED(arena_free) arena a = {0};
    int checkout = (int)(strstr(__FILE__, "tests/unit/") - __FILE__);
    const char *folder = arena_printf(&a, "%.*s../shared/data/avro", checkout, __FILE__);
    if (access(folder, R_OK) != 0) {
        arena_free(&a);
        skip();
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        SCOPED(buffer_free) buffer bytes = {0};
        assert_int_equal(storage_read_all(arena_printf(&a, "%s/%s.avro", folder, files[i].name), &bytes, &err),
                         CALVE_OK);
        assert_int_equal(count_records(buffer_span(&bytes)), files[i].records);
        assert_int_equal(count_records((span){bytes.data, bytes.size - 1}), -1);
    }
}

static void blocks_that_shrink_a_lot_are_read_back(void **state) {
    (void)state;
    SCOPED(avro_writer_free) avro_writer w = {0};
    avro_writer_start(&w, "\"string\"", NULL, 0);
    for (int i = 0; i < 50000; i++) {
        avro_put_bytes(&w.record, span_of("the same again"));
        avro_writer_end_record(&w);
    }
    span bytes;
    assert_int_equal(avro_writer_finish(&w, &bytes, &err), CALVE_OK);
    assert_int_equal(count_records(bytes), 50000);
}

static void unbounded_schemas_are_refused(void **state) {
    (void)state;
    SCOPED(arena_free) arena a = {0};
    const avro_type *t;
    const char *recursive =
        "{\"type\":\"record\",\"name\":\"n\",\"fields\":[{\"name\":\"x\",\"type\":[\"null\",\"n\"]}]}";
    assert_int_equal(avro_schema_parse(span_of(recursive), &a, &t, &err), CALVE_EDATA);
    assert_non_null(strstr(err.text, "recursive"));
    const char *deep = "\"int\"";
    for (int i = 0; i <= AVRO_MAX_DEPTH; i++) deep = arena_printf(&a, "{\"type\":\"array\",\"items\":%s}", deep);
    assert_int_equal(avro_schema_parse(span_of(deep), &a, &t, &err), CALVE_EDATA);
    assert_non_null(strstr(err.text, "deep"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(longs_match_the_specification),
        cmocka_unit_test(public_files_are_read_in_every_codec),
        cmocka_unit_test(blocks_that_shrink_a_lot_are_read_back),
        cmocka_unit_test(unbounded_schemas_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
