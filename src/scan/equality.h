/* equality.h: the rows that are deleted by the values of some columns. NULL equals NULL here.
 * The delete files of one group that compare the same columns are read into one set, in which each key has the newest
 * sequence number that deletes it. So a row costs one lookup however many files there are. */
#pragma once

#include "scan/delete_rows.h"

typedef struct {
    size_t group;
    schema fields;
    int64_t newest; /* sequence number */
    struct deleted_key **slots;
    size_t nslots, count;
} key_set;

/* Zeroed, it is ready. Once read, threads share it. */
typedef struct {
    key_set *sets;
    size_t count;
    arena arena;
} key_sets;

/* Reads every equality delete file that applies to a part of the plan. Free the sets after a failure too. */
FALLIBLE equality_read(delete_context *cx, const plan *p, key_sets *out, calve_error *err);
void equality_free(key_sets *sets);

bool equality_applies(const key_set *set, const table_file *f);

/* Shortens a list of rows to those that the set spares. `keys` has a column for each of the set's fields. False when
 * memory runs out. */
MUST_USE bool equality_sift(const key_set *set, const table_file *f, const column *keys, uint32_t *rows, size_t *count);
