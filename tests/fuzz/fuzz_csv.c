/* The first three bytes choose how the rest is read: against the reference parser, or as a file about which
 * everything is guessed. */
#include "../unit/csv_harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const delimiters[] = {",", "\t", "||", "<,>"};
    static const char *const encodings[] = {NULL, NULL, "UTF-16", "latin1"};
    static field fields[] = {{.name = "a", .type.kind = TYPE_INT}, {.name = "b", .type.kind = TYPE_STRING}};
    if (size < 3) return 0;
    span text = {(const char *)data + 3, size - 3};
    unsigned mode = data[0] & 3, variant = data[0] >> 2 & 3;
    cpu_active = (cpu_level)((data[0] >> 4) % (cpu_supported() + 1));
    reading how = {.batch_rows = 1 + (data[1] >> 2)};
    if (mode < 2) {
        /* The leading rows do not hide a NUL from the check for binary files. */
        if (mode == 0 && memchr(text.data, 0, text.size)) return 0;
        how.options.delimiter = delimiters[variant];
        how.options.cursor_bytes = 2 + 16 * (size_t)data[2];
        how.positions = 1 + (data[1] & 3);
        compare_with_reference(text, how, mode == 1);
        return 0;
    }
    SCOPED(buffer_free) buffer out = {0};
    schema expected = {fields, COUNT_OF(fields)};
    how.options.expected = mode == 2 ? &expected : NULL;
    how.options.encoding = encodings[variant];
    how.explain = true;
    read_text(text, how, &out);
    return 0;
}
