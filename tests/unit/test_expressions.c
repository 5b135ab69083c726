/* Expressions from their text to their values, over no input and over batches in every form. */
#include "bind/binder.h"
#include "bind/eval.h"
#include "column/declare.h"
#include "column/print.h"
#include "sql/parse.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROWS = 300 };

static arena memory;
static calve_error error;
static sql_settings settings = {.clock_us = 1715015289123456}; /* 2024-05-06 17:08:09.123456 */
static schema columns;

static calve_status find_column(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    int i = e->kind == EXPR_NAME ? schema_find(&columns, e->path.items[0].text) : -1;
    if (i >= 0)
        TRY_ALLOC(*out = bound_column((size_t)i, &columns.fields[i].type, columns.fields[i].name, e->at, b->arena));
    return CALVE_OK;
}

static calve_status try_bind(const char *text, const bound **out) {
    sql_source *source = ARENA_NEW(&memory, sql_source, 1);
    source->text = span_of(text);
    sql_expr *e;
    TRY(sql_parse_expr(source, &memory, &e, &error));
    return bind_expr(&(binder){&memory, .resolve = find_column}, e, out, &error);
}

static const bound *bind(const char *text) {
    const bound *e = NULL;
    if (try_bind(text, &e) != CALVE_OK) fail_msg("%s", error.text);
    return e;
}

static const char *shown(const column *c, size_t row) {
    SCOPED(buffer_free) buffer text = {0};
    if (column_is_null(c, row)) return "NULL";
    if (c->type->kind == TYPE_DECIMAL)
        decimal_print((decimal){column_decimal(c, row), c->type->scale}, '.', &text);
    else
        print_cell(c, row, &text);
    return arena_copy(&memory, buffer_span(&text));
}

static const char *result_of(const char *text) {
    const bound *e;
    column c;
    eval_context cx = {.settings = &settings, .arena = &memory};
    if (try_bind(text, &e) != CALVE_OK || eval_column(&cx, e, &(batch){.rows = 1}, &c, &error) != CALVE_OK)
        return arena_printf(&memory, "ORA-%d", error.number);
    return shown(&c, 0);
}

static void check(const char *const (*cases)[2], size_t count) {
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        const char *found = result_of(cases[i][0]);
        if (strcmp(found, cases[i][1]) == 0) continue;
        print_error("%s gives %s, not %s\n", cases[i][0], found, cases[i][1]);
        wrong++;
    }
    assert_int_equal(wrong, 0);
}

#define CHECK(...) check((const char *const[][2]){__VA_ARGS__}, COUNT_OF(((const char *const[][2]){__VA_ARGS__})))

static void numbers_are_exact(void **state) {
    (void)state;
    CHECK({"2147483647 + 1", "2147483648"}, {"9223372036854775807 + 1", "9223372036854775808"}, {"7 / 2", "3.5"},
          {"0.1 + 0.2 = 0.3", "true"}, {"1 / 3 * 3", "1"}, {"2 / 3", ".666666666666666667"},
          {"-2 / 3", "-.666666666666666667"}, {"1 / 0", "ORA-1476"}, {"1d / 0", "ORA-1476"}, {"null / 0", "NULL"},
          {"1e37 * 10", "ORA-1426"}, {"1e38", "ORA-1426"}, {"1e37 * 1e37 / 1e37 / 1e30", "10000000"},
          {"99999999999999999999999999999999999999 - 1", "99999999999999999999999999999999999998"},
          {"cast(1e14 as number) * cast(1e13 as number)", "1000000000000000000000000000"}, {"'12' + 1", "13"},
          {"'1.5' * 2", "3"}, {"'x' + 1", "ORA-1722"}, {"-(1 - 3.5)", "2.5"}, {"1.5d * 2", "3"},
          {"cast(2.5 as integer)", "3"}, {"cast(-2.555 as number(5,2))", "-2.56"},
          {"cast(1000 as number(3))", "ORA-1438"}, {"1e30 > 1e-30", "true"}, {"cast(1e27 as number) > 1 / 3", "true"},
          {"cast(to_number('0.000000000000123') as number(20,15))", ".000000000000123"});
}

static void strings_and_nulls(void **state) {
    (void)state;
    CHECK({"'' is null", "true"}, {"'a' || null || 0.50 || -3", "a.5-3"}, {"null || ''", "NULL"},
          {"'a' = 'a  '", "true"}, {"cast('a' as varchar2(3)) = 'a '", "false"}, {"cast('a' as char(3)) = 'a'", "true"},
          {"cast('abcdef' as varchar2(3))", "abc"}, {"'né' like 'n_'", "true"}, {"'abcabd' like '%ab_'", "true"},
          {"'abc' like '%b'", "false"}, {"'a%' like 'a!%' escape '!'", "true"}, {"'ab' like 'a!%' escape '!'", "false"},
          {"'a' like 'a!' escape '!'", "ORA-1424"}, {"1 in (2, 3, null)", "NULL"}, {"1 not in (2, 3)", "true"},
          {"2 in (1.5, 2, '3')", "true"}, {"(1, 'a') in ((1, 'b'), (1, 'a'))", "true"}, {"3 > all (1, 2)", "true"},
          {"1 > any (1, 2)", "false"}, {"1 <> all (2, 3)", "true"}, {"2 between 1 and null", "NULL"},
          {"null = 1 or 1 = 1", "true"}, {"null = 1 and 1 = 0", "false"}, {"lnnvl(null = 1)", "true"},
          {"0.1d || ''", ".1"});
}

static void choices_are_lazy(void **state) {
    (void)state;
    CHECK({"case when 1 = 0 then 1 / 0 else 2 end", "2"}, {"1 = 0 and 1 / 0 = 1", "false"},
          {"coalesce(null, 1, 1 / 0)", "1"}, {"decode(null, 1, 'a', null, 'b', 'c')", "b"},
          {"case null when null then 1 else 2 end", "2"}, {"decode(2, 1, 'a')", "NULL"},
          {"decode('x', 1, 'a', 'x', 'b')", "ORA-1722"}, {"nvl('a', 1)", "a"}, {"nvl(null, 1.5)", "1.5"},
          {"nvl2(null, 1, 2.5)", "2.5"}, {"nullif(1, 1)", "NULL"}, {"nullif('a', 'b')", "a"},
          {"greatest(1, 2.5, '2')", "2.5"}, {"least(1, null)", "NULL"},
          {"case when 1 = 1 then 1 else sysdate end", "ORA-932"}, {"nvl(1)", "ORA-909"}, {"nosuch(1)", "ORA-904"},
          {"cast('x' as number default 7 on conversion error)", "7"},
          {"to_number(null default 7 on conversion error)", "NULL"},
          {"to_date('30-02' default null on conversion error, 'DD-MM')", "NULL"},
          {"validate_conversion('1e' as number)", "0"},
          {"validate_conversion('2024-02-29' as date, 'YYYY-MM-DD')", "1"});
}

static void dates_and_intervals(void **state) {
    (void)state;
    CHECK(
        {"sysdate + 1 / 24", "2024-05-06 18:08:09"}, {"systimestamp - 1", "2024-05-05 17:08:09"},
        {"(sysdate - (sysdate - 1 / 24)) * 24", "1"}, {"date '2024-03-01' - date '2024-02-01'", "29"},
        {"sysdate + sysdate", "ORA-975"}, {"date '2024-01-31' + interval '1' month", "ORA-1839"},
        {"date '2024-01-15' - interval '1-2' year to month", "2022-11-15 00:00:00"},
        {"date '9999-12-31' + 1", "ORA-1841"}, {"date '2023-02-29'", "ORA-1847"},
        {"systimestamp - date '2024-05-05'", "+01 17:08:09.123456"},
        {"-interval '1 02:30' day to minute * 2", "-02 05:00:00"}, {"numtodsinterval(1.5, 'hour') / 2", "+00 00:45:00"},
        {"numtoyminterval(18, 'MONTH')", "+01-06"}, {"extract(second from systimestamp)", "9.123456"},
        {"extract(hour from interval '-50' hour)", "-2"}, {"extract(year from date '1969-12-31')", "1969"},
        {"cast(timestamp '2024-01-01 10:00:00.9' as date)", "2024-01-01 10:00:00"}, {"sysdate > '05-MAY-24'", "true"},
        {"sysdate < '2024-05-07'", "true"}, {"to_date('06/05/2024', 'DD/MM/YYYY')", "2024-05-06 00:00:00"},
        {"to_date('13', 'MM')", "ORA-1843"}, {"systimestamp at time zone '-05:00'", "2024-05-06 12:08:09.123456-05:00"},
        {"cast(timestamp '2024-01-01 10:00:00 +02:00' at time zone 'UTC' as timestamp)", "2024-01-01 08:00:00"},
        {"from_tz(timestamp '2024-01-01 10:00:00', '+02:00') = timestamp '2024-01-01 08:00:00 UTC'", "true"},
        {"systimestamp at time zone 'Europe/Paris'", "ORA-1882"}, {"interval '1' day > 1", "ORA-932"},
        {"sdo_geometry(2001, 4326, sdo_point_type(1, 2, null), null, null)", "POINT (1 2)"},
        {"sdo_geometry(2001, 4326, sdo_point_type(1, 100, null), null, null)", "ORA-13199"});
}

/* Columns with NULLs, narrow and wide decimals, and coded and flat strings. */
static batch sample(void) {
    static const char *const words[] = {"1", "22", "x", "-3.5", "0"};
    assert_int_equal(
        schema_parse("i INT, n NUMBER, w NUMBER, f DOUBLE, s STRING, c STRING, d DATE", &memory, &columns, &error),
        CALVE_OK);
    batch b = {ROWS, columns.count, ARENA_NEW(&memory, column, columns.count)};
    uint64_t seed = 1;
    for (size_t at = 0; at < b.count; at++) {
        const datatype *t = &columns.fields[at].type;
        value values[ROWS];
        for (size_t i = 0; i < ROWS; i++) {
            seed = seed * 6364136223846793005u + 1442695040888963407u;
            int small = (int)(seed >> 40) % 11 - 5;
            values[i] = (value){.null = (seed >> 33) % 7 == 0, .wide = small};
            if (t->kind == TYPE_DECIMAL) values[i].wide *= (int128)12345678901 << (at == 2 ? seed >> 58 : 0);
            if (t->kind == TYPE_DOUBLE) values[i].real = small / 4.0;
            if (t->kind == TYPE_STRING) values[i].bytes = span_of(words[(small + 5) % 5]);
        }
        assert_true(column_of_values(t, values, ROWS, &memory, &b.columns[at]));
    }
    for (size_t i = 0; i < ROWS; i++) ((int64_t *)b.columns[1].values)[i] = (int64_t)column_decimal(&b.columns[1], i);
    b.columns[1].width = 8;
    dictionary *entries = ARENA_NEW(&memory, dictionary, 1);
    uint32_t *codes = arena_padded(&memory, ROWS, sizeof *codes);
    assert_true(column_slice(&b.columns[5], 0, 20, &memory, &entries->entries));
    entries->id = dictionary_next_id();
    entries->entries.valid = NULL;
    for (uint32_t i = 0; i < ROWS; i++) codes[i] = i * 7 % 20;
    b.columns[5] = (column){
        .type = b.columns[5].type, .rows = ROWS, .valid = b.columns[5].valid, .codes = codes, .dictionary = entries};
    return b;
}

static void a_batch_agrees_with_its_rows(void **state) {
    (void)state;
    static const char *const texts[] = {
        "i + n * 1.2",
        "n * w * w / 3",
        "2 - n",
        "w / i",
        "f / i + 1",
        "n < w",
        "1 >= i",
        "i in (1, 2, -4)",
        "n in (0, 1.2345678901)",
        "c in ('x', '22')",
        "c = s",
        "c like '_2'",
        "c || '-'",
        "s || c || i",
        "c + 1",
        "to_number(s) / i",
        "nvl(c, s)",
        "coalesce(n, w, i, 0)",
        "i <> 0 and n / i > 1",
        "i = 0 or f > 0 or c is null",
        "not (i > 0 and f > 0)",
        "case when i > 0 then s when f > 0 then c else 'other' end",
        "case when s <> 'x' then case when i > 0 then s / i end else w end",
        "decode(c, 'x', 0, null, -1, c)",
        "case i when 1 then n when 2 then 1 / 3 end",
        "greatest(i, n, w)",
        "d + i / 24",
        "d - (d - i)",
        "d >= date '1970-01-02'",
        "cast(c as number default 0 on conversion error)",
        "cast(c as char(3)) = 'x'",
        "case when i > 0 then sdo_geometry(2001, 4326, sdo_point_type(f, w, null), null, null) end"};
    batch b = sample();
    for (size_t t = 0; t < COUNT_OF(texts); t++) {
        const bound *e = bind(texts[t]);
        fault_list faults = {.arena = &memory};
        column all, one;
        assert_int_equal(
            eval_column(&(eval_context){&settings, .arena = &memory, .faults = &faults}, e, &b, &all, &error),
            CALVE_OK);
        bool faulty[ROWS] = {0};
        for (size_t i = 0; i < faults.count; i++) faulty[faults.items[i].row] = true;
        for (uint32_t i = 0; i < ROWS; i++) {
            batch row;
            assert_true(batch_take(&b, &i, 1, &memory, &row));
            calve_status status = eval_column(&(eval_context){&settings, .arena = &memory}, e, &row, &one, &error);
            if (status != (faulty[i] ? CALVE_EDATA : CALVE_OK) ||
                (!faulty[i] && strcmp(shown(&all, i), shown(&one, 0)) != 0))
                fail_msg("%s differs in row %u", texts[t], i);
        }
        eval_context strict = {&settings, .arena = &memory};
        assert_int_equal(eval_column(&strict, e, &b, &all, &error), faults.count ? CALVE_EDATA : CALVE_OK);
        assert_true(!faults.count || faulty[strict.failed_row]);
    }
}

static const char *printed(const bound *e) {
    SCOPED(buffer_free) buffer text = {0};
    bound_print(e, &text);
    return arena_copy(&memory, buffer_span(&text));
}

static void planners_see_bare_columns(void **state) {
    (void)state;
    sample();
    const bound *e, **parts = NULL;
    size_t count = 0;
    eval_context cx = {&settings, .arena = &memory};
    assert_int_equal(
        eval_fold(&cx, bind("d between date '2024-01-01' and date '2024-02-01' and i in (3, 1, 3) and i > 1 / 0"), &e,
                  &error),
        CALVE_OK);
    assert_true(bound_conjuncts(e, &memory, &parts, &count));
    assert_int_equal(count, 4);
    assert_string_equal(printed(parts[0]), "d >= DATE '2024-01-01'");
    assert_string_equal(printed(parts[2]), "i IN (1, 3)");
    assert_true(bound_equal(bind("(i + 1) * n"), bind("( I+1 )*N")));
    assert_false(bound_equal(bind("i + 1"), bind("i + 2")));

    bool used[7] = {0};
    bound_mark_columns(bind("i + n"), used);
    assert_memory_equal(used, ((bool[7]){true, true}), sizeof used);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_are_exact),
                                       cmocka_unit_test(strings_and_nulls),
                                       cmocka_unit_test(choices_are_lazy),
                                       cmocka_unit_test(dates_and_intervals),
                                       cmocka_unit_test(a_batch_agrees_with_its_rows),
                                       cmocka_unit_test(planners_see_bare_columns)};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&memory);
    return failed;
}
