/* type.h: Iceberg's types, with the rules that a declaration adds to them. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

typedef enum {
    TYPE_BOOL,        /* uint8_t, 0 or 1 */
    TYPE_INT,         /* int32_t */
    TYPE_LONG,        /* int64_t */
    TYPE_FLOAT,       /* float */
    TYPE_DOUBLE,      /* double */
    TYPE_DECIMAL,     /* unscaled: int64_t, or int128 (see column.width) */
    TYPE_DATE,        /* int32_t days since 1970 */
    TYPE_TIME,        /* int64_t microseconds since midnight */
    TYPE_TIMESTAMP,   /* int64_t microseconds since 1970 */
    TYPE_TIMESTAMPTZ, /* the same, in UTC */
    TYPE_STRING,      /* valid UTF-8 */
    TYPE_BINARY,
    TYPE_FIXED, /* `length` bytes */
    TYPE_UUID,  /* 16 bytes, big-endian */
    TYPE_LIST,  /* one child: the element */
    TYPE_MAP,   /* two children: the key and the value */
    TYPE_STRUCT,
} type_kind;

enum { TYPE_MAX_DEPTH = 64, TYPE_MAX_PRECISION = 38, NUMBER_SCALE = 10 /* of a bare NUMBER */ };

/* Only SQL expressions have intervals. They are LONGs that count microseconds or months. */
typedef enum { INTERVAL_NONE, INTERVAL_DAY_TO_SECOND, INTERVAL_YEAR_TO_MONTH } interval_kind;

typedef struct field field;
typedef struct {
    field *fields;
    size_t count;
} schema;

/* All zero beside `kind` is the plain type, which takes only values that it holds exactly. */
typedef struct {
    type_kind kind;
    uint8_t precision;    /* DECIMAL; on INT and LONG a declared limit of digits, or 0 */
    int8_t scale;         /* DECIMAL; on times and timestamps that round, the digits kept after the second */
    uint8_t whole_zeros;  /* NUMBER(p,-s): values round to a multiple of 10^s */
    bool rounds;          /* the user declared the scale, so extra digits round half away from zero */
    uint32_t length;      /* FIXED; on STRING and BINARY a declared limit, or 0 */
    bool length_in_chars; /* the limit counts code points */
    bool padded;          /* CHAR: filled with spaces up to `length` */
    bool empty_is_null;   /* VARCHAR2, CHAR and RAW */
    bool geometry;        /* BINARY that holds ISO WKB */
    int32_t srid;         /* of a geometry, or 0 */
    bool nanos;           /* sources only: a time or timestamp whose values are int128 nanoseconds */
    bool untyped;         /* sources only: a STRING that stands for no type, since its values are all NULL */
    uint8_t interval;     /* an interval_kind */
    bool zoned;           /* SQL expressions only: a TIMESTAMPTZ that is shown `zone_minutes` east of UTC */
    int16_t zone_minutes;
    schema children;
} datatype;

struct field {
    const char *name;
    int32_t id; /* Iceberg's field id, or 0 where a source has none */
    bool required;
    datatype type;
};

static inline bool type_is_nested(const datatype *t) { return t->kind >= TYPE_LIST; }
static inline bool type_is_bytes(const datatype *t) { return t->kind == TYPE_STRING || t->kind == TYPE_BINARY; }

/* Bytes for each value in the type's plain form; 0 for strings, binaries and nested types. */
static inline uint32_t type_width(const datatype *t) {
    switch (t->kind) {
    case TYPE_BOOL: return 1;
    case TYPE_INT:
    case TYPE_FLOAT:
    case TYPE_DATE: return 4;
    case TYPE_LONG:
    case TYPE_DOUBLE: return 8;
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ: return t->nanos ? 16 : 8;
    case TYPE_DECIMAL: return t->precision <= 18 ? 8 : 16;
    case TYPE_UUID: return 16;
    case TYPE_FIXED: return t->length;
    default: return 0;
    }
}

/* The same type with the same rules and, for struct members, the same names. Field ids do not count. */
bool type_equal(const datatype *a, const datatype *b);

/* Deep copies. False when memory runs out. */
MUST_USE bool type_copy(const datatype *from, arena *a, datatype *to);
MUST_USE bool schema_copy(const schema *from, arena *a, schema *to);

/* The index of the field of exactly this name or, failing that, of the first that differs only in case; else -1. */
int schema_find(const schema *s, const char *name);
int schema_find_id(const schema *s, int32_t id);

/* Numbers every field, nested ones too, from *last_id + 1 in the order that Iceberg uses: a level before its
 * children. */
void schema_assign_ids(schema *s, int32_t *last_id);
