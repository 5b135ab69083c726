#include "table/arrangement.h"

#include "base/text_list.h"
#include "column/declare.h"
#include "column/terms.h"
#include "load/curve.h"

#include <stdlib.h>

static const char INTERLEAVED[] = "calve.interleaved", POINT[] = "calve.point.",
                  TARGET[] = "write.target-file-size-bytes", ON_LOAD[] = "calve.cluster-on-load",
                  ON_MOVEMENT[] = "calve.cluster-on-movement";

static bool can_cluster(const datatype *t) { return !type_is_nested(t) && !t->geometry; }

/* Reads a list of field ids as indexes, leaving out those that the schema no longer has. */
static size_t read_ids(const char *text, const schema *columns, size_t *indexes, size_t most) {
    size_t count = 0;
    for (char *end; text && count < most; text = *end == ',' ? end + 1 : NULL) {
        int index = schema_find_id(columns, (int32_t)strtol(text, &end, 10));
        if (index >= 0 && can_cluster(&columns->fields[index].type)) indexes[count++] = (size_t)index;
    }
    return count;
}

static calve_status read_clustering(const table_metadata *m, arena *a, clustering *out, calve_error *err) {
    TRY_ALLOC(out->columns = ARENA_NEW(a, size_t, MAX(m->order->count, CURVE_MOST_COLUMNS)));
    for (const sort_field *f = m->order->fields; f < m->order->fields + m->order->count; f++) {
        int index = schema_find_id(&m->schema, f->source_id);
        if (index < 0 || f->transform.kind != TRANSFORM_IDENTITY || f->descending || f->nulls_last ||
            !can_cluster(&m->schema.fields[index].type))
            return out->count = 0, CALVE_OK;
        out->columns[out->count++] = (size_t)index;
    }
    if (out->count) return CALVE_OK;
    out->count = read_ids(property_find(m->properties, INTERLEAVED), &m->schema, out->columns, CURVE_MOST_COLUMNS);
    out->interleaved = out->count > 0;
    return CALVE_OK;
}

calve_status arrangement_read(const table_metadata *m, arena *a, arrangement *out, calve_error *err) {
    int64_t target = property_integer(m->properties, TARGET, 0);
    *out = (arrangement){.target_file_bytes = (size_t)MAX(target, 0),
                         .not_on_load = text_equal(property_find(m->properties, ON_LOAD), "false"),
                         .not_on_movement = text_equal(property_find(m->properties, ON_MOVEMENT), "false")};
    for (const property *p = m->properties.items; p < m->properties.items + m->properties.count; p++) {
        if (!text_starts_with(p->key, POINT)) continue;
        int geometry = schema_find_id(&m->schema, (int32_t)strtol(p->key + strlen(POINT), NULL, 10));
        size_t sources[2];
        if (geometry < 0 || !m->schema.fields[geometry].type.geometry || read_ids(p->value, &m->schema, sources, 2) < 2)
            continue;
        point_rule *rule = ARENA_PUSH(a, out->points, out->npoints);
        TRY_ALLOC(rule);
        *rule = (point_rule){(size_t)geometry, sources[0], sources[1]};
    }
    return read_clustering(m, a, &out->clustering, err);
}

static bool add_property(table_definition *d, const char *key, const char *text, arena *a) {
    property *p = key && text ? ARENA_PUSH(a, d->properties.items, d->properties.count) : NULL;
    if (p) *p = (property){key, text};
    return p != NULL;
}

static const char *write_ids(const schema *columns, const size_t *indexes, size_t count, arena *a) {
    const char *text = "";
    for (size_t i = 0; text && i < count; i++)
        text = arena_printf(a, "%s%s%d", text, i ? "," : "", columns->fields[indexes[i]].id);
    return text;
}

calve_status arrangement_define(const arrangement *l, arena *a, table_definition *d, calve_error *err) {
    const clustering *by = &l->clustering;
    if (l->target_file_bytes) TRY_ALLOC(add_property(d, TARGET, arena_printf(a, "%zu", l->target_file_bytes), a));
    for (const point_rule *rule = l->points; rule < l->points + l->npoints; rule++)
        TRY_ALLOC(add_property(d, arena_printf(a, "%s%d", POINT, d->schema->fields[rule->geometry].id),
                               write_ids(d->schema, (size_t[]){rule->longitude, rule->latitude}, 2, a), a));
    if (l->not_on_load) TRY_ALLOC(add_property(d, ON_LOAD, "false", a));
    if (l->not_on_movement) TRY_ALLOC(add_property(d, ON_MOVEMENT, "false", a));
    if (by->interleaved) TRY_ALLOC(add_property(d, INTERLEAVED, write_ids(d->schema, by->columns, by->count, a), a));
    if (by->interleaved || by->count == 0) return CALVE_OK;
    sort_order *order = ARENA_NEW(a, sort_order, 1);
    TRY_ALLOC(order && (order->fields = ARENA_NEW(a, sort_field, by->count)));
    for (; order->count < by->count; order->count++)
        order->fields[order->count].source_id = d->schema->fields[by->columns[order->count]].id;
    d->order = order;
    return CALVE_OK;
}

calve_status arrangement_set_clustering(table *t, const arrangement *l, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    table_definition d = {.schema = &table_view(t)->schema, .order = &(sort_order){0}};
    TRY(arrangement_define(l, &a, &d, err));
    const char *const keys[] = {INTERLEAVED, ON_LOAD, ON_MOVEMENT};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        TRY(table_set_property(t, keys[i], property_find(d.properties, keys[i]), err));
    return table_set_order(t, d.order, err);
}

calve_status arrangement_check_clustering(const clustering *by, const schema *columns, calve_error *err) {
    if (by->interleaved && by->count > CURVE_MOST_COLUMNS)
        return error_set(err, CALVE_EUSAGE, "at most %d columns can be interleaved", CURVE_MOST_COLUMNS);
    for (size_t i = 0; i < by->count; i++) {
        const field *f = &columns->fields[by->columns[i]];
        if (!can_cluster(&f->type))
            return error_set(err, CALVE_EUSAGE, "cannot cluster by %s, because it is %s%s", f->name,
                             type_name(&f->type).text,
                             f->type.geometry ? "; name its longitude and latitude columns" : "");
        for (size_t j = 0; j < i; j++)
            if (by->columns[j] == by->columns[i])
                return error_set(err, CALVE_EUSAGE, "the clustering names %s twice", f->name);
    }
    return CALVE_OK;
}

calve_status arrangement_parse_clustering(const char *text, const schema *columns, arena *a, clustering *out,
                                          calve_error *err) {
    term *terms;
    *out = (clustering){0};
    TRY(terms_parse(text, a, &terms, &out->count, err));
    TRY_ALLOC(out->columns = ARENA_NEW(a, size_t, out->count));
    for (size_t i = 0; i < out->count; i++) {
        if (terms[i].function)
            return error_set(err, CALVE_EUSAGE, "clustering takes bare columns, not %s(...)", terms[i].function);
        TRY(terms_find_column(columns, terms[i].column, &out->columns[i], err));
    }
    out->interleaved = out->count > 1;
    return arrangement_check_clustering(out, columns, err);
}

bool arrangement_same_clustering(const clustering *a, const clustering *b) {
    return a->count == b->count && a->interleaved == b->interleaved &&
           (a->count == 0 || memcmp(a->columns, b->columns, a->count * sizeof *a->columns) == 0);
}
