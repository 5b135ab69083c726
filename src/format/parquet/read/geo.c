#include "format/parquet/read/geo.h"

#include <jansson.h>
#include <strings.h>

enum { SRID_WGS84 = 4326, MAX_SRID_DIGITS = 9, MAX_SRID = 999999999 };

static bool starts_with(span text, const char *prefix) {
    return text.size >= strlen(prefix) && strncasecmp(text.data, prefix, strlen(prefix)) == 0;
}

/* The number at the end of the text, from `at` on. */
static int32_t srid_in(span text, size_t at) {
    int32_t srid = 0;
    if (text.size > at + MAX_SRID_DIGITS) return 0;
    for (; at < text.size; at++) {
        if (text.data[at] < '0' || text.data[at] > '9') return 0;
        srid = srid * 10 + (text.data[at] - '0');
    }
    return srid;
}

static int32_t srid_of_number(const json_t *code) {
    if (json_is_string(code)) return srid_in(span_of(json_string_value(code)), 0);
    json_int_t n = json_integer_value(code);
    return n > 0 && n <= MAX_SRID ? (int32_t)n : 0;
}

static bool is_text(const json_t *json, const char *text) {
    return json_is_string(json) && strcmp(json_string_value(json), text) == 0;
}

static int32_t srid_of_projjson(const json_t *crs) {
    const json_t *id = json_object_get(crs, "id");
    if (!id) id = json_array_get(json_object_get(crs, "ids"), 0);
    const json_t *authority = json_object_get(id, "authority"), *code = json_object_get(id, "code");
    if (is_text(authority, "OGC") && is_text(code, "CRS84")) return SRID_WGS84;
    return is_text(authority, "EPSG") ? srid_of_number(code) : 0;
}

int32_t crs_srid(span crs) {
    if (!crs.size || span_equal(crs, span_of("OGC:CRS84"))) return SRID_WGS84;
    if (starts_with(crs, "srid:") || starts_with(crs, "epsg:")) return srid_in(crs, strlen("srid:"));
    json_auto_t *json = json_loadb(crs.data, crs.size, 0, NULL);
    return srid_of_projjson(json);
}

int32_t crs_srid_of_json(const json_t *crs) {
    return json_is_string(crs) ? crs_srid(span_of(json_string_value(crs))) : srid_of_projjson(crs);
}

/* A `crs` of null means an unknown system. Our own exports then give its number as `srid`. */
static int32_t srid_of_column(const json_t *described) {
    const json_t *crs = json_object_get(described, "crs");
    if (!crs) return SRID_WGS84;
    if (json_is_null(crs)) return srid_of_number(json_object_get(described, "srid"));
    return crs_srid_of_json(crs);
}

static void refuse(file_schema *s, size_t index, const char *why) {
    schema_node *node = &s->nodes[index];
    node->refusal = why;
    s->columns.fields[index].type = (datatype){.kind = TYPE_BINARY};
    for (size_t i = 0; i < node->leaves; i++) s->leaves[node->first_leaf + i].node = NULL;
}

calve_status geo_key_apply(span text, file_schema *s, calve_error *err) {
    json_error_t why;
    json_auto_t *json = json_loadb(text.data, text.size, 0, &why);
    TRY_ALLOC(json || json_error_code(&why) != json_error_out_of_memory);
    for (size_t i = 0; i < s->columns.count; i++) {
        datatype *t = &s->columns.fields[i].type;
        const json_t *described = json_object_get(json_object_get(json, "columns"), s->columns.fields[i].name);
        const char *encoding = json_string_value(json_object_get(described, "encoding"));
        if (!encoding || s->nodes[i].refusal) continue;
        if (strcasecmp(encoding, "WKB") != 0) {
            refuse(s, i, "is a GeoParquet geometry in an encoding other than WKB; write the file again with WKB");
        } else if (t->kind == TYPE_BINARY) {
            int32_t srid = srid_of_column(described);
            t->geometry = true, t->srid = srid ? srid : t->srid;
        }
    }
    return CALVE_OK;
}
