/* duck.h: DuckDB's SQL, run over our streams and our expressions. The first statement loads the library.
 * An error from a stream, an expression or a receiver comes back as it was, with its code and number. DuckDB's own have
 * Oracle's number where there is one: 1427 for a scalar subquery with several rows, 1426 for an overflow. */
#pragma once

#include "base/budget.h"
#include "base/progress.h"
#include "bind/bound.h"
#include "bind/settings.h"
#include "format/stream.h"

typedef struct duck duck;
FALLIBLE duck_open(const char *spill_folder, duck **out, calve_error *err);
void duck_close(duck *d); /* takes NULL; after its cursors */

/* Appends the DuckDB type that stands for ours. Intervals are BIGINT, as they are here; UUID and FIXED are BLOB;
 * TIMESTAMPTZ is TIMESTAMP, in UTC. Nested types can be carried and compared, but their members have other names. */
void duck_type_name(const datatype *t, buffer *out);

/* calve_scan(n) in the SQL reads source n, once. Its columns are named by position in the SQL's alias list. A source
 * of no columns shows one BOOLEAN that means nothing. */
typedef struct {
    schema columns;
    stream *rows; /* opened with the statement's budget; a fault fails the statement */
    uint64_t estimated_rows;
} duck_source;

/* A call in the SQL evaluates an expression, whose input column i is argument i. An expression that reads no
 * column is still evaluated for each row. Each argument has exactly the type that duck_type_name gives. */
typedef struct {
    const bound *expr; /* has no parameters */
    schema arguments;
} duck_expression;

/* Appends the start of a call of `e`, the statement's expression n. The caller adds ", argument" for each, and ")". */
void duck_call_begin(const duck_expression *e, size_t n, buffer *out);

/* $1 is the first. The SQL names each at least once. */
typedef struct {
    const datatype *type;
    value value;
} duck_parameter;

/* All of it is borrowed while the statement runs. */
typedef struct {
    const char *sql; /* one SELECT, whose columns have exactly the types that duck_type_name gives for `result` */
    schema result;
    const duck_source *sources;
    size_t nsources;
    const duck_expression *expressions;
    size_t nexpressions;
    const duck_parameter *parameters;
    size_t nparameters;
    const sql_settings *settings;
    budget budget;
    bool on_this_thread; /* everything runs on the caller's thread, and an expression may run other statements */
    progress *progress;  /* may be NULL */
} duck_statement;

/* Rows in the statement's order. A batch lasts until the next call, and has no rows at the end. Other statements may
 * run while a cursor is open. */
typedef struct duck_cursor duck_cursor;
FALLIBLE duck_cursor_open(duck *d, const duck_statement *s, duck_cursor **out, calve_error *err);
FALLIBLE duck_cursor_next(duck_cursor *c, batch *out, calve_error *err);
void duck_cursor_close(duck_cursor *c); /* takes NULL */

/* Rows in no order, from up to the budget's threads at once. `a` is scratch space for that call. */
typedef calve_status (*duck_receiver)(void *context, const batch *rows, arena *a, calve_error *err);
FALLIBLE duck_drain(duck *d, const duck_statement *s, duck_receiver receive, void *context, calve_error *err);
