#include "storage/digest.h"

#include "base/threads.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>
#if __has_include(<xxh_x86dispatch.h>) && defined(__x86_64__)
#include <xxh_x86dispatch.h> /* the same hashes, with the widest vectors that this processor has */
#endif

#define BLOCK_BYTES (16 * KIB)
enum { MOST_GAP_BLOCKS = 16 };

struct digest {
    uint64_t file_bytes;
    pthread_mutex_t lock;
    pthread_rwlock_t adding; /* shared by those who add, since a block is marked before it is in the sum */
    uint128 sum;
    _Atomic uint64_t hashed[]; /* a bit for each block */
};

digest *digest_new(uint64_t file_bytes) {
    digest *d = calloc(1, sizeof *d + (file_bytes / BLOCK_BYTES / 64 + 1) * sizeof d->hashed[0]);
    if (d)
        *d =
            (digest){.file_bytes = file_bytes, .lock = PTHREAD_MUTEX_INITIALIZER, .adding = PTHREAD_RWLOCK_INITIALIZER};
    return d;
}

void digest_confine(digest *d, uint64_t from, uint64_t to) {
    for (uint64_t word = 0; word <= d->file_bytes / BLOCK_BYTES / 64; word++) d->hashed[word] = UINT64_MAX;
    for (uint64_t block = (from + BLOCK_BYTES - 1) / BLOCK_BYTES; block * BLOCK_BYTES < MIN(to, d->file_bytes); block++)
        d->hashed[block / 64] &= ~(UINT64_C(1) << block % 64);
}

void digest_add(digest *d, uint64_t offset, span bytes) {
    uint128 sum = 0;
    pthread_rwlock_rdlock(&d->adding);
    for (uint64_t block = (offset + BLOCK_BYTES - 1) / BLOCK_BYTES; block * BLOCK_BYTES < d->file_bytes; block++) {
        uint64_t start = block * BLOCK_BYTES, size = MIN(d->file_bytes - start, BLOCK_BYTES);
        uint64_t bit = UINT64_C(1) << block % 64;
        if (start + size > offset + bytes.size) break;
        if (atomic_fetch_or(&d->hashed[block / 64], bit) & bit) continue;
        XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data + (start - offset), size, block);
        sum += (uint128)hash.high64 << 64 | hash.low64;
    }
    LOCKED(&d->lock);
    d->sum += sum;
    pthread_rwlock_unlock(&d->adding);
}

size_t digest_next_gap(const digest *d, uint64_t *offset) {
    uint64_t blocks = (d->file_bytes + BLOCK_BYTES - 1) / BLOCK_BYTES, first = *offset / BLOCK_BYTES;
    while (first < blocks && d->hashed[first / 64] >> first % 64 & 1) first++;
    uint64_t end = first;
    while (end < MIN(blocks, first + MOST_GAP_BLOCKS) && !(d->hashed[end / 64] >> end % 64 & 1)) end++;
    *offset = first * BLOCK_BYTES;
    return end == first ? 0 : MIN(end * BLOCK_BYTES, d->file_bytes) - *offset;
}

uint128 digest_value(digest *d) {
    pthread_rwlock_wrlock(&d->adding);
    uint128 sum = d->sum;
    pthread_rwlock_unlock(&d->adding);
    return sum;
}
