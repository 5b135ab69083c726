#include "format/parquet/read/element.h"

#include "format/parquet/read/geo.h"
#include "format/typed.h"

enum { UINT64_DIGITS = 20 };

/* The id of a union's member, whose own fields do not matter. */
static int read_choice(thrift *t, thrift_field outer) {
    int choice = 0;
    for (thrift_field f = thrift_struct(t, outer); thrift_next(t, &f); thrift_skip(t, f)) choice = f.id;
    return choice;
}

static void read_parameter(thrift *t, thrift_field f, schema_element *e) {
    bool timed = e->logical == LOGICAL_TIME || e->logical == LOGICAL_TIMESTAMP;
    bool spatial = e->logical == LOGICAL_GEOMETRY || e->logical == LOGICAL_GEOGRAPHY;
    if (e->logical == LOGICAL_DECIMAL && f.id == 1)
        e->scale = thrift_i32(t, f);
    else if (e->logical == LOGICAL_DECIMAL && f.id == 2)
        e->precision = thrift_i32(t, f);
    else if (e->logical == LOGICAL_INTEGER && f.id == 1)
        e->bits = thrift_i32(t, f);
    else if (e->logical == LOGICAL_INTEGER && f.id == 2)
        e->is_signed = thrift_bool(t, f);
    else if (timed && f.id == 1)
        e->utc = thrift_bool(t, f);
    else if (timed && f.id == 2)
        e->unit = read_choice(t, f);
    else if (spatial && f.id == 1)
        e->crs = thrift_binary(t, f);
    else
        thrift_skip(t, f);
}

/* A logical type from a later version of the format counts as none, as the format asks. */
static void read_logical(thrift *t, thrift_field outer, schema_element *e) {
    for (thrift_field member = thrift_struct(t, outer); thrift_next(t, &member);) {
        e->logical = member.id > LOGICAL_NONE && member.id <= LOGICAL_GEOGRAPHY ? member.id : LOGICAL_NONE;
        for (thrift_field f = thrift_struct(t, member); thrift_next(t, &f);) read_parameter(t, f, e);
    }
}

static void adopt_converted(int32_t converted, schema_element *e) {
    static const struct {
        parquet_logical logical;
        parquet_time_unit unit;
    } successors[] = {
        [CONVERTED_UTF8] = {.logical = LOGICAL_STRING},
        [CONVERTED_MAP] = {.logical = LOGICAL_MAP},
        [CONVERTED_MAP_KEY_VALUE] = {.logical = LOGICAL_MAP},
        [CONVERTED_LIST] = {.logical = LOGICAL_LIST},
        [CONVERTED_ENUM] = {.logical = LOGICAL_ENUM},
        [CONVERTED_DECIMAL] = {.logical = LOGICAL_DECIMAL},
        [CONVERTED_DATE] = {.logical = LOGICAL_DATE},
        [CONVERTED_TIME_MILLIS] = {LOGICAL_TIME, PARQUET_MILLIS},
        [CONVERTED_TIME_MICROS] = {LOGICAL_TIME, PARQUET_MICROS},
        [CONVERTED_TIMESTAMP_MILLIS] = {LOGICAL_TIMESTAMP, PARQUET_MILLIS},
        [CONVERTED_TIMESTAMP_MICROS] = {LOGICAL_TIMESTAMP, PARQUET_MICROS},
        [CONVERTED_JSON] = {.logical = LOGICAL_JSON},
        [CONVERTED_BSON] = {.logical = LOGICAL_BSON},
        [CONVERTED_INTERVAL] = {.logical = LOGICAL_INTERVAL},
    };
    if (converted >= CONVERTED_UINT_8 && converted <= CONVERTED_INT_64) {
        e->logical = LOGICAL_INTEGER;
        e->is_signed = converted >= CONVERTED_INT_8;
        e->bits = 8 << (converted - CONVERTED_UINT_8) % 4;
    } else if (converted >= 0 && converted <= CONVERTED_INTERVAL) {
        e->logical = (int32_t)successors[converted].logical;
        e->unit = (int32_t)successors[converted].unit;
        e->utc = true;
    }
}

schema_element element_read(thrift *t) {
    schema_element e = {.name = span_of(""), .physical = ELEMENT_UNSET};
    int32_t converted = ELEMENT_UNSET;
    for (thrift_field f = {0}; thrift_next(t, &f);) {
        switch (f.id) {
        case 1: e.physical = thrift_i32(t, f); break;
        case 2: e.length = thrift_i32(t, f); break;
        case 3: e.repetition = thrift_i32(t, f); break;
        case 4: e.name = thrift_binary(t, f); break;
        case 5: e.children = thrift_i32(t, f); break;
        case 6: converted = thrift_i32(t, f); break;
        case 7: e.scale = thrift_i32(t, f); break;
        case 8: e.precision = thrift_i32(t, f); break;
        case 9: e.field_id = thrift_i32(t, f); break;
        case 10: read_logical(t, f, &e); break;
        default: thrift_skip(t, f);
        }
    }
    if (e.logical == LOGICAL_NONE) adopt_converted(converted, &e);
    if (e.children < 0 || e.repetition < 0 || e.repetition > PARQUET_REPEATED) thrift_fail(t);
    if (e.physical < ELEMENT_UNSET || e.physical > PARQUET_FIXED_LEN_BYTE_ARRAY) thrift_fail(t);
    return e;
}

static bool is_fixed(const schema_element *e, int32_t length) {
    return e->physical == PARQUET_FIXED_LEN_BYTE_ARRAY && e->length == length;
}

static bool annotate_time(const schema_element *e, datatype *type, stored_form *form) {
    bool time = e->logical == LOGICAL_TIME;
    type->kind = time ? TYPE_TIME : e->utc ? TYPE_TIMESTAMPTZ : TYPE_TIMESTAMP;
    type->nanos = e->unit == PARQUET_NANOS;
    *form = type->nanos ? FORM_NANOS : e->unit == PARQUET_MILLIS ? FORM_MILLIS : FORM_MICROS;
    return e->unit >= PARQUET_MILLIS && e->unit <= PARQUET_NANOS &&
           e->physical == (time && e->unit == PARQUET_MILLIS ? PARQUET_INT32 : PARQUET_INT64);
}

static bool annotate_integer(const schema_element *e, datatype *type, stored_form *form) {
    if (!e->is_signed && e->physical == PARQUET_INT64) {
        *type = (datatype){.kind = TYPE_DECIMAL, .precision = UINT64_DIGITS};
        *form = FORM_UINT64;
    } else if (!e->is_signed && e->bits >= 32) {
        type->kind = TYPE_LONG;
        *form = FORM_UINT32;
    }
    return e->physical == PARQUET_INT32 || e->physical == PARQUET_INT64;
}

/* Turns the physical type into the annotated one. False if the annotation does not suit it. */
static bool annotate(const schema_element *e, datatype *type, stored_form *form) {
    switch (e->logical) {
    case LOGICAL_NONE: return true;
    case LOGICAL_BSON: return e->physical == PARQUET_BYTE_ARRAY;
    case LOGICAL_STRING:
    case LOGICAL_ENUM:
    case LOGICAL_JSON: type->kind = TYPE_STRING, *form = FORM_TEXT; return e->physical == PARQUET_BYTE_ARRAY;
    case LOGICAL_GEOMETRY:
    case LOGICAL_GEOGRAPHY:
        type->geometry = true, type->srid = crs_srid(e->crs);
        return e->physical == PARQUET_BYTE_ARRAY;
    case LOGICAL_DECIMAL:
        *form = FORM_DECIMAL;
        return e->physical == PARQUET_INT32 || e->physical == PARQUET_INT64 || e->physical >= PARQUET_BYTE_ARRAY;
    case LOGICAL_DATE: type->kind = TYPE_DATE; return e->physical == PARQUET_INT32;
    case LOGICAL_TIME:
    case LOGICAL_TIMESTAMP: return e->physical == PARQUET_INT96 || annotate_time(e, type, form);
    case LOGICAL_INTEGER: return annotate_integer(e, type, form);
    case LOGICAL_UNKNOWN: *type = (datatype){.kind = TYPE_STRING, .untyped = true}, *form = FORM_NULL; return true;
    case LOGICAL_UUID: *type = (datatype){.kind = TYPE_UUID}; return is_fixed(e, 16);
    case LOGICAL_FLOAT16: *type = (datatype){.kind = TYPE_FLOAT}, *form = FORM_FLOAT16; return is_fixed(e, 2);
    default: return false;
    }
}

const char *element_type(const schema_element *e, datatype *type, schema_leaf *leaf) {
    static const struct {
        type_kind kind;
        uint32_t width;
    } bare[] = {{TYPE_BOOL, 1},  {TYPE_INT, 4},    {TYPE_LONG, 8},   {TYPE_TIMESTAMP, 12},
                {TYPE_FLOAT, 4}, {TYPE_DOUBLE, 8}, {TYPE_BINARY, 0}, {TYPE_FIXED, 0}};
    *type = (datatype){.kind = bare[e->physical].kind, .nanos = e->physical == PARQUET_INT96};
    leaf->physical = (parquet_physical)e->physical;
    leaf->stored_width = bare[e->physical].width;
    leaf->form = type->nanos ? FORM_INT96 : FORM_SAME;
    if (type->kind == TYPE_FIXED) {
        if (e->length < 1) return REFUSE_EMPTY_FIXED;
        leaf->stored_width = type->length = (uint32_t)e->length;
    }
    if (e->logical == LOGICAL_INTERVAL) return "is an INTERVAL, which Iceberg cannot hold";
    const char *refusal = e->logical == LOGICAL_DECIMAL ? typed_decimal(e->precision, e->scale, type) : NULL;
    if (refusal) return refusal;
    return annotate(e, type, &leaf->form) ? NULL : "has a logical type that does not suit its physical type";
}
