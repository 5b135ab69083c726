/* Dotted names, lists of names, and data types. */
#include "sql/grammar.h"

calve_status parse_path(parser *p, const char *what, sql_names *out) {
    sql_name *part;
    PUSH(p, *out, part);
    TRY(parser_name(p, what, part));
    while (!next_is(p, ". *") && take(p, ".")) {
        PUSH(p, *out, part);
        TRY(parser_word(p, "a name", part));
    }
    return CALVE_OK;
}

calve_status parse_object(parser *p, const char *what, sql_object *out) {
    size_t start = p->next;
    sql_name part;
    if (!next_is_name(p) && !next_is(p, "x .")) return expected(p, 903, what);
    TRY(parser_word(p, what, &part));
    if (take(p, ".")) {
        out->schema = part.text;
        TRY(parser_word(p, what, &part));
    }
    out->name = part.text;
    if (take(p, "@")) {
        TRY(parser_word(p, "a catalog name", &part));
        out->catalog = part.text;
    }
    out->at = place_since(p, start);
    return CALVE_OK;
}

calve_status parse_within_catalog(parser *p, sql_object *table) {
    if (!take(p, "WITHIN")) return CALVE_OK;
    sql_name catalog;
    TRY(expect(p, "CATALOG"));
    TRY(parser_name(p, "a catalog name", &catalog));
    if (table->catalog) return syntax_error(p, catalog.at, 922, "the table already has a catalog");
    table->catalog = catalog.text;
    return CALVE_OK;
}

static bool is_name(const char *text, const char *name) { return name && strcmp(text, name) == 0; }

/* Any other qualifier could be a struct, whose field must not be taken for the column of the same name. */
calve_status parse_column_name(parser *p, sql_name *out) {
    TRY(parser_name(p, "a column name", out));
    sql_name qualifier = {0};
    while (take(p, ".")) {
        qualifier = *out;
        TRY(parser_word(p, "a column name", out));
    }
    if (!qualifier.text || is_name(qualifier.text, p->table) || is_name(qualifier.text, p->alias)) return CALVE_OK;
    return syntax_error(p, qualifier.at, 904,
                        "%s is not this statement's table, and only a whole column can be named here", qualifier.text);
}

calve_status parse_column_names(parser *p, sql_names *out) {
    TRY(expect(p, "("));
    do {
        sql_name *name;
        PUSH(p, *out, name);
        TRY(parse_column_name(p, name));
    } while (take(p, ","));
    return expect(p, ")");
}

/* The <...> of a nested type. */
static calve_status skip_angles(parser *p) {
    for (int open = 1; open > 0;) {
        if (next_kind_is(p, TOKEN_END) || (open == 1 && next_is(p, ">>"))) return expected(p, 902, "\">\"");
        open += next_is(p, "<") - next_is(p, ">") - 2 * next_is(p, ">>");
        p->next++;
    }
    return CALVE_OK;
}

static calve_status skip_type_details(parser *p, sql_names path) {
    static const char *const details[] = {"PRECISION|VARYING", "WITH|WITHOUT TIME ZONE", "WITH LOCAL TIME ZONE", "g",
                                          NULL};
    static const char *const interval_details[] = {"YEAR|MONTH|DAY|SECOND|TO", "g", NULL};
    if (take(p, "<")) return skip_angles(p);
    if (sql_path_is(path, "long")) take(p, "RAW");
    if (sql_path_is(path, "national")) take(p, "CHAR|CHARACTER");
    while (take_any(p, sql_path_is(path, "interval") ? interval_details : details)) {
    }
    if (!next_is(p, "(")) return CALVE_OK;
    return syntax_error(p, place_here(p), 907, "this parenthesis is never closed");
}

/* The tokens since `start`, with one space for each gap, and without the quotes of those before `details`. */
static calve_status spell_type(parser *p, size_t start, size_t details, span *out) {
    buffer_clear(&p->scratch);
    for (size_t i = start; i < p->next; i++) {
        token t = p->tokens[i];
        if (i > start && t.offset > token_end(p->tokens[i - 1])) buffer_byte(&p->scratch, ' ');
        bool unquote = t.kind == TOKEN_QUOTED && i < details;
        span text = unquote ? token_unquote(p->text, t, p->arena) : token_text(p->text, t);
        NEED(p, text.data);
        buffer_append(&p->scratch, text.data, text.size);
    }
    NEED(p, !p->scratch.failed);
    *out = (span){arena_copy(p->arena, buffer_span(&p->scratch)), p->scratch.size};
    NEED(p, out->data);
    return CALVE_OK;
}

calve_status parse_type(parser *p, sql_type *out) {
    static const refusal refusals[] = {
        {"SYS_REFCURSOR", "cursor variables (SYS_REFCURSOR) are not supported"},
        {"REF x", "REF types are not supported"},
        {0},
    };
    size_t start = p->next;
    TRY(refuse_any(p, refusals));
    if (!next_is_name(p)) return expected(p, 902, "a data type");
    TRY(parse_path(p, "a data type", &out->path));
    if (take(p, "%")) {
        out->kind = next_is(p, "TYPE") ? SQL_TYPE_OF : SQL_TYPE_ROW_OF;
        TRY(expect(p, "TYPE|ROWTYPE"));
    } else {
        size_t details = p->next;
        TRY(skip_type_details(p, out->path));
        out->kind = SQL_TYPE_WRITTEN;
        TRY(spell_type(p, start, details, &out->text));
        if (p->next > details) out->path = (sql_names){0};
    }
    out->at = place_since(p, start);
    return CALVE_OK;
}
