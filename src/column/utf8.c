#include "column/utf8.h"

#include "base/cpu.h"

ALWAYS_INLINE uint8_t bits_used_body(const uint8_t *bytes, size_t size) {
    uint8_t bits = 0;
    for (size_t i = 0; i < size; i++) bits |= bytes[i];
    return bits;
}
KERNEL(uint8_t, bits_used, (const uint8_t *bytes, size_t size), (bytes, size))

bool utf8_is_ascii(span text) { return bits_used((const uint8_t *)text.data, text.size) < 0x80; }

/* Table 3-7 of the Unicode standard, as a test of one byte against the three before it. */
ALWAYS_INLINE uint8_t misplaced(uint8_t third, uint8_t second, uint8_t last, uint8_t byte) {
    uint8_t must_continue = (last >= 0xc0) | (second >= 0xe0) | (third >= 0xf0);
    uint8_t never_used = ((byte & 0xfe) == 0xc0) | (byte > 0xf4);
    uint8_t overlong = ((last == 0xe0) & (byte < 0xa0)) | ((last == 0xf0) & (byte < 0x90));
    uint8_t no_character = ((last == 0xed) & (byte >= 0xa0)) | ((last == 0xf4) & (byte >= 0x90));
    return (must_continue ^ ((byte & 0xc0) == 0x80)) | never_used | overlong | no_character;
}

/* Tests every byte but the first three. */
ALWAYS_INLINE bool any_misplaced_body(const uint8_t *bytes, size_t size) {
    uint8_t wrong = 0;
    for (size_t i = 3; i < size; i++) wrong |= misplaced(bytes[i - 3], bytes[i - 2], bytes[i - 1], bytes[i]);
    return wrong;
}
KERNEL(bool, any_misplaced, (const uint8_t *bytes, size_t size), (bytes, size))

bool utf8_valid(span text) {
    if (utf8_is_ascii(text)) return true;
    /* The two ends are tested as if zeros lay beyond them. */
    uint8_t head[6] = {0}, tail[4] = {0};
    size_t edge = MIN(text.size, 3);
    memcpy(head + 3, text.data, edge);
    memcpy(tail + 3 - edge, text.data + text.size - edge, edge);
    return !any_misplaced_body(head, sizeof head) && !any_misplaced_body(tail, sizeof tail) &&
           !any_misplaced((const uint8_t *)text.data, text.size);
}

/* Values that are valid together are valid apart, unless one begins inside a character. */
bool utf8_all_valid(const char *values, const uint32_t *offsets, size_t count) {
    span all = {values + offsets[0], offsets[count] - offsets[0]};
    if (utf8_is_ascii(all)) return true;
    bool split = false;
    for (size_t i = 0; i < count && offsets[i] < offsets[count]; i++) split |= utf8_continues(values[offsets[i]]);
    return !split && utf8_valid(all);
}

size_t utf8_length(span text) {
    size_t length = 0;
    for (size_t i = 0; i < text.size; i++) length += !utf8_continues(text.data[i]);
    return length;
}
