/* scan.h: an Iceberg table as a stream of rows.
 *
 *   scan_table --conditions, or chosen files--> scan_plan --wanted columns--> stream
 *
 * S1. A plan leaves out only what is proved to fail a condition, so the reader still tests each row.
 * S2. Rows that a delete file covers never come out.
 * S3. Within one scan_table a data file keeps its number, whichever plans it is in.
 * Threads: one at a time, but for a stream's own functions. A stream borrows its plan, and a plan its table. */
#pragma once

#include "base/budget.h"
#include "format/stream.h"
#include "iceberg/manifest.h"
#include "scan/condition.h"

/* The struct is copied; what it points to is borrowed. */
typedef struct {
    const char *name; /* for messages */
    const table_metadata *metadata;
    const schema *columns; /* the current schema or a past one, without the hidden columns */
    /* The files are those that `walk` visits, once for each plan; without it, those of `snapshot`, which may be NULL.
     */
    calve_status (*walk)(void *context, const file_visitor *visitor, calve_error *err);
    void *context;
    const snapshot *snapshot;
    progress *progress; /* only to notice an interruption; may be NULL */
} scan_source;

/* Two hidden columns of type LONG follow those of the schema: the file's number, and the row's position in the file,
 * from 0. Conditions on them are passed over. */
enum { SCAN_FILE_COLUMN, SCAN_POSITION_COLUMN, SCAN_HIDDEN_COLUMNS };

typedef struct scan_table scan_table;

/* Reads nothing. */
FALLIBLE scan_table_new(const scan_source *source, scan_table **out, calve_error *err);
void scan_table_free(scan_table *t); /* takes NULL */

typedef struct {
    size_t number;
    const char *location;
    uint64_t rows, size_bytes; /* as stored, deleted rows included */
    bool has_deletes;          /* a delete file may apply to it */
} scan_file;

/* A file that some plan has had. It lives as long as the table. */
const scan_file *scan_table_file(const scan_table *t, size_t number);

typedef struct {
    const scan_file *file;
    bool whole; /* every row of it meets every condition */
} scan_part;

typedef struct {
    const scan_part *parts; /* oldest first */
    size_t count;
    uint64_t rows; /* the sum over the files: at least as many as the stream gives */
    bool exact;    /* exactly that many rows meet the conditions, since every part is whole and has no deletes */
} scan_plan;

/* Borrows the conditions. */
FALLIBLE scan_plan_new(scan_table *t, const scan_condition *conditions, size_t count, scan_plan **out,
                       calve_error *err);
/* A plan of just these files, in this order, for a rewrite. Copies the parts. */
FALLIBLE scan_plan_of_parts(scan_table *t, const scan_part *parts, size_t count, scan_plan **out, calve_error *err);
/* Leaves it only these of its parts, which are copied. */
void scan_plan_keep(scan_plan *p, const scan_part *parts, size_t count);
void scan_plan_free(scan_plan *p); /* takes NULL */

/* Appends "2 of 10 files, 3 of 40 row groups" and so on. Reads the footers of the plan's files, and their sidecars.
 * `columns` are as for scan_open. */
FALLIBLE scan_plan_explain(const scan_plan *p, const size_t *columns, size_t count, buffer *out, calve_error *err);

/* `columns` are distinct indexes in the schema or past it, and are copied. With none, batches only count rows. Columns
 * have the schema's own types, and may be coded. The stream adds no faults: a value that it cannot read is an error. */
FALLIBLE scan_open(const scan_plan *p, const size_t *columns, size_t count, const budget *b, stream **out,
                   calve_error *err);
void scan_close(stream *s); /* takes NULL */
