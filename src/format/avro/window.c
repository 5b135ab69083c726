#include "format/avro/window.h"

bool avro_window_reads(const avro_header *h, const avro_block *block) { return block->records && !h->schema->empty; }

calve_status avro_window_open(avro_window *w, file *f, const avro_header *h, const avro_block *block, uint64_t end,
                              calve_error *err) {
    avro_window_close(w);
    if (!avro_window_reads(h, block)) return avro_cut_short(err);
    char sync[AVRO_SYNC_BYTES];
    end -= sizeof sync;
    TRY(file_read(f, end, sync, sizeof sync, err));
    if (!span_equal((span){sync, sizeof sync}, h->sync)) return avro_cut_short(err);
    uint64_t start = end - block->stored_bytes;
    TRY(text_stream_decodes(h->codec) ? text_stream_open_range(f, start, end, h->codec, &w->stream, err)
                                      : sliding_open(f, start, end, h->codec, &w->sliding, err));
    w->left = block->records;
    return CALVE_OK;
}

/* Never counts the last record, which goes with the block's last bytes so that any after it are noticed. */
static uint64_t count_whole_records(avro_window *w, const avro_type *schema) {
    avro_cursor c = avro_cursor_of(buffer_span(&w->plain));
    uint64_t count = 0;
    for (; count + 1 < w->left; count++) {
        avro_skip(&c, schema);
        if (c.failed) break;
        w->used = (size_t)(c.at - w->plain.data);
    }
    return count;
}

static calve_status unpack_more(avro_window *w, size_t size, bool *last, calve_error *err) {
    if (w->sliding) return sliding_take(w->sliding, size, &w->plain, last, err);
    text_part part;
    TRY(text_stream_take(w->stream, size, &w->plain, &part, err));
    *last = part.last || !part.taken;
    return CALVE_OK;
}

calve_status avro_window_take(avro_window *w, const avro_type *schema, size_t size, avro_records *out,
                              calve_error *err) {
    if (w->used) memmove(w->plain.data, w->plain.data + w->used, w->plain.size -= w->used);
    w->used = 0;
    uint64_t count = 0;
    while (!count) {
        if (w->plain.size >= AVRO_MAX_BLOCK_BYTES)
            return error_set(err, CALVE_EDATA, "the row is corrupt, or larger than %zu MiB",
                             AVRO_MAX_BLOCK_BYTES / MIB);
        bool last;
        TRY(unpack_more(w, MAX(size, w->plain.size / 2), &last, err));
        if (last)
            count = w->left, w->used = w->plain.size;
        else
            count = count_whole_records(w, schema);
    }
    w->left -= count;
    *out = (avro_records){avro_cursor_of((span){w->plain.data, w->used}), count};
    return CALVE_OK;
}

void avro_window_close(avro_window *w) {
    text_stream_close(w->stream);
    sliding_close(w->sliding);
    buffer_free(&w->plain);
    *w = (avro_window){0};
}
