/* parser.h: a cursor over tokens, for the files of this folder. It knows no grammar.
 *
 * A phrase describes a run of tokens, separated by single spaces: "IF NOT EXISTS", "( + )", "NULLS FIRST|LAST".
 * A lower-case letter stands for a kind: n a number, s a string, x a word or quoted name, g a group in parentheses.
 * The first error ends the parse, so nothing is restored on the way out. */
#pragma once

#include "base/buffer.h"
#include "sql/lexer.h"
#include "sql/parse.h"

typedef struct loop_scope loop_scope;

typedef struct {
    const sql_source *source;
    span text;
    arena *arena;
    calve_error *err;
    buffer storage, scratch;
    const token *tokens; /* without comments; the last is TOKEN_END */
    size_t count, next;
    unsigned nesting; /* levels entered and not left */
    unsigned depth;   /* of the deepest tree built since the innermost level or chain began */

    /* What the grammar remembers. */
    sql_names binds;
    uint32_t parallel;
    const char *table, *alias; /* of what the statement defines or changes; either may qualify its columns */
    sql_into *into;            /* where the next SELECT puts its INTO, if it may have one */
    bool in_plsql, in_handler;
    const pl_routine *routine;
    const loop_scope *loops;
} parser;

/* Reads the tokens of this part of a source. Close the parser even after a failure. */
FALLIBLE parser_open(parser *p, sql_place range, arena *a, calve_error *err);
void parser_close(parser *p);

/* Looking and moving */

static inline token peek(const parser *p, size_t ahead) { return p->tokens[MIN(p->next + ahead, p->count - 1)]; }
static inline bool next_kind_is(const parser *p, token_kind kind) { return p->tokens[p->next].kind == kind; }

/* How many tokens the phrase covers, starting `ahead` tokens on; 0 if it does not match. */
size_t parser_match(const parser *p, size_t ahead, const char *phrase);

/* Most phrases fail on their first letter, and for a literal the compiler reduces that test to one comparison. */
ALWAYS_INLINE size_t match_next(const parser *p, const char *phrase) {
    token t = p->tokens[p->next];
    if (t.kind == TOKEN_END) return 0;
    bool one_start = phrase[0] < 'a' && !strchr(phrase, '|');
    if (one_start && ascii_upper((unsigned char)p->text.data[t.offset]) != phrase[0]) return 0;
    return parser_match(p, 0, phrase);
}

ALWAYS_INLINE bool next_is(const parser *p, const char *phrase) { return match_next(p, phrase) > 0; }

ALWAYS_INLINE bool take(parser *p, const char *phrase) {
    size_t size = match_next(p, phrase);
    p->next += size;
    return size > 0;
}

/* Takes the first of the phrases that matches. The list ends in NULL. */
bool take_any(parser *p, const char *const *phrases);

FALLIBLE expect(parser *p, const char *phrase);
FALLIBLE expect_end(parser *p);

/* The next token; and the tokens from index `start` up to the last one taken. */
sql_place place_here(const parser *p);
sql_place place_since(const parser *p, size_t start);

/* Errors. Inside PL/SQL every syntax error has the number 6550, as in Oracle. */

#define syntax_error(p, at, number, ...) sql_error(at, (p)->in_plsql ? 6550 : (number), (p)->err, __VA_ARGS__)

/* "expected <what>, found <the next token>" */
#define expected(p, number, what) (parser_fill_expected(p, number, what), CALVE_ESQL)
void parser_fill_expected(parser *p, int number, const char *what);

#define unsupported(p, at, message) sql_error(at, 3001, (p)->err, "%s", message)

/* Oracle syntax that we know and do not have. The list ends in a zeroed entry. */
typedef struct {
    const char *phrase, *message;
} refusal;
FALLIBLE refuse_any(parser *p, const refusal *refusals);

/* Limits. Every recursion goes through parser_nest, and every loop that deepens a tree calls chain_link. */

#define NESTED(p, call)                                                                                                \
    do {                                                                                                               \
        unsigned outer_ = chain_begin(p);                                                                              \
        TRY(parser_nest(p));                                                                                           \
        TRY(call);                                                                                                     \
        (p)->nesting--;                                                                                                \
        TRY(chain_link(p));                                                                                            \
        chain_end(p, outer_);                                                                                          \
    } while (0)
FALLIBLE parser_nest(parser *p);

static inline unsigned chain_begin(parser *p) {
    unsigned outer = p->depth;
    p->depth = 0;
    return outer;
}
FALLIBLE chain_link(parser *p);
static inline void chain_end(parser *p, unsigned outer) { p->depth = MAX(p->depth, outer); }

/* Building. Each returns from the caller when memory runs out. */

#define NEED(p, allocated)                                                                                             \
    do {                                                                                                               \
        if (UNLIKELY(!(allocated))) return error_no_memory((p)->err);                                                  \
    } while (0)

/* Points `node` at a new zeroed node; at a new zeroed element of the list; adds a value to the list. */
#define NEW(p, node) NEED(p, (node) = arena_calloc((p)->arena, 1, sizeof *(node)))
#define PUSH(p, list, element) NEED(p, (element) = ARENA_PUSH((p)->arena, (list).items, (list).count))
#define APPEND(p, list, value)                                                                                         \
    do {                                                                                                               \
        NEED(p, ARENA_PUSH((p)->arena, (list).items, (list).count));                                                   \
        (list).items[(list).count - 1] = (value);                                                                      \
    } while (0)

/* Single tokens */

/* Whether the next token is a quoted name, or a word that is not reserved. */
bool next_is_name(const parser *p);
/* `what` is for the error: "a column name". parser_word takes reserved words too. */
FALLIBLE parser_name(parser *p, const char *what, sql_name *out);
FALLIBLE parser_word(parser *p, const char *what, sql_name *out);
/* Valid UTF-8 with no zero byte, and a zero byte after it. */
FALLIBLE parser_string(parser *p, const char *what, span *out);
FALLIBLE parser_integer(parser *p, const char *what, int64_t *out);
