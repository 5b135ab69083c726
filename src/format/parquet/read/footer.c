/* The numbers in the switches are the field ids of parquet.thrift. */
#include "format/parquet/read/footer.h"

#include "column/column.h"
#include "format/parquet/read/geo.h"

#define FIRST_READ_BYTES (16 * KIB)
#define MAX_FOOTER_BYTES GIB
#define MAX_ROWS (INT64_C(1) << 48)
#define MAX_GROUP_BYTES (INT64_C(1) << 40)
enum { TRAILER_BYTES = 4 + PARQUET_MAGIC_BYTES, MIN_CHUNK_BYTES = 8 };

typedef struct {
    thrift t;
    arena *arena;
    footer *out;
    uint64_t rows;
} parser;

static calve_status damaged(calve_error *err) { return error_set(err, CALVE_EDATA, "the Parquet footer is damaged"); }

static calve_status encrypted(calve_error *err) {
    return error_set(err, CALVE_EDATA, "the file uses Parquet encryption, which is not supported; decrypt it first");
}

static void read_chunk_metadata(thrift *t, thrift_field outer, chunk_info *c) {
    int64_t dictionary_offset = 0;
    for (thrift_field f = thrift_struct(t, outer); thrift_next(t, &f);) {
        const uint8_t *start = t->at;
        switch (f.id) {
        case 4: c->codec = thrift_i32(t, f); break;
        case 5: c->entries = thrift_i64(t, f); break;
        case 6: c->plain_bytes = thrift_i64(t, f); break;
        case 7: c->stored_bytes = thrift_i64(t, f); break;
        case 9: c->start = thrift_i64(t, f); break;
        case 11: dictionary_offset = thrift_i64(t, f); break;
        default: thrift_skip(t, f);
        }
        if (f.id == 12) c->statistics = (span){(const char *)start, (size_t)(t->at - start)};
    }
    /* Some writers give 0 for "no dictionary", and some give 0 for "no data page". */
    if (dictionary_offset > 0 && (dictionary_offset < c->start || !c->start)) c->start = dictionary_offset;
}

static FALLIBLE read_chunk(thrift *t, chunk_info *c, calve_error *err) {
    for (thrift_field f = {0}; thrift_next(t, &f);) {
        switch (f.id) {
        case 1:
            if (!thrift_binary(t, f).size) break;
            return error_set(err, CALVE_EDATA, "the file only describes rows in other files; load those instead");
        case 3: read_chunk_metadata(t, f, c); break;
        case 4: c->offset_index.offset = thrift_i64(t, f); break;
        case 5: c->offset_index.size = thrift_i64(t, f); break;
        case 6: c->column_index.offset = thrift_i64(t, f); break;
        case 7: c->column_index.size = thrift_i64(t, f); break;
        case 8: return encrypted(err);
        default: thrift_skip(t, f);
        }
    }
    return CALVE_OK;
}

static FALLIBLE read_chunks(parser *p, thrift_field list, group_info *g, calve_error *err) {
    const file_schema *s = &p->out->schema;
    size_t count = thrift_struct_list(&p->t, list);
    if (count != s->leaf_count || count > (size_t)(p->t.end - p->t.at) / MIN_CHUNK_BYTES) return damaged(err);
    TRY_ALLOC(g->chunks = ARENA_NEW(p->arena, chunk_info, count));
    for (size_t i = 0; i < count; i++) {
        chunk_info *c = &g->chunks[i];
        TRY(read_chunk(&p->t, c, err));
        if (c->start < 0 || c->entries < 0 || c->stored_bytes < 0) return damaged(err);
        if (s->leaves[i].physical == PARQUET_BYTE_ARRAY) c->dictionary_id = dictionary_next_id();
        c->plain_bytes = CLAMP(c->plain_bytes, 0, MAX_GROUP_BYTES);
        g->plain_bytes = MIN(g->plain_bytes + (uint64_t)c->plain_bytes, (uint64_t)MAX_GROUP_BYTES);
        g->stored_bytes = MIN(g->stored_bytes + (uint64_t)c->stored_bytes, p->out->pages_end);
    }
    return CALVE_OK;
}

static FALLIBLE read_group(parser *p, group_info *g, calve_error *err) {
    int64_t rows = -1;
    for (thrift_field f = {0}; thrift_next(&p->t, &f);) {
        switch (f.id) {
        case 1: TRY(read_chunks(p, f, g, err)); break;
        case 3: rows = thrift_i64(&p->t, f); break;
        default: thrift_skip(&p->t, f);
        }
    }
    if (!g->chunks || rows < 0 || rows > MAX_ROWS - (int64_t)p->rows) return damaged(err);
    for (size_t i = 0; i < p->out->schema.leaf_count; i++) {
        const schema_node *node = p->out->schema.leaves[i].node;
        int64_t entries = g->chunks[i].entries;
        if (node && (node->repetition && rows ? entries < rows : entries != rows)) return damaged(err);
    }
    g->first_row = p->rows;
    g->rows = (uint64_t)rows;
    p->rows += g->rows;
    return CALVE_OK;
}

static FALLIBLE read_groups(parser *p, thrift_field list, calve_error *err) {
    for (size_t left = thrift_struct_list(&p->t, list); left; left--) {
        group_info *g = ARENA_PUSH(p->arena, p->out->groups, p->out->group_count);
        TRY_ALLOC(g);
        TRY(read_group(p, g, err));
    }
    return CALVE_OK;
}

static FALLIBLE read_metadata(parser *p, thrift_field list, calve_error *err) {
    for (size_t left = thrift_struct_list(&p->t, list); left && !p->t.failed; left--) {
        metadata_pair *pair = ARENA_PUSH(p->arena, p->out->metadata, p->out->metadata_count);
        TRY_ALLOC(pair);
        for (thrift_field f = {0}; thrift_next(&p->t, &f);) {
            switch (f.id) {
            case 1: pair->key = thrift_binary(&p->t, f); break;
            case 2: pair->value = thrift_binary(&p->t, f); break;
            default: thrift_skip(&p->t, f);
            }
        }
    }
    return CALVE_OK;
}

static FALLIBLE read_orders(parser *p, thrift_field list, calve_error *err) {
    enum { TYPE_ORDER = 1, IEEE_754_TOTAL_ORDER };
    size_t count = thrift_struct_list(&p->t, list);
    bool *ordered = ARENA_NEW(p->arena, bool, count);
    TRY_ALLOC(ordered);
    for (size_t i = 0; i < count; i++)
        for (thrift_field f = {0}; thrift_next(&p->t, &f); thrift_skip(&p->t, f))
            ordered[i] = f.id == TYPE_ORDER || f.id == IEEE_754_TOTAL_ORDER;
    if (p->out->schema.nodes && count == p->out->schema.leaf_count) p->out->ordered = ordered;
    return CALVE_OK;
}

static FALLIBLE read_file_metadata(parser *p, calve_error *err) {
    int64_t stated_rows = 0;
    bool has_groups = false;
    for (thrift_field f = {0}; thrift_next(&p->t, &f);) {
        switch (f.id) {
        case 2:
            if (p->out->schema.nodes || has_groups) return damaged(err);
            TRY(file_schema_read(&p->t, f, p->arena, &p->out->schema, err));
            break;
        case 3: stated_rows = thrift_i64(&p->t, f); break;
        case 4:
            has_groups = true;
            TRY(read_groups(p, f, err));
            break;
        case 5: TRY(read_metadata(p, f, err)); break;
        case 7: TRY(read_orders(p, f, err)); break;
        case 8: return encrypted(err);
        default: thrift_skip(&p->t, f);
        }
    }
    /* Early Rust writers left the total at 0. */
    bool rows_agree = !stated_rows || (uint64_t)stated_rows == p->rows;
    return p->t.failed || !p->out->schema.nodes || !has_groups || !rows_agree ? damaged(err) : CALVE_OK;
}

static FALLIBLE read_tail(footer *f, size_t size, arena *a, calve_error *err) {
    char *bytes = arena_padded(a, size, 1);
    TRY_ALLOC(bytes);
    f->tail = (span){bytes, size};
    f->tail_offset = file_about(f->file)->size - size;
    return file_read(f->file, f->tail_offset, bytes, size, err);
}

static FALLIBLE explain_missing_footer(file *f, calve_error *err) {
    char head[PARQUET_MAGIC_BYTES] = {0};
    if (file_about(f)->size >= sizeof head) TRY(file_read(f, 0, head, sizeof head, err));
    if (memcmp(head, PARQUET_MAGIC, sizeof head)) return error_set(err, CALVE_EDATA, "this is not a Parquet file");
    return error_set(err, CALVE_EDATA, "the Parquet footer is missing: the file is truncated, or still being written");
}

calve_status footer_read(file *f, arena *a, footer *out, calve_error *err) {
    *out = (footer){.file = f};
    uint64_t file_bytes = file_about(f)->size;
    if (file_bytes < PARQUET_MAGIC_BYTES + TRAILER_BYTES) return explain_missing_footer(f, err);
    TRY(read_tail(out, MIN(file_bytes, FIRST_READ_BYTES), a, err));
    const char *trailer = out->tail.data + out->tail.size - TRAILER_BYTES;
    if (!memcmp(trailer + 4, PARQUET_MAGIC_ENCRYPTED, PARQUET_MAGIC_BYTES)) return encrypted(err);
    if (memcmp(trailer + 4, PARQUET_MAGIC, PARQUET_MAGIC_BYTES)) return explain_missing_footer(f, err);

    size_t size = load_u32(trailer);
    if (size > file_bytes - PARQUET_MAGIC_BYTES - TRAILER_BYTES) return damaged(err);
    if (size > MAX_FOOTER_BYTES) return error_set(err, CALVE_EDATA, "the Parquet footer is over the limit of 1 GiB");
    if (size + TRAILER_BYTES > out->tail.size) TRY(read_tail(out, size + TRAILER_BYTES, a, err));
    out->pages_end = file_bytes - TRAILER_BYTES - size;
    span encoded = {out->tail.data + (out->pages_end - out->tail_offset), size};
    TRY(read_file_metadata(&(parser){.t = thrift_over(encoded), .arena = a, .out = out}, err));
    for (size_t i = 0; i < out->metadata_count; i++)
        if (span_equal(out->metadata[i].key, span_of(PARQUET_GEO_KEY)))
            return geo_key_apply(out->metadata[i].value, &out->schema, err);
    return CALVE_OK;
}

calve_status footer_fetch(const footer *f, uint64_t offset, void *out, size_t size, calve_error *err) {
    if (offset < f->tail_offset) return file_read(f->file, offset, out, size, err);
    memcpy(out, f->tail.data + (offset - f->tail_offset), size);
    return CALVE_OK;
}
