/* Access parameters, a NUL, and a file. The file must give the same rows when the scanner may cut it, in large pieces,
 * as when it is cut field by field in small ones. */
#include "../unit/csv_harness.h"
#include "format/csv/records.h"
#include "session/external/options.h"

enum { PAST_THE_HEAD = 70 * KIB };

static const datatype string = {.kind = TYPE_STRING};

static calve_status open_records(file *f, const read_options *options, const access_parameters *access, arena *a,
                                 input **in, calve_error *err) {
    const record_layout *layout = &access->layout;
    size_t *order = ARENA_NEW(a, size_t, layout->count), count = 0;
    for (size_t i = 0; i < layout->count; i++)
        if (!layout->fields[i].computed) order[count++] = i;
    TRY(record_format.open(f, "t", options, in, err));
    TRY(records_begin(*in, layout, err));
    if (access->names) TRY(records_names(*in, a, &(field_names){0}, err));
    TRY(records_skip(*in, access->skip, err));
    return records_arrange(*in, layout, order, count, err);
}

static void read_records(span bytes, const access_parameters *access, size_t cursor_bytes, buffer *out) {
    SCOPED(arena_free) arena a = {0};
    reading how = {.options = {.cursor_bytes = cursor_bytes, .threads = 1}, .positions = access->layout.count};
    file *f = file_of(bytes);
    input *in = NULL;
    calve_error err;
    if (open_records(f, &how.options, access, &a, &in, &err) == CALVE_OK) read_rows(in, bytes.size, &how, out);
    record_format.close(in);
    file_close(f);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    field fields[] = {{.name = "a", .type = string}, {.name = "b", .type = string}};
    SCOPED(arena_free) arena a = {0};
    sql_source source = {.text = {(const char *)data, size ? strnlen((const char *)data, size) : 0}};
    sql_place parameters = {&source, 0, (uint32_t)source.text.size};
    const schema columns = {fields, COUNT_OF(fields)};
    format_options options = {.access = access_defaults()};
    access_parameters *access = &options.access;
    calve_error err;
    const char *json = arena_copy(&a, source.text);
    if (*json == '{' || format_options_of_bigdata(parameters, &a, &json, &err) == CALVE_OK) {
        if (format_options_parse(json, &a, &options, &err) != CALVE_OK) return 0;
        if (access_parse_fields((sql_place){0}, &columns, &a, access, &err) != CALVE_OK) return 0;
    } else if (access_parse(parameters, &columns, &a, access, &err) != CALVE_OK) {
        return 0;
    }
    if (source.text.size + 1 >= size) return 0;

    SCOPED(buffer_free) buffer text = {0}, scanned = {0}, by_field = {0};
    do buffer_append(&text, data + source.text.size + 1, size - source.text.size - 1);
    while (size % 64 == 0 && text.size < PAST_THE_HEAD);
    read_records(buffer_span(&text), access, 16 * MIB, &scanned);
    static const record_test always = {.kind = TEST_ALL};
    if (!access->layout.load_when) access->layout.load_when = &always;
    read_records(buffer_span(&text), access, 2 * (1 + size % 61), &by_field);
    REQUIRE(span_equal(buffer_span(&scanned), buffer_span(&by_field)));
    return 0;
}
