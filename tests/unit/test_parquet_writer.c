/* The Parquet writer through its interface: summaries, sizes, and how its choices follow the data. */
#include "format/parquet/writer.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* A file of one column. */
typedef struct {
    field field;
    schema schema;
    arena arena;
    parquet_encoder *encoder;
    parquet_group *group;
    parquet_file *file;
    buffer bytes;
    parquet_summary summary;
} writing;

static calve_error err;

static void begin(writing *w, datatype t) {
    *w = (writing){.field = {"c", 7, .type = t}, .schema = {&w->field, 1}, .group = parquet_group_new()};
    parquet_options options = {.schema = &w->schema};
    assert_int_equal(parquet_encoder_new(&options, &w->encoder, &err), CALVE_OK);
    assert_int_equal(parquet_file_new(&options, &w->file, &err), CALVE_OK);
}

static void end(writing *w) {
    parquet_encoder_free(w->encoder);
    parquet_group_free(w->group);
    parquet_file_free(w->file);
    buffer_free(&w->bytes);
    arena_free(&w->arena);
}

static calve_status encode(writing *w, const column *c) {
    sparse_column present;
    assert_true(sparse_of(c, &w->arena, &present));
    return parquet_encode(w->encoder, 0, &present, w->group, &err);
}

/* Returns the group's bytes for each row. */
static double add_column(writing *w, const column *c) {
    span bytes;
    assert_int_equal(encode(w, c), CALVE_OK);
    assert_int_equal(parquet_file_add(w->file, w->group, &bytes, &err), CALVE_OK);
    buffer_append(&w->bytes, bytes.data, bytes.size);
    return (double)parquet_group_bytes(w->group) / (double)c->rows;
}

static void add_values(writing *w, const value *values, size_t rows) {
    column c;
    assert_true(column_of_values(&w->field.type, values, rows, &w->arena, &c));
    add_column(w, &c);
}

static const column_stats *finish(writing *w) {
    assert_int_equal(parquet_file_finish(w->file, &w->bytes, &w->arena, &w->summary, &err), CALVE_OK);
    assert_memory_equal(w->bytes.data, "PAR1", 4);
    assert_memory_equal(w->bytes.data + w->bytes.size - 4, "PAR1", 4);
    assert_int_equal(w->summary.nstats, 1);
    assert_int_equal(w->summary.stats->field_id, 7);
    return w->summary.stats;
}

static void nan_is_counted_and_never_a_bound(void **state) {
    (void)state;
    for (type_kind kind = TYPE_FLOAT; kind <= TYPE_DOUBLE; kind++) {
        SCOPED(end) writing w;
        begin(&w, (datatype){.kind = kind});
        add_values(&w, (value[]){{.real = NAN}, {.real = 2}, {.real = 5}}, 3);
        size_t second = w.bytes.size;
        add_values(&w, (value[]){{.null = true}, {.real = -NAN}}, 2);
        size_t data_bytes = w.bytes.size - 4;
        const column_stats *s = finish(&w);
        assert_true(s->lower.real == 2 && s->upper.real == 5 && s->nans == 2 && s->nulls == 1 && s->values == 5);
        assert_int_equal(s->stored_bytes, data_bytes);
        assert_true(w.summary.rows == 5 && w.summary.ngroups == 2 && w.summary.group_offsets[0] == 4);
        assert_int_equal(w.summary.group_offsets[1], second);
    }
}

static void a_zero_bound_covers_both_zeros(void **state) {
    (void)state;
    SCOPED(end) writing w;
    begin(&w, (datatype){.kind = TYPE_DOUBLE});
    add_values(&w, &(value){.real = 0}, 1);
    const column_stats *s = finish(&w);
    assert_true(signbit(s->lower.real) && !signbit(s->upper.real));
}

static void decimals_keep_their_sign_at_every_width(void **state) {
    (void)state;
    int128 largest = 9;
    for (uint8_t precision = 1; precision <= TYPE_MAX_PRECISION; precision++) {
        if (precision > 1) largest = 10 * largest + 9;
        SCOPED(end) writing w;
        begin(&w, (datatype){.kind = TYPE_DECIMAL, .precision = precision});
        add_values(&w, (value[]){{.wide = 1}, {.wide = -largest}}, 2);
        add_values(&w, (value[]){{.wide = largest}, {.wide = -1}}, 2);
        const column_stats *s = finish(&w);
        assert_true(s->lower.wide == -largest && s->upper.wide == largest);
    }
}

static void manifests_get_sixteen_code_points(void **state) {
    (void)state;
    SCOPED(end) writing w;
    begin(&w, (datatype){.kind = TYPE_STRING});
    add_values(&w, &(value){.bytes = span_of("ääääääääääääääääää")}, 1);
    const column_stats *s = finish(&w);
    assert_true(span_equal(s->lower.bytes, span_of("ääääääääääääääää")));
    assert_true(span_equal(s->upper.bytes, span_of("äääääääääääääääå")));
}

static void narrow_points_are_written_as_wkb_without_bounds(void **state) {
    (void)state;
    SCOPED(end) writing w;
    begin(&w, (datatype){.kind = TYPE_BINARY, .geometry = true});
    double xy[2 + PADDING] = {1.5, -2};
    add_column(&w, &(column){&w.field.type, 1, 16, .values = xy});
    char record[4 + WKB_POINT_BYTES] = {WKB_POINT_BYTES};
    column_point_wkb(xy, record + 4);
    assert_memory_equal(w.bytes.data + w.bytes.size - sizeof record, record, sizeof record);
    const column_stats *s = finish(&w);
    assert_true(s->lower.null && s->upper.null);
}

static void a_tiny_file_is_tiny(void **state) {
    (void)state;
    SCOPED(end) writing w;
    begin(&w, (datatype){.kind = TYPE_LONG});
    add_values(&w, &(value){.integer = 1}, 1);
    assert_in_range(parquet_file_held_bytes(w.file), 1, 200);
    finish(&w);
    assert_in_range(w.bytes.size, 1, 316);
}

static uint64_t scrambled(uint64_t v) {
    v *= UINT64_C(0x9e3779b97f4a7c15);
    v = (v ^ v >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return v ^ v >> 32;
}

static uint64_t sixteen_values(uint64_t row) { return scrambled(scrambled(row) % 16); }
static uint64_t three_bytes(uint64_t row) { return scrambled(row) >> 40; }
static uint64_t sorted_in_threes(uint64_t row) { return row / 3; }

/* Returns the last group's bytes for each row. */
static double add_groups(writing *w, size_t groups, uint64_t (*make)(uint64_t row)) {
    column c;
    assert_true(column_new(&w->field.type, 8192, 0, &w->arena, &c));
    for (size_t row = 0; row < c.rows; row++) ((uint64_t *)c.values)[row] = make(row);
    while (--groups) add_column(w, &c);
    return add_column(w, &c);
}

static void choices_follow_the_data(void **state) {
    (void)state;
    SCOPED(end) writing w;
    begin(&w, (datatype){.kind = TYPE_LONG});
    assert_true(add_groups(&w, 100, scrambled) < 8.01);
    assert_true(add_groups(&w, 33, sixteen_values) < 0.55);
    assert_true(add_groups(&w, 100, three_bytes) < 3.1);
}

/* The codes alone would take 1.5 bytes. */
static void a_dictionary_that_loses_is_dropped(void **state) {
    (void)state;
    SCOPED(end) writing w;
    begin(&w, (datatype){.kind = TYPE_LONG});
    assert_true(add_groups(&w, 1, sorted_in_threes) < 0.6);
}

static void a_null_in_a_required_column_is_refused(void **state) {
    (void)state;
    SCOPED(end) writing w;
    begin(&w, (datatype){.kind = TYPE_LONG});
    w.field.required = true;
    column c;
    assert_true(column_nulls(&w.field.type, 3, &w.arena, &c));
    assert_int_equal(encode(&w, &c), CALVE_EDATA);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nan_is_counted_and_never_a_bound),
        cmocka_unit_test(a_zero_bound_covers_both_zeros),
        cmocka_unit_test(decimals_keep_their_sign_at_every_width),
        cmocka_unit_test(manifests_get_sixteen_code_points),
        cmocka_unit_test(narrow_points_are_written_as_wkb_without_bounds),
        cmocka_unit_test(a_tiny_file_is_tiny),
        cmocka_unit_test(choices_follow_the_data),
        cmocka_unit_test(a_dictionary_that_loses_is_dropped),
        cmocka_unit_test(a_null_in_a_required_column_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
