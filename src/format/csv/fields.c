#include "format/csv/fields.h"

#include "column/ascii.h"
#include "column/utf8.h"

static bool is_blank(char c) { return c == ' ' || c == '\t'; }

ALWAYS_INLINE bool starts_with(span text, span mark) {
    return mark.size && text.size >= mark.size && *text.data == *mark.data &&
           (mark.size == 1 || !memcmp(text.data, mark.data, mark.size));
}

ALWAYS_INLINE bool take_mark(span *text, span mark) {
    if (!starts_with(*text, mark)) return false;
    span_skip(text, mark.size);
    return true;
}

/* A terminator is no blank, even if it is a tab. */
ALWAYS_INLINE void take_blanks(span *text, span terminator) {
    while (text->size && is_blank(*text->data) && !starts_with(*text, terminator)) span_skip(text, 1);
}

static span trim_right(span text) {
    while (text.size && is_blank(text.data[text.size - 1])) text.size--;
    return text;
}

static bool is_escape(char escape, const field_marks *m, span text) {
    if (!escape || text.size < 2 || *text.data != escape) return false;
    span_skip(&text, 1);
    return *text.data == escape || starts_with(text, m->terminator) || starts_with(text, m->open) ||
           starts_with(text, m->close);
}

/* Takes text up to the mark that ends it. Without `to` it only measures; the value's size is returned. */
ALWAYS_INLINE size_t walk(char escape, const field_marks *m, bool enclosed, span *text, char *to) {
    span end = enclosed ? m->close : m->terminator;
    bool at_blanks = m->at_blanks && !enclosed;
    for (size_t size = 0;;) {
        if (end.size && !escape && !at_blanks) {
            const char *found = memchr(text->data, *end.data, text->size);
            size_t run = found ? (size_t)(found - text->data) : text->size;
            if (to) memcpy(to + size, text->data, run);
            span_skip(text, run);
            size += run;
        }
        size_t plain = 1;
        if (!text->size || (at_blanks && is_blank(*text->data))) return size;
        if (starts_with(*text, end)) {
            if (!enclosed || !starts_with((span){text->data + end.size, text->size - end.size}, end)) return size;
            span_skip(text, plain = end.size);
        } else if (is_escape(escape, m, *text)) {
            span_skip(text, 1);
        }
        if (to) memcpy(to + size, text->data, plain);
        span_skip(text, plain);
        size += plain;
    }
}

static bool take_value(const field_reader *r, const field_marks *m, span *text, field_value *out) {
    span from = *text;
    out->text = (span){from.data, walk(r->layout->escape, m, out->enclosed, text, NULL)};
    if (out->text.size == from.size - text->size) return true;
    char *copy = arena_alloc(r->arena, out->text.size);
    if (copy) walk(r->layout->escape, m, out->enclosed, &from, copy);
    return (out->text.data = copy) != NULL;
}

/* `*more` tells whether another field follows. */
static field_outcome take_delimited(const field_reader *r, const field_marks *m, span *text, field_value *out,
                                    bool *more) {
    span inside = *text;
    take_blanks(&inside, m->terminator);
    if (m->at_blanks && !inside.size) return FIELD_MISSING;
    out->enclosed = take_mark(&inside, m->open);
    if (!out->enclosed && m->must_enclose && inside.size && !starts_with(inside, m->terminator))
        return FIELD_NOT_ENCLOSED;
    if (out->enclosed || m->at_blanks) *text = inside;
    if (!take_value(r, m, text, out)) return FIELD_NO_MEMORY;
    if (out->enclosed && !take_mark(text, m->close)) return FIELD_NOT_CLOSED;
    size_t before = text->size;
    take_blanks(text, m->terminator);
    bool parted = m->at_blanks ? text->size < before : !m->terminator.size;
    *more = take_mark(text, m->terminator) || (parted && text->size);
    return *more || !text->size ? FIELD_READ : FIELD_STRAY_TEXT;
}

static void trim(const record_field *f, field_value *v) {
    bool loader = f->trim == STRIP_LOADER;
    if (f->trim == STRIP_LEFT || f->trim == STRIP_BOTH || (loader && f->marks.open.size && !v->enclosed))
        take_blanks(&v->text, (span){0});
    if (f->trim == STRIP_RIGHT || f->trim == STRIP_BOTH || (loader && marks_are_none(&f->marks)))
        v->text = trim_right(v->text);
}

static size_t measure(const field_reader *r, span text, size_t count) {
    return MIN(csv_measure(&r->layout->framing, text, count), text.size);
}

static void move_to(field_reader *r, const record_field *f) {
    size_t count = f->start - 1;
    if (!f->start) {
        size_t here = r->layout->framing.in_characters ? utf8_length((span){r->record.data, r->at}) : r->at;
        count = (size_t)MAX((int64_t)here + f->shift, 0);
    }
    r->at = measure(r, r->record, count);
    r->ended = r->at == r->record.size;
}

field_outcome field_read(field_reader *r, const record_field *f, field_value *out) {
    *out = (field_value){.text = {"", 0}};
    if (f->start || f->shift) move_to(r, f);
    if (r->ended) return FIELD_MISSING;
    span text = {r->record.data + r->at, r->record.size - r->at};
    if (f->width) {
        r->at += text.size = measure(r, text, f->width);
        r->ended = r->at == r->record.size;
    }
    if (marks_are_none(&f->marks)) {
        out->text = text;
    } else {
        bool more = false;
        field_outcome outcome = take_delimited(r, &f->marks, &text, out, &more);
        if (!f->width) r->at = r->record.size - text.size, r->ended = !more;
        if (outcome != FIELD_READ) return outcome;
        if (f->width && trim_right(text).size) return FIELD_SPLIT;
    }
    trim(f, out);
    return FIELD_READ;
}

static span part_text(const field_reader *r, const record_part *p, const field_value *values) {
    if (p->field == NO_FIELD && !p->start) return p->text;
    span text = p->field == NO_FIELD ? r->record : values[p->field].text;
    if (p->start) span_skip(&text, measure(r, text, p->start - 1));
    if (p->size) text.size = measure(r, text, p->size);
    return text;
}

ALWAYS_INLINE bool compares(const record_test *t, span text) {
    return span_equal(trim_right(text), trim_right(t->text)) == (t->kind == TEST_EQUAL);
}

bool fields_pass(const field_reader *r, const record_test *t, const field_value *values) {
    if (t->kind == TEST_EQUAL || t->kind == TEST_DIFFERENT) return compares(t, part_text(r, &t->part, values));
    bool any = t->kind == TEST_ANY;
    for (size_t i = 0; i < t->count; i++)
        if (fields_pass(r, t->operands[i], values) == any) return any;
    return !any;
}

ALWAYS_INLINE field_value settle_read(const field_reader *r, size_t index, const field_value *values) {
    const record_layout *layout = r->layout;
    const record_field *f = &layout->fields[index];
    span text = values[index].text;
    bool null = f->null_if ? fields_pass(r, f->null_if, values)
                           : layout->null_if && !f->own_null_rule && compares(layout->null_if, text);
    if (!null && f->default_if && fields_pass(r, f->default_if, values))
        return (field_value){.text = span_of(f->numeric ? "0" : "")};
    if (null || (layout->blanks_are_null && text.size && !trim_right(text).size)) return (field_value){.text = {"", 0}};
    return values[index];
}

static span settled_part(const field_reader *r, const record_part *p, const field_value *values) {
    span text = p->field == NO_FIELD ? p->text : settle_read(r, p->field, values).text;
    if (p->size) text.size = measure(r, text, p->size);
    return text;
}

bool field_settle(const field_reader *r, size_t index, const field_value *values, field_value *out) {
    const record_field *f = &r->layout->fields[index];
    if (!f->computed) return *out = settle_read(r, index, values), true;
    size_t size = 0;
    for (size_t i = 0; i < f->nparts; i++) size += settled_part(r, f->parts[i], values).size;
    char *to = size <= CSV_MAX_RECORD_BYTES ? arena_alloc(r->arena, size) : NULL;
    *out = (field_value){.text = {to, size}};
    for (size_t i = 0; to && i < f->nparts; i++) {
        span text = settled_part(r, f->parts[i], values);
        to = mempcpy(to, text.data, text.size);
    }
    return to != NULL;
}
