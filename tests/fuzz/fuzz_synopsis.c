/* An encoded synopsis: whatever is accepted encodes to something that is accepted, with the same figures. */
#include "table/statistics/synopsis.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static field fields[] = {{"n", 0, .type.kind = TYPE_LONG},
                             {"s", 1, .type.kind = TYPE_STRING},
                             {"f", 2, .type.kind = TYPE_FLOAT},
                             {"d", 3, .type = {TYPE_DECIMAL, .precision = 38}},
                             {"u", 4, .type.kind = TYPE_UUID}};
    const schema columns = {fields, COUNT_OF(fields)};
    SCOPED(synopsis_free) synopsis first = {0};
    SCOPED(synopsis_free) synopsis second = {0};
    SCOPED(buffer_free) buffer again = {0};
    if (!synopsis_init(&first, &columns) || !synopsis_init(&second, &columns)) return 0;
    if (!synopsis_merge_encoded(&first, (span){(const char *)data, size})) return 0;
    synopsis_encode(&first, &again);
    if (!synopsis_merge_encoded(&second, buffer_span(&again)) || first.rows != second.rows) abort();
    for (size_t i = 0; i < columns.count; i++)
        if (sketch_estimate(&first.columns[i].distinct) != sketch_estimate(&second.columns[i].distinct)) abort();
    return 0;
}
