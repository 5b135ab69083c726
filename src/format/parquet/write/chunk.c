#include "format/parquet/write/chunk.h"

#include "format/parquet/write/hybrid.h"
#include "format/parquet/write/plain.h"

#include <libdeflate.h>

/* A page of values ends here, or after the first row if that is larger. */
#define PAGE_BYTES MIB
/* Below this a chunk is left uncompressed: zstd's framing would eat what it saved. */
enum { SMALLEST_COMPRESSED = 128 };
/* Rows are counted in so many levels at once, while the page has room for as many. */
enum { STRETCH = 192 };

/* Gives the page up to `rows` rows. */
static void fill_page(const chunk *c, size_t rows, chunk_page *p) {
    const shredded *d = c->data;
    size_t left = d->slots - p->first_slot;
    if (d->repetitions) {
        const uint8_t *repetitions = d->repetitions + p->first_slot;
        for (p->slots = p->note.rows = 0; p->slots + STRETCH <= left && p->note.rows + STRETCH <= rows;
             p->slots += STRETCH)
            p->note.rows += (uint32_t)count_equal(repetitions + p->slots, STRETCH, 0);
        for (; p->slots < left; p->slots++) {
            if (repetitions[p->slots]) continue;
            if (p->note.rows == rows) break;
            p->note.rows++;
        }
    } else {
        p->slots = p->note.rows = (uint32_t)MIN(rows, left);
    }
    p->values =
        d->definitions ? count_equal(d->definitions + p->first_slot, p->slots, c->leaf->max_definition) : p->slots;
}

static chunk_page cut_page(const chunk *c, size_t page_rows, size_t first_slot, size_t first_value) {
    chunk_page p = {.first_slot = first_slot, .first_value = first_value};
    for (size_t rows = page_rows;;) {
        fill_page(c, rows, &p);
        size_t bytes = c->coding.codes ? 4 * p.values : plain_bytes(&c->data->values, first_value, p.values);
        if (bytes <= PAGE_BYTES || p.note.rows == 1) return p;
        rows = MAX(p.note.rows / (bytes / PAGE_BYTES + 1), 1);
    }
}

static void emit_page_header(parquet_page_type type, parquet_encoding encoding, size_t count, size_t raw_bytes,
                             size_t stored_bytes, uint32_t crc, buffer *out) {
    emitter header = {out, 0};
    emit_i32(&header, 1, type);
    emit_i32(&header, 2, (int32_t)raw_bytes);
    emit_i32(&header, 3, (int32_t)stored_bytes);
    emit_i32(&header, 4, (int32_t)crc);
    emitter detail = emit_struct(&header, type == PARQUET_DATA_PAGE ? 5 : 7);
    emit_i32(&detail, 1, (int32_t)count);
    emit_i32(&detail, 2, encoding);
    if (type == PARQUET_DATA_PAGE) {
        emit_i32(&detail, 3, PARQUET_RLE); /* of both kinds of levels */
        emit_i32(&detail, 4, PARQUET_RLE);
    }
    emit_end(&detail);
    emit_end(&header);
}

typedef struct {
    parquet_page_type type;
    parquet_encoding encoding;
    size_t count, values_at, stride, beside_bytes;
    effort_choice *effort;
} page_kind;

/* Stores tools->body after its header. The header holds the compressed size and a checksum, so it is written first as
 * if nothing shrank, and the frame moves only if the true header has another length. */
static calve_status store_page(chunk_tools *tools, chunk *c, page_kind kind, buffer *out, uint32_t *stored_bytes,
                               calve_error *err) {
    TRY_ALLOC(!tools->body.failed);
    page_body body = {buffer_span(&tools->body), kind.values_at, kind.stride};
    if (ZSTD_compressBound(body.bytes.size) > INT32_MAX - KIB || kind.count > INT32_MAX)
        return error_set(err, CALVE_EDATA, "column %s has a row of about 2 GiB or more, which Parquet cannot hold",
                         c->leaf->path[0]);
    size_t start = out->size;
    emit_page_header(kind.type, kind.encoding, kind.count, body.bytes.size, body.bytes.size, INT32_MAX, out);
    size_t header_bytes = out->size - start;
    if (c->note.compressed)
        TRY(compress_page(&tools->compressor, kind.effort, &body, kind.beside_bytes, out, err));
    else
        buffer_append(out, body.bytes.data, body.bytes.size);
    TRY_ALLOC(!out->failed);
    size_t frame_bytes = out->size - start - header_bytes;
    uint32_t crc = libdeflate_crc32(0, out->data + start + header_bytes, frame_bytes);
    buffer *header = &tools->header;
    buffer_clear(header);
    emit_page_header(kind.type, kind.encoding, kind.count, body.bytes.size, frame_bytes, crc, header);
    TRY_ALLOC(!header->failed && buffer_room(out, header->size));
    char *at = out->data + start;
    if (header->size != header_bytes) memmove(at + header->size, at + header_bytes, frame_bytes);
    memcpy(at, header->data, header_bytes = header->size);
    out->size = start + header_bytes + frame_bytes;
    c->note.raw_bytes += (int64_t)(header_bytes + body.bytes.size);
    *stored_bytes = (uint32_t)(out->size - start);
    return CALVE_OK;
}

static calve_status write_dictionary_page(chunk_tools *tools, chunk *c, buffer *out, calve_error *err) {
    const column *entries = &c->coding.entries;
    page_kind kind = {PARQUET_DICTIONARY_PAGE, PARQUET_PLAIN, entries->rows, .effort = &c->efforts->entries};
    kind.beside_bytes = MIN(c->data->values.rows * bits_for(entries->rows - 1) / 8, c->efforts->code_bytes);
    buffer_clear(&tools->body);
    kind.stride = plain_append(entries, 0, entries->rows, &tools->body);
    return store_page(tools, c, kind, out, &c->note.dictionary_bytes, err);
}

static calve_status write_data_page(chunk_tools *tools, chunk *c, chunk_page *p, buffer *out, calve_error *err) {
    const shredded *d = c->data;
    buffer *body = &tools->body;
    buffer_clear(body);
    if (c->leaf->max_repetition) hybrid_levels(d->repetitions + p->first_slot, p->slots, c->leaf->max_repetition, body);
    if (c->leaf->max_definition)
        hybrid_levels(d->definitions ? d->definitions + p->first_slot : NULL, p->slots, c->leaf->max_definition, body);

    page_kind kind = {PARQUET_DATA_PAGE, PARQUET_PLAIN, p->slots, body->size, .effort = &c->efforts->plain};
    const uint32_t *codes = c->coding.codes ? c->coding.codes + p->first_value : NULL;
    p->bounds = c->coding.sorted ? bounds_of_codes(&c->coding.entries, codes, p->values)
                                 : bounds_of(&d->values, p->first_value, p->values);
    if (codes) {
        hybrid_codes(codes, p->values, c->coding.entries.rows, body);
        kind.encoding = PARQUET_RLE_DICTIONARY, kind.values_at = body->size, kind.effort = &c->efforts->codes;
    } else {
        kind.stride = plain_append(&d->values, p->first_value, p->values, body);
    }
    return store_page(tools, c, kind, out, &p->note.bytes, err);
}

static bool worth_compressing(const chunk *c) {
    const column *stored = c->coding.codes ? &c->coding.entries : &c->data->values;
    return c->data->slots >= SMALLEST_COMPRESSED || plain_bytes(stored, 0, stored->rows) >= SMALLEST_COMPRESSED;
}

calve_status chunk_write(chunk_tools *tools, chunk *c, buffer *out, calve_error *err) {
    c->pages = NULL, c->npages = 0;
    c->note = (chunk_note){.compressed = worth_compressing(c)};
    if (c->coding.codes) TRY(write_dictionary_page(tools, c, out, err));
    size_t start = out->size;
    for (size_t slots = 0, values = 0; slots < c->data->slots;) {
        chunk_page *p = ARENA_PUSH(&tools->scratch, c->pages, c->npages);
        TRY_ALLOC(p);
        *p = cut_page(c, tools->page_rows, slots, values);
        TRY(write_data_page(tools, c, p, out, err));
        slots += p->slots, values += p->values;
    }
    if (!c->coding.codes) return CALVE_OK;
    if (!c->efforts->code_bytes) c->efforts->entries.trials = (schedule){0}; /* it was chosen without this figure */
    c->efforts->code_bytes = out->size - start;
    return CALVE_OK;
}

calve_status chunk_estimate_plain(chunk_tools *tools, const chunk *c, size_t *bytes, calve_error *err) {
    chunk plain = {.leaf = c->leaf, .data = c->data, .efforts = c->efforts, .note.compressed = true};
    chunk_page p = cut_page(&plain, tools->page_rows, 0, 0);
    SCOPED(buffer_free) buffer page = {0};
    TRY(write_data_page(tools, &plain, &p, &page, err));
    *bytes = p.values ? page.size * c->data->values.rows / p.values : SIZE_MAX;
    return CALVE_OK;
}
