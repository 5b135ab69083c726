/* error_log.h: LOG ERRORS. The log is a rejects table in Oracle's layout, written in the statement's transaction. */
#pragma once

#include "session/action.h"

#define ERROR_LOG_PREFIX "err$_"

typedef struct error_log {
    table *table;
    const schema *source; /* the columns of the table that the statement writes */
    uint64_t limit;
    const bound *tag; /* or NULL */
} error_log;

/* Appends the declarations of the columns that every log has. */
void error_log_print_columns(buffer *out);

/* *out is NULL where `syntax` is. */
FALLIBLE error_log_bind(action *p, const table *target, const sql_log_errors *syntax, const error_log **out,
                        calve_error *err);

/* A log, for one run. A bad row counts as inserted, unless its batch has a column beyond the table's that is not NULL.
 */
typedef struct {
    reject_target target;
    const error_log *log;
    value tag;
} error_logger;

FALLIBLE error_logger_start(run *r, const error_log *log, error_logger *out, calve_error *err);
/* The same, and sends a write's bad rows to it. */
FALLIBLE error_logger_attach(run *r, const error_log *log, error_logger *out, write_request *request, calve_error *err);
/* Adds one row to the log's held rows. */
FALLIBLE error_logger_hold(const error_logger *logger, session *s, const bad_row *row, arena *a, calve_error *err);
