/* constraint.h: a table's constraints, each in the property calve.constraint.<name>:
 *
 *   {"kind": "foreign", "columns": [4], "enabled": true, "validated": true, "rely": false,
 *    "parent": {"schema": "main", "name": "products", "columns": [1]}, "on-delete": "cascade"}
 *
 * Columns are field ids. A CHECK has "check", its condition as SQL. */
#pragma once

#include "table/table.h"

enum { CONSTRAINT_MOST_COLUMNS = 32 };

typedef enum { RULE_CHECK, RULE_PRIMARY_KEY, RULE_UNIQUE, RULE_FOREIGN_KEY } rule_kind;
typedef enum { ORPHANS_REFUSED, ORPHANS_DELETED, ORPHANS_NULLED } orphan_rule;

typedef struct {
    const char *name;
    rule_kind kind;
    bool enabled, validated, rely;
    size_t count;
    int32_t ids[CONSTRAINT_MOST_COLUMNS]; /* the key, or the columns that a CHECK reads */
    const char *check;
    qualified_name parent;
    int32_t parent_ids[CONSTRAINT_MOST_COLUMNS];
    orphan_rule on_delete;
} constraint;

typedef struct {
    constraint *items;
    size_t count;
} constraint_list;

/* In order of name. */
FALLIBLE constraints_read(const table_metadata *m, arena *a, constraint_list *out, calve_error *err);
/* Adds or replaces one, without looking at any row. */
FALLIBLE constraint_store(table *t, const constraint *c, calve_error *err);
FALLIBLE constraint_remove(table *t, const char *name, calve_error *err);

/* The indexes of a constraint's own columns or of its parent's. Fails if another engine has dropped one. */
FALLIBLE constraint_columns(const constraint *c, const int32_t *ids, const schema *columns, size_t *indexes,
                            calve_error *err);
