/* sidecar_parts.h: what the writer and the reader of sidecars share. */
#pragma once

#include "format/varint.h"
#include "index/sidecar.h"

#include <xxhash.h>

#define PUFFIN_MAGIC "PFA1"
enum { PUFFIN_MAGIC_BYTES = 4, CHECKSUM_BYTES = 8 };

/* The trailer, before its checksum. The size leaves out the node's checksum. */
typedef struct {
    uint64_t offset, size;
} node_place;

static inline uint64_t sidecar_checksum(uint64_t identity, uint64_t offset, span bytes) {
    return XXH3_64bits_withSeed(bytes.data, bytes.size, identity + offset);
}
