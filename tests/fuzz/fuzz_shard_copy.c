/* Rows in PostgreSQL's binary COPY format. The first two bytes choose the columns' types. Whatever can be decoded must
 * come back the same after it is encoded again. */
#include "shard/copy.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const datatype TYPES[] = {
    {.kind = TYPE_BOOL},
    {.kind = TYPE_INT},
    {.kind = TYPE_DOUBLE},
    {.kind = TYPE_DATE},
    {.kind = TYPE_TIMESTAMP},
    {.kind = TYPE_UUID},
    {.kind = TYPE_BINARY},
    {.kind = TYPE_STRING, .length = 2, .padded = true, .empty_is_null = true},
    {.kind = TYPE_DECIMAL, .precision = 12, .scale = 2},
    {.kind = TYPE_DECIMAL, .precision = 38, .scale = 0},
    {.kind = TYPE_DECIMAL, .precision = 38, .scale = 37},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    SCOPED(arena_free) arena a = {0};
    field fields[] = {{"a", .type = TYPES[data[0] % COUNT_OF(TYPES)]}, {"b", .type = TYPES[data[1] % COUNT_OF(TYPES)]}};
    schema columns = {fields, data[1] < 128 ? 1 : 2};
    batch first, second;
    calve_error err;
    span again;
    if (copy_decode((span){(const char *)data + 2, size - 2}, &columns, &a, &first, &err) != CALVE_OK) return 0;
    if (!copy_encode(&first, ARENA_NEW(&a, uint32_t, first.rows), 1, &a, &again)) abort();
    if (copy_decode(again, &columns, &a, &second, &err) != CALVE_OK || second.rows != first.rows) abort();
    for (size_t i = 0; i < columns.count; i++) {
        for (size_t row = 0; row < first.rows; row++) {
            value x = column_value(&first.columns[i], row), y = column_value(&second.columns[i], row);
            if (value_compare(&fields[i].type, &x, &y) != 0) abort();
        }
    }
    return 0;
}
