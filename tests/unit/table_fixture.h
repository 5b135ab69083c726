/* table_fixture.h: a scratch warehouse, and loads whose data files hold no real rows. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/text_list.h"
#include "iceberg/reach.h"
#include "storage/storage.h"
#include "table/background.h"
#include "table/history.h"
#include "table/table.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static calve_error error;
static calve_error *const E = &error;
static arena scratch;
static char sandbox[64];
static const char *root;
static warehouse *house;

#define EXPECT(code, call)                                                                                             \
    do {                                                                                                               \
        calve_status got_ = (call);                                                                                    \
        if (got_ != (code)) fail_msg("%s gave %d: %s", #call, got_, got_ ? error.text : "");                           \
    } while (0)
#define OK(call) EXPECT(CALVE_OK, call)
#define TEXT(...) arena_printf(&scratch, __VA_ARGS__)
#define NAME(name) ((qualified_name){DEFAULT_SCHEMA, name})
#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

static inline int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *at) {
    (void)about, (void)kind, (void)at;
    return remove(path);
}

static inline void remove_tree(const char *path) { nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS); }
static inline bool exists(const char *location) { return access(storage_path(location), F_OK) == 0; }

/* In memory where possible: these tests sync thousands of times. */
static inline int set_up(void **state) {
    (void)state;
    snprintf(sandbox, sizeof sandbox, "%s/calve-test-XXXXXX", access("/dev/shm", W_OK) ? "/tmp" : "/dev/shm");
    assert_non_null(mkdtemp(sandbox));
    root = TEXT("%s/warehouse", sandbox);
    OK(warehouse_open(root, NULL, &house, E));
    return 0;
}

static inline void close_house(void) {
    warehouse_close(house);
    house = NULL;
}

static inline void open_house(const char *folder) {
    close_house();
    OK(warehouse_open(folder, NULL, &house, E));
}

static inline int tear_down(void **state) {
    (void)state;
    close_house();
    remove_tree(sandbox);
    arena_free(&scratch);
    return 0;
}

static field columns[] = {{"id", 1, false, {.kind = TYPE_LONG}}, {"note", 2, false, {.kind = TYPE_STRING}}};
static const schema ONE_COLUMN = {columns, 1};
static table_definition definition = {.schema = &ONE_COLUMN};

static inline void end_transaction(transaction **tx) { transaction_end(*tx); }
/* Declares one that ends with its scope. */
#define TRANSACTION SCOPED(end_transaction) __attribute__((unused)) transaction *

static inline calve_status add_file(table *t, int64_t rows, const char **location, calve_error *err) {
    data_file f = {.rows = rows, .size_bytes = 4};
    TRY(table_new_file(t, &f.location, err));
    TRY(storage_write(f.location, 0, span_of("rows"), err));
    if (location) *location = f.location;
    return table_append(t, &f, 1, err);
}

static inline calve_status add_record(transaction *tx, table *t, const char *source, bool forced, calve_error *err) {
    return history_add(t, &(loaded_file){.location = source, .load_id = transaction_id(tx)}, 1, forced, err);
}

static inline calve_status open_or_create(transaction *tx, const char *name, table **t, calve_error *err) {
    calve_status status = transaction_open_table(tx, NAME(name), t, err);
    return status == CALVE_ENOTFOUND ? transaction_create_table(tx, NAME(name), &definition, t, err) : status;
}

/* Adds one row, unless the table already holds this source. */
static inline calve_status load_into(transaction *tx, const char *name, const char *source, calve_error *err) {
    table *t;
    const loaded_file *found;
    TRY(open_or_create(tx, name, &t, err));
    TRY(history_find(t, &source, 1, &found, err));
    if (found) return CALVE_OK;
    TRY(add_file(t, 1, NULL, err));
    return add_record(tx, t, source, false, err);
}

static inline calve_status load(const char *name, const char *source) {
    TRANSACTION tx = NULL;
    TRY(transaction_begin(house, &tx, E));
    TRY(load_into(tx, name, source, E));
    return transaction_commit(tx, E);
}

static inline void load_many(const char *name, int first, int count) {
    for (int i = first; i < first + count; i++) OK(load(name, TEXT("source %d", i)));
}

static inline transaction *begin_on(const char *name, table **t) {
    transaction *tx;
    OK(transaction_begin(house, &tx, E));
    OK(open_or_create(tx, name, t, E));
    return tx;
}

static inline void finish(transaction *tx, calve_status expected) {
    EXPECT(expected, transaction_commit(tx, E));
    transaction_end(tx);
}

static inline void set_property(const char *name, const char *key, const char *text) {
    table *t;
    transaction *tx = begin_on(name, &t);
    OK(table_set_property(t, key, text, E));
    finish(tx, CALVE_OK);
}

static inline void keep_snapshots(const char *name, const char *count) {
    set_property(name, "history.expire.min-snapshots-to-keep", "1");
    set_property(name, "calve.expire.max-snapshots", count);
}

static inline calve_status count_rows(void *rows, manifest_entry *entry, calve_error *err) {
    (void)err;
    assert_true(exists(entry->file.location));
    *(int64_t *)rows += entry->file.rows;
    return CALVE_OK;
}

static inline int64_t rows_seen(const table *t) {
    int64_t rows = 0;
    OK(table_walk(t, &(file_visitor){.visit = count_rows, .context = &rows}, E));
    return rows;
}

/* -1 where there is no such table. */
static inline int64_t rows_in(const char *name) {
    TRANSACTION tx = NULL;
    table *t;
    OK(transaction_begin(house, &tx, E));
    calve_status status = transaction_open_table(tx, NAME(name), &t, E);
    if (status == CALVE_ENOTFOUND) return -1;
    OK(status);
    return rows_seen(t);
}

static inline const char *folder_of(const char *name) {
    table *t;
    TRANSACTION tx = begin_on(name, &t);
    return TEXT("%s", storage_path(table_view(t)->location));
}

static inline text_list list(const char *folder) {
    text_list names;
    OK(storage_list(folder, &scratch, &names, E));
    text_list_sort(names);
    return names;
}

static text_list expected_paths;

static inline void expect_path(const char *path) {
    if (!exists(path)) fail_msg("%s is missing", path);
    assert_true(text_list_add(&expected_paths, &scratch, TEXT("%s", storage_path(path))));
}

static inline calve_status expect_reached(void *context, reach_kind kind, const char *location, calve_error *err) {
    (void)context, (void)kind, (void)err;
    expect_path(location);
    return CALVE_OK;
}

/* Follows the chain by the published layout of a history file. */
static inline void expect_history(const table_metadata *m, property_list with_head) {
    for (const char *head = property_find(with_head, "calve.history.head"); head && strcmp(head, "none") != 0;) {
        const char *location = TEXT("%s/_calve/%s-%s.history", m->location, m->uuid, head);
        expect_path(location);
        SCOPED(buffer_free) buffer bytes = {0};
        OK(storage_read_all(location, &bytes, E));
        head = TEXT("%s", bytes.data + 24);
    }
}

static inline int check_entry(const char *path, const struct stat *about, int kind, struct FTW *at) {
    (void)about;
    if (at->level == 0 || strncmp(path + at->base, "catalog.", 8) == 0) return 0;
    if (kind == FTW_D && at->level > 1 && at->level < 4 && list(path).count == 0)
        fail_msg("the folder %s is left over", path);
    if (kind != FTW_D && !text_list_has(expected_paths, path)) fail_msg("%s is left over", path);
    return 0;
}

/* The sandbox holds exactly the files that the tables need, and the ledger is empty. */
static inline void assert_tidy(void) {
    background_finish(house);
    expected_paths = (text_list){0};
    name_list names;
    OK(warehouse_list_tables(house, NULL, &scratch, &names, E));
    for (size_t i = 0; i < names.count; i++) {
        TRANSACTION tx = NULL;
        table *t;
        OK(transaction_begin(house, &tx, E));
        OK(transaction_open_table(tx, names.items[i], &t, E));
        const table_metadata *m = table_view(t);
        OK(reach_all(m, &(reach_visitor){.visit = expect_reached}, E));
        expect_history(m, m->properties);
        for (size_t s = 0; s < m->nsnapshots; s++) expect_history(m, m->snapshots[s].summary);
    }
    text_list_sort(expected_paths);
    assert_int_equal(nftw(sandbox, check_entry, 16, FTW_PHYS), 0);
    recovery_report report;
    OK(warehouse_recover(house, &scratch, &report, E));
    assert_int_equal(report.nsettled + report.live_writers, 0);
}
