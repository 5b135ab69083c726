#include "column/wkt.h"

#include "column/ascii.h"
#include "column/print.h"
#include "column/real.h"
#include "column/wkb.h"

static const char *const KINDS[] = {"",           "POINT",           "LINESTRING",   "POLYGON",
                                    "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION"};
static const char *const EXTRAS[] = {"", "Z", "M", "ZM"};

typedef struct {
    span rest;
    buffer *out;
    unsigned extras; /* of every part */
    const char *problem;
} parser;

static bool fail(parser *p, const char *problem) { return p->problem = problem, false; }

static bool take(parser *p, char c) { return ascii_take_spaces(&p->rest), ascii_take(&p->rest, c); }
static bool take_word(parser *p, const char *word) {
    return ascii_take_spaces(&p->rest), ascii_take_word(&p->rest, word);
}

static bool take_number(span *s, double *out) {
    ascii_take_spaces(s);
    ascii_take(s, '+');
    size_t size = 0;
    while (size < s->size && !ascii_is_space(s->data[size]) && s->data[size] != ',' && s->data[size] != ')') size++;
    if (!size || !real_parse(s->data, size, false, out)) return false;
    return span_skip(s, size), true;
}

static unsigned take_extras(parser *p) {
    unsigned z = take_word(p, "Z") ? WKB_HAS_Z : 0;
    return z | (take_word(p, "M") ? WKB_HAS_M : 0);
}

/* Text that does not name its dimensions shows them in its first point. */
static unsigned extras_of_first_point(span s) {
    while (s.size && !ascii_is_digit(*s.data)) span_skip(&s, 1);
    size_t count = 0;
    for (double v; take_number(&s, &v);) count++;
    return count == 3 ? WKB_HAS_Z : count == 4 ? WKB_HAS_Z | WKB_HAS_M : 0;
}

static bool read_point(parser *p) {
    for (size_t i = 0; i < wkb_ordinates(p->extras); i++) {
        double v;
        if (!take_number(&p->rest, &v)) return fail(p, "its WKT lacks a number");
        wkb_put_ordinate(p->out, v);
    }
    return true;
}

static bool read_close(parser *p) { return take(p, ')') || fail(p, "its WKT lacks a comma or a closing parenthesis"); }

static bool read_tagged(parser *p, int depth);

static bool read_body(parser *p, wkb_kind kind, wkb_kind parent, int depth) {
    if (parent != WKB_POLYGON) wkb_put_header(p->out, kind, p->extras);
    size_t count_at = p->out->size, count = 0;
    if (kind != WKB_POINT) wkb_put_count(p->out, 0);
    if (take_word(p, "EMPTY")) {
        if (kind == WKB_POINT) wkb_put_empty_point(p->out, p->extras);
        return true;
    }
    if (!take(p, '('))
        return parent == WKB_MULTIPOINT ? read_point(p) : fail(p, "its WKT lacks an opening parenthesis");
    if (kind == WKB_POINT) return read_point(p) && read_close(p);
    do {
        if (!(kind == WKB_LINE         ? read_point(p)
              : kind == WKB_COLLECTION ? read_tagged(p, depth + 1)
                                       : read_body(p, wkb_part_kind(kind), kind, depth)))
            return false;
        count++;
    } while (take(p, ','));
    wkb_set_count(p->out, count_at, count);
    return read_close(p);
}

static bool read_tagged(parser *p, int depth) {
    if (depth > WKB_MOST_DEPTH) return fail(p, "its collections are nested too deeply");
    unsigned kind = WKB_POINT;
    while (kind <= WKB_COLLECTION && !take_word(p, KINDS[kind])) kind++;
    if (kind > WKB_COLLECTION) return fail(p, "it is not a point, a line, a polygon or a collection of them in WKT");
    unsigned extras = take_extras(p);
    if (!depth) p->extras = extras ? extras : extras_of_first_point(p->rest);
    if (extras && extras != p->extras) return fail(p, "its parts differ in their dimensions");
    return read_body(p, (wkb_kind)kind, WKB_NONE, depth);
}

const char *wkt_to_wkb(span text, buffer *wkb, int32_t *srid) {
    parser p = {.rest = text, .out = wkb};
    uint32_t number = 0;
    if (take_word(&p, "SRID") && !(take(&p, '=') && ascii_take_number(&p.rest, 9, &number) && take(&p, ';')))
        return "its SRID is not written as in SRID=4326;";
    *srid = (int32_t)number;
    return read_tagged(&p, 0) && ascii_trim(p.rest).size ? "text follows its WKT" : p.problem;
}

static void write_part(void *context, const wkb_part *p, bool after) {
    static const datatype real = {.kind = TYPE_DOUBLE};
    buffer *out = context;
    if (after) {
        buffer_text(out, p->count ? ")" : "EMPTY");
        return;
    }
    if (p->index) buffer_text(out, ", ");
    if (!p->parent || p->parent == WKB_COLLECTION)
        buffer_printf(out, "%s %s%s", KINDS[p->kind], EXTRAS[p->extras], p->extras ? " " : "");
    if (p->count) buffer_byte(out, '(');
    for (size_t i = 0; p->points && i < p->count; i++) {
        for (size_t j = 0; j < wkb_ordinates(p->extras); j++) {
            buffer_text(out, j ? " " : i ? ", " : "");
            print_value(&real, &(value){.real = wkb_ordinate(p, i, j)}, out);
        }
    }
}

const char *wkt_from_wkb(span wkb, buffer *text) { return wkb_walk_stored(wkb, write_part, text); }
