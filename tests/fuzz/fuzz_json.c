/* The lexer takes whatever jansson does. A file's types settle after a few passes, and then its rows are the same for
 * any size of piece or batch and any instruction set. The first two bytes choose those. */
#include "../unit/csv_harness.h"
#include "column/print.h"
#include "format/json/findings.h"

#include <jansson.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MOST_PASSES = 16, HEAD_BYTES = 64 * KIB };

static void compare_with_jansson(span text) {
    SCOPED(buffer_free) buffer copy = {0}, compact = {0};
    buffer_append(&copy, text.data, text.size);
    json_auto_t *theirs = json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    json_lexer x = {.at = buffer_string(&copy)};
    json_item item;
    json_skip_space(&x);
    if (!json_take_value(&x, 0, &item)) {
        REQUIRE(!theirs || strstr(x.problem, "nests") || memchr(text.data, 0, text.size));
        return;
    }
    json_item_append(item, &compact);
    REQUIRE(compact.size <= item.text.size);
    if (json_is_string(theirs))
        REQUIRE(span_equal(buffer_span(&compact), (span){json_string_value(theirs), json_string_length(theirs)}));
}

static void write_rows(cursor *c, const batch *b, const fault_list *faults, buffer *out) {
    for (size_t i = 0; i < faults->count; i++) REQUIRE(faults->items[i].row < b->rows && faults->items[i].reason);
    const bool *bad = fault_rows(faults, b->rows);
    for (size_t row = 0; row < b->rows; row++) {
        row_origin origin;
        calve_error err;
        REQUIRE(json_format.locate(c, row, &origin, &err) == CALVE_OK);
        buffer_printf(out, "\n%llu%c", (unsigned long long)origin.line, bad[row] ? '!' : ':');
        buffer_append(out, origin.raw.data, origin.raw.size);
        for (size_t i = 0; !bad[row] && i < b->count; i++) print_json(&b->columns[i], row, out);
    }
}

static calve_status read_input(input *in, cursor *c, size_t batch_rows, buffer *out, calve_error *err) {
    SCOPED(arena_free) arena own = {0}, a = {0};
    read_column *columns = ARENA_NEW(&own, read_column, in->columns.count);
    for (size_t i = 0; i < in->columns.count; i++)
        columns[i] = (read_column){.source = i, .type = &in->columns.fields[i].type, .learning = LEARN_ALL};
    const read_request request = {.columns = columns, .count = in->columns.count};
    for (piece_info piece;;) {
        TRY(json_format.claim(c, in, &request, &piece, err));
        if (!piece.claimed) return CALVE_OK;
        for (batch b = {.rows = 1}; b.rows; arena_reset(&a)) {
            fault_list faults = {.arena = &a};
            TRY(json_format.next(c, batch_rows, MIB, &b, &faults, err));
            write_rows(c, &b, &faults, out);
        }
    }
}

/* After an error the output is empty. */
static void read_file(file *f, const read_options *options, size_t batch_rows, buffer *out) {
    input *in;
    calve_error err;
    buffer_clear(out);
    if (json_format.open(f, "t", options, &in, &err) != CALVE_OK) return;
    cursor *c = json_format.cursor_new();
    if (read_input(in, c, batch_rows, out, &err) != CALVE_OK) buffer_clear(out);
    json_format.cursor_free(c);
    json_format.close(in);
}

static file *file_of_shifted(span text, size_t spaces) {
    SCOPED(buffer_free) buffer shifted = {0};
    memset(buffer_room(&shifted, spaces), ' ', spaces);
    shifted.size = spaces;
    buffer_append(&shifted, text.data, text.size);
    return file_of(buffer_span(&shifted));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static field chosen[] = {{.name = "a"}, {.name = "b"}, {.name = "c"}, {.name = "d"}};
    if (size < 2) return 0;
    span text = {(const char *)data + 2, size - 2};
    compare_with_jansson(text);
    bool by_paths = data[0] & 1;
    read_options options = {.column_paths = by_paths ? "$, $.a, $.a.b, $[1].a" : NULL,
                            .record_path = (data[0] & 6) == 6 ? "$.a" : NULL,
                            .expected = &(schema){chosen, by_paths ? COUNT_OF(chosen) : 0},
                            .findings = findings_new(&(text_spelling){0}),
                            .cursor_bytes = MIB,
                            .threads = 1};
    SCOPED(buffer_free) buffer whole = {0}, in_parts = {0};
    file *f = file_of_shifted(text, 1);
    cpu_active = cpu_supported();
    for (size_t pass = 0; !pass || findings_changed(options.findings); pass++) {
        REQUIRE(pass < MOST_PASSES);
        findings_accept(options.findings);
        read_file(f, &options, 4096, &whole);
    }
    cpu_active = (cpu_level)((data[0] >> 3 & 3) % (cpu_supported() + 1));
    /* Spaces push the end of the head into the text, so that the rest comes in parts. That is slow, so it is rare. */
    if (data[1] % 16 == 1 && text.size < HEAD_BYTES && !memchr(text.data, 0, text.size)) {
        file_close(f);
        f = file_of_shifted(text, HEAD_BYTES - text.size / 2);
    }
    options.cursor_bytes = 2 + 2 * (size_t)(data[1] / 16);
    read_file(f, &options, 1 + (data[0] >> 5), &in_parts);
    REQUIRE(!findings_changed(options.findings) || !whole.size);
    REQUIRE(span_equal(buffer_span(&whole), buffer_span(&in_parts)));
    file_close(f);
    findings_free(options.findings);
    return 0;
}
