/* Any bytes as a deletion vector, and as the bitmap of one whose length and checksum are right. */
#include "iceberg/deletion_vector.h"

#include <libdeflate.h>
#include <stdlib.h>

enum { ROWS = 200003 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_blob(span blob) {
    uint8_t *bits = calloc((ROWS + 7) / 8, 1);
    calve_error err;
    calve_status status = deletion_vector_read(blob, ROWS, bits, &err);
    if ((status != CALVE_OK && status != CALVE_EDATA) || bits[ROWS / 8] >> ROWS % 8) abort();
    free(bits);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_blob((span){(const char *)data, size});
    char *blob = malloc(size + 12);
    memcpy(blob, (uint32_t[]){__builtin_bswap32((uint32_t)size + 4), 0x6439d3d1}, 8);
    memcpy(blob + 8, data, size);
    memcpy(blob + 8 + size, &(uint32_t){__builtin_bswap32(libdeflate_crc32(0, blob + 4, size + 4))}, 4);
    read_blob((span){blob, size + 12});
    free(blob);
    return 0;
}
