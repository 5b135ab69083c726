/* folders.h: the values that folders named key=value give to the files below them.
 * F1. A key has one spelling in all folders, which the values of all of them settle.
 * F2. A value is converted only when it is asked for, so one that nothing needs troubles nobody. */
#pragma once

#include "column/spelling.h"

typedef struct {
    size_t key;       /* its index in the set's keys */
    const char *text; /* decoded; NULL for NULL */
} folder_part;

typedef struct folder_set folder_set;

typedef struct {
    const folder_set *set;
    size_t number; /* its index in the set */
    const char *path;
    folder_part *parts;
    size_t count;
} folder_values;

/* Zeroed but for the arena, and `declared` if there is one. It must not move once a file is added. */
struct folder_set {
    arena *arena;
    /* The only keys, and every file must have them all: by name or, if they have types and no path names any, as its
     * last folders. */
    const schema *declared;
    bool bare;
    schema keys; /* in the order of their first appearance; their types are guesses, made by folders_settle */
    folder_values **folders;
    size_t count;
    text_spelling *spellings;
    mask_reader mask;
};

/* *out is NULL for a file whose folders give nothing. Files that follow each other in one folder share it. */
FALLIBLE folders_add(folder_set *s, const char *file_name, const folder_values **out, calve_error *err);
/* After the files, for a folder that was not listed, or not yet: its name, up to a slash, still shows how the keys are
 * spelled. It is the set's last folder, and need not have every declared key. */
FALLIBLE folders_add_unlisted(folder_set *s, const char *name, calve_error *err);
/* After the last file. The mask, which may be NULL, serves for dates that do not speak for themselves. */
FALLIBLE folders_settle(folder_set *s, const char *date_format, calve_error *err);

/* These take NULL for the folder, and may be called from any thread. */

bool folder_gives(const folder_values *f, const char *column_name);
/* The folder's value for the column, in its type; NULL if it gives none. CALVE_EDATA if it does not fit. */
FALLIBLE folder_value(const folder_values *f, const field *to, arena *a, value *out, calve_error *err);
