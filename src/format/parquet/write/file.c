/* A file is its groups' notes until the end, when they become the page indexes, the footer and the summary. */
#include "base/random.h"
#include "column/number.h"
#include "format/parquet/write/bounds.h"
#include "format/parquet/write/group.h"
#include "format/parquet/write/layout.h"

#include <stdlib.h>

/* The code points or bytes of a bound that a manifest keeps, as in Iceberg's default metrics mode. */
enum { MANIFEST_BOUND_LIMIT = 16 };

struct parquet_file {
    const schema *schema;
    buffer notes;
    size_t ngroups;
    span geo;
};

calve_status parquet_file_new(const parquet_options *options, parquet_file **out, calve_error *err) {
    TRY_ALLOC(*out = calloc(1, sizeof **out));
    (*out)->schema = options->schema;
    return CALVE_OK;
}

void parquet_file_free(parquet_file *f) {
    if (f) buffer_free(&f->notes);
    free(f);
}

calve_status parquet_file_add(parquet_file *f, parquet_group *g, span *bytes, calve_error *err) {
    buffer_append(&f->notes, g->notes.data, g->notes.size);
    TRY_ALLOC(!f->notes.failed);
    size_t skipped = f->ngroups++ ? PARQUET_MAGIC_BYTES : 0;
    *bytes = (span){g->bytes.data + skipped, g->bytes.size - skipped};
    return CALVE_OK;
}

void parquet_file_set_geo(parquet_file *f, span text) { f->geo = text; }

size_t parquet_file_held_bytes(const parquet_file *f) { return sizeof *f + f->notes.capacity; }

/* A note unpacked, and given its place in the file. */
typedef struct {
    chunk_note note;
    const char *pages;
    span lower, upper, column_index;
    int64_t offset, bytes, rows, column_index_offset, offset_index_offset;
    int32_t offset_index_bytes;
} placed_chunk;

typedef struct {
    const schema *schema;
    span geo;
    file_layout layout;
    size_t ngroups, nchunks;
    placed_chunk *chunks; /* group by group */
    int64_t rows, end;    /* where the last group ends */
} ending;

static page_note page_at(const placed_chunk *c, size_t index) {
    page_note page;
    memcpy(&page, c->pages + index * sizeof page, sizeof page);
    return page;
}

static span next_bytes(const char **at, size_t size) {
    *at += size;
    return (span){*at - size, size};
}

static void place_chunks(ending *e, const char *notes) {
    e->end = PARQUET_MAGIC_BYTES;
    for (size_t i = 0; i < e->nchunks; i++) {
        placed_chunk *c = &e->chunks[i];
        memcpy(&c->note, next_bytes(&notes, sizeof c->note).data, sizeof c->note);
        c->pages = next_bytes(&notes, c->note.npages * sizeof(page_note)).data;
        c->lower = next_bytes(&notes, c->note.lower_bytes);
        c->upper = next_bytes(&notes, c->note.upper_bytes);
        c->column_index = next_bytes(&notes, c->note.index_bytes);
        c->offset = e->end;
        c->bytes = c->note.dictionary_bytes;
        for (size_t p = 0; p < c->note.npages; p++) c->bytes += page_at(c, p).bytes, c->rows += page_at(c, p).rows;
        e->end += c->bytes;
        if (i % e->layout.nleaves == 0) e->rows += c->rows;
    }
}

static void emit_offset_index(const placed_chunk *c, buffer *out) {
    emitter index = {out, 0};
    emit_list(&index, 1, THRIFT_STRUCT, c->note.npages);
    int64_t offset = c->offset + c->note.dictionary_bytes, first_row = 0;
    for (size_t p = 0; p < c->note.npages; p++) {
        page_note page = page_at(c, p);
        emitter location = {out, 0};
        emit_i64(&location, 1, offset);
        emit_i32(&location, 2, (int32_t)page.bytes);
        emit_i64(&location, 3, first_row);
        emit_end(&location);
        offset += page.bytes, first_row += page.rows;
    }
    emit_end(&index);
}

static void emit_indexes(ending *e, buffer *out) {
    int64_t shift = e->end - (int64_t)out->size; /* from a place in the buffer to one in the file */
    for (placed_chunk *c = e->chunks; c < e->chunks + e->nchunks; c++) {
        c->column_index_offset = (int64_t)out->size + shift;
        buffer_append(out, c->column_index.data, c->column_index.size);
    }
    for (placed_chunk *c = e->chunks; c < e->chunks + e->nchunks; c++) {
        c->offset_index_offset = (int64_t)out->size + shift;
        emit_offset_index(c, out);
        c->offset_index_bytes = (int32_t)((int64_t)out->size + shift - c->offset_index_offset);
    }
}

/* Iceberg's Java library compares each half of a UUID as a signed number, and so skips rows that lie between true
 * bounds of different signs. The second half of every standard UUID is negative. */
static bool would_mislead(const datatype *t, span lower, span upper) {
    if (t->kind != TYPE_UUID) return false;
    return ((lower.data[0] ^ upper.data[0]) & 0x80) || !(lower.data[8] & upper.data[8] & 0x80);
}

static void emit_statistics(emitter *meta, const datatype *t, const placed_chunk *c) {
    emitter statistics = emit_struct(meta, 12);
    emit_i64(&statistics, 3, c->note.nulls);
    if (c->note.bounded && !would_mislead(t, c->lower, c->upper)) {
        emit_bytes(&statistics, 5, c->upper);
        emit_bytes(&statistics, 6, c->lower);
        emit_bool(&statistics, 7, c->note.upper_exact);
        emit_bool(&statistics, 8, c->note.lower_exact);
    }
    if (type_is_real(t)) emit_i64(&statistics, 9, c->note.nans);
    emit_end(&statistics);
}

static void emit_page_count(parquet_page_type type, parquet_encoding encoding, size_t count, buffer *out) {
    emitter pages = {out, 0};
    emit_i32(&pages, 1, type);
    emit_i32(&pages, 2, encoding);
    emit_i32(&pages, 3, (int32_t)count);
    emit_end(&pages);
}

static void emit_column_metadata(emitter *chunk, const layout_leaf *leaf, const placed_chunk *c) {
    buffer *out = chunk->out;
    bool coded = c->note.dictionary_bytes;
    emitter meta = emit_struct(chunk, 3);
    emit_i32(&meta, 1, layout_physical(&leaf->field->type));
    emit_list(&meta, 2, THRIFT_I32, 2 + coded);
    emit_bare_int(out, PARQUET_PLAIN);
    emit_bare_int(out, PARQUET_RLE);
    if (coded) emit_bare_int(out, PARQUET_RLE_DICTIONARY);
    emit_list(&meta, 3, THRIFT_BINARY, leaf->path_length);
    for (size_t i = 0; i < leaf->path_length; i++) emit_bare_bytes(out, span_of(leaf->path[i]));
    emit_i32(&meta, 4, c->note.compressed ? PARQUET_ZSTD : PARQUET_UNCOMPRESSED);
    emit_i64(&meta, 5, c->note.slots);
    emit_i64(&meta, 6, c->note.raw_bytes);
    emit_i64(&meta, 7, c->bytes);
    emit_i64(&meta, 9, c->offset + c->note.dictionary_bytes);
    if (coded) emit_i64(&meta, 11, c->offset);
    emit_statistics(&meta, &leaf->field->type, c);
    if (coded) { /* encoding_stats: since every page uses the dictionary, readers may filter by it */
        emit_list(&meta, 13, THRIFT_STRUCT, 2);
        emit_page_count(PARQUET_DICTIONARY_PAGE, PARQUET_PLAIN, 1, out);
        emit_page_count(PARQUET_DATA_PAGE, PARQUET_RLE_DICTIONARY, c->note.npages, out);
    }
    emit_end(&meta);
}

static void emit_column_chunk(const layout_leaf *leaf, const placed_chunk *c, buffer *out) {
    emitter chunk = {out, 0};
    emit_i64(&chunk, 2, 0); /* file_offset: required, and obsolete */
    emit_column_metadata(&chunk, leaf, c);
    emit_i64(&chunk, 4, c->offset_index_offset);
    emit_i32(&chunk, 5, c->offset_index_bytes);
    if (c->column_index.size) {
        emit_i64(&chunk, 6, c->column_index_offset);
        emit_i32(&chunk, 7, (int32_t)c->column_index.size);
    }
    emit_end(&chunk);
}

static void emit_row_group(const file_layout *layout, const placed_chunk *chunks, buffer *out) {
    emitter group = {out, 0};
    int64_t raw_bytes = 0, stored_bytes = 0;
    emit_list(&group, 1, THRIFT_STRUCT, layout->nleaves);
    for (size_t i = 0; i < layout->nleaves; i++) {
        emit_column_chunk(&layout->leaves[i], &chunks[i], out);
        raw_bytes += chunks[i].note.raw_bytes, stored_bytes += chunks[i].bytes;
    }
    emit_i64(&group, 2, raw_bytes);
    emit_i64(&group, 3, chunks->rows);
    emit_i64(&group, 5, chunks->offset);
    emit_i64(&group, 6, stored_bytes);
    emit_end(&group);
}

static void emit_pair(const char *key, span text, buffer *out) {
    emitter pair = {out, 0};
    emit_bytes(&pair, 1, span_of(key));
    emit_bytes(&pair, 2, text);
    emit_end(&pair);
}

static void emit_footer(const ending *e, buffer *out) {
    enum { TYPE_DEFINED_ORDER = 1 };
    size_t start = out->size;
    emitter file = {out, 0};
    emit_i32(&file, 1, 1); /* version */
    emit_list(&file, 2, THRIFT_STRUCT, e->layout.nnodes);
    layout_emit(e->schema, out);
    emit_i64(&file, 3, e->rows);
    emit_list(&file, 4, THRIFT_STRUCT, e->ngroups);
    for (size_t g = 0; g < e->ngroups; g++) emit_row_group(&e->layout, e->chunks + g * e->layout.nleaves, out);
    emit_list(&file, 5, THRIFT_STRUCT, 1 + (e->geo.size > 0)); /* key_value_metadata */
    uuid_text id = random_uuid();
    emit_pair(PARQUET_FILE_ID_KEY, span_of(id.text), out);
    if (e->geo.size) emit_pair(PARQUET_GEO_KEY, e->geo, out);
    emit_bytes(&file, 6, span_of("calve version " CALVE_VERSION));
    emit_list(&file, 7, THRIFT_STRUCT, e->layout.nleaves); /* column_orders */
    for (size_t i = 0; i < e->layout.nleaves; i++) emit_tag(&(emitter){out, 0}, TYPE_DEFINED_ORDER);
    emit_end(&file);
    buffer_append(out, &(uint32_t){(uint32_t)(out->size - start)}, sizeof(uint32_t));
    buffer_text(out, PARQUET_MAGIC);
}

/* Copies a bound into the arena, as short as a manifest wants it. */
static bool keep_bound(const datatype *t, value *v, bool upper, arena *a) {
    if (v->null || !type_is_bytes(t)) return value_keep(t, v, a);
    SCOPED(buffer_free) buffer shortened = {0};
    v->null = !bounds_shorten(v->bytes, t->kind == TYPE_STRING, MANIFEST_BOUND_LIMIT, upper, &shortened);
    v->bytes = buffer_span(&shortened);
    return !shortened.failed && value_keep(t, v, a);
}

static bool summarise_leaf(const ending *e, size_t index, arena *a, column_stats *out) {
    const field *f = e->layout.leaves[index].field;
    const datatype *t = &f->type;
    *out = (column_stats){.field_id = f->id, .type = t};
    bounds all = NO_BOUNDS;
    for (size_t i = index; i < e->nchunks; i += e->layout.nleaves) {
        const placed_chunk *c = &e->chunks[i];
        out->values += c->note.slots, out->nulls += c->note.nulls, out->nans += c->note.nans;
        out->stored_bytes += c->bytes;
        if (c->note.bounded) bounds_merge(t, &all, &(bounds){bounds_load(t, c->lower), bounds_load(t, c->upper), 0});
    }
    if (!all.lower.null && would_mislead(t, all.lower.bytes, all.upper.bytes)) all = NO_BOUNDS;
    out->lower = all.lower, out->upper = all.upper;
    return keep_bound(t, &out->lower, false, a) && keep_bound(t, &out->upper, true, a);
}

static bool summarise(const ending *e, arena *a, parquet_summary *out) {
    *out = (parquet_summary){.rows = e->rows, .ngroups = e->ngroups};
    out->stats = ARENA_NEW(a, column_stats, e->layout.nleaves);
    out->group_offsets = ARENA_NEW(a, int64_t, e->ngroups);
    if (!out->stats || !out->group_offsets) return false;
    for (size_t g = 0; g < e->ngroups; g++) out->group_offsets[g] = e->chunks[g * e->layout.nleaves].offset;
    for (size_t i = 0; i < e->layout.nleaves; i++)
        if (!e->layout.leaves[i].max_repetition && !summarise_leaf(e, i, a, &out->stats[out->nstats++])) return false;
    return true;
}

calve_status parquet_file_finish(parquet_file *f, buffer *tail, arena *a, parquet_summary *out, calve_error *err) {
    SCOPED(arena_free) arena scratch = {0};
    ending e = {.schema = f->schema, .geo = f->geo, .ngroups = f->ngroups};
    TRY(layout_make(f->schema, &scratch, &e.layout, err));
    e.nchunks = e.ngroups * e.layout.nleaves;
    TRY_ALLOC(e.chunks = ARENA_NEW(&scratch, placed_chunk, e.nchunks));
    place_chunks(&e, f->notes.data);
    if (!e.ngroups) buffer_text(tail, PARQUET_MAGIC);
    emit_indexes(&e, tail);
    emit_footer(&e, tail);
    TRY_ALLOC(!tail->failed && summarise(&e, a, out));
    return CALVE_OK;
}
