/* constraint.h: a table's constraints, each in the property calve.constraint.<name>:
 *
 *   {"kind": "foreign", "columns": [4], "enabled": true, "validated": true, "rely": false,
 *    "parent": {"schema": "main", "name": "products", "columns": [1]}, "on-delete": "cascade"}
 *
 * Columns are field ids. A CHECK has "check", its condition as SQL.
 * A parent has the property calve.referrer.<child's uuid>.<name> for each foreign key to it, with the child's name and
 * whether the key is in force. So a change to that key conflicts with whoever is writing to the parent. */
#pragma once

#include "column/fault.h"
#include "index/definition.h"
#include "table/table.h"

enum { CONSTRAINT_MOST_COLUMNS = 32 };

typedef enum { RULE_CHECK, RULE_PRIMARY_KEY, RULE_UNIQUE, RULE_FOREIGN_KEY } rule_kind;
typedef enum { ORPHANS_REFUSED, ORPHANS_DELETED, ORPHANS_NULLED } orphan_rule;

typedef struct {
    const char *name;
    rule_kind kind;
    bool enabled, validated, rely, generated_name;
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

/* DISABLE VALIDATE is in force too: it allows no DML, but rows that arrive by an exchange must comply. */
static inline bool constraint_is_in_force(const constraint *c) { return c->enabled || c->validated; }
static inline bool constraint_is_key(const constraint *c) {
    return c->kind == RULE_PRIMARY_KEY || c->kind == RULE_UNIQUE;
}

/* Whether one of its own ids or of its parent's is a marked column. NULL marks all. */
bool constraint_touches(const constraint *c, const int32_t *ids, const schema *columns, const bool *marked);

/* In order of name. */
FALLIBLE constraints_read(const table_metadata *m, arena *a, constraint_list *out, calve_error *err);
/* Adds a validated UNIQUE key for each unique index, whatever its state. These are only to be enforced, never stored.
 */
FALLIBLE constraints_read_with_indexes(const table_metadata *m, arena *a, constraint_list *out, calve_error *err);
/* That key. */
constraint constraint_of_index(const index_definition *d);
/* Those that DML which sets these columns, or with NULL all, must enforce. ORA-25128 under a DISABLE VALIDATE. */
FALLIBLE constraints_for_change(const table *t, const bool *assigned, arena *a, constraint_list *out, calve_error *err);
/* Adds or replaces one, without looking at any row. */
FALLIBLE constraint_store(table *t, const constraint *c, calve_error *err);
FALLIBLE constraint_remove(table *t, const constraint *c, calve_error *err);

typedef struct {
    table *table;
    constraint key;
} referrer;

typedef struct {
    referrer *items;
    size_t count;
} referrer_list;

/* The foreign keys to a table, in any state, its own included. Opens only those tables. */
FALLIBLE constraint_referrers(table *parent, arena *a, referrer_list *out, calve_error *err);
/* Whether both have the same constraints and referrers. */
bool constraints_are_same(const table_metadata *a, const table_metadata *b);

/* The error for a row of the table that has this fault. */
FALLIBLE constraint_refuse(const table *t, const fault *f, arena *a, calve_error *err);

/* The indexes of a constraint's own columns or of its parent's. Fails if another engine has dropped one. */
FALLIBLE constraint_columns(const constraint *c, const int32_t *ids, const schema *columns, size_t *indexes,
                            calve_error *err);
