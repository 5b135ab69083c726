/* snappy.h: Snappy decompression. It is most of the time spent reading a usual Parquet file, and libsnappy as
 * distributions build it calls memmove for every few bytes, which makes it take twice as long as this. */
#pragma once

#include "base/common.h"

/* False unless the block holds exactly `size` bytes. PADDING bytes may be read past the block, and overwritten past
 * the output. */
MUST_USE bool snappy_decode(span block, char *out, size_t size);
