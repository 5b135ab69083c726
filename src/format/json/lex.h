/* lex.h: the grammar of JSON (RFC 8259), and the words NaN and Infinity, which Python writes for numbers.
 * Nothing here knows where its text ends. The text is followed by a zero byte or, for `one_line`, ends with a line
 * end, and PADDING bytes may be read after that. UTF-8 is checked by whoever keeps a string. */
#pragma once

#include "base/buffer.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { JSON_MOST_DEPTH = 512 };

typedef enum {
    JSON_IS_ABSENT,
    JSON_IS_NULL,
    JSON_IS_BOOLEAN,
    JSON_IS_NUMBER,
    JSON_IS_STRING,
    JSON_IS_ESCAPED, /* a string that has a backslash */
    JSON_IS_OBJECT,
    JSON_IS_ARRAY,
} json_kind;

typedef struct {
    json_kind kind;
    span text; /* as written; a string's is without its quotes */
} json_item;

typedef struct {
    const char *at;
    bool one_line;       /* a line end is not white space, but the end of the text */
    const char *problem; /* the first; `at` then stays where it is */
} json_lexer;

static inline bool json_kind_is_string(json_kind kind) { return kind == JSON_IS_STRING || kind == JSON_IS_ESCAPED; }
static inline bool json_is_line_end(char c) { return c == '\n' || c == '\r'; }
static inline bool json_item_is(json_item item, const char *word) {
    return item.kind == JSON_IS_STRING && span_equal(item.text, span_of(word));
}

/* The first quote, backslash or control character from `at` on. */
ALWAYS_INLINE const char *json_after_plain(const char *at) {
#ifdef __SSE2__
    for (;; at += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const void *)at);
        __m128i marks =
            _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1f)), bytes);
        unsigned found = (unsigned)_mm_movemask_epi8(_mm_or_si128(marks, controls));
        if (found) return at + __builtin_ctz(found);
    }
#else
    while ((uint8_t)*at >= ' ' && *at != '"' && *at != '\\') at++;
    return at;
#endif
}

static inline void json_skip_space(json_lexer *x) {
    while (*x->at == ' ' || *x->at == '\t' || (json_is_line_end(*x->at) && !x->one_line)) x->at++;
}

/* Each of these starts at a token, and gives false after a problem. */

bool json_fail(json_lexer *x, const char *problem);
/* A whole value, which lies within `depth` others. */
bool json_take_value(json_lexer *x, unsigned depth, json_item *out);
/* A member's name and its colon. */
bool json_take_key(json_lexer *x, json_item *out);
/* These two also give false when they have taken the closing bracket. */
bool json_enter(json_lexer *x, char close);
bool json_continue(json_lexer *x, char close);

/* Runs the statement at the start of each member or element, which it must take. */
#define JSON_EACH(x, close) for (bool more_ = json_enter(x, close); more_; more_ = json_continue(x, close))

/* The value of a valid object's member; JSON_IS_ABSENT without one, or if the item is no object. */
json_item json_find_member(json_item object, const char *name);

/* Appends what a valid item stands for in a column of text: a string's characters, or else JSON without white space.
 * That is never longer than the item. Half of a surrogate pair becomes three bytes that are not UTF-8. */
void json_item_append(json_item item, buffer *out);
/* The characters of a string, which may then lie in `scratch`. */
span json_item_characters(json_item item, buffer *scratch);
