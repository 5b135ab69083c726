#include "column/terms.h"

#include "column/print.h"
#include "column/unicode.h"

#include <ctype.h>
#include <stdlib.h>

static const char SPACES[] = " \t\r\n", STOPS[] = "(),\"";

typedef struct {
    const char *text, *at;
    arena *arena;
} scanner;

static bool accept(scanner *s, char mark) {
    s->at += strspn(s->at, SPACES);
    return *s->at == mark ? s->at++, true : false;
}

static calve_status expected(const scanner *s, const char *what, calve_error *err) {
    return error_set(err, CALVE_EUSAGE, "expected %s at character %zu of %s", what, (size_t)(s->at - s->text) + 1,
                     error_quote(span_of(s->text)).text);
}

static calve_status read_name(scanner *s, char **name, bool *in_quotes, calve_error *err) {
    size_t size = 0;
    *in_quotes = accept(s, '"');
    TRY_ALLOC(*name = arena_strdup(s->arena, s->at));
    if (*in_quotes) {
        for (; *s->at != '"' || *++s->at == '"'; s->at++) {
            if (!*s->at) return expected(s, "a closing quote", err);
            (*name)[size++] = *s->at;
        }
    } else {
        size = strcspn(s->at, STOPS);
        s->at += size;
        while (size && strchr(SPACES, (*name)[size - 1])) size--;
    }
    (*name)[size] = '\0';
    return size ? CALVE_OK : expected(s, "a column name", err);
}

static calve_status read_arguments(scanner *s, term *t, calve_error *err) {
    do {
        char *name, *end;
        bool in_quotes;
        TRY(read_name(s, &name, &in_quotes, err));
        long long number = strtoll(name, &end, 10);
        if (!in_quotes && !*end && t->number < 0) {
            t->number = MAX(number, 0);
        } else if (!t->column) {
            t->column = name;
        } else {
            return expected(s, "one column and at most one number", err);
        }
    } while (accept(s, ','));
    if (!t->column) return expected(s, "a column name", err);
    return accept(s, ')') ? CALVE_OK : expected(s, "a closing bracket", err);
}

calve_status terms_parse(const char *text, arena *a, term **terms, size_t *count, calve_error *err) {
    scanner s = {text, text, a};
    *terms = NULL;
    *count = 0;
    do {
        char *name;
        bool in_quotes;
        TRY(read_name(&s, &name, &in_quotes, err));
        term *t = ARENA_PUSH(a, *terms, *count);
        TRY_ALLOC(t);
        t->number = -1;
        if (in_quotes || !accept(&s, '(')) {
            t->column = name;
            continue;
        }
        for (char *c = name; *c; c++) *c = (char)tolower((unsigned char)*c);
        t->function = name;
        TRY(read_arguments(&s, t, err));
    } while (accept(&s, ','));
    return *s.at ? expected(&s, "a comma", err) : CALVE_OK;
}

calve_status terms_find_column(const schema *columns, const char *name, size_t *index, calve_error *err) {
    int found = schema_find(columns, name);
    if (found >= 0) return *index = (size_t)found, CALVE_OK;
    SCOPED(buffer_free) buffer names = {0};
    terms_print_columns(columns, &names);
    return error_set(err, CALVE_EUSAGE, "there is no column %s; the columns are %.*s", error_quote(span_of(name)).text,
                     SPAN_ARGS(buffer_span(&names)));
}

void terms_print_name(const char *name, buffer *out) {
    bool plain = *name && !isdigit((unsigned char)*name);
    for (const char *c = name; *c; c++) plain &= isalnum((unsigned char)*c) || *c == '_' || *c & 0x80;
    plain ? buffer_text(out, name) : print_quoted(span_of(name), '"', out);
}

void terms_print_columns(const schema *columns, buffer *out) {
    for (size_t i = 0; i < columns->count; i++) {
        if (i) buffer_text(out, ", ");
        terms_print_name(columns->fields[i].name, out);
    }
}

const char *name_stored(span name, bool in_quotes, arena *a) {
    char *copy = arena_copy(a, name);
    if (copy && !(in_quotes && unicode_has_case(copy, LOWER_CASE))) unicode_set_case(copy, LOWER_CASE);
    return copy;
}

const char *name_shown(const char *name, arena *a) {
    char *copy = arena_strdup(a, name);
    if (copy && !unicode_has_case(copy, UPPER_CASE)) unicode_set_case(copy, UPPER_CASE);
    return copy;
}
