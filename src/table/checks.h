/* checks.h: CHECK constraints. A condition is SQL, which this room cannot read, so the warehouse is lent a binder.
 * Without one, a table that has a CHECK in force takes no rows. */
#pragma once

#include "column/fault.h"
#include "table/constraint.h"
#include "table/file_scan.h"

typedef struct row_test row_test;
struct row_test {
    /* The rows for which the condition is false; one for which it raises an error gets a fault instead. The batch has
     * the table's columns, of which only the constraint's need be set. From any thread. */
    calve_status (*failing)(const row_test *test, const batch *rows, fault_list *faults, uint32_t **out, size_t *count,
                            calve_error *err);
    /* If there are any, a row that meets all of these passes. */
    const scan_condition *proof;
    size_t nproof;
    /* Appends the condition as PostgreSQL's SQL. False if it has no translation that is exact. */
    bool (*print_for_shards)(const row_test *test, buffer *out);
};

typedef calve_status (*check_binder)(const table *t, const constraint *c, arena *a, const row_test **out,
                                     calve_error *err);
void warehouse_lend_binder(warehouse *w, check_binder bind);

typedef struct {
    struct bound_check *items;
    size_t count;
} check_list;

/* The CHECKs among these constraints, which are borrowed. */
FALLIBLE checks_bind(const table *t, constraint_list constraints, arena *a, check_list *out, calve_error *err);
/* Adds a fault to each row that has none yet and fails one. From any thread. */
FALLIBLE checks_apply(check_list checks, const batch *rows, fault_list *faults, calve_error *err);
/* Fails with ORA-02290 if a row of these files does. Reads only what the statistics leave in doubt. */
FALLIBLE checks_verify(const workspace *space, check_list checks, table *t, const text_list *files, calve_error *err);
