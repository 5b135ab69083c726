/* Rows come back unchanged from segments, from the spill file and from shared dictionaries. */
#include "base/cpu.h"
#include "format/spread.h"
#include "load/intern.h"
#include "load/segment.h"
#include "load/segment_layout.h"
#include "random_columns.h"

#include <stdio.h>

static calve_error err;

static column unpack(const segment_list *list, size_t index, const datatype *t, const dictionary *codes, arena *a) {
    sparse_column c;
    assert_true(segments_unpack(list, index, t, codes, a, &c));
    assert_true(!c.valid || spread_column(&c.present, c.valid, c.rows, a));
    return c.present;
}

static void segments_give_back_their_rows_in_input_order(void **state) {
    (void)state;
    for (int round = 0; round < 200; round++) {
        SCOPED(arena_free) arena a = {0};
        SCOPED(buffer_free) buffer bytes = {0};
        cpu_active = (cpu_level)random_below(cpu_supported() + 1);
        run_store store;
        run_store_open(&store, MIB, P_tmpdir);
        batch rows = random_batch(1 + random_below(2000), 1 + random_below(5), &a);
        uint32_t *chosen = ARENA_NEW(&a, uint32_t, rows.rows + PADDING);
        for (size_t i = 0; i < rows.rows; i++) chosen[i] = (uint32_t)(round % 2 ? random_below(rows.rows) : i);
        segment_source source;
        assert_true(segment_source_of(&rows, round % 2 ? chosen : NULL, rows.rows, 1, &a, &source));
        run *runs = NULL; /* last first, so the order has to be restored */
        for (size_t first = 0, count; first < rows.rows; first += count) {
            count = 1 + random_below(rows.rows - first);
            run *r = run_new(&store);
            segment_pack(&source, count, first, &bytes);
            assert_int_equal(run_append(&store, r, buffer_span(&bytes), &err), CALVE_OK);
            if (random_below(2)) assert_int_equal(run_spill(&store, r, &err), CALVE_OK);
            r->next = runs, runs = r;
        }
        segment_list list;
        assert_int_equal(segments_of_runs(&store, runs, &a, &list, &err), CALVE_OK);
        for (size_t i = 0; i < rows.count; i++) {
            column back = unpack(&list, i, rows.columns[i].type, &(dictionary){0}, &a);
            assert_int_equal(back.rows, rows.rows);
            for (size_t row = 0; row < rows.rows; row++) assert_same_cell(&rows.columns[i], chosen[row], &back, row);
        }
        run_free(&store, runs);
        assert_int_equal(store.held_bytes, 0);
        run_store_close(&store);
    }
}

/* Whether the column went on a grid. Either way its bytes must come back. */
static bool survives_packing(column *c, arena *a) {
    SCOPED(buffer_free) buffer bytes = {0};
    run_store store;
    run_store_open(&store, MIB, P_tmpdir);
    segment_source source;
    assert_true(segment_source_of(&(batch){c->rows, 1, c}, NULL, c->rows, 1, a, &source));
    run *r = run_new(&store);
    bool on_grid = false;
    for (size_t first = 0, count; first < c->rows; first += count) {
        segment_pack(&source, count = 1 + random_below(c->rows - first), first, &bytes);
        on_grid = ((const column_header *)(bytes.data + load_u32(bytes.data + sizeof(segment_header))))->on_grid;
        assert_int_equal(run_append(&store, r, buffer_span(&bytes), &err), CALVE_OK);
    }
    segment_list list;
    assert_int_equal(segments_of_runs(&store, r, a, &list, &err), CALVE_OK);
    column back = unpack(&list, 0, c->type, &(dictionary){0}, a);
    assert_int_equal(back.width, c->width);
    assert_memory_equal(back.values, c->values, c->rows * c->width);
    run_free(&store, r);
    run_store_close(&store);
    return on_grid;
}

/* Number 2 is never in the sample from which a grid is guessed. */
static void grids_keep_every_bit(void **state) {
    (void)state;
    static const datatype times = {.kind = TYPE_TIMESTAMP}, decimals = {.kind = TYPE_DECIMAL, .precision = 38},
                          doubles = {.kind = TYPE_DOUBLE}, points = {.kind = TYPE_BINARY, .geometry = true};
    const datatype *types[] = {&times, &decimals, &doubles, &points};
    const double strays[] = {-0.0, NAN, INFINITY, 0.1 + 0.2, 5e-324, 1e300};
    for (size_t round = 0; round < 120; round++) {
        SCOPED(arena_free) arena a = {0};
        cpu_active = (cpu_level)random_below(cpu_supported() + 1);
        column c = {types[round % 4], 200 + random_below(3000), .width = round % 4 == 3 ? 16 : 8};
        int64_t *integers = c.values = arena_padded(&a, c.rows, c.width);
        double *reals = c.values;
        bool real = round % 4 >= 2;
        int64_t range = INT64_C(1) << (10 + random_below(19)), step = 9 + (int64_t)random_below(1000000000);
        for (size_t i = 0; i < c.rows * grid_numbers_per_row(&c); i++) {
            int64_t place = (int64_t)random_below((uint64_t)range) - range / 3;
            if (real)
                reals[i] = (double)place / 1e6;
            else
                integers[i] = place * step + 7;
        }
        assert_true(survives_packing(&c, &a));
        if (real)
            reals[2] = strays[random_below(COUNT_OF(strays))];
        else
            integers[2] = integers[3] + 1;
        assert_false(survives_packing(&c, &a));
    }
}

/* The allowance runs out midway, so coded and plain segments meet in one column. */
static void strings_survive_a_dictionary_that_fills_up(void **state) {
    (void)state;
    static const datatype strings = {.kind = TYPE_STRING};
    enum { BATCHES = 40, ROWS = 300 };
    SCOPED(arena_free) arena a = {0};
    SCOPED(buffer_free) buffer bytes = {0};
    atomic_llong allowance = 64 * KIB;
    interner *in = interner_new(&strings, &allowance);
    intern_cache cache = {0};
    run_store store;
    run_store_open(&store, MIB, P_tmpdir);
    run *r = run_new(&store);
    column originals[BATCHES];
    size_t coded = 0;
    for (size_t i = 0; i < BATCHES; i++) {
        cpu_active = (cpu_level)random_below(cpu_supported() + 1);
        column c = originals[i] = random_column(&strings, ROWS, &a);
        assert_true(interner_apply(in, &cache, &a, &c));
        coded += c.codes != NULL;
        segment_source source;
        assert_true(segment_source_of(&(batch){ROWS, 1, &c}, NULL, ROWS, 1, &a, &source));
        segment_pack(&source, ROWS, i, &bytes);
        assert_int_equal(run_append(&store, r, buffer_span(&bytes), &err), CALVE_OK);
    }
    assert_in_range(coded, 1, BATCHES - 1);
    segment_list list;
    dictionary codes = interner_dictionary(in);
    assert_int_equal(segments_of_runs(&store, r, &a, &list, &err), CALVE_OK);
    column back = unpack(&list, 0, &strings, &codes, &a);
    for (size_t row = 0; row < (size_t)BATCHES * ROWS; row++)
        assert_same_cell(&originals[row / ROWS], row % ROWS, &back, row);
    run_free(&store, r);
    run_store_close(&store);
    buffer_free(&cache.codes);
    interner_free(in);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(segments_give_back_their_rows_in_input_order),
        cmocka_unit_test(grids_keep_every_bit),
        cmocka_unit_test(strings_survive_a_dictionary_that_fills_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
