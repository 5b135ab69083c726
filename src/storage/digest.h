/* digest.h: a digest of a file that can be built from reads in any order, on any number of threads.
 * It is the sum, modulo 2^128, of the XXH3-128 of each 16 KiB block, seeded with the block's number. File histories
 * store it, so the definition is part of the warehouse format. */
#pragma once

#include "base/common.h"

typedef struct digest digest;

/* Release it with free. NULL when memory runs out. */
MUST_USE digest *digest_new(uint64_t file_bytes);

/* Leaves out the blocks that do not start in this range. Before any is added. */
void digest_confine(digest *d, uint64_t from, uint64_t to);

/* Hashes the blocks that lie whole within these bytes and have not been hashed yet. */
void digest_add(digest *d, uint64_t offset, span bytes);

/* Moves *offset on to the next bytes that have not been hashed and gives their size, a modest one, or 0 at the end. */
size_t digest_next_gap(const digest *d, uint64_t *offset);

/* It waits for a digest_add that is under way. */
uint128 digest_value(digest *d);
