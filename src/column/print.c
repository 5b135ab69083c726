#include "column/print.h"

#include "base/random.h"
#include "column/geometry.h"
#include "column/moment.h"
#include "column/number.h"
#include "column/wkt.h"

#include <math.h>

static void print_exact(int128 unscaled, int scale, buffer *out) {
    char text[NUMBER_MAX_CHARS];
    buffer_append(out, text, number_format(unscaled, scale, text));
}

static void print_real(double v, bool single, buffer *out) {
    if (!isfinite(v)) {
        buffer_text(out, isnan(v) ? "NaN" : v < 0 ? "-Infinity" : "Infinity");
        return;
    }
    /* Past these sizes the plain form would show more digits than the shortest. */
    bool plain = v == 0 || (fabs(v) >= 1e-5 && fabs(v) < (single ? 1e7 : 1e15));
    char text[REAL_MAX_CHARS];
    buffer_append(out, text, real_shortest(v, single, plain, text));
}

/* At least `width` digits, after the separator unless that is 0. */
static void print_field(char separator, uint64_t number, int width, buffer *out) {
    char text[24], *end = text + sizeof text, *at = end;
    for (; number || width > 0; number /= 10, width--) *--at = (char)('0' + number % 10);
    if (separator) *--at = separator;
    buffer_append(out, at, (size_t)(end - at));
}

static void print_date(int32_t days, buffer *out) {
    civil_date date = calendar_date(days);
    char sign = date.year < 0 ? '-' : date.year > 9999 ? '+' : 0;
    print_field(sign, (uint64_t)(date.year < 0 ? -date.year : date.year), 4, out);
    print_field('-', date.month, 2, out);
    print_field('-', date.day, 2, out);
}

static void print_time(uint64_t nanos, buffer *out) {
    uint64_t seconds = nanos / NS_PER_SECOND, fraction = nanos % NS_PER_SECOND;
    print_field(0, seconds / 3600, 2, out);
    print_field(':', seconds / 60 % 60, 2, out);
    print_field(':', seconds % 60, 2, out);
    if (!fraction) return;
    int places = 9;
    for (; fraction % 10 == 0; fraction /= 10) places--;
    print_field('.', fraction, places, out);
}

static void print_temporal(const datatype *t, const value *v, buffer *out) {
    int128 nanos = t->nanos ? v->wide : (int128)v->integer * 1000;
    nanos += t->zone_minutes * 60 * NS_PER_SECOND;
    int128 days = floor_div_wide(nanos, NS_PER_DAY);
    if (t->kind == TYPE_TIME ? days != 0 : days != (int32_t)days) {
        print_exact(nanos, 9, out);
        buffer_text(out, " seconds");
        return;
    }
    if (t->kind != TYPE_TIME) {
        print_date((int32_t)days, out);
        buffer_byte(out, ' ');
    }
    print_time((uint64_t)(nanos - days * NS_PER_DAY), out);
    if (t->kind != TYPE_TIMESTAMPTZ) return;
    uint64_t minutes = (uint64_t)(t->zone_minutes < 0 ? -t->zone_minutes : t->zone_minutes);
    print_field(t->zone_minutes < 0 ? '-' : '+', minutes / 60, 2, out);
    print_field(':', minutes % 60, 2, out);
}

/* +01-06 or -02 03:04:05.6 */
static void print_interval(const datatype *t, int64_t count, buffer *out) {
    uint64_t size = count < 0 ? -(uint64_t)count : (uint64_t)count;
    bool months = t->interval == INTERVAL_YEAR_TO_MONTH;
    print_field(count < 0 ? '-' : '+', size / (months ? 12 : US_PER_DAY), 2, out);
    if (months) {
        print_field('-', size % 12, 2, out);
    } else {
        buffer_byte(out, ' ');
        print_time(size % US_PER_DAY * 1000, out);
    }
}

static void print_hex(span bytes, buffer *out) {
    char *to = buffer_room(out, 2 * bytes.size);
    if (!to) return;
    for (size_t i = 0; i < bytes.size; i++) {
        to[2 * i] = "0123456789ABCDEF"[(uint8_t)bytes.data[i] >> 4];
        to[2 * i + 1] = "0123456789ABCDEF"[bytes.data[i] & 15];
    }
    out->size += 2 * bytes.size;
}

/* What another writer stored may be no WKB at all. */
static void print_geometry(const datatype *t, span bytes, buffer *out) {
    size_t start = out->size;
    geometry_unwrap(t, &bytes);
    if (wkt_from_wkb(bytes, out)) out->size = start, print_hex(bytes, out);
}

void print_value(const datatype *t, const value *v, buffer *out) {
    if (v->null) return;
    switch (t->kind) {
    case TYPE_BOOL: buffer_text(out, v->integer ? "true" : "false"); break;
    case TYPE_INT:
    case TYPE_LONG: t->interval ? print_interval(t, v->integer, out) : print_exact(v->integer, 0, out); break;
    case TYPE_FLOAT:
    case TYPE_DOUBLE: print_real(v->real, t->kind == TYPE_FLOAT, out); break;
    case TYPE_DECIMAL: print_exact(v->wide, t->scale, out); break;
    case TYPE_DATE: print_date((int32_t)v->integer, out); break;
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ: print_temporal(t, v, out); break;
    case TYPE_STRING: buffer_append(out, v->bytes.data, v->bytes.size); break;
    case TYPE_UUID: buffer_text(out, uuid_format((const uint8_t *)v->bytes.data).text); break;
    default: t->geometry ? print_geometry(t, v->bytes, out) : print_hex(v->bytes, out);
    }
}

void print_cell(const column *c, size_t row, buffer *out) {
    if (column_is_null(c, row)) return;
    if (type_is_nested(c->type)) {
        print_json(c, row, out);
    } else if (column_holds_points(c)) {
        char wkb[WKB_POINT_BYTES];
        column_point_wkb((const char *)c->values + 16 * row, wkb);
        print_geometry(c->type, (span){wkb, sizeof wkb}, out);
    } else {
        value v = column_value(c, row);
        print_value(c->type, &v, out);
    }
}

void print_cell_trimmed(const column *c, size_t row, buffer *out) {
    print_cell(c, row, out);
    if (c->type->kind != TYPE_DECIMAL || c->type->scale <= 0 || column_is_null(c, row) || out->failed) return;
    out->size = number_trimmed_size(buffer_span(out));
}

void print_json_string(span text, buffer *out) {
    buffer_byte(out, '"');
    size_t plain_from = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = (uint8_t)text.data[i];
        if (c >= ' ' && c != '"' && c != '\\') continue;
        buffer_append(out, text.data + plain_from, i - plain_from);
        plain_from = i + 1;
        int letter = c == '\n' ? 'n' : c == '\r' ? 'r' : c == '\t' ? 't' : c;
        buffer_printf(out, letter >= ' ' ? "\\%c" : "\\u%04x", letter);
    }
    if (plain_from < text.size) buffer_append(out, text.data + plain_from, text.size - plain_from);
    buffer_byte(out, '"');
}

/* A key of an object must be a string, so any other is written as a string that holds its JSON. */
static void print_json_key(const column *keys, size_t row, buffer *out) {
    SCOPED(buffer_free) buffer key = {0};
    print_json(keys, row, &key);
    if (key.failed)
        out->failed = true;
    else if (key.data[0] == '"')
        buffer_append(out, key.data, key.size);
    else
        print_json_string(buffer_span(&key), out);
}

static void print_json_entries(const column *c, size_t row, buffer *out) {
    bool map = c->type->kind == TYPE_MAP;
    buffer_byte(out, map ? '{' : '[');
    for (size_t i = c->offsets[row]; i < c->offsets[row + 1]; i++) {
        if (i > c->offsets[row]) buffer_byte(out, ',');
        if (map) {
            print_json_key(&c->children[0], i, out);
            buffer_byte(out, ':');
        }
        print_json(&c->children[map], i, out);
    }
    buffer_byte(out, map ? '}' : ']');
}

static void print_json_members(const column *c, size_t row, buffer *out) {
    buffer_byte(out, '{');
    for (size_t i = 0; i < c->type->children.count; i++) {
        if (i) buffer_byte(out, ',');
        print_json_string(span_of(c->type->children.fields[i].name), out);
        buffer_byte(out, ':');
        print_json(&c->children[i], row, out);
    }
    buffer_byte(out, '}');
}

void print_json(const column *c, size_t row, buffer *out) {
    const datatype *t = c->type;
    if (column_is_null(c, row)) {
        buffer_text(out, "null");
    } else if (t->kind == TYPE_STRUCT) {
        print_json_members(c, row, out);
    } else if (type_is_nested(t)) {
        print_json_entries(c, row, out);
    } else if (t->kind == TYPE_STRING) {
        print_json_string(column_bytes(c, row), out);
    } else {
        bool bare = t->kind == TYPE_BOOL || (type_is_exact(t) && !t->interval) ||
                    (type_is_real(t) && isfinite(column_value(c, row).real));
        if (!bare) buffer_byte(out, '"');
        print_cell(c, row, out);
        if (!bare) buffer_byte(out, '"');
    }
}

void print_quoted(span text, char quote, buffer *out) {
    buffer_byte(out, (uint8_t)quote);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == quote) buffer_byte(out, (uint8_t)quote);
        buffer_byte(out, (uint8_t)text.data[i]);
    }
    buffer_byte(out, (uint8_t)quote);
}
