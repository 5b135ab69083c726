#include "index/definition.h"

#include "base/json_memory.h"
#include "base/json_text.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <strings.h>
#include <xxhash.h>

static const char *const KINDS[] = {"btree", "bitmap", "spatial"};

enum { POINT = 1 << 1, LINE = 1 << 2, POLYGON = 1 << 3, MULTI = 3 /* from a type's number to its multi-type's */ };
static const index_layer LAYERS[] = {
    {"point", POINT},
    {"line", LINE},
    {"curve", LINE},
    {"polygon", POLYGON},
    {"multipoint", POINT | POINT << MULTI},
    {"multiline", LINE | LINE << MULTI},
    {"multicurve", LINE | LINE << MULTI},
    {"multipolygon", POLYGON | POLYGON << MULTI},
    {"collection", ~0U},
};

const index_layer *index_layer_named(span name) {
    for (const index_layer *l = LAYERS; l < LAYERS + COUNT_OF(LAYERS); l++)
        if (strlen(l->name) == name.size && strncasecmp(l->name, name.data, name.size) == 0) return l;
    return NULL;
}

static bool layer_allows(const index_layer *layer, span wkb) {
    if (wkb.size < 5) return false;
    uint32_t code = load_u32(wkb.data + 1), type = (wkb.data[0] ? code : __builtin_bswap32(code)) % 1000;
    return type < 32 && layer->types >> type & 1;
}

size_t index_layer_find_stray(const index_layer *layer, const column *c, size_t row) {
    bool points = column_holds_points(c);
    if (points && layer->types & POINT) return c->rows;
    while (row < c->rows && (column_is_null(c, row) || (!points && layer_allows(layer, column_bytes(c, row))))) row++;
    return row;
}

static int by_text(const void *a, const void *b) { return strcmp(*(const char *const *)a, *(const char *const *)b); }

static bool read_parts(const json_t *names, arena *a, index_definition *d) {
    if (!(d->unusable_parts = ARENA_NEW(a, const char *, json_array_size(names)))) return false;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (name && !(d->unusable_parts[d->nunusable++] = arena_strdup(a, name))) return false;
    }
    qsort(d->unusable_parts, d->nunusable, sizeof *d->unusable_parts, by_text);
    return true;
}

/* It becomes part of a path. */
static bool is_id(const char *text) { return strlen(text) == 36 && strspn(text, "0123456789abcdef-") == 36; }

static calve_status read_one(const char *text, arena *a, index_definition *d, calve_error *err) {
    json_auto_t *json = NULL;
    TRY(json_parse(text, 0, &json, err));
    const char *id = "", *kind = "", *layer = NULL, *parameters = NULL;
    json_t *ids = NULL, *parts = NULL;
    json_int_t descending = 0;
    int unique = 0, local = 0, usable = 1;
    bool sound =
        json && json_unpack(json, "{s:s, s:s, s:o, s?I, s?b, s?b, s?b, s?o, s?s, s?s}", "id", &id, "kind", &kind,
                            "columns", &ids, "descending", &descending, "unique", &unique, "local", &local, "usable",
                            &usable, "unusable-partitions", &parts, "layer", &layer, "parameters", &parameters) == 0;
    while (d->kind < INDEX_SPATIAL && strcmp(kind, KINDS[d->kind]) != 0) d->kind++;
    d->count = json_array_size(ids);
    d->layer = layer && d->kind == INDEX_SPATIAL ? index_layer_named(span_of(layer)) : NULL;
    if (!sound || !is_id(id) || strcmp(kind, KINDS[d->kind]) != 0 || (layer && !d->layer) || d->count == 0 ||
        d->count > (d->kind == INDEX_SPATIAL ? 1 : INDEX_MOST_COLUMNS))
        return error_set(err, CALVE_EDATA, "the table property " INDEX_PROPERTIES "%s is damaged", d->name);
    for (size_t i = 0; i < d->count; i++) d->ids[i] = (int32_t)json_integer_value(json_array_get(ids, i));
    d->descending = (uint32_t)descending, d->unique = unique, d->local = local, d->usable = usable;
    TRY_ALLOC((d->id = arena_strdup(a, id)) && read_parts(parts, a, d));
    TRY_ALLOC(!parameters || (d->parameters = arena_strdup(a, parameters)));
    return CALVE_OK;
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const index_definition *)a)->name, ((const index_definition *)b)->name);
}

calve_status indexes_read(const table_metadata *m, arena *a, index_list *out, calve_error *err) {
    *out = (index_list){0};
    for (size_t i = 0; i < m->properties.count; i++) {
        const property *p = &m->properties.items[i];
        if (!text_starts_with(p->key, INDEX_PROPERTIES)) continue;
        index_definition *d = ARENA_PUSH(a, out->items, out->count);
        TRY_ALLOC(d && (d->name = arena_strdup(a, p->key + strlen(INDEX_PROPERTIES))));
        TRY(read_one(p->value, a, d, err));
    }
    if (out->count) qsort(out->items, out->count, sizeof *out->items, by_name);
    return CALVE_OK;
}

const char *index_describe(const index_definition *d, arena *a) {
    json_auto_t *ids = json_array(), *parts = json_array();
    bool failed = false;
    for (size_t i = 0; i < d->count; i++) failed |= json_array_append_new(ids, json_integer(d->ids[i])) != 0;
    for (size_t i = 0; i < d->nunusable; i++)
        failed |= json_array_append_new(parts, json_string(d->unusable_parts[i])) != 0;
    json_auto_t *json = json_pack("{s:s, s:s, s:O, s:I, s:b, s:b, s:b, s:O, s:s*, s:s*}", "id", d->id, "kind",
                                  KINDS[d->kind], "columns", ids, "descending", (json_int_t)d->descending, "unique",
                                  d->unique, "local", d->local, "usable", d->usable, "unusable-partitions", parts,
                                  "layer", d->layer ? d->layer->name : NULL, "parameters", d->parameters);
    return failed ? NULL : json_text_in(json, a);
}

bool index_takes_type(index_kind kind, const datatype *t) {
    return !type_is_nested(t) && t->geometry == (kind == INDEX_SPATIAL);
}

bool index_fields(const index_definition *d, const schema *columns, const field **out) {
    for (size_t i = 0; i < d->count; i++) {
        int at = schema_find_id(columns, d->ids[i]);
        if (at < 0 || !index_takes_type(d->kind, &columns->fields[at].type)) return false;
        out[i] = &columns->fields[at];
    }
    return true;
}

const char *index_sidecar_location(const table_metadata *m, const index_definition *d, const char *data_file,
                                   arena *a) {
    enum { MOST_NAME_BYTES = 128 };
    span folder = span_of(m->location);
    while (folder.size && folder.data[folder.size - 1] == '/') folder.size--;
    const char *slash = strrchr(data_file, '/'), *name = slash ? slash + 1 : data_file;
    const char *uuid = m->uuid ? m->uuid : "";
    if (!*uuid || !text_starts_with(name, uuid) || strlen(name) > MOST_NAME_BYTES)
        name = arena_printf(a, "%s-%016" PRIx64, uuid, (uint64_t)XXH3_64bits(data_file, strlen(data_file)));
    return name ? arena_printf(a, "%.*s/" INDEX_FOLDER "/%s.%s.puffin", SPAN_ARGS(folder), name, d->id) : NULL;
}
