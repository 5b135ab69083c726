/* renumber.h: a copy of a Parquet file with other field ids. Only the footer differs, and no page is decoded. */
#pragma once

#include "storage/storage.h"

typedef int32_t (*id_mapping)(void *context, int32_t id);

/* Creates `to`, which is not yet durable, and gives its size. */
FALLIBLE parquet_copy_renumbered(const char *from, const char *to, id_mapping map, void *context, int64_t *size,
                                 calve_error *err);
