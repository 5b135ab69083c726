/* The trees that statements give, and the errors that bad ones give. */
#include "sql/parse.h"
#include "sql_outline.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static arena memory;
static calve_error err;

static sql_source *source_of(const char *text) {
    sql_source *source = ARENA_NEW(&memory, sql_source, 1);
    *source = (sql_source){.name = "t.sql", .text = span_of(text)};
    return source;
}

static sql_statement *parsed(const char *text) {
    sql_statement *s = NULL;
    if (sql_parse_statement(source_of(text), &memory, &s, &err) != CALVE_OK) fail_msg("%s", err.text);
    return s;
}

static void refused(const char *text, int number, const char *message) {
    sql_statement *s;
    if (sql_parse_statement(source_of(text), &memory, &s, &err) != CALVE_ESQL) fail_msg("accepted: %.200s", text);
    if (err.number != number || !strstr(err.text, message)) fail_msg("%d %s", err.number, err.text);
}

static void assert_text(sql_place at, const char *text) {
    assert_string_equal(arena_copy(&memory, sql_text(at)), text);
}

static void assert_expr(const sql_expr *e, const char *outline) {
    SCOPED(buffer_free) buffer out = {0};
    outline_expr(&out, e);
    assert_string_equal(buffer_string(&out), outline);
}

static void test_expressions(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"1 + 2 * -3 - 4", "(- (+ 1 (* 2 (neg 3))) 4)"},
        {"a || b || c + 1 || d", "(|| (+ (|| a b c) 1) d)"},
        {"a or b and not c = 1 or d", "(or a (and b (not (= c 1))) d)"},
        {"a not between 1 and 2 and b is not null", "(and (not (between a 1 2)) (not (isnull b)))"},
        {"a not like 'x%' escape '\\'", "(not (like a 'x% '\\))"},
        {"(a, b) in ((1, 2), (3, 4))", "(in (row a b) (row 1 2) (row 3 4))"},
        {"a in ((select 1) union (select 2))", "(in a [union[select 1][select 2]])"},
        {"a in ((select 1) + 1, 2)", "(in a (+ (sub [select 1]) 1) 2)"},
        {"a ^= all (1, 2) or a >= any (select b from t)", "(or (all<> a 1 2) (any>= a [select b from t]))"},
        {"case a when 1 then 2 end + case when b then 3 else 4 end", "(+ (caseof a 1 2 null) (case b 3 4))"},
        {"\"A\".\"Bc\".D(+) = \"x y\"", "(= a.Bc.d+ x y)"},
        {".5 + 1.e-3 + 2f", "(+ (+ .5 1.e-3) float:2)"},
        {"'it''s' || q'[a']b]' || N'n' || nq'!'!' || ''", "(|| 'it's 'a']b 'n '' ')"},
        {"’|’\u00a0|| ‘{“a”:’’}’ || '‘kept’' || “Col”", "(|| '| '{\"a\":'} '‘kept’ Col)"},
        {"date '2024-01-02' + interval '1 2' day(3) to hour", "(+ date:2024-01-02 interval:1 2)"},
        {"cast(a as timestamp(3) /* c */ with time zone) at time zone 'UTC'",
         "(zone (cast:timestamp(3) with time zone a) 'UTC)"},
        {"cast(a as date default null on conversion error, 'YYYY')", "(cast:date (ordefault a null) 'YYYY)"},
        {"to_number(a default 0 on conversion error, '99')", "(!to_number (ordefault a 0) '99)"},
        {"validate_conversion(a as number)", "(cancast:number a)"},
        {"extract(YEAR from sysdate) + trim(leading '0' from a)", "(+ (extract:year !sysdate) (trim a '0))"},
        {"p.f(1, Name => :x)", "(!p.f 1 (=>name :x))"},
        {"json_object('a' value 1, key 'b' value c format json, 'd':e, F)",
         "(!json_object (pair 'a 1) (pair 'b (json c)) (pair 'd e) (pair 'F f))"},
        {"max(a) keep (dense_rank last order by b) over (partition by c order by d rows between 1 preceding and 2 "
         "following)",
         "(!max a b c d 1 2)"},
        {"count(*) + listagg(distinct a, ',') within group (order by b)", "(+ (!count *) (!listagg a ', b))"},
        {"date + size + comment + rownum", "(+ (+ (+ date size) comment) #rownum)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sql_expr *e = NULL;
        if (sql_parse_expr(source_of(cases[i][0]), &memory, &e, &err) != CALVE_OK) fail_msg("%s", err.text);
        assert_expr(e, cases[i][1]);
        assert_text(e->at, cases[i][0]);
    }
}

static void test_queries(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"SELECT*FROM Sales.Orders$partitions@GLUE_CAT p", "[select * from sales.orders#1@glue_cat=p]"},
        {"select t.*, a b, c as \"D e\", f left from t as of scn 5 t, v$x",
         "[select *t a=b c=D e f=left from t asof 5=t from v$x]"},
        {"select 1 from t as of timestamp '2024-01-01 00:00:00'",
         "[select 1 from t asof timestamp:2024-01-01 00:00:00]"},
        {"select 1 from a left outer join (b join c using (k)) on x cross apply (select 2) d",
         "[select 1 from (cross (left a (inner b c) on x) lateral:[select 2]=d)]"},
        {"select 1 from ((select 1) a join b on c), table(f(1)) g, p.h('x')",
         "[select 1 from (inner [select 1]=a b on c) from (!f 1)=g from (!p.h 'x)]"},
        {"select level from dual connect by level <= 3", "[select #level from dual connect (<= #level 3)]"},
        {"select a from t group by rollup(a, b), grouping sets ((a, b), ()) having c",
         "[select a from t group (rollup a b) group (sets (row a b) row) having c]"},
        {"with w (n) as (select 1) select 2 union all select 3 union all select 4 minus select 5 order by 1 desc",
         "[minus with w[select 1][unionall[select 2][select 3][select 4]][select 5] order 1 desc nullsfirst]"},
        {"(select a from t order by a fetch first row only) order by b nulls first offset 2 rows",
         "[nested[select a from t order a fetch 1] order b nullsfirst offset 2]"},
        {"select a from t limit 5", "[select a from t fetch 5]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer_free) buffer out = {0};
        outline_query(&out, parsed(cases[i][0])->select.query);
        assert_string_equal(buffer_string(&out), cases[i][1]);
    }
}

static void test_dml(void **state) {
    (void)state;
    sql_statement *s = parsed("INSERT /*+ APPEND PARALLEL(tg, 16) */ INTO s.t tg NOLOGGING (SELECT * FROM e) "
                              "LOG ERRORS INTO bad ('x') REJECT LIMIT UNLIMITED");
    assert_int_equal(s->parallel, 16);
    assert_string_equal(s->insert->into.table->alias.text, "tg");
    assert_text(s->insert->query->at, "(SELECT * FROM e)");
    assert_true(s->insert->into.log_errors->reject_limit == SQL_UNLIMITED);
    assert_int_equal(parsed("select /* parallel(3) */ /*+ no_parallel(4) parallel */ 1")->parallel, 0);

    s = parsed("insert into t (a, t.b) values (:x, default), (:1, :x) returning a into :y");
    assert_expr(s->insert->into.rows.items[0], "(row :x default)");
    assert_int_equal(s->binds.count, 4);
    assert_int_equal(s->insert->into.rows.items[1]->args.items[1]->bind, 2);

    sql_multi_insert *multi =
        parsed("insert first when a then into x into y values (1) else into z select 1")->multi_insert;
    assert_true(multi->first && multi->branches.items[0].into.count == 2 && multi->branches.items[1].is_else);

    sql_change *update = parsed("update t partition (p) u set (a, b) = (select 1, 2), (c, d) = (3, 4) where e")->change;
    assert_int_equal(update->set.count, 3);
    assert_expr(update->set.items[2].value, "4");
    assert_string_equal(update->table->partition->name.text, "p");

    sql_merge *merge = parsed("merge into t using (select 1) s on (a = b) when not matched then insert (a) values (b) "
                              "where c when matched then update set t.a = 1 where d delete where e")
                           ->merge;
    assert_expr(merge->not_matched.where, "c");
    assert_expr(merge->matched.delete_where, "e");
}

static void test_tables(void **state) {
    (void)state;
    sql_create_table *t =
        parsed("CREATE TABLE \"TGT\".\"T\" (\"A\" VARCHAR2(40 CHAR) COLLATE \"USING_NLS_COMP\" DEFAULT 'x' || 'y' NOT "
               "NULL ENABLE, "
               "b NUMBER(*,0) CONSTRAINT fk REFERENCES p (id) RELY DISABLE NOVALIDATE, c LIST<LIST<INT>> NOT NULL "
               "DISABLE, "
               "CONSTRAINT \"PK\" PRIMARY KEY (\"A\") USING INDEX PCTFREE 10 INITRANS 2 COMPUTE STATISTICS "
               "STORAGE(INITIAL 1) "
               "TABLESPACE \"U\" ENABLE) DEFAULT COLLATION \"USING_NLS_COMP\" SEGMENT CREATION IMMEDIATE PCTFREE 10 "
               "COLUMN STORE COMPRESS FOR QUERY HIGH ROW LEVEL LOCKING LOGGING LOB (\"C\") STORE AS SECUREFILE (CHUNK "
               "8192) "
               "CLUSTERING BY INTERLEAVED ORDER (a, b) YES ON LOAD NO ON DATA MOVEMENT PARTITION BY RANGE (b) INTERVAL "
               "(5) "
               "SUBPARTITION BY HASH (a) SUBPARTITIONS 4 (PARTITION p1 VALUES LESS THAN (1) SEGMENT CREATION DEFERRED, "
               "PARTITION VALUES LESS THAN (MAXVALUE)) PARALLEL 4")
            ->create_table;
    assert_string_equal(t->name.schema, "tgt");
    assert_string_equal(t->columns.items[0].type.text.data, "VARCHAR2(40 CHAR)");
    assert_string_equal(t->columns.items[2].type.text.data, "LIST<LIST<INT>>");
    assert_text(t->columns.items[0].default_value->at, "'x' || 'y'");
    assert_true(t->columns.items[0].not_null == SQL_YES && t->columns.items[2].not_null == SQL_NO);
    sql_constraint_state fk = t->constraints.items[0].state;
    assert_true(fk.rely == SQL_YES && fk.enabled == SQL_NO && fk.validated == SQL_NO);
    assert_true(t->constraints.items[1].kind == CONSTRAINT_PRIMARY_KEY &&
                t->constraints.items[1].state.enabled == SQL_YES);
    assert_true(t->layout.clustering.interleaved && t->layout.clustering.on_load &&
                !t->layout.clustering.on_data_movement);
    assert_int_equal(t->layout.subpartitioning.count, 4);
    assert_expr(t->layout.partitioning.partitions.items[1].values.items[0], "default");

    t = parsed("CREATE ICEBERG TABLE s WITHIN CATALOG C STORAGE LOCATION 's3://b/' PARTITION BY (YEAR(d), BUCKET(32, "
               "i), k) "
               "AS SELECT 1")
            ->create_table;
    assert_true(t->iceberg && t->query && t->layout.transforms.items[1].argument == 32);
    assert_string_equal(t->name.catalog, "c");
    assert_string_equal(t->layout.transforms.items[2].function, "identity");

    sql_external *e =
        parsed("create table e (a int) organization external (type oracle_loader default directory d "
               "access parameters (fields terminated by ’)’ (a))location ('a', d2:'b')) parallel reject limit 5")
            ->create_table->external;
    assert_text(e->access_parameters, "fields terminated by ’)’ (a)");
    assert_string_equal(e->locations.items[1].directory, "d2");
    assert_int_equal(e->reject_limit, 5);
}

static void test_alterations(void **state) {
    (void)state;
    static const struct {
        const char *text;
        sql_alteration_kind kind;
    } cases[] = {
        {"add (a int default 1 not null, unique (a))", ALTER_ADD},
        {"add constraint c check (a > 0) enable novalidate", ALTER_ADD},
        {"modify a null", ALTER_MODIFY},
        {"modify (a varchar2(9), b default 0)", ALTER_MODIFY},
        {"set unused (a, b)", ALTER_DROP_COLUMNS},
        {"drop column a cascade constraints", ALTER_DROP_COLUMNS},
        {"rename column a to b", ALTER_RENAME_COLUMN},
        {"rename to u", ALTER_RENAME_TABLE},
        {"location ('a') reject limit 1", ALTER_EXTERNAL},
        {"drop primary key keep index", ALTER_DROP_CONSTRAINT},
        {"disable novalidate constraint c", ALTER_CONSTRAINT_STATE},
        {"modify constraint c rely", ALTER_CONSTRAINT_STATE},
        {"add partition p values less than (timestamp '2024-05-01 00:00:00')", ALTER_PARTITIONS},
        {"exchange partition for (1) with table s including indexes without validation update global indexes",
         ALTER_PARTITIONS},
        {"split partition p at (5) into (partition a, partition b)", ALTER_PARTITIONS},
        {"merge partitions a to c into partition d", ALTER_PARTITIONS},
        {"truncate subpartition a, b drop storage", ALTER_PARTITIONS},
        {"drop clustering", ALTER_CLUSTERING},
        {"move tablespace u online", ALTER_MOVE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sql_alter_table *t = parsed(arena_printf(&memory, "alter table t %s", cases[i].text))->alter_table;
        assert_int_equal(t->alterations.count, 1);
        assert_int_equal(t->alterations.items[0].kind, cases[i].kind);
    }
    assert_int_equal(parsed("alter table t nologging parallel 4")->alter_table->alterations.count, 0);
}

static void test_small_statements(void **state) {
    (void)state;
    static const struct {
        const char *text;
        sql_statement_kind kind;
    } cases[] = {
        {"delete t where a", STMT_DELETE},
        {"commit work;", STMT_COMMIT},
        {"rollback to savepoint a", STMT_ROLLBACK},
        {"explain plan for update t set a = 1", STMT_EXPLAIN},
        {"call p(1)", STMT_BLOCK},
        {"alter session force parallel dml parallel 8", STMT_ALTER_SESSION},
        {"rename a to b", STMT_ALTER_TABLE},
        {"truncate table t reuse storage", STMT_TRUNCATE},
        {"flashback table t to timestamp systimestamp - 1", STMT_FLASHBACK},
        {"create or replace force editionable view v (a) as select 1 from t with read only", STMT_CREATE_VIEW},
        {"create or replace directory d as '/x'", STMT_CREATE_DIRECTORY},
        {"create table s for exchange with table t", STMT_CREATE_TABLE},
        {"drop iceberg table if exists t within catalog c purge", STMT_DROP},
        {"comment on column s.t.c is 'x'", STMT_COMMENT},
        {"grant read, write on directory d to a, b with grant option", STMT_GRANT},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) assert_int_equal(parsed(cases[i].text)->kind, cases[i].kind);
    sql_statement *s = parsed("alter session set NLS_DATE_FORMAT = 'DD-Mon' current_schema = Tgt");
    assert_string_equal(s->settings.items[0].value.text, "DD-Mon");
    assert_string_equal(s->settings.items[1].value.text, "tgt");
}

static void test_plsql(void **state) {
    (void)state;
    pl_routine *r =
        parsed("create or replace function s.f(a t.c%type, b in out nocopy number) return date authid definer is\n"
               "  type rows_t is table of t%rowtype index by pls_integer; r rows_t;\n"
               "  k constant number(5) := 2 ** 3 mod 4; e exception; pragma exception_init(e, -942);\n"
               "  cursor c(p int default 1) is select * from t for update;\n"
               "begin\n"
               "  <<outer>> for i in reverse 1..r.count loop\n"
               "    for x in (select 1 from t) loop exit outer when c%notfound; end loop;\n"
               "  end loop outer;\n"
               "  fetch c bulk collect into r limit 10;\n"
               "  forall i in r.first .. r.last save exceptions insert /*+ parallel(2) */ into t values r(i);\n"
               "  r(1).a := sql%bulk_exceptions(1).error_code;\n"
               "  execute immediate 'x' into b using a, out b;\n"
               "  select a, b into a, r(1).b from t;\n"
               "  if a then r.delete; elsif b then null; else case a when 1 then return null; end case; end if;\n"
               "exception when e or p.q then raise; when others then rollback;\n"
               "end f;")
            ->create_routine.routine;
    assert_true(r->parameters.items[0].type.kind == SQL_TYPE_OF && r->parameters.items[1].mode == PL_IN_OUT);
    const pl_declaration *d = r->block->declarations.items;
    assert_true(sql_path_is(d[1].variable.type.path, "rows_t"));
    assert_expr(d[2].variable.initial, "(!mod (!power 2 3) 4)");
    assert_int_equal(d[4].error_code, -942);
    pl_statement **body = r->block->body.items;
    assert_ptr_equal(body[0]->loop.body.items[0]->loop.body.items[0]->jump.loop, body[0]);
    assert_true(body[1]->cursor.into.bulk && body[1]->cursor.limit);
    assert_int_equal(body[2]->loop.body.items[0]->sql->parallel, 2);
    assert_expr(body[3]->assign.value, "(.error_code (index %sqlbulk_exceptions 1))");
    assert_int_equal(body[4]->execute.using.items[1].mode, PL_OUT);
    assert_expr(body[5]->sql->select.into.targets.items[1], "(.b (!r 1))");
    assert_expr(body[6]->choice.branches.items[0].body.items[0]->call, "!r.delete");
    assert_int_equal(r->block->handlers.items[0].exceptions.count, 2);

    pl_routine *again;
    assert_int_equal(sql_parse_routine(source_of(arena_copy(&memory, sql_text(r->at))), &memory, &again, &err),
                     CALVE_OK);
    assert_int_equal(again->block->body.count, r->block->body.count);
}

static void test_errors(void **state) {
    (void)state;
    refused("select 'é',\n\t'ü' b c from t", 923,
            "t.sql line 2, column 8: expected \",\" or FROM, found \"c\"\n   'ü' b c from t\n         ^");
    refused("select a, from t", 936, "expected an expression");
    refused("select (1 from t", 907, "expected \")\"");
    refused("select 'a from t", 1756, "never closed");
    refused("select '\xff'", 911, "UTF-8");
    refused("select a into b from t", 1744, "INTO");
    refused("selec 1", 900, "expected a statement");
    refused("insert into t (a, b) values (1)", 947, "not enough values");
    refused("create table t (a)", 2263, "needs a data type");
    refused("create view v as select :a", 1027, "bind");
    refused("grant select on t to u\ndrop table t", 933, "the end of the statement");
    refused("begin select 1 from t; end;", 6550, "needs INTO");
    refused("begin a = 1; end;", 6550, "\":=\"");
    refused("begin exit; end;", 6550, "not inside a loop");
    refused("begin raise; end;", 6550, "exception");
    refused("begin drop table t; end;", 6550, "EXECUTE IMMEDIATE");
    refused("create unique index i on t (upper(a))", 3001, "only on plain columns");
    refused("create table t (a varchar2(1) collate binary_ci)", 3001, "collations");
    refused("select * from t pivot (sum(a) for b in (1))", 3001, "PIVOT");
    refused("create sequence s scale", 3001, "sequences");
}

static void test_errors_hide_secrets(void **state) {
    (void)state;
    refused("begin dbms_cloud.create_credential('c', 'u' 'hunter2'); end;", 6550, "found a string");
    assert_null(strstr(err.text, "hunter2"));
    refused("create user u identified by hunter2", 3001, "users");
    assert_null(strstr(err.text, "hunter2"));
}

static const char *repeated(const char *head, const char *before, const char *middle, const char *after, size_t times) {
    SCOPED(buffer_free) buffer text = {0};
    buffer_text(&text, head);
    for (size_t i = 0; i < times; i++) buffer_text(&text, before);
    buffer_text(&text, middle);
    for (size_t i = 0; i < times; i++) buffer_text(&text, after);
    return arena_copy(&memory, buffer_span(&text));
}

static void test_long_lists_stay_flat(void **state) {
    (void)state;
    enum { MANY = 100000 };
    static const char *const links[] = {"a + 1 = b and ", "a or ", "a * 2 || "};
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        sql_query *q = parsed(repeated("select ", links[i], "a", "", MANY))->select.query;
        assert_int_equal(q->select->items.items[0].expr->args.count, MANY + 1);
    }
    sql_query *q = parsed(repeated("", "select a + 1 from t union all ", "select 1", "", MANY))->select.query;
    assert_int_equal(q->operands.count, MANY + 1);
    assert_int_equal(parsed(repeated("delete t where a in (", "-1,", "1)", "", MANY))->change->where->args.count,
                     MANY + 2);
}

static void test_depth_is_limited(void **state) {
    (void)state;
    static const char *const nests[][4] = {{"select ", "(", "1", ")"},
                                           {"select ", "not ", "a", ""},
                                           {"select ", "- ", "1", ""},
                                           {"select ", "f(", "1", ")"},
                                           {"", "(", "select 1", ")"},
                                           {"select 1 from ", "(", "t", ")"},
                                           {"select 1 group by ", "cube(", "a", ")"},
                                           {"", "begin ", "null;", "end;"},
                                           {"declare ", "procedure p is ", "", "begin null; end;"}};
    for (size_t i = 0; i < COUNT_OF(nests); i++)
        refused(repeated(nests[i][0], nests[i][1], nests[i][2], nests[i][3], 20000), i < 7 ? 0 : 6550,
                "nested more than 200");
    parsed(repeated("select ", "(", "1", ")", 190));
    parsed(repeated("select ", "1 + ", "1", "", 990));
    refused(repeated("select ", "1 + ", "1", "", 20000), 0, "more than 1000");
    refused(repeated("select ", "(", "1", " + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1)", 150), 0, "more than 1000");
    refused(repeated("select 1 from t", " cross join t", "", "", 20000), 0, "more than 1000");
    refused(repeated("select 1", " union select 1 minus select 1", "", "", 20000), 0, "more than 1000");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_expressions),
        cmocka_unit_test(test_queries),
        cmocka_unit_test(test_dml),
        cmocka_unit_test(test_tables),
        cmocka_unit_test(test_alterations),
        cmocka_unit_test(test_small_statements),
        cmocka_unit_test(test_plsql),
        cmocka_unit_test(test_errors),
        cmocka_unit_test(test_errors_hide_secrets),
        cmocka_unit_test(test_long_lists_stay_flat),
        cmocka_unit_test(test_depth_is_limited),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&memory);
    return failed;
}
