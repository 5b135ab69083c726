/* glue_table.h: the entry that Glue keeps for an Iceberg table. Only its parameters count for readers of Iceberg; the
 * columns are there for the console, Athena's listings and Lake Formation. */
#pragma once

#include "base/json_text.h"
#include "iceberg/metadata.h"

/* A TableInput that points to m->file, and keeps all that it can of `old`, a Table that may be NULL. NULL when memory
 * runs out. */
MUST_USE json_t *glue_table_input(const char *name, const table_metadata *m, const json_t *old);

/* One of the Parameters of a Table or a TableInput, or NULL. */
const char *glue_parameter(const json_t *entry, const char *key);
