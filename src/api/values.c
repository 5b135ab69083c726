#include "api/values.h"

#include "base/calendar.h"
#include "bind/bind_parts.h"
#include "column/geometry.h"
#include "column/number.h"
#include "column/print.h"
#include "column/utf8.h"

calve_kind api_kind_of(const datatype *t) {
    static const calve_kind KINDS[] = {
        [TYPE_BOOL] = CALVE_BOOLEAN,  [TYPE_INT] = CALVE_INTEGER,   [TYPE_LONG] = CALVE_INTEGER,
        [TYPE_FLOAT] = CALVE_DOUBLE,  [TYPE_DOUBLE] = CALVE_DOUBLE, [TYPE_DECIMAL] = CALVE_NUMBER,
        [TYPE_DATE] = CALVE_DATE,     [TYPE_TIME] = CALVE_TIME,     [TYPE_TIMESTAMP] = CALVE_TIMESTAMP,
        [TYPE_STRING] = CALVE_STRING, [TYPE_BINARY] = CALVE_BINARY, [TYPE_TIMESTAMPTZ] = CALVE_TIMESTAMP_TZ,
        [TYPE_FIXED] = CALVE_BINARY,  [TYPE_UUID] = CALVE_UUID,     [TYPE_LIST] = CALVE_NESTED,
        [TYPE_MAP] = CALVE_NESTED,    [TYPE_STRUCT] = CALVE_NESTED};
    if (t->interval) return t->interval == INTERVAL_DAY_TO_SECOND ? CALVE_DURATION : CALVE_MONTHS;
    return KINDS[t->kind];
}

static calve_status take_number(span text, arena *a, datatype *type, value *out, calve_error *err) {
    const bound *e;
    TRY(bind_numeral(text, (sql_place){0}, a, &e, err));
    if (!e) return error_set(err, CALVE_EDATA, "%s is not a number of at most 38 digits", error_quote(text).text);
    *type = e->type, *out = e->constant;
    return CALVE_OK;
}

static calve_status take_bytes(calve_kind kind, span bytes, arena *a, value *out, calve_error *err) {
    if (bytes.size > GIB) return error_set(err, CALVE_EDATA, "it is larger than the limit of 1 GiB");
    if (kind == CALVE_UUID && bytes.size != 16) return error_set(err, CALVE_EDATA, "a UUID has 16 bytes");
    if (kind != CALVE_BINARY && kind != CALVE_UUID && !utf8_valid(bytes))
        return error_set(err, CALVE_EDATA, "%s is not valid UTF-8", error_quote(bytes).text);
    char *copy = arena_padded(a, bytes.size, 1);
    TRY_ALLOC(copy);
    out->bytes = (span){memcpy(copy, bytes.data, bytes.size), bytes.size};
    return CALVE_OK;
}

calve_status api_value_take(const calve_value *given, arena *a, datatype *type, value *out, calve_error *err) {
    const datatype types[] = {[CALVE_STRING] = {.kind = TYPE_STRING},
                              [CALVE_BOOLEAN] = type_boolean,
                              [CALVE_INTEGER] = type_integer,
                              [CALVE_DOUBLE] = type_double,
                              [CALVE_NUMBER] = type_number,
                              [CALVE_BINARY] = {.kind = TYPE_BINARY},
                              [CALVE_UUID] = {.kind = TYPE_UUID},
                              [CALVE_DATE] = type_oracle_date,
                              [CALVE_TIME] = {.kind = TYPE_TIME},
                              [CALVE_TIMESTAMP] = type_timestamp,
                              [CALVE_TIMESTAMP_TZ] = type_timestamp_tz,
                              [CALVE_DURATION] = type_day_interval,
                              [CALVE_MONTHS] = type_month_interval,
                              [CALVE_NESTED] = {.kind = TYPE_STRING}};
    if ((size_t)given->kind >= COUNT_OF(types)) return error_set(err, CALVE_EUSAGE, "its kind is unknown");
    *type = types[given->kind];
    *out = (value){.null = given->null, .integer = given->null ? 0 : given->integer};
    if (given->null) return CALVE_OK;
    span bytes = given->text ? (span){given->text, given->size} : span_of("");
    if (given->kind == CALVE_NUMBER) return take_number(bytes, a, type, out, err);
    if (value_member_of(type) == VALUE_BYTES) return take_bytes(given->kind, bytes, a, out, err);
    if (given->kind == CALVE_DOUBLE) out->real = given->real;
    if (given->kind == CALVE_BOOLEAN) out->integer = given->integer != 0;
    if ((given->kind == CALVE_DATE && __builtin_mul_overflow(given->integer, US_PER_DAY, &out->integer)) ||
        (given->kind == CALVE_TIME && (out->integer < 0 || out->integer >= US_PER_DAY)))
        return error_set(err, CALVE_EDATA, "it is out of range");
    return CALVE_OK;
}

static bool give_bytes(span bytes, arena *a, calve_value *out) {
    out->size = bytes.size;
    return (out->text = arena_copy(a, bytes)) != NULL;
}

bool api_value_give(const datatype *t, const value *v, arena *a, calve_value *out) {
    *out = (calve_value){.name = out->name, .kind = api_kind_of(t), .null = v->null};
    if (v->null) return true;
    char digits[NUMBER_MAX_CHARS];
    span bytes = v->bytes;
    switch (value_member_of(t)) {
    case VALUE_INTEGER: out->integer = v->integer; return true;
    case VALUE_REAL: out->real = v->real; return true;
    case VALUE_BYTES: geometry_unwrap(t, &bytes); break;
    case VALUE_WIDE:
        bytes = (span){digits, number_format(v->wide, t->scale, digits)};
        /* With all the digits there are, the scale was not the user's choice. */
        if (t->precision == TYPE_MAX_PRECISION && t->scale) bytes.size = number_trimmed_size(bytes);
    }
    return give_bytes(bytes, a, out);
}

bool api_column_give(const column *c, size_t stride, arena *a, calve_value *out) {
    SCOPED(buffer_free) buffer json = {0};
    for (size_t row = 0; row < c->rows; row++, out += stride) {
        if (!type_is_nested(c->type) || column_is_null(c, row)) {
            value v = column_value(c, row);
            if (!api_value_give(c->type, &v, a, out)) return false;
            continue;
        }
        buffer_clear(&json);
        print_json(c, row, &json);
        out->kind = CALVE_NESTED;
        if (json.failed || !give_bytes(buffer_span(&json), a, out)) return false;
    }
    return true;
}
