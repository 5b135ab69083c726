/* Transactions, their conflicts, and the warehouse around them. */
#include "table_fixture.h"

#include "base/threads.h"

#include <sqlite3.h>

static void sql(const char *text) {
    sqlite3 *db;
    assert_int_equal(sqlite3_open(TEXT("%s/catalog.db", root), &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, text, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
}

static void reads_and_dry_runs_create_nothing(void **state) {
    (void)state;
    assert_int_equal(rows_in("t"), -1);
    table *t;
    transaction_end(begin_on("t", &t));
    transaction *tx;
    OK(transaction_begin(house, &tx, E));
    finish(tx, CALVE_OK);
    assert_tidy();
    assert_false(exists(root));
}

static void a_failed_first_load_leaves_no_folder(void **state) {
    (void)state;
    const char *places[] = {NULL, TEXT("%s/else/where", sandbox)};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        transaction *tx;
        table *t;
        OK(transaction_begin(house, &tx, E));
        OK(transaction_create_table(tx, NAME("t"), &(table_definition){.schema = &ONE_COLUMN, .location = places[i]},
                                    &t, E));
        OK(add_file(t, 1, NULL, E));
        transaction_end(tx);
    }
    close_house();
    assert_int_equal(list(sandbox).count, 1);
    assert_int_equal(list(root).count, 3);
}

static void tables_change_together_and_only_at_commit(void **state) {
    (void)state;
    OK(load("a", "first"));
    table *a, *b;
    transaction *tx = begin_on("a", &a);
    OK(open_or_create(tx, "b", &b, E));
    OK(add_file(a, 10, NULL, E));
    OK(add_file(a, 100, NULL, E));
    OK(add_file(b, 5, NULL, E));
    assert_int_equal(rows_seen(a), 111);
    assert_int_equal(rows_in("a"), 1);
    assert_int_equal(rows_in("b"), -1);
    OK(transaction_commit(tx, E));
    table *after;
    TRANSACTION reader = begin_on("a", &after);
    assert_int_equal(table_view(after)->nsnapshots, 2);
    assert_int_equal(table_view(after)->current->id, table_new_snapshot_id(a));
    transaction_end(tx);
    assert_int_equal(rows_seen(after), 111);
    assert_int_equal(rows_in("b"), 5);
    assert_tidy();
}

static void names_are_only_text(void **state) {
    (void)state;
    const qualified_name names[] = {{"..", "../../x"}, {"catalog.db", "a'; DROP TABLE x; --"}, {"/", "ü #?%\n"}};
    transaction *tx;
    table *t;
    OK(transaction_begin(house, &tx, E));
    EXPECT(CALVE_EUSAGE, transaction_create_table(tx, NAME("\xff"), &definition, &t, E));
    EXPECT(CALVE_EUSAGE, transaction_create_table(tx, NAME(""), &definition, &t, E));
    EXPECT(CALVE_EUSAGE, transaction_create_table(tx, NAME(TEXT("%0256d", 0)), &definition, &t, E));
    OK(transaction_create_table(tx, NAME(TEXT("%0255d", 0)), &definition, &t, E));
    for (size_t i = 0; i < COUNT_OF(names); i++) OK(transaction_create_table(tx, names[i], &definition, &t, E));
    finish(tx, CALVE_OK);
    name_list found;
    OK(warehouse_list_tables(house, "/", &scratch, &found, E));
    assert_true(found.count == 1 && name_equal(found.items[0], names[2]));
    assert_int_equal(list(sandbox).count, 1);
    assert_tidy();
}

static void a_savepoint_discards_only_what_followed(void **state) {
    (void)state;
    table *t, *other;
    transaction *tx = begin_on("t", &t);
    OK(add_file(t, 1, NULL, E));
    savepoint point = transaction_savepoint(tx);
    const char *discarded = NULL, *view;
    OK(table_truncate(t, E));
    OK(add_file(t, 10, &discarded, E));
    OK(table_set_schema(t, &(schema){columns, 2}, E));
    OK(open_or_create(tx, "other", &other, E));
    OK(add_file(other, 1, NULL, E));
    OK(transaction_put_object(tx, "VIEW", NAME("v"), "text", E));
    assert_true(rows_seen(t) == 10 && table_view(t)->schema.count == 2);
    OK(transaction_rollback_to(tx, point, E));
    assert_true(rows_seen(t) == 1 && table_view(t)->schema.count == 1 && !exists(discarded));
    EXPECT(CALVE_ENOTFOUND, transaction_open_table(tx, NAME("other"), &other, E));
    OK(transaction_get_object(tx, "VIEW", NAME("v"), &view, E));
    assert_null(view);
    OK(add_file(t, 100, NULL, E));
    finish(tx, CALVE_OK);
    assert_int_equal(rows_in("t"), 101);
    assert_tidy();
}

static void files_that_the_table_does_not_gain_are_removed(void **state) {
    (void)state;
    table *t;
    transaction *tx = begin_on("t", &t);
    const char *replaced = NULL, *abandoned;
    OK(add_file(t, 1, &replaced, E));
    OK(table_new_file(t, &abandoned, E));
    OK(storage_write(abandoned, 0, span_of("half"), E));
    OK(table_remove(t, &replaced, 1, E));
    OK(add_file(t, 10, NULL, E));
    EXPECT(CALVE_EUSAGE, table_append(t, &(data_file){.location = "/elsewhere.parquet"}, 1, E));
    assert_int_equal(rows_seen(t), 10);
    finish(tx, CALVE_OK);
    assert_int_equal(rows_in("t"), 10);
    assert_tidy();
}

static calve_status write_one(void *t, unsigned worker, size_t index, calve_error *err) {
    (void)worker, (void)index;
    const char *location;
    TRY(table_new_file(t, &location, err));
    return storage_write(location, 0, span_of("rows"), err);
}

static void threads_name_files_at_once(void **state) {
    (void)state;
    table *t;
    transaction *tx = begin_on("t", &t);
    OK(threads_for(8, 200, write_one, t, E));
    assert_int_equal(list(TEXT("%s/data", table_view(t)->location)).count, 200);
    transaction_end(tx);
    assert_tidy();
}

static const char *commit_one_file(void) {
    table *t;
    const char *location = NULL;
    transaction *tx = begin_on("t", &t);
    OK(add_file(t, 1, &location, E));
    location = TEXT("%s", location);
    finish(tx, CALVE_OK);
    return location;
}

static void rewrites_recheck_their_files_and_what_they_read(void **state) {
    (void)state;
    const char *first = commit_one_file();
    table *t, *loser_table, *reader_table, *target;
    transaction *winner = begin_on("t", &t), *loser = begin_on("t", &loser_table),
                *reader = begin_on("t", &reader_table);
    OK(table_remove(t, &first, 1, E));
    OK(add_file(t, 10, NULL, E));
    OK(table_remove(loser_table, &first, 1, E));
    OK(add_file(loser_table, 100, NULL, E));
    OK(table_rely_on_rows(reader_table, E));
    OK(load_into(reader, "copy", "x", E));
    commit_one_file();
    finish(reader, CALVE_ECONFLICT);
    finish(winner, CALVE_OK);
    finish(loser, CALVE_ECONFLICT);
    assert_true(rows_in("t") == 11 && rows_in("copy") == -1);
    transaction *undisturbed = begin_on("t", &target);
    OK(table_rely_on_rows(target, E));
    OK(add_file(target, 1, NULL, E));
    set_property("t", "comment", "no rows changed");
    finish(undisturbed, CALVE_OK);
    assert_tidy();
}

static void an_append_rechecks_the_table(void **state) {
    (void)state;
    for (int kind = 0; kind < 4; kind++) {
        const char *name = TEXT("t%d", kind);
        OK(load(name, "first"));
        table *t, *other;
        transaction *tx = begin_on(name, &t), *rival = begin_on(name, &other);
        if (kind == 0) OK(table_set_schema(other, &(schema){columns, 2}, E));
        if (kind == 1) OK(table_set_property(other, "calve.constraint", "id > 0", E));
        if (kind == 2) OK(table_rename(other, NAME("renamed"), E));
        if (kind == 3) OK(table_drop(other, true, E));
        if (kind == 3) OK(open_or_create(rival, name, &other, E));
        finish(rival, CALVE_OK);
        OK(add_file(t, 1, NULL, E));
        finish(tx, CALVE_ECONFLICT);
        if (kind == 3) OK(warehouse_recover(house, &scratch, &(recovery_report){0}, E)); /* the purge waited for tx */
        assert_tidy();
    }
}

static void only_one_of_two_first_loads_creates_the_table(void **state) {
    (void)state;
    table *t;
    transaction *tx = begin_on("t", &t);
    OK(add_file(t, 10, NULL, E));
    OK(load("t", "first"));
    finish(tx, CALVE_ECONFLICT);
    assert_int_equal(rows_in("t"), 1);
    assert_tidy();
}

static void two_tables_swap_names(void **state) {
    (void)state;
    load_many("a", 0, 1);
    load_many("b", 0, 2);
    table *a, *b;
    transaction *tx = begin_on("a", &a);
    OK(open_or_create(tx, "b", &b, E));
    EXPECT(CALVE_ECONFLICT, table_rename(a, NAME("b"), E));
    OK(table_rename(a, NAME("spare"), E));
    OK(table_rename(b, NAME("a"), E));
    OK(table_rename(a, NAME("b"), E));
    OK(add_file(a, 10, NULL, E));
    finish(tx, CALVE_OK);
    assert_true(rows_in("a") == 2 && rows_in("b") == 11 && rows_in("spare") == -1);
    assert_tidy();
}

static void drop(const char *name, bool purge, calve_status expected) {
    table *t;
    transaction *tx = begin_on(name, &t);
    OK(table_drop(t, purge, E));
    finish(tx, expected);
}

static void a_drop_waits_for_writers_and_purges_only_if_asked(void **state) {
    (void)state;
    load_many("t", 0, 2);
    table *t;
    transaction *writer = begin_on("t", &t);
    OK(add_file(t, 1, NULL, E));
    drop("t", true, CALVE_ECONFLICT);
    finish(writer, CALVE_OK);
    drop("t", true, CALVE_OK);
    assert_false(exists(TEXT("%s/main", root)));
    const char *kept = commit_one_file();
    drop("t", false, CALVE_OK);
    assert_true(rows_in("t") == -1 && exists(kept));
}

static void a_purge_spares_what_shares_the_location(void **state) {
    (void)state;
    const char *users = TEXT("%s/lake/data/source.csv", sandbox);
    OK(storage_write(users, 0, span_of("1"), E));
    definition.location = TEXT("%s/lake/", sandbox);
    load_many("a", 0, 3);
    load_many("b", 0, 3);
    definition.location = NULL;
    drop("a", true, CALVE_OK);
    assert_int_equal(rows_in("b"), 3);
    assert_int_equal(unlink(users), 0);
    assert_tidy();
}

static void objects_commit_with_the_tables(void **state) {
    (void)state;
    table *t;
    transaction *tx = begin_on("t", &t), *rival, *next;
    OK(transaction_put_object(tx, "VIEW", NAME("b"), "old", E));
    OK(transaction_put_object(tx, "VIEW", NAME("b"), "new", E));
    OK(transaction_put_object(tx, "VIEW", NAME("c"), "", E));
    OK(transaction_put_object(tx, "DIRECTORY", NAME("b"), "other kind", E));
    rival = begin_on("never", &t);
    OK(transaction_put_object(rival, "VIEW", NAME("b"), "late", E));
    finish(tx, CALVE_OK);
    finish(rival, CALVE_ECONFLICT);
    assert_int_equal(rows_in("never"), -1);
    OK(transaction_begin(house, &next, E));
    const char *text;
    OK(transaction_get_object(next, "VIEW", NAME("b"), &text, E));
    assert_string_equal(text, "new");
    OK(transaction_put_object(next, "VIEW", NAME("c"), NULL, E));
    OK(transaction_put_object(next, "VIEW", NAME("a"), "first", E));
    for (int committed = 0; committed < 2; committed++) {
        name_list names;
        OK(transaction_list_objects(next, "VIEW", "main", &scratch, &names, E));
        assert_true(names.count == 2 && name_equal(names.items[0], NAME("a")) && name_equal(names.items[1], NAME("b")));
        finish(next, CALVE_OK);
        if (!committed) OK(transaction_begin(house, &next, E));
    }
    assert_tidy();
}

static void a_newer_format_is_refused(void **state) {
    (void)state;
    OK(load("t", "first"));
    close_house();
    sql("PRAGMA user_version = 2");
    EXPECT(CALVE_EUSAGE, warehouse_open(root, NULL, &house, E));
    assert_non_null(strstr(error.text, "upgrade Calve"));
}

static void an_older_sql_catalog_is_adopted(void **state) {
    (void)state;
    OK(storage_make_folder(root, E));
    sql("CREATE TABLE iceberg_tables (catalog_name, table_namespace, table_name, metadata_location, "
        "previous_metadata_location, PRIMARY KEY (catalog_name, table_namespace, table_name))");
    assert_int_equal(rows_in("t"), -1);
    load_many("t", 0, 2);
    assert_int_equal(rows_in("t"), 2);
}

static void a_copy_changes_nothing_outside_itself(void **state) {
    (void)state;
    OK(load("t", "first"));
    table *t, *outside;
    transaction *writer = begin_on("t", &t);
    OK(add_file(t, 1, NULL, E));
    OK(transaction_create_table(writer, NAME("outside"),
                                &(table_definition){.schema = &ONE_COLUMN, .location = TEXT("%s/lake", sandbox)},
                                &outside, E));
    OK(add_file(outside, 1, NULL, E));
    const char *copy = TEXT("%s/copy", sandbox);
    assert_int_equal(system(TEXT("cp -r %s %s", root, copy)), 0);
    warehouse *original = house;
    OK(warehouse_open(copy, NULL, &house, E));
    assert_int_equal(rows_in("t"), 1);
    EXPECT(CALVE_EUSAGE, load("t", "second"));
    OK(load("own", "first"));
    drop("t", true, CALVE_OK);
    close_house();
    remove_tree(copy);
    house = original;
    finish(writer, CALVE_OK);
    assert_true(rows_in("t") == 2 && rows_in("outside") == 1);
    assert_tidy();
}

static void another_warehouses_tables_are_left_to_it(void **state) {
    (void)state;
    OK(load("t", "first"));
    definition.location = folder_of("t");
    open_house(TEXT("%s/second", sandbox));
    calve_status status = load("t", "first");
    definition.location = NULL;
    EXPECT(CALVE_EUSAGE, status);
}

static void a_read_only_warehouse_can_be_read(void **state) {
    (void)state;
    OK(load("t", "first"));
    close_house();
    assert_int_equal(system(TEXT("chmod -R a+rX,a-w %s", sandbox)), 0);
    if (!fork()) {
        if (getuid() == 0 && setuid(65534)) _exit(2); /* permissions do not bind root */
        open_house(root);
        _exit(rows_in("t") == 1 && load("t", "first") == CALVE_OK && load("t", "second") == CALVE_EIO ? 0 : 1);
    }
    int status;
    wait(&status);
    assert_int_equal(system(TEXT("chmod -R u+w %s", sandbox)), 0);
    assert_int_equal(status, 0);
}

static void a_moved_warehouse_works_through_a_link(void **state) {
    (void)state;
    keep_snapshots("t", "2");
    load_many("t", 0, 3);
    close_house();
    const char *moved = TEXT("%s/moved", sandbox);
    assert_int_equal(rename(root, moved), 0);
    open_house(moved);
    EXPECT(CALVE_EIO, load("t", "more"));
    assert_non_null(strstr(error.text, "symbolic link"));
    assert_int_equal(symlink(moved, root), 0);
    load_many("t", 3, 12);
    close_house();
    assert_true(unlink(root) == 0 && rename(moved, root) == 0);
    open_house(root);
    assert_int_equal(rows_in("t"), 15);
    assert_tidy();
}

/* Each source is offered by two processes, and neither the warehouse nor the table exists yet. */
static void racing_processes_load_each_source_once(void **state) {
    (void)state;
    enum { PROCESSES = 64, SOURCES_EACH = 4 };
    close_house();
    for (int p = 0; p < PROCESSES; p++) {
        if (fork()) continue;
        calve_status status = warehouse_open(root, NULL, &house, E);
        for (int i = 0; i < SOURCES_EACH && status == CALVE_OK; i++) {
            do status = load("t", TEXT("%d of %d", i, p / 2));
            while (status == CALVE_ECONFLICT);
        }
        if (status != CALVE_OK) fprintf(stderr, "%s\n", error.text);
        close_house();
        _exit((int)status);
    }
    int failures = 0;
    for (int status; wait(&status) > 0;) failures += status != 0;
    assert_int_equal(failures, 0);
    open_house(root);
    assert_int_equal(rows_in("t"), PROCESSES / 2 * SOURCES_EACH);
    assert_tidy();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(reads_and_dry_runs_create_nothing),
        TEST(a_failed_first_load_leaves_no_folder),
        TEST(tables_change_together_and_only_at_commit),
        TEST(names_are_only_text),
        TEST(a_savepoint_discards_only_what_followed),
        TEST(files_that_the_table_does_not_gain_are_removed),
        TEST(threads_name_files_at_once),
        TEST(rewrites_recheck_their_files_and_what_they_read),
        TEST(an_append_rechecks_the_table),
        TEST(only_one_of_two_first_loads_creates_the_table),
        TEST(two_tables_swap_names),
        TEST(a_drop_waits_for_writers_and_purges_only_if_asked),
        TEST(a_purge_spares_what_shares_the_location),
        TEST(objects_commit_with_the_tables),
        TEST(a_newer_format_is_refused),
        TEST(an_older_sql_catalog_is_adopted),
        TEST(a_copy_changes_nothing_outside_itself),
        TEST(another_warehouses_tables_are_left_to_it),
        TEST(a_read_only_warehouse_can_be_read),
        TEST(a_moved_warehouse_works_through_a_link),
        TEST(racing_processes_load_each_source_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
