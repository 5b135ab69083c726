#include "base/random.h"

#include <stdlib.h>

void random_bytes(void *out, size_t size) { arc4random_buf(out, size); }

uuid_text uuid_format(const uint8_t bytes[16]) {
    uuid_text id;
    char *out = id.text;
    for (int i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10) *out++ = '-';
        *out++ = "0123456789abcdef"[bytes[i] >> 4];
        *out++ = "0123456789abcdef"[bytes[i] & 15];
    }
    *out = '\0';
    return id;
}

uuid_text random_uuid(void) {
    uint8_t bytes[16];
    random_bytes(bytes, sizeof bytes);
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    return uuid_format(bytes);
}
