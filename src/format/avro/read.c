#include "format/avro/container.h"

#include <libdeflate.h>

enum { CRC_BYTES = 4, LZ4_SIZE_BYTES = 4, MOST_EMPTY_RECORDS = 1 << 24 };

static calve_status find_codec(span name, codec *out, calve_error *err) {
    static const struct {
        const char *name;
        codec kind;
    } known[] = {{"", CODEC_NONE},         {"null", CODEC_NONE},      {"deflate", CODEC_DEFLATE},
                 {"snappy", CODEC_SNAPPY}, {"zstandard", CODEC_ZSTD}, {"bzip2", CODEC_BZIP2},
                 {"xz", CODEC_XZ},         {"lz4", CODEC_LZ4}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (span_equal(name, span_of(known[i].name))) return *out = known[i].kind, CALVE_OK;
    return error_set(err, CALVE_EDATA, "the Avro codec %s is not supported", error_quote(name).text);
}

span avro_header_value(const avro_header *h, const char *key) {
    avro_cursor c = avro_cursor_of(h->entries);
    for (uint64_t left = 0; avro_next_item(&c, &left);) {
        span name = avro_bytes(&c), text = avro_bytes(&c);
        if (span_equal(name, span_of(key))) return text;
    }
    return (span){0};
}

calve_status avro_header_take(avro_cursor *c, arena *a, avro_header *out, calve_error *err) {
    if (!span_equal(avro_fixed(c, strlen(AVRO_MAGIC)), span_of(AVRO_MAGIC)))
        return error_set(err, CALVE_EDATA, "not an Avro file");
    const char *start = c->at;
    for (uint64_t left = 0; avro_next_item(c, &left);) avro_bytes(c), avro_bytes(c);
    *out = (avro_header){.entries = {start, (size_t)(c->at - start)}};
    out->sync = avro_fixed(c, AVRO_SYNC_BYTES);
    span json = avro_header_value(out, "avro.schema");
    if (c->failed || !json.data) return error_set(err, CALVE_EDATA, "the Avro header is cut short or corrupt");
    TRY(find_codec(avro_header_value(out, "avro.codec"), &out->codec, err));
    return avro_schema_parse(json, a, &out->schema, err);
}

calve_status avro_cut_short(calve_error *err) {
    return error_set(err, CALVE_EDATA, "the Avro file is cut short or corrupt");
}

static calve_status too_large(calve_error *err) {
    return error_set(err, CALVE_EDATA, "an Avro block is larger than %zu MiB", AVRO_MAX_BLOCK_BYTES / MIB);
}

calve_status avro_block_start(avro_cursor *c, uint64_t file_bytes_left, avro_block *out, calve_error *err) {
    const char *start = c->at;
    out->records = (uint64_t)avro_long(c);
    out->stored_bytes = (uint64_t)avro_long(c);
    bool sound = !c->failed && out->records <= INT32_MAX && out->stored_bytes < file_bytes_left &&
                 (uint64_t)(c->at - start) + out->stored_bytes + AVRO_SYNC_BYTES <= file_bytes_left;
    if (!sound) return avro_cut_short(err);
    return out->stored_bytes <= AVRO_MAX_BLOCK_BYTES ? CALVE_OK : too_large(err);
}

/* No standard has this codec. fastavro puts the plain size before a bare block. */
static calve_status unpack_lz4(avro_unpacker *u, span stored, size_t most_bytes, bool *fits, calve_error *err) {
    size_t size = load_u32(stored.data);
    if (stored.size < LZ4_SIZE_BYTES) return avro_cut_short(err);
    if (!(*fits = size <= most_bytes)) return CALVE_OK;
    buffer_clear(&u->plain);
    TRY_ALLOC(buffer_room(&u->plain, size));
    span block = {stored.data + LZ4_SIZE_BYTES, stored.size - LZ4_SIZE_BYTES};
    return codec_decompress(&u->decompressor, CODEC_LZ4, block, u->plain.data, u->plain.size = size, err);
}

/* After Snappy's bytes comes a big-endian CRC-32 of the plain ones. */
static calve_status unpack(avro_unpacker *u, codec kind, span stored, size_t most_bytes, bool *fits, calve_error *err) {
    if (kind == CODEC_LZ4) return unpack_lz4(u, stored, most_bytes, fits, err);
    if (kind == CODEC_SNAPPY) stored.size -= MIN(stored.size, CRC_BYTES);
    TRY(codec_decompress_unsized(&u->decompressor, kind, stored, most_bytes, &u->plain, fits, err));
    if (kind != CODEC_SNAPPY || !*fits ||
        libdeflate_crc32(0, u->plain.data, u->plain.size) == __builtin_bswap32(load_u32(stored.data + stored.size)))
        return CALVE_OK;
    return error_set(err, CALVE_EDATA, "it does not match its checksum");
}

calve_status avro_block_take(avro_cursor *c, const avro_header *h, avro_unpacker *u, size_t most_bytes,
                             avro_records *out, bool *fits, calve_error *err) {
    avro_block block;
    TRY(avro_block_start(c, avro_left(c), &block, err));
    span bytes = avro_fixed(c, block.stored_bytes);
    if (!span_equal(avro_fixed(c, AVRO_SYNC_BYTES), h->sync)) return avro_cut_short(err);
    *fits = true;
    if (h->codec != CODEC_NONE) {
        if (unpack(u, h->codec, bytes, most_bytes, fits, err) != CALVE_OK)
            return error_wrap(err, "reading an Avro block");
        if (!*fits) return CALVE_OK;
        bytes = buffer_span(&u->plain);
    }
    if (block.records > (h->schema->empty ? MOST_EMPTY_RECORDS : bytes.size))
        return error_set(err, CALVE_EDATA, "an Avro block has a false count");
    *out = (avro_records){avro_cursor_of(bytes), block.records};
    return CALVE_OK;
}

calve_status avro_records_check(const avro_records *r, calve_error *err) {
    if (r->cursor.failed) return error_set(err, CALVE_EDATA, "an Avro record is corrupt or of the wrong type");
    return r->left || !avro_left(&r->cursor) ? CALVE_OK
                                             : error_set(err, CALVE_EDATA, "an Avro block has bytes left over");
}

void avro_unpacker_free(avro_unpacker *u) {
    buffer_free(&u->plain);
    decompressor_free(&u->decompressor);
}

calve_status avro_reader_open(avro_reader *r, span bytes, arena *a, calve_error *err) {
    *r = (avro_reader){.file = avro_cursor_of(bytes)};
    TRY(avro_header_take(&r->file, a, &r->header, err));
    r->schema = r->header.schema;
    return CALVE_OK;
}

calve_status avro_reader_check(const avro_reader *r, calve_error *err) {
    return avro_records_check(&(avro_records){r->record, 1}, err);
}

calve_status avro_reader_next(avro_reader *r, bool *found, calve_error *err) {
    avro_records block = {r->record, r->records_left};
    TRY(avro_records_check(&block, err));
    while (!block.left && avro_left(&r->file)) {
        bool fits;
        TRY(avro_block_take(&r->file, &r->header, &r->unpacker, AVRO_MAX_BLOCK_BYTES, &block, &fits, err));
        if (!fits) return too_large(err);
        TRY(avro_records_check(&block, err));
    }
    *found = block.left > 0;
    r->record = block.cursor, r->records_left = block.left - *found;
    return CALVE_OK;
}

void avro_reader_close(avro_reader *r) { avro_unpacker_free(&r->unpacker); }
