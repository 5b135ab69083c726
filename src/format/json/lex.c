#include "format/json/lex.h"

#include "column/ascii.h"
#include "column/unicode.h"

bool json_fail(json_lexer *x, const char *problem) {
    if (!x->problem) x->problem = problem;
    return false;
}

static bool expected(json_lexer *x, const char *problem) {
    if (!*x->at || json_is_line_end(*x->at)) problem = "it ends too soon";
    if (x->at[0] == '/' && (x->at[1] == '/' || x->at[1] == '*')) problem = "it has a comment";
    if (!strncmp(x->at, "```", 3)) problem = "it has a Markdown code fence";
    if (*x->at == '\'') problem = "it has single quotes where double ones belong";
    return json_fail(x, problem);
}

static bool read_code_unit(const char *digits, uint32_t *unit) {
    *unit = 0;
    for (size_t i = 0; i < 4; i++) {
        char c = ascii_lower(digits[i]);
        if (!ascii_is_digit(c) && (c < 'a' || c > 'f')) return false;
        *unit = *unit << 4 | (uint32_t)(ascii_is_digit(c) ? c - '0' : c - 'a' + 10);
    }
    return true;
}

/* What a backslash and this letter stand for, or 0. */
static char unescaped(char letter) {
    switch (letter) {
    case '"':
    case '\\':
    case '/': return letter;
    case 'b': return '\b';
    case 'f': return '\f';
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    default: return 0;
    }
}

static bool take_string(json_lexer *x, json_item *out) {
    const char *start = ++x->at;
    json_kind kind = JSON_IS_STRING;
    for (uint32_t unit; *(x->at = json_after_plain(x->at)) == '\\'; x->at += 2) {
        if (x->at[1] == 'u' ? !read_code_unit(x->at + 2, &unit) : !unescaped(x->at[1]))
            return json_fail(x, "a backslash starts no escape");
        kind = JSON_IS_ESCAPED;
    }
    if (*x->at != '"')
        return json_fail(x, !*x->at || json_is_line_end(*x->at) ? "a string is not closed"
                                                                : "a string has a control character without an escape");
    *out = (json_item){kind, {start, (size_t)(x->at++ - start)}};
    return true;
}

ALWAYS_INLINE bool take_word(json_lexer *x, const char *word) {
    size_t size = strlen(word);
    if (memcmp(x->at, word, size) != 0) return false;
    x->at += size;
    return true;
}

static bool take_digits(json_lexer *x) {
    if (!ascii_is_digit(*x->at)) return json_fail(x, "a number lacks a digit");
    while (ascii_is_digit(*x->at)) x->at++;
    return true;
}

static bool take_number(json_lexer *x) {
    if (!ascii_is_digit(*x->at) && (take_word(x, "NaN") || take_word(x, "Infinity") || take_word(x, "-Infinity")))
        return true;
    if (!take_word(x, "-") && !ascii_is_digit(*x->at)) return expected(x, "a value was expected");
    if (*x->at == '0' && ascii_is_digit(x->at[1])) return json_fail(x, "a number starts with a zero");
    if (!take_digits(x) || (take_word(x, ".") && !take_digits(x))) return false;
    if ((*x->at | 0x20) != 'e') return true;
    x->at += 1 + (x->at[1] == '+' || x->at[1] == '-');
    return take_digits(x);
}

bool json_take_key(json_lexer *x, json_item *out) {
    if (*x->at != '"') return expected(x, "a key in double quotes was expected");
    if (!take_string(x, out)) return false;
    json_skip_space(x);
    if (*x->at != ':') return expected(x, "a colon was expected");
    x->at++;
    json_skip_space(x);
    return true;
}

bool json_enter(json_lexer *x, char close) {
    x->at++;
    json_skip_space(x);
    return *x->at != close || (x->at++, false);
}

bool json_continue(json_lexer *x, char close) {
    if (x->problem) return false;
    json_skip_space(x);
    if (*x->at == close) return x->at++, false;
    if (*x->at != ',') return expected(x, close == '}' ? "a comma or } was expected" : "a comma or ] was expected");
    x->at++;
    json_skip_space(x);
    return *x->at != close || json_fail(x, "a comma follows the last item");
}

static bool take_contents(json_lexer *x, unsigned depth, char close) {
    if (depth >= JSON_MOST_DEPTH) return json_fail(x, "it nests more than 512 deep");
    json_item part;
    JSON_EACH(x, close) {
        if (close == ']' || json_take_key(x, &part)) json_take_value(x, depth + 1, &part);
    }
    return !x->problem;
}

bool json_take_value(json_lexer *x, unsigned depth, json_item *out) {
    const char *start = x->at;
    json_kind kind = JSON_IS_NUMBER;
    if (*start == '"') return take_string(x, out);
    if (*start == '{' || *start == '[') {
        kind = *start == '{' ? JSON_IS_OBJECT : JSON_IS_ARRAY;
        if (!take_contents(x, depth, *start == '{' ? '}' : ']')) return false;
    } else if (take_word(x, "null")) {
        kind = JSON_IS_NULL;
    } else if (take_word(x, "true") || take_word(x, "false")) {
        kind = JSON_IS_BOOLEAN;
    } else if (!take_number(x)) {
        return false;
    }
    *out = (json_item){kind, {start, (size_t)(x->at - start)}};
    return true;
}

json_item json_find_member(json_item object, const char *name) {
    json_lexer x = {.at = object.text.data};
    json_item key, found;
    if (object.kind != JSON_IS_OBJECT) return (json_item){0};
    JSON_EACH(&x, '}') {
        if (json_take_key(&x, &key) && json_take_value(&x, 0, &found) && json_item_is(key, name)) return found;
    }
    return (json_item){0};
}

static void append_unescaped(span text, buffer *out) {
    for (const char *mark; (mark = memchr(text.data, '\\', text.size));) {
        buffer_append(out, text.data, (size_t)(mark - text.data));
        size_t size = 2;
        uint32_t point = (uint8_t)unescaped(mark[1]), low;
        if (!point && read_code_unit(mark + 2, &point)) size = 6;
        if (point >> 10 == 0x36 && mark[6] == '\\' && mark[7] == 'u' && read_code_unit(mark + 8, &low) &&
            low >> 10 == 0x37)
            point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff)), size = 12;
        unicode_put(point, out);
        span_skip(&text, (size_t)(mark - text.data) + size);
    }
    buffer_append(out, text.data, text.size);
}

static void append_compact(span text, buffer *out) {
    char *to = buffer_room(out, text.size);
    if (!to) return;
    for (json_lexer x = {.at = text.data}; x.at < text.data + text.size;) {
        const char *start = x.at;
        json_item string;
        if (*start == '"' && take_string(&x, &string))
            to = mempcpy(to, start, (size_t)(x.at - start));
        else if ((uint8_t)*x.at++ > ' ')
            *to++ = *start;
    }
    out->size = (size_t)(to - out->data);
}

void json_item_append(json_item item, buffer *out) {
    if (item.kind == JSON_IS_ESCAPED)
        append_unescaped(item.text, out);
    else if (item.kind >= JSON_IS_OBJECT)
        append_compact(item.text, out);
    else
        buffer_append(out, item.text.data, item.text.size);
}

span json_item_characters(json_item item, buffer *scratch) {
    if (item.kind != JSON_IS_ESCAPED) return item.text;
    scratch->size = 0;
    append_unescaped(item.text, scratch);
    return scratch->failed ? item.text : buffer_span(scratch);
}
