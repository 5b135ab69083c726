/* Oracle's partitions: their stored form, and the places of keys, rows and files. */
#include "base/calendar.h"
#include "base/cpu.h"
#include "random_columns.h"
#include "table/placement.h"

static calve_error err;
static arena scratch;
static field fields[] = {{"at", 1, false, {.kind = TYPE_TIMESTAMP}},
                         {"n", 2, false, {.kind = TYPE_INT}},
                         {"s", 3, false, {.kind = TYPE_STRING}}};
static const schema columns = {fields, 3};

static scheme read_text(const char *text) {
    scheme s;
    table_metadata m = {.schema = columns, .properties = {&(property){SCHEME_PROPERTY, text}, 1}};
    assert_int_equal(scheme_read(&m, &scratch, &s, &err), CALVE_OK);
    const char *again;
    assert_int_equal(scheme_write(&s, &columns, &scratch, &again, &err), CALVE_OK);
    assert_string_equal(again, text);
    return s;
}

static void assert_spec(const scheme *s, const char *expected) {
    partition_spec spec;
    SCOPED(buffer_free) buffer text = {0};
    assert_int_equal(scheme_spec(s, &columns, &scratch, &spec, &err), CALVE_OK);
    partition_spec_print(&spec, &columns, &text);
    assert_string_equal(buffer_string(&text), expected);
}

static value day(int32_t year, uint32_t month, uint32_t number) {
    return (value){.integer = calendar_days((civil_date){year, month, number}) * US_PER_DAY};
}

static void a_year_of_hours_is_one_run(void **state) {
    (void)state;
    scheme s = read_text(
        "{\"by\":{\"method\":\"range\",\"columns\":[1]},\"first-interval\":1,\"partitions\":[{\"name\":\"p2\","
        "\"values\":[\"2024-01-01 00:00:00\"],\"count\":8760,\"step\":3600000000}]}");
    assert_string_equal(s.parts.items[8759].name, "p8761");
    assert_spec(&s, "hour(at)");
    const placer *p = placer_new(&s, &scratch);
    assert_int_equal(place_key(p, (value[]){day(2024, 1, 2)}), 25);
    assert_int_equal(place_key(p, (value[]){day(2025, 1, 1)}), PLACE_NONE);
    assert_int_equal(place_key(p, &(value){.null = true}), PLACE_NONE);
}

static void intervals_of_months_follow_the_calendar(void **state) {
    (void)state;
    scheme s = read_text(
        "{\"by\":{\"method\":\"range\",\"columns\":[1]},\"interval\":1,\"months\":true,\"first-interval\":101,"
        "\"partitions\":[{\"name\":\"old\",\"values\":[\"2024-01-15 00:00:00\"]}]}");
    assert_spec(&s, "");
    const placer *p = placer_new(&s, &scratch);
    assert_int_equal(place_key(p, (value[]){day(2024, 3, 14)}), 2);
    assert_int_equal(place_key(p, (value[]){day(2024, 3, 15)}), 3);
    scheme_part part;
    assert_true(scheme_part_at(&s, 2, &scratch, &part));
    assert_string_equal(part.name, "sys_p102");
    assert_int_equal(part.values->integer, day(2024, 3, 15).integer);
    *s.parts.items->values = day(2024, 1, 1);
    assert_spec(&s, "month(at)");
}

static void lists_have_defaults_and_their_own_subpartitions(void **state) {
    (void)state;
    scheme s =
        read_text("{\"by\":{\"method\":\"list\",\"columns\":[3]},\"sub\":{\"method\":\"list\",\"columns\":[2]},\"first-"
                  "interval\":1,"
                  "\"partitions\":[{\"name\":\"a\",\"values\":[\"x\",null],\"subpartitions\":[{\"name\":\"one\","
                  "\"values\":[\"1\"]}]},"
                  "{\"name\":\"rest\"}],\"template\":[{\"name\":\"two\",\"values\":[\"2\"]},{\"name\":\"other\"}]}");
    assert_spec(&s, "s, n");
    const placer *p = placer_new(&s, &scratch);
    assert_int_equal(place_key(p, &(value){.null = true}), 0);
    assert_int_equal(place_key(p, &(value){.bytes = {"y", 1}}), 1);
    assert_int_equal(place_subkey(p, 0, &(value){.integer = 2}), PLACE_NONE);
    assert_int_equal(place_subkey(p, 1, &(value){.integer = 1}), 1);
}

/* A row's place is counted from the bounds, and a file's must hold for each of its rows. */
static void rows_and_files_fall_between_their_bounds(void **state) {
    (void)state;
    for (int round = 0; round < 500; round++) {
        cpu_active = (cpu_level)random_below(cpu_supported() + 1);
        scheme s = {.level.method = SCHEME_RANGE, .interval = round % 3 == 0 ? 7 : 0};
        scheme_add_column(&s.level, &columns, 1);
        int64_t bound = -100;
        size_t count = 1 + random_below(80);
        for (size_t i = 0; i < count; i++) {
            scheme_part *part = ARENA_PUSH(&scratch, s.parts.items, s.parts.count);
            *part = (scheme_part){"p", ARENA_NEW(&scratch, value, 1), 1, {0}};
            *part->values =
                (value){.null = round % 3 == 1 && i + 1 == count, .integer = bound += 1 + (int64_t)random_below(9)};
        }
        column keys[2] = {{0}, random_column(&fields[1].type, 200, &scratch)};
        column_stats stats = {.field_id = 2, .lower.null = true, .upper.null = true};
        const placer *p = placer_new(&s, &scratch);
        int32_t parts[200 + PADDING];
        assert_true(place_rows(p, &(batch){200, 2, keys}, &scratch, parts, NULL));
        for (size_t row = 0; row < 200; row++) {
            value key = column_value(&keys[1], row);
            int64_t expected = 0;
            for (size_t i = 0; i < count; i++)
                expected +=
                    !s.parts.items[i].values->null && (key.null || key.integer >= s.parts.items[i].values->integer);
            if (expected == (int64_t)count)
                expected = s.interval && !key.null ? expected + (key.integer - bound) / 7 : PLACE_NONE;
            assert_int_equal(parts[row], expected < SCHEME_MOST_PARTITIONS ? expected : PLACE_NONE);
            stats.nulls += key.null;
            if (!key.null && (stats.lower.null || key.integer < stats.lower.integer)) stats.lower = key;
            if (!key.null && (stats.upper.null || key.integer > stats.upper.integer)) stats.upper = key;
        }
        file_place place = place_file(p, &(table_metadata){.schema = columns},
                                      &(data_file){.rows = 200, .stats = &stats, .nstats = 1});
        for (size_t row = 0; row < 200; row++) {
            assert_true(place.part == PLACE_UNKNOWN || place.part == parts[row]);
            if (place.part == PLACE_UNKNOWN)
                assert_in_range(parts[row] < 0 ? INT32_MAX : parts[row], place.first, place.last);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_year_of_hours_is_one_run),
        cmocka_unit_test(intervals_of_months_follow_the_calendar),
        cmocka_unit_test(lists_have_defaults_and_their_own_subpartitions),
        cmocka_unit_test(rows_and_files_fall_between_their_bounds),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&scratch);
    return failed;
}
