/* text_stream.h: a file as UTF-8 text, handed out in consecutive parts. gzip, zstd and bzip2 are recognised by their
 * first bytes. A stream that is cut short or damaged never yields a last part. */
#pragma once

#include "format/codec.h"
#include "storage/storage.h"

typedef struct text_stream text_stream;

typedef struct {
    bool taken;            /* false once the last part has gone, or an earlier one has failed */
    bool last;             /* the last part may be empty */
    uint64_t number;       /* from 0, in the order of the text */
    uint64_t stored_bytes; /* its share of the file; the shares add up to the file's size */
} text_part;

/* Borrows the file and the encoding, which is a name that iconv knows or NULL for UTF-8. */
FALLIBLE text_stream_open(file *f, const char *encoding, text_stream **out, calve_error *err);
/* Any bytes, from a range of a file, under a codec that can be decoded in parts. Close it after a failure too. */
bool text_stream_decodes(codec kind);
FALLIBLE text_stream_open_range(file *f, uint64_t start, uint64_t end, codec kind, text_stream **out, calve_error *err);
void text_stream_close(text_stream *s);

/* Appends the next part to `out`: about `size` bytes, cut anywhere. Any number of threads may call this at once.
 * Plain text is read in parallel, and anything else is decoded by one caller at a time. A part that fails still has
 * its number, and is `taken`. */
FALLIBLE text_stream_take(text_stream *s, size_t size, buffer *out, text_part *part, calve_error *err);

/* An estimate of the text that no part holds yet. */
uint64_t text_stream_bytes_left(text_stream *s);

/* The file, if the text is its bytes as they are, and else NULL. Only such a stream takes the next two. */
file *text_stream_plain_file(const text_stream *s);
/* Where the next part starts. */
uint64_t text_stream_offset(const text_stream *s);
/* While no part is being taken: the further parts are these bytes. */
void text_stream_confine(text_stream *s, uint64_t start, uint64_t end);
