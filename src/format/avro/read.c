#include "format/avro/container.h"

#include <libdeflate.h>
#include <snappy-c.h>
#include <zstd.h>
#include <zstd_errors.h>

typedef enum { UNPACKED, NEEDS_ROOM, CORRUPT, NO_MEMORY } outcome;

/* Each takes the room at `to` in *size, and leaves there the bytes used. */
typedef outcome (*unpacker)(span packed, char *to, size_t *size);

static outcome unpack_deflate(span packed, char *to, size_t *size) {
    struct libdeflate_decompressor *d = libdeflate_alloc_decompressor();
    if (!d) return NO_MEMORY;
    enum libdeflate_result result = libdeflate_deflate_decompress(d, packed.data, packed.size, to, *size, size);
    libdeflate_free_decompressor(d);
    return result == LIBDEFLATE_SUCCESS ? UNPACKED : result == LIBDEFLATE_INSUFFICIENT_SPACE ? NEEDS_ROOM : CORRUPT;
}

/* A big-endian CRC-32 of the plain bytes follows the compressed ones. */
static outcome unpack_snappy(span packed, char *to, size_t *size) {
    if (packed.size < 4) return CORRUPT;
    snappy_status result = snappy_uncompress(packed.data, packed.size - 4, to, size);
    if (result != SNAPPY_OK) return result == SNAPPY_BUFFER_TOO_SMALL ? NEEDS_ROOM : CORRUPT;
    uint32_t crc = __builtin_bswap32(load_u32(packed.data + packed.size - 4));
    return libdeflate_crc32(0, to, *size) == crc ? UNPACKED : CORRUPT;
}

static outcome unpack_zstd(span packed, char *to, size_t *size) {
    *size = ZSTD_decompress(to, *size, packed.data, packed.size);
    switch (ZSTD_getErrorCode(*size)) {
    case ZSTD_error_no_error: return UNPACKED;
    case ZSTD_error_dstSize_tooSmall: return NEEDS_ROOM;
    case ZSTD_error_memory_allocation: return NO_MEMORY;
    default: return CORRUPT;
    }
}

static unpacker find_unpacker(span codec) {
    if (span_equal(codec, span_of("deflate"))) return unpack_deflate;
    if (span_equal(codec, span_of("snappy"))) return unpack_snappy;
    return span_equal(codec, span_of("zstandard")) ? unpack_zstd : NULL;
}

/* A block does not state its plain size, so the room grows until it fits and then serves the later blocks. */
static calve_status unpack_block(avro_reader *r, span *block, calve_error *err) {
    if (!r->codec.size || span_equal(r->codec, span_of("null"))) return CALVE_OK;
    unpacker unpack = find_unpacker(r->codec);
    if (!unpack) return error_set(err, CALVE_EDATA, "the Avro codec %s is not supported", error_quote(r->codec).text);
    for (size_t room = MAX(r->block.size, 8 * block->size + KIB);; room *= 4) {
        size_t size = room = MIN(room, AVRO_MAX_BLOCK_BYTES);
        buffer_clear(&r->block);
        char *to = buffer_room(&r->block, room);
        outcome result = to ? unpack(*block, to, &size) : NO_MEMORY;
        TRY_ALLOC(result != NO_MEMORY);
        if (result == CORRUPT) return error_set(err, CALVE_EDATA, "an Avro block is corrupt");
        if (result == UNPACKED) {
            r->block.size = room;
            *block = (span){to, size};
            return CALVE_OK;
        }
        if (room == AVRO_MAX_BLOCK_BYTES)
            return error_set(err, CALVE_EDATA, "an Avro block is larger than %zu MiB", AVRO_MAX_BLOCK_BYTES / MIB);
    }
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

void avro_reader_close(avro_reader *r) { buffer_free(&r->block); }
