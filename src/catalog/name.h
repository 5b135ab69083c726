/* name.h: what a catalog calls things. Names are stored and compared exactly as given.
 * A schema of a mounted catalog is named by its own name, CATALOG_MARK and the catalog's. So whatever is named after a
 * table, or resolved in its schema, is in the table's catalog without anybody's having to say so. */
#pragma once

#include "base/arena.h"

#define DEFAULT_SCHEMA "main"
#define OWN_CATALOG "calve"
#define CATALOG_MARK '\x1f'

enum { NAME_LIMIT_BYTES = 255 };

typedef struct {
    const char *schema, *name;
} qualified_name;

/* For use within the expression that makes it. */
typedef struct {
    char text[2 * NAME_LIMIT_BYTES + 2];
} name_text;

/* NULL for the warehouse's own. */
const char *schema_catalog(const char *schema_name);
name_text schema_alone(const char *schema_name);
/* The schema of the same name in that catalog, for which NULL and OWN_CATALOG are alike. NULL when memory runs out. */
const char *schema_within(const char *schema_name, const char *catalog_name, arena *a);
/* name[@catalog] */
name_text name_at_catalog(qualified_name name);

/* schema.name, the sign and the suffix, and then [@catalog]. NULL when memory runs out. */
const char *name_with_suffix(qualified_name name, const char *sign, const char *suffix, arena *a);

/* Print with "%s.%s". */
#define NAME_ARGS(n) schema_alone((n).schema).text, name_at_catalog(n).text

/* Either may be NULL. */
static inline bool text_equal(const char *a, const char *b) { return a && b ? strcmp(a, b) == 0 : a == b; }

static inline bool name_equal(qualified_name a, qualified_name b) {
    return strcmp(a.schema, b.schema) == 0 && strcmp(a.name, b.name) == 0;
}

typedef struct {
    qualified_name *items;
    size_t count;
} name_list;

/* By schema, then name. */
void name_list_sort(name_list names);
