#include "sql/command.h"

#include <ctype.h>
#include <strings.h>

#include "sql/grammar.h"

/* A command being read. Paths and values are not SQL tokens, so most commands are read as words between spaces. */
typedef struct {
    const sql_source *source;
    span text;
    size_t offset;
    script_settings *settings;
    arena *arena;
    calve_error *err;
    script_command *out;
} line;

struct command_form {
    const char *name; /* the capitals are its shortest form: "EXECute" */
    enum { TO_LINE_END, TO_SEMICOLON, TO_CALL_END } extent;
    calve_status (*read_words)(line *l);
    calve_status (*read_tokens)(parser *p, script_command *out);
    const char *refusal;
};

static bool abbreviates(span word, const char *name) {
    size_t shortest = strcspn(name, "abcdefghijklmnopqrstuvwxyz");
    return word.size >= shortest && word.size <= strlen(name) && strncasecmp(word.data, name, word.size) == 0;
}

static bool is_short_for(const char *word, const char *name) { return word && abbreviates(span_of(word), name); }

static sql_place rest_of(line *l) {
    for (size_t size; (size = token_space_size(l->text, l->offset));) l->offset += size;
    size_t end = l->text.size;
    while (end > l->offset && isspace((unsigned char)l->text.data[end - 1])) end--;
    return (sql_place){l->source, (uint32_t)l->offset, (uint32_t)(end - l->offset)};
}

/* The next word without its quotes, or NULL at the end. */
static calve_status next_word(line *l, const char **out) {
    sql_place rest = rest_of(l);
    *out = NULL;
    if (rest.size == 0) return CALVE_OK;
    token t = token_next(l->text, l->offset);
    if (t.kind == TOKEN_STRING || t.kind == TOKEN_QUOTED) {
        l->offset = token_end(t);
        NEED(l, *out = token_unquote(l->text, t, l->arena).data);
        return CALVE_OK;
    }
    while (l->offset < l->text.size && !token_space_size(l->text, l->offset)) l->offset++;
    NEED(l, *out = arena_copy(l->arena, (span){l->text.data + rest.offset, l->offset - rest.offset}));
    return CALVE_OK;
}

static calve_status need_word(line *l, const char *what, const char **out) {
    TRY(next_word(l, out));
    return *out ? CALVE_OK : sql_error(rest_of(l), 0, l->err, "expected %s", what);
}

static calve_status need_end(line *l) {
    return rest_of(l).size ? sql_error(rest_of(l), 0, l->err, "expected the end of the command") : CALVE_OK;
}

static calve_status next_variable(line *l, const char **out) {
    token t = token_next(l->text, l->offset);
    if (token_is(l->text, t, ":")) t = token_next(l->text, token_end(t));
    if (t.kind != TOKEN_WORD && t.kind != TOKEN_NUMBER) return sql_error(rest_of(l), 0, l->err, "expected a variable");
    l->offset = token_end(t);
    NEED(l, *out = token_name(l->text, t, l->arena));
    return CALVE_OK;
}

static calve_status read_variables(line *l) {
    while (rest_of(l).size) {
        const char **name;
        PUSH(l, l->out->arguments, name);
        TRY(next_variable(l, name));
    }
    return CALVE_OK;
}

static calve_status read_undefine(line *l) {
    l->out->kind = COMMAND_UNDEFINE;
    return read_variables(l);
}

static calve_status read_print(line *l) {
    l->out->kind = COMMAND_PRINT;
    return read_variables(l);
}

static calve_status read_define(line *l) {
    l->out->kind = COMMAND_DEFINE;
    if (rest_of(l).size) TRY(next_variable(l, &l->out->name));
    if (rest_of(l).size == 0) return CALVE_OK;
    if (l->text.data[l->offset] != '=') return sql_error(rest_of(l), 0, l->err, "expected \"=\"");
    l->offset++;
    TRY(need_word(l, "a value", &l->out->text));
    return rest_of(l).size ? sql_error(rest_of(l), 0, l->err, "a value with spaces needs quotes") : CALVE_OK;
}

static calve_status read_accept(line *l) {
    l->out->kind = COMMAND_ACCEPT;
    TRY(next_variable(l, &l->out->name));
    while (rest_of(l).size) {
        const char *word;
        TRY(next_word(l, &word));
        if (is_short_for(word, "DEFault")) TRY(need_word(l, "a value", &l->out->text));
        if (is_short_for(word, "PROmpt")) TRY(need_word(l, "a prompt", &l->out->prompt));
    }
    return CALVE_OK;
}

static calve_status read_column(line *l) {
    TRY(next_word(l, &l->out->text));
    while (rest_of(l).size) {
        const char *word;
        TRY(next_word(l, &word));
        if (!is_short_for(word, "NEW_Value") && !is_short_for(word, "OLD_Value")) continue;
        l->out->kind = COMMAND_NEW_VALUE;
        return next_variable(l, &l->out->name);
    }
    return CALVE_OK;
}

static calve_status read_run(line *l) {
    l->out->kind = COMMAND_RUN;
    l->out->beside_script = l->text.size > 1 && memcmp(l->text.data, "@@", 2) == 0;
    l->offset += l->out->beside_script;
    TRY(need_word(l, "the path of a script", &l->out->text));
    while (rest_of(l).size) {
        const char **argument;
        PUSH(l, l->out->arguments, argument);
        TRY(next_word(l, argument));
    }
    return CALVE_OK;
}

static calve_status read_prompt(line *l) {
    l->out->kind = COMMAND_PROMPT;
    span text = sql_text(rest_of(l));
    text.size -= text.size && text.data[text.size - 1] == ';';
    NEED(l, l->out->text = arena_copy(l->arena, text));
    return CALVE_OK;
}

static calve_status read_spool(line *l) {
    const char *path, *mode;
    l->out->kind = COMMAND_SPOOL;
    TRY(need_word(l, "a path or OFF", &path));
    l->out->text = is_short_for(path, "OFF") || is_short_for(path, "OUT") ? NULL : path;
    sql_place at = rest_of(l);
    TRY(next_word(l, &mode));
    l->out->append = is_short_for(mode, "APPend");
    if (mode && !l->out->append && !is_short_for(mode, "REPlace"))
        return sql_error(at, 0, l->err, "expected APPEND or REPLACE");
    return need_end(l);
}

static calve_status read_show(line *l) {
    l->out->kind = COMMAND_SHOW;
    TRY(next_variable(l, &l->out->name));
    if (is_short_for(l->out->name, "ERRors")) l->out->name = "errors";
    return CALVE_OK;
}

/* The options of SET that the caller hears of. */
static const struct {
    const char *form, *name;
} SWITCHES[] = {
    {"SERVEROUTput", "serveroutput"}, {"AUTOcommit", "autocommit"}, {"EXITCommit", "exitcommit"}, {"ECHO", "echo"},
    {"FEEDback", "feedback"},         {"HEAding", "heading"},       {"TERMout", "termout"},       {"TIMIng", "timing"}};

/* Options that only shape SQL*Plus's display or tune its client. Each is followed by one value. */
static const char *const DISPLAY_OPTIONS[] = {
    "APPInfo",   "ARRAYsize", "AUTOPrint", "COLSEP", "COPYCommit",    "EMBedded", "ENCODING",  "FLUsh",
    "HEADSep",   "LINesize",  "LOBOFfset", "LONG",   "LONGChunksize", "NEWPage",  "NULL",      "NUMFormat",
    "NUMwidth",  "PAGESize",  "PAUse",     "RECSEP", "RECSEPCHAR",    "SHOWmode", "SPAce",     "SQLBLanklines",
    "SQLNumber", "SQLPrompt", "SQLPREfix", "TAB",    "TIme",          "TRIMout",  "TRIMSpool", "UNDerline",
    "VERify",    "WRAp",      "SIZe",      "FORmat", "SQLFORMAT",     "PAGes",    "DOCument"};

static calve_status set_character(line *l, sql_place at, const char *value, char usual, char *out) {
    if (is_short_for(value, "ON") || is_short_for(value, "OFF")) {
        *out = is_short_for(value, "ON") ? usual : 0;
        return CALVE_OK;
    }
    *out = value[0];
    if (ispunct((unsigned char)value[0]) && !value[1]) return CALVE_OK;
    *out = 0;
    return sql_error(at, 0, l->err, "expected ON, OFF or one punctuation character");
}

static calve_status set_switch(line *l, sql_place at, const char *name, const char *value) {
    script_switch *s;
    PUSH(l, l->out->switches, s);
    l->out->kind = COMMAND_SET;
    s->name = name;
    s->on = !is_short_for(value, "OFF") && strcmp(value, "0") != 0;
    bool is_count = strcmp(name, "feedback") == 0 && isdigit((unsigned char)value[0]);
    if (!s->on || is_count || is_short_for(value, "ON") || is_short_for(value, "IMMediate")) return CALVE_OK;
    return sql_error(at, 0, l->err, "expected ON or OFF");
}

static calve_status set_option(line *l) {
    const char *option, *value;
    sql_place option_at = rest_of(l);
    TRY(need_word(l, "an option", &option));
    sql_place at = rest_of(l);
    TRY(next_word(l, &value));
    for (size_t i = 0; i < COUNT_OF(DISPLAY_OPTIONS); i++)
        if (is_short_for(option, DISPLAY_OPTIONS[i])) return CALVE_OK;
    if (!value) return sql_error(at, 0, l->err, "expected a value");
    if (is_short_for(option, "AUTOTrace") || is_short_for(option, "MARKup")) { /* display too, with several values */
        l->offset = l->text.size;
        return CALVE_OK;
    }
    for (size_t i = 0; i < COUNT_OF(SWITCHES); i++)
        if (is_short_for(option, SWITCHES[i].form)) return set_switch(l, at, SWITCHES[i].name, value);
    if (is_short_for(option, "ESCape")) return set_character(l, at, value, '\\', &l->settings->escape);
    if (is_short_for(option, "DEFine") || is_short_for(option, "SCAN")) {
        l->settings->define_off = is_short_for(value, "OFF");
        return set_character(l, at, value, '&', &l->settings->define);
    }
    bool is_usual = (is_short_for(option, "CONcat") && (is_short_for(value, "ON") || is_short_for(value, "."))) ||
                    (is_short_for(option, "SQLTerminator") && (is_short_for(value, "ON") || is_short_for(value, ";")));
    return is_usual ? CALVE_OK
                    : sql_error(option_at, 3001, l->err, "SET %s is not supported", error_quote(span_of(option)).text);
}

static calve_status read_set(line *l) {
    do TRY(set_option(l));
    while (rest_of(l).size);
    return CALVE_OK;
}

static calve_status read_exit_status(parser *p, script_exit *e) {
    sql_name variable;
    int64_t status;
    if (take(p, "SQL . SQLCODE") || take(p, "OSCODE")) {
        e->status_from = EXIT_WITH_ERROR_CODE;
    } else if (next_is(p, "SUCCESS|FAILURE|WARNING")) {
        e->status = next_is(p, "FAILURE") ? 1 : next_is(p, "WARNING") ? 2 : 0;
        p->next++;
    } else if (next_is(p, "n") || next_is(p, "- n")) {
        bool negative = take(p, "-");
        TRY(parser_integer(p, "an exit status", &status));
        e->status = (uint8_t)(negative ? -status : status);
        e->status += status && !e->status; /* 256 is still a failure */
    } else if (next_is(p, ": x") || (next_is(p, "x") && !next_is(p, "COMMIT|ROLLBACK"))) {
        e->status_from = take(p, ":") ? EXIT_WITH_BIND : EXIT_WITH_DEFINE;
        TRY(parser_word(p, "a variable", &variable));
        e->variable = variable.text;
    }
    return CALVE_OK;
}

static calve_status read_ending(parser *p, script_exit *e) {
    size_t start = p->next;
    if (e->leaves) TRY(read_exit_status(p, e));
    e->status_said = p->next > start;
    e->pending = take(p, "COMMIT")               ? PENDING_COMMIT
                 : take(p, "ROLLBACK")           ? PENDING_ROLLBACK
                 : !e->leaves && take(p, "NONE") ? PENDING_KEEP
                                                 : PENDING_UNSAID;
    return CALVE_OK;
}

static calve_status read_exit(parser *p, script_command *out) {
    out->kind = COMMAND_EXIT;
    out->exit.leaves = true;
    return read_ending(p, &out->exit);
}

static calve_status read_whenever(parser *p, script_command *out) {
    out->kind = COMMAND_WHENEVER;
    out->os_error = next_is(p, "OSERROR");
    TRY(expect(p, "SQLERROR|OSERROR"));
    out->exit.leaves = next_is(p, "EXIT");
    TRY(expect(p, "EXIT|CONTINUE"));
    return read_ending(p, &out->exit);
}

static calve_status read_variable(parser *p, script_command *out) {
    sql_name name;
    out->kind = COMMAND_VARIABLE;
    TRY(parser_word(p, "a variable", &name));
    out->name = name.text;
    if (next_is(p, "REFCURSOR")) return unsupported(p, place_here(p), "cursor variables (REFCURSOR) are not supported");
    TRY(parse_type(p, &out->type));
    return parse_expr_after(p, "=", &out->value);
}

static calve_status read_describe(parser *p, script_command *out) {
    out->kind = COMMAND_DESCRIBE;
    return parse_object(p, "a table name", &out->object);
}

/* All that is left of disconnecting is its commit. */
static calve_status read_disconnect(parser *p, script_command *out) {
    out->kind = COMMAND_STATEMENT;
    NEW(p, out->statement);
    *out->statement = (sql_statement){.at = out->at, .kind = STMT_COMMIT};
    return CALVE_OK;
}

/* People also write EXECUTE IMMEDIATE alone, where SQL*Plus wants EXEC before it. */
static calve_status read_exec(parser *p, script_command *out) {
    out->kind = COMMAND_STATEMENT;
    if (parser_match(p, 0, "IMMEDIATE s") && token_is(p->text, p->tokens[0], "EXECUTE")) p->next = 0;
    return parse_exec(p, &out->statement);
}

#define NO_PROGRAMS "a script cannot start a program; compressed files are read directly"

static const command_form FORMS[] = {
    {"@", TO_SEMICOLON, .read_words = read_run},
    {"STArt", TO_SEMICOLON, .read_words = read_run},
    {"ACCept", TO_SEMICOLON, .read_words = read_accept},
    {"COLumn", TO_SEMICOLON, .read_words = read_column},
    {"DEFine", TO_SEMICOLON, .read_words = read_define},
    {"UNDEFine", TO_SEMICOLON, .read_words = read_undefine},
    {"PRInt", TO_SEMICOLON, .read_words = read_print},
    {"PROmpt", TO_LINE_END, .read_words = read_prompt},
    {"PAUse", TO_LINE_END, .read_words = read_prompt},
    {"SET", TO_SEMICOLON, .read_words = read_set},
    {"SHOw", TO_SEMICOLON, .read_words = read_show},
    {"SPOol", TO_SEMICOLON, .read_words = read_spool},
    {"DESCribe", TO_SEMICOLON, .read_tokens = read_describe},
    {"EXECute", TO_CALL_END, .read_tokens = read_exec},
    {"EXIT", TO_SEMICOLON, .read_tokens = read_exit},
    {"QUIT", TO_SEMICOLON, .read_tokens = read_exit},
    {"VARiable", TO_SEMICOLON, .read_tokens = read_variable},
    {"WHENEVER", TO_SEMICOLON, .read_tokens = read_whenever},
    {"REMark", .extent = TO_LINE_END},
    {"#", .extent = TO_LINE_END},
    {"BREak", .extent = TO_SEMICOLON},
    {"BTItle", .extent = TO_SEMICOLON},
    {"CLear", .extent = TO_SEMICOLON},
    {"COMPute", .extent = TO_SEMICOLON},
    {"REPFooter", .extent = TO_SEMICOLON},
    {"REPHeader", .extent = TO_SEMICOLON},
    {"TIMIng", .extent = TO_SEMICOLON},
    {"TTItle", .extent = TO_SEMICOLON},
    {"DISConnect", TO_SEMICOLON, .read_tokens = read_disconnect},
    {"CONNect", TO_LINE_END, .refusal = "CONNECT is not supported; use ALTER SESSION SET CURRENT_SCHEMA"},
    {"COPY", TO_SEMICOLON, .refusal = "COPY is not supported; use INSERT ... SELECT or DBMS_CLOUD.COPY_DATA"},
    {"LOAD", TO_SEMICOLON, .refusal = "LOAD is not supported; use an external table or DBMS_CLOUD.COPY_DATA"},
    {"HOst", TO_LINE_END, .refusal = NO_PROGRAMS},
    {"EDit", TO_LINE_END, .refusal = NO_PROGRAMS},
    {"!", TO_LINE_END, .refusal = NO_PROGRAMS},
    {"$", TO_LINE_END, .refusal = NO_PROGRAMS},
};

const command_form *command_find(span text) {
    token first = token_next(text, 0);
    if (token_is(text, first, "SET") &&
        token_is(text, token_next(text, token_end(first)), "TRANSACTION|ROLE|CONSTRAINT|CONSTRAINTS"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(FORMS); i++)
        if (ascii_upper((unsigned char)text.data[0]) == FORMS[i].name[0] &&
            abbreviates(token_text(text, first), FORMS[i].name))
            return &FORMS[i];
    return NULL;
}

bool command_reads_text(const command_form *form) { return form->read_words || form->read_tokens; }

static size_t line_end(span text, size_t offset) {
    const char *end = memchr(text.data + offset, '\n', text.size - offset);
    return end ? (size_t)(end - text.data) : text.size;
}

bool command_continues_at(span text, size_t offset) {
    if (text.data[offset] != '-' || (offset > 0 && text.data[offset - 1] == '-')) return false;
    size_t i = offset + 1;
    while (i < text.size && text.data[i] != '\n' && isspace((unsigned char)text.data[i])) i++;
    return i < text.size && text.data[i] == '\n';
}

/* Up to a semicolon or a comment outside quotes, or to the end of a line that has no hyphen to continue it. */
static size_t size_to_semicolon(span text) {
    char quote = 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        bool at_comment =
            c == ' ' && i + 2 < text.size && (!memcmp(text.data + i, " --", 3) || !memcmp(text.data + i, " /*", 3));
        if (c == '\n' || (!quote && (c == ';' || at_comment))) return i;
        if (command_continues_at(text, i)) i = line_end(text, i);
        if (c == '\'' || c == '"') quote = !quote ? c : quote == c ? 0 : quote;
    }
    return SIZE_MAX;
}

/* EXEC takes its line, and further lines while a parenthesis is open. After a semicolon, a further call on the line
 * is still part of it, and a statement or command is not. */
static size_t size_to_call_end(span text) {
    token t = token_next(text, 0);
    bool compound = token_is(text, token_next(text, token_end(t)), "BEGIN|DECLARE|FOR|IF|WHILE|LOOP|CASE");
    for (ptrdiff_t open = 0;;) {
        token next = token_next_code(text, token_end(t));
        bool line_ends = memchr(text.data + token_end(t), '\n', next.offset - token_end(t));
        bool goes_on = command_continues_at(text, t.offset) || (open > 0 && !token_is(text, t, ";"));
        if (line_ends && !goes_on) return token_end(t);
        if (next.kind == TOKEN_END || next.kind == TOKEN_UNCLOSED) return SIZE_MAX;
        if (!compound && token_is(text, t, ";") &&
            (command_find((span){text.data + next.offset, text.size - next.offset}) ||
             token_is(text, next,
                      "SELECT|WITH|INSERT|UPDATE|DELETE|MERGE|CREATE|ALTER|DROP|TRUNCATE|BEGIN|DECLARE|CALL|EXPLAIN")))
            return token_end(t);
        t = next;
        open += token_is(text, t, "(") - token_is(text, t, ")");
    }
}

size_t command_size(const command_form *form, span text) {
    return form->extent == TO_LINE_END    ? line_end(text, 0)
           : form->extent == TO_SEMICOLON ? size_to_semicolon(text)
                                          : size_to_call_end(text);
}

calve_status command_parse(const command_form *form, sql_source *source, script_settings *settings, arena *a,
                           script_command *out, calve_error *err) {
    size_t name_size = token_end(token_next(source->text, 0));
    if (!command_reads_text(form)) source->text.size = name_size;
    out->at = (sql_place){source, 0, (uint32_t)source->text.size};
    if (form->refusal) return sql_error(out->at, 3001, err, "%s", form->refusal);
    if (form->read_words) return form->read_words(&(line){source, source->text, name_size, settings, a, err, out});
    if (!form->read_tokens) return CALVE_OK;
    SCOPED(parser_close) parser p;
    TRY(parser_open(&p, out->at, a, err));
    p.next = 1;
    TRY(form->read_tokens(&p, out));
    return expect_end(&p);
}
