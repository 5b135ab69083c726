/* Rows come back unchanged from segments, from the spill file and from shared dictionaries. */
#include "base/cpu.h"
#include "load/intern.h"
#include "load/segment.h"
#include "random_columns.h"

#include <stdio.h>

static calve_error err;

static void segments_give_back_their_rows_in_input_order(void **state) {
    (void)state;
    for (int round = 0; round < 200; round++) {
        SCOPED(arena_free) arena a = {0};
        SCOPED(buffer_free) buffer bytes = {0};
        cpu_active = (cpu_level)random_below(cpu_supported() + 1);
        run_store store;
        run_store_open(&store, MIB, P_tmpdir);
        batch rows = random_batch(1 + random_below(2000), 1 + random_below(5), &a);
        run *runs = NULL; /* last first, so the order has to be restored */
        for (size_t first = 0, count; first < rows.rows; first += count) {
            count = 1 + random_below(rows.rows - first);
            run *r = run_new(&store);
            segment_pack(&rows, first, count, first, &bytes);
            assert_int_equal(run_append(&store, r, buffer_span(&bytes), &err), CALVE_OK);
            if (random_below(2)) assert_int_equal(run_spill(&store, r, &err), CALVE_OK);
            r->next = runs, runs = r;
        }
        segment_list list;
        assert_int_equal(segments_of_runs(&store, runs, &a, &list, &err), CALVE_OK);
        for (size_t i = 0; i < rows.count; i++) {
            column back;
            assert_true(segments_unpack(&list, i, rows.columns[i].type, NULL, &a, &back));
            assert_int_equal(back.rows, rows.rows);
            for (size_t row = 0; row < rows.rows; row++) assert_same_cell(&rows.columns[i], row, &back, row);
        }
        run_free(&store, runs);
        assert_int_equal(store.held_bytes, 0);
        run_store_close(&store);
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
    column originals[BATCHES], back;
    size_t coded = 0;
    for (size_t i = 0; i < BATCHES; i++) {
        cpu_active = (cpu_level)random_below(cpu_supported() + 1);
        column c = originals[i] = random_column(&strings, ROWS, &a);
        assert_true(interner_apply(in, &cache, &a, &c));
        coded += c.codes != NULL;
        segment_pack(&(batch){ROWS, 1, &c}, 0, ROWS, i, &bytes);
        assert_int_equal(run_append(&store, r, buffer_span(&bytes), &err), CALVE_OK);
    }
    assert_in_range(coded, 1, BATCHES - 1);
    segment_list list;
    dictionary codes = interner_dictionary(in);
    assert_int_equal(segments_of_runs(&store, r, &a, &list, &err), CALVE_OK);
    assert_true(segments_unpack(&list, 0, &strings, &codes, &a, &back));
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
        cmocka_unit_test(strings_survive_a_dictionary_that_fills_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
