/* relation.h: whatever a query reads rows from: a table, an external table, a dictionary view, a table function.
 * R1. Every function here is called on the session's thread. Only a stream's own functions run on others.
 * R2. A stream gives the rows that the relation had when the stream was opened. Several may be open at once.
 * R3. A stream opened for one thread gives its rows in their natural order.
 * R4. A relation deals with its own bad rows. A fault that it leaves in a batch fails the query. */
#pragma once

#include "base/budget.h"
#include "format/stream.h"
#include "scan/condition.h"

/* The names of a table's hidden columns, which a syntax tree may use and SQL text cannot. */
#define RELATION_FILE_COLUMN "\"file"
#define RELATION_POSITION_COLUMN "\"position"

/* The struct itself is copied; what it points to is borrowed until the stream is closed. */
typedef struct {
    const size_t *columns; /* the stream's columns, as distinct indexes in the schema; with none it only counts rows */
    size_t count;
    const scan_condition *conditions; /* all hold for every row that is wanted */
    size_t nconditions;
    budget budget;
    bool complete; /* every row that meets the conditions is in the query's result */
} relation_request;

#define RELATION_UNKNOWN_ROWS UINT64_MAX

/* Each implementation begins with this. The functions after `close` may be NULL. */
typedef struct relation relation;
struct relation {
    const char *name; /* for messages and plans */
    schema columns;
    size_t hidden;           /* this many of the last columns are left out of a star */
    uint64_t estimated_rows; /* for ordering joins; 0 if unknown */

    calve_status (*open)(relation *r, const relation_request *request, stream **out, calve_error *err);
    /* Follows each open that succeeded, whether or not the stream was read to its end. */
    void (*close)(relation *r, stream *s);

    /* The exact number of rows if that is known without reading them, else RELATION_UNKNOWN_ROWS. */
    calve_status (*count)(relation *r, uint64_t *rows, calve_error *err);
    /* Appends, on one line, what the request would read: "2 of 10 files, 3 of 40 row groups". */
    calve_status (*explain)(relation *r, const relation_request *request, buffer *out, calve_error *err);
    /* The query has no more use for it. */
    void (*release)(relation *r);
};

/* Rows in memory, with one column for each of the schema's. It borrows the name, the fields and the columns, and lives
 * in the arena. NULL when memory runs out. */
MUST_USE relation *relation_of_batch(const char *name, const schema *columns, const batch *rows, arena *a);
/* The same from values of primitive types, row after row. Those are copied. */
MUST_USE relation *relation_of_values(const char *name, const schema *columns, const value *cells, size_t rows,
                                      arena *a);
