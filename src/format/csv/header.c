#include "format/csv/header.h"

#include "format/csv/evidence.h"

#include <ctype.h>
#include <strings.h>

typedef enum { IS_HEADER, IS_DATA, IS_UNCLEAR } verdict;

/* How many cells of the first row speak for each reading. */
typedef struct {
    size_t data, header;
} votes;

static calve_status converts(span text, const datatype *t, bool *good, arena *a, calve_error *err) {
    text_builder builder;
    fault_list faults = {.arena = a};
    uint32_t start = 0, end = (uint32_t)text.size;
    text_cells cell = {text.data, &start, &end, NULL, 1};
    TRY_ALLOC(text_begin(&builder, t, 1, a) && text_append(&builder, &cell, &(text_style){0}, 0, &faults));
    TRY_ALLOC(!faults.failed);
    *good = !faults.count;
    return CALVE_OK;
}

static size_t count_filled(const csv_block *b, size_t row) {
    size_t count = 0;
    for (size_t i = 0; i < b->fields[row]; i++) count += csv_trimmed_cell(b, row, i).size > 0;
    return count;
}

static bool has_value(const csv_block *b, size_t row) {
    for (size_t i = 0; i < b->fields[row]; i++)
        if (csv_looks_like_value(csv_trimmed_cell(b, row, i))) return true;
    return false;
}

/* The row that looks like a header under sparse or short title rows, or 0. */
static size_t header_under_titles(const csv_block *b) {
    size_t usual = csv_usual_fields(b, 1), trailing = csv_block_ends_with_delimiter(b, b->rows - 1), row = 0;
    if (usual < 2) return 0;
    while (row < b->rows && (2 * count_filled(b, row) <= usual || b->fields[row] + trailing < usual)) row++;
    if (row == b->rows || b->fields[row] > usual || has_value(b, row)) return 0;
    /* A title may hold a date, but then there must be more to go by. */
    return !has_value(b, 0) || (row + 1 < b->rows && has_value(b, row + 1) && count_filled(b, row) == usual) ? row : 0;
}

static int year_in(span text) {
    int year = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.size != 4 || !isdigit((unsigned char)text.data[i])) return 0;
        year = year * 10 + text.data[i] - '0';
    }
    return year >= 1900 && year <= 2100 ? year : 0;
}

/* As in a table with a column for each year. */
static bool heads_with_years(const csv_block *b, size_t i) {
    int year = year_in(csv_trimmed_cell(b, 0, i));
    return year && b->rows > 1 && year_in(csv_trimmed_cell(b, 0, i + 1)) == year + 1 &&
           !year_in(csv_trimmed_cell(b, 1, i));
}

/* Compares each cell of a row with the cells below it. */
static votes vote_by_looks(const csv_block *b, size_t top_row) {
    votes v = {0};
    for (size_t i = 0; i < b->fields[top_row]; i++) {
        size_t filled = 0, values = 0;
        for (size_t row = top_row + 1; row < MIN(b->rows, top_row + 16); row++) {
            span cell = csv_trimmed_cell(b, row, i);
            filled += cell.size > 0, values += csv_looks_like_value(cell);
        }
        span top = csv_trimmed_cell(b, top_row, i);
        if (csv_looks_like_value(top))
            v.data += 2 * values >= filled, v.header += heads_with_years(b, i);
        else if (top.size && 2 * values > filled)
            v.header++, v.data += csv_looks_missing(top);
    }
    return v;
}

/* Tries each cell of the first row as the type that is expected at its position. Any text is a string, so those
 * columns say nothing. */
static calve_status vote_by_types(const csv_block *b, const schema *expected, votes *v, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    for (size_t i = 0; i < MIN(b->fields[0], expected->count); i++) {
        const datatype *t = &expected->fields[i].type;
        span cell = csv_trimmed_cell(b, 0, i);
        if (!cell.size || csv_looks_missing(cell)) continue;
        if (type_is_bytes(t) || type_is_nested(t) || t->kind == TYPE_FIXED) continue;
        bool good = csv_looks_like_value(cell);
        if (!good) TRY(converts(cell, t, &good, &a, err));
        v->data += good, v->header += !good;
    }
    return CALVE_OK;
}

static verdict judge_alone(const csv_block *b) {
    votes looks = vote_by_looks(b, 0);
    if (looks.data) return looks.header ? IS_UNCLEAR : IS_DATA;
    return count_filled(b, 0) ? IS_HEADER : IS_DATA;
}

static calve_status judge_against(const csv_block *b, const schema *expected, size_t named, verdict *out,
                                  calve_error *err) {
    size_t filled = count_filled(b, 0);
    *out = IS_HEADER;
    if (named && (named == filled || named >= expected->count)) return CALVE_OK;
    votes types = {0};
    TRY(vote_by_types(b, expected, &types, err));
    if (types.data)
        *out = !named || !types.header ? IS_DATA : 2 * named >= filled ? IS_HEADER : IS_UNCLEAR;
    else if (named)
        *out = types.header || 2 * named >= filled ? IS_HEADER : IS_UNCLEAR;
    else if (types.header)
        *out = types.header > 1 ? IS_HEADER : IS_UNCLEAR; /* a single misfit may be a bad value */
    else
        *out = judge_alone(b) == IS_DATA ? IS_DATA : IS_UNCLEAR;
    return CALVE_OK;
}

/* Words over numbers or dates are a header, and so are words under a title that is too short to be a row, and is set
 * off by an empty line. */
static bool is_clear_header(const csv_source *from, const csv_block *b, size_t row) {
    votes looks = vote_by_looks(b, row);
    if (looks.header && !looks.data) return true;
    bool set_off = csv_block_row_is_empty(b, row - 1) ||
                   csv_line_at(from, b->starts[row]) > csv_line_at(from, b->ends[row - 1]) + 1;
    for (size_t above = 0; above < row; above++) set_off &= b->fields[above] < b->fields[row];
    return set_off;
}

calve_status csv_header_titles(const csv_source *from, const csv_block *b, const schema *expected, size_t *rows,
                               calve_error *err) {
    size_t row = *rows = header_under_titles(b);
    if (!row) return CALVE_OK;
    size_t first_named = csv_count_names(b, 0, expected), named = csv_count_names(b, row, expected);
    if (first_named && first_named >= named) return *rows = 0, CALVE_OK;
    if (2 * named > count_filled(b, row) || is_clear_header(from, b, row)) return CALVE_OK;
    unsigned long long line = csv_line_at(from, b->starts[row]);
    return error_set(
        err, CALVE_EDATA,
        "%s: line %llu may be a header under title rows; give --skip-rows %llu, or say what the first line "
        "is with --header or --no-header",
        from->name, line, line - 1);
}

calve_status csv_header_guess(const csv_source *from, const csv_block *b, const schema *expected, bool *present,
                              calve_error *err) {
    verdict v = IS_UNCLEAR;
    if (expected)
        TRY(judge_against(b, expected, csv_count_names(b, 0, expected), &v, err));
    else
        v = judge_alone(b);
    *present = v == IS_HEADER;
    if (v != IS_UNCLEAR) return CALVE_OK;
    return error_set(err, CALVE_EDATA, "%s line %llu: cannot tell whether %s is a header; give --header or --no-header",
                     from->name, (unsigned long long)from->line, error_quote((span){from->text.data, b->ends[0]}).text);
}

/* Names that are taken, whatever their case. Never more than half full. */
typedef struct {
    const char **slots;
    size_t size;
} name_set;

static bool take_name(name_set *set, const char *name) {
    uint64_t hash = 0;
    for (const char *c = name; *c; c++) hash = (hash ^ (uint64_t)tolower((unsigned char)*c)) * 0x9e3779b97f4a7c15;
    size_t at = (hash >> 32) % set->size;
    for (; set->slots[at]; at = (at + 1) % set->size)
        if (!strcasecmp(set->slots[at], name)) return false;
    set->slots[at] = name;
    return true;
}

static calve_status check_header(const csv_source *from, const csv_block *b, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    span line = {from->text.data, b->ends[0]};
    bool utf8;
    TRY(converts(line, &(datatype){.kind = TYPE_STRING}, &utf8, &a, err));
    const char *problem = b->misquoted[0]                   ? "has text after a closing quote"
                          : !utf8                           ? "is not UTF-8; name the file's encoding with --encoding"
                          : memchr(line.data, 0, line.size) ? "has a NUL byte"
                                                            : NULL;
    if (!problem) return CALVE_OK;
    return error_set(err, CALVE_EDATA, "%s line %llu: the header %s %s", from->name, (unsigned long long)from->line,
                     error_quote(line).text, problem);
}

calve_status csv_header_columns(const csv_source *from, const csv_block *b, bool present, size_t count, arena *a,
                                schema *out, calve_error *err) {
    if (present) TRY(check_header(from, b, err));
    *out = (schema){ARENA_NEW(a, field, count), count};
    name_set taken = {ARENA_NEW(a, const char *, 2 * count), 2 * count};
    TRY_ALLOC(out->fields && taken.slots);
    /* The file's own names go first, so that a made-up one never displaces them. */
    for (size_t i = 0; present && i < count; i++) {
        const char *name = arena_copy(a, csv_trimmed_cell(b, 0, i));
        TRY_ALLOC(name);
        if (*name && take_name(&taken, name)) out->fields[i].name = name;
    }
    for (size_t i = 0; i < count; i++) {
        field *f = &out->fields[i];
        f->type.kind = TYPE_STRING;
        if (f->name) continue;
        span given = present ? csv_trimmed_cell(b, 0, i) : span_of("");
        TRY_ALLOC(f->name = arena_printf(a, "%.*s%s%zu", SPAN_ARGS(given), given.size ? "_" : "c", i + 1));
        while (!take_name(&taken, f->name)) TRY_ALLOC(f->name = arena_printf(a, "%s_", f->name));
    }
    return CALVE_OK;
}
