#include "session/script_format.h"

#include "column/number.h"
#include "column/print.h"
#include "column/unicode.h"

/* A table measures this many rows at a time. Its columns only ever grow. */
enum { PAGE_ROWS = 2000, PAGE_BYTES = 4 * MIB, GAP = 2, WIDEST_COLUMN = 200 };

typedef struct {
    size_t size, width;
} page_cell;

static bool is_number(const datatype *t) { return !t->interval && type_is_number(t); }

/* A number shows trailing zeros only if its scale was declared. */
static void put_cell(const column *c, size_t row, buffer *out) {
    (c->type->rounds ? print_cell : print_cell_trimmed)(c, row, out);
}

static span cell_text(result_text *r, const column *c, size_t row) {
    if (c->type->kind == TYPE_STRING) return column_bytes(c, row);
    r->cell.size = 0;
    put_cell(c, row, &r->cell);
    return buffer_span(&r->cell);
}

/* CSV */

static void put_csv_field(span text, buffer *out) {
    bool special = text.size == 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        special |= (c == ',') | (c == '"') | (c == '\n') | (c == '\r');
    }
    if (!special) return buffer_append(out, text.data, text.size);
    char *to = buffer_room(out, 2 * text.size + 2);
    if (!to) return;
    *to++ = '"';
    for (size_t i = 0; i < text.size; i++)
        if ((*to++ = text.data[i]) == '"') *to++ = '"';
    *to++ = '"';
    out->size = (size_t)(to - out->data);
}

static void put_csv_row(result_text *r, const batch *rows, size_t row) {
    for (size_t i = 0; i < rows->count; i++) {
        const column *c = &rows->columns[i];
        if (i) buffer_byte(&r->text, ',');
        if (column_is_null(c, row)) continue;
        if (c->type->kind < TYPE_STRING) {
            put_cell(c, row, &r->text);
        } else {
            put_csv_field(cell_text(r, c, row), &r->text);
        }
    }
    buffer_byte(&r->text, '\n');
}

/* JSON. `keys` holds what goes before each value, with a zero byte after each. */

void result_text_put_object(result_text *r, const batch *rows, size_t row) {
    const char *key = r->keys.data;
    buffer_byte(&r->text, '{');
    for (size_t i = 0; i < rows->count; i++, key += strlen(key) + 1) {
        const column *c = &rows->columns[i];
        buffer_text(&r->text, key);
        if (c->type->kind == TYPE_DECIMAL && !column_is_null(c, row)) {
            put_cell(c, row, &r->text);
        } else {
            print_json(c, row, &r->text);
        }
    }
    buffer_byte(&r->text, '}');
}

static void put_json_row(result_text *r, const batch *rows, size_t row) {
    if (r->rows) buffer_text(&r->text, ", ");
    result_text_put_object(r, rows, row);
}

/* Tables */

static bool reorders_text(uint32_t point) {
    return (point >= 0x202a && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

/* Appends the text with what could steer a terminal escaped, and gives its width. */
static size_t put_visible(span text, buffer *out) {
    size_t width = 0;
    while (text.size) {
        size_t plain = 0;
        while (plain < text.size && (uint8_t)(text.data[plain] - ' ') < 0x7f - ' ') plain++;
        buffer_append(out, text.data, plain);
        width += plain, text.data += plain, text.size -= plain;
        if (!text.size) break;
        uint32_t point = unicode_take(&text);
        int cells = point < 0x80 || reorders_text(point) ? -1 : unicode_width(point);
        size_t before = out->size;
        if (cells >= 0) {
            unicode_put(point, out);
        } else if (point == '\n' || point == '\r' || point == '\t') {
            buffer_text(out, point == '\n' ? "\\n" : point == '\r' ? "\\r" : "\\t");
        } else {
            buffer_printf(out, point < 0x100 ? "\\x%02X" : "\\u{%X}", point);
        }
        width += cells >= 0 ? (size_t)cells : out->size - before;
    }
    return width;
}

static void hold_cell(result_text *r, size_t index, span text) {
    size_t before = r->page.size, width = put_visible(text, &r->page), *widest = (size_t *)r->widths.data + index;
    buffer_append(&r->page_cells, &(page_cell){r->page.size - before, width}, sizeof(page_cell));
    *widest = MAX(*widest, MIN(width, WIDEST_COLUMN));
}

static void put_repeated(char c, size_t count, buffer *out) {
    char *to = buffer_room(out, count);
    if (to) memset(to, c, count), out->size += count;
}

static void put_rule(result_text *r) {
    for (size_t i = 0; i < r->columns->count; i++) {
        put_repeated(' ', i ? GAP : 0, &r->text);
        put_repeated('-', ((size_t *)r->widths.data)[i], &r->text);
    }
    buffer_byte(&r->text, '\n');
    r->ruled = true;
}

static void put_page(result_text *r) {
    if (r->page.failed || r->page_cells.failed) return;
    const page_cell *cell = (const page_cell *)r->page_cells.data;
    const char *text = buffer_span(&r->page).data;
    for (size_t left = r->page_cells.size / sizeof *cell; left; left -= r->columns->count) {
        size_t spaces = 0; /* owed, and written only if something follows */
        for (size_t i = 0; i < r->columns->count; i++, text += cell++->size) {
            size_t width = ((size_t *)r->widths.data)[i], spare = width - MIN(width, cell->width);
            size_t before = is_number(&r->columns->fields[i].type) ? spare : 0;
            spaces += before;
            if (cell->size) put_repeated(' ', spaces, &r->text), spaces = 0;
            buffer_append(&r->text, text, cell->size);
            spaces += spare - before + GAP;
        }
        buffer_byte(&r->text, '\n');
        if (r->heading && !r->ruled) put_rule(r);
    }
    r->page.size = r->page_cells.size = 0;
}

static void put_table_row(result_text *r, const batch *rows, size_t row) {
    for (size_t i = 0; i < rows->count; i++) {
        const column *c = &rows->columns[i];
        hold_cell(r, i, column_is_null(c, row) ? span_of("") : cell_text(r, c, row));
    }
    if ((r->rows + 1) % PAGE_ROWS == 0 || r->page.size > PAGE_BYTES) put_page(r);
}

static calve_status check(const result_text *r, calve_error *err) {
    TRY_ALLOC(!r->text.failed && !r->cell.failed && !r->keys.failed && !r->page.failed && !r->page_cells.failed);
    return CALVE_OK;
}

calve_status result_text_begin(result_text *r, calve_error *err) {
    put_repeated(0, r->columns->count * sizeof(size_t), &r->widths);
    TRY_ALLOC(!r->widths.failed);
    if (r->format == CALVE_FORMAT_JSON) buffer_byte(&r->text, '[');
    for (size_t i = 0; i < r->columns->count; i++) {
        span name = span_of(r->columns->fields[i].name);
        if (r->format == CALVE_FORMAT_JSON) {
            buffer_text(&r->keys, i ? ", " : "");
            print_json_string(name, &r->keys);
            buffer_append(&r->keys, ": ", 3);
        } else if (r->heading && r->format == CALVE_FORMAT_CSV) {
            put_csv_field(name, &r->text);
            buffer_byte(&r->text, i + 1 < r->columns->count ? ',' : '\n');
        } else if (r->heading) {
            hold_cell(r, i, name);
        }
    }
    return check(r, err);
}

calve_status result_text_add(result_text *r, const batch *rows, calve_error *err) {
    static void (*const PUT_ROW[])(result_text *, const batch *, size_t) = {
        [CALVE_FORMAT_TABLE] = put_table_row, [CALVE_FORMAT_CSV] = put_csv_row, [CALVE_FORMAT_JSON] = put_json_row};
    for (size_t row = 0; row < rows->rows; row++, r->rows++) PUT_ROW[r->format](r, rows, row);
    return check(r, err);
}

calve_status result_text_end(result_text *r, calve_error *err) {
    if (r->format == CALVE_FORMAT_TABLE) put_page(r);
    if (r->format == CALVE_FORMAT_JSON) buffer_text(&r->text, "]\n");
    return check(r, err);
}

void result_text_free(result_text *r) {
    buffer *all[] = {&r->text, &r->cell, &r->keys, &r->page, &r->page_cells, &r->widths};
    for (size_t i = 0; i < COUNT_OF(all); i++) buffer_free(all[i]);
}
