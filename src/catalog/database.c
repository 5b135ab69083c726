/* database.c: the SQLite connection: creating the file, its format version, waiting for other writers, transactions. */
#include "catalog/database.h"

#include "base/clock.h"
#include "base/random.h"
#include "catalog/forks.h"
#include "catalog/locks.h"
#include "storage/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <unistd.h>

#define RESERVE_FILE "catalog.reserve"
#define RESERVE_BYTES (256 * KIB)
#define FORMAT_VERSION 1
#define TEXT_OF_(number) #number
#define TEXT_OF(number) TEXT_OF_(number)

enum { WAIT_LIMIT_SECONDS = 600, WAIT_BEFORE_CANCEL_SECONDS = 1, LONGEST_NAP_US = 20000 };

/* The first two tables are those of Iceberg's SQL catalog. */
static const char LAYOUT[] =
    "CREATE TABLE IF NOT EXISTS iceberg_tables ("
    "catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL, "
    "metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5), "
    "PRIMARY KEY (catalog_name, table_namespace, table_name));"
    "CREATE TABLE IF NOT EXISTS iceberg_namespace_properties ("
    "catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255) NOT NULL, "
    "property_value VARCHAR(1000), PRIMARY KEY (catalog_name, namespace, property_key));"
    "CREATE TABLE calve_warehouse (home TEXT NOT NULL);"
    "CREATE TABLE calve_objects (kind TEXT, schema_name TEXT, name TEXT, definition TEXT NOT NULL, "
    "PRIMARY KEY (kind, schema_name, name)) WITHOUT ROWID;"
    "CREATE TABLE calve_ledger (transaction_id TEXT NOT NULL, table_uuid TEXT NOT NULL, schema_name TEXT NOT NULL, "
    "table_name TEXT NOT NULL, folder TEXT NOT NULL, own_levels INTEGER NOT NULL, state TEXT NOT NULL, "
    "files TEXT NOT NULL DEFAULT '', fences INTEGER NOT NULL DEFAULT 0, "
    "started TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP);"
    "PRAGMA user_version = " TEXT_OF(FORMAT_VERSION);

struct catalog {
    arena memory;
    const char *folder, *path, *reserve, *home;
    const atomic_bool *canceled;
    sqlite3 *db; /* NULL while there is no file */
    forks_entry for_forks;
    db_contents contents;
    commit_mode mode;
    bool frozen;    /* opened without locks, so the connection must not outlast a statement */
    bool disk_full; /* was the cause of the latest failure */
    double waiting_since;
};

static bool is_canceled(const catalog *c) { return c->canceled && atomic_load(c->canceled); }

/* SQLite's own handler naps for up to 100 ms, which lets newcomers overtake those who wait. */
static int wait_for_writer(void *context, int naps) {
    catalog *c = context;
    if (naps == 0) c->waiting_since = clock_steady_seconds();
    double waited = clock_steady_seconds() - c->waiting_since;
    if (waited > (is_canceled(c) ? WAIT_BEFORE_CANCEL_SECONDS : WAIT_LIMIT_SECONDS)) return false;
    uint32_t chance;
    random_bytes(&chance, sizeof chance);
    usleep(100 + chance % (uint32_t)MIN(500 * (int64_t)(naps + 1), LONGEST_NAP_US));
    return true;
}

static calve_status check(catalog *c, int result, calve_error *err) {
    switch (result) {
    case SQLITE_OK:
    case SQLITE_DONE: return CALVE_OK;
    case SQLITE_NOMEM: return error_no_memory(err);
    case SQLITE_CONSTRAINT: return error_set(err, CALVE_ECONFLICT, "%s: %s", c->path, sqlite3_errmsg(c->db));
    case SQLITE_BUSY:
        if (is_canceled(c)) return error_set(err, CALVE_ECANCELED, "canceled while waiting for %s", c->path);
        return error_set(err, CALVE_EIO, "%s stays locked by another program; end that program and try again", c->path);
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN: errno = sqlite3_system_errno(c->db); break;
    default: errno = 0;
    }
    c->disk_full = result == SQLITE_FULL || errno == ENOSPC || errno == EDQUOT;
    if (!errno) return error_set(err, CALVE_EIO, "%s: %s", c->path, sqlite3_errmsg(c->db));
    error_from_errno(err, "%s: %s", c->path, sqlite3_errstr(result));
    return err->code = CALVE_EIO;
}

static calve_status run_script(catalog *c, const char *sql, calve_error *err) {
    HOLD_FORKS();
    return check(c, sqlite3_exec(c->db, sql, NULL, NULL, NULL), err);
}

static bool keep_row(sqlite3_stmt *statement, arena *a, db_rows *rows) {
    int count = sqlite3_column_count(statement);
    const char **texts = ARENA_NEW(a, const char *, (size_t)count);
    db_values *row = ARENA_PUSH(a, rows->items, rows->count);
    if (!texts || !row) return false;
    *row = (db_values){texts, (size_t)count};
    for (int i = 0; i < count; i++) {
        if (sqlite3_column_type(statement, i) == SQLITE_NULL) continue;
        const char *text = (const char *)sqlite3_column_text(statement, i);
        if (!text || !(texts[i] = arena_strdup(a, text))) return false;
    }
    return true;
}

static void finalize(sqlite3_stmt **statement) { sqlite3_finalize(*statement); }

static calve_status execute(catalog *c, const char *sql, db_values values, arena *a, db_rows *out, calve_error *err) {
    HOLD_FORKS();
    SCOPED(finalize) sqlite3_stmt *statement = NULL;
    TRY(check(c, sqlite3_prepare_v2(c->db, sql, -1, &statement, NULL), err));
    for (size_t i = 0; i < values.count; i++)
        TRY(check(c, sqlite3_bind_text(statement, (int)i + 1, values.items[i], -1, SQLITE_STATIC), err));
    int result;
    while ((result = sqlite3_step(statement)) == SQLITE_ROW) TRY_ALLOC(!out || keep_row(statement, a, out));
    return check(c, result, err);
}

/* The first value of the first row, or "". */
static calve_status ask(catalog *c, const char *sql, arena *a, const char **answer, calve_error *err) {
    db_rows rows = {0};
    TRY(execute(c, sql, NO_VALUES, a, &rows, err));
    *answer = rows.count && rows.items[0].items[0] ? rows.items[0].items[0] : "";
    return CALVE_OK;
}

static calve_status look_inside(catalog *c, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const char *version, *table;
    TRY(ask(c, "PRAGMA user_version", &a, &version, err));
    if (strcmp(version, TEXT_OF(FORMAT_VERSION)) == 0) {
        if (!c->home) TRY(ask(c, "SELECT home FROM calve_warehouse", &c->memory, &c->home, err));
        c->contents = DB_ALL;
        return CALVE_OK;
    }
    if (strcmp(version, "0") != 0)
        return error_set(err, CALVE_EUSAGE,
                         "the warehouse %s has format version %s, and this Calve knows only version %d; upgrade Calve",
                         c->folder, version, FORMAT_VERSION);
    TRY(ask(c, "SELECT name FROM sqlite_master WHERE name = 'iceberg_tables'", &a, &table, err));
    c->contents = *table ? DB_ICEBERG : DB_NOTHING;
    return CALVE_OK;
}

static void disconnect(catalog *c) {
    HOLD_FORKS();
    sqlite3_close(c->db);
    c->db = NULL;
    c->contents = DB_NOTHING;
    c->frozen = false;
}

/* Reading takes a log beside the file, which a reader cannot create in a read-only folder. Where there is none, no
 * writer is at work and the file alone is whole. */
static calve_status frozen_uri(const catalog *c, buffer *uri, calve_error *err) {
    if (access(c->folder, W_OK) == 0) return CALVE_OK;
    SCOPED(buffer_free) buffer log = {0};
    buffer_printf(&log, "%s-wal", c->path);
    TRY_ALLOC(buffer_string(&log));
    if (access(log.data, F_OK) == 0) return CALVE_OK;
    buffer_text(uri, "file:");
    for (const char *at = c->path; *at; at++) buffer_printf(uri, "%%%02X", (uint8_t)*at);
    buffer_text(uri, "?immutable=1");
    TRY_ALLOC(buffer_string(uri));
    return CALVE_OK;
}

static calve_status connect_to(catalog *c, const char *name, int flags, calve_error *err) {
    HOLD_FORKS();
    int result = sqlite3_open_v2(name, &c->db, flags, NULL);
    if (result == SQLITE_OK) result = sqlite3_busy_handler(c->db, wait_for_writer, c);
    calve_status status = check(c, result, err);
    if (status != CALVE_OK) disconnect(c);
    return status;
}

/* Until all is there, another process may add to it at any time. */
static calve_status prepare_to_read(catalog *c, calve_error *err) {
    if (c->frozen) disconnect(c);
    if (c->contents == DB_ALL) return CALVE_OK;
    if (!c->db) {
        if (access(c->path, F_OK)) return errno == ENOENT ? CALVE_OK : error_from_errno(err, "%s", c->path);
        SCOPED(buffer_free) buffer uri = {0};
        TRY(frozen_uri(c, &uri, err));
        c->frozen = uri.size > 0;
        TRY(c->frozen ? connect_to(c, uri.data, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, err)
                      : connect_to(c, c->path, SQLITE_OPEN_READWRITE, err));
    }
    calve_status status = look_inside(c, err);
    return status == CALVE_EIO && catalog_spend_reserve(c) ? look_inside(c, err) : status;
}

calve_status db_query(catalog *c, db_contents needs, const char *sql, db_values values, arena *a, db_rows *out,
                      calve_error *err) {
    *out = (db_rows){0};
    TRY(prepare_to_read(c, err));
    return c->contents < needs ? CALVE_OK : execute(c, sql, values, a, out, err);
}

calve_status db_run(catalog *c, const char *sql, db_values values, calve_error *err) {
    return execute(c, sql, values, NULL, NULL, err);
}

size_t db_changes(const catalog *c) { return (size_t)sqlite3_changes(c->db); }

calve_status catalog_open(const char *folder, const atomic_bool *canceled, catalog **out, calve_error *err) {
    catalog *c = calloc(1, sizeof *c);
    TRY_ALLOC(c);
    forks_list(&c->for_forks, &c->db);
    c->folder = folder;
    c->canceled = canceled;
    c->path = arena_printf(&c->memory, "%s/" CATALOG_FILE, folder);
    c->reserve = arena_printf(&c->memory, "%s/" RESERVE_FILE, folder);
    calve_status status = c->path && c->reserve ? prepare_to_read(c, err) : error_no_memory(err);
    if (status == CALVE_OK) {
        *out = c;
    } else {
        catalog_close(c);
    }
    return status;
}

void catalog_close(catalog *c) {
    if (!c) return;
    disconnect(c);
    forks_unlist(&c->for_forks);
    arena_free(&c->memory);
    free(c);
}

const char *catalog_home(const catalog *c) { return c->home; }

void catalog_keep_reserve(const catalog *c) {
    int fd = open(c->reserve, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) return;
    if (posix_fallocate(fd, 0, RESERVE_BYTES)) unlink(c->reserve);
    close(fd);
}

bool catalog_spend_reserve(const catalog *c) { return c->disk_full && unlink(c->reserve) == 0; }

/* With a write-ahead log, readers never wait and a commit is one sync. When two processes switch at once, SQLite fails
 * one of them without asking the busy handler. */
static calve_status start_log(catalog *c, calve_error *err) {
    HOLD_FORKS();
    int result;
    for (int naps = 0; (result = sqlite3_exec(c->db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL)) == SQLITE_BUSY;)
        if (!wait_for_writer(c, naps++)) break;
    return check(c, result, err);
}

static calve_status begin(catalog *c, commit_mode mode, calve_error *err) {
    c->mode = mode;
    TRY(run_script(c, mode == COMMIT_LAZY ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = EXTRA", err));
    return run_script(c, "BEGIN IMMEDIATE", err);
}

static calve_status lay_out(catalog *c, calve_error *err) {
    TRY(look_inside(c, err));
    if (c->contents == DB_ALL) return CALVE_OK;
    TRY(run_script(c, LAYOUT, err));
    return db_run(c, "INSERT INTO calve_warehouse VALUES (?)", VALUES(c->folder), err);
}

calve_status catalog_create(catalog *c, calve_error *err) {
    TRY(prepare_to_read(c, err));
    if (c->frozen) return error_set(err, CALVE_EIO, "the warehouse %s is read-only for this user", c->folder);
    if (c->contents == DB_ALL) return CALVE_OK;
    TRY(storage_make_folder(c->folder, err));
    TRY(locks_create(c->folder, err)); /* first, so that whoever can see a table can hold its snapshot */
    if (!c->db) TRY(connect_to(c, c->path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err));
    TRY(start_log(c, err));
    TRY(begin(c, COMMIT_LAZY, err)); /* the write that follows makes it durable */
    TRY(catalog_finish(c, lay_out(c, err), err));
    return look_inside(c, err);
}

calve_status catalog_begin(catalog *c, commit_mode mode, calve_error *err) {
    TRY(catalog_create(c, err));
    return begin(c, mode, err);
}

calve_status catalog_finish(catalog *c, calve_status status, calve_error *err) {
    HOLD_FORKS();
    if (status == CALVE_OK) {
        int result = sqlite3_exec(c->db, "COMMIT", NULL, NULL, NULL);
        status = check(c, result, err);
        /* A commit whose record reached the log is replayed after a crash, even if its sync failed. */
        bool may_land = status != CALVE_OK && result != SQLITE_FULL && result != SQLITE_BUSY;
        if (may_land && c->mode == COMMIT_PUBLISH) status = err->code = CALVE_EUNSURE;
    }
    if (!sqlite3_get_autocommit(c->db) && sqlite3_exec(c->db, "ROLLBACK", NULL, NULL, NULL) != SQLITE_OK) disconnect(c);
    return status;
}
