/* Lookups in a sidecar. The input is cut into nodes of one size with right checksums, the last being the root, so that
 * the decoders are reached. It is also tried as a whole file. */
#include "index/btree.h"
#include "index/rtree.h"
#include "index/sidecar_parts.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { IDENTITY = 7, ROWS = 1000 };

static void put_sealed(span bytes, buffer *out) {
    uint64_t checksum = sidecar_checksum(IDENTITY, out->size, bytes);
    buffer_append(out, bytes.data, bytes.size);
    buffer_append(out, &checksum, sizeof checksum);
}

static void look_up(span bytes) {
    int fd = memfd_create("sidecar", 0);
    if (fd < 0 || write(fd, bytes.data, bytes.size) != (ssize_t)bytes.size) abort();
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    SCOPED(arena_free) arena a = {0};
    const btree_range ranges[] = {{span_of("\1a"), span_of("\1m"), true, false}, {span_of("\1x"), span_of("\1"), 0, 0}};
    const sidecar_search *searches[] = {btree_search_new(ranges, COUNT_OF(ranges), &a),
                                        rtree_search_new(&(geo_box){-1, -1, 9, 9}, 1, &a)};
    for (size_t i = 0; i < COUNT_OF(searches); i++) {
        row_set found;
        if (!searches[i] || !row_set_new(ROWS, &a, &found)) abort();
        if (sidecar_find(&(sidecar_lookup){path, IDENTITY, .most_bytes = MIB}, searches[i], &found) &&
            found.words[ROWS / 64] >> ROWS % 64)
            abort();
    }
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    look_up((span){(const char *)data, size});
    SCOPED(buffer_free) buffer sealed = {0};
    node_place root = {0};
    for (size_t at = 1; at < size; at += root.size) {
        root = (node_place){sealed.size, MIN((size_t)data[0] + 1, size - at)};
        put_sealed((span){(const char *)data + at, root.size}, &sealed);
    }
    put_sealed((span){(const char *)&root, sizeof root}, &sealed);
    buffer_append(&sealed, PUFFIN_MAGIC "\0\0\0\0\0\0\0\0" PUFFIN_MAGIC, 16);
    look_up(buffer_span(&sealed));
    return 0;
}
