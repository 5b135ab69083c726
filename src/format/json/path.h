/* path.h: paths into a JSON value, such as $.user."full name" and $.items[0]. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    const char *key; /* NULL for an element of an array */
    uint32_t index;
} json_path_step;

typedef struct {
    json_path_step *steps;
    size_t count;
    const char *name; /* for a column: the steps, with underscores between them */
} json_path;

typedef struct {
    json_path *items;
    size_t count;
} json_paths;

/* Paths between commas. Fails with CALVE_EUSAGE. */
FALLIBLE json_paths_parse(const char *text, arena *a, json_paths *out, calve_error *err);
