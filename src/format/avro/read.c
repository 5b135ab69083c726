#include "format/avro/container.h"

#include <libdeflate.h>

enum { CRC_BYTES = 4 };

static calve_status find_codec(span name, codec *out, calve_error *err) {
    static const struct {
        const char *name;
        codec kind;
    } known[] = {{"", CODEC_NONE},
                 {"null", CODEC_NONE},
                 {"deflate", CODEC_DEFLATE},
                 {"snappy", CODEC_SNAPPY},
                 {"zstandard", CODEC_ZSTD}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (span_equal(name, span_of(known[i].name))) return *out = known[i].kind, CALVE_OK;
    return error_set(err, CALVE_EDATA, "the Avro codec %s is not supported", error_quote(name).text);
}

/* After Snappy's bytes comes a big-endian CRC-32 of the plain ones. */
static calve_status unpack_block(avro_reader *r, span *block, calve_error *err) {
    codec kind;
    TRY(find_codec(r->codec, &kind, err));
    if (kind == CODEC_NONE) return CALVE_OK;
    span packed = {block->data, block->size - (kind == CODEC_SNAPPY ? MIN(block->size, CRC_BYTES) : 0)};
    if (codec_decompress_unsized(&r->decompressor, kind, packed, AVRO_MAX_BLOCK_BYTES, &r->block, err) != CALVE_OK)
        return error_wrap(err, "reading an Avro block");
    *block = buffer_span(&r->block);
    if (kind != CODEC_SNAPPY ||
        libdeflate_crc32(0, block->data, block->size) == __builtin_bswap32(load_u32(packed.data + packed.size)))
        return CALVE_OK;
    return error_set(err, CALVE_EDATA, "an Avro block does not match its checksum");
}

span avro_reader_header(const avro_reader *r, const char *key) {
    avro_cursor c = avro_cursor_of(r->header);
    for (uint64_t left = 0; avro_next_item(&c, &left);) {
        span name = avro_bytes(&c), text = avro_bytes(&c);
        if (span_equal(name, span_of(key))) return text;
    }
    return (span){0};
}

calve_status avro_reader_open(avro_reader *r, span bytes, arena *a, calve_error *err) {
    *r = (avro_reader){.file = avro_cursor_of(bytes)};
    avro_cursor *c = &r->file;
    if (!span_equal(avro_fixed(c, 4), span_of("Obj\1"))) return error_set(err, CALVE_EDATA, "not an Avro file");
    const char *start = c->at;
    for (uint64_t left = 0; avro_next_item(c, &left);) avro_bytes(c), avro_bytes(c);
    r->header = (span){start, (size_t)(c->at - start)};
    r->sync = avro_fixed(c, AVRO_SYNC_BYTES);
    r->codec = avro_reader_header(r, "avro.codec");
    span json = avro_reader_header(r, "avro.schema");
    if (c->failed || !json.data) return error_set(err, CALVE_EDATA, "the Avro header is cut short or corrupt");
    return avro_schema_parse(json, a, &r->schema, err);
}

calve_status avro_reader_check(const avro_reader *r, calve_error *err) {
    return r->record.failed ? error_set(err, CALVE_EDATA, "an Avro record is corrupt or of the wrong type") : CALVE_OK;
}

calve_status avro_reader_next(avro_reader *r, bool *found, calve_error *err) {
    TRY(avro_reader_check(r, err));
    while (r->records_left == 0) {
        if (r->record.at != r->record.end) return error_set(err, CALVE_EDATA, "an Avro block has bytes left over");
        *found = avro_left(&r->file) > 0;
        if (!*found) return CALVE_OK;
        int64_t records = avro_long(&r->file);
        span block = avro_bytes(&r->file);
        if (!span_equal(avro_fixed(&r->file, AVRO_SYNC_BYTES), r->sync))
            return error_set(err, CALVE_EDATA, "the Avro file is cut short or corrupt");
        TRY(unpack_block(r, &block, err));
        if ((uint64_t)records > block.size) return error_set(err, CALVE_EDATA, "an Avro block has a false count");
        r->records_left = records;
        r->record = avro_cursor_of(block);
    }
    r->records_left--;
    *found = true;
    return CALVE_OK;
}

void avro_reader_close(avro_reader *r) {
    buffer_free(&r->block);
    decompressor_free(&r->decompressor);
}
