#include "format/orc/schema.h"

#include "format/orc/proto.h"
#include "format/orc/stream.h"
#include "format/typed.h"

#include <stdlib.h>

enum { FIELD_KIND = 1, FIELD_CHILDREN, FIELD_NAMES, FIELD_PRECISION = 5, FIELD_SCALE, FIELD_ATTRIBUTES };
enum { SLOT_BYTES = 8, MOST_BRANCHES = 256, MOST_LENGTH_DIGITS = 9 };

typedef struct {
    const span *messages;
    size_t next;
    orc_schema *out;
    arena *arena;
    const char *refusal;
    calve_error *err;
} builder;

typedef struct {
    span message;
    uint64_t kind, precision, scale;
    size_t children, names;
} declaration;

static bool read_declaration(span message, declaration *out) {
    *out = (declaration){.message = message};
    proto p = proto_of(message);
    while (proto_next(&p)) {
        if (p.id == FIELD_KIND) out->kind = MIN(p.number, ORC_UNKNOWN);
        if (p.id == FIELD_PRECISION) out->precision = MIN(p.number, INT32_MAX);
        if (p.id == FIELD_SCALE) out->scale = MIN(p.number, INT32_MAX);
        out->names += p.id == FIELD_NAMES;
        for (proto list = proto_of(p.bytes); p.id == FIELD_CHILDREN && proto_next_number(&list, &p);) out->children++;
    }
    size_t fixed = out->kind == ORC_LIST ? 1 : out->kind == ORC_MAP ? 2 : 0;
    return !p.failed && (out->kind == ORC_STRUCT  ? out->children == out->names
                         : out->kind == ORC_UNION ? out->children <= MOST_BRANCHES
                                                  : out->children == fixed);
}

/* Empty where it is absent. */
static span attribute(const declaration *d, const char *key) {
    for (proto p = proto_of(d->message); proto_next(&p);) {
        span parts[3] = {span_of(""), span_of(""), span_of("")};
        for (proto pair = proto_of(p.bytes); p.id == FIELD_ATTRIBUTES && proto_next(&pair);)
            if (pair.id < COUNT_OF(parts)) parts[pair.id] = pair.bytes;
        if (span_equal(parts[1], span_of(key))) return parts[2];
    }
    return span_of("");
}

static bool has_attribute(const declaration *d, const char *key, const char *text) {
    return span_equal(attribute(d, key), span_of(text));
}

/* Iceberg and Spark note the types that ORC lacks. */
static void annotate(const declaration *d, datatype *type) {
    if (d->kind == ORC_LONG && has_attribute(d, "iceberg.long-type", "TIME")) type->kind = TYPE_TIME;
    if (d->kind == ORC_LONG && has_attribute(d, "spark.sql.catalyst.type", "timestamp_ntz"))
        type->kind = TYPE_TIMESTAMP;
    if (d->kind != ORC_BINARY) return;
    if (has_attribute(d, "iceberg.binary-type", "UUID")) type->kind = TYPE_UUID;
    char digits[MOST_LENGTH_DIGITS + 1] = {0};
    span length = attribute(d, "iceberg.length");
    if (!has_attribute(d, "iceberg.binary-type", "FIXED") || length.size > MOST_LENGTH_DIGITS) return;
    long bytes = strtol(memcpy(digits, length.data, length.size), NULL, 10);
    if (bytes > 0) *type = (datatype){.kind = TYPE_FIXED, .length = (uint32_t)bytes};
}

/* Hive 0.11 had no precision, and gave each decimal its own scale. */
static const char *primitive_type(const declaration *d, orc_kind kind, datatype *type) {
    static const type_kind kinds[ORC_UNKNOWN] = {[ORC_BOOLEAN] = TYPE_BOOL,        [ORC_BYTE] = TYPE_INT,
                                                 [ORC_SHORT] = TYPE_INT,           [ORC_INT] = TYPE_INT,
                                                 [ORC_LONG] = TYPE_LONG,           [ORC_FLOAT] = TYPE_FLOAT,
                                                 [ORC_DOUBLE] = TYPE_DOUBLE,       [ORC_STRING] = TYPE_STRING,
                                                 [ORC_BINARY] = TYPE_BINARY,       [ORC_DATE] = TYPE_DATE,
                                                 [ORC_TIMESTAMP] = TYPE_TIMESTAMP, [ORC_INSTANT] = TYPE_TIMESTAMPTZ};
    if (kind == ORC_UNKNOWN) return "has a type from a later version of ORC";
    if (kind == ORC_DECIMAL && !d->precision) return typed_decimal(TYPE_MAX_PRECISION, NUMBER_SCALE, type);
    if (kind == ORC_DECIMAL) return typed_decimal((int64_t)d->precision, (int64_t)d->scale, type);
    *type = (datatype){.kind = kinds[kind], .nanos = kind == ORC_TIMESTAMP || kind == ORC_INSTANT};
    annotate(d, type);
    return NULL;
}

static FALLIBLE build(builder *b, unsigned depth, field *f);

/* A union is a struct of its tag and a member for each branch. */
static FALLIBLE make_children(builder *b, const declaration *d, datatype *type) {
    calve_error *err = b->err;
    type_kind kind = d->kind == ORC_LIST ? TYPE_LIST : d->kind == ORC_MAP ? TYPE_MAP : TYPE_STRUCT;
    TRY(typed_nest(kind, d->children + (d->kind == ORC_UNION), b->arena, type, err));
    if (!type->children.count) b->refusal = REFUSE_EMPTY_STRUCT;
    field *next = type->children.fields;
    if (d->kind == ORC_UNION) *next++ = (field){.name = "tag", .type.kind = TYPE_INT};
    for (size_t i = 0; d->kind == ORC_UNION && i < d->children; i++)
        TRY_ALLOC(next++->name = arena_printf(b->arena, "field%zu", i));
    for (proto p = proto_of(d->message); d->kind == ORC_STRUCT && proto_next(&p);)
        if (p.id == FIELD_NAMES) TRY(typed_name(p.bytes, b->arena, next++, err));
    return CALVE_OK;
}

static FALLIBLE build_nested(builder *b, const declaration *d, unsigned depth, orc_type *t, field *f) {
    if (d->children > b->out->count - b->next) return orc_damaged(b->err, "its types do not make a tree");
    TRY(make_children(b, d, &f->type));
    field *child = f->type.children.fields + (d->kind == ORC_UNION);
    for (proto p = proto_of(d->message); proto_next(&p);) {
        for (proto list = proto_of(p.bytes); p.id == FIELD_CHILDREN && proto_next_number(&list, &p);) {
            if (list.number != b->next) return orc_damaged(b->err, "its types do not make a tree");
            TRY(build(b, depth + 1, child++));
            if (f->type.kind == TYPE_STRUCT) t->slot_bytes += b->out->types[list.number].slot_bytes;
        }
    }
    return CALVE_OK;
}

/* The root of the usual kind has depth 0, and the input's columns have depth 1. */
static calve_status build(builder *b, unsigned depth, field *f) {
    TRY(typed_check_depth(depth, b->err));
    declaration d;
    if (b->next == b->out->count || !read_declaration(b->messages[b->next], &d))
        return orc_damaged(b->err, "a type is malformed");
    orc_type *t = &b->out->types[b->next];
    orc_kind kind = d.kind == ORC_VARCHAR || d.kind == ORC_CHAR ? ORC_STRING : (orc_kind)d.kind;
    *t = (orc_type){.kind = kind, .field = f, .slot_bytes = SLOT_BYTES, .top = depth == 1};
    if (t->top) b->refusal = NULL, b->out->numbers[b->out->columns.count++] = b->next;
    b->next++;
    b->out->from_iceberg |= attribute(&d, "iceberg.id").size > 0;
    if (kind >= ORC_LIST && kind <= ORC_UNION) {
        TRY(build_nested(b, &d, depth, t, f));
    } else {
        const char *refusal = primitive_type(&d, kind, &f->type);
        if (refusal) b->refusal = refusal;
        t->slot_bytes = MAX(type_width(&f->type), SLOT_BYTES);
    }
    t->size = b->next - (size_t)(t - b->out->types);
    if (t->top && (t->refusal = b->refusal)) f->type = (datatype){.kind = TYPE_BINARY};
    return CALVE_OK;
}

calve_status orc_schema_read(const span *messages, size_t count, arena *a, orc_schema *out, calve_error *err) {
    *out = (orc_schema){.numbers = ARENA_NEW(a, size_t, count), .types = ARENA_NEW(a, orc_type, count), .count = count};
    field *root = ARENA_NEW(a, field, 1);
    TRY_ALLOC(out->numbers && out->types && root);
    root->name = "value";
    declaration d;
    bool usual = count && read_declaration(messages[0], &d) && d.kind == ORC_STRUCT;
    builder b = {.messages = messages, .out = out, .arena = a, .err = err};
    TRY(build(&b, usual ? 0 : 1, root));
    out->columns.fields = usual ? root->type.children.fields : root;
    return b.next == count ? CALVE_OK : orc_damaged(err, "its types do not make a tree");
}
