#include "format/parquet/renumber.h"

#include "format/parquet/read/thrift.h"
#include "format/varint.h"

enum { TAIL_BYTES = 8, FILE_SCHEMA = 2, ELEMENT_FIELD_ID = 9 };

/* Copies the footer but for the values of the schema's field ids. False if it is damaged. */
static bool renumber(span footer, id_mapping map, void *context, buffer *out) {
    thrift t = thrift_over(footer);
    const uint8_t *copied = t.at, *end = t.end;
    thrift_field f = thrift_struct(&t, THRIFT_ROOT);
    while (thrift_next(&t, &f) && f.id != FILE_SCHEMA) thrift_skip(&t, f);
    for (size_t left = thrift_struct_list(&t, f); left; left--) {
        for (thrift_field member = thrift_struct(&t, THRIFT_ROOT); thrift_next(&t, &member);) {
            if (member.id != ELEMENT_FIELD_ID) {
                thrift_skip(&t, member);
                continue;
            }
            buffer_append(out, copied, (size_t)(t.at - copied));
            varint_append(out, zigzag_encode(map(context, thrift_i32(&t, member))));
            copied = t.at;
        }
    }
    buffer_append(out, copied, (size_t)(end - copied));
    return !t.failed;
}

static calve_status read_footer(file *f, buffer *footer, calve_error *err) {
    char tail[TAIL_BYTES] = {0};
    uint64_t size = file_about(f)->size;
    if (size > TAIL_BYTES) TRY(file_read(f, size - TAIL_BYTES, tail, TAIL_BYTES, err));
    size_t length = load_u32(tail);
    if (memcmp(tail + 4, "PAR1", 4) != 0 || length > size - TAIL_BYTES)
        return error_set(err, CALVE_EDATA, "%s does not end as a Parquet file does", file_about(f)->location);
    char *to = buffer_room(footer, length);
    TRY_ALLOC(to);
    footer->size = length;
    return file_read(f, size - TAIL_BYTES - length, to, length, err);
}

static calve_status copy(file *f, const char *to, id_mapping map, void *context, int64_t *size, calve_error *err) {
    SCOPED(buffer_free) buffer footer = {0};
    SCOPED(buffer_free) buffer tail = {0};
    TRY(read_footer(f, &footer, err));
    if (!renumber(buffer_span(&footer), map, context, &tail))
        return error_set(err, CALVE_EDATA, "the footer of %s is damaged", file_about(f)->location);
    buffer_append(&tail, &(uint32_t){(uint32_t)tail.size}, sizeof(uint32_t));
    buffer_text(&tail, "PAR1");
    TRY_ALLOC(!tail.failed);
    uint64_t body = file_about(f)->size - TAIL_BYTES - footer.size;
    *size = (int64_t)(body + tail.size);
    TRY(file_copy(f, body, to, err));
    return storage_write(to, body, buffer_span(&tail), err);
}

calve_status parquet_copy_renumbered(const char *from, const char *to, id_mapping map, void *context, int64_t *size,
                                     calve_error *err) {
    file *f;
    TRY(file_open(from, &f, err));
    calve_status status = copy(f, to, map, context, size, err);
    file_close(f);
    return status;
}
