#include "base/json_text.h"
#include "index/sidecar_parts.h"

#include <assert.h>
#include <jansson.h>
#include <stdlib.h>

#define FLUSH_BYTES (256 * KIB)

/* Types count as far as they shape a key, so that a column can be widened without a rebuild. */
uint64_t sidecar_identity(span file_id, uint64_t size_bytes, const index_definition *d, const field *const *fields) {
    uint64_t identity = XXH3_64bits_withSeed(file_id.data, file_id.size, size_bytes);
    for (size_t i = 0; i < d->count; i++) {
        const datatype *t = &fields[i]->type;
        int32_t shape[] = {fields[i]->id,        (int32_t)value_member_of(t),
                           t->kind == TYPE_DATE, t->kind == TYPE_DECIMAL ? t->scale : 0,
                           t->geometry,          t->srid};
        identity = XXH3_64bits_withSeed(shape, sizeof shape, identity);
    }
    return identity;
}

static node_place begin_part(sidecar_writer *w) {
    if (!w->written && !w->pending.size) buffer_text(&w->pending, PUFFIN_MAGIC);
    return (node_place){w->written + w->pending.size, 0};
}

static node_place seal_part(sidecar_writer *w, node_place part) {
    if (w->pending.failed) return part;
    part.size = w->written + w->pending.size - part.offset;
    span bytes = {w->pending.data + (part.offset - w->written), part.size};
    buffer_append(&w->pending, &(uint64_t){sidecar_checksum(w->identity, part.offset, bytes)}, CHECKSUM_BYTES);
    return part;
}

static node_place put_node(sidecar_writer *w, unsigned level, const buffer *body) {
    node_place node = begin_part(w);
    buffer_byte(&w->pending, (uint8_t)level);
    buffer_append(&w->pending, body->data, body->size);
    w->pending.failed |= body->failed;
    return seal_part(w, node);
}

static void close_node(sidecar_writer *w, unsigned level);

static void add_child(sidecar_writer *w, unsigned level, const buffer *summary, node_place child) {
    assert(level < SIDECAR_MOST_LEVELS);
    struct open_node *parent = &w->levels[level];
    if ((w->pending.failed |= summary->failed)) return;
    if (parent->body.size > SIDECAR_NODE_BYTES) close_node(w, level);
    w->top = MAX(w->top, level);
    varint_append(&parent->body, summary->size);
    buffer_append(&parent->body, summary->data, summary->size);
    varint_append(&parent->body, child.offset);
    varint_append(&parent->body, child.size);
    w->widen(&parent->summary, buffer_span(summary));
    w->pending.failed |= parent->summary.failed;
}

static void close_node(sidecar_writer *w, unsigned level) {
    struct open_node *node = &w->levels[level];
    add_child(w, level + 1, &node->summary, put_node(w, level, &node->body));
    buffer_clear(&node->body);
    buffer_clear(&node->summary);
}

static calve_status flush(sidecar_writer *w, calve_error *err) {
    TRY_ALLOC(!w->pending.failed);
    TRY(storage_write(w->location, w->written, buffer_span(&w->pending), err));
    w->written += w->pending.size;
    buffer_clear(&w->pending);
    return CALVE_OK;
}

calve_status sidecar_add_leaf(sidecar_writer *w, const buffer *summary, const buffer *body, calve_error *err) {
    add_child(w, 1, summary, put_node(w, 0, body));
    return w->pending.size >= FLUSH_BYTES || w->pending.failed ? flush(w, err) : CALVE_OK;
}

/* Puffin spec: Footer structure. As with a deletion vector, the blob belongs to no one snapshot. */
static bool put_footer(const index_definition *d, uint64_t blob_bytes, buffer *out) {
    json_auto_t *fields = json_array();
    for (size_t i = 0; i < d->count; i++)
        if (json_array_append_new(fields, json_integer(d->ids[i]))) return false;
    json_auto_t *json =
        json_pack("{s:[{s:s, s:O, s:i, s:i, s:i, s:I}]}", "blobs", "type",
                  d->kind == INDEX_SPATIAL ? "calve-rtree-v1" : "calve-btree-v1", "fields", fields, "snapshot-id", -1,
                  "sequence-number", -1, "offset", PUFFIN_MAGIC_BYTES, "length", (json_int_t)blob_bytes);
    buffer_text(out, PUFFIN_MAGIC);
    size_t start = out->size;
    if (!json_append_text(json, out)) return false;
    uint32_t size_and_flags[] = {(uint32_t)(out->size - start), 0};
    buffer_append(out, size_and_flags, sizeof size_and_flags);
    buffer_text(out, PUFFIN_MAGIC);

    return true;
}

calve_status sidecar_finish(sidecar_writer *w, const index_definition *d, calve_error *err) {
    unsigned level = 1;
    for (; level < w->top; level++) close_node(w, level);
    node_place root = put_node(w, level, &w->levels[level].body), trailer = begin_part(w);
    buffer_append(&w->pending, &root, sizeof root);
    seal_part(w, trailer);
    TRY_ALLOC(put_footer(d, w->written + w->pending.size - PUFFIN_MAGIC_BYTES, &w->pending));
    return flush(w, err);
}

void sidecar_writer_free(sidecar_writer *w) {
    buffer_free(&w->pending);
    for (size_t i = 0; i < COUNT_OF(w->levels); i++)
        buffer_free(&w->levels[i].body), buffer_free(&w->levels[i].summary);
}
