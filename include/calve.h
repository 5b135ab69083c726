/* calve.h: the whole interface of the Calve library. Nothing in the library prints, exits or handles a signal.
 * A struct that ends in `reserved` gains its new members out of that room, so a compiled program works with later
 * versions of the shared library if it starts every such struct from zero. Enums gain values at their ends. */
#ifndef CALVE_H
#define CALVE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Arrow's C data and stream interfaces, under the guards that every copy of them has. */

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

#pragma GCC visibility push(default)

/* There is one code for each kind of failure that a caller treats differently. */
typedef enum {
    CALVE_OK,
    CALVE_EUSAGE,    /* the request itself is wrong: an option, a type, a name */
    CALVE_EDATA,     /* the input is bad, or does not fit the table */
    CALVE_ENOTFOUND, /* a file or a table does not exist */
    CALVE_EIO,       /* storage or the catalog failed */
    CALVE_ENOMEM,    /* memory ran out, or the budget is too small */
    CALVE_ECONFLICT, /* another writer changed what this one relied on */
    CALVE_EUNSURE,   /* a commit may or may not have happened; recovery settles it */
    CALVE_ECHANGED,  /* a file differs from the one of that name that was loaded */
    CALVE_ECANCELED, /* the caller asked to stop */
    CALVE_ESQL,      /* a statement is wrong, or raised an error */
} calve_status;

/* Filling an error never allocates. */
typedef struct {
    calve_status code;
    int number; /* Oracle's error number (942 for ORA-00942), or 0 */
    char text[1024];
} calve_error;

const char *calve_version(void);

/* Reads a size such as 512MB or 1.5G. K, M, G and T are powers of 1,024. */
bool calve_parse_size(const char *text, size_t *bytes);

/* Shortens each URL in a text, in place, by what may be secret: a user and password, the token of a pre-authenticated
 * request, and the query. The text of an error has been through this already. */
void calve_strip_urls(char *text);

/* Sessions. A session serves one thread at a time, but for calve_cancel and calve_get_progress. Whatever a call
 * reports belongs to the session and lasts until its next call. In every options struct, zero means the default. */

typedef struct calve_session calve_session;

typedef struct {
    uint64_t bytes_total, bytes_read, rows_read, rows_written; /* a pipe or a stream has no total */
} calve_progress;

/* Called ten times a second while a call runs, on a thread of the library's. It may call calve_cancel. */
typedef void (*calve_progress_callback)(void *context, const calve_progress *now);

typedef struct {
    const char *warehouse; /* a folder; by default $CALVE_WAREHOUSE, or else ./warehouse */
    const char *schema;    /* for names that give none; by default main */
    unsigned threads;
    size_t memory_bytes;
    const char *catalog; /* for names that give none; by default $CALVE_CATALOG, or else the warehouse's own */
    calve_progress_callback on_progress;
    void *context;
    const char *shard; /* the shard to act as; by default the coordinator */
    uint64_t reserved[15];
} calve_options;

calve_status calve_open(const calve_options *options, calve_session **out, calve_error *err);
/* Rolls back what is pending. Takes NULL. After a fork the session is the parent's: the child may only close it, which
 * leaves the parent's work alone, and open its own. */
void calve_close(calve_session *session);

/* Makes the running call, or else the next one, stop and undo its work. Safe in a signal handler. */
void calve_cancel(calve_session *session);
/* Takes back a calve_cancel that no call has served. */
void calve_resume(calve_session *session);

/* How far the running load has come. The counts fall back to zero if it starts again. */
calve_progress calve_get_progress(const calve_session *session);

/* Loading. The texts are those of the command's options of the same names. */

typedef enum { CALVE_HEADER_DETECT, CALVE_HEADER_PRESENT, CALVE_HEADER_ABSENT } calve_header;
typedef enum { CALVE_DECIMAL_DETECT, CALVE_DECIMAL_POINT, CALVE_DECIMAL_COMMA } calve_decimal_mark;
#define CALVE_UNLIMITED UINT64_MAX

typedef struct {
    const char *const *sources;
    size_t nsources;
    const char *into;
    const char *columns, *partition_by, *cluster_by;
    const char *const *points;
    size_t npoints;
    const char *replace_partition;
    const char *delimiter, *encoding, *date_format;
    calve_header header;
    calve_decimal_mark decimal_mark;
    uint64_t skip_rows;
    uint64_t reject_limit;
    size_t target_file_bytes;
    bool trim_spaces, keep_empty_rows, dry_run, force;
    const char *merge_key, *where;
    bool evolve, no_folder_values;
    /* Leaves the files that may still be written to, among them those that changed within settle_ms, and lets a
     * wildcard match nothing. --watch is this in a loop. */
    bool leave_unfinished;
    uint64_t settle_ms;
    const char *column_path, *record_path;
    const char *currency;
    uint64_t header_rows;
    bool skip_totals, keep_totals;
    /* In place of sources. Its callbacks are called one at a time, from any thread. The caller releases it. */
    struct ArrowArrayStream *stream;
    const char *location;   /* of a new table's files: a folder or a bucket's URI */
    const char *credential; /* the stored one that reads the sources */
    uint64_t reserved[30];
} calve_load_options;

typedef struct {
    const char *table;
    bool created;
    const char *columns;       /* as --columns would declare them; NULL if no file was read */
    const char *detected;      /* the options that would pin what was guessed about the text, or NULL */
    const char *load_id;       /* NULL if no file was read */
    const char *rejects_table; /* NULL if no row was rejected */
    uint64_t rows_read, rows_loaded, rows_rejected, values_rounded;
    uint64_t rows_skipped; /* empty rows, and titles that were found above a header; these are not among rows_read */
    /* With replace_partition: its name, the rows that it had, and the two kinds of rows loaded. Otherwise NULL and 0.
     */
    const char *partition;
    uint64_t rows_replaced, rows_swapped_in, rows_late;
    uint64_t files_read, files_skipped, files_written, bytes_read, bytes_written;
    bool keys_unchecked; /* the table has keys, which a dry run does not check */
    int64_t snapshot_id; /* -1 if none was added */
    double seconds;
    uint64_t rows_inserted, rows_updated, rows_superseded; /* with merge_key, these add up to rows_loaded */
    uint64_t files_filtered, files_waiting;                /* left out by `where`, and by leave_unfinished */
    const char *evolved;                                   /* how the table's columns changed, or NULL */
    const char *unused_folder_keys;                        /* those for which the table has no column, or NULL */
    const char *made_text; /* new columns that a few stray values made STRING, with one each; or NULL */
    uint64_t reserved[32];
} calve_load_report;

calve_status calve_load(calve_session *session, const calve_load_options *options, calve_load_report *out,
                        calve_error *err);

/* Loading on many machines. The driver's session plans a round of tasks, a scheduler runs them anywhere, and the same
 * session commits their results. A task may run any number of times, at once too. It needs the sources and the table's
 * files, and neither the warehouse nor the catalog. Messages are opaque, and serve only the same version of Calve. */

typedef struct {
    const void *data;
    size_t size;
} calve_message;

typedef struct {
    unsigned workers;  /* how many tasks can run at once; by default 1 */
    size_t task_bytes; /* of input; by default the workers' equal shares, from 16 MiB to 1 GiB */
    bool no_shuffle;   /* each task writes its own file in each partition that it has rows for */
    uint64_t reserved[16];
} calve_plan_options;

/* It lasts until the session's next calve_plan_ call. */
typedef struct {
    calve_message brief;      /* for every task */
    calve_message secrets;    /* the credentials for the files. Nothing else here has any */
    calve_message *tasks;     /* a load of streams has one, which serves them all */
    size_t ntasks;            /* 0 once the load is over */
    bool shuffles;            /* its tasks leave pieces, for calve_task_merge */
    calve_load_report report; /* once the load is over */
    uint64_t reserved[16];
} calve_plan;

/* A session has one plan at a time, and borrows the options until that is over. Of `stream`, only the schema is read.
 */
calve_status calve_plan_load(calve_session *session, const calve_load_options *options, const calve_plan_options *how,
                             calve_plan *out, calve_error *err);
/* Takes the results of a round's writes and merges, in any order, and passes over those that repeat. `streams` is how
 * many there were, or 0 for files. It commits, or gives another round, as when a task has found a column to be wider
 * than was guessed. A failure ends the load. */
calve_status calve_plan_commit(calve_session *session, const calve_message *results, size_t nresults, size_t streams,
                               calve_plan *out, calve_error *err);
/* Ends a load that is not over, and removes what its tasks wrote. So does calve_close. */
void calve_plan_abandon(calve_session *session);

typedef struct {
    calve_message brief;
    calve_message secrets; /* without them, the task has the credentials of its own environment */
    const char *folder;    /* a local one for this call alone, which the caller removes */
    /* To write. A stream has a number, from 0. */
    calve_message task;
    struct ArrowArrayStream *stream;
    size_t stream_number;
    /* To merge: the paths of all the pieces of some keys. They keep their names, in whatever folder. */
    const char *const *pieces;
    size_t npieces;
    uint64_t reserved[16];
} calve_task;

typedef struct {
    uint64_t key;
    const char *path; /* in the task's folder */
} calve_piece;

typedef struct {
    calve_message result;
    calve_piece *pieces;
    size_t npieces;
    uint64_t reserved[16];
} calve_task_report;

/* The session lends its threads and its memory. Its warehouse is not used, and need not exist. */
calve_status calve_task_write(calve_session *session, const calve_task *task, calve_task_report *out, calve_error *err);
calve_status calve_task_merge(calve_session *session, const calve_task *task, calve_task_report *out, calve_error *err);

/* Statements: SQL or one PL/SQL block, with values for its :names. A session has one transaction for them, which
 * COMMIT and ROLLBACK end. Loads, scripts and the other calls have their own, and do not see what it has pending. */

/* Each comment names the member of calve_value that the kind uses. Times count from the start of 1970. */
typedef enum {
    CALVE_STRING,       /* text: UTF-8 */
    CALVE_BOOLEAN,      /* integer */
    CALVE_INTEGER,      /* integer */
    CALVE_DOUBLE,       /* real */
    CALVE_NUMBER,       /* text: an exact number's digits */
    CALVE_BINARY,       /* text; a geometry is its WKB */
    CALVE_UUID,         /* text: 16 bytes */
    CALVE_DATE,         /* integer: days */
    CALVE_TIME,         /* integer: microseconds since midnight */
    CALVE_TIMESTAMP,    /* integer: microseconds */
    CALVE_TIMESTAMP_TZ, /* integer: microseconds, in UTC */
    CALVE_DURATION,     /* integer: microseconds */
    CALVE_MONTHS,       /* integer */
    CALVE_NESTED,       /* text: a list, map or struct as JSON */
} calve_kind;

typedef struct {
    const char *name; /* without its colon. With no names, value n is for :n, or else for the nth distinct name */
    calve_kind kind;
    bool null;
    int64_t integer;
    double real;
    const char *text; /* what the library gives is also followed by a zero */
    size_t size;
} calve_value;

typedef struct {
    const char *text;
    const calve_value *values;
    size_t nvalues;
    size_t runs;     /* for more than one: `values` has nvalues for each, in the same order */
    bool autocommit; /* commits all runs or none, unless changes were pending before */
    uint64_t reserved[16];
} calve_statement;

typedef struct {
    const char *name, *type;
    calve_kind kind;
    int precision, scale; /* 0 where the type has none */
    bool required;
} calve_result_column;

typedef struct calve_rows calve_rows;

typedef struct {
    calve_rows *rows; /* of a query, else NULL. The caller closes them */
    calve_result_column *columns;
    size_t ncolumns;
    uint64_t row_count;  /* of the rows that were changed */
    calve_value *values; /* of the last run, as a block or RETURNING INTO left them. None for a query */
    size_t nvalues;
    /* These are set after a failure too. */
    const char *printed, *notes; /* whole lines, as CALVE_TEXT_PRINTED and CALVE_TEXT_NOTE are */
    size_t failed_run;           /* from 0; the runs before it are pending, but for autocommit */
    bool pending;
    uint64_t reserved[16];
} calve_result;

calve_status calve_sql(calve_session *session, const calve_statement *statement, calve_result *out, calve_error *err);

/* Rows are those of the moment of their query, and are computed as they are read, which can be done once. Any thread
 * may read or close them, even during another call of their session; once that is closed, reading fails. */

/* The next rows, each as ncolumns values, which last until the next call on these rows. *nrows is 0 at the end. */
calve_status calve_rows_next(calve_rows *rows, const calve_value **values, size_t *nrows, calve_error *err);
/* The rows as a stream, which the caller releases. It may outlast calve_rows_close. */
calve_status calve_rows_to_arrow(calve_rows *rows, struct ArrowArrayStream *out, calve_error *err);
void calve_rows_close(calve_rows *rows); /* takes NULL */

/* Scripts: SQL, PL/SQL and SQL*Plus commands. A script has its own transaction, variables and settings.
 * A call that fails has ended the script and rolled it back, unless WHENEVER said to commit. */

typedef struct calve_script calve_script;

typedef enum { CALVE_FORMAT_TABLE, CALVE_FORMAT_CSV, CALVE_FORMAT_JSON } calve_format;

typedef enum {
    CALVE_TEXT_ROWS,     /* a piece of a query's result, in the chosen format */
    CALVE_TEXT_PRINTED,  /* what the script prints on purpose: PROMPT, DBMS_OUTPUT, a plan */
    CALVE_TEXT_FEEDBACK, /* "3 rows inserted.", timings, echoed statements */
    CALVE_TEXT_NOTE,     /* what the user should know about a statement that succeeded */
    CALVE_TEXT_ERROR,    /* an error that the script goes on after */
} calve_text_kind;

typedef struct {
    calve_format format;
    /* Takes UTF-8 text; every kind but rows comes as whole lines. Returning false fails the script. May be NULL. */
    bool (*write)(void *context, calve_text_kind kind, const char *text, size_t size);
    /* Set when a person is typing: errors and interruptions then end only the statement, and this asks for the value
     * of a variable. The answer is copied at once; NULL means that there is none. */
    const char *(*ask)(void *context, const char *prompt);
    void *context;
    uint64_t reserved[16];
} calve_script_options;

calve_status calve_script_open(calve_session *session, const calve_script_options *options, calve_script **out,
                               calve_error *err);
/* Rolls back what is pending. Takes NULL, and comes before calve_close. */
void calve_script_close(calve_script *script);

/* Gives &name a value. A script's arguments are the variables 1, 2 and so on. */
calve_status calve_script_define(calve_script *script, const char *name, const char *value, calve_error *err);

/* Takes text that is cut anywhere, and runs each statement that is whole. */
calve_status calve_script_feed(calve_script *script, const char *text, size_t size, calve_error *err);
/* Runs a file, as @ does. */
calve_status calve_script_run_file(calve_script *script, const char *path, calve_error *err);
/* Runs what is left of the text, commits and ends the script. */
calve_status calve_script_finish(calve_script *script, calve_error *err);
/* Forgets a statement that has only begun, and a calve_cancel that nothing has served. */
void calve_script_discard(calve_script *script);

typedef struct {
    bool midway;     /* a statement has begun and needs more text */
    bool ended;      /* further text is ignored */
    int exit_status; /* what EXIT or WHENEVER asked for, or -1 */
} calve_script_state;

calve_script_state calve_script_get_state(const calve_script *script);

/* Whether a statement looks as if it holds a password or a key, and so must stay out of histories and logs. */
bool calve_may_hold_secret(const char *statement);

/* Inspecting. */

typedef struct {
    const char *name, *type;
    bool required;
} calve_column_info;

typedef struct {
    int64_t id, timestamp_ms;
    const char *operation;
    int64_t added_rows, deleted_rows, total_rows; /* the total is -1 where the writer did not say */
    bool current;
} calve_snapshot_info;

typedef struct {
    const char *name; /* such as at_day=2024-05-01/id_bucket=7 */
    int64_t rows, files, bytes;
} calve_partition_info;

typedef struct {
    const char *name, *location, *metadata_location;
    const char *partition_by, *cluster_by; /* empty for none */
    int64_t rows, files, bytes;            /* rows that another engine's delete files remove are still counted */
    int64_t delete_files;
    calve_column_info *columns;
    calve_snapshot_info *snapshots; /* oldest first */
    calve_partition_info *partitions;
    size_t ncolumns, nsnapshots, npartitions;
    uint64_t reserved[16];
} calve_table_info;

calve_status calve_inspect(calve_session *session, const char *table_name, calve_table_info *out, calve_error *err);

/* Maps: where the geometries in a table's first such column lie. This reads the column twice. */

typedef struct {
    unsigned width, height; /* the most cells; by default 100 and 50. The grid keeps the data's proportions */
    bool tall_cells;        /* twice as high as wide, as characters are */
    uint64_t reserved[16];
} calve_map_options;

typedef struct {
    const char *column;
    int32_t srid; /* 0 for none */
    bool geodetic;
    uint64_t rows, rows_without_place; /* the second are NULL or empty */
    double min_x, min_y, max_x, max_y;
    unsigned width, height; /* 0 if no row has a place */
    /* Line by line from the top left. A line or a polygon counts once in each cell that its edges pass through. */
    uint64_t *counts;
    uint64_t reserved[16];
} calve_map;

calve_status calve_inspect_map(calve_session *session, const char *table_name, const calve_map_options *options,
                               calve_map *out, calve_error *err);

/* Exporting. A file appears only once it is whole. */

typedef enum {
    CALVE_EXPORT_DETECT, /* by the extension, where .parquet with a geometry is GeoParquet; CSV without a file */
    CALVE_EXPORT_PARQUET,
    CALVE_EXPORT_GEOPARQUET,
    CALVE_EXPORT_GEOJSON,
    CALVE_EXPORT_CSV,
} calve_export_format;

typedef struct {
    const char *table, *query; /* one of them */
    const char *to;
    /* Takes the bytes, in place of `to`. Returning false fails the export. */
    bool (*write)(void *context, const char *bytes, size_t size);
    void *context;
    calve_export_format format;
    bool force; /* replaces a file that exists */
    uint64_t reserved[16];
} calve_export_options;

typedef struct {
    calve_export_format format;
    uint64_t rows, bytes;
    uint64_t reserved[16];
} calve_export_report;

calve_status calve_export(calve_session *session, const calve_export_options *options, calve_export_report *out,
                          calve_error *err);

/* Maintenance. No row changes, and other writers can go on meanwhile. */

typedef struct {
    /* The steps to run; all of them if none is set. Setting one of a step's other options asks for that step too. */
    bool compact, merge_manifests, expire_snapshots, sweep_orphans;
    bool recluster; /* compacts every file, not just the small ones */
    size_t target_file_bytes;
    unsigned keep_snapshots;
    const char *expire_older_than, *orphans_older_than; /* such as "30m", "12h" or "7d" */
    bool dry_run;
    uint64_t reserved[16];
} calve_maintain_options;

typedef struct {
    const char *table;
    uint64_t files_compacted, bytes_compacted;
    uint64_t files_written, bytes_written, rows_written; /* 0 in a dry run */
    uint64_t manifests_merged, snapshots_expired, files_expired, orphans_removed, orphan_bytes;
    double seconds;
    uint64_t reserved[16];
} calve_maintain_report;

/* Each step commits by itself, so after a failure the report holds what the earlier ones did. */
calve_status calve_maintain(calve_session *session, const char *table_name, const calve_maintain_options *options,
                            calve_maintain_report *out, calve_error *err);

typedef struct {
    bool quick; /* reads no row */
    uint64_t reserved[16];
} calve_verify_options;

typedef struct {
    const char *table;
    uint64_t rows, files, delete_files, bytes, manifests, snapshots, sidecars;
    uint64_t problems_found;
    const char *const *problems; /* at most 100 of them */
    size_t nproblems;
    uint64_t reserved[16];
} calve_verify_report;

/* Checks a table against its metadata. Finding problems is no failure. */
calve_status calve_verify(calve_session *session, const char *table_name, const calve_verify_options *options,
                          calve_verify_report *out, calve_error *err);

/* Catalogs. A table of a mounted catalog is named [SCHEMA.]TABLE@CATALOG. */

typedef struct {
    const char *name;
    const char *type;                            /* "rest", the default, or "glue" */
    const char *endpoint;                        /* Glue needs none */
    const char *credential, *storage_credential; /* the names of stored credentials */
    const char *const *properties;               /* each KEY=VALUE */
    size_t nproperties;
    uint64_t reserved[16];
} calve_mount_options;

/* Replaces any catalog of that name. The name "calve" sets the properties of the warehouse's own. */
calve_status calve_mount(calve_session *session, const calve_mount_options *options, calve_error *err);
calve_status calve_unmount(calve_session *session, const char *name, calve_error *err);

typedef struct {
    const char *name, *type, *endpoint, *credential, *storage_credential;
    const char *configuration; /* the properties, as a JSON object */
} calve_mount_info;

typedef struct {
    const calve_mount_info *mounts; /* the warehouse's own is the first */
    size_t nmounts;
    uint64_t reserved[16];
} calve_mounts_report;

calve_status calve_list_mounts(calve_session *session, calve_mounts_report *out, calve_error *err);

/* Recovery: finishes or undoes the work of writers that died. Every write does this too. */

typedef struct {
    uint64_t writes_committed, writes_rolled_back, files_removed, bytes_removed, live_writers;
    uint64_t purges_put_off; /* of dropped tables that are still being read */
    uint64_t uploads_aborted;
    uint64_t reserved[15];
} calve_recovery_report;

calve_status calve_recover(calve_session *session, calve_recovery_report *out, calve_error *err);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
