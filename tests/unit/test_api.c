/* The library through calve.h alone. Under AddressSanitizer this also shows that it frees what it takes. */
#include "calve.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef struct {
    char folder[64];
    calve_session *session;
    atomic_int ticks;
} fixture;

static calve_error err;
#define OK(call)                                                                                                       \
    do {                                                                                                               \
        if ((call) != CALVE_OK) fail_msg("%s", err.text);                                                              \
    } while (0)

static void cancel_when_armed(void *context, const calve_progress *now) {
    fixture *f = context;
    (void)now;
    if (f->ticks > 0 && --f->ticks == 0) calve_cancel(f->session);
}

static calve_result sql(const fixture *f, const char *text) {
    calve_result result;
    OK(calve_sql(f->session, &(calve_statement){.text = text, .autocommit = true}, &result, &err));
    return result;
}

static int64_t number(const fixture *f, const char *query) {
    calve_rows *rows = sql(f, query).rows;
    const calve_value *values;
    size_t count;
    OK(calve_rows_next(rows, &values, &count, &err));
    assert_int_equal(count, 1);
    int64_t n = values->kind == CALVE_NUMBER ? strtoll(values->text, NULL, 10) : values->integer;
    calve_rows_close(rows);
    return n;
}

static int set_up(void **state) {
    fixture *f = *state = calloc(1, sizeof *f);
    snprintf(f->folder, sizeof f->folder, "/tmp/calve-api-XXXXXX");
    assert_non_null(mkdtemp(f->folder));
    calve_options options = {.warehouse = f->folder, .threads = 2, .on_progress = cancel_when_armed, .context = f};
    OK(calve_open(&options, &f->session, &err));
    sql(f, "CREATE TABLE t (id NUMBER(9) PRIMARY KEY, name VARCHAR2(20), price NUMBER(6,2))");
    sql(f, "INSERT INTO t SELECT LEVEL, 'n' || LEVEL, LEVEL / 100 FROM dual CONNECT BY LEVEL <= 50000");
    return 0;
}

static int remove_one(const char *path, const struct stat *about, int kind, struct FTW *where) {
    (void)about, (void)kind, (void)where;
    return remove(path);
}

static int tear_down(void **state) {
    fixture *f = *state;
    calve_close(f->session);
    int failed = nftw(f->folder, remove_one, 16, FTW_DEPTH | FTW_PHYS);
    free(f);
    return failed;
}

static struct ArrowArrayStream stream_of(const fixture *f, const char *query) {
    struct ArrowArrayStream stream;
    calve_rows *rows = sql(f, query).rows;
    OK(calve_rows_to_arrow(rows, &stream, &err));
    calve_rows_close(rows);
    return stream;
}

static void a_stream_is_loaded_and_read_again_for_its_keys(void **state) {
    fixture *f = *state;
    struct ArrowArrayStream stream = stream_of(f, "SELECT id + 49998 AS id, name, price FROM t");
    calve_load_report report;
    OK(calve_load(f->session, &(calve_load_options){.stream = &stream, .into = "t", .reject_limit = 2}, &report, &err));
    stream.release(&stream);
    assert_int_equal(report.rows_rejected, 2);
    assert_int_equal(number(f, "SELECT SUM(id) FROM t"), INT64_C(99998) * 99999 / 2);
    assert_int_equal(calve_load(f->session, &(calve_load_options){.stream = &stream, .into = "t"}, &report, &err),
                     CALVE_EUSAGE);
}

static void arrays_and_streams_outlast_their_session(void **state) {
    fixture *f = *state;
    struct ArrowArrayStream stream = stream_of(f, "SELECT id, name FROM t");
    struct ArrowArray array, none;
    struct ArrowSchema schema;
    assert_int_equal(stream.get_next(&stream, &array), 0);
    calve_close(f->session);
    f->session = NULL;
    assert_int_not_equal(stream.get_next(&stream, &none), 0);
    assert_non_null(strstr(stream.get_last_error(&stream), "closed"));
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    stream.release(&stream);
    assert_string_equal(schema.children[1]->format, "u");
    schema.release(&schema);

    struct ArrowArray moved = *array.children[1];
    array.children[1]->release = NULL;
    array.release(&array);
    assert_int_equal(*(const char *)moved.buffers[2], 'n');
    moved.release(&moved);
}

static void runs_commit_together_or_not_at_all(void **state) {
    fixture *f = *state;
    calve_value values[] = {{.kind = CALVE_INTEGER, .integer = -1}, {.kind = CALVE_NUMBER, .text = "1.5", .size = 3},
                            {.kind = CALVE_INTEGER, .integer = -2}, {.null = true},
                            {.kind = CALVE_INTEGER, .integer = 7},  {.kind = CALVE_DOUBLE, .real = 2}};
    calve_statement insert = {"INSERT INTO t (id, price) VALUES (:1, :2)", values, 2, .runs = 3, .autocommit = true};
    calve_result result;
    assert_int_not_equal(calve_sql(f->session, &insert, &result, &err), CALVE_OK);
    assert_true(err.number == 1 && result.failed_run == 2 && !result.pending);
    insert.runs = 2;
    OK(calve_sql(f->session, &insert, &result, &err));
    assert_int_equal(result.row_count, 2);
    assert_int_equal(number(f, "SELECT 10 * SUM(price) FROM t WHERE id < 0"), 15);
}

static void a_block_sets_values_and_prints(void **state) {
    fixture *f = *state;
    calve_value name = {.name = "name", .null = true};
    calve_statement block = {"BEGIN SELECT name INTO :name FROM t WHERE id = 9; dbms_output.put_line('done'); END;",
                             &name, .nvalues = 1};
    calve_result result;
    OK(calve_sql(f->session, &block, &result, &err));
    assert_string_equal(result.values->text, "n9");
    assert_string_equal(result.printed, "done\n");
}

static void the_progress_callback_can_cancel(void **state) {
    fixture *f = *state;
    calve_result result;
    calve_statement forever = {.text = "BEGIN DELETE FROM t; LOOP dbms_session.sleep(1); END LOOP; END;"};
    f->ticks = 2;
    assert_int_equal(calve_sql(f->session, &forever, &result, &err), CALVE_ECANCELED);
    calve_cancel(f->session);
    calve_resume(f->session);
    assert_int_equal(number(f, "SELECT COUNT(*) FROM t"), 50000);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_stream_is_loaded_and_read_again_for_its_keys),
                                       TEST(arrays_and_streams_outlast_their_session),
                                       TEST(runs_commit_together_or_not_at_all), TEST(a_block_sets_values_and_prints),
                                       TEST(the_progress_callback_can_cancel)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
