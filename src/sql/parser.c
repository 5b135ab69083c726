#include "sql/parser.h"

#include <stdio.h>

#include "column/utf8.h"

/* Fewer than Oracle reserves: other engines' tables have columns called date, size and comment. */
static const char RESERVED[] = "ALL|ALTER|AND|ANY|AS|ASC|BETWEEN|BY|CHECK|CONNECT|CREATE|DEFAULT|DELETE|DESC|DISTINCT|"
                               "DROP|ELSE|EXISTS|FOR|FROM|GRANT|GROUP|HAVING|IN|INSERT|INTERSECT|INTO|IS|LIKE|MINUS|"
                               "NOT|NULL|OF|ON|OR|ORDER|PRIOR|SELECT|SET|TABLE|THEN|TO|UNION|UNIQUE|UPDATE|VALUES|"
                               "WHEN|WHERE|WITH";

static sql_place place_of(const parser *p, token t) { return (sql_place){p->source, t.offset, t.size}; }

static calve_status unclosed(parser *p, token t) {
    span text = token_text(p->text, t);
    if (text.data[0] == '/') return syntax_error(p, place_of(p, t), 1742, "this comment is never closed");
    if (text.data[0] == '"') return syntax_error(p, place_of(p, t), 1740, "this quoted name is never closed");
    return syntax_error(p, place_of(p, t), 1756, "this quotation is never closed");
}

calve_status parser_open(parser *p, sql_place range, arena *a, calve_error *err) {
    *p = (parser){.source = range.source, .arena = a, .err = err};
    if (range.source->text.size > SQL_MAX_TEXT_BYTES)
        return error_set(err, CALVE_ESQL, "a statement may be at most %d MiB long", SQL_MAX_TEXT_BYTES >> 20);
    p->text = (span){range.source->text.data, range.offset + range.size};
    uint32_t offset = range.offset;
    token t;
    do {
        t = token_next_code(p->text, offset);
        if (t.kind == TOKEN_UNCLOSED) return unclosed(p, t);
        if (t.kind == TOKEN_END) t.offset = offset; /* so that a caret points just after the last token */
        buffer_append(&p->storage, &t, sizeof t);
        offset = token_end(t);
    } while (t.kind != TOKEN_END);
    TRY_ALLOC(!p->storage.failed);
    p->tokens = (const token *)p->storage.data;
    p->count = p->storage.size / sizeof t;
    return CALVE_OK;
}

void parser_close(parser *p) {
    buffer_free(&p->storage);
    buffer_free(&p->scratch);
}

static size_t group_size(const parser *p, size_t ahead) {
    size_t size = 0, open = 0;
    do {
        token t = peek(p, ahead + size++);
        if (token_is(p->text, t, "("))
            open++;
        else if (open == 0 || t.kind == TOKEN_END)
            return 0;
        else if (token_is(p->text, t, ")"))
            open--;
    } while (open > 0);
    return size;
}

static size_t match_one(const parser *p, size_t ahead, const char *word) {
    token t = peek(p, ahead);
    switch (word[0]) {
    case 'n': return t.kind == TOKEN_NUMBER;
    case 's': return t.kind == TOKEN_STRING;
    case 'x': return t.kind == TOKEN_WORD || t.kind == TOKEN_QUOTED;
    case 'g': return group_size(p, ahead);
    default: return token_is(p->text, t, word);
    }
}

size_t parser_match(const parser *p, size_t ahead, const char *phrase) {
    for (size_t total = 0;; phrase++) {
        size_t size = match_one(p, ahead + total, phrase);
        if (size == 0) return 0;
        total += size;
        if (!(phrase = strchr(phrase, ' '))) return total;
    }
}

bool take_any(parser *p, const char *const *phrases) {
    for (; *phrases; phrases++)
        if (take(p, *phrases)) return true;
    return false;
}

sql_place place_here(const parser *p) { return place_of(p, peek(p, 0)); }

sql_place place_since(const parser *p, size_t start) {
    uint32_t offset = p->tokens[start].offset;
    return (sql_place){p->source, offset, p->next > start ? token_end(p->tokens[p->next - 1]) - offset : 0};
}

void parser_fill_expected(parser *p, int number, const char *what) {
    token t = peek(p, 0);
    span text = token_text(p->text, t);
    quoted shown = error_quote(text);
    const char *found = t.kind == TOKEN_END      ? "the end of the statement"
                        : t.kind == TOKEN_STRING ? "a string"
                        : t.kind == TOKEN_QUOTED ? "a quoted name"
                                                 : shown.text;
    bool is_dash = span_equal(text, span_of("\u2013")) || span_equal(text, span_of("\u2014"));
    (void)syntax_error(p, place_here(p), number, "expected %s, found %s%s", what, found,
                       is_dash ? " (a typographic dash: write - or --)" : "");
}

/* Names the rest of a phrase, from the word that did not match. */
static calve_status missing(parser *p, const char *rest) {
    char what[160];
    size_t size = 0;
    if (rest[0] < 'A' || rest[0] > 'Z') {
        snprintf(what, sizeof what, "\"%.*s\"", (int)strcspn(rest, " "), rest);
    } else {
        for (const char *c = rest; *c && size + 5 < sizeof what; c++)
            size += (size_t)(*c == '|' ? sprintf(what + size, " or ") : sprintf(what + size, "%c", *c));
    }
    int number = rest[0] == '(' ? 906 : rest[0] == ')' ? 907 : rest[0] == ',' ? 917 : rest[0] == '=' ? 927 : 905;
    return expected(p, number, what);
}

calve_status expect(parser *p, const char *phrase) {
    for (;; phrase++) {
        if (!token_is(p->text, peek(p, 0), phrase)) return missing(p, phrase);
        p->next++;
        if (!(phrase = strchr(phrase, ' '))) return CALVE_OK;
    }
}

calve_status expect_end(parser *p) {
    return next_kind_is(p, TOKEN_END) ? CALVE_OK : expected(p, 933, "the end of the statement");
}

calve_status refuse_any(parser *p, const refusal *refusals) {
    for (; refusals->phrase; refusals++)
        if (next_is(p, refusals->phrase)) return unsupported(p, place_here(p), refusals->message);
    return CALVE_OK;
}

calve_status parser_nest(parser *p) {
    if (++p->nesting <= SQL_MAX_NESTING) return CALVE_OK;
    return syntax_error(p, place_here(p), 0, "the statement is nested more than %d levels deep", SQL_MAX_NESTING);
}

calve_status chain_link(parser *p) {
    if (++p->depth <= SQL_MAX_DEPTH) return CALVE_OK;
    return syntax_error(p, place_here(p), 0,
                        "more than %d operators or joins are applied one to another; group them with parentheses",
                        SQL_MAX_DEPTH);
}

bool next_is_name(const parser *p) {
    return next_kind_is(p, TOKEN_QUOTED) || (next_kind_is(p, TOKEN_WORD) && !token_is(p->text, peek(p, 0), RESERVED));
}

static calve_status check_encoding(parser *p) {
    span text = token_text(p->text, peek(p, 0));
    if (utf8_valid(text) && !memchr(text.data, 0, text.size)) return CALVE_OK;
    return syntax_error(p, place_here(p), 911, "this is not valid UTF-8 text; save the script as UTF-8");
}

calve_status parser_word(parser *p, const char *what, sql_name *out) {
    if (!next_kind_is(p, TOKEN_WORD) && !next_kind_is(p, TOKEN_QUOTED)) return expected(p, 904, what);
    TRY(check_encoding(p));
    out->at = place_here(p);
    NEED(p, out->text = token_name(p->text, peek(p, 0), p->arena));
    if (!out->text[0]) return syntax_error(p, out->at, 1741, "a name cannot be empty");
    if (strlen(out->text) > SQL_MAX_NAME_BYTES)
        return syntax_error(p, out->at, 972, "a name may be at most %d bytes long", SQL_MAX_NAME_BYTES);
    p->next++;
    return CALVE_OK;
}

calve_status parser_name(parser *p, const char *what, sql_name *out) {
    return next_is_name(p) ? parser_word(p, what, out) : expected(p, 904, what);
}

calve_status parser_string(parser *p, const char *what, span *out) {
    if (!next_kind_is(p, TOKEN_STRING)) return expected(p, 1780, what);
    TRY(check_encoding(p));
    *out = token_unquote(p->text, peek(p, 0), p->arena);
    NEED(p, out->data);
    p->next++;
    return CALVE_OK;
}

calve_status parser_integer(parser *p, const char *what, int64_t *out) {
    if (!next_kind_is(p, TOKEN_NUMBER)) return expected(p, 2017, what);
    span digits = token_text(p->text, peek(p, 0));
    *out = 0;
    for (size_t i = 0; i < digits.size; i++) {
        if (digits.data[i] < '0' || digits.data[i] > '9') return expected(p, 2017, "a whole number");
        if (__builtin_mul_overflow(*out, 10, out) || __builtin_add_overflow(*out, digits.data[i] - '0', out))
            return syntax_error(p, place_here(p), 1426, "this number is too large");
    }
    p->next++;
    return CALVE_OK;
}
