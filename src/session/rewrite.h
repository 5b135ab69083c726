/* rewrite.h: changing rows by writing the files that hold them anew (copy-on-write).
 *
 *   the statement's query --> new versions of rows ----------------------> one load
 *                         \-> a bitmap of old rows for each file --> the rows that stay --^
 *
 * A file that loses all its rows is only dropped. Memory beside the load's is one bit for each row of a changed file.
 */
#pragma once

#include "session/target.h"

/* The columns of the action's query. The table's own follow, but in a DELETE that returns nothing. */
enum { CHANGE_FILE, CHANGE_POSITION, CHANGE_OWN_COLUMNS };

typedef struct {
    enum { CHANGE_UPDATE, CHANGE_DELETE, CHANGE_MERGE } kind;
    /* In a MERGE, a NULL file means a new row. With this set, a last column is NULL but for the rows to delete. */
    bool has_delete_column;
    bool inserts;
    bool *assigned; /* by column, in the rows that are updated */
    returning returning;
    sql_place at;
} row_change;

/* Runs an action whose details are a row_change. */
FALLIBLE rewrite_changed_rows(run *r, calve_error *err);
