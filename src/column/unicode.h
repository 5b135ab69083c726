/* unicode.h: code points, and what the C library knows of them. None of it depends on the process's locale. */
#pragma once

#include "base/buffer.h"

/* Takes one character from the front of valid UTF-8 that is not empty. */
static inline uint32_t unicode_take(span *text) {
    uint8_t first = (uint8_t)text->data[0];
    size_t size = first < 0xc0 ? 1 : MIN(first < 0xe0 ? 2U : first < 0xf0 ? 3U : 4U, text->size);
    uint32_t point = size == 1 ? first : first & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) point = point << 6 | (text->data[i] & 0x3f);
    text->data += size, text->size -= size;
    return point;
}

void unicode_put(uint32_t point, buffer *out);

uint32_t unicode_upper(uint32_t point);
uint32_t unicode_lower(uint32_t point);

/* For names. Only a letter whose other case maps back to it, in as many bytes, has a case here; in text that is not
 * UTF-8, only one of ASCII. */
typedef enum { LOWER_CASE, UPPER_CASE } letter_case;
bool unicode_has_case(const char *name, letter_case which);
void unicode_set_case(char *name, letter_case which);
/* 0 if they differ at most in case. */
int unicode_differ(const char *x, const char *y);

bool unicode_is_alphanumeric(uint32_t point);
/* The cells that it takes on a terminal, or -1 if it cannot be printed. */
int unicode_width(uint32_t point);
