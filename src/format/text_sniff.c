#include "format/text_sniff.h"

#include "column/ascii.h"
#include "column/utf8.h"

enum { ZERO_SEARCH_BYTES = 4 * KIB };

#define BYTES(literal)                                                                                                 \
    { literal, sizeof(literal) - 1 }

static const struct {
    span magic;
    bool could_be_text; /* a header could start like this, so a zero byte must confirm it */
    const char *what;
} signatures[] = {
    {BYTES("\xff\xfe\0\0"), false, "is UTF-32 text; give --encoding UTF-32"},
    {BYTES("\0\0\xfe\xff"), false, "is UTF-32 text; give --encoding UTF-32"},
    {BYTES("\xff\xfe"), false, "is UTF-16 text; give --encoding UTF-16"},
    {BYTES("\xfe\xff"), false, "is UTF-16 text; give --encoding UTF-16"},
    {BYTES("PK\3\4"), false, "is a zip archive or an Excel workbook, not text; unpack it, or save it as CSV"},
    {BYTES("\xd0\xcf\x11\xe0"), false, "is an Excel workbook, not text; save it as CSV"},
    {BYTES("Obj\1"), false, "is Avro, not text"},
    {BYTES("ORC"), true, "is ORC, not text"},
    {BYTES("ARROW1"), true, "is an Arrow file, which Calve does not load"},
    {BYTES("PAR1"), true, "is Parquet that is compressed as a whole or cut short, not text"},
    {BYTES("\xfd"
           "7zXZ"),
     false, "is compressed with xz; unpack it, or use gzip, zstd or bzip2"},
    {BYTES("\x04\x22\x4d\x18"), false, "is compressed with lz4; unpack it, or use gzip, zstd or bzip2"},
};

static bool has_at(span text, size_t at, span part) {
    return text.size >= at + part.size && !memcmp(text.data + at, part.data, part.size);
}

size_t text_mark_size(span head) { return has_at(head, 0, span_of("\xef\xbb\xbf")) ? 3 : 0; }

/* Fixed-width exports pad values with them. UTF-16 has one in or just after its first line. */
static bool has_zeros_as_data(span head) {
    const char *first_end = memchr(head.data, '\n', head.size), *last_end = memrchr(head.data, '\n', head.size);
    return first_end != last_end && !memchr(head.data, 0, (size_t)(first_end - head.data) + 2) &&
           utf8_valid((span){head.data, (size_t)(last_end - head.data)});
}

calve_status text_refuse_binary(span head, calve_error *err) {
    bool zero = memchr(head.data, 0, MIN(head.size, ZERO_SEARCH_BYTES));
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (has_at(head, 0, signatures[i].magic) && (zero || !signatures[i].could_be_text))
            return error_set(err, CALVE_EDATA, "the file %s", signatures[i].what);
    if (!zero || has_zeros_as_data((span){head.data, MIN(head.size, ZERO_SEARCH_BYTES)})) return CALVE_OK;
    return error_set(
        err, CALVE_EDATA,
        "the file has NUL bytes, so it is not text; if it is UTF-16, give --encoding UTF-16LE or UTF-16BE");
}

static bool is_named_json(const char *name) {
    static const char *const endings[] = {"json", "jsonl", "ndjson", "geojson", "geojsonl", "geojsons"};
    const char *file_name = strrchr(name, '/');
    for (const char *dot = file_name ? file_name : name; (dot = strchr(dot, '.'));) {
        dot++;
        for (size_t i = 0; i < COUNT_OF(endings); i++)
            if (ascii_is_word((span){dot, strcspn(dot, ".")}, endings[i]) && !strcasestr(dot, "sv")) return true;
    }
    return false;
}

bool text_looks_like_json(span head, const char *name) {
    char first[2] = {0};
    for (size_t at = 0, found = 0; at < head.size && found < sizeof first; at++)
        if (!strchr(" \t\r\n\x1e", head.data[at])) first[found++] = head.data[at];
    if (first[0] == '{' && (first[1] == '"' || first[1] == '}')) return true;
    if (first[0] == '[' && (first[1] == '{' || first[1] == '[' || first[1] == ']')) return true;
    return is_named_json(name) && memchr(head.data, first[0] == '[' ? '[' : '{', head.size);
}
