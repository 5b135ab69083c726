/* key_probe.h: looking keys up in a table's files one at a time, for statements of a single row.
 * A key above all that the statistics admit costs nothing. The first few others are searched for; then all keys are
 * read into memory or, if they do not fit, into a Bloom filter. What is remembered is dropped when the table changes.
 */
#pragma once

#include "table/file_scan.h"
#include "table/key_set.h"

/* Zero all but the first three. */
typedef struct {
    table *table;
    const size_t *columns;
    key_form form;

    uint64_t version;
    key_set known; /* keys that the files have */
    bool complete;
    uint64_t *filter; /* or NULL */
    size_t filter_words;
    unsigned searches;
    bool has_ceiling;
    value ceiling; /* no key starts with this value or a greater one */
    arena arena;
} key_probe;

/* `key` is one row in the form's types, and `print` is its fingerprint. */
FALLIBLE key_probe_find(key_probe *p, const workspace *space, const column *key, key_print print, bool *found,
                        calve_error *err);
void key_probe_clear(key_probe *p);
