#include "sql/script.h"

#include <ctype.h>
#include <stdlib.h>

#include "sql/command.h"
#include "sql/split.h"

struct script {
    const char *name;
    script_settings *settings;
    buffer text;
    size_t start;          /* of what has not been returned */
    size_t whole;          /* where the whole lines end */
    sql_position position; /* of `start` */
    bool ended;
    splitter splitter; /* of the statement at `start` */
    buffer substituted;
};

script *script_new(const char *name, script_settings *settings) {
    script *s = malloc(sizeof *s);
    if (s) *s = (script){.name = name, .settings = settings, .position = {1, 1}};
    return s;
}

void script_free(script *s) {
    if (!s) return;
    buffer_free(&s->text);
    buffer_free(&s->substituted);
    free(s);
}

calve_status script_feed(script *s, span text, calve_error *err) {
    if (s->start > s->text.size / 2) {
        memmove(s->text.data, s->text.data + s->start, s->text.size - s->start);
        s->text.size -= s->start;
        s->whole -= s->start;
        s->start = 0;
    }
    if (s->text.size - s->start + text.size > 2 * GIB)
        return error_set(err, CALVE_ESQL, "more than 2 GiB of a script is waiting to be read");
    buffer_append(&s->text, text.data, text.size);
    TRY_ALLOC(!s->text.failed);
    const char *newline = text.size ? memrchr(text.data, '\n', text.size) : NULL;
    if (newline) s->whole = s->text.size - text.size + (size_t)(newline - text.data) + 1;
    return CALVE_OK;
}

void script_end(script *s) {
    s->ended = true;
    s->whole = s->text.size;
}

static span unread(const script *s) { return (span){buffer_span(&s->text).data + s->start, s->whole - s->start}; }

static void consume(script *s, size_t size) {
    sql_source source = {.text = unread(s), .line = s->position.line, .column = s->position.column};
    s->position = sql_position_of((sql_place){&source, (uint32_t)size, 0});
    s->start += size;
    if (size) s->splitter = (splitter){0};
}

bool script_is_midway(const script *s) { return s->start < s->text.size; }

void script_discard(script *s) {
    s->whole = s->text.size;
    consume(s, unread(s).size);
}

/* Passes over space, comments, and semicolons and slashes that end nothing. False if no more than that is left. */
static bool find_start(script *s) {
    span text = unread(s);
    size_t marks = text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0 && s->position.column == 1 ? 3 : 0;
    s->start += marks; /* a byte-order mark takes no column */
    text = unread(s);
    token t = token_next_code(text, 0);
    while (token_is(text, t, ";") || token_is(text, t, "/")) t = token_next_code(text, token_end(t));
    consume(s, t.offset);
    return t.kind != TOKEN_END;
}

/* Appends the value of the variable whose mark is at *i, and moves past its name. */
static calve_status substitute_one(script *s, const sql_source *raw, size_t end, size_t *i, calve_error *err) {
    const char *text = raw->text.data;
    size_t mark = *i, at = mark + 1 + (mark + 1 < end && text[mark + 1] == text[mark]), size = 0;
    char name[SQL_MAX_NAME_BYTES + 1];
    for (; at < end && size < SQL_MAX_NAME_BYTES && (isalnum((unsigned char)text[at]) || text[at] == '_'); at++)
        name[size++] = (char)tolower((unsigned char)text[at]);
    name[size] = 0;
    if (size == 0) {
        buffer_byte(&s->substituted, (uint8_t)text[(*i)++]);
        return CALVE_OK;
    }
    s->settings->doubled = text[mark + 1] == text[mark];
    const char *value = s->settings->lookup(s->settings->context, name);
    if (!value) {
        sql_place place = {raw, (uint32_t)mark, (uint32_t)(at - mark)};
        return sql_error(place, 0, err,
                         "this variable has no value; give --define %s=VALUE, or SET DEFINE OFF if %c is plain text",
                         name, text[mark]);
    }
    buffer_text(&s->substituted, value);
    *i = at + (at < end && text[at] == '.');
    return CALVE_OK;
}

static calve_status substitute_range(script *s, const sql_source *raw, size_t i, size_t end, calve_error *err) {
    const char *text = raw->text.data;
    char mark = s->settings->define ? s->settings->define : '&', escape = s->settings->escape;
    while (i < end) {
        bool escaped = escape && text[i] == escape && i + 1 < end && (text[i + 1] == mark || text[i + 1] == escape);
        if (!escaped && text[i] == mark && !s->settings->define_off) {
            TRY(substitute_one(s, raw, end, &i, err));
        } else {
            buffer_byte(&s->substituted, (uint8_t)text[i + escaped]);
            i += 1 + escaped;
        }
    }
    return CALVE_OK;
}

static calve_status substitute(script *s, const sql_source *raw, bool is_sql, span *out, calve_error *err) {
    span text = *out = raw->text;
    const script_settings *settings = s->settings;
    bool has_mark = !settings->define_off && memchr(text.data, settings->define ? settings->define : '&', text.size);
    if (!has_mark && !settings->escape) return CALVE_OK;
    buffer_clear(&s->substituted);
    size_t done = 0;
    for (token t = token_next(text, 0); is_sql && t.kind != TOKEN_END; t = token_next(text, token_end(t))) {
        if (t.kind != TOKEN_COMMENT) continue;
        TRY(substitute_range(s, raw, done, t.offset, err));
        buffer_append(&s->substituted, text.data + t.offset, t.size);
        done = token_end(t);
    }
    TRY(substitute_range(s, raw, done, text.size, err));
    TRY_ALLOC(!s->substituted.failed);
    *out = buffer_span(&s->substituted);
    return CALVE_OK;
}

static void join_command_lines(char *copy, span text) {
    for (size_t i = 0; i < text.size; i++)
        if (command_continues_at(text, i)) copy[i] = ' ';
}

static bool may_end_operand(span text, token t) {
    return t.kind == TOKEN_SYMBOL ? token_is(text, t, ")") : !token_is(text, t, "SELECT|VALUES|WHERE|AND|OR|THEN|ELSE");
}

static bool may_begin_operand(span text, token t) {
    if (t.kind == TOKEN_SYMBOL) return memchr("(:+-", text.data[t.offset], 4);
    return !token_is(text, t, "SELECT|VALUES|FROM|WHERE|AND|OR");
}

/* SQL*Plus drops a hyphen that ends a line of SQL too. We keep those that stand between two operands. */
static void join_statement_lines(char *copy, span text) {
    if (!memchr(text.data, '-', text.size) || !memchr(text.data, '\n', text.size)) return;
    token before = {0};
    for (token t = token_next(text, 0), after; t.kind != TOKEN_END; before = t, t = after) {
        after = token_next_code(text, token_end(t));
        if (!command_continues_at(text, t.offset)) continue;
        if (!may_end_operand(text, before) || !may_begin_operand(text, after)) copy[t.offset] = ' ';
    }
}

/* Moves the next `size` bytes to a source in the arena. `form` is NULL for a statement. */
static calve_status take_source(script *s, size_t size, const command_form *form, arena *a, sql_source **out,
                                calve_error *err) {
    sql_source raw = {s->name, {unread(s).data, size}, s->position.line, s->position.column};
    bool is_plain_sql = s->splitter.mode == SPLIT_SQL;
    consume(s, size);
    span text = raw.text;
    if (!form || command_reads_text(form)) TRY(substitute(s, &raw, !form, &text, err));
    char *copy = arena_copy(a, text);
    TRY_ALLOC(copy && (*out = ARENA_NEW(a, sql_source, 1)));
    **out = raw;
    (*out)->text = (span){copy, text.size};
    TRY_ALLOC(!s->name || ((*out)->name = arena_strdup(a, s->name)));
    if (form)
        join_command_lines(copy, text);
    else if (is_plain_sql)
        join_statement_lines(copy, text);
    return CALVE_OK;
}

static calve_status read_statement(script *s, split_result split, arena *a, script_command *out, calve_error *err) {
    bool may_be_cut_short = s->splitter.mode == SPLIT_BLOCK && split.how == ENDS_AT_SEMICOLON;
    sql_source *source;
    calve_status status = take_source(s, split.size, NULL, a, &source, err);
    consume(s, split.consumed - split.size);
    if (status == CALVE_OK) status = sql_parse_statement(source, a, &out->statement, err);
    if (status != CALVE_OK) {
        if (may_be_cut_short) consume(s, split_block_remains(unread(s)));
        return status;
    }
    out->kind = COMMAND_STATEMENT;
    out->at = out->statement->at;
    return CALVE_OK;
}

calve_status script_next(script *s, arena *a, script_command *out, calve_error *err) {
    for (;;) {
        *out = (script_command){0};
        if (!find_start(s)) return CALVE_OK;
        span text = unread(s);
        const command_form *form = command_find(text);
        if (!form) {
            split_result split = split_statement(&s->splitter, text);
            return split.how == ENDS_LATER && !s->ended ? CALVE_OK : read_statement(s, split, a, out, err);
        }
        size_t size = command_size(form, text);
        if (size == SIZE_MAX && !s->ended) return CALVE_OK;
        sql_source *source;
        TRY(take_source(s, MIN(size, text.size), form, a, &source, err));
        TRY(command_parse(form, source, s->settings, a, out, err));
        if (out->kind != COMMAND_NONE) return CALVE_OK;
    }
}
