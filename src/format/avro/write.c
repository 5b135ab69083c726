#include "base/random.h"
#include "format/avro/container.h"

#include <libdeflate.h>

#define BLOCK_BYTES (128 * KIB)
enum { DEFLATE_LEVEL = 1 };

static void put_entry(buffer *out, const char *key, const char *text) {
    avro_put_bytes(out, span_of(key));
    avro_put_bytes(out, span_of(text ? text : ""));
    out->failed |= !text;
}

void avro_writer_start(avro_writer *w, const char *schema_json, const avro_header_entry *header, size_t count) {
    buffer_clear(&w->file);
    random_bytes(w->sync, sizeof w->sync);
    buffer_text(&w->file, AVRO_MAGIC);
    avro_put_start(&w->file, count + 2);
    put_entry(&w->file, "avro.schema", schema_json);
    put_entry(&w->file, "avro.codec", "deflate");
    for (size_t i = 0; i < count; i++) put_entry(&w->file, header[i].key, header[i].text);
    avro_put_end(&w->file);
    buffer_append(&w->file, w->sync, sizeof w->sync);
}

static void end_block(avro_writer *w) {
    if (!w->compressor) w->compressor = libdeflate_alloc_compressor(DEFLATE_LEVEL);
    size_t room = libdeflate_deflate_compress_bound(NULL, w->record.size);
    char *to = buffer_room(&w->packed, room);
    if (to && w->compressor && !w->record.failed) {
        size_t size = libdeflate_deflate_compress(w->compressor, w->record.data, w->record.size, to, room);
        avro_put_long(&w->file, w->records);
        avro_put_bytes(&w->file, (span){to, size});
        buffer_append(&w->file, w->sync, sizeof w->sync);
    } else {
        w->file.failed = true;
    }
    buffer_clear(&w->record);
    w->records = 0;
}

void avro_writer_end_record(avro_writer *w) {
    w->records++;
    if (w->record.size >= BLOCK_BYTES) end_block(w);
}

calve_status avro_writer_finish(avro_writer *w, span *out, calve_error *err) {
    if (w->records) end_block(w);
    TRY_ALLOC(!w->file.failed);
    *out = buffer_span(&w->file);
    return CALVE_OK;
}

void avro_writer_free(avro_writer *w) {
    libdeflate_free_compressor(w->compressor);
    buffer_free(&w->record);
    buffer_free(&w->file);
    buffer_free(&w->packed);
}
