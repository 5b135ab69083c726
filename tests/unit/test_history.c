/* File history and retention, with other engines' changes made by editing the metadata behind Calve's back. */
#include "table_fixture.h"

#include <jansson.h>

static bool holds(const char *source) {
    table *t;
    TRANSACTION tx = begin_on("t", &t);
    const loaded_file *found;
    OK(history_find(t, &source, 1, &found, E));
    return found;
}

static int64_t current_id(void) {
    table *t;
    TRANSACTION tx = begin_on("t", &t);
    return table_view(t)->current->id;
}

static size_t count_snapshots(void) {
    table *t;
    TRANSACTION tx = begin_on("t", &t);
    return table_view(t)->nsnapshots;
}

static json_t *read_document(const char **path) {
    table *t;
    TRANSACTION tx = begin_on("t", &t);
    *path = TEXT("%s", storage_path(table_view(t)->file));
    return json_load_file(*path, 0, NULL);
}

static void write_document(json_t *document, const char *path) {
    assert_int_equal(json_dump_file(document, path, 0), 0);
    json_decref(document);
}

static void foreign_ref(const char *name, const char *type, int64_t id) {
    const char *path;
    json_t *document = read_document(&path);
    json_object_set_new(json_object_get(document, "refs"), name,
                        json_pack("{sIss}", "snapshot-id", (json_int_t)id, "type", type));
    if (strcmp(name, "main") == 0) json_object_set_new(document, "current-snapshot-id", json_integer(id));
    write_document(document, path);
}

/* Makes the newest snapshot look like another engine's, which leaves the properties as they were. */
static void foreign_append(void) {
    const char *path;
    json_t *before = read_document(&path);
    table *t;
    transaction *tx = begin_on("t", &t);
    OK(add_file(t, 1, NULL, E));
    finish(tx, CALVE_OK);
    json_t *document = read_document(&path), *snapshots = json_object_get(document, "snapshots");
    json_object_del(json_object_get(json_array_get(snapshots, json_array_size(snapshots) - 1), "summary"),
                    "calve.history.head");
    json_object_set(document, "properties", json_object_get(before, "properties"));
    json_decref(before);
    write_document(document, path);
}

static void history_agrees_with_a_model(void **state) {
    (void)state;
    enum { SOURCES = 2000 };
    static const char *locations[SOURCES];
    static const loaded_file *found[SOURCES];
    static int64_t model[SOURCES];
    for (size_t i = 0; i < SOURCES; i++) locations[i] = TEXT("/in/%zu.csv", i);
    keep_snapshots("t", "3");
    unsigned seed = 7;
    for (int64_t round = 1; round <= 150; round++) {
        table *t;
        transaction *tx = begin_on("t", &t);
        for (int n = rand_r(&seed) % (round % 40 == 1 ? 900 : 12); n >= 0; n--) {
            size_t i = (size_t)rand_r(&seed) % SOURCES;
            int64_t v = model[i] = round * 1000 + n;
            loaded_file record = {locations[i], (uint64_t)v, -v, v + 1, (uint128)v << 70 | 5, v + 2, "load", v + 3};
            OK(history_add(t, &record, 1, false, E));
        }
        if (round % 3) OK(add_file(t, 1, NULL, E));
        OK(history_find(t, locations, SOURCES, found, E));
        for (size_t i = 0; i < SOURCES; i++) {
            const loaded_file *r = found[i];
            int64_t v = model[i];
            assert_true(v ? r && r->size == (uint64_t)v && r->modified_ns == -v && r->changed_ns == v + 1 &&
                                r->hash == ((uint128)v << 70 | 5) && r->rows == v + 2 && r->loaded_at_us == v + 3
                          : !r);
        }
        OK(transaction_commit(tx, E));
        assert_int_equal(table_new_snapshot_id(t) != NO_SNAPSHOT, round % 3 != 0);
        transaction_end(tx);
    }
    assert_in_range(list(TEXT("%s/_calve", folder_of("t"))).count, 1, 12);
    assert_tidy();
}

static void only_the_same_source_conflicts(void **state) {
    (void)state;
    OK(load("t", "first"));
    table *t;
    transaction *same = begin_on("t", &t), *other = begin_on("t", &t), *forced = begin_on("t", &t);
    OK(add_file(t, 1, NULL, E));
    OK(add_record(forced, t, "a", true, E));
    OK(load_into(same, "t", "a", E));
    OK(load_into(other, "t", "b", E));
    OK(load("t", "a"));
    finish(same, CALVE_ECONFLICT);
    finish(other, CALVE_OK);
    finish(forced, CALVE_OK);
    assert_true(rows_in("t") == 4 && holds("first") && holds("a") && holds("b"));
    assert_tidy();
}

static void a_replaced_head_restarts_the_reader(void **state) {
    (void)state;
    table *t, *stale;
    transaction *tx = begin_on("t", &t);
    OK(add_record(tx, t, "empty", false, E));
    finish(tx, CALVE_OK);
    tx = begin_on("t", &stale);
    OK(load("t", "more"));
    EXPECT(CALVE_ECONFLICT, load_into(tx, "t", "empty", E));
    transaction_end(tx);
}

static void history_follows_truncation_and_going_back(void **state) {
    (void)state;
    OK(load("t", "a"));
    int64_t first = current_id();
    OK(load("t", "b"));
    table *t;
    transaction *tx = begin_on("t", &t);
    OK(table_truncate(t, E));
    OK(load_into(tx, "t", "b", E));
    finish(tx, CALVE_OK);
    assert_true(rows_in("t") == 1 && !holds("a") && holds("b"));
    tx = begin_on("t", &t);
    EXPECT(CALVE_ENOTFOUND, table_go_back(t, 42, E));
    OK(table_go_back(t, first, E));
    OK(load_into(tx, "t", "a", E));
    OK(load_into(tx, "t", "c", E));
    finish(tx, CALVE_OK);
    assert_true(rows_in("t") == 2 && holds("a") && !holds("b") && holds("c"));
    assert_tidy();
}

static void history_follows_another_engines_rollback(void **state) {
    (void)state;
    OK(load("t", "a"));
    foreign_append();
    int64_t theirs = current_id();
    assert_true(holds("a"));
    OK(load("t", "b"));
    int64_t newest = current_id();
    foreign_ref("main", "branch", theirs);
    assert_true(holds("a") && !holds("b"));
    foreign_append();
    assert_true(holds("a") && !holds("b"));
    OK(load("t", "c"));
    foreign_ref("main", "branch", newest);
    assert_true(holds("a") && holds("b") && !holds("c"));
}

static void keep_only_the_current_snapshot(void) {
    int64_t id = current_id();
    const char *path;
    json_t *document = read_document(&path), *snapshots = json_object_get(document, "snapshots");
    for (size_t i = json_array_size(snapshots); i--;)
        if (json_integer_value(json_object_get(json_array_get(snapshots, i), "snapshot-id")) != id)
            json_array_remove(snapshots, i);
    json_object_del(json_array_get(snapshots, 0), "parent-snapshot-id"); /* as PyIceberg does */
    write_document(document, path);
}

static void history_outlives_another_engines_expiry_or_says_that_it_is_lost(void **state) {
    (void)state;
    OK(load("t", "a"));
    foreign_append();
    int64_t theirs = current_id();
    keep_only_the_current_snapshot();
    assert_true(holds("a"));
    OK(load("t", "b"));
    foreign_ref("main", "branch", theirs);
    EXPECT(CALVE_EIO, load("t", "a"));
}

static void a_damaged_history_stops_the_load(void **state) {
    (void)state;
    OK(load("t", "a"));
    const char *folder = TEXT("%s/_calve", folder_of("t")), *path = TEXT("%s/%s", folder, list(folder).items[0]);
    SCOPED(buffer_free) buffer bytes = {0};
    OK(storage_read_all(path, &bytes, E));
    for (size_t i = 0; i < 2 * bytes.size; i++) {
        size_t at = i / 2;
        bytes.data[at] ^= 1;
        OK(storage_remove(path, E));
        OK(storage_write(path, 0, (span){bytes.data, i % 2 ? bytes.size : at}, E));
        bytes.data[at] ^= 1;
        EXPECT(CALVE_EIO, load("t", "a"));
    }
    OK(storage_remove(path, E));
    EXPECT(CALVE_EIO, load("t", "b"));
    assert_non_null(strstr(error.text, "calve.history.head"));
    set_property("t", "calve.history.head", NULL);
    OK(load("t", "b"));
    assert_true(rows_in("t") == 2 && holds("b"));
}

static void a_large_run_is_searched_in_passing_and_still_checked(void **state) {
    (void)state;
    enum { RECORDS = 1500 };
    static loaded_file records[RECORDS];
    OK(load("t", "first"));
    table *t;
    transaction *tx = begin_on("t", &t);
    for (int i = 0; i < RECORDS; i++) /* one is longer than what is read at a time */
        records[i] = (loaded_file){TEXT("/%04d%*s", i, i == 700 ? 70000 : i % 90, ""), .rows = i, .load_id = "id"};
    OK(history_add(t, records, RECORDS, false, E));
    finish(tx, CALVE_OK);

    tx = begin_on("t", &t);
    for (int start = 0; start < RECORDS; start += 100) {
        const char *locations[102] = {"/absent", records[start].location};
        const loaded_file *found[102];
        for (int i = 2; i < 102; i++) locations[i] = records[start + 101 - i].location;
        OK(history_find(t, locations, 102, found, E));
        assert_true(!found[0] && found[1]->rows == start);
        for (int i = 2; i < 102; i++) assert_int_equal(found[i]->rows, start + 101 - i);
    }
    const char *head = property_find(table_view(t)->properties, "calve.history.head");
    FILE *f = fopen(TEXT("%s/_calve/%s-%s.history", folder_of("t"), table_view(t)->uuid, head), "r+");
    assert_true(fseek(f, -40, SEEK_END) == 0 && fputc('!', f) == '!' && fclose(f) == 0);
    assert_int_equal(history_find(t, &records->location, 1, &(const loaded_file *){0}, E), CALVE_EIO);
    transaction_end(tx);
}

static void defaults_keep_metadata_small_and_history_whole(void **state) {
    (void)state;
    load_many("t", 0, 130);
    load_many("t", 0, 130);
    assert_true(rows_in("t") == 130 && count_snapshots() == 100);
    text_list names = list(TEXT("%s/metadata", folder_of("t")));
    size_t metadata_files = 0;
    for (size_t i = 0; i < names.count; i++) metadata_files += strstr(names.items[i], ".metadata.json") != NULL;
    assert_int_equal(metadata_files, 10);
    assert_tidy();
}

static void truncate_table(void) {
    table *t;
    transaction *tx = begin_on("t", &t);
    OK(table_truncate(t, E));
    finish(tx, CALVE_OK);
}

static void expiry_spares_tags_and_readers(void **state) {
    (void)state;
    keep_snapshots("t", "2");
    OK(load("t", "tagged"));
    foreign_ref("audit", "tag", current_id());
    truncate_table();
    load_many("t", 0, 2);
    table *t;
    transaction *reader = begin_on("t", &t);
    truncate_table();
    load_many("t", 0, 4);
    assert_true(count_snapshots() == 4 && rows_seen(t) == 2);
    transaction_end(reader);
    OK(load("t", "last"));
    assert_true(count_snapshots() == 3 && list(TEXT("%s/data", folder_of("t"))).count == 6);
    assert_tidy();
}

static void expiry_follows_the_properties(void **state) {
    (void)state;
    load_many("t", 0, 14);
    set_property("t", "gc.enabled", "false");
    usleep(2000);
    set_property("t", "history.expire.max-snapshot-age-ms", "0");
    set_property("t", "calve.expire.max-snapshots", NULL);
    set_property("t", "gc.enabled", NULL);
    assert_int_equal(count_snapshots(), 14);
    set_property("t", "calve.expire.max-snapshots", "100");
    assert_int_equal(count_snapshots(), 10);
    assert_tidy();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(history_agrees_with_a_model),
        TEST(only_the_same_source_conflicts),
        TEST(a_replaced_head_restarts_the_reader),
        TEST(history_follows_truncation_and_going_back),
        TEST(history_follows_another_engines_rollback),
        TEST(history_outlives_another_engines_expiry_or_says_that_it_is_lost),
        TEST(a_damaged_history_stops_the_load),
        TEST(a_large_run_is_searched_in_passing_and_still_checked),
        TEST(defaults_keep_metadata_small_and_history_whole),
        TEST(expiry_spares_tags_and_readers),
        TEST(expiry_follows_the_properties),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
