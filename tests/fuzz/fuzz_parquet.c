/* Any bytes as a Parquet file, with its statistics and page indexes. */
#include "format/parquet/reader.h"
#include "typed_support.h"

static calve_status read_statistics(file *f, input *in, calve_error *err) {
    (void)f;
    SCOPED(arena_free) arena a = {0};
    for (size_t i = 0; parquet_row_group_count(in) && i < in->columns.count; i++) {
        column_stats stats;
        TRY(parquet_row_group_stats(in, 0, &in->columns.fields[i], &a, &stats, err));
        parquet_pages pages;
        TRY(parquet_page_stats(in, 0, &in->columns.fields[i], &a, &pages, err));
    }
    return CALVE_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_format(&parquet_format, read_statistics, data, size);
}
