/* layers.c: the rows of USER_SDO_GEOM_METADATA, stored and shown. */
#include "session/indexes/layers.h"

#include "base/json_text.h"
#include "column/print.h"
#include "geo/geometry.h"
#include "session/defaults.h"
#include "session/dictionary/view.h"

#include <jansson.h>
#include <stdio.h>

#define METRES_PER_DEGREE 111000.0

static property_key key_of(const field *f) { return column_key(LAYER_PROPERTY, f->id); }

calve_status layer_read(const table *t, const field *f, arena *a, geometry_layer *out, calve_error *err) {
    const char *text = f->type.geometry ? property_find(table_view(t)->properties, key_of(f).text) : NULL;
    *out = (geometry_layer){0};
    if (!text) return CALVE_OK;
    json_auto_t *json = json_loads(text, 0, NULL);
    json_t *list = NULL;
    bool sound = json && json_unpack(json, "{s:i, s:o}", "srid", &out->srid, "dimensions", &list) == 0 &&
                 json_array_size(list) >= LAYER_LEAST_DIMENSIONS && json_array_size(list) <= LAYER_MOST_DIMENSIONS;
    for (; sound && out->count < json_array_size(list); out->count++) {
        layer_dimension *d = &out->dimensions[out->count];
        sound = json_unpack(json_array_get(list, out->count), "{s?s, s:F, s:F, s:F}", "name", &d->name, "lower",
                            &d->lower, "upper", &d->upper, "tolerance", &d->tolerance) == 0;
        TRY_ALLOC(!d->name || (d->name = arena_strdup(a, d->name)));
    }
    return sound ? CALVE_OK : error_set(err, CALVE_EDATA, "the table property %s is damaged", key_of(f).text);
}

calve_status layer_store(table *t, const field *f, const geometry_layer *layer, calve_error *err) {
    if (!layer) return table_set_property(t, key_of(f).text, NULL, err);
    json_auto_t *list = json_array();
    for (const layer_dimension *d = layer->dimensions; d < layer->dimensions + layer->count; d++)
        TRY_ALLOC(!json_array_append_new(list, json_pack("{s:s*, s:f, s:f, s:f}", "name", d->name, "lower", d->lower,
                                                         "upper", d->upper, "tolerance", d->tolerance)));
    json_auto_t *json = json_pack("{s:i, s:O}", "srid", layer->srid, "dimensions", list);
    SCOPED(arena_free) arena a = {0};
    const char *text = json_text_in(json, &a);
    TRY_ALLOC(text);
    return table_set_property(t, key_of(f).text, text, err);
}

calve_status layer_check_srid(const field *f, const geometry_layer *layer, calve_error *err) {
    if (!f->type.srid || f->type.srid == layer->srid) return CALVE_OK;
    return error_numbered(err, CALVE_ESQL, 13365,
                          "the column %s has the SRID %d, so USER_SDO_GEOM_METADATA must give that one", f->name,
                          f->type.srid);
}

calve_status layer_extent(const table *t, const index_definition *d, arena *a, const geo_box **out, calve_error *err) {
    const field *f;
    geometry_layer layer;
    *out = NULL;
    if (d->kind != INDEX_SPATIAL || !index_fields(d, &table_view(t)->schema, &f)) return CALVE_OK;
    TRY(layer_read(t, f, a, &layer, err));
    if (!layer.count) return CALVE_OK;
    TRY(layer_check_srid(f, &layer, err));
    const layer_dimension *x = &layer.dimensions[0], *y = &layer.dimensions[1];
    double unit = srid_is_geodetic(layer.srid) ? METRES_PER_DEGREE : 1;
    geo_box *box = ARENA_NEW(a, geo_box, 1);
    TRY_ALLOC(*out = box);
    *box = (geo_box){x->lower - x->tolerance / unit, y->lower - y->tolerance / unit, x->upper + x->tolerance / unit,
                     y->upper + y->tolerance / unit};
    return CALVE_OK;
}

/* As its constructor. */
static void print_dimensions(const geometry_layer *layer, buffer *out) {
    buffer_text(out, "SDO_DIM_ARRAY(");
    for (const layer_dimension *d = layer->dimensions; d < layer->dimensions + layer->count; d++) {
        buffer_text(out, d == layer->dimensions ? "SDO_DIM_ELEMENT('" : ", SDO_DIM_ELEMENT('");
        for (const char *c = d->name; c && *c; c++) buffer_append(out, *c == '\'' ? "''" : c, 1 + (*c == '\''));
        buffer_byte(out, '\'');
        const double numbers[] = {d->lower, d->upper, d->tolerance};
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            buffer_text(out, ", ");
            print_value(&(datatype){.kind = TYPE_DOUBLE}, &(value){.real = numbers[i]}, out);
        }
        buffer_byte(out, ')');
    }
    buffer_byte(out, ')');
}

static calve_status visit_layers(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    SCOPED(buffer_free) buffer text = {0};
    named_object found;
    TRY(session_find(view_session(rows), name, &found, err));
    for (size_t i = 0; found.table && i < table_view(found.table)->schema.count; i++) {
        const field *f = &table_view(found.table)->schema.fields[i];
        geometry_layer layer;
        TRY(layer_read(found.table, f, view_arena(rows), &layer, err));
        if (!layer.count) continue;
        buffer_clear(&text);
        print_dimensions(&layer, &text);
        TRY_ALLOC(!text.failed);
        view_row(rows, name.schema);
        view_name(rows, "table_name", name.name);
        view_name(rows, "column_name", f->name);
        view_span(rows, "diminfo", buffer_span(&text));
        if (layer.srid) view_integer(rows, "srid", layer.srid);
    }
    return CALVE_OK;
}

const view_definition geom_metadata_view = {
    "sdo_geom_metadata", "owner VARCHAR2, table_name VARCHAR2, column_name VARCHAR2, diminfo VARCHAR2, srid BIGINT",
    "table_name", 1U << NAME_TABLE, .visit = visit_layers};
