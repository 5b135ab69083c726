#include "format/json/parse.h"

#include "format/csv/scan.h"
#include "format/json/geometry.h"
#include "format/text_sniff.h"

#include <inttypes.h>

enum { FIRST_SLOTS = 1024, SLOT_BYTES = 24 /* with what it becomes */, EXCERPT_BYTES = 30, RECORD_SEPARATOR = 0x1e };

/* These take the text at `at`, and give what follows it, or NULL if the record is malformed or refused. */

static const char *refuse(json_parser *p, const char *refusal) {
    p->refusal = refusal;
    p->out_of_memory |= !refusal;
    return NULL;
}

static json_lexer lexer_at(const json_parser *p, const char *at) {
    return (json_lexer){.at = at, .one_line = p->lexer.one_line};
}

static void *extended(arena *a, const void *old, size_t count, size_t capacity, size_t size) {
    char *wider = arena_padded(a, capacity, size);
    if (!wider) return NULL;
    if (count) memcpy(wider, old, count * size);
    memset(wider + count * size, 0, (capacity - count) * size);
    return wider;
}

static bool resize(json_group *g, size_t capacity, arena *a) {
    for (json_node *n = g->nodes; n; n = n->next_in_group) {
        n->kinds = extended(a, n->kinds, g->count, capacity, sizeof *n->kinds);
        n->starts = extended(a, n->starts, g->count, capacity, sizeof *n->starts);
        n->ends = extended(a, n->ends, g->count, capacity, sizeof *n->ends);
        if (n->elements) n->sizes = extended(a, n->sizes, g->count, capacity, sizeof *n->sizes);
        if (!n->kinds || !n->starts || !n->ends || (n->elements && !n->sizes)) return false;
    }
    g->capacity = capacity;
    return true;
}

ALWAYS_INLINE bool add_slot(json_parser *p, json_group *g) {
    if (g->row != p->plan.rows.count) g->row = p->plan.rows.count, g->row_start = g->count;
    if (UNLIKELY((p->slots += g->width) - p->row_slots > JSON_MOST_RECORD_SLOTS))
        return refuse(p, "has over 16 million values in its arrays; load them into a STRING column");
    if (UNLIKELY(g->count == g->capacity) &&
        !resize(g, MAX(2 * g->capacity, FIRST_SLOTS / g->width + 1), p->faults->arena))
        return refuse(p, NULL);
    g->count++;
    return true;
}

ALWAYS_INLINE void set_slot(const json_parser *p, json_node *n, size_t slot, json_kind kind, const char *start,
                            const char *end) {
    uint32_t *starts = n->starts, *ends = n->ends;
    const char *base = p->source.text.data;
    n->kinds[slot] = (uint8_t)kind;
    starts[slot] = (uint32_t)(start - base), ends[slot] = (uint32_t)(end - base);
}

static const char *take_any(json_parser *p, json_node *n, size_t slot, const char *at, unsigned depth);

/* The end of a short number without an exponent, given a bit for each digit from its start on; else NULL. */
ALWAYS_INLINE const char *after_short_number(const char *at, uint64_t digits) {
    enum { TOO_LONG = 48 };
    size_t sign = *at == '-';
    uint64_t others = ~(digits | sign) | UINT64_C(3) << TOO_LONG;
    size_t whole = (size_t)__builtin_ctzll(others), size = whole;
    if (at[whole] == '.') size = (size_t)__builtin_ctzll(others & (others - 1));
    bool bad = (whole == sign) | (size == whole + 1) | ((at[sign] == '0') & (whole > sign + 1));
    return (bad | (size >= TOO_LONG) | ((at[size] | 0x20) == 'e')) ? NULL : at + size;
}

/* The common values of a leaf need no call. */
ALWAYS_INLINE const char *take_value(json_parser *p, json_node *n, size_t slot, const char *at, unsigned depth) {
    if (UNLIKELY(!n || n->role != NODE_LEAF || n->also || n->kinds[slot])) return take_any(p, n, slot, at, depth);
    const char *end;
    size_t offset = (size_t)(at - p->source.text.data);
    if (*at == '"') {
        uint64_t stops = json_stops_at(p->stops.string_stops, offset + 1);
        end = LIKELY(stops) ? at + 1 + __builtin_ctzll(stops) : json_after_plain(at + 1);
        if (LIKELY(*end == '"')) return set_slot(p, n, slot, JSON_IS_STRING, at + 1, end), end + 1;
    } else if (*at <= '9') {
        if (LIKELY(end = after_short_number(at, json_stops_at(p->stops.digits, offset))))
            return set_slot(p, n, slot, JSON_IS_NUMBER, at, end), end;
    } else if (load_u32(at) == load_u32("null")) {
        return n->kinds[slot] = JSON_IS_NULL, at + 4;
    } else {
        bool no = *at == 'f';
        if (load_u32(at + no) == load_u32(no ? "alse" : "true"))
            return set_slot(p, n, slot, JSON_IS_BOOLEAN, at, at + 4 + no), at + 4 + no;
    }
    return take_any(p, n, slot, at, depth);
}

ALWAYS_INLINE bool step_repeats(const json_step *s, const char *at) {
#ifdef __SSE2__
    uint64_t same = 0;
    for (size_t i = 0; i < JSON_STEP_BYTES; i += sizeof(__m128i)) {
        __m128i now = _mm_loadu_si128((const void *)(at + i)), before = _mm_loadu_si128((const void *)(s->bytes + i));
        same |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(now, before)) << i;
        if (s->size <= i + sizeof(__m128i)) break;
    }
    return (same & s->mask) == s->mask && s->mask;
#else
    return s->mask && memcmp(at, s->bytes, s->size) == 0;
#endif
}

/* From a brace or the end of a value to the next value. Leaves `*out` NULL at the end of the object. */
static const char *find_member(json_parser *p, json_node *object, json_step *step, const char *at, json_member **out) {
    json_lexer x = lexer_at(p, at);
    json_item key;
    *out = NULL;
    if (!(step == &object->first ? json_enter : json_continue)(&x, '}')) return x.problem ? NULL : x.at;
    if (!json_take_key(&x, &key)) return NULL;
    *out = json_plan_member(&p->plan, object, json_item_characters(key, &p->scratch));
    if (!*out || p->scratch.failed) return refuse(p, NULL);
    size_t size = (size_t)(x.at - at);
    json_member *stranger = &p->plan.stranger;
    if (size <= JSON_STEP_BYTES && *out != stranger && step != &stranger->next) {
        memcpy(step->bytes, at, JSON_STEP_BYTES);
        step->mask = (UINT64_C(1) << size) - 1, step->size = size, step->to = *out;
    }
    return x.at;
}

static const char *take_new_key(json_parser *p, const json_node *object, const json_member *m, const char *at,
                                unsigned depth) {
    json_new_key key = {(uint32_t)p->plan.rows.count, object, m->is_geometry, m->name, {0}};
    if (!m->name.data) return refuse(p, "has a key that is not UTF-8 text, and so can name no column");
    if (m == &p->plan.stranger && !(key.name.data = arena_copy(p->faults->arena, m->name))) return refuse(p, NULL);
    json_lexer x = lexer_at(p, at);
    json_skip_space(&x);
    if (!json_take_value(&x, depth, &key.value)) return NULL;
    buffer_append(&p->new_keys, &key, sizeof key);
    return x.at;
}

static const char *take_members(json_parser *p, json_node *n, size_t slot, const char *at, unsigned depth) {
    for (json_step *step = &n->first;;) {
        json_member *m = step->to;
        if (LIKELY(step_repeats(step, at))) {
            at += step->size;
        } else if (*at == '}') {
            return at + 1;
        } else {
            json_member *found;
            at = find_member(p, n, step, at, &found);
            if (!at || !(m = found)) return at;
        }
        at = UNLIKELY(m->is_new) ? take_new_key(p, n, m, at, depth) : take_value(p, m->node, slot, at, depth);
        if (UNLIKELY(!at)) return NULL;
        step = &m->next;
    }
}

static const char *take_elements(json_parser *p, json_node *n, size_t slot, const char *at, unsigned depth) {
    json_group *g = n->elements;
    json_lexer x = lexer_at(p, at);
    bool is_map = n->role == NODE_MAP;
    char close = is_map ? '}' : ']';
    size_t first = g->count;
    for (bool more = json_enter(&x, close); more;) {
        json_item key;
        if (!add_slot(p, g) || (is_map && !json_take_key(&x, &key))) return NULL;
        if (is_map) set_slot(p, n->children[0], g->count - 1, key.kind, key.text.data, key.text.data + key.text.size);
        if (!(x.at = take_value(p, n->children[is_map], g->count - 1, x.at, depth))) return NULL;
        if (*x.at == ',' && x.at[1] > ' ' && x.at[1] != close)
            x.at++;
        else
            more = json_continue(&x, close);
    }
    n->sizes[slot] = (uint32_t)(g->count - first);
    return x.problem ? NULL : x.at;
}

static const char *take_chosen_elements(json_parser *p, json_node *route, size_t slot, const char *at, unsigned depth) {
    json_lexer x = lexer_at(p, at);
    size_t index = 0;
    JSON_EACH(&x, ']') {
        json_node *chosen = NULL;
        for (size_t i = 0; i < route->count; i++)
            if (!route->children[i]->name && route->children[i]->index == index) chosen = route->children[i];
        if (!(x.at = take_any(p, chosen, slot, x.at, depth))) return NULL;
        index++;
    }
    return x.problem ? NULL : x.at;
}

static const char *take_for_one(json_parser *p, json_node *n, size_t slot, const char *at, unsigned depth) {
    if (n->type && n->kinds[slot])
        return refuse(p, arena_printf(p->faults->arena, "has the key %s twice, in one case or another",
                                      error_quote(span_of(n->name)).text));
    const char *end = NULL;
    if (*at == '{' && n->role != NODE_LEAF && n->role != NODE_LIST) {
        end = (n->role == NODE_MAP ? take_elements : take_members)(p, n, slot, at, depth + 1);
    } else if (*at == '[' && (n->role == NODE_LIST || n->role == NODE_ROUTE)) {
        end = (n->role == NODE_LIST ? take_elements : take_chosen_elements)(p, n, slot, at, depth + 1);
    } else {
        json_lexer x = lexer_at(p, at);
        json_item item;
        if (!json_take_value(&x, depth, &item)) return NULL;
        if (n->role == NODE_RECORD && (item.kind != JSON_IS_NULL || !depth))
            return refuse(p, depth ? "has properties that are not an object"
                                   : "is not an object; give --column-path, such as '$[0], $[1]' for an array");
        if (item.kind == JSON_IS_NULL) item.text.size = 0;
        if (n->type) set_slot(p, n, slot, item.kind, item.text.data, item.text.data + item.text.size);
        return x.at;
    }
    if (end && n->type) set_slot(p, n, slot, *at == '{' ? JSON_IS_OBJECT : JSON_IS_ARRAY, at, end);
    return end;
}

static const char *take_any(json_parser *p, json_node *n, size_t slot, const char *at, unsigned depth) {
    json_lexer x = lexer_at(p, at);
    json_skip_space(&x);
    json_item unused;
    if (!n) return json_take_value(&x, depth, &unused) ? x.at : NULL;
    for (; n && at; n = n->also) at = take_for_one(p, n, slot, x.at, depth);
    return at;
}

static void clear_slots(json_group *g, size_t from, size_t count) {
    for (json_node *n = g->nodes; n && count; n = n->next_in_group) {
        memset(n->kinds + from, 0, count * sizeof *n->kinds);
        memset(n->starts + from, 0, count * sizeof *n->starts);
        memset(n->ends + from, 0, count * sizeof *n->ends);
        if (n->elements) memset(n->sizes + from, 0, count * sizeof *n->sizes);
    }
}

static void undo_row(json_parser *p, size_t new_keys_size) {
    size_t row = p->plan.rows.count;
    clear_slots(&p->plan.rows, row, 1);
    for (json_group *g = p->plan.rows.next; g; g = g->next) {
        if (g->row != row) continue;
        clear_slots(g, g->row_start, g->count - g->row_start);
        g->count = g->row_start;
    }
    p->new_keys.size = new_keys_size;
}

size_t json_parse_count_lines(const json_parser *p, const char *from, const char *to) {
    return csv_scan_survey(&(csv_dialect){.feeds_only = !p->lexer.one_line}, (span){from, (size_t)(to - from)}).lines;
}

/* NULL when memory runs out. */
static const char *describe(const json_parser *p, const json_lexer *x) {
    span rest = {x->at, 0};
    while (rest.size < EXCERPT_BYTES && rest.data[rest.size] && !json_is_line_end(rest.data[rest.size])) rest.size++;
    return arena_printf(p->faults->arena, "is not valid JSON: %s%s%s", x->problem, rest.size ? ", at " : "",
                        rest.size ? error_quote(rest).text : "");
}

static calve_status malformed(const json_parser *p, const json_lexer *x, calve_error *err) {
    const char *reason = describe(p, x), *start = p->source.text.data, *end = start + p->source.text.size;
    TRY_ALLOC(reason);
    /* The last piece has gained a line end. */
    uint64_t line = p->source.line + json_parse_count_lines(p, start, MIN(x->at, end - p->source.last));
    return error_set(err, CALVE_EDATA, "%s line %" PRIu64 ": the text %s", p->plan.layout->name, line, reason);
}

/* Whether only a line end, or another record, follows a record on its line. */
static bool ends_cleanly(const char *at) {
    while (*at == ' ' || *at == '\t' || *at == ',') at++;
    return json_is_line_end(*at) || *at == '{' || text_mark_size((span){at, PADDING});
}

/* Finds the end of a record that made no good row, and says why it made none. */
static calve_status judge(json_parser *p, const char **end, calve_error *err) {
    TRY_ALLOC(!p->out_of_memory);
    json_lexer x = p->lexer;
    json_item record;
    if (json_take_value(&x, 0, &record) && x.one_line && !ends_cleanly(x.at)) json_fail(&x, "text follows the value");
    if (x.problem && !x.one_line) return malformed(p, &x, err);
    const char *reason = x.problem ? describe(p, &x) : p->refusal;
    while (x.problem && !json_is_line_end(*x.at)) x.at++;
    *end = x.at;
    fault_add(p->faults, (fault){.row = (uint32_t)p->plan.rows.count, .column = FAULT_WHOLE_ROW, .reason = reason});
    return CALVE_OK;
}

static calve_status take_record(json_parser *p, calve_error *err) {
    json_plan *plan = &p->plan;
    const char *start = p->lexer.at;
    size_t row = plan->rows.count, new_keys_size = p->new_keys.size;
    p->row_slots = p->slots;
    const char *end = *start == '{' && plan->root->role == NODE_RECORD ? take_members(p, plan->root, row, start, 1)
                                                                       : take_any(p, plan->root, row, start, 0);
    if (UNLIKELY(!end || (p->lexer.one_line && *end != '\n' && !ends_cleanly(end)))) {
        undo_row(p, new_keys_size);
        TRY(judge(p, &end, err));
    }
    ((span *)p->extents.data)[plan->rows.count++] = (span){start, (size_t)(end - start)};
    p->lexer.at = end;
    return CALVE_OK;
}

/* The rest of the objects around the records. Nothing may follow them. */
static void take_wrappers(const json_layout *layout, json_lexer *x) {
    for (size_t level = layout->wrapper.count; level--;) {
        for (json_item key, member; json_continue(x, '}') && json_take_key(x, &key);) {
            if (json_item_is(key, layout->wrapper.steps[level].key)) json_fail(x, "it has the records' key twice");
            if (!x->problem && json_take_value(x, 0, &member) && layout->features && json_item_is(key, "crs") &&
                geojson_srid(member) != layout->srid)
                json_fail(x, "its crs comes after its features, and must come before them");
        }
    }
    if (!x->problem) json_skip_space(x);
}

/* Moves to the next record, or sets `ended`. Commas between records are not needed. */
static calve_status seek_record(json_parser *p, calve_error *err) {
    const json_layout *layout = p->plan.layout;
    const char *end = p->source.text.data + p->source.text.size;
    json_lexer x = p->lexer;
    bool in_array = p->in_array;
    while (x.at < end && !x.problem) {
        char c = *x.at;
        size_t mark = c == '\xef' ? text_mark_size((span){x.at, (size_t)(end - x.at)}) : 0;
        if (c == '\n' || c == ',' || c == ' ' || c == '\r' || c == '\t' || c == RECORD_SEPARATOR || mark) {
            x.at += MAX(mark, 1);
        } else if (layout->framing < RECORDS_IN_ARRAYS || (in_array && c != ']')) {
            p->lexer.at = x.at, p->in_array = in_array;
            return CALVE_OK;
        } else if (in_array) {
            x.at++, in_array = false;
            take_wrappers(layout, &x);
        } else if (c == '[' && layout->framing == RECORDS_IN_ARRAYS) {
            x.at++, in_array = true;
        } else {
            json_fail(&x, "text follows its end");
        }
    }
    if (in_array && p->source.last) json_fail(&x, "its array is not closed, so the file is truncated");
    if (x.problem) return malformed(p, &x, err);
    p->ended = true;
    return CALVE_OK;
}

calve_status json_parse_rows(json_parser *p, size_t rows, size_t most_bytes, calve_error *err) {
    const span *first = (const span *)p->extents.data;
    for (json_group *g = &p->plan.rows; g->count < rows && !p->ended;) {
        size_t held = g->count ? (size_t)(p->lexer.at - first->data) + p->slots * SLOT_BYTES + p->new_keys.size : 0;
        if (held > most_bytes) break;
        if (*p->lexer.at == '\n' && p->lexer.at[1] == '{' && p->lexer.one_line &&
            p->lexer.at + 1 < p->source.text.data + p->source.text.size)
            p->lexer.at++;
        else
            TRY(seek_record(p, err));
        if (!p->ended) TRY(take_record(p, err));
    }
    TRY_ALLOC(!p->new_keys.failed && !p->faults->failed);
    return CALVE_OK;
}

bool json_parse_begin_batch(json_parser *p, size_t most_rows, fault_list *faults) {
    p->faults = faults, p->slots = 0;
    buffer_clear(&p->extents);
    buffer_clear(&p->new_keys);
    for (json_group *g = &p->plan.rows; g; g = g->next) g->count = g->capacity = 0, g->row = SIZE_MAX;
    return buffer_room(&p->extents, most_rows * sizeof(span)) && resize(&p->plan.rows, most_rows, faults->arena);
}

bool json_parse_start(json_parser *p, const json_source *source) {
    p->source = *source;
    p->lexer = (json_lexer){.at = source->text.data, .one_line = p->plan.layout->framing == RECORDS_ON_LINES};
    p->in_array = source->in_array;
    p->ended = !source->text.size, p->out_of_memory = false;
    buffer_clear(&p->scratch);
    return p->ended || json_stops_find(source->text, &p->stop_memory, &p->stops);
}

void json_parse_free(json_parser *p) {
    arena_free(&p->plan.arena);
    buffer_free(&p->extents);
    buffer_free(&p->new_keys);
    buffer_free(&p->scratch);
    buffer_free(&p->stop_memory);
}
