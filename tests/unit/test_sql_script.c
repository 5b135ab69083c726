/* How scripts are cut into commands. Each is read whole and then byte by byte, with the same outcome. */
#include "sql/script.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const char *lookup(void *context, const char *name) {
    (void)context;
    return strcmp(name, "t") == 0 ? "sales" : strcmp(name, "1") == 0 ? "8" : NULL;
}

static void describe(buffer *out, const script_command *c) {
    static const char *const kinds[] = {"",         "",       "define",   "undefine", "accept",   "new_value",
                                        "run",      "prompt", "whenever", "exit",     "variable", "print",
                                        "describe", "show",   "spool",    "set"};
    buffer_printf(out, "<%s", kinds[c->kind]);
    if (c->statement) buffer_printf(out, "%.*s", SPAN_ARGS(sql_text(c->statement->at)));
    if (c->beside_script) buffer_text(out, " beside");
    if (c->name) buffer_printf(out, " %s", c->name);
    if (c->text) buffer_printf(out, " '%s'", c->text);
    if (c->object.name) buffer_printf(out, " %s", c->object.name);
    for (size_t i = 0; i < c->arguments.count; i++) buffer_printf(out, " '%s'", c->arguments.items[i]);
    for (size_t i = 0; i < c->switches.count; i++)
        buffer_printf(out, " %s=%d", c->switches.items[i].name, c->switches.items[i].on);
    if (c->exit.leaves) buffer_printf(out, " %d/%d/%d", (int)c->exit.status_from, c->exit.status, (int)c->exit.pending);
    buffer_text(out, ">");
}

static void drain(script *s, buffer *out) {
    for (;;) {
        SCOPED(arena_free) arena a = {0};
        script_command c;
        calve_error err;
        if (script_next(s, &a, &c, &err) != CALVE_OK) {
            assert_null(strstr(err.text, "hunter2"));
            buffer_printf(out, "<!%.*s>", (int)strcspn(err.text, ":"), err.text);
        } else if (c.kind == COMMAND_NONE) {
            return;
        } else {
            describe(out, &c);
        }
    }
}

static void check_in_pieces(const char *text, size_t piece, const char *outcome) {
    script_settings settings = {.lookup = lookup};
    script *s = script_new(NULL, &settings);
    SCOPED(buffer_free) buffer out = {0};
    calve_error err;
    for (size_t i = 0, size = strlen(text); i < size; i += piece) {
        assert_int_equal(script_feed(s, (span){text + i, MIN(piece, size - i)}, &err), CALVE_OK);
        drain(s, &out);
    }
    script_end(s);
    drain(s, &out);
    script_free(s);
    assert_string_equal(buffer_string(&out), outcome);
}

static void check(const char *text, const char *outcome) {
    check_in_pieces(text, strlen(text), outcome);
    check_in_pieces(text, 1, outcome);
}

static void test_statements_end_once(void **state) {
    (void)state;
    check("\xEF\xBB\xBF"
          "commit;\r\n/\r\nselect 4\n/ 2\n\n /\nselect ';\n/\n' /* ;\n/\n*/ -- ;\n;;commit",
          "<commit><select 4\n/ 2><select ';\n/\n'><commit>");
    check("select 1; select ,;\n  select ';", "<select 1><!line 1, column 18><!line 2, column 10>");
    check("insert into t values (1-\n, -\n2 -\n3);", "<insert into t values (1 \n,  \n2 -\n3)>");
}

static void test_blocks_need_no_slash(void **state) {
    (void)state;
    static const char *const blocks[] = {
        "begin null; end;",
        "<<a>> declare x int := case when b then 1 end; procedure p; procedure p is begin null; end p; begin p; end a;",
        "begin for i in 1 .. case a when 1 then 2 end loop if a then begin null; end; end if; end loop; end;",
        "begin case a when 1 then declare b int; begin null; end; end case; select t.end, begin into a, b from t; end;",
        "create or replace function f(a int := cast(1 as int)) return int as begin return 1; end;",
    };
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        SCOPED(arena_free) arena a = {0};
        const char *b = blocks[i];
        check(arena_printf(&a, "%s\n%s\n/\ncommit;", b, b), arena_printf(&a, "<%s><%s><commit>", b, b));
    }
    check("create package p is procedure a; end;\n/\ncommit;", "<!line 1, column 8><commit>");
}

static void test_no_part_of_a_bad_block_runs(void **state) {
    (void)state;
    const char *text = "begin null; end if; delete t; commit; end;\n/\nrollback;\n";
    check_in_pieces(text, strlen(text), "<!line 1, column 17><rollback>");
    check("begin a b; end;\nprompt x\nbegin null; end;", "<!line 1, column 9><prompt 'x'><begin null; end;>");
    check("begin a b; end;\ncommit;\nbegin null; end;\n/\n", "<!line 1, column 9><commit><begin null; end;>");
}

static void test_substitution(void **state) {
    (void)state;
    check(
        "select /*+ parallel(&1) */ '&T._x & y' /* &no */ from &&t..t; -- &no\nselect '&no';\nrem &no\nprompt it's &t",
        "<select /*+ parallel(8) */ 'sales_x & y' /* &no */ from sales.t><!line 2, column 9><prompt 'it's sales'>");
    check("set define off\nselect '&t';\nset define ^\nselect '&t^t';\nset def on escape on\nselect '\\&t&t';",
          "<select '&t'><select '&tsales'><select '&tsales'>");
}

static void test_commands(void **state) {
    (void)state;
    check(
        "SET SERVEROUTPUT ON SIZE UNLIMITED lines 200 feed off -- why\ncol a format a9 -\n heading 'x;y'\nttitle off\n"
        "column d new_value Today noprint\nset nonsense on\n",
        "<set serveroutput=1 feedback=0><new_value today 'd'><!line 6, column 5>");
    check("def A='b c';\nundefine a b\naccept n number default 5 prompt 'n?'\nprompt ---\nspool /x/y.log append\nspool "
          "off",
          "<define a 'b c'><undefine 'a' 'b'><accept n '5'><prompt '---'><spool '/x/y.log'><spool>");
    check("@a/b.sql 1 'x y';\n@@c\nstart d\nvar n number\nprint :n\ndesc s.T\nsho err\n",
          "<run 'a/b.sql' '1' 'x y'><run beside 'c'><run 'd'><variable n><print 'n'><describe t><show errors>");
    check("whenever sqlerror exit sql.sqlcode rollback\nwhenever sqlerror continue none\nquit failure;",
          "<whenever 1/0/2><whenever><exit 0/1/0>");
    check("exec p(1,\n 2)\nexecute :a := -\n 1; q; select 1;\nexecute immediate 'x';",
          "<p(1,\n 2)><:a :=  \n 1; q;><select 1><execute immediate 'x';>");
    check("connect u/hunter2@db\nhost rm a; b\n!ls\ncommit;",
          "<!line 1, column 1><!line 2, column 1><!line 3, column 1><commit>");
}

static void test_a_shell_knows_when_to_wait(void **state) {
    (void)state;
    script_settings settings = {.lookup = lookup};
    script *s = script_new(NULL, &settings);
    SCOPED(buffer_free) buffer out = {0};
    calve_error err;
    assert_int_equal(script_feed(s, span_of("commit; begin null;\n"), &err), CALVE_OK);
    drain(s, &out);
    assert_true(script_is_midway(s));
    script_discard(s);
    assert_int_equal(script_feed(s, span_of("rollback; -- done\n"), &err), CALVE_OK);
    drain(s, &out);
    assert_false(script_is_midway(s));
    assert_string_equal(buffer_string(&out), "<commit><rollback>");
    script_free(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_statements_end_once),
        cmocka_unit_test(test_blocks_need_no_slash),
        cmocka_unit_test(test_no_part_of_a_bad_block_runs),
        cmocka_unit_test(test_substitution),
        cmocka_unit_test(test_commands),
        cmocka_unit_test(test_a_shell_knows_when_to_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
