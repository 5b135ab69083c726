#include "format/json/geometry.h"

#include "column/ascii.h"
#include "column/real.h"

const char *const geojson_kinds[] = {"",           "Point",           "LineString",   "Polygon",
                                     "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"};

bool geojson_is_feature(json_item item) {
    return json_item_is(json_find_member(item, "type"), "Feature") && json_find_member(item, "geometry").kind;
}

int32_t geojson_srid(json_item crs) {
    if (crs.kind <= JSON_IS_NULL) return GEOJSON_SRID;
    json_item name = json_find_member(json_find_member(crs, "properties"), "name");
    if (!json_kind_is_string(name.kind)) return 0;
    if (memmem(name.text.data, name.text.size, "CRS84", 5)) return GEOJSON_SRID;
    span code = {name.text.data + name.text.size, 0};
    while (code.size < name.text.size && ascii_is_digit(code.data[-1])) code.data--, code.size++;
    uint32_t srid;
    ascii_take_number(&code, 9, &srid);
    return !code.size && memmem(name.text.data, name.text.size, "EPSG", 4) ? (int32_t)srid : 0;
}

typedef struct {
    wkb_kind kind;
    json_item contents, feature_geometry;
} parts;

static parts take_parts(json_lexer *x) {
    json_item key, member, type = {0}, coordinates = {0}, geometries = {0}, geometry = {0};
    JSON_EACH(x, '}') {
        if (!json_take_key(x, &key) || !json_take_value(x, 0, &member)) break;
        if (json_item_is(key, "type")) type = member;
        if (json_item_is(key, "coordinates")) coordinates = member;
        if (json_item_is(key, "geometries")) geometries = member;
        if (json_item_is(key, "geometry")) geometry = member;
    }
    for (unsigned kind = WKB_POINT; kind <= WKB_COLLECTION; kind++)
        if (json_item_is(type, geojson_kinds[kind]))
            return (parts){.kind = (wkb_kind)kind, .contents = kind == WKB_COLLECTION ? geometries : coordinates};
    return (parts){.feature_geometry = json_item_is(type, "Feature") ? geometry : (json_item){0}};
}

/* Whether a geometry has heights is known only at its first position, so it is tried without them first. */
typedef struct {
    unsigned extras;
    bool has_position, starts_with_height;
    buffer *out;
} writer;

static const char *read_position(writer *w, json_lexer *x) {
    static const char uneven[] = "its positions are not all of two numbers, or all of three";
    if (*x->at != '[') return uneven;
    size_t count = 0;
    JSON_EACH(x, ']') {
        json_item number;
        double v;
        if (!json_take_value(x, 0, &number) || number.kind != JSON_IS_NUMBER ||
            !real_parse(number.text.data, number.text.size, false, &v) || !__builtin_isfinite(v))
            return "a coordinate is not a number";
        wkb_put_ordinate(w->out, v);
        count++;
    }
    if (!w->has_position) w->has_position = true, w->starts_with_height = count == 3;
    return count == wkb_ordinates(w->extras) ? NULL : uneven;
}

static const char *read_parts(writer *w, parts p, unsigned depth);

static const char *read_contents(writer *w, json_lexer *x, wkb_kind kind, wkb_kind parent, unsigned depth) {
    if (*x->at != '[') return "it lacks an array of coordinates or geometries";
    if (parent != WKB_POLYGON) wkb_put_header(w->out, kind, w->extras);
    if (kind == WKB_POINT) {
        json_lexer ahead = *x;
        if (json_enter(&ahead, ']')) return read_position(w, x);
        *x = ahead;
        wkb_put_empty_point(w->out, w->extras);
        return NULL;
    }
    size_t count = 0, count_at = w->out->size;
    wkb_put_count(w->out, 0);
    JSON_EACH(x, ']') {
        const char *problem = kind == WKB_LINE ? read_position(w, x)
                              : kind != WKB_COLLECTION
                                  ? read_contents(w, x, wkb_part_kind(kind), kind, depth)
                                  : read_parts(w, *x->at == '{' ? take_parts(x) : (parts){0}, depth + 1);
        if (problem) return problem;
        count++;
    }
    wkb_set_count(w->out, count_at, count);
    return NULL;
}

static const char *read_parts(writer *w, parts p, unsigned depth) {
    if (!p.kind) return "its type is none of GeoJSON's geometries";
    if (depth > WKB_MOST_DEPTH) return "its collections nest too deeply";
    json_lexer x = {.at = p.contents.kind == JSON_IS_ARRAY ? p.contents.text.data : ""};
    return read_contents(w, &x, p.kind, WKB_NONE, depth);
}

static parts parts_of(json_item item) {
    return item.kind == JSON_IS_OBJECT ? take_parts(&(json_lexer){.at = item.text.data}) : (parts){0};
}

const char *geojson_read(json_item item, buffer *wkb) {
    parts p = parts_of(item);
    if (p.feature_geometry.kind) p = parts_of(p.feature_geometry);
    size_t start = wkb->size;
    writer w = {.out = wkb};
    const char *problem = read_parts(&w, p, 0);
    if (!w.starts_with_height) return problem;
    wkb->size = start;
    w.extras = WKB_HAS_Z;
    return read_parts(&w, p, 0);
}
