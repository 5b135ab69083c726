#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "text_support.h"

#include <math.h>

static column column_from(const char *type, const char *const *texts, size_t count) {
    span *spans = ARENA_NEW(&memory, span, count);
    for (size_t i = 0; i < count; i++) spans[i] = span_of(texts[i]);
    converted c = convert_all(declared(type), (text_style){0}, spans, count, count);
    assert_int_equal(c.faults.count, 0);
    return c.column;
}
#define TEXTS(...) (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__}))

static converted cast_to(const column *from, const char *type) {
    converted out = {.faults = {.arena = &memory}};
    assert_true(cast_possible(from->type, declared(type)));
    assert_true(cast_column(from, declared(type), NULL, 0, &out.faults, &memory, &out.column));
    return out;
}

static void expect_rows(converted c, const char *const *wanted, size_t count) {
    assert_int_equal(c.column.rows, count);
    for (size_t i = 0; i < count; i++) assert_string_equal(shown(&c, i), wanted[i]);
}

static void pairs(void **state) {
    static const char *const cases[][4] = {
        {"BIGINT", "2147483648", "INT", "!1438"},
        {"BIGINT", "-2147483648", "INT", "-2147483648"},
        {"INT", "1000", "NUMBER(3)", "!1438"},
        {"INT", "-5", "DECIMAL(38,30)", "-5.000000000000000000000000000000"},
        {"DECIMAL(9,3)", "-1.235", "DECIMAL(9,2)", "-1.24"},
        {"DECIMAL(9,3)", "1.235", "DECIMAL(9,2) EXACT", "!1438"},
        {"DECIMAL(9,3)", "7", "INT", "7"},
        {"DECIMAL(9,3)", "7.5", "BIGINT", "!1722"},
        {"INT", "150", "NUMBER(3,-2)", "200"},
        {"BIGINT", "9007199254740993", "DOUBLE", "!1438"},
        {"BIGINT", "9223372036854775807", "DOUBLE", "!1438"},
        {"INT", "16777217", "FLOAT", "!1438"},
        {"DOUBLE", "0.1", "FLOAT", "!1438"},
        {"DOUBLE", "0.5", "FLOAT", "0.5"},
        {"DOUBLE", "NaN", "FLOAT", "NaN"},
        {"DOUBLE", "1e300", "FLOAT", "!1438"},
        {"DOUBLE", "1.005", "DECIMAL(9,2)", "1.01"},
        {"FLOAT", "0.1", "NUMBER", "0.1000000000"},
        {"DOUBLE", "NaN", "NUMBER", "!1722"},
        {"DOUBLE", "1e22", "DECIMAL(38,0)", "10000000000000000000000"},
        {"DECIMAL(38,20)", "0.1", "DOUBLE", "0.1"},
        {"BOOLEAN", "true", "INT", "1"},
        {"INT", "2", "BOOLEAN", "!61800"},
        {"DATE", "1969-12-31", "TIMESTAMP", "1969-12-31 00:00:00"},
        {"TIMESTAMP", "1969-12-31", "DATE", "1969-12-31"},
        {"TIMESTAMP", "1969-12-31 01:00", "DATE", "!1830"},
        {"TIMESTAMP", "1969-12-31 23:59:58.5", "TIMESTAMP(0)", "1969-12-31 23:59:59"},
        {"DATE", "2024-05-06", "VARCHAR2(9)", "!12899"},
        {"DECIMAL(9,2)", "-.5", "STRING", "-0.50"},
        {"STRING", "12x", "INT", "!1722"},
        {"BINARY", "FF", "STRING", "!29275"},
        {"BINARY", "C3A4", "STRING", "ä"},
        {"BINARY", "01", "FIXED(2)", "!12899"},
        {"FIXED(2)", "0102", "BINARY", "0102"},
        {"STRING", "a", "CHAR(2)", "a "},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        column from = column_from(cases[i][0], TEXTS("", cases[i][1]));
        expect_rows(cast_to(&from, cases[i][2]), TEXTS("NULL", cases[i][3]));
    }
    assert_false(cast_possible(declared("DATE"), declared("INT")));
    assert_false(cast_possible(declared("GEOMETRY(4326)"), declared("GEOMETRY(3857)")));
    assert_false(cast_possible(declared("STRUCT<a INT, b INT>"), declared("STRUCT<a INT>")));
}

static void nanoseconds(void **state) {
    int128 values[8] = {-1000, -1, (int128)253402300799 * 1000000000};
    column c = {.type = &(datatype){.kind = TYPE_TIMESTAMP, .nanos = true}, .rows = 3, .width = 16, .values = values};
    (void)state;
    expect_rows(cast_to(&c, "TIMESTAMP"), TEXTS("1969-12-31 23:59:59.999999", "!1880", "9999-12-31 23:59:59"));
    expect_rows(cast_to(&c, "TIMESTAMP(6)"),
                TEXTS("1969-12-31 23:59:59.999999", "1970-01-01 00:00:00", "9999-12-31 23:59:59"));
}

static double random_double(size_t whole_digits) {
    double v = (double)below((size_t)pow(10, (double)(1 + below(16)))) / pow(10, (double)below(19));
    v = below(4) ? fmod(v, pow(10, (double)whole_digits)) : nextafter(v, below(2) ? 0 : INFINITY);
    return below(2) ? -v : v;
}

/* A cast between numbers must give what its source's shortest digits give as text. */
static void kernels_agree_with_text(void **state) {
    enum { ROWS = 600 };
    static const char *const types[] = {"DECIMAL(38,15)", "DECIMAL(12,2)", "NUMBER", "DECIMAL(18,18)",
                                        "BIGINT",         "NUMBER(7)",     "DOUBLE"};
    static double values[ROWS + PADDING];
    (void)state;
    for (size_t round = 0; round < 18; round++, arena_reset(&memory)) {
        cpu_active = (cpu_level)(round % (cpu_supported() + 1));
        for (size_t i = 0; i < ROWS; i++) values[i] = random_double(round);
        column doubles = {.type = declared("DOUBLE"), .rows = ROWS, .width = 8, .values = values};
        for (size_t f = 0; f < COUNT_OF(types); f++) {
            column from = cast_to(&doubles, types[f]).column, text = cast_to(&from, "STRING").column;
            if (round % 2) assert_true(column_flatten(&from, &memory, &from));
            for (size_t t = 0; t < COUNT_OF(types); t++) {
                converted direct = cast_to(&from, types[t]), by_text = cast_to(&text, types[t]);
                assert_int_equal(direct.faults.rounded, by_text.faults.rounded);
                for (size_t i = 0; i < ROWS; i++) {
                    value x = column_value(&direct.column, i), y = column_value(&by_text.column, i);
                    if (value_compare(direct.column.type, &x, &y))
                        fail_msg("%.*s from %s to %s", SPAN_ARGS(column_bytes(&text, i)), types[f], types[t]);
                }
            }
        }
    }
}

static void codes_are_kept(void **state) {
    dictionary words = {dictionary_next_id(), column_from("STRING", TEXTS("unused and long", "äö", "long", "12"))};
    column c = {.type = declared("STRING"),
                .rows = 5,
                .valid = (uint8_t[PADDING]){1, 1, 0, 1, 1},
                .codes = (uint32_t[PADDING]){2, 1, 2, 3, 2},
                .dictionary = &words};
    (void)state;
    assert_ptr_equal(cast_to(&c, "VARCHAR2(4)").column.dictionary, &words);
    converted padded = cast_to(&c, "CHAR(3)");
    assert_non_null(padded.column.codes);
    expect_rows(padded, TEXTS("!12899", "äö ", "NULL", "12 ", "!12899"));
    expect_rows(cast_to(&c, "INT"), TEXTS("!1722", "!1722", "NULL", "12", "!1722"));
}

static void nested_faults_reach_their_row(void **state) {
    const datatype *t = declared("LIST<STRUCT<n BIGINT>>");
    column numbers = column_from("BIGINT", TEXTS("9999999999", "1", "", "2", "9999999999"));
    column structs = {.type = &t->children.fields[0].type, .rows = 5, .children = &numbers};
    column lists = {.type = t, .rows = 4, .offsets = (uint32_t[PADDING]){1, 2, 2, 3, 5}, .children = &structs};
    (void)state;
    expect_rows(cast_to(&lists, "LIST<STRUCT<m DATE, \"N\" INT>>"),
                TEXTS("[{\"m\":null,\"N\":1}]", "[]", "[{\"m\":null,\"N\":null}]", "!1438"));

    converted checked = {lists, {.arena = &memory}};
    cast_check_required(&lists, &(field){.name = "l", .type = *declared("LIST<STRUCT<n BIGINT NOT NULL>>")}, 0,
                        &checked.faults);
    assert_int_equal(checked.faults.count, 1);
    assert_string_equal(shown(&checked, 2), "!1400");
}

static void json(void **state) {
    column children[] = {column_from("INT", TEXTS("1", "2")), column_from("STRING", TEXTS("\"\\\n\x01", ""))};
    column map = {
        .type = declared("MAP<INT, STRING>"), .rows = 1, .offsets = (uint32_t[PADDING]){0, 2}, .children = children};
    (void)state;
    expect_rows(cast_to(&map, "STRING"), TEXTS("{\"1\":\"\\\"\\\\\\n\\u0001\",\"2\":null}"));
}

static void common_types(void **state) {
    static const char *const cases[][3] = {
        {"INT", "BIGINT", "BIGINT"},
        {"BIGINT", "DECIMAL(5,2)", "DECIMAL(21,2) EXACT"},
        {"INT", "FLOAT", "DOUBLE"},
        {"DATE", "TIMESTAMP", "TIMESTAMP"},
        {"FIXED(2)", "FIXED(3)", "BINARY"},
        {"STRUCT<a INT NOT NULL, b INT NOT NULL>", "STRUCT<c DATE NOT NULL, a BIGINT NOT NULL>",
         "STRUCT<a BIGINT NOT NULL, b INT, c DATE>"},
        {"TIMESTAMP", "TIMESTAMPTZ"},
        {"DECIMAL(38,0)", "DECIMAL(2,1)"},
        {"INT", "STRING"},
        {"LIST<INT>", "INT"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        datatype t;
        calve_error err;
        calve_status status = cast_common_type(declared(cases[i][0]), declared(cases[i][1]), &memory, &t, &err);
        assert_int_equal(status, cases[i][2] ? CALVE_OK : CALVE_EDATA);
        if (cases[i][2]) assert_string_equal(spelled(&t), cases[i][2]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pairs),
        cmocka_unit_test(nanoseconds),
        cmocka_unit_test(kernels_agree_with_text),
        cmocka_unit_test(codes_are_kept),
        cmocka_unit_test(nested_faults_reach_their_row),
        cmocka_unit_test(json),
        cmocka_unit_test(common_types),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&memory);
    return failed;
}
