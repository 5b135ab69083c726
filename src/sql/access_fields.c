/* access_fields.c: lists of fields, their conditions, and COLUMN TRANSFORMS. */
#include "column/moment.h"
#include "sql/access_grammar.h"

static calve_status use_field(access_parser *a, record_part *part) {
    parser *p = &a->parser;
    field_use *use;
    PUSH(p, a->uses, use);
    use->part = part;
    return parser_word(p, "a field's name", &use->name);
}

/* start:end or start-end; the end may be left out. */
static calve_status parse_range(parser *p, size_t *start, size_t *size) {
    TRY(access_size(p, "a position", start));
    if (!take(p, ":") && !take(p, "-")) return CALVE_OK;
    sql_place at = place_here(p);
    size_t end;
    TRY(access_size(p, "a position", &end));
    *size = end - *start + 1;
    return end >= *start ? CALVE_OK : syntax_error(p, at, ACCESS_ERROR, "this range ends before it starts");
}

calve_status access_comparison(parser *p, record_test *out) {
    if (take(p, "!=") || take(p, "<>")) {
        out->kind = TEST_DIFFERENT;
    } else if (!take(p, "=")) {
        return expected(p, ACCESS_ERROR, "= or !=");
    }
    out->text = span_of("");
    return take(p, "BLANKS") ? CALVE_OK : access_string(p, "a string or BLANKS", &out->text);
}

static calve_status parse_tests(access_parser *a, bool any, record_test *out);

static calve_status parse_test(access_parser *a, record_test *out) {
    parser *p = &a->parser;
    bool bare_range = next_is(p, "n"),
         range = bare_range || next_is(p, "( n )") || next_is(p, "( n : n )") || next_is(p, "( n - n )");
    if (!range && take(p, "(")) {
        NESTED(p, parse_tests(a, true, out));
        return expect(p, ")");
    }
    out->part.field = NO_FIELD;
    if (range) {
        p->next += !bare_range;
        TRY(parse_range(p, &out->part.start, &out->part.size));
        p->next += !bare_range;
    } else {
        TRY(use_field(a, &out->part));
    }
    TRY(access_comparison(p, out));
    if (range && !out->part.size) out->part.size = MAX(out->text.size, 1);
    return CALVE_OK;
}

static calve_status parse_tests(access_parser *a, bool any, record_test *out) {
    parser *p = &a->parser;
    out->kind = any ? TEST_ANY : TEST_ALL;
    do {
        record_test *operand, **slot = ARENA_PUSH(p->arena, out->operands, out->count);
        NEED(p, slot);
        NEW(p, operand);
        *slot = operand;
        TRY(any ? parse_tests(a, false, operand) : parse_test(a, operand));
    } while (take(p, any ? "OR" : "AND"));
    return CALVE_OK;
}

calve_status access_test(access_parser *a, const record_test **out) {
    record_test *test;
    NEW(&a->parser, test);
    *out = test;
    return parse_tests(a, true, test);
}

calve_status access_marks(parser *p, field_marks *marks) {
    if (take(p, "TERMINATED BY")) {
        marks->terminator = (span){0};
        marks->at_blanks = take(p, "WHITESPACE");
        if (!marks->at_blanks) TRY(access_mark(p, &marks->terminator));
    }
    bool optional = take(p, "OPTIONALLY");
    if (!optional && !next_is(p, "ENCLOSED")) return CALVE_OK;
    TRY(expect(p, "ENCLOSED BY"));
    TRY(access_mark(p, &marks->open));
    marks->close = marks->open, marks->must_enclose = !optional;
    return take(p, "AND") ? access_mark(p, &marks->close) : CALVE_OK;
}

void access_trim(parser *p, field_trim *trim) {
    static const char *const words[] = {"LDRTRIM", "NOTRIM", "LTRIM", "RTRIM", "LRTRIM"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (take(p, words[i])) *trim = (field_trim)i;
}

static calve_status parse_position(parser *p, record_field *f) {
    if (!take(p, "POSITION") && !next_is(p, "(")) return CALVE_OK;
    TRY(expect(p, "("));
    if (!take(p, "*")) {
        TRY(parse_range(p, &f->start, &f->width));
    } else if (next_is(p, "+") || next_is(p, "-")) {
        bool back = next_is(p, "-");
        size_t count;
        p->next++;
        TRY(access_size(p, "a distance", &count));
        f->shift = back ? -(int64_t)count : (int64_t)count;
    }
    return expect(p, ")");
}

static calve_status parse_length(parser *p, record_field *f) {
    if (!take(p, "(")) return CALVE_OK;
    TRY(access_size(p, "a length", &f->limit));
    return expect(p, ")");
}

static calve_status parse_date_format(parser *p, record_field *f) {
    if (next_is(p, "INTERVAL")) return unsupported(p, place_here(p), "interval fields are not supported");
    if (!take(p, "DATE|TIME|TIMESTAMP")) return expected(p, ACCESS_ERROR, "DATE or TIMESTAMP");
    if (!take(p, "WITH LOCAL")) take(p, "WITH");
    if (!take(p, "TIME ZONE")) take(p, "TIMEZONE");
    TRY(parse_length(p, f));
    return take(p, "MASK") || access_next_is_string(p) ? access_mask(p, &f->mask) : CALVE_OK;
}

static calve_status parse_field_clause(access_parser *a, record_field *f) {
    parser *p = &a->parser;
    if (take(p, "UNSIGNED INTEGER EXTERNAL") || take(p, "INTEGER|DECIMAL|FLOAT|ZONED EXTERNAL")) {
        f->numeric = true;
        return parse_length(p, f);
    }
    if (next_is(p, "UNSIGNED|INTEGER|DECIMAL|ZONED|FLOAT|DOUBLE|BINARY_FLOAT|BINARY_DOUBLE|RAW|VARCHAR|VARCHARC|VARRAW|"
                   "VARRAWC|ORACLE_DATE|ORACLE_NUMBER"))
        return unsupported(p, place_here(p),
                           "binary fields are not supported; for text write CHAR, or INTEGER EXTERNAL and the like");
    if (take(p, "CHAR")) return parse_length(p, f);
    if (take(p, "DATE_FORMAT") || next_is(p, "DATE|TIMESTAMP")) return parse_date_format(p, f);
    if (take(p, "NULLIF")) return access_test(a, &f->null_if);
    if (take(p, "DEFAULTIF")) return access_test(a, &f->default_if);
    if (take(p, "NONULLIF")) f->own_null_rule = true;
    access_trim(p, &f->trim);
    return access_marks(p, &f->marks);
}

static calve_status add_field(access_parser *a, const char *name, sql_place at, record_field **out) {
    parser *p = &a->parser;
    record_layout *layout = &a->out->layout;
    if (layout->count == CSV_MAX_FIELDS)
        return error_set(p->err, CALVE_ESQL, "a record can have at most %d fields", CSV_MAX_FIELDS);
    APPEND(p, a->places, at);
    NEED(p, *out = ARENA_PUSH(p->arena, layout->fields, layout->count));
    **out = layout->usual;
    (*out)->name = name;
    return CALVE_OK;
}

static calve_status parse_new_field(access_parser *a, bool computed, record_field **out) {
    parser *p = &a->parser;
    const record_layout *layout = &a->out->layout;
    sql_name name;
    TRY(parser_word(p, "a field's name", &name));
    size_t same = access_find_field(layout, name.text);
    if (same != NO_FIELD && layout->fields[same].computed == computed &&
        strcmp(layout->fields[same].name, name.text) == 0)
        return syntax_error(p, name.at, ACCESS_ERROR, "%s is listed twice", name.text);
    TRY(add_field(a, name.text, name.at, out));
    (*out)->computed = computed;
    return CALVE_OK;
}

calve_status access_field_list(access_parser *a) {
    parser *p = &a->parser;
    a->lists_fields = true;
    do {
        record_field *f;
        TRY(parse_new_field(a, false, &f));
        TRY(parse_position(p, f));
        for (size_t before = 0; before != p->next;) {
            before = p->next;
            TRY(parse_field_clause(a, f));
        }
    } while (take(p, ","));
    return CALVE_OK;
}

static calve_status parse_part(access_parser *a, record_field *f, bool constant) {
    parser *p = &a->parser;
    record_part *part, **slot = ARENA_PUSH(p->arena, f->parts, f->nparts);
    NEED(p, slot);
    NEW(p, part);
    *slot = part, part->field = NO_FIELD;
    return constant ? access_string(p, "a string", &part->text) : use_field(a, part);
}

static calve_status parse_transform(access_parser *a) {
    parser *p = &a->parser;
    record_field *f;
    TRY(parse_new_field(a, true, &f));
    TRY(expect(p, "FROM"));
    if (next_is(p, "LOBFILE")) return unsupported(p, place_here(p), "LOBFILE is not supported");
    if (take(p, "NULL")) return CALVE_OK;
    if (take(p, "CONSTANT")) return parse_part(a, f, true);
    if (take(p, "STARTOF")) {
        TRY(parse_part(a, f, false));
        TRY(expect(p, "("));
        TRY(access_size(p, "a length", &f->parts[0]->size));
    } else if (take(p, "CONCAT (")) {
        do TRY(parse_part(a, f, take(p, "CONSTANT")));
        while (take(p, ","));
    } else {
        return expected(p, ACCESS_ERROR, "NULL, CONSTANT, CONCAT or STARTOF");
    }
    return expect(p, ")");
}

calve_status access_transforms(access_parser *a) {
    parser *p = &a->parser;
    TRY(expect(p, "("));
    do TRY(parse_transform(a));
    while (take(p, ","));
    return expect(p, ")");
}

/* Conditions and transforms read the record's own fields, even where a transform has the same name. */
static calve_status resolve_uses(access_parser *a) {
    record_layout read = a->out->layout;
    for (size_t i = 0; i < a->uses.count; i++) {
        const field_use *use = &a->uses.items[i];
        size_t found = access_find_field(&read, use->name.text);
        for (record_layout before = read; found != NO_FIELD && read.fields[found].computed;)
            before.count = found, found = access_find_field(&before, use->name.text);
        if (found == NO_FIELD)
            return syntax_error(&a->parser, use->name.at, ACCESS_ERROR, "there is no field %s", use->name.text);
        use->part->field = found;
    }
    return CALVE_OK;
}

/* Fields end at commas unless the parameters say something else about where they end. */
static bool takes_commas(const record_layout *layout) {
    for (const record_field *f = layout->fields; f < layout->fields + layout->count; f++)
        if (f->start || f->shift || f->width || f->limit || f->marks.terminator.size || f->marks.at_blanks)
            return false;
    return !layout->usual.marks.must_enclose;
}

static calve_status settle_widths(access_parser *a) {
    record_layout *layout = &a->out->layout;
    bool commas = takes_commas(layout), counts = layout->framing.fixed_size;
    if (commas) layout->usual.marks.terminator = span_of(",");
    for (size_t i = 0; i < layout->count; i++) {
        record_field *f = &layout->fields[i];
        if (commas) f->marks.terminator = layout->usual.marks.terminator;
        if (f->computed || !marks_are_none(&f->marks)) continue;
        if (!f->width) f->width = f->limit;
        f->limit = 0;
        if (!f->width)
            return syntax_error(&a->parser, a->places.items[i], ACCESS_ERROR,
                                "the field %s needs a length, an end position or TERMINATED BY", f->name);
    }
    for (size_t i = 0; i < layout->count; i++)
        counts |= layout->fields[i].width || layout->fields[i].start || layout->fields[i].shift;
    if (counts && a->out->wide_encoding && !layout->framing.in_characters)
        return error_set(a->parser.err, CALVE_ESQL,
                         "positions in bytes are not supported in this character set; if they count characters, "
                         "write STRING SIZES ARE IN CHARACTERS");
    /* Text is UTF-8 by the time that it is cut, and each byte of the file has become one character. */
    if (a->out->encoding) layout->framing.in_characters = true;
    return CALVE_OK;
}

static calve_status check_masks(access_parser *a, const schema *columns) {
    const record_layout *layout = &a->out->layout;
    for (size_t i = 0; i < layout->count; i++) {
        int column = layout->fields[i].mask ? schema_find(columns, layout->fields[i].name) : -1;
        if (column >= 0 && !type_is_temporal(&columns->fields[column].type))
            return syntax_error(&a->parser, a->places.items[i], ACCESS_ERROR,
                                "the field %s has a date mask, but its column holds no dates", layout->fields[i].name);
    }
    return CALVE_OK;
}

calve_status access_finish(access_parser *a, const schema *columns) {
    record_layout *layout = &a->out->layout;
    size_t computed = layout->count;
    for (size_t i = 0; !a->lists_fields && i < columns->count; i++) {
        record_layout transforms = {.fields = layout->fields, .count = computed};
        record_field *f;
        if (access_find_field(&transforms, columns->fields[i].name) == NO_FIELD)
            TRY(add_field(a, columns->fields[i].name, place_here(&a->parser), &f));
    }
    if (!a->lists_fields && layout->count == computed)
        return error_set(a->parser.err, CALVE_ESQL, "no column is read from the files");
    TRY(resolve_uses(a));
    TRY(settle_widths(a));
    return check_masks(a, columns);
}
