#include "format/json/portrait.h"

#include "column/moment.h"
#include "column/number.h"
#include "column/spelling.h"
#include "column/unicode.h"
#include "column/utf8.h"

#include <stdlib.h>

enum {
    SEEN_BOOLEAN = 1 << 0,
    SEEN_NUMBER = 1 << 1,
    SEEN_STRING = 1 << 2,
    SEEN_EMPTY = 1 << 3, /* the empty string, which is NULL among numbers and dates */
    SEEN_OBJECT = 1 << 4,
    SEEN_ARRAY = 1 << 5,
    SEEN_GEOMETRY = 1 << 6,
    SEEN_TEXT = 1 << 7, /* something that only text holds */
};

/* Orders from here on are provisional; see portrait_columns. */
#define UNLISTED (UINT64_C(1) << 63)

/* Without its children. */
static datatype own_type(const json_place *p) {
    datatype t = {.kind = TYPE_STRING};
    unsigned scalars = p->seen & ~(unsigned)SEEN_EMPTY;
    if (p->seen & SEEN_GEOMETRY) return (datatype){.kind = TYPE_BINARY, .geometry = true, .srid = p->srid};
    if (scalars == SEEN_NUMBER) return guess_result(&p->numbers);
    if (scalars == SEEN_STRING && p->strings.seen) return guess_result(&p->strings);
    if (scalars == SEEN_BOOLEAN) t.kind = TYPE_BOOL;
    if (p->seen == SEEN_ARRAY) t.kind = TYPE_LIST;
    if (p->seen == SEEN_OBJECT && (p->is_map || p->count)) t.kind = p->is_map ? TYPE_MAP : TYPE_STRUCT;
    t.untyped = t.kind == TYPE_STRING && (!scalars || scalars == SEEN_STRING || p->seen == SEEN_OBJECT);
    return t;
}

static json_place *new_place(json_portrait *s, const json_place *parent) {
    s->too_large |= ++s->places > PORTRAIT_MOST_PLACES;
    json_place *p = s->too_large ? NULL : ARENA_NEW(s->arena, json_place, 1);
    s->out_of_memory |= !p && !s->too_large;
    if (p) *p = (json_place){.depth = parent->depth + 1, .order = s->order++ | UNLISTED};
    return p;
}

static portrait_change merge(json_portrait *s, json_place *into, const json_place *from);

json_place *portrait_element(json_portrait *s, json_place *parent, bool of_map) {
    if (!parent) return NULL;
    parent->seen |= of_map ? SEEN_OBJECT : SEEN_ARRAY;
    if (!parent->element) parent->element = new_place(s, parent);
    if (!of_map || parent->is_map) return parent->element;
    for (size_t i = 0; i < parent->count; i++) merge(s, parent->element, parent->members[i]);
    parent->is_map = true, parent->count = 0;
    return parent->element;
}

/* The same for names that differ only in case. */
static uint32_t hash_in_any_case(span name) {
    uint32_t hash = 0;
    for (size_t i = 0; i < name.size; i++) hash = hash * 31 + (name.data[i] & 0x80 ? 0 : name.data[i] | 0x20);
    return hash;
}

/* The search starts after the latest find. A name that is tried in any case ends in a zero byte. */
static json_place *find_member(json_place *object, span name, bool any_case) {
    uint32_t hash = hash_in_any_case(name);
    for (size_t tried = 0, at = object->hint; tried < object->count; tried++) {
        if (++at >= object->count) at = 0;
        json_place *p = object->members[at];
        if (p->hash == hash && (any_case ? !unicode_differ(p->name.data, name.data) : span_equal(p->name, name)))
            return object->hint = at, p;
    }
    return NULL;
}

json_place *portrait_member(json_portrait *s, json_place *object, span name) {
    if (!object || s->too_large) return NULL;
    object->seen |= SEEN_OBJECT;
    json_place *p = object->is_map ? object->element : find_member(object, name, false);
    if (p || object->is_map) return p;
    arena_mark before = arena_here(s->arena);
    if (!(name.data = arena_copy(s->arena, name))) return s->out_of_memory = true, NULL;
    if ((p = find_member(object, name, true))) return arena_rewind(s->arena, before), p;
    if (object->depth && object->count == PORTRAIT_MOST_MEMBERS) return portrait_element(s, object, true);
    s->too_large |= object->count == PORTRAIT_MOST_COLUMNS;
    if (!(p = new_place(s, object))) return NULL;
    json_place **slot = ARENA_PUSH(s->arena, object->members, object->count);
    if (!slot) return s->out_of_memory = true, NULL;
    p->name = name, p->hash = hash_in_any_case(name);
    return *slot = p;
}

span portrait_name(span key) {
    if (!key.size) return span_of("_");
    return utf8_valid(key) && !memchr(key.data, 0, key.size) ? key : (span){0};
}

/* A string is a date or else text. Only a column can have its order of day and month settled, by the load's survey. */
static void add_string(json_portrait *s, json_place *p, span text) {
    p->seen |= text.size ? SEEN_STRING : SEEN_EMPTY;
    text_spelling spelling = s->dates;
    if (spelling.loose && !spelling.format && p->depth == 1)
        spelling.order = spelling_clue_of(text) == CLUE_MONTH_FIRST ? ORDER_MONTH_FIRST : ORDER_DAY_FIRST;
    guess_add(&p->strings, &spelling, text);
    datatype guessed = guess_result(&p->strings);
    if (!p->strings.seen || type_has_date(&guessed)) return;
    p->seen |= SEEN_TEXT;
    if (p->depth > 1 || !s->arena) return;
    p->first_text = arena_strdup(s->arena, error_quote(text).text);
    p->quotes_numbers = guessed.kind == TYPE_DECIMAL && guessed.scale;
    s->out_of_memory |= !p->first_text;
}

static void add_value(json_portrait *s, json_place *p, json_lexer *x, buffer *scratch);

static void add_scalar(json_portrait *s, json_place *p, json_item item, buffer *scratch) {
    if (item.kind == JSON_IS_BOOLEAN) p->seen |= SEEN_BOOLEAN;
    if (json_kind_is_string(item.kind)) add_string(s, p, json_item_characters(item, scratch));
    if (item.kind != JSON_IS_NUMBER) return;
    p->seen |= SEEN_NUMBER;
    guess_add(&p->numbers, &(text_spelling){.numerals = true}, item.text);
}

static void add_members(json_portrait *s, json_place *p, json_lexer *x, buffer *scratch) {
    p->seen |= SEEN_OBJECT;
    JSON_EACH(x, '}') {
        json_item key;
        if (!json_take_key(x, &key)) return;
        span name = portrait_name(json_item_characters(key, scratch));
        if (!name.data) p->seen |= SEEN_TEXT;
        add_value(s, name.data ? portrait_member(s, p, name) : NULL, x, scratch);
    }
}

static void add_value(json_portrait *s, json_place *p, json_lexer *x, buffer *scratch) {
    bool nests = *x->at == '{' || *x->at == '[';
    if (p && nests && p->depth >= PORTRAIT_MOST_DEPTH) p->seen |= SEEN_TEXT;
    bool wanted = p && !(p->seen & SEEN_TEXT);
    json_item item;
    if (!wanted || !nests) {
        if (json_take_value(x, 0, &item) && wanted) add_scalar(s, p, item, scratch);
    } else if (*x->at == '{') {
        add_members(s, p, x, scratch);
    } else {
        json_place *element = portrait_element(s, p, false);
        JSON_EACH(x, ']') add_value(s, element, x, scratch);
    }
}

void portrait_add(json_portrait *s, json_place *p, json_item item) {
    if (p && item.kind == JSON_IS_NUMBER) p->seen |= SEEN_NUMBER;
    if (!p || (p->seen & SEEN_TEXT)) return;
    SCOPED(buffer_free) buffer scratch = {0};
    if (item.kind >= JSON_IS_OBJECT)
        add_value(s, p, &(json_lexer){.at = item.text.data}, &scratch);
    else
        add_scalar(s, p, item, &scratch);
    s->out_of_memory |= scratch.failed;
}

void portrait_add_geometry(json_place *p, int32_t srid) {
    if (!p || (p->seen & SEEN_GEOMETRY)) return;
    p->seen |= SEEN_GEOMETRY, p->srid = srid;
}

bool portrait_needs_text(const json_portrait *s, const datatype *t, json_item item) {
    if (item.kind >= JSON_IS_OBJECT) return true;
    json_portrait alone = {.dates = s->dates};
    json_place p = {.depth = 1};
    portrait_add(&alone, &p, item);
    datatype own = own_type(&p);
    if (type_has_date(t)) return !type_has_date(&own);
    return !type_is_number(t) || !type_is_number(&own);
}

static portrait_change merge_children(json_portrait *s, json_place *into, const json_place *from) {
    portrait_change change =
        from->element ? merge(s, portrait_element(s, into, from->is_map), from->element) : PORTRAIT_SAME;
    for (size_t i = 0; i < from->count; i++) {
        size_t before = s->places;
        json_place *member = portrait_member(s, into, from->members[i]->name);
        if (!member) break;
        if (s->places != before) member->order = from->members[i]->order | UNLISTED, change = PORTRAIT_OTHER_TYPES;
        member->order = MIN(member->order, from->members[i]->order | UNLISTED);
        portrait_change own = merge(s, member, from->members[i]);
        change = MAX(change, own);
    }
    return change;
}

static portrait_change merge(json_portrait *s, json_place *into, const json_place *from) {
    if (!into) return PORTRAIT_SAME;
    datatype before = own_type(into);
    if (from->seen & SEEN_GEOMETRY) portrait_add_geometry(into, from->srid);
    into->seen |= from->seen;
    if (from->first_text && !into->first_text) {
        into->first_text = arena_strdup(s->arena, from->first_text), into->quotes_numbers = from->quotes_numbers;
        s->out_of_memory |= !into->first_text;
    }
    guess_merge(&into->numbers, &from->numbers);
    guess_merge(&into->strings, &from->strings);
    bool nests = into->seen == SEEN_OBJECT || into->seen == SEEN_ARRAY;
    portrait_change change = nests ? merge_children(s, into, from) : PORTRAIT_SAME;
    datatype after = own_type(into);
    if (!type_equal(&before, &after)) return PORTRAIT_OTHER_TYPES;
    return MAX(change, before.untyped == after.untyped ? PORTRAIT_SAME : PORTRAIT_NEWS);
}

portrait_change portrait_merge(json_portrait *into, const json_portrait *from) {
    into->too_large |= from->too_large, into->out_of_memory |= from->out_of_memory;
    return merge_children(into, &into->root, &from->root);
}

static int by_order(const void *a, const void *b) {
    const json_place *x = *(json_place *const *)a, *y = *(json_place *const *)b;
    return x->order != y->order ? (x->order < y->order ? -1 : 1) : span_compare(x->name, y->name);
}

static bool type_of(json_place *p, arena *a, datatype *out);

static bool list_members(json_place *p, arena *a, schema *out) {
    *out = (schema){ARENA_NEW(a, field, p->count), p->count};
    if (!out->fields) return false;
    if (p->count) qsort(p->members, p->count, sizeof *p->members, by_order);
    for (size_t i = 0; i < p->count; i++) {
        p->members[i]->order = i;
        out->fields[i].name = arena_copy(a, p->members[i]->name);
        if (!out->fields[i].name || !type_of(p->members[i], a, &out->fields[i].type)) return false;
    }
    return true;
}

static bool type_of(json_place *p, arena *a, datatype *out) {
    *out = own_type(p);
    if (!type_is_nested(out)) return true;
    if (out->kind == TYPE_STRUCT) return list_members(p, a, &out->children);
    bool is_map = out->kind == TYPE_MAP;
    field *parts = ARENA_NEW(a, field, 2);
    if (!parts || !p->element) return false;
    out->children = (schema){parts, 1 + (size_t)is_map};
    parts[0] = (field){.name = "key", .required = true, .type.kind = TYPE_STRING};
    parts[is_map] = (field){.name = is_map ? "value" : "element"};
    return type_of(p->element, a, &parts[is_map].type);
}

bool portrait_columns(json_portrait *s, arena *a, schema *out) { return list_members(&s->root, a, out); }

void portrait_print_strays(const json_portrait *s, buffer *out) {
    for (size_t i = 0; i < s->root.count; i++) {
        const json_place *p = s->root.members[i];
        if (!p->first_text || !(p->quotes_numbers || (p->seen & SEEN_NUMBER))) continue;
        buffer_printf(out, "%s%s because of %s%s", out->size ? ", " : "", p->name.data,
                      p->quotes_numbers ? "the quotes in " : "", p->first_text);
    }
}

calve_status portrait_check(const json_portrait *s, const char *file_name, calve_error *err) {
    TRY_ALLOC(!s->out_of_memory);
    if (!s->too_large) return CALVE_OK;
    return error_set(err, CALVE_EDATA,
                     "%s: the records have over %d different keys, or over %d with the nested ones; choose some with "
                     "--column-path, or load each record whole with the path $",
                     file_name, PORTRAIT_MOST_COLUMNS, PORTRAIT_MOST_PLACES);
}
