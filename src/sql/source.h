/* source.h: SQL text, places in it, and errors that point at a place. */
#pragma once

#include "base/error.h"

/* Text to parse, and where it stands in its file. Everything parsed from it borrows it. */
typedef struct {
    const char *name; /* for messages: a file or a stored procedure; may be NULL */
    span text;
    uint32_t line, column; /* of the first byte, from 1; 0 means 1 */
} sql_source;

/* The bytes that a node was parsed from. */
typedef struct {
    const sql_source *source;
    uint32_t offset, size;
} sql_place;

static inline span sql_text(sql_place at) { return (span){at.source->text.data + at.offset, at.size}; }

/* Both count from 1, and a column is a code point. Takes time in proportion to the offset. */
typedef struct {
    uint32_t line, column;
} sql_position;
sql_position sql_position_of(sql_place at);

/* Fails with CALVE_ESQL, Oracle's error `number` (or 0) and a message of this form:
 *
 *   load.sql line 3, column 11: expected an expression, found "from"
 *     select a, from t
 *               ^ */
#define sql_error(at, number, err, ...) (sql_error_fill(at, number, err, __VA_ARGS__), CALVE_ESQL)
PRINTF_LIKE(4, 5) void sql_error_fill(sql_place at, int number, calve_error *err, const char *format, ...);

/* Gives that form to an error from a lower layer, keeping its code and number. A zeroed place adds nothing. */
calve_status sql_error_locate(sql_place at, calve_error *err);

/* Whether the text has a word that goes with passwords and keys. */
bool sql_may_hold_secret(span text);

/* Whether an error has that form, and its message without the place and the excerpt. */
bool sql_error_has_place(const calve_error *err);
span sql_error_message(const calve_error *err);
