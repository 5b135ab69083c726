/* A block is instructions: runs of literals, and copies of earlier output that each end with up to three literals. What
 * a first byte below 16 means depends on how many literals came just before it. */
#include "format/lzo.h"

enum { LONG_RUN = 4, FIRST_RUN_BIAS = 17, FAR = 16384 };

/* Past the end of the input every byte is 1, which ends any loop. */
typedef struct {
    const uint8_t *in, *in_end;
    char *out, *out_start, *out_end;
    bool failed;
} stream;

static size_t take_byte(stream *s) { return s->in < s->in_end ? *s->in++ : (s->failed = true); }

/* Zero in the instruction's own bits means that the length goes on in the next bytes. */
static size_t take_length(stream *s, size_t instruction, size_t mask) {
    if (instruction & mask) return instruction & mask;
    size_t length = mask, byte;
    while ((byte = take_byte(s)) == 0) length += 255;
    return length + byte;
}

static void copy_literals(stream *s, size_t count) {
    s->failed |= count > (size_t)(s->in_end - s->in) || count > (size_t)(s->out_end - s->out);
    if (s->failed) return;
    memcpy(s->out, s->in, count);
    s->in += count, s->out += count;
}

static void copy_earlier(stream *s, size_t distance, size_t length) {
    s->failed |= distance > (size_t)(s->out - s->out_start) || length > (size_t)(s->out_end - s->out);
    if (s->failed) return;
    const char *from = s->out - distance;
    for (size_t i = 0; i < length; i++) s->out[i] = from[i];
    s->out += length;
}

bool lzo_decode(span block, char *out, size_t *size) {
    const uint8_t *in = (const uint8_t *)block.data;
    stream s = {in, in + block.size, out, out, out + *size, false};
    size_t literals = 0;
    if (block.size && *in > FIRST_RUN_BIAS) copy_literals(&s, literals = take_byte(&s) - FIRST_RUN_BIAS);
    while (!s.failed) {
        size_t instruction = take_byte(&s), low = instruction, length, distance;
        if (instruction >= 64) {
            length = (instruction >> 5) + 1;
            distance = (take_byte(&s) << 3) + (instruction >> 2 & 7) + 1;
        } else if (instruction >= 16) {
            length = take_length(&s, instruction, instruction >= 32 ? 31 : 7) + 2;
            low = take_byte(&s);
            distance = (take_byte(&s) << 6) + (low >> 2) + (instruction >= 32 ? 1 : FAR + ((instruction & 8) << 11));
            if (instruction < 32 && distance == FAR) break;
        } else if (literals) {
            length = literals < LONG_RUN ? 2 : 3;
            distance = (take_byte(&s) << 2) + (instruction >> 2) + (literals < LONG_RUN ? 1 : 2049);
        } else {
            copy_literals(&s, literals = take_length(&s, instruction, 15) + 3);
            continue;
        }
        copy_earlier(&s, distance, length);
        copy_literals(&s, literals = low & 3);
    }
    *size = (size_t)(s.out - out);
    return !s.failed && s.in == s.in_end;
}
