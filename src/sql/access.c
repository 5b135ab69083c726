/* access.c: the clauses about records, files and all fields. Oracle fixes their order; here any will do. */
#include "format/csv/records.h"
#include "sql/access_grammar.h"

static const refusal REFUSALS[] = {
    {"PREPROCESSOR",
     "PREPROCESSOR is not supported, since a script never starts a program; gzip and zstd files are read directly"},
    {"VARIABLE", "RECORDS VARIABLE is not supported"},
    {"XMLTAG", "XMLTAG is not supported"},
    {"DATA IS",
     "binary data and byte orders are not supported; name the order in the character set, as in AL16UTF16LE"},
    {"BYTEORDERMARK NOCHECK", "BYTEORDERMARK NOCHECK is not supported"},
    {"LANGUAGE", "the only LANGUAGE that is supported is AMERICAN or ENGLISH"},
    {"TERRITORY", "the only TERRITORY that is supported is AMERICA; set NLS_NUMERIC_CHARACTERS and give date masks"},
    {"ALL FIELDS OVERRIDE", "ALL FIELDS OVERRIDE is not supported; list every field"},
    {0},
};

/* These tune Oracle's reader, or say what holds anyway. */
static const char *const MEANINGLESS[] = {"READSIZE = n",
                                          "READSIZE n",
                                          "DATE_CACHE = n",
                                          "DATE_CACHE n",
                                          "DISABLE_DIRECTORY_LINK_CHECK",
                                          "IO_OPTIONS g",
                                          "DNFS_ENABLE|DNFS_DISABLE",
                                          "DNFS_READBUFFERS n",
                                          "BYTEORDERMARK CHECK",
                                          "LANGUAGE AMERICAN|ENGLISH",
                                          "TERRITORY AMERICA",
                                          "STRING SIZES ARE IN BYTES",
                                          "RECORDS",
                                          NULL};

access_parameters access_defaults(void) { return (access_parameters){.layout.framing.ignores_quotes = true}; }

static calve_status parse_terminator(parser *p, span *out) {
    *out = (span){0};
    return take(p, "DETECTED NEWLINE") || take(p, "NEWLINE") ? CALVE_OK : access_mark(p, out);
}

static calve_status parse_charset(parser *p, access_parameters *out) {
    sql_place at = place_here(p);
    span name = sql_text(at);
    if (access_next_is_string(p)) {
        TRY(access_string(p, "a character set", &name));
    } else if (!take(p, "x")) {
        return expected(p, ACCESS_ERROR, "a character set");
    }
    return access_set_charset(out, name, p->err) == CALVE_OK ? CALVE_OK : sql_error_locate(at, p->err);
}

/* [directory:]'name', or a directory alone. */
static calve_status parse_side_file(parser *p, side_file *out) {
    *out = (side_file){.choice = SIDE_WANTED};
    if (next_is(p, "x :") || !access_next_is_string(p)) {
        sql_name directory;
        TRY(parser_word(p, "a file name in quotes", &directory));
        out->directory = directory.text;
        if (!take(p, ":")) return CALVE_OK;
    }
    sql_place at = place_here(p);
    span name;
    TRY(access_string(p, "a file name in quotes", &name));
    out->name = name.data;
    return access_check_file_name(name.data, p->err) == CALVE_OK ? CALVE_OK : sql_error_locate(at, p->err);
}

static calve_status parse_names(parser *p, access_parameters *out) {
    out->names = take(p, "FIRST FILE") ? NAMES_FIRST_FILE : take(p, "ALL FILES") ? NAMES_ALL_FILES : NAMES_NONE;
    if (!out->names && !take(p, "NONE")) return expected(p, ACCESS_ERROR, "FIRST FILE, ALL FILES or NONE");
    out->ignores_names = take(p, "IGNORE");
    return CALVE_OK;
}

static calve_status parse_record_clause(access_parser *a) {
    static const char *const wanted[] = {"BADFILE", "DISCARDFILE", "LOGFILE"};
    static const char *const unwanted[] = {"NOBADFILE", "NODISCARDFILE", "NOLOGFILE"};
    parser *p = &a->parser;
    access_parameters *out = a->out;
    if (take_any(p, MEANINGLESS)) return CALVE_OK;
    TRY(refuse_any(p, REFUSALS));
    for (size_t i = 0; i < SIDE_COUNT; i++) {
        if (take(p, wanted[i])) return parse_side_file(p, &out->sides[i]);
        if (take(p, unwanted[i])) return out->sides[i].choice = SIDE_UNWANTED, CALVE_OK;
    }
    if (take(p, "DELIMITED BY")) {
        span terminator;
        TRY(parse_terminator(p, &terminator));
        out->layout.framing.fixed_size = 0;
        return access_set_terminator(out, terminator), CALVE_OK;
    }
    if (take(p, "FIXED")) {
        access_set_terminator(out, (span){0});
        return access_size(p, "the size of a record", &out->layout.framing.fixed_size);
    }
    if (take(p, "SKIP")) {
        int64_t count;
        TRY(parser_integer(p, "a number of records", &count));
        return out->skip = (uint64_t)MAX(count, 0), CALVE_OK;
    }
    if (take(p, "ESCAPE")) return out->layout.escape = '\\', CALVE_OK;
    if (take(p, "CHARACTERSET")) return parse_charset(p, out);
    if (take(p, "STRING SIZES ARE IN CHARACTERS")) return out->layout.framing.in_characters = true, CALVE_OK;
    if (take(p, "FIELD NAMES")) return parse_names(p, out);
    if (take(p, "LOAD WHEN")) return access_test(a, &out->layout.load_when);
    return take(p, "COLUMN TRANSFORMS") ? access_transforms(a) : CALVE_OK;
}

static calve_status parse_usual_mask(parser *p, access_parameters *out) {
    bool date = take(p, "DATE");
    if (!date) TRY(expect(p, "TIMESTAMP"));
    bool zoned = !date && (take(p, "WITH TIME ZONE") || take(p, "WITH TIMEZONE") || take(p, "WITH LOCAL TIME ZONE"));
    take(p, "MASK");
    return access_mask(p, date ? &out->date_mask : zoned ? &out->timestamp_tz_mask : &out->timestamp_mask);
}

static calve_status parse_fields_clause(access_parser *a) {
    parser *p = &a->parser;
    record_layout *layout = &a->out->layout;
    if (take(p, "MISSING FIELD VALUES ARE NULL")) return layout->missing_are_null = true, CALVE_OK;
    if (take(p, "REJECT ROWS WITH ALL NULL FIELDS")) return layout->discards_all_null = true, CALVE_OK;
    if (take(p, "DATE_FORMAT")) return parse_usual_mask(p, a->out);
    if (take(p, "NULLIF")) {
        record_test *test;
        NEW(p, test);
        layout->null_if = test;
        return access_comparison(p, test);
    }
    /* Each field starts as a copy of the usual one, so what describes that must come first. */
    if (layout->count) return CALVE_OK;
    if (take(p, "(")) {
        TRY(access_field_list(a));
        return take(p, ")") ? CALVE_OK : expected(p, ACCESS_ERROR, "a clause of a field, \",\" or \")\"");
    }
    if (take(p, "FIELDS CSV")) {
        layout->usual.marks = (field_marks){.terminator = span_of(","), .open = span_of("\""), .close = span_of("\"")};
        layout->framing.ignores_quotes = take(p, "WITHOUT EMBEDDED");
        take(p, "WITH EMBEDDED");
        take(p, "RECORD TERMINATORS");
    }
    take(p, "FIELDS");
    access_trim(p, &layout->usual.trim);
    return access_marks(p, &layout->usual.marks);
}

static calve_status parse_clauses(access_parser *a) {
    parser *p = &a->parser;
    while (!next_kind_is(p, TOKEN_END)) {
        size_t before = p->next;
        TRY(parse_record_clause(a));
        if (before == p->next) TRY(parse_fields_clause(a));
        if (before == p->next) return expected(p, ACCESS_ERROR, "an access parameter");
    }
    return CALVE_OK;
}

static calve_status parse_only_fields(access_parser *a) {
    parser *p = &a->parser;
    if (next_kind_is(p, TOKEN_END)) return CALVE_OK;
    TRY(access_field_list(a));
    return next_kind_is(p, TOKEN_END) ? CALVE_OK : expected(p, ACCESS_ERROR, "a clause of a field or \",\"");
}

static calve_status check_embedding(access_parameters *out, calve_error *err) {
    csv_framing *framing = &out->layout.framing;
    if (framing->ignores_quotes) return CALVE_OK;
    if (span_equal(framing->terminator, span_of("\r\n"))) framing->terminator = (span){0};
    if (records_can_embed(&out->layout)) return CALVE_OK;
    return error_set(err, CALVE_ESQL,
                     "CSV WITH EMBEDDED is supported only for lines with one quote character and no escapes; "
                     "write WITHOUT EMBEDDED");
}

static calve_status parse_with(calve_status (*grammar)(access_parser *), sql_place text, const schema *columns,
                               arena *a, access_parameters *out, calve_error *err) {
    static const sql_source nothing = {.text = {"", 0}};
    access_parser reader = {.out = out};
    calve_status status = parser_open(&reader.parser, text.source ? text : (sql_place){.source = &nothing}, a, err);
    if (status == CALVE_OK) status = grammar(&reader);
    if (status == CALVE_OK) status = access_finish(&reader, columns);
    parser_close(&reader.parser);
    return status == CALVE_OK ? check_embedding(out, err) : status;
}

calve_status access_parse(sql_place text, const schema *columns, arena *a, access_parameters *out, calve_error *err) {
    return parse_with(parse_clauses, text, columns, a, out, err);
}

calve_status access_parse_fields(sql_place text, const schema *columns, arena *a, access_parameters *out,
                                 calve_error *err) {
    return parse_with(parse_only_fields, text, columns, a, out, err);
}

calve_status access_parse_mark(sql_place text, arena *a, span *out, calve_error *err) {
    parser p;
    calve_status status = parser_open(&p, text, a, err);
    if (status == CALVE_OK) status = parse_terminator(&p, out);
    if (status == CALVE_OK) status = expect_end(&p);
    parser_close(&p);
    return status;
}
