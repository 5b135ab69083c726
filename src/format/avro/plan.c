#include "format/avro/plan.h"

#include "format/typed.h"

/* A named type counts each time that it is used, so a short schema can stand for a vast one. */
enum { MOST_FIELDS = 1 << 17, SLOT_BYTES = 8 };

typedef struct {
    avro_plan *out;
    arena *arena;
    const char *refusal;
    calve_error *err;
} planner;

static FALLIBLE plan_field(planner *p, const avro_type *t, unsigned depth, size_t index, field *f);

/* Steps move as their number grows, so they are known by index. */
static avro_step *step_at(const planner *p, size_t index) { return &p->out->steps[index]; }

static FALLIBLE add_steps(planner *p, size_t count) {
    calve_error *err = p->err;
    if (p->out->count + count > MOST_FIELDS)
        return error_set(err, CALVE_EDATA, "the schema has more than %d fields", MOST_FIELDS);
    while (count--) TRY_ALLOC(ARENA_PUSH(p->arena, p->out->steps, p->out->count));
    return CALVE_OK;
}

static FALLIBLE nest(planner *p, size_t index, step_kind step, type_kind kind, size_t count, field *f) {
    avro_step *s = step_at(p, index);
    s->kind = step, s->first_child = (uint32_t)p->out->count, s->children = (uint32_t)count;
    if (!count) p->refusal = REFUSE_EMPTY_STRUCT;
    TRY(add_steps(p, count));
    return typed_nest(kind, count, p->arena, &f->type, p->err);
}

static FALLIBLE plan_child(planner *p, const avro_type *t, unsigned depth, size_t parent, size_t i) {
    const datatype *owner = &step_at(p, parent)->field->type;
    size_t index = step_at(p, parent)->first_child + i;
    TRY(plan_field(p, t, depth + 1, index, &owner->children.fields[i]));
    if (owner->kind == TYPE_STRUCT) step_at(p, parent)->slot_bytes += step_at(p, index)->slot_bytes;
    return CALVE_OK;
}

static FALLIBLE plan_record(planner *p, const avro_type *t, unsigned depth, size_t index, field *f) {
    TRY(nest(p, index, STEP_RECORD, TYPE_STRUCT, t->count, f));
    for (size_t i = 0; i < t->count; i++) {
        TRY(typed_name(span_of(t->members[i].name), p->arena, &f->type.children.fields[i], p->err));
        TRY(plan_child(p, t->members[i].type, depth, index, i));
    }
    return CALVE_OK;
}

static FALLIBLE plan_map(planner *p, const avro_type *key, const avro_type *item, unsigned depth, size_t index,
                         field *f) {
    TRY(nest(p, index, STEP_MAP, TYPE_MAP, 2, f));
    TRY(plan_child(p, key, depth, index, 0));
    f->type.children.fields[0].required = true;
    return plan_child(p, item, depth, index, 1);
}

static bool is_logical(const avro_type *t, const char *name) { return t->logical && strcmp(t->logical, name) == 0; }

/* Iceberg writes a map whose keys are not strings as an array of pairs, which has the same bytes. */
static FALLIBLE plan_array(planner *p, const avro_type *t, unsigned depth, size_t index, field *f) {
    const avro_type *item = t->members->type;
    if (is_logical(t, "map") && item->kind == AVRO_RECORD && item->count == 2)
        return plan_map(p, item->members[0].type, item->members[1].type, depth, index, f);
    TRY(nest(p, index, STEP_ARRAY, TYPE_LIST, 1, f));
    return plan_child(p, item, depth, index, 0);
}

static FALLIBLE plan_enum(planner *p, const avro_type *t, avro_step *s, field *f) {
    calve_error *err = p->err;
    s->kind = STEP_ENUM, f->type.kind = TYPE_STRING;
    dictionary *symbols = ARENA_NEW(p->arena, dictionary, 1);
    TRY_ALLOC(s->symbols = symbols);
    *symbols = (dictionary){
        dictionary_next_id(),
        {.type = &f->type, .rows = MAX(t->symbols.count, 1), .values = t->symbols.text, .offsets = t->symbols.offsets}};
    s->slot_bytes += t->symbols.longest;
    return CALVE_OK;
}

static bool is_plain(const avro_type *t, avro_kind one, avro_kind other) {
    return t->kind == AVRO_NULL || ((t->kind == one || t->kind == other) && !t->logical);
}

static FALLIBLE plan_union(planner *p, const avro_type *t, unsigned depth, size_t index, field *f) {
    calve_error *err = p->err;
    size_t members = 0;
    bool integers = true, reals = true;
    for (size_t i = 0; i < t->count; i++) {
        members += t->members[i].type->kind != AVRO_NULL;
        integers &= is_plain(t->members[i].type, AVRO_INT, AVRO_LONG);
        reals &= is_plain(t->members[i].type, AVRO_FLOAT, AVRO_DOUBLE);
    }
    step_at(p, index)->nullable = members < t->count;
    if (members > 1 && (integers || reals)) {
        step_at(p, index)->kind = STEP_WIDEN;
        f->type.kind = integers ? TYPE_LONG : TYPE_DOUBLE;
        return CALVE_OK;
    }
    TRY(nest(p, index, STEP_UNION, TYPE_STRUCT, members, f));
    for (size_t i = 0, member = 0; i < t->count; i++) {
        if (t->members[i].type->kind == AVRO_NULL) continue;
        field *child = &f->type.children.fields[member];
        TRY_ALLOC(child->name = arena_printf(p->arena, "member%zu", member));
        TRY(plan_child(p, t->members[i].type, depth, index, member++));
        child->required = false;
    }
    return CALVE_OK;
}

/* A logical type that does not suit its base counts as none, as the specification asks. */
static void annotate(planner *p, const avro_type *t, avro_step *s, datatype *type) {
    static const struct {
        const char *name;
        avro_kind base;
        type_kind kind;
        stored_form form;
    } known[] = {
        {"date", AVRO_INT, TYPE_DATE, FORM_SAME},
        {"time-millis", AVRO_INT, TYPE_TIME, FORM_MILLIS},
        {"time-micros", AVRO_LONG, TYPE_TIME, FORM_MICROS},
        {"timestamp-millis", AVRO_LONG, TYPE_TIMESTAMPTZ, FORM_MILLIS},
        {"timestamp-micros", AVRO_LONG, TYPE_TIMESTAMPTZ, FORM_MICROS},
        {"timestamp-nanos", AVRO_LONG, TYPE_TIMESTAMPTZ, FORM_NANOS},
        {"local-timestamp-millis", AVRO_LONG, TYPE_TIMESTAMP, FORM_MILLIS},
        {"local-timestamp-micros", AVRO_LONG, TYPE_TIMESTAMP, FORM_MICROS},
        {"local-timestamp-nanos", AVRO_LONG, TYPE_TIMESTAMP, FORM_NANOS},
        {"uuid", AVRO_STRING, TYPE_UUID, FORM_TEXT},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (t->kind != known[i].base || !is_logical(t, known[i].name)) continue;
        *type = (datatype){.kind = known[i].kind, .nanos = known[i].form == FORM_NANOS};
        s->form = known[i].form;
    }
    if (type->kind == TYPE_TIMESTAMPTZ && t->zoneless) type->kind = TYPE_TIMESTAMP;
    if (is_logical(t, "uuid") && t->kind == AVRO_FIXED && t->size == 16) *type = (datatype){.kind = TYPE_UUID};
    if (is_logical(t, "decimal") && (t->kind == AVRO_BYTES || t->kind == AVRO_FIXED)) {
        const char *refusal = typed_decimal(t->precision, t->scale, type);
        if (refusal) p->refusal = refusal;
        s->form = FORM_DECIMAL_BYTES;
    }
}

static void plan_primitive(planner *p, const avro_type *t, avro_step *s, field *f) {
    static const struct {
        step_kind step;
        type_kind kind;
        stored_form form;
    } bare[] = {
        [AVRO_NULL] = {STEP_NOTHING, TYPE_STRING, FORM_NULL}, [AVRO_BOOLEAN] = {STEP_BOOLEAN, TYPE_BOOL, FORM_SAME},
        [AVRO_INT] = {STEP_INT, TYPE_INT, FORM_SAME},         [AVRO_LONG] = {STEP_LONG, TYPE_LONG, FORM_SAME},
        [AVRO_FLOAT] = {STEP_FLOAT, TYPE_FLOAT, FORM_SAME},   [AVRO_DOUBLE] = {STEP_DOUBLE, TYPE_DOUBLE, FORM_SAME},
        [AVRO_BYTES] = {STEP_BYTES, TYPE_BINARY, FORM_SAME},  [AVRO_STRING] = {STEP_BYTES, TYPE_STRING, FORM_TEXT},
        [AVRO_FIXED] = {STEP_FIXED, TYPE_FIXED, FORM_SAME},
    };
    s->kind = bare[t->kind].step, s->form = bare[t->kind].form;
    s->slot_bytes += t->size;
    f->type = (datatype){.kind = bare[t->kind].kind, .length = t->size, .untyped = t->kind == AVRO_NULL};
    if (t->kind == AVRO_FIXED && !t->size) p->refusal = REFUSE_EMPTY_FIXED;
    annotate(p, t, s, &f->type);
}

/* Sees through a union of one type, with null or without. Branch n is written as the byte 2n. */
static const avro_type *unwrap(const avro_type *t, avro_step *s) {
    if (t->kind != AVRO_UNION || t->count < 1 || t->count > 2) return t;
    size_t branch = t->count == 2 && t->members[0].type->kind == AVRO_NULL;
    s->nullable = t->count == 2 && t->members[!branch].type->kind == AVRO_NULL;
    if (t->count == 2 && !s->nullable) return t;
    s->optional = true;
    s->present = (uint8_t)(2 * branch), s->absent = s->nullable ? 2 * !branch : s->present;
    return t->members[branch].type;
}

static calve_status plan_field(planner *p, const avro_type *t, unsigned depth, size_t index, field *f) {
    static const avro_type string = {.kind = AVRO_STRING};
    TRY(typed_check_depth(depth, p->err));
    avro_step *s = step_at(p, index);
    *s = (avro_step){.declared = t, .field = f, .slot_bytes = SLOT_BYTES};
    s->type = t = unwrap(t, s);
    switch (t->kind) {
    case AVRO_RECORD: TRY(plan_record(p, t, depth, index, f)); break;
    case AVRO_ARRAY: TRY(plan_array(p, t, depth, index, f)); break;
    case AVRO_MAP: TRY(plan_map(p, &string, t->members->type, depth, index, f)); break;
    case AVRO_UNION: TRY(plan_union(p, t, depth, index, f)); break;
    case AVRO_ENUM: TRY(plan_enum(p, t, s, f)); break;
    default: plan_primitive(p, t, s, f);
    }
    f->required = !step_at(p, index)->nullable && t->kind != AVRO_NULL;
    return CALVE_OK;
}

calve_status avro_plan_make(const avro_header *h, arena *a, avro_plan *out, calve_error *err) {
    const avro_member whole = {.name = "value", .type = h->schema};
    bool record = h->schema->kind == AVRO_RECORD;
    const avro_member *members = record ? h->schema->members : &whole;
    size_t count = record ? h->schema->count : 1;
    *out = (avro_plan){.columns.count = count};
    planner p = {.out = out, .arena = a, .err = err};
    TRY(add_steps(&p, count));
    TRY_ALLOC(out->columns.fields = ARENA_NEW(a, field, count));
    for (size_t i = 0; i < count; i++) {
        field *f = &out->columns.fields[i];
        p.refusal = NULL;
        TRY(typed_name(span_of(members[i].name), a, f, err));
        TRY(plan_field(&p, members[i].type, 1, i, f));
        if ((out->steps[i].refusal = p.refusal)) f->type = (datatype){.kind = TYPE_BINARY};
    }
    out->calendar = spark_calendar_of(avro_header_value(h, SPARK_VERSION_KEY), "3.0",
                                      avro_header_value(h, SPARK_LEGACY_KEY), avro_header_value(h, SPARK_ZONE_KEY));
    return CALVE_OK;
}
