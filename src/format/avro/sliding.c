/* Both formats are a series of literals and copies (Snappy's format_description.txt; LZ4's lz4_Block_format.md). */
#include "format/avro/sliding.h"

#include <libdeflate.h>
#include <stdlib.h>

enum {
    READ_BYTES = 128 * KIB,
    STEP_BYTES = 256 * KIB,
    USUAL_REACH_BYTES = 64 * KIB, /* all that LZ4 can say, and all that most writers of Snappy use */
    SHORT_BYTES = 16,             /* copied at once, into a buffer's padding if need be */
};

/* One reading of the block from its start. */
typedef struct {
    uint64_t offset; /* in the file, of what follows `stored` */
    size_t used;     /* of `stored` */
    uint64_t size, made;
    uint64_t literal_left, copy_left, distance;
    uint8_t token;  /* LZ4's latest */
    bool copy_next; /* the second half of that token is still to come */
} reading;

struct sliding {
    file *file;
    uint64_t start, end;
    codec kind;
    buffer stored;
    buffer recent;      /* the end of what the reading has made */
    size_t reach_bytes; /* how much of that is kept */
    uint64_t given;
    uint32_t crc; /* of what was given */
    reading r;
    calve_error failure; /* the first; every byte read after it is zero */
};

static void fail(sliding *s, const char *why) {
    if (!s->failure.code) error_fill(&s->failure, CALVE_EDATA, "reading an Avro block: %s", why);
}

static void damaged(sliding *s) { fail(s, "the compressed data is damaged"); }

/* Whether any stored bytes are in hand. The block must have some left. */
static bool refill(sliding *s) {
    size_t size = MIN(READ_BYTES, s->end - s->r.offset);
    s->stored.size = s->r.used = 0;
    if (!size) damaged(s);
    if (s->failure.code || file_read(s->file, s->r.offset, s->stored.data, size, &s->failure) != CALVE_OK) return false;
    s->r.offset += size, s->stored.size = size;
    return true;
}

ALWAYS_INLINE uint8_t take_byte(sliding *s) {
    return LIKELY(s->r.used < s->stored.size) || refill(s) ? (uint8_t)s->stored.data[s->r.used++] : 0;
}

ALWAYS_INLINE uint32_t take_little_endian(sliding *s, unsigned bytes) {
    uint32_t number = 0;
    for (unsigned i = 0; i < bytes; i++) number |= (uint32_t)take_byte(s) << 8 * i;
    return number;
}

static uint64_t take_snappy_size(sliding *s) {
    uint64_t size = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
        uint8_t byte = take_byte(s);
        size |= (uint64_t)(byte & 127) << shift;
        if (byte < 128) return size;
    }
    return damaged(s), 0;
}

static void take_snappy_element(sliding *s) {
    enum { LITERAL, NEAR_COPY, COPY, FAR_COPY, LONG_LITERAL = 60 };
    reading *r = &s->r;
    unsigned tag = take_byte(s), kind = tag & 3, high = tag >> 2;
    if (kind == LITERAL)
        r->literal_left = 1 + (uint64_t)(high < LONG_LITERAL ? high : take_little_endian(s, high - LONG_LITERAL + 1));
    else if (kind == NEAR_COPY)
        r->copy_left = 4 + (high & 7), r->distance = (high >> 3) << 8 | take_byte(s);
    else
        r->copy_left = 1 + high, r->distance = take_little_endian(s, kind == FAR_COPY ? 4 : 2);
}

static uint64_t take_lz4_length(sliding *s, uint64_t length) {
    for (uint8_t more = length == 15 ? 255 : 0; more == 255; length += more) more = take_byte(s);
    return length;
}

static void take_lz4_element(sliding *s) {
    reading *r = &s->r;
    if (r->copy_next) {
        r->distance = take_little_endian(s, 2);
        r->copy_left = 4 + take_lz4_length(s, r->token & 15);
    } else {
        r->token = take_byte(s);
        r->literal_left = take_lz4_length(s, r->token >> 4);
    }
    r->copy_next = !r->copy_next;
}

static void begin_reading(sliding *s) {
    s->r = (reading){.offset = s->start};
    s->stored.size = s->recent.size = 0;
    s->r.size = s->kind == CODEC_LZ4 ? take_little_endian(s, 4) : take_snappy_size(s);
}

/* These two give how many bytes they made. */
static size_t make_literal(sliding *s, char *to, size_t room) {
    reading *r = &s->r;
    if (r->used == s->stored.size && !refill(s)) return 0;
    size_t size = MIN(MIN(r->literal_left, room), s->stored.size - r->used);
    memcpy(to, s->stored.data + r->used, SHORT_BYTES);
    if (size > SHORT_BYTES) memcpy(to, s->stored.data + r->used, size);
    r->used += size, r->literal_left -= size;
    return size;
}

static size_t make_copy(reading *r, char *to, size_t room) {
    size_t size = MIN(r->copy_left, room);
    const char *from = to - r->distance;
    if (r->distance >= SHORT_BYTES)
        for (size_t i = 0; i < size; i += SHORT_BYTES) memcpy(to + i, from + i, SHORT_BYTES);
    else
        for (size_t i = 0; i < size; i++) to[i] = from[i];
    r->copy_left -= size;
    return size;
}

/* Adds `size` bytes to `recent`, which has the room. False at a failure, and at a copy from before what is kept. */
static bool make(sliding *s, size_t size) {
    reading *r = &s->r;
    while (size && !s->failure.code) {
        char *to = s->recent.data + s->recent.size;
        size_t made = 0;
        if (r->literal_left)
            made = make_literal(s, to, size);
        else if (!r->copy_left)
            (s->kind == CODEC_LZ4 ? take_lz4_element : take_snappy_element)(s);
        else if (!r->distance || r->distance > r->made)
            damaged(s);
        else if (r->distance > s->recent.size)
            return false;
        else
            made = make_copy(r, to, size);
        s->recent.size += made, r->made += made, size -= made;
    }
    return !s->failure.code;
}

/* Makes up to `size` more bytes, and appends those that were not given before. A copy that reaches too far starts
 * another reading, which keeps at least twice as much. */
static calve_status step(sliding *s, size_t size, buffer *out, calve_error *err) {
    buffer *recent = &s->recent;
    if (recent->size >= 2 * s->reach_bytes) {
        memcpy(recent->data, recent->data + recent->size - s->reach_bytes, s->reach_bytes);
        recent->size = s->reach_bytes;
    }
    TRY_ALLOC(buffer_room(recent, size));
    if (!make(s, size)) {
        s->reach_bytes = MAX(2 * s->reach_bytes, s->r.distance);
        begin_reading(s);
    } else if (s->r.made > s->given) {
        size_t fresh = s->r.made - s->given;
        const char *bytes = recent->data + recent->size - fresh;
        buffer_append(out, bytes, fresh);
        TRY_ALLOC(!out->failed);
        if (s->kind == CODEC_SNAPPY) s->crc = libdeflate_crc32(s->crc, bytes, fresh);
        s->given = s->r.made;
    }
    return CALVE_OK;
}

static void check_end(sliding *s) {
    const reading *r = &s->r;
    uint32_t stated = s->kind == CODEC_SNAPPY ? __builtin_bswap32(take_little_endian(s, 4)) : 0;
    if (r->literal_left || r->copy_left || r->used < s->stored.size || r->offset < s->end) damaged(s);
    if (stated != s->crc) fail(s, "it does not match its checksum");
}

calve_status sliding_take(sliding *s, size_t size, buffer *out, bool *last, calve_error *err) {
    const uint64_t goal = MIN(s->given + size, s->r.size);
    while (s->given < goal && !s->failure.code) TRY(step(s, MIN(goal - s->r.made, STEP_BYTES), out, err));
    if ((*last = goal == s->r.size)) check_end(s);
    if (s->failure.code) *err = s->failure;
    return s->failure.code;
}

calve_status sliding_open(file *f, uint64_t start, uint64_t end, codec kind, sliding **out, calve_error *err) {
    sliding *s = *out = malloc(sizeof *s);
    TRY_ALLOC(s);
    *s = (sliding){.file = f, .start = start, .end = end, .kind = kind, .reach_bytes = USUAL_REACH_BYTES};
    TRY_ALLOC(buffer_room(&s->stored, READ_BYTES));
    begin_reading(s);
    return CALVE_OK;
}

void sliding_close(sliding *s) {
    if (!s) return;
    buffer_free(&s->stored);
    buffer_free(&s->recent);
    free(s);
}
