/* window.h: a block that is too large to hold, read some whole records at a time. */
#pragma once

#include "format/avro/container.h"
#include "format/avro/sliding.h"
#include "format/text_stream.h"

/* A zeroed one has no block. */
typedef struct {
    text_stream *stream; /* one of these two, by the codec */
    sliding *sliding;
    buffer plain;
    size_t used;   /* by the records that were last given */
    uint64_t left; /* records that were not given yet */
} avro_window;

bool avro_window_reads(const avro_header *h, const avro_block *block);
/* `end` is the offset after the block's sync marker. Borrows the file, and closes the last block. */
FALLIBLE avro_window_open(avro_window *w, file *f, const avro_header *h, const avro_block *block, uint64_t end,
                          calve_error *err);
/* While `left` is not 0: about `size` bytes of records, which last until the next call. */
FALLIBLE avro_window_take(avro_window *w, const avro_type *schema, size_t size, avro_records *out, calve_error *err);
void avro_window_close(avro_window *w);
