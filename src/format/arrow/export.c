#include "format/arrow/export.h"

#include "column/geometry.h"
#include "column/sparse.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* The memory of a tree of schemas or arrays, which goes with the last of them. */
typedef struct {
    arena arena;
    atomic_size_t users;
} holder;

static void let_go(holder *h) {
    if (--h->users) return;
    arena_free(&h->arena);
    free(h);
}

/* The two structs have the same members for this, under different types. */
#define RELEASE_TREE(node)                                                                                             \
    for (int64_t i = 0; i < (node)->n_children; i++)                                                                   \
        if ((node)->children[i]->release) (node)->children[i]->release((node)->children[i]);                           \
    (node)->release = NULL;                                                                                            \
    let_go((node)->private_data)

static void release_schema(struct ArrowSchema *s) { RELEASE_TREE(s); }
static void release_array(struct ArrowArray *a) { RELEASE_TREE(a); }

static const char *format_of(const datatype *t, arena *a) {
    static const char *const FORMATS[] = {
        [TYPE_BOOL] = "b",   [TYPE_INT] = "i",    [TYPE_LONG] = "l",    [TYPE_FLOAT] = "f",
        [TYPE_DOUBLE] = "g", [TYPE_DATE] = "tdD", [TYPE_TIME] = "ttu",  [TYPE_TIMESTAMP] = "tsu:",
        [TYPE_STRING] = "u", [TYPE_BINARY] = "z", [TYPE_UUID] = "w:16", [TYPE_TIMESTAMPTZ] = "tsu:UTC",
        [TYPE_LIST] = "+l",  [TYPE_MAP] = "+m",   [TYPE_STRUCT] = "+s"};
    if (t->interval) return t->interval == INTERVAL_DAY_TO_SECOND ? "tDu" : "tin";
    if (t->kind == TYPE_DECIMAL) return arena_printf(a, "d:%d,%d", t->precision, t->scale);
    return t->kind == TYPE_FIXED ? arena_printf(a, "w:%u", t->length) : FORMATS[t->kind];
}

static const char *extension(const char *name, const char *details, arena *a) {
    const char *texts[] = {"ARROW:extension:name", name, "ARROW:extension:metadata", details};
    SCOPED(buffer_free) buffer bytes = {0};
    buffer_append(&bytes, &(int32_t){COUNT_OF(texts) / 2}, sizeof(int32_t));
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buffer_append(&bytes, &(int32_t){(int32_t)strlen(texts[i])}, sizeof(int32_t));
        buffer_text(&bytes, texts[i]);
    }
    return bytes.failed ? NULL : arena_copy(a, buffer_span(&bytes));
}

static const char *geoarrow_extension(int32_t srid, arena *a) {
    char details[80] = "{}";
    if (srid_is_geodetic(srid))
        snprintf(details, sizeof details, "{\"crs\":\"OGC:CRS84\",\"crs_type\":\"authority_code\"}");
    else if (srid > 0)
        snprintf(details, sizeof details, "{\"crs\":\"EPSG:%d\",\"crs_type\":\"authority_code\"}", srid);
    return extension("geoarrow.wkb", details, a);
}

static bool export_field(const field *f, holder *h, struct ArrowSchema *out) {
    const datatype *t = &f->type;
    arena *a = &h->arena;
    *out = (struct ArrowSchema){.format = format_of(t, a),
                                .name = arena_strdup(a, f->name),
                                .flags = f->required ? 0 : ARROW_FLAG_NULLABLE,
                                .release = release_schema,
                                .private_data = h};
    h->users++;
    if (t->geometry && !(out->metadata = geoarrow_extension(t->srid, a))) return false;
    if (t->kind == TYPE_UUID && !(out->metadata = extension("arrow.uuid", "", a))) return false;
    field entries = {"entries", .required = true, .type = {TYPE_STRUCT, .children = t->children}};
    schema children = t->kind == TYPE_MAP ? (schema){&entries, 1} : t->children;
    struct ArrowSchema *made = ARENA_NEW(a, struct ArrowSchema, children.count);
    if (!out->format || !out->name || !made || !(out->children = ARENA_NEW(a, struct ArrowSchema *, children.count)))
        return false;
    for (size_t i = 0; i < children.count; i++)
        if (!export_field(&children.fields[i], h, out->children[out->n_children++] = &made[i])) return false;
    return true;
}

bool arrow_export_schema(const schema *columns, struct ArrowSchema *out) {
    holder *h = calloc(1, sizeof *h);
    if (!h) return false;
    if (export_field(&(field){"", .required = true, .type = {TYPE_STRUCT, .children = *columns}}, h, out)) return true;
    return out->release(out), false;
}

static const void *pack_bits(const uint8_t *bytes, size_t count, arena *a) {
    uint8_t *bits = arena_padded(a, (count + 7) / 8, 1);
    for (size_t i = 0; bits && i < count; i += 8) bits[i / 8] = bits_of_flags(bytes + i);
    return bits;
}

static const void *export_fixed(const column *c, arena *a) {
    if (c->type->kind == TYPE_BOOL) return pack_bits(c->values, c->rows, a);
    bool months = c->type->interval == INTERVAL_YEAR_TO_MONTH;
    if (c->type->kind != TYPE_DECIMAL && !months) return arena_copy(a, (span){c->values, c->rows * c->width});
    int128 *wide = arena_padded(a, c->rows, sizeof *wide);
    for (size_t i = 0; wide && i < c->rows; i++) /* months are followed by no days and no nanoseconds */
        wide[i] = months ? (uint32_t)column_decimal(c, i) : column_decimal(c, i);
    return wide;
}

static const void *export_bytes(const column *c, uint32_t *offsets, arena *a) {
    char *bytes = arena_copy(a, (span){(const char *)c->values + c->offsets[0], offsets[c->rows]});
    for (size_t i = 0; bytes && c->type->srid == SRID_IN_VALUE && i < c->rows; i++) {
        span wkb = column_bytes(c, i);
        geometry_unwrap(c->type, &wkb);
        memcpy(bytes + offsets[i], wkb.data, wkb.size);
        offsets[i + 1] = offsets[i] + (uint32_t)wkb.size;
    }
    return bytes;
}

static bool export_column(const column *c, holder *h, arena *scratch, struct ArrowArray *out);

static bool export_children(const column *c, holder *h, arena *scratch, struct ArrowArray *out) {
    size_t first = c->offsets ? c->offsets[0] : 0, end = c->offsets ? c->offsets[c->rows] : c->rows;
    datatype pairs = {TYPE_STRUCT, .children = c->type->children};
    column entries = {&pairs, end, .children = c->children};
    bool is_map = c->type->kind == TYPE_MAP;
    size_t count = is_map ? 1 : c->type->children.count;
    struct ArrowArray *made = ARENA_NEW(&h->arena, struct ArrowArray, count);
    if (!made || !(out->children = ARENA_NEW(&h->arena, struct ArrowArray *, count))) return false;
    for (size_t i = 0; i < count; i++) {
        column part;
        if (!column_slice(is_map ? &entries : &c->children[i], first, end - first, scratch, &part) ||
            !export_column(&part, h, scratch, out->children[out->n_children++] = &made[i]))
            return false;
    }
    return true;
}

/* Takes the plain form. */
static bool export_column(const column *c, holder *h, arena *scratch, struct ArrowArray *out) {
    arena *a = &h->arena;
    const void **buffers = ARENA_NEW(a, const void *, 3);
    *out = (struct ArrowArray){.length = (int64_t)c->rows,
                               .n_buffers = type_is_bytes(c->type)         ? 3
                                            : c->type->kind == TYPE_STRUCT ? 1
                                                                           : 2,
                               .buffers = buffers,
                               .release = release_array,
                               .private_data = h};
    h->users++;
    for (size_t i = 0; c->valid && i < c->rows; i++) out->null_count += !c->valid[i];
    if (!buffers || (out->null_count && !(buffers[0] = pack_bits(c->valid, c->rows, a)))) return false;
    if (c->offsets) {
        uint32_t *offsets = arena_padded(a, c->rows + 1, sizeof *offsets);
        if (!(buffers[1] = offsets)) return false;
        for (size_t i = 0; i <= c->rows; i++) offsets[i] = c->offsets[i] - c->offsets[0];
        if (type_is_bytes(c->type)) return (buffers[2] = export_bytes(c, offsets, a)) != NULL;
    }
    if (type_is_nested(c->type)) return export_children(c, h, scratch, out);
    return (buffers[1] = export_fixed(c, a)) != NULL;
}

bool arrow_export_batch(const batch *rows, struct ArrowArray *out) {
    SCOPED(arena_free) arena scratch = {0};
    datatype type = {TYPE_STRUCT, .children.count = rows->count};
    column all = {&type, rows->rows, .children = rows->columns};
    holder *h = column_flatten(&all, &scratch, &all) ? calloc(1, sizeof *h) : NULL;
    if (!h) return false;
    return export_column(&all, h, &scratch, out) || (out->release(out), false);
}
