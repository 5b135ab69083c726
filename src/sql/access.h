/* access.h: the ACCESS PARAMETERS of an external table, which are a language of their own. */
#pragma once

#include "column/type.h"
#include "format/csv/layout.h"
#include "sql/source.h"

typedef enum { SIDE_BAD, SIDE_DISCARD, SIDE_LOG, SIDE_COUNT } side_kind;

/* BADFILE and its kin. Either part of the name may be left out. */
typedef struct {
    enum { SIDE_UNSAID, SIDE_WANTED, SIDE_UNWANTED } choice;
    const char *directory, *name;
} side_file;

/* How a table's files are read. */
typedef struct {
    const struct input_format *format;      /* of files that name their own columns; NULL for delimited or fixed text */
    const char *column_paths, *record_path; /* of JSON, as read_options has them */
    record_layout layout;
    const char *encoding; /* iconv's name, or NULL for UTF-8 */
    bool wide_encoding;   /* its characters may have several bytes */
    uint64_t skip;
    enum { NAMES_NONE, NAMES_FIRST_FILE, NAMES_ALL_FILES } names;
    bool ignores_names;
    const char *date_mask, *timestamp_mask, *timestamp_tz_mask; /* "" for ISO 8601, and NULL for the session's */
    char decimal_mark;                                          /* 0 for the session's */
    bool stores_null;                                           /* a value that does not convert becomes NULL */
    side_file sides[SIDE_COUNT];
    schema folder_columns; /* see session/external/folder_columns.h */
} access_parameters;

/* Oracle's defaults for ORACLE_LOADER. */
access_parameters access_defaults(void);

/* Each reads a whole text into parameters that hold their defaults. Everything is copied to the arena. A layout that
 * lists no fields gets one for each of the columns that no transform fills. */

/* `text.source` is NULL where there is no such clause. */
FALLIBLE access_parse(sql_place text, const schema *columns, arena *a, access_parameters *out, calve_error *err);
/* Only what stands between the parentheses of a list of fields; likewise. */
FALLIBLE access_parse_fields(sql_place text, const schema *columns, arena *a, access_parameters *out, calve_error *err);
/* One quoted or hexadecimal string, or for records NEWLINE or DETECTED NEWLINE, which come back empty. */
FALLIBLE access_parse_mark(sql_place text, arena *a, span *out, calve_error *err);

/* These fail with CALVE_ESQL and no place. */

FALLIBLE access_set_charset(access_parameters *p, span oracle_name, calve_error *err);
/* An empty terminator, or a lone LF, means lines. */
void access_set_terminator(access_parameters *p, span terminator);
FALLIBLE access_check_mask(const char *mask, calve_error *err);
/* A file's name must keep it inside its directory. */
FALLIBLE access_check_file_name(const char *name, calve_error *err);

/* The index of the field of this name, in any case, or NO_FIELD. */
size_t access_find_field(const record_layout *layout, const char *name);
/* Turns \t, \n and \r into what they stand for, in place. */
span access_unescape(char *text, size_t size);
