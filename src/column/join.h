/* join.h: the rows of several columns as one. These return false when memory runs out. */
#pragma once

#include "column/column.h"

/* The rows of each part in turn, in the plain form and in arrays of their own, so one part gives a copy. The result has
 * the type `t` at every level, which equals that of the parts but may outlast it. */
MUST_USE bool column_join(const column *parts, size_t count, const datatype *t, arena *a, column *out);
/* The same for column `index` of each batch. */
MUST_USE bool column_join_of(const batch *batches, size_t count, size_t index, const datatype *t, arena *a,
                             column *out);
MUST_USE bool batch_join(const batch *batches, size_t count, const schema *columns, arena *a, batch *out);

/* About how much memory the batch takes in the plain form, as in the result of a join. */
size_t batch_joined_bytes(const batch *b);
