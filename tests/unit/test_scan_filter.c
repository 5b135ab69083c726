/* Pruning against the rows themselves: what it proves of a file or a manifest must hold for every row. */
#include "iceberg_fixture.h"

#include "base/calendar.h"
#include "column/number.h"
#include "iceberg/bound.h"
#include "scan/filter.h"

#include <math.h>

enum { ROWS = 4, ROUNDS = 4000 };

static uint64_t seed = 7;
static uint32_t below(uint32_t limit) { return fixture_random(&seed, limit); }
#define ONE_OF(array) (array)[below(COUNT_OF(array))]

/* Values crowd at the edges of partitions and of the type. */
static value random_value(const datatype *t) {
    static const char *const texts[] = {"",   "a", "ab", "ab\x01", "abc", "abd",
                                        "ac", "b", "é",  "éa",     "éaz", "\xf4\x8f\xbf\xbf"};
    static const double reals[] = {-INFINITY, -1.5, -0.0, 0.0, 1, 2.5, INFINITY};
    static const int64_t days[] = {-731, -365, -31, -1, 0, 1, 31, 365, 19782}, near[] = {-10, -1, 0, 0, 1, 9, 10, 25};
    int64_t step = (int64_t)below(3) - 1, most = type_width(t) == 4 ? INT32_MAX : INT64_MAX;
    switch (t->kind) {
    case TYPE_STRING: return (value){.bytes = span_of(ONE_OF(texts))};
    case TYPE_DOUBLE: return (value){.real = ONE_OF(reals)};
    case TYPE_DECIMAL: return (value){.wide = ONE_OF(near) + step};
    case TYPE_DATE: return (value){.integer = ONE_OF(days) + step};
    case TYPE_TIMESTAMP: return (value){.integer = ONE_OF(days) * US_PER_DAY + below(2) * US_PER_HOUR + step};
    default:
        return (value){.integer = below(6) ? ONE_OF(near) + step : below(2) ? most - below(12) : -most - 1 + below(12)};
    }
}

static value random_cell(const datatype *t) {
    if (!below(8)) return (value){.null = true};
    return type_is_real(t) && !below(6) ? (value){.real = NAN} : random_value(t);
}

static scan_condition random_condition(const datatype *t, value list[3]) {
    for (size_t i = 0; i < 3; i++) list[i] = random_value(t);
    scan_condition c = {.kind = below(8) ? below(2) : CONDITION_NULL, .values = list, .count = below(4)};
    c.lower = list[0], c.lower.null = !below(3), c.lower_excluded = below(2);
    c.upper = list[1], c.upper.null = !below(3), c.upper_excluded = below(2);
    return c;
}

static int compare(const datatype *t, const value *a, const value *b) {
    return type_is_real(t) && a->real == b->real ? 0 : value_compare(t, a, b);
}

static bool holds(const datatype *t, const scan_condition *c, const value *v) {
    if (v->null || c->kind == CONDITION_NULL) return v->null && c->kind == CONDITION_NULL;
    if (c->kind == CONDITION_RANGE)
        return (c->lower.null || compare(t, v, &c->lower) > 0 || (!c->lower_excluded && !compare(t, v, &c->lower))) &&
               (c->upper.null || compare(t, v, &c->upper) < 0 || (!c->upper_excluded && !compare(t, v, &c->upper)));
    for (size_t i = 0; i < c->count; i++)
        if (!compare(t, v, &c->values[i])) return true;
    return false;
}

static column_stats stats_of(const datatype *t, const value *values, size_t count) {
    column_stats s = {1, t, (int64_t)count, 0, 0, -1, {.null = true}, {.null = true}};
    for (const value *v = values; v < values + count; v++) {
        bool nan = !v->null && type_is_real(t) && isnan(v->real);
        s.nulls += v->null, s.nans += nan;
        if (v->null || nan) continue;
        if (s.lower.null || value_compare(t, v, &s.lower) < 0) s.lower = *v;
        if (s.upper.null || value_compare(t, v, &s.upper) > 0) s.upper = *v;
    }
    return s;
}

static void forget_some(column_stats *s) {
    if (!below(5)) s->values = -1;
    if (!below(5)) s->nulls = -1;
    if (!below(5)) s->nans = -1;
    s->lower.null |= !below(5), s->upper.null |= !below(5);
}

static bool wants_manifest(const filter *f, const datatype *t, const value *tuples) {
    column_stats s = stats_of(t, tuples, ROWS);
    char low[16], high[16];
    partition_summary summary = {.has_null = s.nulls, .has_nan = s.nans};
    if (!s.lower.null) summary.lower = bound_encode(t, &s.lower, low), summary.upper = bound_encode(t, &s.upper, high);
    return filter_wants_manifest(f, &(manifest_file){.summaries = &summary, .nsummaries = 1});
}

/* Makes a manifest of some rows, and a file of those in the first row's partition. */
static match check_round(const table_metadata *m, bool with_stats, arena *a) {
    const datatype *t = &m->schema.fields->type, *result = metadata_partition_type(m, m->spec->fields);
    value list[3], cells[ROWS], tuples[ROWS], in_file[ROWS];
    scan_condition c = random_condition(t, list);
    filter f;
    OK(filter_new(m, &m->schema, &c, 1, a, &f, &err));
    size_t count = 0, matching = 0;
    for (size_t i = 0; i < ROWS; i++) {
        cells[i] = random_cell(t);
        assert_true(transform_value(m->spec->fields->transform, t, &cells[i], a, &tuples[i]));
        if (value_compare(result, &tuples[0], &tuples[i])) continue;
        in_file[count++] = cells[i];
        matching += holds(t, &c, &cells[i]);
    }
    column_stats stats = stats_of(t, in_file, count);
    forget_some(&stats);
    manifest_entry entry = {.file = {.partition = tuples, .stats = &stats, .nstats = with_stats}};
    match found;
    OK(filter_match_file(&f, &entry, &found, &err));
    if (found != MATCH_SOME) assert_int_equal(matching, found == MATCH_ALL ? count : 0);
    /* A file that is kept must keep its partition's manifests, which hold its deletes. */
    if (found != MATCH_NONE) assert_true(wants_manifest(&f, result, tuples));
    return found;
}

static void what_is_proved_holds_for_every_row(void **state) {
    fixture *fx = *state;
    static const char *const layouts[][2] = {{"x INT", "x"},
                                             {"x INT", "truncate(10, x)"},
                                             {"x BIGINT", "truncate(7, x)"},
                                             {"x BIGINT", "bucket(3, x)"},
                                             {"x DOUBLE", "x"},
                                             {"x DECIMAL(9,2)", "truncate(10, x)"},
                                             {"x DECIMAL(30,2)", "bucket(4, x)"},
                                             {"x STRING", "x"},
                                             {"x STRING", "truncate(2, x)"},
                                             {"x STRING", "bucket(2, x)"},
                                             {"x DATE", "year(x)"},
                                             {"x DATE", "month(x)"},
                                             {"x DATE", "day(x)"},
                                             {"x TIMESTAMP", "year(x)"},
                                             {"x TIMESTAMP", "month(x)"},
                                             {"x TIMESTAMP", "day(x)"},
                                             {"x TIMESTAMP", "hour(x)"}};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        metadata_free(fx->m);
        fixture_create(fx, layouts[i][0], layouts[i][1]);
        for (int with_stats = 0; with_stats < 2; with_stats++) {
            size_t verdicts[3] = {0};
            SCOPED(arena_free) arena a = {0};
            for (size_t round = 0; round < ROUNDS; round++, arena_reset(&a))
                verdicts[check_round(fx->m, with_stats, &a)]++;
            assert_true(verdicts[MATCH_NONE] > ROUNDS / 4 && verdicts[MATCH_ALL] > ROUNDS / 50);
        }
    }
}

static match match_day(fixture *fx, int64_t partition, int64_t first_day, int64_t end_day) {
    scan_condition c = {
        .lower.integer = first_day * US_PER_DAY, .upper.integer = end_day * US_PER_DAY, .upper_excluded = true};
    filter f;
    match found;
    OK(filter_new(fx->m, &fx->m->schema, &c, 1, &fx->arena, &f, &err));
    OK(filter_match_file(&f, &(manifest_entry){.file.partition = &(value){.integer = partition}}, &found, &err));
    return found;
}

static void partitions_before_1970_may_be_one_unit_off(void **state) {
    fixture *fx = *state;
    fixture_create(fx, "x TIMESTAMP", "day(x)");
    for (int64_t off = -2; off <= 2; off++) {
        assert_int_equal(match_day(fx, 100 + off, 100, 101), off ? MATCH_NONE : MATCH_ALL);
        assert_int_equal(match_day(fx, -100 + off, -100, -99), llabs(off) == 2 ? MATCH_NONE : MATCH_SOME);
    }
    assert_int_equal(match_day(fx, 0, -1, 0), MATCH_SOME);
}

int main(void) {
    const struct CMUnitTest tests[] = {TABLE_TEST(what_is_proved_holds_for_every_row),
                                       TABLE_TEST(partitions_before_1970_may_be_one_unit_off)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
