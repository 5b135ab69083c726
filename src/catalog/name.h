/* name.h: what a catalog calls things. Names are stored and compared exactly as given. */
#pragma once

#include "base/common.h"

#define DEFAULT_SCHEMA "main"

typedef struct {
    const char *schema, *name;
} qualified_name;

/* Print with "%s.%s". */
#define NAME_ARGS(n) (n).schema, (n).name

static inline bool name_equal(qualified_name a, qualified_name b) {
    return strcmp(a.schema, b.schema) == 0 && strcmp(a.name, b.name) == 0;
}

typedef struct {
    qualified_name *items;
    size_t count;
} name_list;
