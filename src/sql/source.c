#include "sql/source.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "column/utf8.h"

/* How many bytes of a long line are shown on each side of the caret, and how many of the message. */
enum { SHOWN_BEFORE = 100, SHOWN_AFTER = 60, MESSAGE_BYTES = 560, NAME_BYTES = 140 };

sql_position sql_position_of(sql_place at) {
    sql_position position = {MAX(at.source->line, 1), MAX(at.source->column, 1)};
    for (size_t i = 0; i < at.offset; i++) {
        char c = at.source->text.data[i];
        if (c == '\n')
            position = (sql_position){position.line + 1, 1};
        else
            position.column += !utf8_continues(c);
    }
    return position;
}

static bool has_word_at(span text, size_t i, const char *word) {
    return tolower((unsigned char)text.data[i]) == word[0] && text.size - i >= strlen(word) &&
           strncasecmp(text.data + i, word, strlen(word)) == 0;
}

bool sql_may_hold_secret(span text) {
    static const char *const signs[] = {"_credential", "password",   "identified", "secret", "private_key",
                                        "token",       "access_key", "passwd",     "pwd",    "://"};
    for (size_t i = 0; i < text.size; i++)
        for (size_t k = 0; k < COUNT_OF(signs); k++)
            if (has_word_at(text, i, signs[k])) return true;
    return false;
}

/* Where a secret could begin on the line. This does not rely on the quotes being balanced: that may be the error. */
static size_t first_to_hide(span text, size_t line_start, size_t end) {
    if (!sql_may_hold_secret(text)) return end;
    for (size_t i = line_start; i < end; i++) {
        char c = text.data[i];
        if (c == '\'' || c == '"' || c == '\xE2' || has_word_at(text, i, "identified") || has_word_at(text, i, "://"))
            return i;
    }
    return end;
}

typedef struct {
    char text[SHOWN_BEFORE + SHOWN_AFTER + 16];
    int caret;
} excerpt;

static excerpt excerpt_of(sql_place at) {
    span text = at.source->text;
    size_t line_start = at.offset, end = at.offset;
    while (line_start > 0 && text.data[line_start - 1] != '\n') line_start--;
    while (end < text.size && end < at.offset + SHOWN_AFTER && text.data[end] != '\n' && text.data[end] != '\r') end++;
    size_t start = at.offset - MIN(at.offset - line_start, SHOWN_BEFORE);
    while (start < at.offset && utf8_continues(text.data[start])) start++;
    size_t hidden = first_to_hide(text, line_start, end);

    excerpt e = {0};
    char *to = start > line_start ? stpcpy(e.text, "...") : e.text;
    e.caret = (int)(to - e.text);
    size_t i = start;
    for (size_t size; i < end; i += size) {
        for (size = 1; size < 4 && i + size < text.size && utf8_continues(text.data[i + size]);) size++;
        unsigned char c = (unsigned char)text.data[i];
        if (c <= ' ' || c == 0x7F)
            *to++ = ' ';
        else if (i >= hidden && !strchr("'\"(),;=>", c))
            *to++ = '*';
        else if (!utf8_valid((span){text.data + i, size}))
            *to++ = '?';
        else
            to = mempcpy(to, text.data + i, size);
        e.caret += i < at.offset;
    }
    if (i < text.size && text.data[i] != '\n' && text.data[i] != '\r') strcpy(to, "...");
    return e;
}

calve_status sql_error_locate(sql_place at, calve_error *err) {
    if (!at.source) return err->code;
    char message[MESSAGE_BYTES];
    snprintf(message, sizeof message, "%.*s", MESSAGE_BYTES - 1, err->text);
    const char *name = at.source->name ? at.source->name : "";
    name += strlen(name) - MIN(strlen(name), NAME_BYTES);
    sql_position position = sql_position_of(at);
    excerpt e = excerpt_of(at);
    int number = err->number;
    error_fill(err, err->code, "%s%sline %u, column %u: %s\n  %s\n  %*s^", name, *name ? " " : "", position.line,
               position.column, message, e.text, e.caret, "");
    err->number = number;
    return err->code;
}

/* Where the line with the caret begins, or NULL. */
static const char *caret_line(const char *text) {
    const char *line = strstr(text, "\n  ");
    while (line && line[1 + strspn(line + 1, " ")] != '^') line = strstr(line + 1, "\n  ");
    return line;
}

span sql_error_message(const calve_error *err) {
    const char *place = strstr(err->text, ", column "), *start = place ? strstr(place, ": ") : NULL;
    const char *caret = start ? caret_line(start) : NULL;
    const char *end = caret ? memrchr(start, '\n', (size_t)(caret - start)) : NULL;
    return end ? (span){start + 2, (size_t)(end - start - 2)} : span_of(err->text);
}

bool sql_error_has_place(const calve_error *err) { return sql_error_message(err).data != err->text; }

void sql_error_fill(sql_place at, int number, calve_error *err, const char *format, ...) {
    char message[MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    error_fill(err, CALVE_ESQL, "%s", message);
    err->number = number;
    sql_error_locate(at, err);
}
