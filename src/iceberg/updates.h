/* updates.h: metadata as a REST catalog speaks of it (REST specification: TableRequirement, TableUpdate).
 * Functions that make JSON give NULL when memory runs out. */
#pragma once

#include "iceberg/metadata.h"

#include <jansson.h>

/* The document is shared, and must not change afterwards. `file` may be NULL. */
FALLIBLE metadata_from_json(json_t *document, const char *file, table_metadata **out, calve_error *err);

bool metadata_equal(const table_metadata *a, const table_metadata *b);

/* The current schema, for a CreateTableRequest. Borrowed. */
const json_t *metadata_schema_json(const table_metadata *m);

/* A CommitTableRequest that turns `base`, or no table where it is NULL, into `next`. It requires all that the protocol
 * can say of `base`, which is not its properties. */
MUST_USE json_t *updates_between(const table_metadata *base, const table_metadata *next);
