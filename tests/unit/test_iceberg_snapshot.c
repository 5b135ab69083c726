#include "iceberg/bound.h"
#include "iceberg/location_set.h"
#include "iceberg/reach.h"
#include "iceberg_fixture.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

typedef struct {
    fixture *fx;
    manifest_entry *items;
    size_t count;
} entries;

static calve_status keep_entry(void *context, manifest_entry *entry, calve_error *fault) {
    entries *all = context;
    TRY(manifest_entry_stats(entry, fault));
    manifest_entry *kept = ARENA_PUSH(&all->fx->arena, all->items, all->count);
    *kept = *entry;
    assert_true(data_file_keep(all->fx->m, &entry->file, &all->fx->arena, &kept->file));
    return CALVE_OK;
}

static entries live(fixture *fx) {
    entries all = {.fx = fx};
    OK(snapshot_walk(fx->m, fx->m->current, &(file_visitor){.visit = keep_entry, .context = &all}, &err));
    return all;
}

static const manifest_entry *find(entries all, const char *location) {
    for (size_t i = 0; i < all.count; i++)
        if (strcmp(all.items[i].file.location, location) == 0) return &all.items[i];
    return NULL;
}

static manifest_list manifests(fixture *fx) {
    manifest_list list;
    OK(manifest_list_read(fx->m->current, &fx->arena, &list, &err));
    return list;
}

static int64_t stated(fixture *fx, const char *key) { return property_integer(fx->m->current->summary, key, -1); }

static calve_status remove_file(fixture *fx, const char *location, int64_t read_at) {
    return fixture_commit(fx, (snapshot_change){.removed = &location, .nremoved = 1, .read_sequence_number = read_at});
}

static void decimal_bounds_take_the_fewest_bytes(void **state) {
    (void)state;
    const datatype decimal = {.kind = TYPE_DECIMAL, .precision = 38};
    const struct {
        int128 unscaled;
        span bytes;
    } cases[] = {{0, {"\0", 1}},    {127, {"\x7f", 1}},  {128, {"\0\x80", 2}},
                 {-1, {"\xff", 1}}, {-128, {"\x80", 1}}, {-129, {"\xff\x7f", 2}}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char scratch[16];
        assert_true(span_equal(bound_encode(&decimal, &(value){.wide = cases[i].unscaled}, scratch), cases[i].bytes));
        assert_true(bound_decode(&decimal, cases[i].bytes).wide == cases[i].unscaled);
    }
}

static void summaries_are_exact(void **state) {
    fixture *fx = *state;
    fixture_create(fx, "x DOUBLE, s STRING, d DECIMAL(9,2)", "x, s, d");
    value tuples[][3] = {
        {{.real = NAN}, {.bytes = {"é", 2}}, {.null = true}},
        {{.real = 0.0}, {.bytes = {"", 0}}, {.wide = -5}},
        {{.real = -0.0}, {.bytes = {"z", 1}}, {.wide = 999999999}},
    };
    data_file files[] = {
        {"/0", .partition = tuples[0]}, {"/1", .partition = tuples[1]}, {"/2", .partition = tuples[2]}};
    OK(fixture_commit(fx, (snapshot_change){.added = files, .nadded = 3}));
    const partition_summary *s = manifests(fx).items[0].summaries;
    const field *f = fx->m->schema.fields;
    assert_true(s[0].has_nan && !s[0].has_null && s[2].has_null && !s[2].has_nan);
    assert_true(signbit(bound_decode(&f[0].type, s[0].lower).real) &&
                !signbit(bound_decode(&f[0].type, s[0].upper).real));
    assert_true(s[1].lower.data && s[1].lower.size == 0 && span_equal(s[1].upper, span_of("é")));
    assert_true(bound_decode(&f[2].type, s[2].lower).wide == -5);
    entries all = live(fx);
    for (size_t i = 0; i < 9; i++)
        assert_int_equal(value_compare(&f[i % 3].type, &all.items[i / 3].file.partition[i % 3], &tuples[i / 3][i % 3]),
                         0);
}

static void rewritten_entries_stay_intact_through_promotion(void **state) {
    fixture *fx = *state;
    fixture_create(fx, "a INT", "a");
    const datatype raw = {.kind = TYPE_BINARY};
    column_stats stats[] = {
        {77, &raw, -1, -1, -1, 9, {.bytes = {"?", 1}}, {.null = true}},
        {1, &(datatype){.kind = TYPE_INT}, 10, 0, -1, -1, {.integer = -3}, {.integer = -3}},
    };
    data_file foreign = {"/foreign",
                         .rows = 10,
                         .size_bytes = 99,
                         .partition = &(value){.integer = -3},
                         .stats = stats,
                         .nstats = 2,
                         .split_offsets = (int64_t[]){4, 50},
                         .nsplits = 2,
                         .sort_order_id = 3,
                         .format = "ORC",
                         .key_metadata = {"k", 1}};
    data_file files[] = {foreign, {"/other", .rows = 5, .partition = foreign.partition}};
    OK(fixture_commit(fx, (snapshot_change){.added = files, .nadded = 2}));
    int64_t first = fx->m->current->id;
    OK(metadata_set_schema(fx->m, &(schema){&(field){"a", 1, false, {.kind = TYPE_LONG}}, 1}, &err));
    OK(remove_file(fx, "/other", 1));

    entries all = live(fx);
    assert_int_equal(all.count, 1);
    const manifest_entry *e = all.items;
    assert_true(e->status == ENTRY_EXISTING && e->snapshot_id == first);
    assert_true(e->sequence_number == 1 && e->file_sequence_number == 1 && e->file.partition->integer == -3);
    assert_true(e->file.sort_order_id == 3 && e->file.split_offsets[1] == 50 && e->file.key_metadata.size == 1);
    assert_string_equal(e->file.format, "ORC");
    const column_stats *s = e->file.stats;
    assert_true(s[0].stored_bytes == 9 && span_equal(s[0].lower.bytes, span_of("?")) && s[0].upper.null);
    assert_true(s[1].type->kind == TYPE_LONG && s[1].lower.integer == -3 && s[1].nulls == 0 && s[1].nans == -1);
    assert_true(stated(fx, "deleted-records") == 5 && stated(fx, "total-records") == 10);
    assert_int_equal(manifests(fx).items[0].min_sequence_number, 1);
    REFUSED(remove_file(fx, "/other", 2), CALVE_ECONFLICT, "removed /other");
}

static void delete_files_conflict_or_go_with_their_data(void **state) {
    fixture *fx = *state;
    fixture_create(fx, "a INT", NULL);
    fixture_append(fx, (data_file){"/a", .rows = 1});
    fixture_append(fx, (data_file){"/b", .rows = 1});
    fixture_append(fx, (data_file){"/of-b", CONTENT_POSITION_DELETES, 1, .referenced_file = "/b"});
    REFUSED(remove_file(fx, "/b", 2), CALVE_ECONFLICT, "deleted rows");
    fixture_append(fx,
                   (data_file){"/equal", CONTENT_EQUALITY_DELETES, .equality_ids = &(int32_t){1}, .nequality_ids = 1});
    fixture_append(fx, (data_file){"/c", .rows = 1});
    REFUSED(remove_file(fx, "/a", 3), CALVE_ECONFLICT, "deleted rows");

    OK(remove_file(fx, "/b", 5));
    entries all = live(fx);
    assert_true(all.count == 3 && find(all, "/equal")->file.equality_ids[0] == 1);
    OK(remove_file(fx, "/a", 6));
    all = live(fx);
    assert_true(all.count == 1 && find(all, "/c") && stated(fx, "total-delete-files") == 0);
    OK(fixture_commit(fx, (snapshot_change){.remove_all = true}));
    assert_true(live(fx).count == 0 && stated(fx, "deleted-records") == 1);
}

static void a_draft_serves_a_later_attempt(void **state) {
    fixture *fx = *state;
    fixture_create(fx, "a INT", NULL);
    snapshot_change change = {42, "append", &(data_file){"/ours", .rows = 1}, .nadded = 1};
    snapshot_draft draft;
    OK(snapshot_stage(fx->m, &change, fixture_locations(fx), &fx->arena, &draft, &err));
    table_metadata *lost;
    OK(metadata_copy(fx->m, &lost, &err));
    OK(snapshot_apply(lost, &draft, fixture_locations(fx), &err));
    metadata_free(lost);
    fixture_append(fx, (data_file){"/rival", .rows = 1});
    OK(snapshot_apply(fx->m, &draft, fixture_locations(fx), &err));
    assert_int_equal(find(live(fx), "/ours")->sequence_number, 2);
    assert_int_equal(stated(fx, "total-records"), 2);
}

static void small_manifests_merge_and_large_ones_split(void **state) {
    fixture *fx = *state;
    fixture_create(fx, "a INT", NULL);
    for (int i = 1; i <= 100; i++) {
        fixture_append(fx, (data_file){arena_printf(&fx->arena, "/%d", i), .rows = i});
        assert_in_range(manifests(fx).count, 1, 16);
    }
    entries all = live(fx);
    assert_int_equal(all.count, 100);
    for (size_t i = 0; i < all.count; i++) assert_int_equal(all.items[i].sequence_number, all.items[i].file.rows);

    enum { MANY = 20000 };
    data_file *files = ARENA_NEW(&fx->arena, data_file, MANY);
    for (int i = 0; i < MANY; i++) files[i].location = arena_printf(&fx->arena, "/many/%d", i);
    size_t before = manifests(fx).count;
    OK(fixture_commit(fx, (snapshot_change){.added = files, .nadded = MANY}));
    assert_in_range(manifests(fx).count, before + 12, before + 20);
    assert_int_equal(live(fx).count, 100 + MANY);

    enum { LONG_NAMED = 1000 };
    for (int i = 0; i < LONG_NAMED; i++) files[i].location = arena_printf(&fx->arena, "/long/%02000d", i);
    before = manifests(fx).count;
    OK(metadata_set_property(fx->m, "commit.manifest.target-size-bytes", "1000", &err));
    OK(fixture_commit(fx, (snapshot_change){.added = files, .nadded = LONG_NAMED}));
    assert_true(manifests(fx).count >= before + 3);
}

static void a_manifest_cut_anywhere_is_an_error(void **state) {
    fixture *fx = *state;
    fixture_create(fx, "a INT", NULL);
    fixture_append(fx, (data_file){"/a", .rows = 1});
    manifest_file row = manifests(fx).items[0];
    entries all = {.fx = fx};
    file_visitor visitor = {.visit = keep_entry, .context = &all};
    for (off_t size = row.size_bytes - 1; size >= 0; size -= size > row.size_bytes - 100 ? 1 : 97) {
        assert_int_equal(truncate(row.location, size), 0);
        REFUSED(manifest_walk(fx->m, &row, &visitor, &err), CALVE_EDATA, row.location);
    }
}

static calve_status collect(void *set, reach_kind kind, const char *location, calve_error *fault) {
    (void)kind, (void)fault;
    assert_true(location_set_add(set, location));
    return CALVE_OK;
}

static bool is_named(const table_metadata *m, int64_t id) {
    for (size_t i = 0; i < m->nrefs; i++)
        if (m->refs[i].snapshot_id == id) return true;
    return false;
}

/* What expiry reports must be just what the table stops reaching. */
static void expire_some(fixture *fx, uint64_t *seed) {
    int64_t ids[4];
    size_t count = 0;
    for (size_t i = 0, n = 1 + fixture_random(seed, 4); i < n; i++) {
        uint32_t among = fixture_random(seed, 2) ? 1 : (uint32_t)fx->m->nsnapshots;
        int64_t id = fx->m->snapshots[fixture_random(seed, among)].id;
        if (!is_named(fx->m, id)) ids[count++] = id;
    }
    SCOPED(location_set_free) location_set before = {0}, dead = {0}, after = {0};
    OK(reach_all(fx->m, &(reach_visitor){collect, &before, false}, &err));
    OK(reach_expired(fx->m, ids, count, &(reach_visitor){collect, &dead, false}, &err));
    OK(metadata_remove_snapshots(fx->m, ids, count, &err));
    OK(reach_all(fx->m, &(reach_visitor){collect, &after, false}, &err));
    for (size_t i = 0; i < before.count; i++) {
        const char *location = before.members[i].location;
        assert_true(location_set_has(&dead, location) != location_set_has(&after, location));
    }
    assert_int_equal(before.count, dead.count + after.count);
}

/* Adds a file that is not live, perhaps one that was, or removes one that is. */
static void toggle_file(fixture *fx, uint64_t *seed) {
    entries all = live(fx);
    const char *location = arena_printf(&fx->arena, "/%u", fixture_random(seed, 60));
    bool was_live = find(all, location);
    if (was_live)
        OK(remove_file(fx, location, 0));
    else
        fixture_append(fx, (data_file){location, .rows = 1});
    entries now = live(fx);
    assert_int_equal(now.count, was_live ? all.count - 1 : all.count + 1);
    assert_true(!find(now, location) == was_live);
    assert_int_equal(stated(fx, "total-records"), now.count);
}

static void expiry_is_exact_through_rollbacks_and_tags(void **state) {
    fixture *fx = *state;
    fixture_create(fx, "a INT", NULL);
    uint64_t seed = 1;
    for (int step = 0; step < 90; step++) {
        toggle_file(fx, &seed);
        if (fixture_random(&seed, 20) == 0)
            OK(metadata_set_current(fx->m, fx->m->snapshots[fixture_random(&seed, (uint32_t)fx->m->nsnapshots)].id,
                                    &err));
        if (step % 40 == 20)
            fixture_tamper(fx, "\"refs\":{",
                           arena_printf(&fx->arena, "\"refs\":{\"t%d\":{\"type\":\"tag\",\"snapshot-id\":%" PRId64 "},",
                                        step, fx->m->current->id));
        if (fx->m->nsnapshots > 8) expire_some(fx, &seed);
    }
}

static void only_a_purge_passes_over_missing_files(void **state) {
    fixture *fx = *state;
    fixture_create(fx, "a INT", NULL);
    fixture_append(fx, (data_file){"/a", .rows = 1});
    fixture_append(fx, (data_file){"/b", .rows = 1});
    assert_int_equal(remove(fx->m->current->manifest_list), 0);
    SCOPED(location_set_free) location_set found = {0};
    const reach_visitor sweep = {collect, &found, false}, purge = {collect, &found, true};
    assert_int_equal(reach_expired(fx->m, &fx->m->snapshots->id, 1, &purge, &err), CALVE_ENOTFOUND);
    assert_int_equal(found.count, 0);
    assert_int_equal(reach_all(fx->m, &sweep, &err), CALVE_ENOTFOUND);
    OK(reach_all(fx->m, &purge, &err));
    assert_true(location_set_has(&found, "file:///a"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decimal_bounds_take_the_fewest_bytes),
        TABLE_TEST(summaries_are_exact),
        TABLE_TEST(rewritten_entries_stay_intact_through_promotion),
        TABLE_TEST(delete_files_conflict_or_go_with_their_data),
        TABLE_TEST(a_draft_serves_a_later_attempt),
        TABLE_TEST(small_manifests_merge_and_large_ones_split),
        TABLE_TEST(a_manifest_cut_anywhere_is_an_error),
        TABLE_TEST(expiry_is_exact_through_rollbacks_and_tags),
        TABLE_TEST(only_a_purge_passes_over_missing_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
