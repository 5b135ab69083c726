/* The bridge to DuckDB, driven by DuckDB's own SQL. */
#include "random_columns.h"

#include "base/threads.h"
#include "query/duck/duck.h"
#include "storage/storage.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define OK(call) assert_string_equal((call) == CALVE_OK ? "" : err.text, "")

static char spill[] = "/tmp/calve-duck-XXXXXX";
static duck *engine;
static arena memory;
static calve_error err;
static const sql_settings settings;
static field LONG_FIELD = {.name = "n", .type = {.kind = TYPE_LONG}};

/* Slices of one batch. */
typedef struct {
    stream base;
    batch all;
    size_t step, bad_row;
    atomic_size_t taken;
    size_t first[3];
} sliced;

static calve_status next_slice(stream *base, unsigned worker, stream_batch *b, calve_error *e) {
    sliced *s = (sliced *)base;
    size_t first = s->first[worker] = atomic_fetch_add(&s->taken, s->step);
    size_t rows = first < s->all.rows ? MIN(s->step, s->all.rows - first) : 0;
    b->rows = (batch){rows, s->all.count, ARENA_NEW(b->faults.arena, column, s->all.count)};
    for (size_t i = 0; rows && i < s->all.count; i++)
        if (!column_slice(&s->all.columns[i], first, rows, b->faults.arena, &b->rows.columns[i]))
            return error_no_memory(e);
    if (s->bad_row - first < rows)
        fault_add(&b->faults, (fault){s->bad_row - first, 0, span_of("x"), "is not an integer", 1722});
    return CALVE_OK;
}

static calve_status locate_row(stream *base, unsigned worker, size_t row, stream_origin *out, calve_error *e) {
    (void)e;
    *out = (stream_origin){.source = "a.csv", .line = ((sliced *)base)->first[worker] + row + 1};
    return CALVE_OK;
}

static duck_statement statement(const char *sql) {
    duck_statement s = {.sql = sql, .result = {&LONG_FIELD, 1}, .settings = &settings};
    OK(budget_divide(GIB, 3, &s.budget, &err));
    return s;
}

static sliced *read_from(duck_statement *s, batch all, size_t step) {
    sliced *rows = ARENA_NEW(&memory, sliced, 1);
    *rows = (sliced){.base = {next_slice, locate_row}, .all = all, .step = step, .bad_row = SIZE_MAX};
    duck_source *source = ARENA_NEW(&memory, duck_source, 1);
    *source = (duck_source){{ARENA_NEW(&memory, field, all.count), all.count}, &rows->base, all.rows};
    for (size_t i = 0; i < all.count; i++)
        source->columns.fields[i] = (field){.name = "n", .type = *all.columns[i].type};
    s->sources = source;
    s->nsources = 1;
    return rows;
}

static batch counting(size_t rows) {
    column *c = ARENA_NEW(&memory, column, 1);
    assert_true(column_new(&LONG_FIELD.type, rows, 0, &memory, c));
    for (size_t i = 0; i < rows; i++) ((int64_t *)c->values)[i] = (int64_t)i;
    return (batch){rows, 1, c};
}

/* Reads to the end, and gives the last value. */
static calve_status run(const duck_statement *s, int64_t *last) {
    duck_cursor *c = NULL;
    batch b;
    calve_status status = duck_cursor_open(engine, s, &c, &err);
    while (status == CALVE_OK && (status = duck_cursor_next(c, &b, &err)) == CALVE_OK && b.rows)
        *last = column_value(b.columns, b.rows - 1).integer;
    if (c) assert_int_equal(duck_cursor_next(c, &b, &err), status);
    duck_cursor_close(c);
    return status;
}

static int64_t answer(duck_statement s) {
    int64_t last = -1;
    OK(run(&s, &last));
    return last;
}

static void assert_fails(duck_statement s, calve_status code, int number) {
    int64_t last;
    assert_int_equal(run(&s, &last), code);
    assert_int_equal(err.number, number);
}

static const char *json_of(const column *c, size_t row, buffer *out) {
    buffer_clear(out);
    print_json(c, row, out);
    return buffer_string(out);
}

static void assert_rows(const duck_statement *s, const batch *expected) {
    SCOPED(buffer_free) buffer x = {0};
    SCOPED(buffer_free) buffer y = {0};
    duck_cursor *c;
    OK(duck_cursor_open(engine, s, &c, &err));
    size_t at = 0;
    for (batch b;; at += b.rows) {
        OK(duck_cursor_next(c, &b, &err));
        if (b.rows == 0) break;
        assert_true(at + b.rows <= expected->rows);
        for (size_t i = 0; i < b.count; i++)
            for (size_t row = 0; row < b.rows; row++)
                assert_string_equal(json_of(&b.columns[i], row, &x), json_of(&expected->columns[i], at + row, &y));
    }
    assert_int_equal(at, expected->rows);
    duck_cursor_close(c);
}

/* Straight through, and then through a call for each column. */
static void assert_round_trip(batch all, size_t step) {
    duck_statement s = statement("SELECT * FROM calve_scan(0)");
    sliced *rows = read_from(&s, all, step);
    s.result = s.sources->columns;
    assert_rows(&s, &all);

    SCOPED(buffer_free) buffer sql = {0};
    duck_expression *calls = ARENA_NEW(&memory, duck_expression, all.count);
    for (size_t i = 0; i < all.count; i++) {
        calls[i] = (duck_expression){bound_column(0, all.columns[i].type, "n", (sql_place){0}, &memory),
                                     {s.result.fields + i, 1}};
        buffer_text(&sql, i ? ", " : "SELECT ");
        duck_call_begin(&calls[i], i, &sql);
        buffer_printf(&sql, ", CAST(c%zu AS ", i);
        duck_type_name(all.columns[i].type, &sql);
        buffer_text(&sql, "))");
    }
    buffer_text(&sql, " FROM calve_scan(0)");
    s.sql = buffer_string(&sql), s.expressions = calls, s.nexpressions = all.count;
    rows->taken = 0;
    assert_rows(&s, &all);
}

static column coded(size_t rows, size_t entries) {
    static const datatype text = {.kind = TYPE_STRING};
    dictionary *d = ARENA_NEW(&memory, dictionary, 1);
    *d = (dictionary){dictionary_next_id(), random_column(&text, entries, &memory)};
    d->entries.valid = NULL;
    column c = {.type = &text,
                .rows = rows,
                .dictionary = d,
                .codes = arena_padded(&memory, rows, 4),
                .valid = random_column(&text, rows, &memory).valid};
    for (size_t i = 0; i < rows; i++) c.codes[i] = (uint32_t)random_below(entries);
    return c;
}

static column small_decimals(size_t rows, uint8_t precision) {
    datatype *t = ARENA_NEW(&memory, datatype, 1);
    *t = (datatype){.kind = TYPE_DECIMAL, .precision = precision, .scale = 1};
    column c = {.type = t, .rows = rows, .width = 8, .values = arena_padded(&memory, rows, 8)};
    for (size_t i = 0; i < rows; i++) ((int64_t *)c.values)[i] = (int64_t)random_below(19999) - 9999;
    return c;
}

static column nest(type_kind kind, size_t rows, column first, column second) {
    size_t count = kind == TYPE_LIST ? 1 : 2;
    datatype *t = ARENA_NEW(&memory, datatype, 1);
    *t = (datatype){.kind = kind, .children = {ARENA_NEW(&memory, field, 2), count}};
    column c = {.type = t, .rows = rows, .children = ARENA_NEW(&memory, column, 2)};
    c.children[0] = first, c.children[1] = second;
    for (size_t i = 0; i < count; i++)
        t->children.fields[i] = (field){.name = i ? "a" : "A", .type = *c.children[i].type};
    if (kind == TYPE_STRUCT) return c;
    c.offsets = arena_padded(&memory, rows + 1, 4), c.valid = arena_padded(&memory, rows, 1);
    c.offsets[0] = 0;
    for (size_t i = 0; i < rows; i++) {
        c.valid[i] = random_below(5) != 0;
        c.offsets[i + 1] = c.offsets[i] + (c.valid[i] ? (uint32_t)random_below(first.rows / rows + 1) : 0);
    }
    return c;
}

static void every_form_comes_back_in_order(void **state) {
    (void)state;
    for (size_t round = 0; round < 6; round++) {
        size_t rows = 1 + random_below(round ? 6000 : 3);
        batch b = random_batch(rows, 16, &memory);
        b.columns[0] = coded(rows, round % 2 ? 5 : 3 * rows);
        b.columns[1] = small_decimals(rows, 4);
        b.columns[2] = small_decimals(rows, 9);
        b.columns[3] = small_decimals(rows, 38);
        b.columns[4] = nest(TYPE_MAP, rows, small_decimals(4 * rows, 9), coded(4 * rows, 9));
        b.columns[5] =
            nest(TYPE_LIST, rows,
                 nest(TYPE_STRUCT, 4 * rows, coded(4 * rows, 7), random_batch(4 * rows, 1, &memory).columns[0]),
                 (column){0});
        assert_round_trip(b, 1 + random_below(5000));
    }
}

static void codes_group_as_their_strings(void **state) {
    (void)state;
    for (size_t entries = 1; entries < 5000; entries *= 3) {
        column forms[2] = {coded(9000, entries)};
        assert_true(column_flatten(&forms[0], &memory, &forms[1]));
        int64_t digests[2];
        for (size_t i = 0; i < 2; i++) {
            duck_statement s = statement("SELECT (bit_xor(hash(c0, n)) >> 1)::BIGINT FROM (SELECT c0, count(*) AS n "
                                         "FROM calve_scan(0) GROUP BY c0)");
            read_from(&s, (batch){9000, 1, &forms[i]}, 4000);
            digests[i] = answer(s);
        }
        assert_int_equal(digests[0], digests[1]);
    }
}

static void points_are_wkb(void **state) {
    (void)state;
    double xy[2 + PADDING / sizeof(double)] = {1, 2};
    column points = {.type = &(datatype){.kind = TYPE_BINARY, .geometry = true}, .rows = 1, .width = 16, .values = xy};
    duck_statement s =
        statement("SELECT count(*) FROM calve_scan(0) WHERE hex(c0) = '0101000000000000000000F03F0000000000000040'");
    read_from(&s, (batch){1, 1, &points}, 1);
    assert_int_equal(answer(s), 1);
}

static void rows_of_no_columns_are_counted(void **state) {
    (void)state;
    duck_statement s = statement("SELECT count(*) FROM calve_scan(0)");
    read_from(&s, (batch){.rows = 70000}, 5000);
    assert_int_equal(answer(s), 70000);
}

static void numbering_follows_input_order(void **state) {
    (void)state;
    duck_statement s = statement("SELECT count(*) FROM (SELECT c0, row_number() OVER () AS r FROM (FROM calve_scan(0) "
                                 "LIMIT 150000)) WHERE r = c0 + 1");
    read_from(&s, counting(200000), 100);
    assert_int_equal(answer(s), 150000);
}

static void windows_read_their_source_once(void **state) {
    (void)state;
    duck_statement s = statement(
        "SELECT count(*) FROM (SELECT count(*) OVER (PARTITION BY c0 % 10) AS k FROM calve_scan(0)) WHERE k = 100");
    read_from(&s, counting(1000), 100);
    assert_int_equal(answer(s), 1000);
    s.sql = "SELECT count(*) FROM calve_scan(0) a JOIN calve_scan(0) b USING (c0)";
    read_from(&s, counting(1000), 100);
    assert_fails(s, CALVE_ESQL, 0);
}

static void parameters_are_values(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(RANDOM_TYPES); i++) {
        const datatype *t = &RANDOM_TYPES[i];
        SCOPED(buffer_free) buffer sql = {0};
        buffer_text(&sql, "SELECT CAST($1 AS ");
        duck_type_name(t, &sql);
        buffer_byte(&sql, ')');
        duck_statement s = statement(buffer_string(&sql));
        s.result = (schema){&(field){.name = "p", .type = *t}, 1};
        for (int null = 0; null < 2; null++) {
            duck_parameter p = {t, null ? (value){.null = true} : random_value(t, 33, &memory)};
            column expected;
            assert_true(column_of_values(t, &p.value, 1, &memory, &expected));
            s.parameters = &p, s.nparameters = 1;
            assert_rows(&s, &(batch){1, 1, &expected});
        }
    }
}

static void a_late_bad_row_fails_the_cursor(void **state) {
    (void)state;
    duck_statement s = statement("SELECT * FROM calve_scan(0)");
    read_from(&s, counting(900000), 8000)->bad_row = 899990;
    assert_fails(s, CALVE_EDATA, 1722);
    assert_string_equal(err.text, "a.csv line 899991, column n: \"x\" is not an integer");
}

static void its_own_errors_have_numbers(void **state) {
    (void)state;
    assert_fails(statement("SELECT (SELECT * FROM range(2))"), CALVE_ESQL, 1427);
    assert_fails(statement("SELECT range + 9223372036854775807 FROM range(2)"), CALVE_EDATA, 1426);
    assert_fails(statement("SELECT 'another type'"), CALVE_ESQL, 0);
    duck_statement s = statement("SELECT len(list(range)) FROM range(100000000)");
    OK(budget_divide(BUDGET_LEAST_BYTES, 1, &s.budget, &err));
    assert_fails(s, CALVE_ENOMEM, 4030);
}

static void files_are_out_of_reach(void **state) {
    (void)state;
    char path[] = "/tmp/calve-duck-file-XXXXXX";
    close(mkstemp(path));
    assert_fails(statement(arena_printf(&memory, "SELECT count(*) FROM read_blob('%s')", path)), CALVE_ESQL, 0);
    assert_non_null(strstr(err.text, "Permission"));
    unlink(path);
}

typedef struct {
    atomic_int_fast64_t sum, batches;
    bool nests, fails;
} tally;

static calve_status add_up(void *context, const batch *rows, arena *a, calve_error *e) {
    (void)a;
    tally *t = context;
    int64_t sum = t->nests ? answer(statement("SELECT 7::BIGINT")) : 0;
    for (size_t i = 0; i < rows->rows; i++) sum += column_value(rows->columns, i).integer;
    atomic_fetch_add(&t->sum, sum);
    atomic_fetch_add(&t->batches, 1);
    return t->fails ? error_set(e, CALVE_EIO, "disk: {\"full\"}\n\xff") : CALVE_OK;
}

static void draining_gives_every_row_in_large_batches(void **state) {
    (void)state;
    duck_statement s = statement("SELECT c0 FROM calve_scan(0) JOIN range(500000) ON c0 = range * 2");
    sliced *rows = read_from(&s, counting(1000000), 8192);
    tally t = {0};
    OK(duck_drain(engine, &s, add_up, &t, &err));
    assert_int_equal(t.sum, INT64_C(499999) * 500000);
    assert_in_range(t.batches, 10, 20);

    rows->taken = 0;
    assert_int_equal(duck_drain(engine, &s, add_up, &(tally){.fails = true}, &err), CALVE_EIO);
    assert_string_equal(err.text, "disk: {\"full\"}\n\xff");
}

static void statements_nest_and_overlap(void **state) {
    (void)state;
    duck_statement s = statement("SELECT 1::BIGINT FROM range(65536)");
    s.on_this_thread = true;
    tally t = {.nests = true};
    OK(duck_drain(engine, &s, add_up, &t, &err));
    assert_int_equal(t.sum, 65536 + 7 * t.batches);

    duck_cursor *cursors[3];
    duck_statement each[3];
    for (size_t i = 0; i < 3; i++) {
        each[i] = statement("SELECT * FROM calve_scan(0)");
        read_from(&each[i], counting(900000), 4096);
        OK(duck_cursor_open(engine, &each[i], &cursors[i], &err));
    }
    int64_t seen[3] = {0};
    for (size_t turn = 0; turn < 30; turn++) {
        batch b;
        OK(duck_cursor_next(cursors[turn % 3], &b, &err));
        assert_int_equal(column_value(b.columns, 0).integer, seen[turn % 3]);
        seen[turn % 3] += (int64_t)b.rows;
    }
    for (size_t i = 0; i < 3; i++) duck_cursor_close(cursors[i]);
}

static void *cancel_soon(void *p) {
    usleep(50000);
    atomic_store(&((progress *)p)->canceled, true);
    return NULL;
}

static void canceling_interrupts(void **state) {
    (void)state;
    progress p = {0};
    duck_statement s = statement("SELECT max(range) FROM range(1000000000000000)");
    s.progress = &p;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, cancel_soon, &p), 0);
    assert_fails(s, CALVE_ECANCELED, 0);
    pthread_join(thread, NULL);
    assert_int_equal(answer(statement("SELECT 7::BIGINT")), 7);
}

static size_t list(const char *folder, const char ***names) {
    text_list found;
    OK(storage_list(folder, &memory, &found, &err));
    *names = found.items;
    return found.count;
}

static void a_sort_spills_where_no_sweep_disturbs_it(void **state) {
    (void)state;
    duck_statement s = statement("SELECT range FROM range(6000000) ORDER BY -range");
    OK(budget_divide(BUDGET_LEAST_BYTES, 1, &s.budget, &err));
    duck_cursor *c;
    OK(duck_cursor_open(engine, &s, &c, &err));
    const char **folders, **files;
    batch b;
    OK(duck_cursor_next(c, &b, &err));
    size_t spilled = 0, rows = 0;
    for (size_t i = list(spill, &folders); i-- > 0;) {
        const char *path = arena_printf(&memory, "%s/%s", spill, folders[i]);
        bool removed;
        OK(storage_remove_scratch(path, &removed, &err));
        assert_false(removed);
        spilled += list(path, &files);
    }
    assert_true(spilled > 0);
    while (b.rows) {
        rows += b.rows;
        OK(duck_cursor_next(c, &b, &err));
    }
    assert_int_equal(rows, 6000000);
    duck_cursor_close(c);
}

static void a_dead_owners_folder_is_swept(void **state) {
    (void)state;
    const char *path;
    int fd;
    bool removed;
    OK(storage_scratch_folder(spill, &memory, &path, &fd, &err));
    OK(storage_write(arena_printf(&memory, "%s/block", path), 0, span_of("x"), &err));
    close(fd);
    OK(storage_remove_scratch(path, &removed, &err));
    assert_true(removed && access(path, F_OK) != 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_comes_back_in_order),
        cmocka_unit_test(codes_group_as_their_strings),
        cmocka_unit_test(points_are_wkb),
        cmocka_unit_test(rows_of_no_columns_are_counted),
        cmocka_unit_test(numbering_follows_input_order),
        cmocka_unit_test(windows_read_their_source_once),
        cmocka_unit_test(parameters_are_values),
        cmocka_unit_test(a_late_bad_row_fails_the_cursor),
        cmocka_unit_test(its_own_errors_have_numbers),
        cmocka_unit_test(files_are_out_of_reach),
        cmocka_unit_test(draining_gives_every_row_in_large_batches),
        cmocka_unit_test(statements_nest_and_overlap),
        cmocka_unit_test(canceling_interrupts),
        cmocka_unit_test(a_sort_spills_where_no_sweep_disturbs_it),
        cmocka_unit_test(a_dead_owners_folder_is_swept),
    };
    if (!mkdtemp(spill) || duck_open(spill, &engine, &err) != CALVE_OK) return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    duck_close(engine);
    arena_free(&memory);
    return failed || rmdir(spill) != 0; /* nothing may be left in it */
}
