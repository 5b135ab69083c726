/* srid.h: how a geometry column that was declared without an SRID gets one. */
#pragma once

#include "table/table.h"

static inline bool srid_is_open(const datatype *t) { return t->geometry && !t->srid; }

/* Gives the SRID to a column that has none, as part of the transaction; any other column, or no SRID, changes nothing.
 * ORA-13365 if the column holds geometries, since those have none. */
FALLIBLE table_adopt_srid(table *t, size_t index, int32_t srid, calve_error *err);
