/* import.c: the layouts of "Arrow Columnar Format". Every encoding comes down to picking rows of a child array. */
#include "format/arrow/import.h"

#include "base/cpu.h"
#include "column/sparse.h"
#include "format/arrow/values.h"

enum { VIEW_BYTES = 16, LONGEST_INLINE = 12, SHORT_COPY = 32 };

typedef const struct ArrowArray array;

/* Which rows of an array to read, counted from its offset. */
typedef struct {
    size_t count;
    int64_t first;
    const int64_t *listed; /* in place of those from `first` on; may be NULL */
    const uint8_t *wanted; /* 0 where the row is NULL whatever the array has, which is then not read; may be NULL */
} picks;

typedef struct {
    fault_list *faults;
    arena *arena;
    size_t allowance_bytes;
    bool overdrawn;
    calve_error *err;
} importer;

ALWAYS_INLINE int64_t picked(const picks *p, size_t i) { return p->listed ? p->listed[i] : p->first + (int64_t)i; }
ALWAYS_INLINE bool bit_at(const uint8_t *bits, int64_t index) { return bits[index >> 3] >> (index & 7) & 1; }

static calve_status malformed(calve_error *err, const char *what) {
    return error_set(err, CALVE_EDATA, "the array is malformed: %s", what);
}

/* An overdraft unwinds as an error that arrow_import takes back. */
static calve_status draw(importer *m, uint64_t count, size_t size) {
    m->overdrawn |= size && count > m->allowance_bytes / size;
    if (m->overdrawn) return error_no_memory(m->err);
    m->allowance_bytes -= count * size;
    return CALVE_OK;
}

static void *allocate(importer *m, uint64_t count, size_t size) {
    return draw(m, count, size) == CALVE_OK ? arena_padded(m->arena, count, size) : NULL;
}

ALWAYS_INLINE void spread_bits_body(uint8_t *restrict out, const uint8_t *restrict bits, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) {
        uint64_t spread = flags_of_bits(bits[i]);
        memcpy(out + 8 * i, &spread, sizeof spread);
    }
}
KERNEL_VOID(spread_bits, (uint8_t * out, const uint8_t *bits, size_t bytes), (out, bits, bytes))

/* A byte for each pick: its bit, or 0 if it is not wanted. */
static uint8_t *read_bits(importer *m, const uint8_t *bits, int64_t offset, const picks *p) {
    uint8_t *out = allocate(m, p->count + 16, 1);
    if (!out) return NULL;
    if (p->listed) {
        for (size_t i = 0; i < p->count; i++)
            out[i] = (!p->wanted || p->wanted[i]) && bit_at(bits, offset + p->listed[i]);
        return out;
    }
    size_t first = (size_t)(offset + p->first);
    spread_bits(out, bits + first / 8, (first % 8 + p->count + 7) / 8);
    out += first % 8;
    for (size_t i = 0; p->wanted && i < p->count; i++) out[i] &= p->wanted[i];
    return out;
}

static bool has_validity(const arrow_layout *l) {
    return l->kind != LAYOUT_NULL && l->kind != LAYOUT_RUNS && l->kind < LAYOUT_SPARSE_UNION;
}

/* Stops wanting the rows that are NULL. */
static calve_status drop_nulls(importer *m, const arrow_layout *l, array *from, picks *p, calve_error *err) {
    if (has_validity(l) && from->null_count && from->buffers[0])
        TRY_ALLOC(p->wanted = read_bits(m, from->buffers[0], from->offset, p));
    if (p->wanted && !memchr(p->wanted, 0, p->count)) p->wanted = NULL;
    return CALVE_OK;
}

ALWAYS_INLINE void copy_picks(char *restrict to, const char *restrict from, size_t width, const picks *p) {
    for (size_t i = 0; i < p->count; i++) {
        if (p->wanted && !p->wanted[i])
            memset(to + i * width, 0, width);
        else
            memcpy(to + i * width, from + picked(p, i) * (int64_t)width, width);
    }
}

static calve_status read_fixed(importer *m, const arrow_layout *l, array *from, const picks *p, column *out,
                               calve_error *err) {
    const char *values = (const char *)from->buffers[1] + from->offset * l->width;
    TRY_ALLOC(out->values = allocate(m, p->count, out->width = l->width));
    if (!p->listed && !p->wanted) {
        memcpy(out->values, values + p->first * l->width, p->count * l->width);
    } else if (l->width == 4) {
        copy_picks(out->values, values, 4, p);
    } else if (l->width == 8) {
        copy_picks(out->values, values, 8, p);
    } else {
        copy_picks(out->values, values, l->width, p);
    }
    return CALVE_OK;
}

/* Where each pick's bytes or elements lie. */
typedef struct {
    int64_t *starts;   /* unset if `first` says it all */
    uint32_t *offsets; /* those of the column */
    int64_t first;     /* if they follow each other, as the column has them; else -1 */
    int64_t end;       /* the furthest */
} extents;

ALWAYS_INLINE bool measure(const arrow_layout *l, layout_kind kind, uint32_t width, array *from, const picks *p,
                           extents *e, uint64_t *total) {
    bool sound = true, adjacent = true;
    int64_t first = -1, end = 0;
    uint64_t sum = 0;
    for (size_t i = 0; i < p->count; i++) {
        int64_t start = 0, size = 0;
        if (!p->wanted || p->wanted[i]) {
            int64_t row = from->offset + picked(p, i);
            start = kind == LAYOUT_FIXED_LIST ? row * l->width : arrow_integer(from->buffers[1], width, false, row);
            size = kind == LAYOUT_FIXED_LIST  ? l->width
                   : kind == LAYOUT_LIST_VIEW ? arrow_integer(from->buffers[2], width, false, row)
                                              : arrow_integer(from->buffers[1], width, false, row + 1) - start;
            sound &= (start | size) >= 0;
            if (first < 0) first = start;
            adjacent &= !size || start == first + (int64_t)sum;
            end = size ? MAX(end, start + size) : end;
        }
        e->starts[i] = start;
        e->offsets[i] = (uint32_t)sum;
        sum += (uint64_t)MIN(size, UINT32_MAX);
    }
    e->offsets[p->count] = (uint32_t)sum;
    e->first = adjacent ? MAX(first, 0) : -1, e->end = end;
    *total = sum;
    return sound;
}

ALWAYS_INLINE bool rebase_as(uint32_t *restrict out, const char *restrict offsets, uint32_t width, size_t count) {
    int64_t first = arrow_integer(offsets, width, false, 0), signs = first;
    for (size_t i = 0; i < count; i++) {
        int64_t start = arrow_integer(offsets, width, false, (int64_t)i),
                end = arrow_integer(offsets, width, false, (int64_t)i + 1);
        signs |= end | (int64_t)((uint64_t)end - (uint64_t)start);
        out[i + 1] = (uint32_t)end - (uint32_t)first;
    }
    out[0] = 0;
    return signs >= 0;
}

/* The offsets of `count` neighbours, from 0. False if they do not rise. */
ALWAYS_INLINE bool rebase_body(uint32_t *restrict out, const char *restrict offsets, uint32_t width, size_t count) {
    return width == 4 ? rebase_as(out, offsets, 4, count) : rebase_as(out, offsets, 8, count);
}
KERNEL(bool, rebase, (uint32_t * out, const char *offsets, uint32_t width, size_t count), (out, offsets, width, count))

static calve_status find_extents(importer *m, const arrow_layout *l, array *from, const picks *p, extents *e,
                                 uint64_t *total, calve_error *err) {
    TRY_ALLOC(e->offsets = allocate(m, p->count + 1, sizeof *e->offsets));
    TRY_ALLOC(e->starts = arena_padded(m->arena, p->count, sizeof *e->starts));
    bool has_offsets = l->kind == LAYOUT_STRINGS || l->kind == LAYOUT_LIST, sound;
    if (has_offsets && !p->listed && !p->wanted) {
        const char *offsets = (const char *)from->buffers[1] + (from->offset + p->first) * l->width;
        sound = rebase(e->offsets, offsets, l->width, p->count);
        e->first = arrow_integer(offsets, l->width, false, 0);
        e->end = arrow_integer(offsets, l->width, false, (int64_t)p->count);
        *total = (uint64_t)e->end - (uint64_t)e->first;
    } else {
        sound = !has_offsets    ? measure(l, l->kind, l->width, from, p, e, total)
                : l->width == 4 ? measure(l, LAYOUT_LIST, 4, from, p, e, total)
                                : measure(l, LAYOUT_LIST, 8, from, p, e, total);
    }
    return sound ? CALVE_OK : malformed(err, "an offset or a length is negative");
}

static calve_status read_strings(importer *m, const arrow_layout *l, array *from, const picks *p, column *out,
                                 calve_error *err) {
    extents e;
    uint64_t bytes;
    TRY(find_extents(m, l, from, p, &e, &bytes, err));
    const char *text = from->buffers[2];
    char *to = allocate(m, bytes, 1);
    TRY_ALLOC(out->values = to);
    out->offsets = e.offsets;
    if (!bytes) return CALVE_OK;
    if (e.first >= 0) return memcpy(to, text + e.first, bytes), CALVE_OK;
    for (size_t i = 0; i < p->count; i++)
        memcpy(to + e.offsets[i], text + e.starts[i], e.offsets[i + 1] - e.offsets[i]);
    return CALVE_OK;
}

static calve_status read_views(importer *m, array *from, const picks *p, column *out, calve_error *err) {
    const char *views = (const char *)from->buffers[1] + from->offset * VIEW_BYTES;
    const uint64_t nbuffers = (uint64_t)from->n_buffers - 3;
    const int64_t *buffer_sizes = from->buffers[from->n_buffers - 1];
    uint32_t *offsets = out->offsets = allocate(m, p->count + 1, sizeof *offsets);
    TRY_ALLOC(offsets);
    uint64_t bytes = offsets[0] = 0;
    for (size_t i = 0; i < p->count; i++) {
        if (!p->wanted || p->wanted[i]) bytes += load_u32(views + picked(p, i) * VIEW_BYTES);
        offsets[i + 1] = (uint32_t)bytes;
    }
    char *to = out->values = allocate(m, bytes, 1);
    TRY_ALLOC(to);
    for (size_t i = 0; i < p->count; i++) {
        uint32_t size = offsets[i + 1] - offsets[i];
        if (!size) continue;
        const char *view = views + picked(p, i) * VIEW_BYTES;
        if (size <= LONGEST_INLINE) {
            memcpy(to + offsets[i], view + 4, LONGEST_INLINE);
            continue;
        }
        uint32_t holder = load_u32(view + 8), start = load_u32(view + 12);
        int64_t room = holder < nbuffers ? buffer_sizes[holder] - start : 0;
        if (room < size) return malformed(err, "a string lies outside its buffer");
        const char *text = (const char *)from->buffers[2 + holder] + start;
        if (size <= SHORT_COPY && room >= SHORT_COPY)
            memcpy(to + offsets[i], text, SHORT_COPY);
        else
            memcpy(to + offsets[i], text, size);
    }
    return CALVE_OK;
}

static calve_status read_column(importer *m, const arrow_layout *l, array *from, picks p, column *out,
                                calve_error *err);

/* The picks of a struct's or a sparse union's children, to which its offset applies. */
static calve_status shift(importer *m, array *from, picks *p, calve_error *err) {
    p->first += from->offset;
    if (!p->listed || !from->offset) return CALVE_OK;
    int64_t *listed = allocate(m, p->count, sizeof *listed);
    TRY_ALLOC(listed);
    for (size_t i = 0; i < p->count; i++) listed[i] = p->listed[i] + from->offset;
    p->listed = listed;
    return CALVE_OK;
}

static calve_status read_members(importer *m, const arrow_layout *l, array *from, picks p, column *out,
                                 calve_error *err) {
    TRY(shift(m, from, &p, err));
    for (size_t i = 0; i < l->type->children.count; i++)
        TRY(read_column(m, &l->children[i], from->children[i], p, &out->children[i], err));
    return CALVE_OK;
}

static calve_status read_lists(importer *m, const arrow_layout *l, array *from, const picks *p, column *out,
                               calve_error *err) {
    extents e;
    uint64_t count;
    TRY(find_extents(m, l, from, p, &e, &count, err));
    TRY(draw(m, count, 1));
    if (e.end > from->children[0]->length) return malformed(err, "a list ends past its elements");
    out->offsets = e.offsets;
    int64_t *listed = e.first < 0 ? allocate(m, count, sizeof *listed) : NULL;
    TRY_ALLOC(listed || e.first >= 0);
    for (size_t i = 0; listed && i < p->count; i++)
        for (uint32_t at = e.offsets[i]; at < e.offsets[i + 1]; at++) listed[at] = e.starts[i] + (at - e.offsets[i]);
    picks elements = {count, MAX(e.first, 0), listed, NULL};
    size_t earlier_faults = m->faults->count;
    TRY(l->type->kind == TYPE_MAP ? read_members(m, l, from->children[0], elements, out, err)
                                  : read_column(m, l->children, from->children[0], elements, out->children, err));
    fault_lift(out->offsets, out->rows, m->faults, earlier_faults);
    return CALVE_OK;
}

/* A union is a struct in which one member at most is not NULL. */
static calve_status read_union(importer *m, const arrow_layout *l, array *from, const picks *p, column *out,
                               calve_error *err) {
    const int8_t *ids = from->buffers[0];
    size_t unclaimed = 0;
    for (size_t i = 0; i < p->count; i++) unclaimed += !p->wanted || p->wanted[i];
    uint8_t *valid = allocate(m, p->count, 1);
    TRY_ALLOC(valid);
    memset(valid, 0, p->count);
    for (size_t member = 0; member < l->type->children.count; member++) {
        uint8_t *wanted = allocate(m, p->count, 1);
        int64_t *listed = wanted ? allocate(m, p->count, sizeof *listed) : NULL;
        TRY_ALLOC(listed);
        for (size_t i = 0; i < p->count; i++) {
            int64_t row = from->offset + picked(p, i);
            unclaimed -= wanted[i] = (!p->wanted || p->wanted[i]) && ids[row] == l->type_ids[member];
            listed[i] = !wanted[i]                      ? 0
                        : l->kind == LAYOUT_DENSE_UNION ? arrow_integer(from->buffers[1], 4, false, row)
                                                        : row;
            if (wanted[i] && (listed[i] < 0 || listed[i] >= from->children[member]->length))
                return malformed(err, "a union's offset is out of range");
        }
        column *values = &out->children[member];
        TRY(read_column(m, &l->children[member], from->children[member], (picks){p->count, 0, listed, wanted}, values,
                        err));
        for (size_t i = 0; i < p->count; i++) valid[i] |= !column_is_null(values, i);
    }
    out->valid = valid;
    return unclaimed ? malformed(err, "a union has an unknown type id") : CALVE_OK;
}

/* Keeps a small dictionary of strings, so that no later step looks at each row's bytes. Leaves out->codes NULL if the
 * entries will not serve as they are. */
static calve_status keep_codes(importer *m, const arrow_layout *l, array *from, const picks *entries, column *out,
                               calve_error *err) {
    if (!type_is_bytes(l->type) || l->children->kind > LAYOUT_VIEWS || !from->length ||
        (uint64_t)from->length > entries->count)
        return CALVE_OK;
    fault_list ignored = {.arena = m->arena};
    importer trial = {&ignored, m->arena, m->allowance_bytes / 4, false, err};
    dictionary *d = ARENA_NEW(m->arena, dictionary, 1);
    uint32_t *codes = allocate(m, entries->count, sizeof *codes);
    TRY_ALLOC(d && codes);
    if (read_column(&trial, l->children, from, (picks){.count = (size_t)from->length}, &d->entries, err) != CALVE_OK ||
        ignored.count || ignored.failed || d->entries.valid)
        return CALVE_OK;
    uint64_t bytes = 0; /* which they take once they are flattened */
    for (size_t i = 0; i < entries->count; i++) {
        codes[i] = (uint32_t)entries->listed[i];
        if (!entries->wanted || entries->wanted[i])
            bytes += d->entries.offsets[codes[i] + 1] - d->entries.offsets[codes[i]];
    }
    TRY(draw(m, bytes + d->entries.offsets[d->entries.rows], 1));
    d->id = dictionary_next_id();
    out->codes = codes, out->dictionary = d;
    return CALVE_OK;
}

static calve_status read_dictionary(importer *m, const arrow_layout *l, array *from, const picks *p, column *out,
                                    calve_error *err) {
    int64_t *listed = allocate(m, p->count, sizeof *listed);
    TRY_ALLOC(listed);
    for (size_t i = 0; i < p->count; i++) {
        bool wanted = !p->wanted || p->wanted[i];
        listed[i] = wanted ? arrow_integer(from->buffers[1], l->width, l->is_unsigned, from->offset + picked(p, i)) : 0;
        if (wanted && (uint64_t)listed[i] >= (uint64_t)from->dictionary->length)
            return malformed(err, "an index lies outside its dictionary");
    }
    picks entries = {p->count, 0, listed, p->wanted};
    TRY(keep_codes(m, l, from->dictionary, &entries, out, err));
    return out->codes ? CALVE_OK : read_column(m, l->children, from->dictionary, entries, out, err);
}

static calve_status read_runs(importer *m, const arrow_layout *l, array *from, const picks *p, column *out,
                              calve_error *err) {
    array *ends = from->children[0];
    int64_t *listed = allocate(m, p->count, sizeof *listed), run = 0, run_start = 0, run_end = 0;
    TRY_ALLOC(listed);
    for (size_t i = 0; i < p->count; i++) {
        int64_t row = from->offset + picked(p, i);
        if ((!p->wanted || p->wanted[i]) && (row < run_start || row >= run_end)) {
            run = 0;
            for (int64_t high = ends->length; run < high;) {
                int64_t middle = run + (high - run) / 2;
                bool before = arrow_integer(ends->buffers[1], l->width, false, ends->offset + middle) <= row;
                *(before ? &run : &high) = middle + before;
            }
            if (run >= MIN(ends->length, from->children[1]->length)) return malformed(err, "its runs end too soon");
            run_start = row, run_end = arrow_integer(ends->buffers[1], l->width, false, ends->offset + run);
        }
        listed[i] = run;
    }
    return read_column(m, l->children, from->children[1], (picks){p->count, 0, listed, p->wanted}, out, err);
}

static calve_status read_nothing(importer *m, const arrow_layout *l, size_t rows, column *out, calve_error *err) {
    TRY(draw(m, rows, MAX(type_width(l->type), sizeof(uint32_t))));
    TRY_ALLOC(column_nulls(l->type, rows, m->arena, out));
    return CALVE_OK;
}

static calve_status read_column(importer *m, const arrow_layout *l, array *from, picks p, column *out,
                                calve_error *err) {
    if (l->kind == LAYOUT_NULL || !p.count || !from->length) return read_nothing(m, l, p.count, out, err);
    TRY(drop_nulls(m, l, from, &p, err));
    *out = (column){.type = l->type, .rows = p.count};
    if (p.wanted) {
        TRY_ALLOC(out->valid = allocate(m, p.count, 1));
        memcpy(out->valid, p.wanted, p.count);
    }
    if (type_is_nested(l->type)) TRY_ALLOC(out->children = ARENA_NEW(m->arena, column, l->type->children.count));
    switch (l->kind) {
    case LAYOUT_BITS:
        out->width = 1;
        TRY_ALLOC(out->values = read_bits(m, from->buffers[1], from->offset, &p));
        return CALVE_OK;
    case LAYOUT_FIXED: TRY(read_fixed(m, l, from, &p, out, err)); break;
    case LAYOUT_STRINGS: TRY(read_strings(m, l, from, &p, out, err)); break;
    case LAYOUT_VIEWS: TRY(read_views(m, from, &p, out, err)); break;
    case LAYOUT_STRUCT: return read_members(m, l, from, p, out, err);
    case LAYOUT_DICTIONARY: return read_dictionary(m, l, from, &p, out, err);
    case LAYOUT_RUNS: return read_runs(m, l, from, &p, out, err);
    case LAYOUT_SPARSE_UNION:
    case LAYOUT_DENSE_UNION: return read_union(m, l, from, &p, out, err);
    default: return read_lists(m, l, from, &p, out, err);
    }
    TRY_ALLOC(arrow_convert_values(l, out, m->faults));
    return CALVE_OK;
}

static calve_status read_columns(importer *m, const arrow_layout *root, array *from, picks p, batch *out,
                                 calve_error *err) {
    const schema *columns = &root->type->children;
    *out = (batch){p.count, columns->count, ARENA_NEW(m->arena, column, columns->count)};
    TRY_ALLOC(out->columns);
    TRY(drop_nulls(m, root, from, &p, err));
    TRY(shift(m, from, &p, err));
    for (size_t i = 0; i < columns->count; i++) {
        size_t blamed = m->faults->count;
        if (read_column(m, &root->children[i], from->children[i], p, &out->columns[i], err) != CALVE_OK)
            return error_wrap(err, "column %s", columns->fields[i].name);
        for (; blamed < m->faults->count; blamed++) m->faults->items[blamed].column = (int32_t)i;
    }
    return CALVE_OK;
}

calve_status arrow_import(const arrow_layout *root, array *from, int64_t first, size_t rows, size_t *allowance_bytes,
                          batch *out, fault_list *faults, calve_error *err) {
    importer m = {faults, faults->arena, *allowance_bytes, false, err};
    calve_status status = read_columns(&m, root, from, (picks){rows, first, NULL, NULL}, out, err);
    *allowance_bytes = m.allowance_bytes;
    if (m.overdrawn) *out = (batch){0};
    return m.overdrawn ? CALVE_OK : status;
}

static calve_status check_children(const arrow_layout *l, array *parent, bool aligned, calve_error *err) {
    if (parent->n_children != (int64_t)l->type->children.count)
        return malformed(err, "its children are not those of its schema");
    for (int64_t i = 0; i < parent->n_children; i++) {
        if (aligned && parent->children[i]->length < parent->offset + parent->length)
            return malformed(err, "a child is shorter than its parent");
        TRY(arrow_check(&l->children[i], parent->children[i], err));
    }
    return CALVE_OK;
}

calve_status arrow_check(const arrow_layout *l, array *from, calve_error *err) {
    static const int8_t BUFFERS[] = {
        [LAYOUT_BITS] = 2,       [LAYOUT_FIXED] = 2,       [LAYOUT_STRINGS] = 3,     [LAYOUT_VIEWS] = 3,
        [LAYOUT_LIST] = 2,       [LAYOUT_LIST_VIEW] = 3,   [LAYOUT_FIXED_LIST] = 1,  [LAYOUT_STRUCT] = 1,
        [LAYOUT_DICTIONARY] = 2, [LAYOUT_DENSE_UNION] = 2, [LAYOUT_SPARSE_UNION] = 1};
    if (from->length < 0 || from->offset < 0) return malformed(err, "its length or offset is negative");
    if (l->kind == LAYOUT_NULL || !from->length) return CALVE_OK;
    if (from->n_buffers < BUFFERS[l->kind] || (BUFFERS[l->kind] > 1 && !from->buffers[1]))
        return malformed(err, "a buffer is missing");
    if (l->kind == LAYOUT_DICTIONARY)
        return from->dictionary ? arrow_check(l->children, from->dictionary, err)
                                : malformed(err, "it has no dictionary");
    if (l->kind == LAYOUT_RUNS)
        return from->n_children == 2 ? arrow_check(l->children, from->children[1], err)
                                     : malformed(err, "it has no runs");
    if (l->type->kind == TYPE_MAP)
        return from->n_children == 1 ? check_children(l, from->children[0], true, err)
                                     : malformed(err, "it has no entries");
    return check_children(l, from, l->kind == LAYOUT_STRUCT || l->kind == LAYOUT_SPARSE_UNION, err);
}
