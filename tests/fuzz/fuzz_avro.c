/* Any bytes as an Avro file. */
#include "typed_support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { return fuzz_format(&avro_format, NULL, data, size); }
