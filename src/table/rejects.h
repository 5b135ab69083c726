/* rejects.h: the table that holds another's bad rows. */
#pragma once

#include "load/load.h"
#include "table/table.h"

#define REJECTS_SUFFIX "_rejects"

/* Opens <name>_rejects, or creates it. A table of that name with other columns is refused. */
FALLIBLE rejects_open_table(transaction *tx, qualified_name name, table **out, calve_error *err);

/* The rows in that table's schema. False when memory runs out. */
MUST_USE bool rejects_batch(const schema *columns, const char *load_id, const bad_row *rows, size_t count, arena *a,
                            batch *out);

/* That of a new table of rejects. */
const schema *rejects_schema(void);
