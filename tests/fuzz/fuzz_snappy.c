/* Any bytes as a Snappy block: the same verdict and output as libsnappy's. */
#include "base/cpu.h"
#include "format/snappy.h"

#include <snappy-c.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    size_t plain;
    if (snappy_uncompressed_length((const char *)data, size, &plain) != SNAPPY_OK || plain > MIB) return 0;
    char *block = calloc(size + PADDING, 1), *ours = malloc(plain + PADDING), *theirs = malloc(plain + 1);
    memcpy(block, data, size);
    cpu_active = (cpu_level)(size % (cpu_supported() + 1));
    bool sound = snappy_decode((span){block, size}, ours, plain);
    if (sound != (snappy_uncompress(block, size, theirs, &plain) == SNAPPY_OK)) abort();
    if (sound && memcmp(ours, theirs, plain)) abort();
    free(block);
    free(ours);
    free(theirs);
    return 0;
}
