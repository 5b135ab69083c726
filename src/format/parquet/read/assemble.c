#include "format/parquet/read/assemble.h"

#include "column/utf8.h"
#include "format/parquet/read/convert.h"
#include "format/spread.h"

/* The slots that a leaf's levels give one of the fields above it. */
typedef struct {
    size_t slots;
    uint8_t *valid;    /* NULL if none is NULL */
    uint32_t *offsets; /* of a list or a map */
} shape;

static const uint8_t *levels_of(const buffer *b) { return (const uint8_t *)b->data; }

static void inspect_dictionary(leaf_reader *l) {
    const chunk_reader *r = &l->chunk;
    l->dictionary.entries = convert_nothing(r->leaf, &r->memory.dictionary);
    if (l->dictionary.id == r->info->dictionary_id) return;
    const column *entries = &l->dictionary.entries;
    l->dictionary.id = r->info->dictionary_id;
    l->dictionary_sound =
        r->leaf->form == FORM_SAME ||
        (r->leaf->form == FORM_TEXT && utf8_all_valid(entries->values, entries->offsets, entries->rows));
    uint32_t longest = 0;
    for (size_t i = 0; i < entries->rows; i++) longest = MAX(longest, entries->offsets[i + 1] - entries->offsets[i]);
    l->longest_entry = longest;
}

static size_t coded_bytes(const leaf_reader *l) {
    const uint32_t *codes = (const uint32_t *)l->chunk.codes.data, *offsets = l->dictionary.entries.offsets;
    size_t bytes = 0;
    for (size_t i = 0; i < l->chunk.codes.size / sizeof *codes; i++) bytes += offsets[codes[i] + 1] - offsets[codes[i]];
    return bytes;
}

calve_status assemble_settle_codes(leaf_reader *l, bool may_keep, size_t limit, calve_error *err) {
    chunk_reader *r = &l->chunk;
    l->coded =
        may_keep && !r->leaf->stored_width && !r->values.count && r->has_dictionary && r->memory.dictionary.count;
    if (l->coded) inspect_dictionary(l);
    /* Whoever flattens the column must be able to, and within the budget. */
    l->coded = l->coded && l->dictionary_sound && l->longest_entry * r->entries <= INT32_MAX;
    size_t bytes = l->coded && l->longest_entry * r->entries > limit / 4 ? coded_bytes(l) : 0;
    l->coded = l->coded && bytes <= limit;
    l->long_coded_bytes = l->coded ? bytes : 0;
    if (!l->coded) return chunk_resolve_codes(r, err);
    TRY_ALLOC(buffer_room(&r->codes, 0));
    return CALVE_OK;
}

static bool starts_slot(const schema_node *node, uint8_t repetition, uint8_t definition) {
    return (repetition <= node->repetition) & (definition >= node->slot_level);
}

/* For a leaf outside lists, where every entry is a slot. */
static FALLIBLE flat_shape(const schema_node *node, const chunk_reader *r, arena *a, shape *out, calve_error *err) {
    size_t count = r->entries;
    uint8_t level = node->valid_level, *definitions = (uint8_t *)r->definitions.data;
    *out = (shape){.slots = count};
    if (!level || r->values.count + r->codes.size / sizeof(uint32_t) == count) return CALVE_OK;
    if (r->leaf->node->valid_level == 1) {
        out->valid = definitions;
        return CALVE_OK;
    }
    uint8_t *valid = arena_padded(a, count, 1);
    TRY_ALLOC(valid);
    for (size_t i = 0; i < count; i++) valid[i] = definitions[i] >= level;
    out->valid = memchr(valid, 0, count) ? valid : NULL;
    return CALVE_OK;
}

/* False if an entry adds to a list that is NULL or empty. */
static bool find_offsets(const schema_node *node, const chunk_reader *r, uint32_t *offsets) {
    const uint8_t *repetitions = levels_of(&r->repetitions), *definitions = levels_of(&r->definitions);
    const schema_node list = *node, element = *node->children;
    uint32_t elements = 0;
    bool bad = false, open = false;
    for (size_t i = 0, count = r->entries; i < count; i++) {
        bool inside = definitions[i] >= element.slot_level;
        bad |= (repetitions[i] == element.repetition) & !(open & inside);
        open = inside;
        *offsets = elements;
        offsets += starts_slot(&list, repetitions[i], definitions[i]);
        elements += starts_slot(&element, repetitions[i], definitions[i]);
    }
    *offsets = elements;
    return !bad;
}

static FALLIBLE find_shape(const schema_node *node, const chunk_reader *r, arena *a, shape *out, calve_error *err) {
    if (!r->leaf->node->repetition) return flat_shape(node, r, a, out, err);
    const uint8_t *repetitions = levels_of(&r->repetitions), *definitions = levels_of(&r->definitions);
    const schema_node levels = *node;
    uint8_t *valid = arena_padded(a, r->entries, 1);
    TRY_ALLOC(valid);
    size_t slots = 0;
    for (size_t i = 0, count = r->entries; i < count; i++) {
        valid[slots] = definitions[i] >= levels.valid_level;
        slots += starts_slot(&levels, repetitions[i], definitions[i]);
    }
    *out = (shape){.slots = slots, .valid = memchr(valid, 0, slots) ? valid : NULL};
    if (node->field->type.kind != TYPE_LIST && node->field->type.kind != TYPE_MAP) return CALVE_OK;
    TRY_ALLOC(out->offsets = arena_padded(a, slots + 1, sizeof *out->offsets));
    return find_offsets(node, r, out->offsets) ? CALVE_OK : page_damaged(err, "a list's levels contradict each other");
}

static bool same_shape(const shape *a, const shape *b) {
    return a->slots == b->slots && !a->valid == !b->valid && (!a->valid || !memcmp(a->valid, b->valid, a->slots)) &&
           (!a->offsets || !memcmp(a->offsets, b->offsets, (a->slots + 1) * sizeof *a->offsets));
}

/* `expected` is the shape that `first` gave. */
static FALLIBLE check_shape(const schema_node *node, const chunk_reader *r, const chunk_reader *first,
                            const shape *expected, arena *a, calve_error *err) {
    if (r->entries == first->entries && span_equal(buffer_span(&r->definitions), buffer_span(&first->definitions)) &&
        span_equal(buffer_span(&r->repetitions), buffer_span(&first->repetitions)))
        return CALVE_OK;
    arena_mark mark = arena_here(a);
    shape found;
    TRY(find_shape(node, r, a, &found, err));
    bool same = same_shape(expected, &found);
    arena_rewind(a, mark);
    return same ? CALVE_OK : page_damaged(err, "the members of a nested column contradict each other");
}

/* The faults from `first` on count values, in rising order; this makes them count rows. */
static void place_faults(const chunk_reader *r, fault_list *faults, size_t first) {
    const schema_node *node = r->leaf->node;
    const uint8_t *repetitions = levels_of(&r->repetitions), *definitions = levels_of(&r->definitions);
    uint32_t rows = 0, values = 0;
    for (size_t i = 0; node->valid_level && first < faults->count; i++) {
        rows += !node->repetition || !repetitions[i];
        if (definitions[i] == node->valid_level && values++ == faults->items[first].row)
            faults->items[first++].row = rows - 1;
    }
}

/* Some writers declare a map's keys optional. `key` may be nested, and `r` reads its first leaf. */
static void refuse_null_keys(const schema_node *key, const chunk_reader *r, fault_list *faults) {
    const uint8_t *repetitions = levels_of(&r->repetitions), *definitions = levels_of(&r->definitions);
    uint32_t rows = 0;
    for (size_t i = 0; i < r->entries; i++) {
        rows += !repetitions[i];
        if (starts_slot(key, repetitions[i], definitions[i]) && definitions[i] < key->valid_level)
            fault_add(faults, (fault){.row = rows - 1, .reason = "a map has a NULL key"});
    }
}

static FALLIBLE assemble_leaf(leaf_reader *l, const shape *s, fault_list *faults, column *out, calve_error *err) {
    chunk_reader *r = &l->chunk;
    const datatype *type = &r->leaf->node->field->type;
    if (r->leaf->form == FORM_NULL) {
        if (r->values.count) return page_damaged(err, "a column of the null type has a value");
        TRY_ALLOC(column_nulls(type, s->slots, faults->arena, out));
        return CALVE_OK;
    }
    if (l->coded) {
        size_t rows = r->codes.size / sizeof(uint32_t);
        *out = (column){.type = type, .rows = rows, .codes = (uint32_t *)r->codes.data, .dictionary = &l->dictionary};
    } else {
        size_t first = faults->count;
        TRY_ALLOC(convert_values(r->leaf, &r->values, faults, out));
        place_faults(r, faults, first);
    }
    if (s->valid) TRY_ALLOC(spread_column(out, s->valid, s->slots, faults->arena));
    return CALVE_OK;
}

calve_status assemble_column(const schema_node *node, leaf_reader *leaves, fault_list *faults, column *out,
                             calve_error *err) {
    const datatype *type = &node->field->type;
    shape s;
    TRY(find_shape(node, &leaves->chunk, faults->arena, &s, err));
    if (!type_is_nested(type)) return assemble_leaf(leaves, &s, faults, out, err);

    *out = (column){.type = type, .rows = s.slots, .valid = s.valid, .offsets = s.offsets};
    TRY_ALLOC(out->children = ARENA_NEW(faults->arena, column, type->children.count));
    for (size_t i = 1; i < node->leaves; i++)
        TRY(check_shape(node, &leaves[i].chunk, &leaves->chunk, &s, faults->arena, err));
    for (size_t i = 0; i < type->children.count; i++) {
        const schema_node *child = &node->children[i];
        TRY(assemble_column(child, leaves + (child->first_leaf - node->first_leaf), faults, &out->children[i], err));
    }
    if (type->kind == TYPE_MAP && out->children->valid) refuse_null_keys(node->children, &leaves->chunk, faults);
    return CALVE_OK;
}
