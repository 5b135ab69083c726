/* messages.h: what a driver and its tasks tell each other. Each message has the number of its round. */
#pragma once

#include "catalog/name.h"
#include "format/json/portrait.h"
#include "iceberg/data_file.h"
#include "iceberg/metadata.h"
#include "load/shape.h"
#include "storage/credential.h"
#include "table/distributed/wire.h"

/* What has been guessed about the input. */
typedef struct {
    survey_common survey;
    shape_column *columns; /* none unless the types come from the files */
    size_t ncolumns;
    json_place json; /* the root of the portrait, likewise */
} guesswork;

typedef struct {
    const char *key;
    date_order order;
} folder_order;

typedef struct {
    uint64_t round;
    bool skims, shuffles, of_streams;
    bool of_many_files, creates;
    bool varies; /* two attempts at a task may give different rows */
    const char *transaction_id;
    const char *lease; /* a file that is there for as long as the round's files are wanted */
    qualified_name name;
    span metadata;
    calve_load_options options; /* those that say how rows are read and arranged */
    int64_t clock_us;           /* these two are for DEFAULTs */
    const char *user;
    guesswork guessed;
    folder_order *folder_orders;
    size_t nfolder_orders;
} load_brief;

/* The first is the table's. */
typedef struct {
    credential *items;
    size_t count;
} load_secrets;

typedef struct {
    size_t *sources;
    size_t count;
} late_columns;

typedef struct {
    source_file source;
    size_t credential; /* among the secrets; 0 for none */
    bool is_shared;
    input_share share;
    late_columns late;
} assigned_file;

typedef struct {
    uint64_t round;
    size_t number;
    assigned_file *files;
    size_t count;
} assignment;

typedef struct {
    uint64_t rows;
    uint128 digest;
    late_columns late;
} file_reading;

typedef struct {
    const table_metadata *metadata; /* which the caller gives, to read it too */
    uint64_t wanted_round;          /* to read it: of another round, only `round` is read */
    uint64_t round;
    bool merged;
    size_t number; /* of a write */
    share_skim skim;
    bool is_void; /* a guess was wrong, so it wrote nothing */
    bool lacks_orders;
    guesswork guessed;
    const char *detected;
    uint64_t rows_read, rows_loaded, rows_rejected, rows_skipped, values_rounded;
    uint64_t seal;          /* of the pieces that it made or merged; see pieces.h */
    file_reading *readings; /* one for each file of its assignment */
    data_file *files, *rejects;
    size_t nreadings, nfiles, nrejects;
} task_result;

extern const wire_kind BRIEF_MESSAGE, SECRETS_MESSAGE, ASSIGNMENT_MESSAGE, RESULT_MESSAGE;

/* Borrows from both. `guesses` may be NULL. */
guesswork guesswork_of(const survey *spellings, const shape *guesses);
/* Adds what it says of JSON to the survey's findings. */
FALLIBLE guesswork_add_json(const guesswork *g, survey *spellings, calve_error *err);
late_columns late_columns_of(const survey *spellings, size_t index);
