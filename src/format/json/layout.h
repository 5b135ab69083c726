/* layout.h: where the records of one file are, and how their values become columns. */
#pragma once

#include "format/format.h"
#include "format/json/findings.h"
#include "format/json/path.h"

typedef enum {
    RECORDS_ON_LINES, /* no record spans lines, so a malformed one spoils only its line */
    RECORDS_IN_TURN,  /* values follow each other, in any layout */
    RECORDS_IN_ARRAYS,
    RECORDS_WRAPPED, /* in one array, which is a member of an object. The text is read from inside it. */
} json_framing;

typedef struct {
    const char *name; /* of the file */
    json_framing framing;
    json_path wrapper;     /* RECORDS_WRAPPED: the keys that lead to the array */
    const schema *columns; /* the input's */
    json_paths paths;      /* one for each of those; without any, keys name the columns */

    /* The records are GeoJSON features, whose properties are columns too. */
    bool features;
    int32_t srid;
    const char *id_column, *geometry_column;

    json_findings *findings; /* NULL if nothing is learnt */
    bool ignores_other_keys; /* a key without a column is no fault */
} json_layout;

/* Whole records, and where they came from. */
typedef struct {
    span text;     /* fit for lex.h */
    uint64_t line; /* on which it starts */
    bool in_array; /* at its start */
    bool last;     /* the file ends with it */
} json_source;
