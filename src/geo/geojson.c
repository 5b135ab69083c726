#include "geo/geojson.h"

#include "base/json_memory.h"
#include "column/print.h"
#include "column/wkb.h"

#include <jansson.h>
#include <math.h>

static const char *const KINDS[] = {"",           "Point",           "LineString",   "Polygon",
                                    "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"};

static bool has_type(const json_t *object, const char *type) {
    const char *found = json_string_value(json_object_get(object, "type"));
    return found && strcmp(found, type) == 0;
}

static const json_t *contents(const json_t *object) {
    return json_object_get(object, has_type(object, KINDS[WKB_COLLECTION]) ? "geometries" : "coordinates");
}

/* The numbers in the first position, or 0 if there is none. */
static size_t first_size(const json_t *v) {
    if (json_is_object(v)) v = contents(v);
    if (json_is_number(json_array_get(v, 0))) return json_array_size(v);
    size_t size = 0;
    for (size_t i = 0; !size && i < json_array_size(v); i++) size = first_size(json_array_get(v, i));
    return size;
}

static const char *read_position(const json_t *v, unsigned extras, buffer *out) {
    if (json_array_size(v) != wkb_ordinates(extras)) return "its positions are not all of two numbers, or all of three";
    for (size_t i = 0; i < json_array_size(v); i++) {
        if (!json_is_number(json_array_get(v, i))) return "a coordinate is not a number";
        wkb_put_ordinate(out, json_number_value(json_array_get(v, i)));
    }
    return NULL;
}

static const char *read_object(const json_t *object, unsigned extras, buffer *out);

static const char *read_contents(const json_t *v, wkb_kind kind, wkb_kind parent, unsigned extras, buffer *out) {
    if (!json_is_array(v)) return "it lacks an array of coordinates or geometries";
    if (parent != WKB_POLYGON) wkb_put_header(out, kind, extras);
    if (kind == WKB_POINT)
        return json_array_size(v) ? read_position(v, extras, out) : (wkb_put_empty_point(out, extras), NULL);
    wkb_put_count(out, json_array_size(v));
    const char *problem = NULL;
    for (size_t i = 0; !problem && i < json_array_size(v); i++) {
        const json_t *part = json_array_get(v, i);
        problem = kind == WKB_LINE         ? read_position(part, extras, out)
                  : kind == WKB_COLLECTION ? read_object(part, extras, out)
                                           : read_contents(part, wkb_part_kind(kind), kind, extras, out);
    }
    return problem;
}

static const char *read_object(const json_t *object, unsigned extras, buffer *out) {
    for (unsigned kind = WKB_POINT; kind <= WKB_COLLECTION; kind++)
        if (has_type(object, KINDS[kind]))
            return read_contents(contents(object), (wkb_kind)kind, WKB_NONE, extras, out);
    return "its type is none of GeoJSON's geometries";
}

const char *geojson_to_wkb(span text, buffer *wkb) {
    uint64_t failures = json_memory_failures();
    json_t *root = json_loadb(text.data, text.size, JSON_DECODE_INT_AS_REAL, NULL);
    wkb->failed |= json_memory_failures() != failures;
    if (!root) return "it is not JSON";
    const json_t *object = has_type(root, "Feature") ? json_object_get(root, "geometry") : root;
    const char *problem = read_object(object, first_size(object) == 3 ? WKB_HAS_Z : 0, wkb);
    json_decref(root);
    return problem;
}

static void write_position(const wkb_part *p, size_t point, buffer *out) {
    static const datatype real = {.kind = TYPE_DOUBLE};
    for (size_t i = 0; i < wkb_ordinates(p->extras & WKB_HAS_Z) && isfinite(wkb_ordinate(p, point, i)); i++) {
        if (i) buffer_byte(out, ',');
        print_value(&real, &(value){.real = wkb_ordinate(p, point, i)}, out);
    }
}

static void write_part(void *context, const wkb_part *p, bool after) {
    buffer *out = context;
    bool is_object = !p->parent || p->parent == WKB_COLLECTION;
    if (after) {
        buffer_text(out, is_object ? "]}" : "]");
        return;
    }
    if (p->index) buffer_byte(out, ',');
    if (is_object)
        buffer_printf(out, "{\"type\":\"%s\",\"%s\":", KINDS[p->kind],
                      p->kind == WKB_COLLECTION ? "geometries" : "coordinates");
    buffer_byte(out, '[');
    for (size_t i = 0; p->points && i < p->count; i++) {
        if (p->kind == WKB_LINE) buffer_text(out, i ? ",[" : "[");
        write_position(p, i, out);
        if (p->kind == WKB_LINE) buffer_byte(out, ']');
    }
}

const char *geojson_from_wkb(span wkb, buffer *text) { return wkb_walk(wkb, write_part, text); }
