/* lexer.h: SQL text to tokens. It never fails and never allocates: what it cannot read is a token too.
 *
 * Text pasted from a web page is read as it was meant. No-break and zero-width spaces are spaces, a typographic quote
 * opens a string or a quoted name, and inside those alone typographic quotes stand for the plain ones. */
#pragma once

#include "base/arena.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,     /* a keyword or an unquoted name */
    TOKEN_QUOTED,   /* "name" */
    TOKEN_STRING,   /* '...', N'...', q'[...]' */
    TOKEN_NUMBER,   /* unsigned, with any f or d suffix */
    TOKEN_SYMBOL,   /* an operator, or any other character */
    TOKEN_COMMENT,  /* of either form */
    TOKEN_HINT,     /* a comment that begins with a plus sign */
    TOKEN_UNCLOSED, /* a string, quoted name or comment that runs to the end of the text */
} token_kind;

typedef struct {
    token_kind kind;
    uint32_t offset, size;
} token;

/* The first token at or after the offset. The text is shorter than 4 GiB. */
token token_next(span text, size_t offset);
/* The same, passing over comments and hints. */
token token_next_code(span text, size_t offset);

/* The bytes of the one white-space character at the offset, or 0. */
size_t token_space_size(span text, size_t offset);

static inline unsigned char ascii_upper(unsigned char c) { return c >= 'a' && c <= 'z' ? c - ('a' - 'A') : c; }

static inline span token_text(span text, token t) { return (span){text.data + t.offset, t.size}; }
static inline uint32_t token_end(token t) { return t.offset + t.size; }

/* Whether the token is this symbol, this word in upper case, or one of "THESE|WORDS". A space ends `word` too. */
bool token_is(span text, token t, const char *word);

/* The value of a string or quoted name, unfolded and followed by a zero byte; `data` is NULL when memory runs out. */
MUST_USE span token_unquote(span text, token t, arena *a);

/* A word or quoted name, folded; NULL when memory runs out. */
MUST_USE const char *token_name(span text, token t, arena *a);
