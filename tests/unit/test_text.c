#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "column/utf8.h"
#include "text_support.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

static const char *read_as(const char *type, const char *mask, const char *text) {
    converted c = convert_all(declared(type), (text_style){.mask = mask}, &(span){text, strlen(text)}, 1, 1);
    return shown(&c, 0);
}

static void expect(const char *type, const char *mask, const char *text, const char *wanted) {
    const char *got = read_as(type, mask, text);
    if (strcmp(got, wanted)) fail_msg("\"%s\" as %s %s gave %s, not %s", text, type, mask ? mask : "", got, wanted);
}

static void spellings(void **state) {
    static const char *const cases[][3] = {
        {"INT", " +12 ", "12"},
        {"INT", "17850.0", "17850"},
        {"INT", "1.5e3", "1500"},
        {"INT", "1.5", "!1722"},
        {"INT", "12x", "!1722"},
        {"INT", "-", "!1722"},
        {"INT", "  ", "NULL"},
        {"INT", "-2147483648", "-2147483648"},
        {"INT", "2147483648", "!1438"},
        {"BIGINT", "-9223372036854775808", "-9223372036854775808"},
        {"BIGINT", "9223372036854775808", "!1438"},
        {"BIGINT", "0e99999999999999999999", "0"},
        {"NUMBER(3)", "999.5", "!1438"},
        {"NUMBER(3)", "-2.5", "-3"},
        {"NUMBER(5,-2)", "12350", "12400"},
        {"NUMBER(5,-2)", "4", "0"},
        {"DECIMAL(5,2)", "1.005", "1.01"},
        {"DECIMAL(5,2)", "-.004", "0.00"},
        {"DECIMAL(5,2)", "1000", "!1438"},
        {"DECIMAL(5,2)", "5e-3", "0.01"},
        {"DECIMAL(5,2)", "9e-4", "0.00"},
        {"NUMBER", "0.000000000000123", "!1438"},
        {"DECIMAL(38,20)", "0.12345678901234567891", "0.12345678901234567891"},
        {"DECIMAL(38,0)", "99999999999999999999999999999999999999.5", "!1438"},
        {"DOUBLE", "-0.0", "-0"},
        {"DOUBLE", "+inf", "Infinity"},
        {"DOUBLE", "nan", "NaN"},
        {"DOUBLE", "1e999", "!1438"},
        {"DOUBLE", "1e-999", "!1438"},
        {"DOUBLE", "+-1", "!1722"},
        {"DOUBLE", "nan(1)", "!1722"},
        {"DOUBLE", "1e", "!1722"},
        {"DOUBLE", "1.5E300", "1.5e+300"},
        {"FLOAT", "0.1", "0.1"},
        {"FLOAT", "1e39", "!1438"},
        {"BOOLEAN", "Yes", "true"},
        {"BOOLEAN", "F", "false"},
        {"BOOLEAN", "2", "!61800"},
        {"DATE", "2024-02-29", "2024-02-29"},
        {"DATE", "1900-02-29", "!1847"},
        {"DATE", "2024-13-01", "!1843"},
        {"DATE", "2024/5/6", "2024-05-06"},
        {"DATE", "20240506", "2024-05-06"},
        {"DATE", "06/05/2024", "!1861"},
        {"DATE", "2024-05-06 00:00:00", "2024-05-06"},
        {"DATE", "2024-05-06 00:00:01", "!1830"},
        {"DATE", "+10000-01-01", "+10000-01-01"},
        {"TIME", "7:08", "07:08:00"},
        {"TIME(0)", "23:59:59.5", "!1438"},
        {"TIMESTAMP", "2024-05-06", "2024-05-06 00:00:00"},
        {"TIMESTAMP", "2024-05-06T23:30-05:00", "!1830"},
        {"TIMESTAMPTZ", "2024-05-06T23:30-05:00", "2024-05-07 04:30:00+00:00"},
        {"TIMESTAMP", "1969-12-31 23:59:59.999999000", "1969-12-31 23:59:59.999999"},
        {"TIMESTAMP", "2024-05-06 17:08:09.0000000001", "!1880"},
        {"TIMESTAMP", "2024-05-06 24:00:00", "!1850"},
        {"TIMESTAMP(3)", "2024-12-31 23:59:59.9995", "2025-01-01 00:00:00"},
        {"UUID", "{F79C3E09-677C-4BBD-A479-3F349CB785E7}", "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
        {"UUID", "f79c3e09", "!1465"},
        {"BINARY", "\\x00fF", "00FF"},
        {"BINARY", "abc", "!1465"},
        {"RAW(1)", "0102", "!12899"},
        {"FIXED(2)", "0102", "0102"},
        {"FIXED(2)", "010203", "!12899"},
        {"GEOMETRY", "0101000020E610000000", "!13199"},
        {"STRING", " a ", " a "},
        {"STRING", "caf\xe9", "!29275"},
        {"VARCHAR2(5)", "0123456789", "!12899"},
        {"VARCHAR2(3)", "äöü", "!12899"},
        {"VARCHAR2(3 CHAR)", "äöü", "äöü"},
        {"CHAR(3)", "ä", "ä  "},
        {"LIST<INT>", "[1]", "!932"},
        {"LIST<INT>", "", "NULL"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) expect(cases[i][0], NULL, cases[i][1], cases[i][2]);
}

static void masks(void **state) {
    static const char *const cases[][3] = {
        {"DD/MM/YYYY", "31/02/2024", "!1847"},
        {"DD/MM/YYYY", "6.5.2024", "2024-05-06 00:00:00"},
        {"DD/MM/YYYY", "06052024", "2024-05-06 00:00:00"},
        {"DD/MM/YYYY", "06-may-2024", "2024-05-06 00:00:00"},
        {"DD/MM/YYYY", "06/05", "!1840"},
        {"DD/MM/YYYY", "06/05/2024 10:00", "!1830"},
        {"FXDD/MM/YYYY", "6/05/2024", "!1861"},
        {"FXFMDD/MM/YYYY", "6/05/2024", "2024-05-06 00:00:00"},
        {"DD-MON-RR", "01-SEPTEMBER-99", "1999-09-01 00:00:00"},
        {"DD-MON-RR", "01-Foo-99", "!1843"},
        {"DD-MON-YY", "01-Jan-1999", "1999-01-01 00:00:00"},
        {"RRMMDD", "240506", "2024-05-06 00:00:00"},
        {"YYYYDDD", "2024366", "2024-12-31 00:00:00"},
        {"YYYYDDD", "2023366", "!1848"},
        {"Day, Month DD, YYYY", "Monday, May 6, 2024", "2024-05-06 00:00:00"},
        {"DY YYYYMMDD", "Tue 20240506", "!1835"},
        {"YYYY-MM-DD HH24:MI:SS", "2024-05-06", "2024-05-06 00:00:00"},
        {"YYYY-MM-DD HH:MI AM", "2024-05-06 12:30 am", "2024-05-06 00:30:00"},
        {"YYYY-MM-DD HH:MI AM", "2024-05-06 1:30P.M.", "2024-05-06 13:30:00"},
        {"YYYY-MM-DD HH:MI", "2024-05-06 13:30", "!1849"},
        {"YYYY-MM-DD\"T\"HH24:MI:SSXFF3", "2024-05-06T17:08:09.25", "2024-05-06 17:08:09.25"},
        {"YYYY-MM-DD HH24:MM", "2024-05-06 17:08", "!1821"},
        {"YYYY-QQ", "2024-01", "!1821"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) expect("TIMESTAMP", cases[i][0], cases[i][1], cases[i][2]);
    const char *zoned = "YYYY-MM-DD HH24:MI:SS.FF TZH:TZM";
    expect("TIMESTAMPTZ", zoned, "2024-05-06 23:30:00-00:30", "2024-05-07 00:00:00+00:00");
    expect("TIMESTAMPTZ", zoned, "2024-05-06 23:30:00.5 +05:30", "2024-05-06 18:00:00.5+00:00");
    expect("TIMESTAMPTZ", "YYYYMMDD TZR", "20240506 UTC", "2024-05-06 00:00:00+00:00");
    expect("TIMESTAMPTZ", "YYYYMMDD TZR", "20240506 Europe/Paris", "!1882");
}

static void every_date_matches_the_c_library(void **state) {
    enum { COUNT = 4000 };
    static span texts[COUNT];
    static int64_t seconds[COUNT];
    (void)state;
    for (size_t i = 0; i < COUNT; i++) {
        struct tm t;
        gmtime_r(&(time_t){seconds[i] = (int64_t)below(315537897600) - 62135596800}, &t);
        texts[i] = span_of(arena_printf(&memory, "%04d-%02d-%02d %02d:%02d:%02d", t.tm_year + 1900, t.tm_mon + 1,
                                        t.tm_mday, t.tm_hour, t.tm_min, t.tm_sec));
    }
    converted c = convert_all(declared("TIMESTAMP"), (text_style){0}, texts, COUNT, 999);
    assert_null(c.column.valid);
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(((int64_t *)c.column.values)[i], seconds[i] * 1000000);
        assert_string_equal(shown(&c, i), texts[i].data);
    }
}

static span mutated(char *text, size_t size) {
    static const char marks[] = "0019-+.:eE TZ/\xb0\x10";
    if (size && !below(8)) text[below(size)] = marks[below(sizeof marks - 1)];
    return (span){arena_copy(&memory, (span){text, size}), below(10) ? size : below(size + 1)};
}

static span random_number(size_t longest) {
    char text[64];
    size_t size = below(longest + 1);
    for (size_t i = 0; i < size; i++) text[i] = below(5) ? (char)('0' + below(10)) : '0';
    if (size && below(2)) text[size - 1 - below(MIN(size, 7))] = '.';
    if (!below(4)) text[0] = '-';
    return mutated(text, size);
}

static span random_moment(void) {
    static const char *const tails[] = {"",       "",    "Z",         ".5",       ".123456", ".123Z",
                                        "+02:00", "-11", ".25-09:30", ".1234567", "+19:00"};
    char text[64];
    int size =
        snprintf(text, sizeof text, "%04zu-%02zu-%02zu%c%02zu:%02zu:%02zu%s", below(2) ? below(10000) : 100 * below(25),
                 below(2) ? 2 : below(14), below(2) ? 28 + below(5) : below(28), " T"[below(2)], below(25), below(61),
                 below(61), tails[below(COUNT_OF(tails))]);
    return mutated(text, below(4) ? (size_t)size : 10);
}

static span random_boolean(void) {
    static const char *const words[] = {"true", "FALSE", "t", "F", "0", "1", "no"};
    char text[8];
    return mutated(text, strlen(strcpy(text, words[below(COUNT_OF(words))])));
}

/* Mostly sound, since some kernels take a group of cells only if they can read all of it. */
static span tidy_number(size_t most_whole, size_t most_places) {
    char text[64];
    size_t size = below(4) ? 0 : (size_t)sprintf(text, "-"), places = below(most_places + 1);
    for (size_t i = 0, whole = 1 + below(most_whole); i < whole; i++)
        text[size++] = (char)('0' + (i || !below(30) ? below(10) : 1 + below(9)));
    if (places) text[size++] = '.';
    while (places--) text[size++] = (char)('0' + below(10));
    return below(4) ? span_of(arena_copy(&memory, (span){text, size})) : mutated(text, size);
}

static span random_real(void) {
    static const char *const exponents[] = {"e%zu", "e-%zu", "E+%02zu", "e-%03zu", "e%04zu", "e+", "e", ""};
    char text[64];
    span digits = tidy_number(below(2) ? 1 : 20, 20);
    size_t size = (size_t)sprintf(text, "%.*s", SPAN_ARGS(digits));
    size += (size_t)snprintf(text + size, sizeof text - size, exponents[below(COUNT_OF(exponents))],
                             below(below(2) ? 50 : 350));
    return below(4) ? span_of(arena_copy(&memory, (span){text, size})) : mutated(text, size);
}

enum { SAMPLE = 700, FAMILIES = 14 };

static void random_texts(size_t family, bool sparse, span *texts) {
    static const size_t longest[] = {8, 17, 21, 42};
    static const size_t tidy[][2] = {{15, 0}, {3, 7}, {7, 2}, {9, 1}, {21, 19}, {9, 31}, {40, 0}};
    for (size_t i = 0; i < SAMPLE; i++) {
        if (family < 4)
            texts[i] = random_number(longest[family]);
        else if (family < 11)
            texts[i] = tidy_number(tidy[family - 4][0], tidy[family - 4][1]);
        else
            texts[i] = family == 11 ? random_moment() : family == 12 ? random_real() : random_boolean();
        if (sparse && below(10)) texts[i].size = 0;
    }
}

static void kernels_agree_with_the_complete_conversion(void **state) {
    static const char *const types[] = {"INT",
                                        "BIGINT",
                                        "NUMBER(4)",
                                        "NUMBER(14)",
                                        "DECIMAL(38,16)",
                                        "NUMBER(6,-2)",
                                        "DECIMAL(12,2)",
                                        "DECIMAL(5,4) EXACT",
                                        "DECIMAL(9,1)",
                                        "DECIMAL(38,0)",
                                        "NUMBER",
                                        "DECIMAL(38,30)",
                                        "DOUBLE",
                                        "FLOAT",
                                        "DECIMAL(38,18)",
                                        "DECIMAL(38,38)",
                                        "DECIMAL(19,0)",
                                        "BOOLEAN",
                                        "DATE",
                                        "TIMESTAMP",
                                        "TIMESTAMP(2)",
                                        "TIMESTAMPTZ"};
    span texts[SAMPLE];
    (void)state;
    for (size_t round = 0; round < 5 * FAMILIES; round++, arena_reset(&memory)) {
        random_texts(round % FAMILIES, round < FAMILIES, texts);
        for (size_t i = 0; i < SAMPLE; i++)
            if (!clue_is_steady(texts[i])) fail_msg("the clue of \"%.*s\"", SPAN_ARGS(texts[i]));
        for (size_t t = 0; t < COUNT_OF(types); t++) {
            size_t at = first_disagreement(declared(types[t]), texts, SAMPLE);
            if (at < SAMPLE) fail_msg("\"%.*s\" as %s", SPAN_ARGS(texts[at]), types[t]);
        }
    }
}

static void strings_keep_their_bytes(void **state) {
    static const char letters[] = "aä€😀 bcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ and more";
    span texts[SAMPLE];
    (void)state;
    for (size_t longest = 1; longest < sizeof letters; longest += 7) {
        for (size_t i = 0; i < SAMPLE; i++)
            texts[i] = (span){letters + (longest % 2 ? 10 : 0), below(MIN(longest, 70))};
        converted c = convert_all(declared("STRING"), (text_style){0}, texts, SAMPLE, longest);
        for (size_t i = 0; i < SAMPLE; i++) {
            bool whole = texts[i].size && !utf8_continues(texts[i].data[texts[i].size]);
            assert_int_equal(column_is_null(&c.column, i), !whole);
            assert_true(span_equal(column_bytes(&c.column, i), whole ? texts[i] : span_of("")));
        }
    }
    converted halves = convert_all(declared("STRING"), (text_style){0}, (span[]){{"\xc3", 1}, {"\xa4", 1}}, 2, 2);
    assert_int_equal(halves.faults.count, 2);
    static const char *const invalid[] = {"\xc0\x80",         "\xe0\x9f\xbf",   "\xed\xa0\x80", "\xf0\x8f\xbf\xbf",
                                          "\xf4\x90\x80\x80", "ab\xf0\x9f\x98", "\xc3\xa4\xa4"};
    for (size_t i = 0; i < COUNT_OF(invalid); i++) assert_false(utf8_valid(span_of(invalid[i])));
    assert_true(utf8_valid(span_of("\xed\x9f\xbf\xf4\x8f\xbf\xbf\xe0\xa0\x80")));
}

static void quoted_emptiness(void **state) {
    static const char *const cases[][2] = {
        {"STRING", ""}, {"VARCHAR2(5)", "NULL"}, {"CHAR(2)", "NULL"}, {"INT", "NULL"}};
    static const char base[PADDING];
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        converted c = {.faults = {.arena = &memory}};
        text_builder b;
        assert_true(text_begin(&b, declared(cases[i][0]), 2, &memory));
        text_cells cells = {base, (uint32_t[]){0, 0}, (uint32_t[]){0, 0}, (uint8_t[]){1, 0}, 2};
        assert_true(text_append(&b, &cells, &(text_style){0}, 0, &c.faults));
        c.column = b.column;
        assert_string_equal(shown(&c, 0), cases[i][1]);
        assert_string_equal(shown(&c, 1), "NULL");
    }
}

static void decimals_widen_late(void **state) {
    const span texts[] = {span_of("-1.26"), span_of(""), span_of("123456789012345678901"), span_of("-7"), span_of("8")};
    (void)state;
    assert_int_equal(convert_all(declared("DECIMAL(38,1)"), (text_style){0}, texts, 2, 1).column.width, 8);
    converted c = convert_all(declared("DECIMAL(38,1)"), (text_style){0}, texts, 5, 3);
    assert_int_equal(c.faults.rounded, 1);
    static const char *const wanted[] = {"-1.3", "NULL", "123456789012345678901.0", "-7.0", "8.0"};
    for (size_t i = 0; i < 5; i++) assert_string_equal(shown(&c, i), wanted[i]);
}

static void guesses(void **state) {
    static const char *const cases[][4] = {
        {"STRING"},
        {"BIGINT", "0", "-12", ""},
        {"STRING", "1", "007"},
        {"STRING", "+5"},
        {"STRING", "1 "},
        {"DECIMAL(38,0) EXACT", "12345678901234567890"},
        {"DECIMAL(18,2) EXACT", "12", "9.99", ".5"},
        {"DECIMAL(38,2) EXACT", "1234567890123.45"},
        {"DECIMAL(38,18) EXACT", "0.30000000000000004"},
        {"DOUBLE", "0.30000000000000004", "1e-05"},
        {"STRING", "9007199254740993", "1e-05"},
        {"STRING", "123", "1E5"},
        {"STRING", "1.5", "12E345"},
        {"DOUBLE", "1.5", "2e3"},
        {"STRING", "Nan"},
        {"DOUBLE", "1", "NaN"},
        {"BOOLEAN", "true", "FALSE"},
        {"STRING", "t"},
        {"DATE", "2024-05-06"},
        {"STRING", "2024-02-30"},
        {"STRING", "2024-5-6"},
        {"TIMESTAMP", "2024-05-06", "2024-05-06T01:02"},
        {"TIMESTAMPTZ", "2024-05-06 01:02:03Z"},
        {"STRING", "2024-05-06 01:02:03Z", "2024-05-06 01:02:03"},
        {"STRING", "2024-05-06 01:02:03.123456789"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        type_guess g = {0};
        for (size_t v = 1; v < 4 && cases[i][v]; v++) guess_add(&g, &(text_spelling){0}, span_of(cases[i][v]));
        datatype t = guess_result(&g);
        if (strcmp(spelled(&t), cases[i][0])) fail_msg("%s gave %s", cases[i][1], spelled(&t));
    }
}

/* Acts as a load does: every refused value widens the guess, until none is refused. */
static void guesses_converge(void **state) {
    span texts[SAMPLE];
    (void)state;
    for (size_t round = 0; round < 40 * FAMILIES; round++, arena_reset(&memory)) {
        cpu_active = (cpu_level)below(cpu_supported() + 1);
        random_texts(round % FAMILIES, round % 11 == 0, texts);
        type_guess g = {0};
        text_style style = {.guessed = true,
                            .spelling = {.loose = true, .mark = round % 3 ? MARK_PLAIN : (decimal_mark)below(4)}};
        guess_add(&g, &style.spelling, round % 7 ? texts[below(SAMPLE)] : span_of("1e-5"));
        for (int restarts = 0;; restarts++) {
            assert_true(restarts < 12);
            size_t at = first_surprise(&g, &style.spelling, texts, SAMPLE);
            datatype t = guess_result(&g);
            if (at < SAMPLE) fail_msg("\"%.*s\" under %s", SPAN_ARGS(texts[at]), spelled(&t));
            converted c = convert_all(&t, style, texts, SAMPLE, SAMPLE);
            if (t.kind == TYPE_STRING || !c.faults.count) break;
            guess_add(&g, &style.spelling, c.faults.items[below(c.faults.count)].value);
        }
    }
}

/* The kernel's test of 16 and 17 digits must agree with printing the double. */
static void long_digits_survive_as_doubles_only_if_shortest(void **state) {
    (void)state;
    const datatype real = {.kind = TYPE_DOUBLE};
    enum { COUNT = 200 };
    for (int round = 0; round < 100; round++, arena_reset(&memory)) {
        span texts[COUNT];
        for (size_t i = 0; i < COUNT; i++) {
            double v = (double)(below(1u << 30) + 1) / (double)(below(1u << below(31)) + 1) / (i % 2 ? 1 : 1e6);
            if (!below(4)) v = ldexp(v, (int)below(2000) - 1030);
            texts[i] = span_of(allocated(arena_printf(&memory, "%.*g", 14 + (int)below(6), v)));
        }
        cpu_active = (cpu_level)below(cpu_supported() + 1);
        converted c = convert_all(&real, (text_style){.guessed = true}, texts, COUNT, COUNT);
        converted doubles = convert_all(&real, (text_style){0}, texts, COUNT, COUNT);
        converted floats = convert_all(declared("FLOAT"), (text_style){0}, texts, COUNT, COUNT);
        for (size_t i = 0; i < COUNT; i++) {
            bool kept_as_guess = !column_is_null(&c.column, i);
            double nearest = strtod(texts[i].data, NULL);
            float single = strtof(texts[i].data, NULL);
            if (kept_as_guess != guess_keeps(&real, &(text_spelling){0}, texts[i])) fail_msg("%s", texts[i].data);
            assert_true(((const double *)c.column.values)[i] == (kept_as_guess ? nearest : 0));
            assert_true(((const double *)doubles.column.values)[i] == nearest);
            assert_true(((const float *)floats.column.values)[i] == (isinf(single) ? 0 : single));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings),
        cmocka_unit_test(masks),
        cmocka_unit_test(every_date_matches_the_c_library),
        cmocka_unit_test(kernels_agree_with_the_complete_conversion),
        cmocka_unit_test(strings_keep_their_bytes),
        cmocka_unit_test(quoted_emptiness),
        cmocka_unit_test(decimals_widen_late),
        cmocka_unit_test(guesses),
        cmocka_unit_test(long_digits_survive_as_doubles_only_if_shortest),
        cmocka_unit_test(guesses_converge),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&memory);
    return failed;
}
