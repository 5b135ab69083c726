#include "format/json/rows.h"

#include "base/cpu.h"
#include "column/moment.h"
#include "column/number.h"
#include "column/text_kernels.h"
#include "format/json/geometry.h"

#include <stdlib.h>

/* Values are converted while their text is still in the cache. */
enum { BLOCK_ROWS = 256, ORDER_BITS = 20 };

#define KIND_BIT(kind) (1U << (kind))
enum { NO_VALUE = KIND_BIT(JSON_IS_ABSENT) | KIND_BIT(JSON_IS_NULL) };
enum { NEEDS_COPY = KIND_BIT(JSON_IS_ESCAPED) | KIND_BIT(JSON_IS_OBJECT) | KIND_BIT(JSON_IS_ARRAY) };

typedef struct {
    json_parser *parser;
    fault_list *faults;
    int32_t column;
    json_portrait news;
} converter;

static json_item item_at(const converter *c, const json_node *n, size_t slot) {
    return (json_item){n->kinds[slot],
                       {c->parser->source.text.data + n->starts[slot], n->ends[slot] - n->starts[slot]}};
}

static json_place *place_of(converter *c, const json_node *n) {
    if (!n || !n->type) return &c->news.root;
    json_place *parent = place_of(c, n->parent);
    if (n->parent && n->parent->elements) return portrait_element(&c->news, parent, n->parent->role == NODE_MAP);
    return portrait_member(&c->news, parent, span_of(n->name));
}

static void learn(converter *c, const json_node *n, size_t slot) {
    json_item item = item_at(c, n, slot);
    if (n->learning == LEARN_NOTHING || !c->parser->plan.layout->findings || n->type->geometry) return;
    if (n->learning == LEARN_ALL || !portrait_needs_text(&c->news, n->type, item))
        portrait_add(&c->news, place_of(c, n), item);
}

ALWAYS_INLINE unsigned kinds_among_body(const uint8_t *kinds, size_t count) {
    unsigned found = 0;
    for (size_t i = 0; i < count; i++) found |= KIND_BIT(kinds[i]);
    return found;
}
KERNEL(unsigned, kinds_among, (const uint8_t *kinds, size_t count), (kinds, count))

/* The kinds of value that leave a guessed type as it is, provided that they convert. */
static unsigned kinds_guessed(const json_node *n) {
    const datatype *t = n->type;
    if (n->learning < LEARN_ALL_BUT_TEXT) return ~0U;
    if (n->blank) return NO_VALUE;
    if (type_has_date(t)) return NO_VALUE | KIND_BIT(JSON_IS_STRING) | KIND_BIT(JSON_IS_ESCAPED);
    if (type_is_number(t)) return NO_VALUE | KIND_BIT(JSON_IS_NUMBER);
    return t->kind == TYPE_BOOL ? NO_VALUE | KIND_BIT(JSON_IS_BOOLEAN) : ~0U;
}

static void add_fault(converter *c, const json_node *n, size_t slot, const char *reason, int number) {
    fault_add(c->faults, (fault){(uint32_t)slot, c->column, item_at(c, n, slot).text, reason, number});
}

static bool append_geometry(converter *c, json_node *n, size_t slot) {
    const json_layout *layout = c->parser->plan.layout;
    buffer *bytes = &c->parser->scratch;
    json_item item = item_at(c, n, slot);
    const datatype wkb = {.kind = TYPE_BINARY, .geometry = true, .srid = layout->features ? layout->srid : 0};
    bytes->size = 0;
    const char *problem = item.kind == JSON_IS_OBJECT ? geojson_read(item, bytes) : NULL;
    if (item.kind != JSON_IS_OBJECT) json_item_append(item, bytes);
    if (bytes->failed) return false;
    if (item.kind == JSON_IS_OBJECT && !problem) problem = wkb_walk(buffer_span(bytes), NULL, NULL);
    if (problem) add_fault(c, n, slot, arena_printf(c->faults->arena, "is not a valid geometry: %s", problem), 13199);
    uint32_t bounds[2] = {0, problem ? 0 : (uint32_t)bytes->size};
    text_cells cell = {buffer_span(bytes).data, bounds, bounds + 1, NULL, 1};
    if (!text_read_geometries(&n->builder, &cell, item.kind == JSON_IS_OBJECT ? &wkb : NULL, c->column, c->faults))
        return false;
    builder_advance(&n->builder, 1);
    return true;
}

static bool append_cells(converter *c, json_node *n, size_t from, size_t count, unsigned kinds) {
    text_cells cells = {c->parser->source.text.data, n->starts + from, n->ends + from, NULL, count};
    uint32_t bounds[BLOCK_ROWS + PADDING];
    uint8_t strings[BLOCK_ROWS + PADDING];
    if (type_is_bytes(n->type)) {
        for (size_t i = 0; i < count; i++) strings[i] = n->kinds[from + i] == JSON_IS_STRING;
        cells.quoted = strings;
    }
    if (kinds & NEEDS_COPY) {
        buffer *copy = &c->parser->scratch;
        memset(bounds, 0, sizeof bounds);
        copy->size = 0;
        for (size_t i = 0; i < count; i++) {
            json_item_append(item_at(c, n, from + i), copy);
            bounds[i + 1] = (uint32_t)copy->size;
        }
        if (copy->failed) return false;
        cells.base = copy->data, cells.starts = bounds, cells.ends = bounds + 1;
    }
    return text_append(&n->builder, &cells, &n->style, c->column, c->faults);
}

/* Converts a leaf's slots up to this one. Its faults are at slots. */
static bool convert_leaf(converter *c, json_node *n, size_t end) {
    for (size_t from; (from = n->builder.column.rows) < end;) {
        if (n->type->geometry) {
            if (!append_geometry(c, n, from)) return false;
            continue;
        }
        size_t count = MIN(end - from, BLOCK_ROWS), first_fault = c->faults->count;
        unsigned kinds = kinds_among(n->kinds + from, count), guessed = kinds_guessed(n);
        if (!append_cells(c, n, from, count, kinds)) return false;
        for (size_t slot = from; (kinds & ~guessed) && slot < from + count; slot++)
            if (KIND_BIT(n->kinds[slot]) & ~guessed) learn(c, n, slot);
        for (size_t i = first_fault; i < c->faults->count; i++) learn(c, n, c->faults->items[i].row);
    }
    return true;
}

static bool begin_leaves(const json_group *g, arena *a) {
    for (json_node *n = g->nodes; n; n = n->next_in_group)
        if (n->role == NODE_LEAF && !text_begin(&n->builder, n->type, g->capacity, a)) return false;
    return true;
}

/* The leaves that have a slot for each row. */
static bool convert_row_leaves(converter *c, json_node *n, size_t rows) {
    for (size_t i = 0; n->role == NODE_STRUCT && i < n->count; i++)
        if (!convert_row_leaves(c, n->children[i], rows)) return false;
    return n->role != NODE_LEAF || convert_leaf(c, n, rows);
}

static bool find_valid(converter *c, const json_node *n, column *out) {
    json_kind own = n->role == NODE_LIST ? JSON_IS_ARRAY : JSON_IS_OBJECT;
    uint8_t *valid = arena_padded(c->faults->arena, out->rows, 1);
    if (!valid) return false;
    for (size_t slot = 0; slot < out->rows; slot++) {
        if ((valid[slot] = n->kinds[slot] == own)) continue;
        out->valid = valid;
        if (n->kinds[slot] <= JSON_IS_NULL) continue;
        add_fault(c, n, slot, own == JSON_IS_ARRAY ? "is not an array" : "is not an object", 932);
        learn(c, n, slot);
    }
    return true;
}

static int by_bytes(const void *a, const void *b) { return span_compare(*(const span *)a, *(const span *)b); }

static bool check_map_keys(converter *c, const json_node *n, const column *map) {
    const column *keys = &map->children[0];
    span *sorted = ARENA_NEW(c->faults->arena, span, keys->rows);
    if (!sorted) return false;
    for (size_t i = 0; i < keys->rows; i++)
        sorted[i] = keys->offsets ? column_bytes(keys, i) : (span){(char *)keys->values + i * keys->width, keys->width};
    for (size_t slot = 0; slot < map->rows; slot++) {
        size_t first = map->offsets[slot], end = map->offsets[slot + 1], i = first + 1;
        qsort(sorted + first, end - first, sizeof *sorted, by_bytes);
        while (i < end && !span_equal(sorted[i - 1], sorted[i])) i++;
        if (i < end) add_fault(c, n, slot, "has a key twice", 0);
    }
    return true;
}

static bool finish(converter *c, json_node *n, size_t slots, column *out) {
    arena *a = c->faults->arena;
    if (n->role == NODE_LEAF) return convert_leaf(c, n, slots) && (*out = n->builder.column, true);
    *out = (column){.type = n->type, .rows = slots, .children = ARENA_NEW(a, column, n->count)};
    if (!out->children || !find_valid(c, n, out) || (n->elements && !begin_leaves(n->elements, a))) return false;
    size_t first_fault = c->faults->count;
    for (size_t i = 0; i < n->count; i++)
        if (!finish(c, n->children[i], n->elements ? n->elements->count : slots, &out->children[i])) return false;
    if (!n->elements) return true;
    if (!(out->offsets = arena_padded(a, slots + 1, sizeof *out->offsets))) return false;
    out->offsets[0] = 0;
    for (size_t slot = 0; slot < slots; slot++) out->offsets[slot + 1] = out->offsets[slot] + n->sizes[slot];
    fault_lift(out->offsets, slots, c->faults, first_fault);
    return n->role != NODE_MAP || check_map_keys(c, n, out);
}

/* A new key makes its row bad, so it is not lost even where no load starts again for it. */
static void take_new_keys(converter *c) {
    const json_parser *p = c->parser;
    const json_layout *layout = p->plan.layout;
    const json_new_key *keys = (const json_new_key *)p->new_keys.data;
    const char *counted = p->source.text.data;
    uint64_t line = p->source.line;
    for (size_t i = 0; i < p->new_keys.size / sizeof *keys; i++) {
        const json_new_key *k = &keys[i];
        if (!i || k->row != k[-1].row) {
            const char *start = ((const span *)p->extents.data)[k->row].data;
            line += json_parse_count_lines(p, counted, start), counted = start;
            c->news.order = MAX(c->news.order, line << ORDER_BITS);
            const char *reason =
                arena_printf(c->faults->arena, "has a key %s that %s%s lacks", error_quote(k->name).text,
                             k->object->type ? "the struct " : "the table", k->object->type ? k->object->name : "");
            fault_add(c->faults, (fault){.row = k->row, .column = FAULT_WHOLE_ROW, .reason = reason});
        }
        if (!layout->findings || (k->object->type && k->object->learning == LEARN_NOTHING)) continue;
        json_place *place = portrait_member(&c->news, place_of(c, k->object), k->name);
        if (k->is_geometry)
            portrait_add_geometry(place, layout->srid);
        else
            portrait_add(&c->news, place, k->value);
    }
}

static size_t row_bytes(const json_plan *plan) {
    size_t bytes = sizeof(span);
    for (const json_node *n = plan->rows.nodes; n; n = n->next_in_group) bytes += 10 + MAX(type_width(n->type), 8);
    return bytes;
}

/* Rows that come before an error are given first. */
static calve_status fill(converter *c, size_t most_rows, size_t max_bytes, calve_error *err) {
    json_plan *plan = &c->parser->plan;
    for (size_t goal = 0; plan->rows.count == goal && goal < most_rows;) {
        goal = MIN(goal + BLOCK_ROWS, most_rows);
        calve_status status = json_parse_rows(c->parser, goal, max_bytes, err);
        if (status != CALVE_OK) return status == CALVE_EDATA && plan->rows.count ? CALVE_OK : status;
        for (c->column = 0; (size_t)c->column < plan->count; c->column++)
            TRY_ALLOC(convert_row_leaves(c, plan->columns[c->column], plan->rows.count));
    }
    return CALVE_OK;
}

calve_status json_rows_next(json_parser *p, size_t max_rows, size_t max_bytes, batch *out, fault_list *faults,
                            calve_error *err) {
    *out = (batch){0};
    if (p->ended) return CALVE_OK;
    json_plan *plan = &p->plan;
    json_findings *findings = plan->layout->findings;
    converter c = {.parser = p, .faults = faults, .news.arena = faults->arena};
    if (findings) c.news.dates = *findings_dates(findings);
    size_t text_left = p->source.text.size - (size_t)(p->lexer.at - p->source.text.data);
    size_t most_rows = CLAMP(MIN(max_bytes / row_bytes(plan), text_left / 8), 1, max_rows);
    column *columns = ARENA_NEW(faults->arena, column, plan->count);
    TRY_ALLOC(columns && json_parse_begin_batch(p, most_rows, faults) && begin_leaves(&plan->rows, faults->arena));
    TRY(fill(&c, most_rows, max_bytes, err));
    for (c.column = 0; (size_t)c.column < plan->count; c.column++)
        TRY_ALLOC(finish(&c, plan->columns[c.column], plan->rows.count, &columns[c.column]));
    take_new_keys(&c);
    TRY_ALLOC(!faults->failed);
    if (c.news.places || c.news.out_of_memory) TRY(findings_add(findings, &c.news, plan->layout->name, err));
    *out = (batch){plan->rows.count, plan->count, columns};
    return CALVE_OK;
}
