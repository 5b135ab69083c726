/* Routing, sorting and the curve, against comparisons of single values. */
#include "base/cpu.h"
#include "load/curve.h"
#include "load/route.h"
#include "load/sort.h"
#include "random_columns.h"

#include <stdlib.h>

static void sorts_as_values_compare_and_keeps_ties_in_order(void **state) {
    (void)state;
    for (int round = 0; round < 400; round++) {
        SCOPED(arena_free) arena a = {0};
        batch keys = random_batch(round % 10 ? random_below(200) : 3000, 1 + random_below(3), &a);
        const uint32_t *order = sort_rows(&keys, &a);
        bool *seen = ARENA_NEW(&a, bool, keys.rows);
        for (size_t i = 0; i < keys.rows; i++) {
            assert_false(seen[order[i]]);
            seen[order[i]] = true;
            int step = i ? sort_compare_rows(&keys, order[i - 1], &keys, order[i]) : -1;
            assert_true(step < 0 || (step == 0 && order[i - 1] < order[i]));
        }
    }
}

static void hints_never_contradict_the_order(void **state) {
    (void)state;
    for (int round = 0; round < 200; round++) {
        SCOPED(arena_free) arena a = {0};
        batch keys = random_batch(100, 1, &a);
        const uint32_t *order = sort_rows(&keys, &a);
        uint64_t hints[100];
        sort_hints(keys.columns, (span){"aaa", random_below(4)}, 0, 100, hints);
        for (size_t i = 1; i < 100; i++) assert_true(hints[order[i - 1]] <= hints[order[i]]);
    }
}

static void routes_each_kept_row_to_the_group_of_its_key(void **state) {
    (void)state;
    for (int round = 0; round < 300; round++) {
        SCOPED(arena_free) arena a = {0};
        cpu_active = (cpu_level)random_below(cpu_supported() + 1);
        batch keys = random_batch(1 + random_below(300), random_below(4), &a);
        uint8_t *keep = round % 2 ? ARENA_NEW(&a, uint8_t, keys.rows) : NULL;
        size_t kept = 0;
        for (size_t i = 0; i < keys.rows; i++) kept += keep ? keep[i] = random_below(4) > 0 : 1;
        routing r;
        assert_true(route_rows(&keys, keep, &a, &r));
        assert_int_equal(r.starts[r.count], kept);
        for (size_t g = 0; g < r.count; g++) {
            uint32_t first = routing_first_row(&r, g);
            for (size_t at = r.starts[g]; at < r.starts[g + 1]; at++) {
                size_t row = r.rows ? r.rows[at] : at;
                assert_true(!keep || keep[row]);
                assert_true(at == r.starts[g] || !r.rows || r.rows[at - 1] < row);
                assert_int_equal(sort_compare_rows(&keys, first, &keys, row), 0);
            }
            for (size_t other = 0; other < g; other++)
                assert_int_not_equal(sort_compare_rows(&keys, first, &keys, routing_first_row(&r, other)), 0);
        }
    }
}

/* On a full grid, each step along a Hilbert curve goes to a neighbouring cell. */
static void the_curve_never_jumps(void **state) {
    (void)state;
    static const datatype integers = {.kind = TYPE_INT};
    for (cpu_active = CPU_PORTABLE; cpu_active <= cpu_supported(); cpu_active++) {
        for (size_t axes = 2; axes <= 4; axes++) {
            SCOPED(arena_free) arena a = {0};
            size_t bits = 12 / axes;
            batch keys = {4096, axes, ARENA_NEW(&a, column, axes)};
            for (size_t d = 0; d < axes; d++) {
                assert_true(column_new(&integers, keys.rows, 0, &a, &keys.columns[d]));
                for (size_t i = 0; i < keys.rows; i++)
                    ((int32_t *)keys.columns[d].values)[i] = (int32_t)(i >> d * bits) & ((1 << bits) - 1);
            }
            column positions;
            assert_true(curve_positions(curve_fit(&keys, (bool[4]){0}, keys.rows, &a), &keys, &a, &positions));
            const uint32_t *order = sort_rows(&(batch){keys.rows, 1, &positions}, &a);
            for (size_t i = 1; i < keys.rows; i++) {
                int64_t distance = 0;
                for (size_t d = 0; d < axes; d++)
                    distance += labs(column_value(&keys.columns[d], order[i]).integer -
                                     column_value(&keys.columns[d], order[i - 1]).integer);
                assert_int_equal(distance, 1);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorts_as_values_compare_and_keeps_ties_in_order),
        cmocka_unit_test(hints_never_contradict_the_order),
        cmocka_unit_test(routes_each_kept_row_to_the_group_of_its_key),
        cmocka_unit_test(the_curve_never_jumps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
