#include "sql/split.h"

#include "sql/command.h"

enum { OPEN_DECLARATIONS = 1, OPEN_CASE, OPEN_OTHER };

static bool is_alone_on_line(span text, token previous, token t) {
    if (!memchr(text.data + token_end(previous), '\n', t.offset - token_end(previous))) return false;
    token next = token_next(text, token_end(t));
    return next.kind == TOKEN_END || memchr(text.data + token_end(t), '\n', next.offset - token_end(t));
}

static void choose_mode(splitter *s, span text, token t) {
    bool is_first = s->previous.size == 0;
    if (token_is(text, t, is_first ? "CREATE" : "OR|REPLACE|EDITIONABLE|NONEDITIONABLE")) return;
    if (is_first ? token_is(text, t, "DECLARE|BEGIN") || token_is(text, t, "<<")
                 : token_is(text, t, "PROCEDURE|FUNCTION"))
        s->mode = SPLIT_BLOCK;
    else
        s->mode = !is_first && token_is(text, t, "PACKAGE|TRIGGER|TYPE|JAVA|AND") ? SPLIT_TO_SLASH : SPLIT_SQL;
}

static void push(splitter *s, char construct) {
    if (s->open_count == COUNT_OF(s->open))
        s->mode = SPLIT_TO_SLASH;
    else
        s->open[s->open_count++] = construct;
}

/* Words such as END and BEGIN may also name columns, so each counts only where it could be the keyword. */
static void follow_word(splitter *s, span text, token t, char just_closed) {
    char top = s->open_count ? s->open[s->open_count - 1] : 0;
    bool after_semicolon = token_is(text, s->previous, ";");
    bool starts_statement = after_semicolon || s->previous.size == 0 || token_is(text, s->previous, ">>") ||
                            token_is(text, s->previous, "BEGIN|DECLARE|THEN|ELSE|LOOP|IS|AS");
    if (token_is(text, t, "END")) {
        if (top == OPEN_CASE || (top && starts_statement)) s->just_closed = s->open[--s->open_count];
    } else if (token_is(text, t, "CASE")) {
        if (!just_closed) push(s, OPEN_CASE);
    } else if (token_is(text, t, "LOOP")) {
        if (just_closed != OPEN_OTHER) push(s, OPEN_OTHER);
    } else if (token_is(text, t, "PROCEDURE|FUNCTION")) {
        s->in_header = !top || (top == OPEN_DECLARATIONS && starts_statement);
    } else if (s->in_header) {
        s->in_header = s->parentheses > 0 || !token_is(text, t, "IS|AS");
        if (!s->in_header) push(s, OPEN_DECLARATIONS);
    } else if (starts_statement && top == OPEN_DECLARATIONS) {
        if (token_is(text, t, "BEGIN")) s->open[s->open_count - 1] = OPEN_OTHER;
    } else if (starts_statement && token_is(text, t, "DECLARE|BEGIN|IF")) {
        push(s, token_is(text, t, "DECLARE") ? OPEN_DECLARATIONS : OPEN_OTHER);
    }
}

static void follow_block(splitter *s, span text, token t) {
    char just_closed = s->just_closed;
    s->just_closed = 0;
    if (t.kind == TOKEN_WORD && !token_is(text, s->previous, "."))
        follow_word(s, text, t, just_closed);
    else if (token_is(text, t, ";"))
        s->in_header = false, s->parentheses = 0;
    else if (token_is(text, t, "("))
        s->parentheses++;
    else if (token_is(text, t, ")"))
        s->parentheses -= s->parentheses > 0;
}

split_result split_statement(splitter *s, span text) {
    for (;;) {
        token t = token_next(text, token_end(s->last_seen));
        if (t.kind == TOKEN_END || t.kind == TOKEN_UNCLOSED) return (split_result){ENDS_LATER, text.size, text.size};
        if (token_is(text, t, "/") && is_alone_on_line(text, s->last_seen, t))
            return (split_result){ENDS_AT_SLASH, t.offset, token_end(t)};
        s->last_seen = t;
        if (t.kind == TOKEN_COMMENT || t.kind == TOKEN_HINT) continue;
        if (s->mode == SPLIT_HEAD) choose_mode(s, text, t);
        if (s->mode == SPLIT_BLOCK) follow_block(s, text, t);
        s->previous = t;
        if (s->mode != SPLIT_TO_SLASH && s->open_count == 0 && token_is(text, t, ";"))
            return (split_result){ENDS_AT_SEMICOLON, s->mode == SPLIT_BLOCK ? token_end(t) : t.offset, token_end(t)};
    }
}

size_t split_block_remains(span text) {
    size_t remains = 0;
    for (size_t offset = 0;;) {
        token first = token_next_code(text, offset);
        span rest = {text.data + first.offset, text.size - first.offset};
        if (first.kind == TOKEN_END || token_is(text, first, "/") || token_is(text, first, "CREATE")) return remains;
        if (command_find(rest) && !token_is(text, first, "EXIT|EXECUTE")) return remains;
        splitter s = {0};
        split_result r = split_statement(&s, rest);
        offset = first.offset + r.consumed;
        if (token_is(text, first, "END")) remains = offset;
        if (r.how != ENDS_AT_SEMICOLON) return remains;
    }
}
