#include "sql/lexer.h"

#include "column/ascii.h"
#include "column/terms.h"

static unsigned char byte_at(span text, size_t i) { return i < text.size ? (unsigned char)text.data[i] : 0; }

/* The last byte of a character from U+2000 to U+203F, which are spaces, dashes and quotes; else 0. */
static unsigned char punctuation_at(span text, size_t i) {
    return byte_at(text, i) == 0xE2 && byte_at(text, i + 1) == 0x80 ? byte_at(text, i + 2) : 0;
}

size_t token_space_size(span text, size_t i) {
    unsigned char c = byte_at(text, i);
    if (c < 0x80) return c == ' ' || (c >= '\t' && c <= '\r');
    unsigned char second = byte_at(text, i + 1), third = byte_at(text, i + 2), mark = punctuation_at(text, i);
    if (c == 0xC2 && second == 0xA0) return 2;
    bool byte_order_mark = c == 0xEF && second == 0xBB && third == 0xBF;
    bool ideographic = c == 0xE3 && second == 0x80 && third == 0x80;
    return (mark >= 0x80 && mark <= 0x8B) || mark == 0xAF || byte_order_mark || ideographic ? 3 : 0;
}

/* The plain quote that a typographic quote or a prime stands for, or 0. Each is three bytes. */
static char typographic_at(span text, size_t i) {
    switch (punctuation_at(text, i)) {
    case 0x98:
    case 0x99:
    case 0xB2: return '\'';
    case 0x9C:
    case 0x9D:
    case 0xB3: return '"';
    default: return 0;
    }
}

/* Reads the character at *i, and with `pasted` a typographic quote as a plain one. */
static char read_char(span text, size_t *i, bool pasted) {
    char quote = pasted ? typographic_at(text, *i) : 0;
    char c = quote ? quote : (char)byte_at(text, *i);
    *i += quote ? 3 : 1;
    return c;
}

static bool is_word_byte(span text, size_t i) {
    unsigned char c = byte_at(text, i);
    if (c < 0x80) return ascii_is_letter(c) || ascii_is_digit(c) || c == '_' || c == '$' || c == '#';
    return !punctuation_at(text, i) && !token_space_size(text, i);
}

static token make(token_kind kind, size_t start, size_t end) {
    return (token){kind, (uint32_t)start, (uint32_t)(end - start)};
}

static token until(span text, size_t start, size_t from, const char closing[2], token_kind kind) {
    const char *found = from < text.size ? memmem(text.data + from, text.size - from, closing, 2) : NULL;
    return found ? make(kind, start, (size_t)(found - text.data) + 2) : make(TOKEN_UNCLOSED, start, text.size);
}

/* The opening quote is at `i`. In a string, a doubled quote is one quote. */
static token quoted_token(span text, size_t start, size_t i) {
    bool pasted = typographic_at(text, i);
    char quote = read_char(text, &i, pasted);
    while (i < text.size) {
        if (read_char(text, &i, pasted) != quote) continue;
        if (quote == '"') return make(TOKEN_QUOTED, start, i);
        size_t after = i;
        if (read_char(text, &after, pasted) != quote) return make(TOKEN_STRING, start, i);
        i = after;
    }
    return make(TOKEN_UNCLOSED, start, text.size);
}

/* q'[...]', with the bracket at `i`. */
static token bracketed_string(span text, size_t start, size_t i) {
    char c = (char)byte_at(text, i);
    char closing[2] = {c == '[' ? ']' : c == '(' ? ')' : c == '{' ? '}' : c == '<' ? '>' : c, '\''};
    return until(text, start, i + 1, closing, TOKEN_STRING);
}

static size_t skip_digits(span text, size_t i) {
    while (ascii_is_digit(byte_at(text, i))) i++;
    return i;
}

static token number_token(span text, size_t start) {
    size_t i = skip_digits(text, start);
    if (byte_at(text, i) == '.' && byte_at(text, i + 1) != '.') i = skip_digits(text, i + 1);
    if (ascii_upper(byte_at(text, i)) == 'E') {
        size_t digits = i + 1 + (byte_at(text, i + 1) == '+' || byte_at(text, i + 1) == '-');
        if (ascii_is_digit(byte_at(text, digits))) i = skip_digits(text, digits);
    }
    unsigned char suffix = ascii_upper(byte_at(text, i));
    if ((suffix == 'F' || suffix == 'D') && !is_word_byte(text, i + 1)) i++;
    return make(TOKEN_NUMBER, start, i);
}

static token word_token(span text, size_t start) {
    size_t i = start + (ascii_upper(byte_at(text, start)) == 'N');
    if (byte_at(text, i) == '\'' || typographic_at(text, i) == '\'') return quoted_token(text, start, i);
    if (ascii_upper(byte_at(text, i)) == 'Q' && byte_at(text, i + 1) == '\'')
        return bracketed_string(text, start, i + 2);
    while (is_word_byte(text, i)) i++;
    return make(TOKEN_WORD, start, i);
}

static bool is_pair(unsigned char c, unsigned char next) {
    switch (next) {
    case '=': return c == '<' || c == '>' || c == '!' || c == '^' || c == '~' || c == ':';
    case '>': return c == '<' || c == '>' || c == '=';
    case '<':
    case '|':
    case '.':
    case '*': return c == next;
    default: return false;
    }
}

token token_next(span text, size_t i) {
    for (size_t size; (size = token_space_size(text, i));) i += size;
    if (i >= text.size) return make(TOKEN_END, text.size, text.size);
    unsigned char c = byte_at(text, i), next = byte_at(text, i + 1);
    if (ascii_is_digit(c) || (c == '.' && ascii_is_digit(next))) return number_token(text, i);
    if (c != '$' && c != '#' && is_word_byte(text, i)) return word_token(text, i);
    if (c == '\'' || c == '"' || typographic_at(text, i)) return quoted_token(text, i, i);
    token_kind comment = byte_at(text, i + 2) == '+' ? TOKEN_HINT : TOKEN_COMMENT;
    if (c == '/' && next == '*') return until(text, i, i + 2, "*/", comment);
    if (c == '-' && next == '-') {
        const char *end = memchr(text.data + i, '\n', text.size - i);
        return make(comment, i, end ? (size_t)(end - text.data) : text.size);
    }
    return make(TOKEN_SYMBOL, i, i + (punctuation_at(text, i) ? 3 : is_pair(c, next) ? 2 : 1));
}

token token_next_code(span text, size_t offset) {
    token t = token_next(text, offset);
    while (t.kind == TOKEN_COMMENT || t.kind == TOKEN_HINT) t = token_next(text, token_end(t));
    return t;
}

bool token_is(span text, token t, const char *word) {
    if (t.kind != TOKEN_WORD && t.kind != TOKEN_SYMBOL) return false;
    const char *have = text.data + t.offset;
    bool has_choices = ascii_is_letter(word[0]);
    for (;; word++) {
        size_t i = 0;
        while (i < t.size && word[i] && ascii_upper((unsigned char)have[i]) == (unsigned char)word[i]) i++;
        word += i;
        if (i == t.size && (!*word || *word == ' ' || (has_choices && *word == '|'))) return true;
        while (*word > ' ' && *word != '|') word++;
        if (!has_choices || *word != '|') return false;
    }
}

span token_unquote(span text, token t, arena *a) {
    text.size = token_end(t);
    size_t i = t.offset + (ascii_upper(byte_at(text, t.offset)) == 'N');
    if (ascii_upper(byte_at(text, i)) == 'Q') {
        span inside = {text.data + i + 3, text.size - i - 5};
        return (span){arena_copy(a, inside), inside.size};
    }
    char *value = arena_alloc(a, t.size);
    if (!value) return (span){0};
    bool pasted = typographic_at(text, i);
    char quote = read_char(text, &i, pasted);
    for (size_t size = 0;; size++) {
        value[size] = read_char(text, &i, pasted);
        if (value[size] != quote) continue;
        if (i == text.size) {
            value[size] = 0;
            return (span){value, size};
        }
        read_char(text, &i, pasted);
    }
}

const char *token_name(span text, token t, arena *a) {
    bool in_quotes = t.kind == TOKEN_QUOTED;
    span name = in_quotes ? token_unquote(text, t, a) : token_text(text, t);
    return name.data ? name_stored(name, in_quotes, a) : NULL;
}
