/* sliding.h: one Avro block under Snappy or LZ4, unpacked in parts. Both are made to be unpacked whole, but they only
 * ever copy from their own recent output, so it is enough to keep that. */
#pragma once

#include "format/codec.h"
#include "storage/storage.h"

typedef struct sliding sliding;

/* The range is the block as Avro stores it, with its size or its checksum. Borrows the file. Close it after a failure
 * too. */
FALLIBLE sliding_open(file *f, uint64_t start, uint64_t end, codec kind, sliding **out, calve_error *err);
void sliding_close(sliding *s); /* takes NULL */

/* Appends `size` bytes, or all that are left. `last` is set once the whole block has passed its checks. */
FALLIBLE sliding_take(sliding *s, size_t size, buffer *out, bool *last, calve_error *err);
