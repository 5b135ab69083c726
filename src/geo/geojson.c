#include "geo/geojson.h"

#include "column/print.h"
#include "format/json/geometry.h"

#include <math.h>

const char *geojson_to_wkb(span text, buffer *wkb) {
    SCOPED(buffer_free) buffer padded = {0};
    buffer_append(&padded, text.data, text.size);
    json_lexer x = {.at = buffer_string(&padded)};
    if (!x.at) return wkb->failed = true, NULL;
    json_item item;
    json_skip_space(&x);
    if (!json_take_value(&x, 0, &item)) return "it is not JSON";
    json_skip_space(&x);
    return x.at == padded.data + padded.size ? geojson_read(item, wkb) : "it is not JSON";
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
        buffer_printf(out, "{\"type\":\"%s\",\"%s\":", geojson_kinds[p->kind],
                      p->kind == WKB_COLLECTION ? "geometries" : "coordinates");
    buffer_byte(out, '[');
    for (size_t i = 0; p->points && i < p->count; i++) {
        if (p->kind == WKB_LINE) buffer_text(out, i ? ",[" : "[");
        write_position(p, i, out);
        if (p->kind == WKB_LINE) buffer_byte(out, ']');
    }
}

const char *geojson_from_wkb(span wkb, buffer *text) { return wkb_walk(wkb, write_part, text); }
