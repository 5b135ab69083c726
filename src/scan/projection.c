#include "scan/projection.h"

#include "column/cast.h"
#include "column/declare.h"
#include "column/number.h"

#include <inttypes.h>
#include <math.h>

typedef enum { FROM_CONSTANT, FROM_SAME, FROM_NANOS, FROM_CAST, FROM_CHILDREN } origin;

typedef struct node node;
struct node {
    const field *field;
    origin origin;
    size_t source;  /* among the children of its parent's stored column */
    value constant; /* NULL for a nested field */
    datatype plain; /* the field's type without its rules */
    node *children;
};

/* The way to a stored field: a column, then a member of each struct in turn. */
typedef struct {
    size_t steps[TYPE_MAX_DEPTH + 1];
    size_t count;
} route;

struct projected {
    node node;
    size_t *steps; /* a route that starts at a column of the request */
    size_t nsteps;
};

calve_status projection_check_format(const data_file *f, calve_error *err) {
    if (f->key_metadata.size)
        return error_set(err, CALVE_EDATA, "%s is encrypted, and Calve does not read encrypted tables", f->location);
    if (!f->format) return CALVE_OK;
    return error_set(err, CALVE_EDATA,
                     "%s is in the format %s, and Calve reads only the Parquet files of a table; have the engine that "
                     "wrote it rewrite it as Parquet",
                     f->location, error_quote(span_of(f->format)).text);
}

static const mapped_field *find_mapped(const name_mapping *mapping, const char *name) {
    for (size_t i = 0; i < mapping->count; i++)
        for (size_t n = 0; n < mapping->fields[i].nnames; n++)
            if (strcmp(mapping->fields[i].names[n], name) == 0) return &mapping->fields[i];
    return NULL;
}

/* Writers name the children of lists and maps as they like. */
static void map_names(const name_mapping *mapping, type_kind parent, schema *fields) {
    for (size_t i = 0; i < fields->count; i++) {
        field *f = &fields->fields[i];
        const char *name = parent == TYPE_STRUCT ? f->name : parent == TYPE_LIST ? "element" : i ? "value" : "key";
        const mapped_field *mapped = find_mapped(mapping, name);
        f->id = mapped ? mapped->id : 0;
        map_names(mapped ? &mapped->children : &(name_mapping){0}, f->type.kind, &f->type.children);
    }
}

calve_status projection_start(const scan_table *t, const data_file *f, const input *in, arena *a, projection *out,
                              calve_error *err) {
    parquet_keep_days(in);
    *out = (projection){.table = t, .file = f, .input = in, .stored = in->columns, .arena = a};
    for (size_t i = 0; i < in->columns.count; i++)
        if (in->columns.fields[i].id) return CALVE_OK;
    if (!t->mapping.count)
        return error_set(
            err, CALVE_EDATA,
            "%s has no field ids, and the table has no property schema.name-mapping.default to supply them", in->name);
    TRY_ALLOC(schema_copy(&in->columns, a, &out->stored));
    map_names(&t->mapping, TYPE_STRUCT, &out->stored);
    return CALVE_OK;
}

static const field *find_stored(const schema *fields, int32_t id, route *way) {
    int at = schema_find_id(fields, id);
    size_t depth = way->count++;
    if (at >= 0) return &fields->fields[way->steps[depth] = (size_t)at];
    for (size_t i = 0; i < fields->count && way->count < COUNT_OF(way->steps); i++) {
        const datatype *t = &fields->fields[way->steps[depth] = i].type;
        const field *found = t->kind == TYPE_STRUCT ? find_stored(&t->children, id, way) : NULL;
        if (found) return found;
    }
    way->count = depth;
    return NULL;
}

static calve_status find_constant(const projection *p, const field *f, arena *a, value *out, calve_error *err) {
    const table_metadata *m = p->table->source.metadata;
    *out = (value){.null = true};
    if (p->file->content != CONTENT_DATA)
        return error_set(err, CALVE_EDATA, "the delete file %s lacks the column %s", p->input->name, f->name);
    if (type_is_nested(&f->type)) return CALVE_OK;
    const partition_spec *spec = metadata_spec(m, p->file->spec_id);
    for (size_t i = 0; i < spec->count; i++)
        if (spec->fields[i].source_id == f->id && spec->fields[i].transform.kind == TRANSFORM_IDENTITY)
            return *out = p->file->partition[i], CALVE_OK;
    return metadata_initial_default(m, f->id, a, out, err);
}

static bool is_timestamp(const datatype *t) { return t->kind == TYPE_TIMESTAMP || t->kind == TYPE_TIMESTAMPTZ; }

static origin primitive_origin(const datatype *from, const datatype *to) {
    if (from->kind != to->kind && !(is_timestamp(from) && is_timestamp(to))) return FROM_CAST;
    if (from->nanos) return FROM_NANOS;
    if (to->kind == TYPE_DECIMAL && (from->scale != to->scale || from->precision > to->precision)) return FROM_CAST;
    return to->kind == TYPE_FIXED && from->length != to->length ? FROM_CAST : FROM_SAME;
}

static datatype without_rules(const datatype *t) {
    datatype plain = {.kind = t->kind, .length = t->kind == TYPE_FIXED ? t->length : 0};
    if (t->kind == TYPE_DECIMAL) plain.precision = t->precision, plain.scale = t->scale;
    return plain;
}

/* A column of Parquet's null type is read as strings, so those may become anything. */
static bool readable_as(const datatype *from, const datatype *to) {
    if (type_is_nested(from) || type_is_nested(to)) return from->kind == to->kind;
    return to->kind == TYPE_STRING ? type_is_bytes(from) : cast_possible(from, to);
}

/* `stored` is NULL where the file lacks the field. */
static calve_status bind_node(const projection *p, const field *stored, const field *f, node *n, calve_error *err) {
    n->field = f, n->plain = without_rules(&f->type);
    if (!stored) return find_constant(p, f, p->arena, &n->constant, err);
    if (!readable_as(&stored->type, &n->plain))
        return error_set(err, CALVE_EDATA, "%s holds %s in the column %s, where the table has %s", p->input->name,
                         type_name(&stored->type).text, f->name, type_name(&f->type).text);
    if (!type_is_nested(&f->type)) return n->origin = primitive_origin(&stored->type, &f->type), CALVE_OK;
    n->origin = FROM_CHILDREN;
    const schema *ours = &f->type.children, *theirs = &stored->type.children;
    TRY_ALLOC(n->children = ARENA_NEW(p->arena, node, ours->count));
    for (size_t i = 0; i < ours->count; i++) {
        int at = f->type.kind == TYPE_STRUCT ? schema_find_id(theirs, ours->fields[i].id) : (int)i;
        n->children[i].source = (size_t)at;
        TRY(bind_node(p, at < 0 ? NULL : &theirs->fields[at], &ours->fields[i], &n->children[i], err));
    }
    return CALVE_OK;
}

/* Turns the index of a stored column into its index in the request. */
static bool request(projection *p, size_t *index) {
    size_t source = *index;
    for (*index = 0; *index < p->nrequested; ++*index)
        if (p->requested[*index].source == source) return true;
    read_column *added = ARENA_PUSH(p->arena, p->requested, p->nrequested);
    if (added) *added = (read_column){.source = source, .type = &p->input->columns.fields[source].type};
    return added;
}

calve_status projection_add(projection *p, const field *f, calve_error *err) {
    struct projected *output = ARENA_PUSH(p->arena, p->outputs, p->count);
    TRY_ALLOC(output);
    route way = {.count = 0};
    const field *stored = find_stored(&p->stored, f->id, &way);
    output->nsteps = way.count;
    TRY_ALLOC(output->steps = ARENA_NEW(p->arena, size_t, way.count));
    memcpy(output->steps, way.steps, way.count * sizeof *way.steps);
    TRY_ALLOC(!stored || request(p, &output->steps[0]));
    return bind_node(p, stored, f, &output->node, err);
}

/* `present` is the validity of the struct that the field is a member of. */
static bool make_constant(const node *n, size_t rows, const uint8_t *present, arena *a, column *out) {
    if (!present || n->constant.null) return column_repeat(&n->field->type, &n->constant, rows, a, out);
    uint32_t *choices = arena_padded(a, rows, sizeof *choices);
    if (!choices || !column_of_values(&n->field->type, (value[]){{.null = true}, n->constant}, 2, a, out)) return false;
    for (size_t i = 0; i < rows; i++) choices[i] = present[i];
    return column_take(out, choices, rows, a, out);
}

/* Iceberg's other readers, too, drop the digits past the microsecond. */
static bool micros_of(int128 nanos, int64_t *out) {
    int128 micros = floor_div_wide(nanos, 1000);
    return (*out = (int64_t)micros) == micros;
}

static bool from_nanos(const column *from, const datatype *to, fault_list *faults, column *out) {
    if (!column_new(to, from->rows, 0, faults->arena, out)) return false;
    out->valid = from->valid;
    for (size_t i = 0; i < from->rows; i++)
        if (!micros_of(column_decimal(from, i), (int64_t *)out->values + i))
            fault_add(faults, (fault){.row = (uint32_t)i, .reason = "a timestamp is out of range"});
    return true;
}

static bool retype(const datatype *t, arena *a, column *c) {
    c->type = t;
    if (!c->codes) return true;
    dictionary *copy = ARENA_NEW(a, dictionary, 1);
    if (!copy) return false;
    *copy = *c->dictionary;
    copy->entries.type = t;
    c->dictionary = copy;
    return true;
}

static bool convert(const node *n, const column *from, fault_list *faults, column *out) {
    const datatype *t = &n->field->type;
    *out = *from;
    if (n->origin == FROM_NANOS) return from_nanos(from, t, faults, out);
    if (n->origin == FROM_CAST && !cast_column(from, &n->plain, NULL, 0, faults, faults->arena, out)) return false;
    if (n->origin == FROM_CHILDREN && !(out->children = ARENA_NEW(faults->arena, column, t->children.count)))
        return false;
    for (size_t i = 0; i < t->children.count; i++) {
        const node *child = &n->children[i];
        if (child->origin == FROM_CONSTANT
                ? !make_constant(child, from->rows, from->valid, faults->arena, &out->children[i])
                : !convert(child, &from->children[child->source], faults, &out->children[i]))
            return false;
    }
    return retype(t, faults->arena, out);
}

static calve_status refuse_value(const projection *p, const char *name, const fault *f, uint64_t row,
                                 calve_error *err) {
    return error_set(err, CALVE_EDATA, "%s row %" PRIu64 ", column %s: %s%s%s", p->input->name, row + 1, name,
                     f->value.data ? error_quote(f->value).text : "", f->value.data ? " " : "", f->reason);
}

calve_status projection_apply(const projection *p, const batch *read, uint64_t first_row, fault_list *faults,
                              column *out, calve_error *err) {
    TRY_ALLOC(!faults->failed);
    if (faults->count) {
        const char *name = p->stored.fields[p->requested[faults->items->column].source].name;
        return refuse_value(p, name, faults->items, first_row + faults->items->row, err);
    }
    for (size_t i = 0; i < p->count; i++) {
        const struct projected *output = &p->outputs[i];
        const field *f = output->node.field;
        const column *from = NULL;
        for (size_t step = 0; step < output->nsteps; step++)
            from = (from ? from->children : read->columns) + output->steps[step];
        TRY_ALLOC(from ? convert(&output->node, from, faults, &out[i])
                       : make_constant(&output->node, read->rows, NULL, faults->arena, &out[i]));
        TRY_ALLOC(!faults->failed);
        if (!faults->count) continue;
        if (!type_is_nested(&f->type))
            return refuse_value(p, f->name, faults->items, first_row + faults->items->row, err);
        return error_set(err, CALVE_EDATA, "%s, column %s: a value does not fit the table's type", p->input->name,
                         f->name);
    }
    return CALVE_OK;
}

static void convert_bound(const datatype *from, const datatype *to, value *v) {
    origin how = primitive_origin(from, to);
    bool widened = (from->kind == TYPE_INT && to->kind == TYPE_LONG) ||
                   (from->kind == TYPE_FLOAT && to->kind == TYPE_DOUBLE) || (type_is_bytes(from) && type_is_bytes(to));
    if (!v->null) v->null = how == FROM_NANOS ? !micros_of(v->wide, &v->integer) : how != FROM_SAME && !widened;
}

static void convert_stats(const datatype *to, column_stats *s) {
    convert_bound(s->type, to, &s->lower);
    convert_bound(s->type, to, &s->upper);
    s->type = to;
}

calve_status projection_group_stats(const projection *p, size_t group, const field *f, arena *a, column_stats *out,
                                    calve_error *err) {
    int at = schema_find_id(&p->stored, f->id);
    if (at < 0) {
        value v;
        TRY(find_constant(p, f, a, &v, err));
        bool nan = !v.null && type_is_real(&f->type) && isnan(v.real);
        *out = (column_stats){f->id, &f->type, 1, v.null, nan, 0, v, v};
        out->lower.null = out->upper.null = v.null || nan;
        return CALVE_OK;
    }
    const field *stored = &p->input->columns.fields[at];
    TRY(parquet_row_group_stats(p->input, group, stored, a, out, err));
    convert_stats(&f->type, out);
    return CALVE_OK;
}

calve_status projection_page_stats(const projection *p, size_t group, const field *f, arena *a, parquet_pages *out,
                                   calve_error *err) {
    int at = schema_find_id(&p->stored, f->id);
    *out = (parquet_pages){0};
    if (at >= 0) TRY(parquet_page_stats(p->input, group, &p->input->columns.fields[at], a, out, err));
    for (size_t i = 0; i < out->count; i++) convert_stats(&f->type, &out->items[i].stats);
    return CALVE_OK;
}
