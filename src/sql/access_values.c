/* access_values.c: the strings, sizes, masks and names that access parameters hold. */
#include "column/ascii.h"
#include "column/mask_read.h"
#include "column/text_kernels.h"
#include "column/unicode.h"
#include "sql/access_grammar.h"

/* Oracle's names, without the letters that give the region. */
static const struct {
    const char *oracle, *iconv;
    bool wide;
} CHARSETS[] = {
    {"32UTF8", NULL, false},
    {"UTF8", NULL, false},
    {"UTF-8", NULL, false},
    {"7ASCII", NULL, false},
    {"16UTF16", "UTF-16BE", true},
    {"16UTF16LE", "UTF-16LE", true},
    {"UTF16", "UTF-16", true},
    {"8ISO8859P1", "ISO-8859-1", false},
    {"8ISO8859P2", "ISO-8859-2", false},
    {"8ISO8859P3", "ISO-8859-3", false},
    {"8ISO8859P4", "ISO-8859-4", false},
    {"8ISO8859P5", "ISO-8859-5", false},
    {"8ISO8859P6", "ISO-8859-6", false},
    {"8ISO8859P7", "ISO-8859-7", false},
    {"8ISO8859P8", "ISO-8859-8", false},
    {"8ISO8859P9", "ISO-8859-9", false},
    {"8ISO8859P10", "ISO-8859-10", false},
    {"8ISO8859P13", "ISO-8859-13", false},
    {"8ISO8859P15", "ISO-8859-15", false},
    {"8MSWIN1250", "CP1250", false},
    {"8MSWIN1251", "CP1251", false},
    {"8MSWIN1252", "CP1252", false},
    {"8MSWIN1253", "CP1253", false},
    {"8MSWIN1254", "CP1254", false},
    {"8MSWIN1255", "CP1255", true},
    {"8MSWIN1256", "CP1256", false},
    {"8MSWIN1257", "CP1257", false},
    {"8MSWIN1258", "CP1258", true},
    {"8PC437", "CP437", false},
    {"8PC850", "CP850", false},
    {"8PC852", "CP852", false},
    {"8PC866", "CP866", false},
    {"8KOI8R", "KOI8-R", false},
    {"8KOI8U", "KOI8-U", false},
    {"8TISASCII", "CP874", false},
    {"8EBCDIC37", "IBM037", false},
    {"8EBCDIC500", "IBM500", false},
    {"8EBCDIC1047", "IBM1047", false},
    {"16SJIS", "CP932", true},
    {"16SJISTILDE", "CP932", true},
    {"16EUC", "EUC-JP", true},
    {"16EUCTILDE", "EUC-JP-MS", true},
    {"16GBK", "GBK", true},
    {"32GB18030", "GB18030", true},
    {"16BIG5", "BIG5", true},
    {"16MSWIN950", "CP950", true},
    {"16KSC5601", "EUC-KR", true},
    {"16MSWIN949", "CP949", true},
};

calve_status access_set_charset(access_parameters *p, span name, calve_error *err) {
    span rest = name;
    while (rest.size && ascii_is_letter(*rest.data)) span_skip(&rest, 1);
    for (size_t i = 0; i < COUNT_OF(CHARSETS); i++) {
        if (!ascii_is_word(ascii_is_digit(*CHARSETS[i].oracle) ? rest : name, CHARSETS[i].oracle)) continue;
        p->encoding = CHARSETS[i].iconv, p->wide_encoding = CHARSETS[i].wide;
        return CALVE_OK;
    }
    return error_set(err, CALVE_ESQL, "the character set %s is not supported; use Oracle's name, such as WE8MSWIN1252",
                     error_quote(name).text);
}

void access_set_terminator(access_parameters *p, span terminator) {
    p->layout.framing.terminator = span_equal(terminator, span_of("\n")) ? (span){0} : terminator;
}

calve_status access_check_mask(const char *mask, calve_error *err) {
    mask_reader reader;
    if (mask_reader_init(&reader, mask, err) == CALVE_OK) return CALVE_OK;
    err->number = 1821;
    return err->code = CALVE_ESQL;
}

calve_status access_check_file_name(const char *name, calve_error *err) {
    bool climbs = *name == '/' || !*name;
    for (const char *part = name; *part; part += strspn(part, "/")) {
        size_t size = strcspn(part, "/");
        climbs |= span_equal((span){part, size}, span_of(".."));
        part += size;
    }
    if (!climbs) return CALVE_OK;
    return error_numbered(err, CALVE_ESQL, ACCESS_ERROR,
                          "%s is not the name of a file inside a directory; create a directory for its folder",
                          error_quote(span_of(name)).text);
}

size_t access_find_field(const record_layout *layout, const char *name) {
    size_t found = NO_FIELD;
    for (size_t i = layout->count; i--;) {
        if (strcmp(layout->fields[i].name, name) == 0) return i;
        if (found == NO_FIELD && !unicode_differ(layout->fields[i].name, name)) found = i;
    }
    return found;
}

span access_unescape(char *text, size_t size) {
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        const char *letter = text[i] == '\\' && i + 1 < size ? memchr("t\tn\nr\r", text[i + 1], 6) : NULL;
        text[kept++] = letter && ascii_is_letter(*letter) ? (i++, letter[1]) : text[i];
    }
    return (span){text, kept};
}

static size_t hex_prefix(const parser *p) {
    bool zero = span_equal(token_text(p->text, peek(p, 0)), span_of("0"));
    return parser_match(p, zero, "X s") || parser_match(p, zero, "X x") ? 1 + (size_t)zero : 0;
}

static bool is_text(token t) { return t.kind == TOKEN_STRING || t.kind == TOKEN_QUOTED; }

bool access_next_is_string(const parser *p) { return is_text(peek(p, hex_prefix(p))); }

calve_status access_string(parser *p, const char *what, span *out) {
    if (!access_next_is_string(p)) return expected(p, ACCESS_ERROR, what);
    size_t start = p->next, prefix = hex_prefix(p);
    p->next += prefix;
    *out = token_unquote(p->text, peek(p, 0), p->arena);
    NEED(p, out->data);
    p->next++;
    if (!prefix) return CALVE_OK;
    char *bytes = arena_calloc(p->arena, out->size + 1, 1);
    if (out->size % 2) *out = (span){arena_printf(p->arena, "0%s", out->data), out->size + 1};
    NEED(p, bytes && out->data);
    if (text_decode_hex(*out, bytes, out->size, &out->size) != FITS)
        return syntax_error(p, place_since(p, start), ACCESS_ERROR, "expected hexadecimal digits");
    out->data = bytes;
    return CALVE_OK;
}

calve_status access_mark(parser *p, span *out) {
    size_t start = p->next;
    TRY(access_string(p, "a delimiter in quotes", out));
    if (p->next == start + 1) *out = access_unescape((char *)out->data, out->size);
    return out->size ? CALVE_OK : syntax_error(p, place_since(p, start), ACCESS_ERROR, "a delimiter cannot be empty");
}

calve_status access_mask(parser *p, const char **out) {
    sql_place at = place_here(p);
    span mask;
    TRY(access_string(p, "a date mask in quotes", &mask));
    *out = mask.data;
    return access_check_mask(mask.data, p->err) == CALVE_OK ? CALVE_OK : sql_error_locate(at, p->err);
}

calve_status access_size(parser *p, const char *what, size_t *out) {
    sql_place at = place_here(p);
    int64_t n;
    TRY(parser_integer(p, what, &n));
    *out = (size_t)n;
    if (n >= 1 && n <= CSV_MAX_RECORD_BYTES) return CALVE_OK;
    return syntax_error(p, at, ACCESS_ERROR, "%s must be from 1 to %d", what, CSV_MAX_RECORD_BYTES);
}
