/* Any bytes as a Snappy or LZ4 block of Avro's: what unpacks whole gives the same bytes in parts. */
#include "format/avro/sliding.h"

#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MOST_BYTES = MIB };

static calve_status unpack_in_parts(span stored, codec kind, buffer *out, calve_error *err) {
    int descriptor = memfd_create("block", 0);
    char path[40];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    file *f;
    if (write(descriptor, stored.data, stored.size) != (ssize_t)stored.size || file_open(path, &f, err)) abort();
    sliding *s;
    calve_status status = sliding_open(f, 0, stored.size, kind, &s, err);
    for (bool last = false; status == CALVE_OK && !last && out->size <= MOST_BYTES;)
        status = sliding_take(s, 1 + stored.size % 7 + out->size / 2, out, &last, err);
    sliding_close(s);
    file_close(f);
    close(descriptor);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SCOPED(buffer_free) buffer stored = {0};
    SCOPED(buffer_free) buffer whole = {0};
    SCOPED(buffer_free) buffer parts = {0};
    SCOPED(decompressor_free) decompressor d = {0};
    calve_error err;
    codec kind = size % 2 ? CODEC_SNAPPY : CODEC_LZ4;
    size_t header_bytes = kind == CODEC_LZ4 ? sizeof(uint32_t) : 0, made = MOST_BYTES;
    if (!buffer_room(&stored, header_bytes + size) || !buffer_room(&whole, made)) return 0;
    stored.size = header_bytes;
    buffer_append(&stored, data, size);
    span block = {stored.data + header_bytes, size};
    bool sound = codec_decompress_within(&d, kind, block, whole.data, &made, &err) == CALVE_OK;
    whole.size = made;
    if (kind == CODEC_LZ4)
        memcpy(stored.data, &(uint32_t){(uint32_t)made}, sizeof(uint32_t));
    else
        buffer_append(&stored, &(uint32_t){sound ? __builtin_bswap32(libdeflate_crc32(0, whole.data, made)) : 0}, 4);
    bool same = unpack_in_parts(buffer_span(&stored), kind, &parts, &err) == CALVE_OK && sound &&
                span_equal(buffer_span(&whole), buffer_span(&parts));
    /* liblz4 lets a copy from no distance pass, which the format forbids. */
    if (sound && made && !same && !(kind == CODEC_LZ4 && memmem(data, size, "\0\0", 2))) abort();
    return 0;
}
