/* Reading declarations. */
#include "column/declare.h"

#include "column/ascii.h"
#include "column/utf8.h"

enum { MAX_LENGTH = 999999999, MAX_FIXED_BYTES = 1 << 20, MAX_FIELDS = 20000 };

typedef struct {
    span rest;
    type_dialect dialect;
    unsigned depth;
    arena *arena;
} parser;

static bool in_name(char c) {
    return ascii_is_letter(c) || ascii_is_digit(c) || c == '_' || c == '$' || c == '#' || (c & 0x80);
}

static span take_name(parser *p) {
    ascii_take_spaces(&p->rest);
    span name = {p->rest.data, 0};
    while (name.size < p->rest.size && in_name(name.data[name.size])) name.size++;
    span_skip(&p->rest, name.size);
    return name;
}

static bool take_mark(parser *p, char mark) {
    ascii_take_spaces(&p->rest);
    return ascii_take(&p->rest, mark);
}

/* Takes all of the words, which single spaces or points separate, or none. */
static bool take_words(parser *p, const char *words) {
    parser ahead = *p;
    for (;;) {
        span wanted = {words, strcspn(words, " .")}, found = take_name(&ahead);
        if (!ascii_take_prefix(&found, wanted) || found.size) return false;
        words += wanted.size;
        if (!*words) return *p = ahead, true;
        if (*words++ == '.' && !take_mark(&ahead, '.')) return false;
    }
}

static calve_status expected(const parser *p, const char *what, calve_error *err) {
    span rest = ascii_trim(p->rest);
    if (!rest.size) return error_set(err, CALVE_EUSAGE, "expected %s at the end", what);
    return error_set(err, CALVE_EUSAGE, "expected %s at %s", what, error_quote(rest).text);
}

static calve_status expect_mark(parser *p, char mark, calve_error *err) {
    return take_mark(p, mark) ? CALVE_OK : expected(p, (char[]){'"', mark, '"', 0}, err);
}

static calve_status parse_integer(parser *p, const char *what, int low, int high, int *out, calve_error *err) {
    bool negative = take_mark(p, '-');
    uint32_t size;
    if (!ascii_take_number(&p->rest, 9, &size)) return expected(p, "a number", err);
    *out = negative ? -(int)size : (int)size;
    if (ascii_take_digits(&p->rest).size || *out < low || *out > high)
        return error_set(err, CALVE_EUSAGE, "%s must be from %d to %d", what, low, high);
    return CALVE_OK;
}

/* Leaves `out` as it is where there are no parentheses. */
static calve_status parse_argument(parser *p, const char *what, int low, int high, int *out, calve_error *err) {
    if (!take_mark(p, '(')) return CALVE_OK;
    TRY(parse_integer(p, what, low, high, out, err));
    return expect_mark(p, ')', err);
}

/* Each of these reads what may follow the name of a type, and amends the type that the name alone means. */
typedef calve_status (*type_suffix)(parser *p, datatype *t, calve_error *err);

static calve_status parse_digits(parser *p, bool as_integer, datatype *t, calve_error *err) {
    if (!take_mark(p, '(')) return CALVE_OK;
    int precision = TYPE_MAX_PRECISION, scale = 0;
    bool any_precision = take_mark(p, '*');
    if (!any_precision) TRY(parse_integer(p, "the precision", 1, TYPE_MAX_PRECISION, &precision, err));
    bool has_scale = take_mark(p, ',');
    if (has_scale) TRY(parse_integer(p, "the scale", 1 - TYPE_MAX_PRECISION, TYPE_MAX_PRECISION, &scale, err));
    TRY(expect_mark(p, ')', err));
    if (any_precision && !has_scale) return CALVE_OK;

    int digits = scale >= 0 || any_precision ? MAX(precision, scale) : precision - scale;
    if (digits > TYPE_MAX_PRECISION)
        return error_set(err, CALVE_EUSAGE, "NUMBER(%d,%d) needs %d digits, and Iceberg holds at most %d", precision,
                         scale, digits, TYPE_MAX_PRECISION);
    *t = (datatype){.kind = TYPE_DECIMAL,
                    .precision = (uint8_t)digits,
                    .scale = (int8_t)MAX(scale, 0),
                    .whole_zeros = (uint8_t)MAX(-scale, 0),
                    .rounds = !take_words(p, "EXACT")};
    if (as_integer && !scale && digits <= 18) t->kind = digits <= 9 ? TYPE_INT : TYPE_LONG;
    return CALVE_OK;
}

static calve_status number_suffix(parser *p, datatype *t, calve_error *err) { return parse_digits(p, true, t, err); }

static calve_status decimal_suffix(parser *p, datatype *t, calve_error *err) {
    if (p->dialect == DIALECT_ORACLE) t->scale = 0;
    return parse_digits(p, p->dialect == DIALECT_ORACLE, t, err);
}

static calve_status float_suffix(parser *p, datatype *t, calve_error *err) {
    int bits = 1;
    TRY(parse_argument(p, "the precision", 1, 126, &bits, err));
    if (bits > 24) t->kind = TYPE_DOUBLE;
    return CALVE_OK;
}

static calve_status time_suffix(parser *p, datatype *t, calve_error *err) {
    int places = 9;
    TRY(parse_argument(p, "the digits after the second", 0, 9, &places, err));
    if (places <= 6) t->rounds = true, t->scale = (int8_t)places;
    if (t->kind == TYPE_TIMESTAMPTZ || take_words(p, "WITHOUT TIME ZONE")) return CALVE_OK;
    if (!take_words(p, "WITH TIME ZONE") && !take_words(p, "WITH LOCAL TIME ZONE")) return CALVE_OK;
    if (t->kind == TYPE_TIME) return error_set(err, CALVE_EUSAGE, "Iceberg has no TIME WITH TIME ZONE");
    t->kind = TYPE_TIMESTAMPTZ;
    return CALVE_OK;
}

static calve_status length_suffix(parser *p, datatype *t, calve_error *err) {
    if (take_mark(p, '(')) {
        int length;
        TRY(parse_integer(p, "the length", 1, t->padded ? MAX_FIXED_BYTES : MAX_LENGTH, &length, err));
        t->length = (uint32_t)length;
        if (t->kind == TYPE_STRING && take_words(p, "CHAR"))
            t->length_in_chars = true;
        else if (take_words(p, "BYTE"))
            t->length_in_chars = false;
        TRY(expect_mark(p, ')', err));
    }
    if (!t->length) t->length_in_chars = false;
    return CALVE_OK;
}

/* FIXED needs a length, and BINARY becomes FIXED with one. */
static calve_status fixed_suffix(parser *p, datatype *t, calve_error *err) {
    char close = take_mark(p, '(') ? ')' : take_mark(p, '[') ? ']' : 0;
    if (!close) return t->kind == TYPE_FIXED ? expected(p, "a length, as in FIXED(16),", err) : CALVE_OK;
    int length;
    TRY(parse_integer(p, "the length", 1, MAX_FIXED_BYTES, &length, err));
    *t = (datatype){.kind = TYPE_FIXED, .length = (uint32_t)length};
    return expect_mark(p, close, err);
}

static calve_status geometry_suffix(parser *p, datatype *t, calve_error *err) {
    return parse_argument(p, "the SRID", 0, MAX_LENGTH, &t->srid, err);
}

static calve_status parse_type(parser *p, datatype *t, calve_error *err);

static calve_status parse_field_type(parser *p, field *f, calve_error *err) {
    TRY(parse_type(p, &f->type, err));
    if (!take_words(p, "NULL")) f->required = take_words(p, "NOT NULL");
    return CALVE_OK;
}

static calve_status parse_quoted_name(parser *p, char quote, buffer *name, calve_error *err) {
    for (;;) {
        if (!p->rest.size || !p->rest.data[0]) return expected(p, "a closing quote", err);
        char c = p->rest.data[0];
        span_skip(&p->rest, 1);
        if (c == quote && !ascii_take(&p->rest, quote)) return CALVE_OK;
        buffer_byte(name, (uint8_t)c);
    }
}

static calve_status parse_name(parser *p, const char **out, calve_error *err) {
    SCOPED(buffer_free) buffer name = {0};
    char quote = take_mark(p, '"') ? '"' : take_mark(p, '`') ? '`' : 0;
    if (quote) {
        TRY(parse_quoted_name(p, quote, &name, err));
    } else {
        span word = take_name(p);
        for (size_t i = 0; i < word.size; i++) buffer_byte(&name, (uint8_t)ascii_lower(word.data[i]));
    }
    TRY_ALLOC(!name.failed);
    if (!name.size) return expected(p, "a name", err);
    if (!utf8_valid(buffer_span(&name)))
        return error_set(err, CALVE_EUSAGE, "the name %s is not valid UTF-8", error_quote(buffer_span(&name)).text);
    TRY_ALLOC(*out = arena_copy(p->arena, buffer_span(&name)));
    return CALVE_OK;
}

static calve_status parse_fields(parser *p, schema *s, calve_error *err) {
    *s = (schema){0};
    do {
        const char *name = NULL;
        TRY(parse_name(p, &name, err));
        if (schema_find(s, name) >= 0)
            return error_set(err, CALVE_EUSAGE, "the name %s is used twice", error_quote(span_of(name)).text);
        if (s->count == MAX_FIELDS) return error_set(err, CALVE_EUSAGE, "there are more than %d names", MAX_FIELDS);
        field *f = ARENA_PUSH(p->arena, s->fields, s->count);
        TRY_ALLOC(f);
        f->name = name;
        take_mark(p, ':');
        if (parse_field_type(p, f, err) != CALVE_OK) return p->depth ? err->code : error_wrap(err, "column %s", name);
    } while (take_mark(p, ','));
    return CALVE_OK;
}

static calve_status parse_entry(parser *p, datatype *t, calve_error *err) {
    bool map = t->kind == TYPE_MAP;
    field *fields = ARENA_NEW(p->arena, field, 1 + map);
    TRY_ALLOC(fields);
    t->children = (schema){fields, 1 + map};
    if (map) {
        TRY(parse_field_type(p, &fields[0], err));
        fields[0].name = "key";
        fields[0].required = true;
        TRY(expect_mark(p, ',', err));
    }
    fields[map].name = map ? "value" : "element";
    return parse_field_type(p, &fields[map], err);
}

static calve_status nested_suffix(parser *p, datatype *t, calve_error *err) {
    if (++p->depth > TYPE_MAX_DEPTH)
        return error_set(err, CALVE_EUSAGE, "types nest more than %d deep", TYPE_MAX_DEPTH);
    char close = take_mark(p, '(') ? ')' : '>';
    if (close == '>') TRY(expect_mark(p, '<', err));
    TRY(t->kind == TYPE_STRUCT ? parse_fields(p, &t->children, err) : parse_entry(p, t, err));
    p->depth--;
    return expect_mark(p, close, err);
}

typedef struct {
    const char *names[8];
    datatype type;
    type_suffix suffix;
} type_spelling;

#define BARE_NUMBER                                                                                                    \
    { .kind = TYPE_DECIMAL, .precision = TYPE_MAX_PRECISION, .scale = NUMBER_SCALE }
#define PADDED_STRING .kind = TYPE_STRING, .length = 1, .padded = true, .empty_is_null = true

/* In both tables a name comes before those that it begins with. Oracle's dialect looks here first. */
static const type_spelling oracle_spellings[] = {
    {{"INTEGER", "INT", "SMALLINT"}, {.kind = TYPE_DECIMAL, .precision = TYPE_MAX_PRECISION}, NULL},
    {{"FLOAT", "REAL"}, {.kind = TYPE_DOUBLE}, float_suffix},
    {{"DATE"}, {.kind = TYPE_TIMESTAMP, .rounds = true}, NULL},
    {{"VARCHAR", "CHARACTER VARYING", "CHAR VARYING"}, {.kind = TYPE_STRING, .empty_is_null = true}, length_suffix},
    {{"CHAR", "CHARACTER"}, {PADDED_STRING}, length_suffix},
    {{"LONG RAW"}, {.kind = TYPE_BINARY, .empty_is_null = true}, NULL},
    {{"LONG"}, {.kind = TYPE_STRING, .empty_is_null = true}, NULL},
};

static const type_spelling common_spellings[] = {
    {{"BOOLEAN", "BOOL"}, {.kind = TYPE_BOOL}, NULL},
    {{"INT", "INTEGER", "SMALLINT", "TINYINT", "INT4", "INT32"}, {.kind = TYPE_INT}, NULL},
    {{"RAW", "LONG RAW"}, {.kind = TYPE_BINARY, .empty_is_null = true}, length_suffix},
    {{"BIGINT", "LONG", "INT8", "INT64"}, {.kind = TYPE_LONG}, NULL},
    {{"FLOAT"}, {.kind = TYPE_FLOAT}, float_suffix},
    {{"REAL", "BINARY_FLOAT", "FLOAT4", "FLOAT32"}, {.kind = TYPE_FLOAT}, NULL},
    {{"DOUBLE PRECISION", "DOUBLE", "BINARY_DOUBLE", "FLOAT8", "FLOAT64"}, {.kind = TYPE_DOUBLE}, NULL},
    {{"DECIMAL", "NUMERIC", "DEC"}, BARE_NUMBER, decimal_suffix},
    {{"NUMBER"}, BARE_NUMBER, number_suffix},
    {{"DATE"}, {.kind = TYPE_DATE}, NULL},
    {{"TIME"}, {.kind = TYPE_TIME}, time_suffix},
    {{"TIMESTAMP", "TIMESTAMP_NTZ", "DATETIME"}, {.kind = TYPE_TIMESTAMP}, time_suffix},
    {{"TIMESTAMPTZ", "TIMESTAMP_LTZ", "TIMESTAMP_TZ"}, {.kind = TYPE_TIMESTAMPTZ}, time_suffix},
    {{"STRING", "TEXT", "CLOB", "NCLOB"}, {.kind = TYPE_STRING}, NULL},
    {{"VARCHAR", "NVARCHAR", "CHARACTER VARYING", "CHAR VARYING"},
     {.kind = TYPE_STRING, .length_in_chars = true},
     length_suffix},
    {{"VARCHAR2"}, {.kind = TYPE_STRING, .empty_is_null = true}, length_suffix},
    {{"NVARCHAR2"}, {.kind = TYPE_STRING, .length_in_chars = true, .empty_is_null = true}, length_suffix},
    {{"CHAR", "CHARACTER", "NCHAR"}, {PADDED_STRING, .length_in_chars = true}, length_suffix},
    {{"BINARY"}, {.kind = TYPE_BINARY}, fixed_suffix},
    {{"VARBINARY", "BLOB", "BYTEA", "BYTES"}, {.kind = TYPE_BINARY}, length_suffix},
    {{"FIXED"}, {.kind = TYPE_FIXED}, fixed_suffix},
    {{"UUID"}, {.kind = TYPE_UUID}, NULL},
    {{"GEOMETRY", "SDO_GEOMETRY", "MDSYS.SDO_GEOMETRY"}, {.kind = TYPE_BINARY, .geometry = true}, geometry_suffix},
    {{"LIST", "ARRAY"}, {.kind = TYPE_LIST}, nested_suffix},
    {{"MAP"}, {.kind = TYPE_MAP}, nested_suffix},
    {{"STRUCT", "ROW"}, {.kind = TYPE_STRUCT}, nested_suffix},
};

static const type_spelling *take_spelling(parser *p, const type_spelling *table, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (const char *const *name = table[i].names; *name; name++)
            if (take_words(p, *name)) return &table[i];
    return NULL;
}

static calve_status parse_type(parser *p, datatype *t, calve_error *err) {
    const type_spelling *found = NULL;
    if (p->dialect == DIALECT_ORACLE) found = take_spelling(p, oracle_spellings, COUNT_OF(oracle_spellings));
    if (!found) found = take_spelling(p, common_spellings, COUNT_OF(common_spellings));
    if (!found) {
        span name = take_name(p);
        if (!name.size) return expected(p, "a type", err);
        return error_set(err, CALVE_EUSAGE,
                         "%s is not a type; the usual ones are BOOLEAN, INT, BIGINT, DOUBLE, DECIMAL(p,s), DATE, "
                         "TIMESTAMP, TIMESTAMPTZ and STRING",
                         error_quote(name).text);
    }
    *t = found->type;
    return found->suffix ? found->suffix(p, t, err) : CALVE_OK;
}

calve_status type_parse(span text, type_dialect dialect, arena *a, datatype *out, calve_error *err) {
    parser p = {text, dialect, 0, a};
    TRY(parse_type(&p, out, err));
    return ascii_trim(p.rest).size ? expected(&p, "the end of the type", err) : CALVE_OK;
}

calve_status schema_parse(const char *text, arena *a, schema *out, calve_error *err) {
    parser p = {span_of(text), DIALECT_ICEBERG, 0, a};
    TRY(parse_fields(&p, out, err));
    return ascii_trim(p.rest).size ? expected(&p, "a comma", err) : CALVE_OK;
}
