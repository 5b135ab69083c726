/* export.h: columns and batches as Arrow's. What is made owns its memory, and each child may be moved out alone. */
#pragma once

#include "column/column.h"

/* A struct of the columns. Both return false when memory runs out. */
MUST_USE bool arrow_export_schema(const schema *columns, struct ArrowSchema *out);
MUST_USE bool arrow_export_batch(const batch *rows, struct ArrowArray *out);
