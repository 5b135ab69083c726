/* The members of a message between a driver and its tasks, whose kind the first byte picks. The heading and the
 * checksum are made right, so that the decoder is reached. What is accepted is written and read again unchanged. */
#include "table/distributed/messages.h"

#include <stdlib.h>
#include <xxhash.h>

#define COLUMN(id, type) "{\"id\":" #id ",\"name\":\"c" #id "\",\"type\":\"" type "\"}"
#define PART(id, how) "{\"name\":\"p" #id "\",\"transform\":\"" how "\",\"source-id\":" #id "}"

/* clang-format off */
static const char table[] =
    "{\"format-version\":2,\"table-uuid\":\"u\",\"location\":\"/t\",\"schemas\":[{\"fields\":["
    COLUMN(1, "long") "," COLUMN(2, "string") "," COLUMN(3, "decimal(30,2)") "," COLUMN(4, "double") "]}],"
    "\"partition-specs\":[{\"spec-id\":0,\"fields\":[" PART(1, "bucket[2]") "," PART(2, "identity") "]}]}";
/* clang-format on */

static table_metadata *m;

typedef union {
    load_brief brief;
    load_secrets secrets;
    assignment assignment;
    task_result result;
} message;

/* False if the bytes are refused. A result is read as one of the round that its members begin with. */
static bool rewrite(const wire_kind *kind, calve_message bytes, uint64_t round, arena *a, calve_message *out) {
    calve_error err;
    message *read = ARENA_NEW(a, message, 1);
    if (kind == &RESULT_MESSAGE) read->result.metadata = m, read->result.wanted_round = round;
    calve_status status = wire_read(kind, bytes, a, read, &err);
    if (status == CALVE_EUSAGE) return false;
    if (status != CALVE_OK || wire_write(kind, read, a, out, &err) != CALVE_OK) abort();
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const wire_kind *const kinds[] = {&BRIEF_MESSAGE, &SECRETS_MESSAGE, &ASSIGNMENT_MESSAGE, &RESULT_MESSAGE};
    if (size == 0) return 0;
    if (!m && metadata_parse(span_of(table), NULL, &m, &(calve_error){0}) != CALVE_OK) abort();
    const wire_kind *kind = kinds[data[0] % COUNT_OF(kinds)];
    span members = {(const char *)data + 1, size - 1};
    avro_cursor start = avro_cursor_of(members);
    uint64_t round = (uint64_t)avro_long(&start);

    SCOPED(buffer_free) buffer given = {0};
    avro_put_bytes(&given, span_of(kind->name));
    avro_put_bytes(&given, span_of(CALVE_VERSION));
    buffer_append(&given, members.data, members.size);
    uint64_t sum = XXH3_64bits(given.data, given.size);
    buffer_append(&given, &sum, sizeof sum);

    SCOPED(arena_free) arena a = {0};
    calve_message first, second;
    if (!rewrite(kind, (calve_message){given.data, given.size}, round, &a, &first)) return 0;
    if (!rewrite(kind, first, round, &a, &second)) abort();
    if (!span_equal((span){first.data, first.size}, (span){second.data, second.size})) abort();
    return 0;
}
