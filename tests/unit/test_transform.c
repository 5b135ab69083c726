/* Partition transforms against the values in the table spec, and the calendar against the C library's. */
#include "base/calendar.h"
#include "base/cpu.h"
#include "iceberg/partition.h"
#include "random_columns.h"

#include <time.h>

static arena scratch;

static value apply(transform_kind kind, int32_t parameter, datatype t, value v) {
    value result;
    assert_true(transform_value((transform){kind, parameter}, &t, &v, &scratch, &result));
    return result;
}

static void buckets_follow_the_hashes_of_appendix_b(void **state) {
    (void)state;
    const struct {
        datatype type;
        value value;
        int32_t hash;
    } cases[] = {
        {{.kind = TYPE_INT}, {.integer = 34}, 2017239379},
        {{.kind = TYPE_LONG}, {.integer = 34}, 2017239379},
        {{.kind = TYPE_DATE}, {.integer = 17486}, -653330422},
        {{.kind = TYPE_TIME}, {.integer = 81068000000}, -662762989},
        {{.kind = TYPE_TIMESTAMP}, {.integer = 1510871468000001}, -1207196810},
        {{.kind = TYPE_DECIMAL, .precision = 9, .scale = 2}, {.wide = 1420}, -500754589},
        {{.kind = TYPE_STRING}, {.bytes = {"iceberg", 7}}, 1210000089},
        {{.kind = TYPE_BINARY}, {.bytes = {"\0\1\2\3", 4}}, -188683207},
        {{.kind = TYPE_UUID},
         {.bytes = {"\xf7\x9c\x3e\x09\x67\x7c\x4b\xbd\xa4\x79\x3f\x34\x9c\xb7\x85\xe7", 16}},
         1488055340},
    };
    for (cpu_active = CPU_PORTABLE; cpu_active <= cpu_supported(); cpu_active++) {
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            for (int round = 0; round < 500; round++) {
                int32_t buckets = round < 40 ? round + 1 : 1 + (int32_t)random_below(INT32_MAX >> random_below(30));
                assert_int_equal(apply(TRANSFORM_BUCKET, buckets, cases[i].type, cases[i].value).integer,
                                 (cases[i].hash & INT32_MAX) % buckets);
            }
        }
    }
    cpu_active = cpu_supported();
}

static void times_and_truncation_round_down(void **state) {
    (void)state;
    for (transform_kind kind = TRANSFORM_YEAR; kind <= TRANSFORM_HOUR; kind++)
        assert_int_equal(apply(kind, 0, (datatype){.kind = TYPE_TIMESTAMP}, (value){.integer = -1}).integer, -1);
    assert_int_equal(apply(TRANSFORM_TRUNCATE, 10, (datatype){.kind = TYPE_INT}, (value){.integer = -1}).integer, -10);
    assert_true(
        apply(TRANSFORM_TRUNCATE, 50, (datatype){.kind = TYPE_DECIMAL, .precision = 30}, (value){.wide = -1065}).wide ==
        -1100);
    assert_true(span_equal(
        apply(TRANSFORM_TRUNCATE, 2, (datatype){.kind = TYPE_STRING}, (value){.bytes = span_of("äöü")}).bytes,
        span_of("äö")));
    assert_true(apply(TRANSFORM_BUCKET, 8, (datatype){.kind = TYPE_LONG}, (value){.null = true}).null);
}

static void the_calendar_agrees_with_gmtime(void **state) {
    (void)state;
    for (int round = 0; round < 100000; round++) {
        int32_t days =
            round < 2 ? (round ? INT32_MIN : INT32_MAX) : (int32_t)random_below(UINT32_MAX) >> random_below(20);
        struct tm theirs;
        assert_non_null(gmtime_r(&(time_t){(time_t)days * 86400}, &theirs));
        civil_date ours = calendar_date(days);
        assert_int_equal(ours.year, theirs.tm_year + 1900);
        assert_int_equal(ours.month, theirs.tm_mon + 1);
        assert_int_equal(ours.day, theirs.tm_mday);
        assert_int_equal(calendar_days(ours), days);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buckets_follow_the_hashes_of_appendix_b),
        cmocka_unit_test(times_and_truncation_round_down),
        cmocka_unit_test(the_calendar_agrees_with_gmtime),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&scratch);
    return failed;
}
