/*   file --> stored --decompress--> encoded --iconv--> the caller's buffer
 * A step that a file does not need is left out, together with the queue before it. */
#include "format/text_stream.h"

#include "base/threads.h"

#include <bzlib.h>
#include <errno.h>
#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <zstd.h>

enum { QUEUE_BYTES = 128 * KIB, LONGEST_CHARACTER = 16 };

/* Reads end on whole blocks of the file's digest, which would otherwise have to fetch the split blocks again. */
enum { READ_ALIGNMENT = 32 * KIB };

/* Bytes that one step has made and the next has not used. */
typedef struct {
    buffer bytes;
    size_t used;
} queue;

typedef struct {
    const char *name;
    /* Decompresses some of the stored bytes. */
    calve_status (*step)(text_stream *s, char *to, size_t room, size_t *made, calve_error *err);
} compression;

struct text_stream {
    file *file;
    uint64_t file_size;
    const char *encoding;
    _Atomic uint64_t bytes_left;

    pthread_mutex_t lock; /* guards all below */
    uint64_t parts, offset, reported_offset, text_bytes;
    bool finished;

    const compression *compression; /* or NULL */
    struct inflate_state *gzip;
    bz_stream bzip2;
    ZSTD_DStream *zstd;
    lzma_stream xz;
    queue stored;
    bool between_frames; /* all that was decompressed so far has passed its checks */
    bool drained;        /* the bytes before transcoding have ended */

    iconv_t converter;
    queue encoded;
    uint64_t encoded_offset;
};

static size_t queue_size(const queue *q) { return q->bytes.size - q->used; }
static char *queue_front(const queue *q) { return q->bytes.data + q->used; }

static char *queue_room(queue *q, size_t more) {
    size_t kept = queue_size(q);
    if (kept) memmove(q->bytes.data, queue_front(q), kept);
    q->bytes.size = kept, q->used = 0;
    return buffer_room(&q->bytes, more);
}

static calve_status read_file(text_stream *s, char *to, size_t room, size_t *made, calve_error *err) {
    *made = MIN(room, s->file_size - s->offset);
    TRY(file_read(s->file, s->offset, to, *made, err));
    s->offset += *made;
    return CALVE_OK;
}

static calve_status refill_stored(text_stream *s, calve_error *err) {
    size_t room = MIN(QUEUE_BYTES, s->file_size - s->offset), made;
    char *to = queue_room(&s->stored, room);
    TRY_ALLOC(to);
    TRY(read_file(s, to, room, &made, err));
    s->stored.bytes.size += made;
    return CALVE_OK;
}

/* Tape and block devices pad a file with zeros, which gzip itself passes over. False if nothing else is left. */
static bool skip_padding(text_stream *s) {
    while (queue_size(&s->stored) && !*queue_front(&s->stored)) s->stored.used++;
    return queue_size(&s->stored);
}

static calve_status inflate_some(text_stream *s, char *to, size_t room, size_t *made, calve_error *err) {
    struct inflate_state *z = s->gzip;
    z->next_in = (uint8_t *)queue_front(&s->stored), z->avail_in = (uint32_t)queue_size(&s->stored);
    z->next_out = (uint8_t *)to, z->avail_out = (uint32_t)room;
    int result = isal_inflate(z);
    if (result != ISAL_DECOMP_OK)
        return error_set(err, CALVE_EDATA, "the %s data is damaged%s", s->compression->name,
                         result == ISAL_INCORRECT_CHECKSUM ? ": its checksum does not match" : "");
    s->stored.used = s->stored.bytes.size - z->avail_in;
    s->between_frames = z->block_state == ISAL_BLOCK_FINISH;
    *made = room - z->avail_out;
    return CALVE_OK;
}

static calve_status step_gzip(text_stream *s, char *to, size_t room, size_t *made, calve_error *err) {
    if (s->between_frames) {
        if (!skip_padding(s)) return CALVE_OK;
        isal_inflate_init(s->gzip);
        s->gzip->crc_flag = ISAL_GZIP;
    }
    return inflate_some(s, to, room, made, err);
}

/* There is one frame. Python's Avro writers leave some of zlib's checksum after it. */
static calve_status step_deflate(text_stream *s, char *to, size_t room, size_t *made, calve_error *err) {
    if (!s->between_frames) return inflate_some(s, to, room, made, err);
    s->stored.used = s->stored.bytes.size;
    return CALVE_OK;
}

static calve_status step_zstd(text_stream *s, char *to, size_t room, size_t *made, calve_error *err) {
    ZSTD_inBuffer from = {s->stored.bytes.data, s->stored.bytes.size, s->stored.used};
    ZSTD_outBuffer into = {to, room, 0};
    size_t result = ZSTD_decompressStream(s->zstd, &into, &from);
    if (ZSTD_isError(result))
        return error_set(err, CALVE_EDATA, "the zstd data cannot be read: %s", ZSTD_getErrorName(result));
    s->stored.used = from.pos;
    s->between_frames = result == 0;
    *made = into.pos;
    return CALVE_OK;
}

static calve_status step_bzip2(text_stream *s, char *to, size_t room, size_t *made, calve_error *err) {
    bz_stream *z = &s->bzip2;
    if (s->between_frames) {
        if (!skip_padding(s)) return CALVE_OK;
        TRY_ALLOC(BZ2_bzDecompressInit(z, 0, 0) == BZ_OK);
    }
    z->next_in = queue_front(&s->stored), z->avail_in = (unsigned)queue_size(&s->stored);
    z->next_out = to, z->avail_out = (unsigned)room;
    int result = BZ2_bzDecompress(z);
    TRY_ALLOC(result != BZ_MEM_ERROR);
    if (result != BZ_OK && result != BZ_STREAM_END) return error_set(err, CALVE_EDATA, "the bzip2 data is damaged");
    s->stored.used = s->stored.bytes.size - z->avail_in;
    *made = room - z->avail_out;
    s->between_frames = result == BZ_STREAM_END;
    if (s->between_frames) BZ2_bzDecompressEnd(z);
    return CALVE_OK;
}

static calve_status step_xz(text_stream *s, char *to, size_t room, size_t *made, calve_error *err) {
    lzma_stream *z = &s->xz;
    if (s->between_frames) {
        if (!skip_padding(s)) return CALVE_OK;
        TRY_ALLOC(lzma_stream_decoder(z, XZ_MOST_BYTES, 0) == LZMA_OK);
    }
    z->next_in = (uint8_t *)queue_front(&s->stored), z->avail_in = queue_size(&s->stored);
    z->next_out = (uint8_t *)to, z->avail_out = room;
    lzma_ret result = lzma_code(z, LZMA_RUN);
    TRY_ALLOC(result != LZMA_MEM_ERROR);
    if (result != LZMA_OK && result != LZMA_STREAM_END) return error_set(err, CALVE_EDATA, "the xz data is damaged");
    s->stored.used = s->stored.bytes.size - z->avail_in;
    *made = room - z->avail_out;
    s->between_frames = result == LZMA_STREAM_END;
    return CALVE_OK;
}

static const compression GZIP = {"gzip", step_gzip}, ZSTD = {"zstd", step_zstd}, BZIP2 = {"bzip2", step_bzip2},
                         DEFLATE = {"deflate", step_deflate}, XZ = {"xz", step_xz};

static calve_status decompress(text_stream *s, char *to, size_t room, size_t *made, calve_error *err) {
    for (*made = 0; *made < room;) {
        if (!queue_size(&s->stored)) TRY(refill_stored(s, err));
        bool starved = !queue_size(&s->stored);
        if (starved && s->between_frames) break;
        size_t step = 0;
        TRY(s->compression->step(s, to + *made, room - *made, &step, err));
        if (starved && !step && !s->between_frames)
            return error_set(err, CALVE_EDATA, "the %s data ends too soon: the file is truncated",
                             s->compression->name);
        *made += step;
    }
    return CALVE_OK;
}

/* Appends bytes as they are before transcoding. */
static calve_status read_encoded(text_stream *s, size_t size, buffer *out, calve_error *err) {
    char *to = buffer_room(out, size);
    TRY_ALLOC(to);
    size_t made;
    TRY((s->compression ? decompress : read_file)(s, to, size, &made, err));
    out->size += made;
    s->drained = made < size;
    return CALVE_OK;
}

static calve_status transcode(text_stream *s, size_t size, buffer *out, calve_error *err) {
    size_t room = size + LONGEST_CHARACTER;
    char *to = buffer_room(out, room);
    TRY_ALLOC(to);
    while (room > LONGEST_CHARACTER && !s->finished) {
        if (queue_size(&s->encoded) < LONGEST_CHARACTER && !s->drained) {
            TRY_ALLOC(queue_room(&s->encoded, 0));
            TRY(read_encoded(s, QUEUE_BYTES, &s->encoded.bytes, err));
        }
        char *from = queue_front(&s->encoded);
        size_t before = queue_size(&s->encoded), left = before;
        /* With no input, iconv gives up a letter that it held back in case an accent followed. */
        int problem = iconv(s->converter, before ? &from : NULL, &left, &to, &room) == (size_t)-1 ? errno : 0;
        s->encoded.used += before - left;
        s->encoded_offset += before - left;
        if (problem == EILSEQ || (problem == EINVAL && s->drained))
            return error_set(err, CALVE_EDATA, "the text is not valid %s at byte %llu; check --encoding", s->encoding,
                             (unsigned long long)s->encoded_offset + 1);
        s->finished = !before;
    }
    out->size = (size_t)(to - out->data);
    return CALVE_OK;
}

static calve_status decode(text_stream *s, size_t size, buffer *out, calve_error *err) {
    if (s->encoding) return transcode(s, size, out, err);
    TRY(read_encoded(s, size, out, err));
    s->finished = s->drained;
    return CALVE_OK;
}

static void describe_part(text_stream *s, size_t size, text_part *part) {
    uint64_t offset = s->offset - queue_size(&s->stored);
    *part = (text_part){true, s->finished, s->parts++, offset - s->reported_offset};
    s->reported_offset = offset;
    s->text_bytes += size;
    double expansion = (double)s->text_bytes / (double)MAX(offset, 1);
    s->bytes_left = (uint64_t)MIN(expansion * (double)(s->file_size - offset), 1e18);
}

calve_status text_stream_take(text_stream *s, size_t size, buffer *out, text_part *part, calve_error *err) {
    *part = (text_part){0};
    uint64_t offset;
    {
        LOCKED(&s->lock);
        if (s->finished) return CALVE_OK;
        if (s->compression || s->encoding) {
            size_t before = out->size;
            calve_status status = decode(s, size, out, err);
            s->finished |= status != CALVE_OK;
            describe_part(s, out->size - before, part);
            return status;
        }
        offset = s->offset;
        if (size > READ_ALIGNMENT) size -= (offset + size) % READ_ALIGNMENT;
        size = MIN(size, s->file_size - offset);
        s->offset += size;
        s->finished = s->offset == s->file_size;
        describe_part(s, size, part);
    }
    char *to = buffer_room(out, size);
    TRY_ALLOC(to);
    TRY(file_read(s->file, offset, to, size, err));
    out->size += size;
    return CALVE_OK;
}

uint64_t text_stream_bytes_left(text_stream *s) { return s->bytes_left; }

file *text_stream_plain_file(const text_stream *s) { return s->compression || s->encoding ? NULL : s->file; }
uint64_t text_stream_offset(const text_stream *s) { return s->offset; }

void text_stream_confine(text_stream *s, uint64_t start, uint64_t end) {
    s->offset = s->reported_offset = start, s->file_size = end, s->bytes_left = end - start;
    s->finished = false;
    file_expect(s->file, start, end - start);
}

static calve_status start_decompressor(text_stream *s, calve_error *err) {
    char first[10] = {0};
    TRY(file_read(s->file, 0, first, MIN(sizeof first, s->file_size), err));
    uint32_t magic = load_u32(first);
    if (!memcmp(first, "\x1f\x8b", 2)) TRY_ALLOC(s->gzip = malloc(sizeof *s->gzip));
    if (magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
        TRY_ALLOC(s->zstd = ZSTD_createDStream());
    /* Text could start with the first letters, but not with the mark of a block or of the end after them. */
    bool bzip2 = !memcmp(first, "BZh", 3) && (!memcmp(first + 4, "1AY&SY", 6) || !memcmp(first + 4, "\x17rE8P\x90", 6));
    s->compression = s->gzip ? &GZIP : s->zstd ? &ZSTD : bzip2 ? &BZIP2 : NULL;
    s->between_frames = true;
    return CALVE_OK;
}

static calve_status start_converter(text_stream *s, const char *encoding, calve_error *err) {
    /* A suffix such as //IGNORE would have iconv drop what it cannot read. */
    bool plain_name = *encoding && !strchr(encoding, '/');
    if (!plain_name || (s->converter = iconv_open("UTF-8", encoding)) == (iconv_t)-1)
        return error_set(err, CALVE_EUSAGE, "the encoding %s is unknown; `iconv -l` lists the names",
                         error_quote(span_of(encoding)).text);
    s->encoding = encoding;
    return CALVE_OK;
}

static text_stream *stream_new(file *f, uint64_t start, uint64_t end) {
    text_stream *s = calloc(1, sizeof *s);
    if (!s) return NULL;
    s->file = f, s->offset = s->reported_offset = start, s->file_size = end, s->bytes_left = end - start;
    pthread_mutex_init(&s->lock, NULL);
    return s;
}

static const compression *compression_of(codec kind) {
    switch (kind) {
    case CODEC_DEFLATE: return &DEFLATE;
    case CODEC_ZSTD: return &ZSTD;
    case CODEC_BZIP2: return &BZIP2;
    case CODEC_XZ: return &XZ;
    default: return NULL;
    }
}

bool text_stream_decodes(codec kind) { return kind == CODEC_NONE || compression_of(kind); }

calve_status text_stream_open_range(file *f, uint64_t start, uint64_t end, codec kind, text_stream **out,
                                    calve_error *err) {
    text_stream *s = *out = stream_new(f, start, end);
    TRY_ALLOC(s);
    s->compression = compression_of(kind), s->between_frames = kind != CODEC_DEFLATE;
    if (kind == CODEC_ZSTD) TRY_ALLOC(s->zstd = ZSTD_createDStream());
    if (kind != CODEC_DEFLATE) return CALVE_OK;
    TRY_ALLOC(s->gzip = malloc(sizeof *s->gzip));
    isal_inflate_init(s->gzip);
    return CALVE_OK;
}

calve_status text_stream_open(file *f, const char *encoding, text_stream **out, calve_error *err) {
    text_stream *s = stream_new(f, 0, file_about(f)->size);
    TRY_ALLOC(s);
    calve_status status = start_decompressor(s, err);
    if (status == CALVE_OK && encoding) status = start_converter(s, encoding, err);
    if (status != CALVE_OK) text_stream_close(s);
    *out = status == CALVE_OK ? s : NULL;
    return status;
}

void text_stream_close(text_stream *s) {
    if (!s) return;
    if (s->encoding) iconv_close(s->converter);
    ZSTD_freeDStream(s->zstd);
    free(s->gzip);
    BZ2_bzDecompressEnd(&s->bzip2);
    lzma_end(&s->xz);
    buffer_free(&s->stored.bytes);
    buffer_free(&s->encoded.bytes);
    pthread_mutex_destroy(&s->lock);
    free(s);
}
