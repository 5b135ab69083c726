#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "text_support.h"

static void names_by_dialect(void **state) {
    /* As written; as stored from Iceberg's dialect; as stored from Oracle's, where that differs. */
    static const char *const cases[][3] = {
        {"bool", "BOOLEAN"},
        {"integer", "INT", "DECIMAL(38,0) EXACT"},
        {"long", "BIGINT", "VARCHAR2"},
        {"float", "FLOAT", "DOUBLE"},
        {"float(53)", "DOUBLE"},
        {"binary_float", "FLOAT"},
        {"double  precision", "DOUBLE"},
        {"number", "DECIMAL(38,10) EXACT"},
        {"number(*)", "DECIMAL(38,10) EXACT"},
        {"number(*,0)", "DECIMAL(38,0)"},
        {"number(9)", "NUMBER(9)"},
        {"number(18,0)", "NUMBER(18)"},
        {"number(19)", "DECIMAL(19,0)"},
        {"number(5, -2)", "NUMBER(5,-2)"},
        {"number(*,-2)", "NUMBER(36,-2)"},
        {"number(2,5)", "DECIMAL(5,5)"},
        {"decimal(9,0)", "DECIMAL(9,0)", "NUMBER(9)"},
        {"decimal", "DECIMAL(38,10) EXACT", "DECIMAL(38,0) EXACT"},
        {"date", "DATE", "TIMESTAMP(0)"},
        {"timestamp(9)", "TIMESTAMP"},
        {"time(3)", "TIME(3)"},
        {"timestamp(3) with local time zone", "TIMESTAMPTZ(3)"},
        {"varchar(5)", "VARCHAR(5 CHAR)", "VARCHAR2(5 BYTE)"},
        {"varchar", "STRING", "VARCHAR2"},
        {"nvarchar2(5)", "VARCHAR2(5 CHAR)"},
        {"char", "CHAR(1 CHAR)", "CHAR(1 BYTE)"},
        {"clob", "STRING"},
        {"raw(16)", "RAW(16)"},
        {"long raw", "RAW"},
        {"blob", "BINARY"},
        {"varbinary(3)", "VARBINARY(3)"},
        {"fixed[4]", "FIXED(4)"},
        {"binary(4)", "FIXED(4)"},
        {"uuid", "UUID"},
        {"mdsys.sdo_geometry", "GEOMETRY"},
        {"geometry(4326)", "GEOMETRY(4326)"},
        {"array<map<string,bigint not null>>", "LIST<MAP<STRING, BIGINT NOT NULL>>"},
        {"struct<A: uuid, \"x\"\" Y\" time not null>", "STRUCT<a UUID, \"x\"\" Y\" TIME NOT NULL>"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (type_dialect dialect = DIALECT_ICEBERG; dialect <= DIALECT_ORACLE; dialect++) {
            datatype t;
            calve_error err;
            if (type_parse(span_of(cases[i][0]), dialect, &memory, &t, &err) != CALVE_OK) fail_msg("%s", err.text);
            assert_string_equal(spelled(&t), cases[i][1 + dialect] ? cases[i][1 + dialect] : cases[i][1]);
            assert_true(type_equal(&t, declared(spelled(&t))));
        }
    }
    assert_int_equal(declared("NUMBER(9)")->kind, TYPE_INT);
    assert_int_equal(declared("NUMBER(10)")->kind, TYPE_LONG);
}

static void column_lists(void **state) {
    schema s;
    calve_error err;
    (void)state;
    assert_int_equal(
        schema_parse(" ID bigint NOT NULL, \"Unit Price\" DECIMAL(12,2) null,größe INT ", &memory, &s, &err), CALVE_OK);
    assert_int_equal(s.count, 3);
    assert_string_equal(s.fields[0].name, "id");
    assert_string_equal(s.fields[1].name, "Unit Price");
    assert_true(s.fields[0].required && !s.fields[1].required);

    static const char *const wrong[][2] = {
        {"", "expected a name"},
        {"a", "column a: expected a type"},
        {"a INTT", "\"INTT\" is not a type"},
        {"a INT, \"A\" INT", "used twice"},
        {"a INT b INT", "expected a comma"},
        {"a DECIMAL(39)", "from 1 to 38"},
        {"a NUMBER(38,-1)", "at most 38"},
        {"a FIXED", "a length"},
        {"a VARCHAR(0)", "the length"},
        {"\"a INT", "closing quote"},
        {"a LIST<INT", "expected \">\""},
        {"a TIME WITH TIME ZONE", "Iceberg has no"},
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_int_equal(schema_parse(wrong[i][0], &memory, &s, &err), CALVE_EUSAGE);
        if (!strstr(err.text, wrong[i][1])) fail_msg("%s gave: %s", wrong[i][0], err.text);
    }
}

static void depth_is_limited(void **state) {
    buffer text = {0};
    (void)state;
    for (int i = 0; i < 100000; i++) buffer_text(&text, "LIST<");
    calve_error err;
    assert_int_equal(type_parse(span_of(kept(&text)), DIALECT_ICEBERG, &memory, &(datatype){0}, &err), CALVE_EUSAGE);
    assert_non_null(strstr(err.text, "deep"));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(names_by_dialect), cmocka_unit_test(column_lists),
                                       cmocka_unit_test(depth_is_limited)};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&memory);
    return failed;
}
