/* NULLs, strings and nesting. A column stores nothing for a NULL, and nothing where the struct around it is NULL. */
#include "base/cpu.h"
#include "column/cast.h"
#include "column/utf8.h"
#include "format/orc/reader.h"
#include "format/spread.h"
#include "format/stored.h"

/* Their sum, or more than any limit if one is. */
ALWAYS_INLINE size_t add_up_body(const uint64_t *lengths, size_t count) {
    uint64_t sum = 0, bits = 0;
    for (size_t i = 0; i < count; i++) sum += lengths[i], bits |= lengths[i];
    return bits > INT32_MAX ? UINT32_MAX : MIN(sum, UINT32_MAX);
}
KERNEL(size_t, add_up, (const uint64_t *lengths, size_t count), (lengths, count))

static void accumulate(const uint64_t *lengths, size_t count, uint32_t *offsets) {
    uint32_t sum = offsets[0] = 0;
    for (size_t i = 0; i < count; i++) offsets[i + 1] = sum += (uint32_t)lengths[i];
}

/* False if a code is not below `limit`. */
ALWAYS_INLINE bool narrow_codes_body(const uint64_t *restrict codes, size_t count, uint64_t limit,
                                     uint32_t *restrict out) {
    uint64_t outside = 0;
    for (size_t i = 0; i < count; i++) out[i] = (uint32_t)codes[i], outside |= codes[i] >= limit;
    return !outside;
}
KERNEL(bool, narrow_codes, (const uint64_t *codes, size_t count, uint64_t limit, uint32_t *out),
       (codes, count, limit, out))

/* The entries stay in their stream's buffer. */
calve_status orc_column_load_dictionary(orc_reader *r, orc_column *c, calve_error *err) {
    size_t count = c->entry_count;
    void *lengths, *text;
    TRY(orc_commons_hold(&r->commons, count * (sizeof(uint64_t) + sizeof(uint32_t)), err));
    TRY(orc_runs_take(orc_column_runs(c, STREAM_SECOND), count, &lengths, err));
    TRY(orc_stream_take(&orc_column_runs(c, STREAM_DICTIONARY)->stream, add_up(lengths, count), &text, err));
    buffer_clear(&c->entry_offsets);
    uint32_t *offsets = (uint32_t *)buffer_room(&c->entry_offsets, (count + 2) * sizeof *offsets);
    TRY_ALLOC(offsets);
    offsets[1] = 0; /* an empty dictionary gets one entry, for the codes of NULLs */
    accumulate(lengths, count, offsets);
    c->longest_entry = 0;
    for (size_t i = 0; i < count; i++) c->longest_entry = MAX(c->longest_entry, offsets[i + 1] - offsets[i]);
    c->entries_sound = utf8_all_valid(text, offsets, count);
    c->dictionary =
        (dictionary){dictionary_next_id(),
                     {.type = &c->type->field->type, .rows = MAX(count, 1), .values = text, .offsets = offsets}};
    return CALVE_OK;
}

static FALLIBLE find_present(orc_column *c, size_t slots, bool take, uint8_t **valid, size_t *count, calve_error *err) {
    orc_part *part = &c->parts[STREAM_PRESENT];
    void *flags = NULL;
    if (part->offset < part->end) TRY((take ? orc_runs_take : orc_runs_peek)(&part->runs, slots, &flags, err));
    *valid = flags, *count = flags ? count_flags(flags, slots) : slots;
    return CALVE_OK;
}

calve_status orc_column_take_present(orc_column *c, size_t slots, uint8_t **valid, size_t *count, calve_error *err) {
    return find_present(c, slots, true, valid, count, err);
}

/* Whoever flattens the codes must be able to. Short entries are only guessed at. */
static FALLIBLE measure_codes(orc_column *c, size_t count, size_t most_bytes, size_t *bytes, calve_error *err) {
    const uint32_t *offsets = c->dictionary.entries.offsets;
    if (count * c->longest_entry <= most_bytes / 4)
        return *bytes += count * offsets[c->entry_count] / c->dictionary.entries.rows, CALVE_OK;
    void *peeked;
    TRY(orc_runs_peek(orc_column_runs(c, STREAM_DATA), count, &peeked, err));
    for (const uint64_t *code = peeked; count--; code++)
        if (*code < c->entry_count) *bytes += offsets[*code + 1] - offsets[*code];
    return CALVE_OK;
}

static size_t count_tags(const uint8_t *tags, size_t count, size_t tag) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++) found += tags[i] == tag;
    return found;
}

calve_status orc_column_measure(orc_column *c, size_t slots, size_t most_bytes, size_t *bytes, calve_error *err) {
    orc_kind kind = c->type->kind;
    bool has_lengths = kind == ORC_STRING || kind == ORC_BINARY || kind == ORC_LIST || kind == ORC_MAP;
    if (*bytes > most_bytes || (!has_lengths && kind != ORC_STRUCT && kind != ORC_UNION)) return CALVE_OK;
    uint8_t *valid;
    size_t count, branch = 0;
    void *peeked = NULL;
    TRY(find_present(c, slots, false, &valid, &count, err));
    if (c->coded) return measure_codes(c, count, most_bytes, bytes, err);
    if (kind != ORC_STRUCT)
        TRY(orc_runs_peek(orc_column_runs(c, has_lengths ? STREAM_SECOND : STREAM_DATA), count, &peeked, err));
    if (has_lengths) count = add_up(peeked, count);
    if (kind == ORC_STRING || kind == ORC_BINARY) *bytes += count;
    for (orc_column *child = c + 1; child < orc_column_end(c); child = orc_column_end(child)) {
        if (!child->chosen) continue;
        if (has_lengths) *bytes += count * MIN(child->type->slot_bytes, most_bytes + 1);
        TRY(orc_column_measure(child, kind == ORC_UNION ? count_tags(peeked, count, branch++) : count, most_bytes,
                               bytes, err));
    }
    return CALVE_OK;
}

static FALLIBLE take_offsets(orc_column *c, arena *a, column *out, calve_error *err) {
    void *lengths;
    TRY(orc_runs_take(orc_column_runs(c, STREAM_SECOND), out->rows, &lengths, err));
    TRY_ALLOC(out->offsets = arena_padded(a, out->rows + 1, sizeof *out->offsets));
    accumulate(lengths, out->rows, out->offsets);
    return CALVE_OK;
}

static FALLIBLE read_codes(orc_column *c, fault_list *faults, column *out, calve_error *err) {
    void *codes;
    TRY(orc_runs_take(orc_column_runs(c, STREAM_DATA), out->rows, &codes, err));
    TRY_ALLOC(out->codes = arena_padded(faults->arena, out->rows, sizeof *out->codes));
    if (!narrow_codes(codes, out->rows, c->entry_count, out->codes))
        return orc_damaged(err, "a code is not in its dictionary");
    out->dictionary = &c->dictionary;
    TRY_ALLOC(c->entries_sound || (column_flatten(out, faults->arena, out) && stored_convert(FORM_TEXT, out, faults)));
    return CALVE_OK;
}

static FALLIBLE read_bytes(orc_column *c, fault_list *faults, column *out, calve_error *err) {
    static const datatype binary = {.kind = TYPE_BINARY};
    TRY(take_offsets(c, faults->arena, out, err));
    TRY(orc_stream_take(&orc_column_runs(c, STREAM_DATA)->stream, out->offsets[out->rows], &out->values, err));
    if (out->type->kind == TYPE_STRING) TRY_ALLOC(stored_convert(FORM_TEXT, out, faults));
    if (type_is_bytes(out->type)) return CALVE_OK;
    out->type = &binary;
    TRY_ALLOC(cast_column(out, &c->type->field->type, NULL, 0, faults, faults->arena, out));
    return CALVE_OK;
}

static FALLIBLE read_union(orc_reader *r, orc_column *c, fault_list *faults, column *out, calve_error *err) {
    void *taken;
    TRY(orc_runs_take(orc_column_runs(c, STREAM_DATA), out->rows, &taken, err));
    const uint8_t *tags = taken;
    column *member = out->children;
    TRY_ALLOC(column_new(&out->type->children.fields->type, out->rows, 0, faults->arena, member));
    for (size_t i = 0; i < out->rows; i++) {
        if (tags[i] >= out->type->children.count - 1) return orc_damaged(err, "a union has no such branch");
        ((int32_t *)member->values)[i] = tags[i];
    }
    size_t branch = 0;
    for (orc_column *child = c + 1; child < orc_column_end(c); child = orc_column_end(child), branch++) {
        uint8_t *chosen = arena_padded(faults->arena, out->rows, 1);
        TRY_ALLOC(chosen);
        for (size_t i = 0; i < out->rows; i++) chosen[i] = tags[i] == branch;
        size_t first = faults->count;
        TRY(orc_column_read(r, child, count_flags(chosen, out->rows), faults, ++member, err));
        TRY_ALLOC(spread_with_faults(member, chosen, out->rows, faults, first));
    }
    return CALVE_OK;
}

static FALLIBLE read_nested(orc_reader *r, orc_column *c, fault_list *faults, column *out, calve_error *err) {
    column *member = out->children = ARENA_NEW(faults->arena, column, out->type->children.count);
    TRY_ALLOC(member);
    if (c->type->kind == ORC_UNION) return read_union(r, c, faults, out, err);
    if (c->type->kind != ORC_STRUCT) TRY(take_offsets(c, faults->arena, out, err));
    size_t first = faults->count, slots = out->offsets ? out->offsets[out->rows] : out->rows;
    for (orc_column *child = c + 1; child < orc_column_end(c); child = orc_column_end(child))
        TRY(orc_column_read(r, child, slots, faults, member++, err));
    if (out->offsets) spread_adopt_entries(out, faults, first);
    return CALVE_OK;
}

calve_status orc_column_read(orc_reader *r, orc_column *c, size_t slots, fault_list *faults, column *out,
                             calve_error *err) {
    uint8_t *valid;
    size_t first = faults->count;
    *out = (column){.type = &c->type->field->type};
    TRY(find_present(c, slots, true, &valid, &out->rows, err));
    if (type_is_nested(out->type))
        TRY(read_nested(r, c, faults, out, err));
    else if (c->type->kind == ORC_STRING || c->type->kind == ORC_BINARY)
        TRY((c->coded ? read_codes : read_bytes)(c, faults, out, err));
    else
        TRY(orc_values_read(r, c, faults, out, err));
    TRY_ALLOC(spread_with_faults(out, valid, slots, faults, first));
    return CALVE_OK;
}
