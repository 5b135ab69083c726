/* ascii.h: characters and words of ASCII, in no locale. */
#pragma once

#include "base/common.h"

static inline bool ascii_is_digit(char c) { return (unsigned char)(c - '0') < 10; }
static inline bool ascii_is_letter(char c) { return (unsigned char)((c | 0x20) - 'a') < 26; }
static inline bool ascii_is_space(char c) { return c == ' ' || (unsigned char)(c - '\t') < 5; }
static inline char ascii_lower(char c) { return ascii_is_letter(c) ? (char)(c | 0x20) : c; }

static inline span ascii_trim(span s) {
    while (s.size && ascii_is_space(s.data[0])) s.data++, s.size--;
    while (s.size && ascii_is_space(s.data[s.size - 1])) s.size--;
    return s;
}

static inline void span_skip(span *s, size_t bytes) { s->data += bytes, s->size -= bytes; }

/* Each of these takes what it names from the front of `s`, if it is there. Words match in any case. */

static inline bool ascii_take(span *s, char c) {
    if (!s->size || s->data[0] != c) return false;
    span_skip(s, 1);
    return true;
}

static inline bool ascii_take_prefix(span *s, span prefix) {
    if (s->size < prefix.size) return false;
    for (size_t i = 0; i < prefix.size; i++)
        if (ascii_lower(s->data[i]) != ascii_lower(prefix.data[i])) return false;
    span_skip(s, prefix.size);
    return true;
}

static inline bool ascii_take_word(span *s, const char *word) { return ascii_take_prefix(s, span_of(word)); }

static inline void ascii_take_spaces(span *s) {
    while (s->size && ascii_is_space(s->data[0])) span_skip(s, 1);
}

static inline span ascii_take_digits(span *s) {
    span digits = {s->data, 0};
    while (digits.size < s->size && ascii_is_digit(s->data[digits.size])) digits.size++;
    span_skip(s, digits.size);
    return digits;
}

/* At most `most` digits, which is under 10. Returns how many there were. */
static inline unsigned ascii_take_number(span *s, unsigned most, uint32_t *number) {
    unsigned count = 0;
    for (*number = 0; count < most && s->size && ascii_is_digit(s->data[0]); count++, span_skip(s, 1))
        *number = *number * 10 + (uint32_t)(s->data[0] - '0');
    return count;
}

static inline bool ascii_is_word(span s, const char *word) { return ascii_take_word(&s, word) && !s.size; }

/* Whether two names differ only by case, spaces around them, or spaces for underscores. */
static inline bool ascii_names_alike(span a, span b) {
    a = ascii_trim(a), b = ascii_trim(b);
    if (a.size != b.size) return false;
    for (size_t i = 0; i < a.size; i++)
        if ((a.data[i] == ' ' ? '_' : ascii_lower(a.data[i])) != (b.data[i] == ' ' ? '_' : ascii_lower(b.data[i])))
            return false;
    return true;
}
