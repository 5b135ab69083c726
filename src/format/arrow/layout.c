/* layout.c: the format strings of "The Arrow C data interface". */
#include "format/arrow/layout.h"

#include "base/json_text.h"
#include "column/utf8.h"
#include "format/parquet/read/geo.h"

#include <jansson.h>
#include <stdlib.h>

enum { UINT64_DIGITS = 20, DURATION_DIGITS = 28, NANO_DIGITS = 9, MOST_FIXED_LENGTH = 1 << 30 };

#define DURATION_TYPE                                                                                                  \
    { TYPE_DECIMAL, .precision = DURATION_DIGITS, .scale = NANO_DIGITS }

/* A format that ends in a colon is followed by a time zone. */
static const struct {
    const char *format;
    datatype type;
    arrow_layout layout;
} PLAIN[] = {
    {"n", {TYPE_STRING, .untyped = true}, {.kind = LAYOUT_NULL}},
    {"b", {.kind = TYPE_BOOL}, {.kind = LAYOUT_BITS}},
    {"c", {.kind = TYPE_INT}, {LAYOUT_FIXED, .width = 1, .step = STEP_SMALL_INTEGER}},
    {"C", {.kind = TYPE_INT}, {LAYOUT_FIXED, .width = 1, .is_unsigned = true, .step = STEP_SMALL_INTEGER}},
    {"s", {.kind = TYPE_INT}, {LAYOUT_FIXED, .width = 2, .step = STEP_SMALL_INTEGER}},
    {"S", {.kind = TYPE_INT}, {LAYOUT_FIXED, .width = 2, .is_unsigned = true, .step = STEP_SMALL_INTEGER}},
    {"i", {.kind = TYPE_INT}, {LAYOUT_FIXED, .width = 4}},
    {"I", {.kind = TYPE_LONG}, {LAYOUT_FIXED, .width = 4, .is_unsigned = true, .form = FORM_UINT32}},
    {"l", {.kind = TYPE_LONG}, {LAYOUT_FIXED, .width = 8}},
    {"L",
     {TYPE_DECIMAL, .precision = UINT64_DIGITS},
     {LAYOUT_FIXED, .width = 8, .is_unsigned = true, .form = FORM_UINT64}},
    {"_pli128",
     {TYPE_DECIMAL, .precision = TYPE_MAX_PRECISION},
     {LAYOUT_FIXED, .width = 16, .step = STEP_WIDE_DECIMAL}},
    {"_plu128",
     {TYPE_DECIMAL, .precision = TYPE_MAX_PRECISION},
     {LAYOUT_FIXED, .width = 16, .is_unsigned = true, .step = STEP_WIDE_DECIMAL}},
    {"e", {.kind = TYPE_FLOAT}, {LAYOUT_FIXED, .width = 2, .form = FORM_FLOAT16}},
    {"f", {.kind = TYPE_FLOAT}, {LAYOUT_FIXED, .width = 4}},
    {"g", {.kind = TYPE_DOUBLE}, {LAYOUT_FIXED, .width = 8}},
    {"z", {.kind = TYPE_BINARY}, {LAYOUT_STRINGS, .width = 4}},
    {"Z", {.kind = TYPE_BINARY}, {LAYOUT_STRINGS, .width = 8}},
    {"vz", {.kind = TYPE_BINARY}, {.kind = LAYOUT_VIEWS}},
    {"u", {.kind = TYPE_STRING}, {LAYOUT_STRINGS, .width = 4, .form = FORM_TEXT}},
    {"U", {.kind = TYPE_STRING}, {LAYOUT_STRINGS, .width = 8, .form = FORM_TEXT}},
    {"vu", {.kind = TYPE_STRING}, {LAYOUT_VIEWS, .form = FORM_TEXT}},
    {"tdD", {.kind = TYPE_DATE}, {LAYOUT_FIXED, .width = 4}},
    {"tdm", {.kind = TYPE_DATE}, {LAYOUT_FIXED, .width = 8, .step = STEP_DATE_MILLIS}},
    {"tts", {.kind = TYPE_TIME}, {LAYOUT_FIXED, .width = 4, .step = STEP_SECONDS, .form = FORM_MILLIS}},
    {"ttm", {.kind = TYPE_TIME}, {LAYOUT_FIXED, .width = 4, .form = FORM_MILLIS}},
    {"ttu", {.kind = TYPE_TIME}, {LAYOUT_FIXED, .width = 8, .form = FORM_MICROS}},
    {"ttn", {TYPE_TIME, .nanos = true}, {LAYOUT_FIXED, .width = 8, .form = FORM_NANOS}},
    {"tss:", {.kind = TYPE_TIMESTAMP}, {LAYOUT_FIXED, .width = 8, .step = STEP_SECONDS, .form = FORM_MILLIS}},
    {"tsm:", {.kind = TYPE_TIMESTAMP}, {LAYOUT_FIXED, .width = 8, .form = FORM_MILLIS}},
    {"tsu:", {.kind = TYPE_TIMESTAMP}, {LAYOUT_FIXED, .width = 8}},
    {"tsn:", {TYPE_TIMESTAMP, .nanos = true}, {LAYOUT_FIXED, .width = 8, .form = FORM_NANOS}},
    {"tDs", DURATION_TYPE, {LAYOUT_FIXED, .width = 8, .step = STEP_DURATION, .exponent = 9}},
    {"tDm", DURATION_TYPE, {LAYOUT_FIXED, .width = 8, .step = STEP_DURATION, .exponent = 6}},
    {"tDu", DURATION_TYPE, {LAYOUT_FIXED, .width = 8, .step = STEP_DURATION, .exponent = 3}},
    {"tDn", DURATION_TYPE, {LAYOUT_FIXED, .width = 8, .step = STEP_DURATION}},
    {"tiM", {.kind = TYPE_STRING}, {LAYOUT_FIXED, .width = 4, .step = STEP_INTERVAL}},
    {"tiD", {.kind = TYPE_STRING}, {LAYOUT_FIXED, .width = 8, .step = STEP_INTERVAL}},
    {"tin", {.kind = TYPE_STRING}, {LAYOUT_FIXED, .width = 16, .step = STEP_INTERVAL}},
    {"+l", {.kind = TYPE_LIST}, {LAYOUT_LIST, .width = 4}},
    {"+L", {.kind = TYPE_LIST}, {LAYOUT_LIST, .width = 8}},
    {"+vl", {.kind = TYPE_LIST}, {LAYOUT_LIST_VIEW, .width = 4}},
    {"+vL", {.kind = TYPE_LIST}, {LAYOUT_LIST_VIEW, .width = 8}},
    {"+m", {.kind = TYPE_MAP}, {LAYOUT_LIST, .width = 4}},
    {"+s", {.kind = TYPE_STRUCT}, {.kind = LAYOUT_STRUCT}},
};

static calve_status refuse_format(const struct ArrowSchema *s, calve_error *err) {
    return error_set(err, CALVE_EDATA, "the Arrow type %s is unknown or malformed; cast it to another",
                     error_quote(span_of(s->format)).text);
}

/* Gives how many numbers the text lists with commas between, or -1 if it is anything else. */
static int read_numbers(const char *text, long *out, int most) {
    for (int count = 0; count < most;) {
        char *end;
        out[count++] = strtol(text, &end, 10);
        if (end == text || (*end && *end != ',')) break;
        if (!*end) return count;
        text = end + 1;
    }
    return -1;
}

static calve_status read_decimal(const struct ArrowSchema *s, datatype *type, arrow_layout *out, calve_error *err) {
    long n[3] = {0, 0, 128};
    if (read_numbers(s->format + 2, n, 3) < 2 || n[0] < 1 || n[0] > INT8_MAX || n[1] < INT8_MIN || n[1] > INT8_MAX ||
        (n[2] != 32 && n[2] != 64 && n[2] != 128 && n[2] != 256))
        return refuse_format(s, err);
    long zeros = MAX(-n[1], 0), precision = MAX(n[0] + zeros, n[1]);
    if (precision > TYPE_MAX_PRECISION)
        return error_set(err, CALVE_EDATA,
                         "Iceberg cannot hold a decimal of more than 38 digits; cast it to a narrower one or to text");
    *type = (datatype){TYPE_DECIMAL, .precision = (uint8_t)precision, .scale = (int8_t)MAX(n[1], 0)};
    *out = (arrow_layout){LAYOUT_FIXED, .width = (uint32_t)n[2] / 8, .step = STEP_WIDE_DECIMAL, .exponent = (int)zeros};
    return CALVE_OK;
}

static calve_status read_union(const struct ArrowSchema *s, arena *a, arrow_layout *out, calve_error *err) {
    long ids[INT8_MAX + 1];
    int count = read_numbers(s->format + 4, ids, COUNT_OF(ids));
    if (count != s->n_children) return refuse_format(s, err);
    *out = (arrow_layout){.kind = s->format[2] == 'd' ? LAYOUT_DENSE_UNION : LAYOUT_SPARSE_UNION};
    TRY_ALLOC(out->type_ids = ARENA_NEW(a, int8_t, (size_t)count));
    for (int i = 0; i < count; i++) out->type_ids[i] = (int8_t)ids[i];
    return CALVE_OK;
}

static calve_status read_format(const struct ArrowSchema *s, arena *a, datatype *type, arrow_layout *out,
                                calve_error *err) {
    for (size_t i = 0; i < COUNT_OF(PLAIN); i++) {
        const char *format = PLAIN[i].format;
        bool zoned = strchr(format, ':');
        if (zoned ? !text_starts_with(s->format, format) : strcmp(s->format, format) != 0) continue;
        *type = PLAIN[i].type, *out = PLAIN[i].layout;
        if (zoned && s->format[strlen(format)]) type->kind = TYPE_TIMESTAMPTZ;
        return CALVE_OK;
    }
    if (text_starts_with(s->format, "d:")) return read_decimal(s, type, out, err);
    *type = (datatype){.kind = TYPE_STRUCT};
    if (text_starts_with(s->format, "+ud:") || text_starts_with(s->format, "+us:")) return read_union(s, a, out, err);
    bool is_list = text_starts_with(s->format, "+w:");
    long length;
    if ((!is_list && !text_starts_with(s->format, "w:")) || read_numbers(s->format + 2 + is_list, &length, 1) != 1 ||
        length < !is_list || length > MOST_FIXED_LENGTH)
        return refuse_format(s, err);
    *type = is_list ? (datatype){.kind = TYPE_LIST} : (datatype){TYPE_FIXED, .length = (uint32_t)length};
    *out = (arrow_layout){is_list ? LAYOUT_FIXED_LIST : LAYOUT_FIXED, .width = (uint32_t)length};
    return CALVE_OK;
}

static span next_text(const char **at) {
    span text = {*at + sizeof(int32_t), load_u32(*at)};
    *at = text.data + text.size;
    return text;
}

static span find_metadata(const char *metadata, const char *key) {
    const char *at = metadata ? metadata + sizeof(int32_t) : NULL;
    for (uint32_t left = metadata ? load_u32(metadata) : 0; left; left--) {
        span name = next_text(&at), text = next_text(&at);
        if (span_equal(name, span_of(key))) return text;
    }
    return span_of("");
}

static calve_status make_geometry(span described, datatype *type, calve_error *err) {
    json_auto_t *json = NULL;
    TRY(json_from_text(described, &json, err));
    type->geometry = true, type->srid = crs_srid_of_json(json_object_get(json, "crs"));
    return CALVE_OK;
}

/* Any other extension type is read as its storage. */
static calve_status apply_extension(const struct ArrowSchema *s, datatype *type, arrow_layout *l, calve_error *err) {
    span name = find_metadata(s->metadata, "ARROW:extension:name");
    if (span_equal(name, span_of("arrow.uuid")) && type->kind == TYPE_FIXED && type->length == 16)
        *type = (datatype){.kind = TYPE_UUID};
    if (span_equal(name, span_of("arrow.bool8")) && l->step == STEP_SMALL_INTEGER && l->width == 1)
        type->kind = TYPE_BOOL, l->step = STEP_BYTE_BOOL;
    if (span_equal(name, span_of("geoarrow.wkb")) && type->kind == TYPE_BINARY)
        TRY(make_geometry(find_metadata(s->metadata, "ARROW:extension:metadata"), type, err));
    if (span_equal(name, span_of("pandas.period")))
        return error_set(err, CALVE_EDATA, "a period would be stored as a bare count; convert it with to_timestamp()");
    return CALVE_OK;
}

static calve_status read_field(const struct ArrowSchema *s, unsigned depth, arena *a, datatype *type, arrow_layout *out,
                               calve_error *err);

static calve_status name_field(const char *given, size_t index, arena *a, field *out, calve_error *err) {
    TRY_ALLOC(out->name = given && *given ? arena_strdup(a, given) : arena_printf(a, "c%zu", index + 1));
    if (utf8_valid(span_of(out->name))) return CALVE_OK;
    return error_set(err, CALVE_EDATA, "the name %s is not valid UTF-8", error_quote(span_of(out->name)).text);
}

static calve_status read_children(struct ArrowSchema *const *children, size_t count, unsigned depth, arena *a,
                                  datatype *type, arrow_layout *out, calve_error *err) {
    if (count == 0) return error_set(err, CALVE_EDATA, "there must be at least one %s", depth ? "member" : "column");
    field *fields = ARENA_NEW(a, field, count);
    TRY_ALLOC(fields && (out->children = ARENA_NEW(a, arrow_layout, count)));
    type->children = (schema){fields, count};
    for (size_t i = 0; i < count; i++) {
        TRY(name_field(children[i]->name, i, a, &fields[i], err));
        if (depth && type->kind == TYPE_STRUCT && schema_find(&(schema){fields, i}, fields[i].name) >= 0)
            return error_set(err, CALVE_EDATA, "two members are called %s; rename one of them", fields[i].name);
        if (read_field(children[i], depth + 1, a, &fields[i].type, &out->children[i], err) != CALVE_OK)
            return depth ? err->code : error_wrap(err, "column %s", fields[i].name);
    }
    if (type->kind == TYPE_LIST) fields[0].name = "element";
    if (type->kind == TYPE_MAP) fields[0].name = "key", fields[0].required = true, fields[1].name = "value";
    return CALVE_OK;
}

/* A dictionary or runs: integers that lead to the values, whose type is the field's. */
static calve_status read_indirect(const struct ArrowSchema *s, unsigned depth, arena *a, datatype *type,
                                  arrow_layout *out, calve_error *err) {
    if (!s->dictionary && s->n_children != 2) return refuse_format(s, err);
    const struct ArrowSchema *integers = s->dictionary ? s : s->children[0];
    if (strlen(integers->format) != 1 || !strchr("cCsSiIlL", *integers->format)) return refuse_format(integers, err);
    TRY(read_format(integers, a, type, out, err));
    out->kind = s->dictionary ? LAYOUT_DICTIONARY : LAYOUT_RUNS, out->type = type;
    TRY_ALLOC(out->children = ARENA_NEW(a, arrow_layout, 1));
    return read_field(s->dictionary ? s->dictionary : s->children[1], depth + 1, a, type, out->children, err);
}

static calve_status read_field(const struct ArrowSchema *s, unsigned depth, arena *a, datatype *type, arrow_layout *out,
                               calve_error *err) {
    if (depth > TYPE_MAX_DEPTH)
        return error_set(err, CALVE_EDATA, "types may be nested at most %d deep", TYPE_MAX_DEPTH);
    if (s->dictionary || strcmp(s->format, "+r") == 0) return read_indirect(s, depth, a, type, out, err);
    TRY(read_format(s, a, type, out, err));
    TRY(apply_extension(s, type, out, err));
    out->type = type;
    if (!type_is_nested(type)) return CALVE_OK;
    if (type->kind != TYPE_STRUCT && s->n_children != 1) return refuse_format(s, err);
    const struct ArrowSchema *parent = type->kind == TYPE_MAP ? s->children[0] : s;
    if (type->kind == TYPE_MAP && parent->n_children != 2) return refuse_format(s, err);
    return read_children(parent->children, (size_t)parent->n_children, depth, a, type, out, err);
}

calve_status arrow_layout_read(const struct ArrowSchema *from, arena *a, arrow_layout *root, bool *bare,
                               calve_error *err) {
    datatype *type = ARENA_NEW(a, datatype, 1);
    TRY_ALLOC(type);
    *bare = strcmp(from->format, "+s") != 0;
    if (!*bare) return read_field(from, 0, a, type, root, err);
    struct ArrowSchema only = *from;
    type->kind = TYPE_STRUCT;
    *root = (arrow_layout){LAYOUT_STRUCT, .type = type};
    return read_children(&(struct ArrowSchema *){&only}, 1, 0, a, type, root, err);
}
