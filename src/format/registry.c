#include "format/registry.h"

#include "column/ascii.h"

#include <strings.h>

static const input_format *const FORMATS[] = {&parquet_format, &avro_format, &orc_format};

static bool has_extension(const char *name, const char *extension) {
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot + 1, extension) == 0;
}

calve_status format_detect(file *f, const char *name, const input_format **out, calve_error *err) {
    char first[FORMAT_MAGIC_BYTES];
    span start = {first, MIN(file_about(f)->size, sizeof first)};
    if (start.size) TRY(file_read(f, 0, first, start.size, err));
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (FORMATS[i]->has_magic && FORMATS[i]->has_magic(start)) return *out = FORMATS[i], CALVE_OK;
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (has_extension(name, FORMATS[i]->name)) return *out = FORMATS[i], CALVE_OK;
    return *out = &csv_format, CALVE_OK;
}

const input_format *format_named(span name) {
    if (ascii_is_word(name, json_format.name)) return &json_format; /* in a file, csv_format tells it by the text */
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (ascii_is_word(name, FORMATS[i]->name)) return FORMATS[i];
    return NULL;
}
