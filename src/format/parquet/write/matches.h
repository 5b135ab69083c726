/* matches.h: zstd's sequences for a page of PLAIN values, found without searching: each border between two values is
 * compared with the one before, in both directions. */
#pragma once

#include "format/parquet/write/page_body.h"

/* Fills `out` with ZSTD_Sequences that cover the page, in delimited blocks. The last value may be cut short. False
 * when memory runs out. */
MUST_USE bool matches_find(const page_body *page, buffer *out);
