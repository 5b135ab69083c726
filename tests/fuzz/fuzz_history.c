/* The records of a history file, with the checksum made right so that the decoder is reached. */
#include "table/history_run.h"

#include <stdlib.h>
#include <xxhash.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) return 0;
    calve_error err;
    history_run run = {0};
    if (size >= RUN_HEADER_BYTES && run_decode_header((const char *)data, &run, &err) == CALVE_OK) return 0;
    span records = {(const char *)data + 1, size - 1};
    run = (history_run){.count = data[0], .checksum = XXH3_64bits(records.data, records.size)};
    SCOPED(arena_free) arena a = {0};
    if (run_decode_records(records, &a, &run, &err) != CALVE_OK) return 0;
    SCOPED(buffer_free) buffer again = {0};
    run_encode(run.records, run.count, "none", &again);
    if (!span_equal(records, (span){again.data + RUN_HEADER_BYTES, again.size - RUN_HEADER_BYTES})) abort();
    return 0;
}
