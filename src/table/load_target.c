#include "table/load_target.h"

#include "column/declare.h"
#include "column/terms.h"
#include "table/evolution.h"
#include "table/layout.h"
#include "table/srid.h"

enum { WGS84 = 4326 };

/* Reads "geom=lon,lat" into the three names. */
static calve_status split_point(const char *text, arena *a, term **names, calve_error *err) {
    char *list = arena_strdup(a, text), *equals = list ? strchr(list, '=') : NULL;
    TRY_ALLOC(list);
    size_t count = 0;
    if (equals) *equals = ',';
    if (equals && terms_parse(list, a, names, &count, err) != CALVE_OK) count = 0;
    if (count == 3 && !(*names)[0].function && !(*names)[1].function && !(*names)[2].function) return CALVE_OK;
    return error_set(err, CALVE_EUSAGE, "--point takes NAME=LONGITUDE,LATITUDE, not %s",
                     error_quote(span_of(text)).text);
}

static calve_status find_coordinate(const schema *columns, const char *name, size_t *index, calve_error *err) {
    TRY(terms_find_column(columns, name, index, err));
    const datatype *t = &columns->fields[*index].type;
    if ((t->kind >= TYPE_INT && t->kind <= TYPE_DECIMAL) || t->kind == TYPE_STRING) return CALVE_OK;
    return error_set(err, CALVE_EUSAGE, "%s is %s, not a number", name, type_name(t).text);
}

static calve_status read_point(const char *text, const schema *columns, arena *a, arrangement *l, calve_error *err) {
    term *names;
    point_rule rule;
    TRY(split_point(text, a, &names, err));
    if (terms_find_column(columns, names[0].column, &rule.geometry, err) != CALVE_OK ||
        find_coordinate(columns, names[1].column, &rule.longitude, err) != CALVE_OK ||
        find_coordinate(columns, names[2].column, &rule.latitude, err) != CALVE_OK)
        return error_wrap(err, "--point");
    if (!columns->fields[rule.geometry].type.geometry)
        return error_set(err, CALVE_EUSAGE, "--point: there is already a column %s, and it is no geometry",
                         names[0].column);
    point_rule *slot = l->points;
    while (slot < l->points + l->npoints && slot->geometry != rule.geometry) slot++;
    if (slot == l->points + l->npoints) TRY_ALLOC(slot = ARENA_PUSH(a, l->points, l->npoints));
    *slot = rule;
    return CALVE_OK;
}

/* The options take the place of what the arrangement has. */
static calve_status read_arrangement(const calve_load_options *o, const schema *columns, arena *a, arrangement *l,
                                     calve_error *err) {
    if (o->target_file_bytes) l->target_file_bytes = o->target_file_bytes;
    for (size_t i = 0; i < o->npoints; i++) TRY(read_point(o->points[i], columns, a, l, err));
    if (o->cluster_by && arrangement_parse_clustering(o->cluster_by, columns, a, &l->clustering, err) != CALVE_OK)
        return error_wrap(err, "--cluster-by");
    return CALVE_OK;
}

static calve_status read_columns(const char *text, arena *a, schema *out, calve_error *err) {
    return schema_parse(text, a, out, err) == CALVE_OK ? CALVE_OK : error_wrap(err, "--columns");
}

static calve_status read_spec(const char *text, const schema *columns, arena *a, partition_spec *out,
                              calve_error *err) {
    return partition_spec_parse(text, columns, a, out, err) == CALVE_OK ? CALVE_OK : error_wrap(err, "--partition-by");
}

/* Lists these columns of the table, but for those that are made from others. */
static calve_status list_columns(const schema *given, arena *a, load_target *out, calve_error *err) {
    const schema *columns = &table_view(out->table)->schema;
    TRY_ALLOC(out->listed = ARENA_NEW(a, size_t, given->count));
    for (size_t i = 0; i < given->count; i++) {
        size_t index = i, rule = 0;
        if (given != columns && terms_find_column(columns, given->fields[i].name, &index, err) != CALVE_OK)
            return error_wrap(err, "--columns differs from the table %s.%s (--evolve adds columns)",
                              NAME_ARGS(table_name(out->table)));
        while (rule < out->arrangement.npoints && out->arrangement.points[rule].geometry != index) rule++;
        if (rule == out->arrangement.npoints) out->listed[out->nlisted++] = index;
    }
    return CALVE_OK;
}

static calve_status add_point_columns(const calve_load_options *o, arena *a, schema *columns, calve_error *err) {
    field *fields = ARENA_NEW(a, field, columns->count + o->npoints);
    TRY_ALLOC(fields);
    columns->fields = memcpy(fields, columns->fields, columns->count * sizeof *fields);
    for (size_t i = 0; i < o->npoints; i++) {
        term *names;
        TRY(split_point(o->points[i], a, &names, err));
        const char *name = name_stored(span_of(names[0].column), *o->points[i] == '"', a);
        TRY_ALLOC(name);
        if (schema_find(columns, name) >= 0) continue;
        fields[columns->count++] =
            (field){.name = name, .type = {.kind = TYPE_BINARY, .geometry = true, .srid = WGS84}};
    }
    return CALVE_OK;
}

calve_status load_target_create(transaction *tx, qualified_name name, const calve_load_options *o, shape *guesses,
                                arena *a, load_target *out, calve_error *err) {
    *out = (load_target){0};
    schema columns = o->columns ? (schema){0} : guesses->columns;
    if (o->columns) TRY(read_columns(o->columns, a, &columns, err));
    TRY(add_point_columns(o, a, &columns, err));
    schema_assign_ids(&columns, &(int32_t){0});

    partition_spec spec = {0};
    if (o->partition_by) TRY(read_spec(o->partition_by, &columns, a, &spec, err));
    for (size_t i = 0; !o->columns && i < spec.count; i++)
        if (transform_is_time(spec.fields[i].transform))
            guesses->findings[schema_find_id(&columns, spec.fields[i].source_id)].never_text = true;

    table_definition definition = {.schema = &columns, .spec = &spec, .location = o->location};
    TRY(read_arrangement(o, &columns, a, &out->arrangement, err));
    for (size_t i = 0; i < out->arrangement.npoints; i++) {
        datatype *type = &columns.fields[out->arrangement.points[i].geometry].type;
        if (srid_is_open(type)) type->srid = WGS84;
    }
    TRY(arrangement_define(&out->arrangement, a, &definition, err));
    TRY(transaction_create_table(tx, name, &definition, &out->table, err));
    return list_columns(&table_view(out->table)->schema, a, out, err);
}

/* The same values, whatever rules a declaration adds. */
static bool same_storage(const datatype *x, const datatype *y) {
    if (x->kind != y->kind || x->children.count != y->children.count) return false;
    for (size_t i = 0; i < x->children.count; i++)
        if (!same_storage(&x->children.fields[i].type, &y->children.fields[i].type)) return false;
    return x->kind == TYPE_DECIMAL ? x->precision == y->precision && x->scale == y->scale
                                   : type_width(x) == type_width(y);
}

static calve_status check_columns(const table *t, const schema *given, calve_error *err) {
    const schema *columns = &table_view(t)->schema;
    for (const field *f = given->fields; f < given->fields + given->count; f++) {
        const field *theirs = &columns->fields[schema_find(columns, f->name)];
        if (!same_storage(&f->type, &theirs->type))
            return error_set(
                err, CALVE_EUSAGE, "--columns has %s as %s, but in %s.%s it is %s; correct the option or leave it out",
                f->name, type_name(&f->type).text, NAME_ARGS(table_name(t)), type_name(&theirs->type).text);
    }
    return CALVE_OK;
}

static calve_status check_spec(const table *t, const char *text, arena *a, calve_error *err) {
    const table_metadata *m = table_view(t);
    partition_spec given;
    TRY(read_spec(text, &m->schema, a, &given, err));
    SCOPED(buffer_free) buffer ours = {0}, theirs = {0};
    partition_spec_print(&given, &m->schema, &ours);
    partition_spec_print(m->spec, &m->schema, &theirs);
    TRY_ALLOC(!ours.failed && !theirs.failed);
    if (span_equal(buffer_span(&ours), buffer_span(&theirs))) return CALVE_OK;
    return error_set(err, CALVE_EUSAGE,
                     "--partition-by is %.*s, but %s.%s is %s%.*s; correct the option or leave it out",
                     SPAN_ARGS(buffer_span(&ours)), NAME_ARGS(table_name(t)),
                     theirs.size ? "partitioned by " : "not partitioned", SPAN_ARGS(buffer_span(&theirs)));
}

static calve_status check_location(table *t, const char *given, arena *a, calve_error *err) {
    const char *wanted, *actual;
    TRY(layout_table_location(given, a, &wanted, err));
    TRY(layout_table_location(table_view(t)->location, a, &actual, err));
    if (strcmp(storage_spelling(wanted), storage_spelling(actual)) == 0) return CALVE_OK;
    return error_set(err, CALVE_EUSAGE, "--location is %s, but %s.%s is at %s", wanted, NAME_ARGS(table_name(t)),
                     actual);
}

calve_status load_target_adopt(table *t, const calve_load_options *o, arena *a, load_target *out, calve_error *err) {
    *out = (load_target){.table = t};
    TRY(table_check_writable(t, err));
    const table_metadata *m = table_view(t);
    if (o->location) TRY(check_location(t, o->location, a, err));
    if (o->partition_by) TRY(check_spec(t, o->partition_by, a, err));
    TRY(arrangement_read(m, a, &out->arrangement, err));
    TRY(read_arrangement(o, &m->schema, a, &out->arrangement, err));
    for (size_t i = 0; i < out->arrangement.npoints; i++)
        TRY(table_adopt_srid(t, out->arrangement.points[i].geometry, WGS84, err));
    if (!o->columns) return list_columns(&table_view(t)->schema, a, out, err);
    schema given;
    TRY(read_columns(o->columns, a, &given, err));
    TRY(list_columns(&given, a, out, err));
    return check_columns(t, &given, err);
}

calve_status load_target_evolve(table *t, const calve_load_options *o, arena *a, calve_error *err) {
    schema given;
    TRY(read_columns(o->columns, a, &given, err));
    return evolution_apply(t, &given, err);
}
