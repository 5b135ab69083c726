/* utf8.h: checking and counting UTF-8. Nothing is read past the text. */
#pragma once

#include "base/common.h"

static inline bool utf8_continues(char byte) { return (byte & 0xc0) == 0x80; }

bool utf8_is_ascii(span text);
/* Overlong forms, surrogates and code points past U+10FFFF are not valid. */
bool utf8_valid(span text);
/* Whether each of `count` values is valid, where value i runs from offsets[i] up to offsets[i + 1]. */
bool utf8_all_valid(const char *values, const uint32_t *offsets, size_t count);
/* The code points in valid text. */
size_t utf8_length(span text);
