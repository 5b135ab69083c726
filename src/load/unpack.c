/* unpack.c: segments back into one column. */
#include "base/cpu.h"
#include "load/segment.h"
#include "load/segment_layout.h"

#include <stdlib.h>

struct segment {
    run_reader start;
    uint64_t order;
    uint32_t rows, arrival;
};

static int by_order(const void *left, const void *right) {
    const struct segment *a = left, *b = right;
    if (a->order != b->order) return a->order < b->order ? -1 : 1;
    return a->arrival < b->arrival ? -1 : 1;
}

calve_status segments_of_runs(run_store *s, run *runs, arena *a, segment_list *out, calve_error *err) {
    *out = (segment_list){0};
    for (run *r = runs; r; r = r->next) {
        TRY(run_fetch(s, r, err));
        segment_header header;
        for (run_reader at = {r, s->page_bytes, 0}; at.at < r->bytes; at.at += header.bytes) {
            run_reader peek = at;
            run_read(&peek, &header, sizeof header);
            struct segment *item = ARENA_PUSH(a, out->items, out->count);
            TRY_ALLOC(item);
            *item = (struct segment){at, header.order, header.rows, (uint32_t)out->count};
            out->rows += header.rows;
        }
    }
    if (out->count) qsort(out->items, out->count, sizeof *out->items, by_order);
    return CALVE_OK;
}

/* One segment's share of the column being joined. */
typedef struct {
    run_reader reader;
    uint32_t rows;
    column_header header;
} part;

static uint64_t read_word(run_reader *r) { return load_u64(run_read_some(r, 8).data); }

static void read_header(run_reader *r, column_header *out) { memcpy(out, &(uint64_t){read_word(r)}, sizeof *out); }

static void read_bytes(run_reader *r, void *out, size_t size) {
    run_read(r, out, size);
    r->at = segment_aligned(r->at);
}

ALWAYS_INLINE void widen_body(const void *restrict from, size_t stored, uint64_t base, void *restrict to, size_t width,
                              size_t count) {
#define WIDEN(wide, expression)                                                                                        \
    for (size_t i = 0; i < count; i++) ((wide *)to)[i] = (wide)base + (expression)
    switch (width * 10 + stored) {
    case 40: WIDEN(uint32_t, 0); break;
    case 41: WIDEN(uint32_t, ((const uint8_t *)from)[i]); break;
    case 42: WIDEN(uint32_t, ((const uint16_t *)from)[i]); break;
    case 80: WIDEN(uint64_t, 0); break;
    case 81: WIDEN(uint64_t, ((const uint8_t *)from)[i]); break;
    case 82: WIDEN(uint64_t, ((const uint16_t *)from)[i]); break;
    default: WIDEN(uint64_t, ((const uint32_t *)from)[i]);
    }
#undef WIDEN
}
KERNEL_VOID(widen,
            (const void *restrict from, size_t stored, uint64_t base, void *restrict to, size_t width, size_t count),
            (from, stored, base, to, width, count))

static void read_numbers(part *p, void *out, size_t width, size_t numbers) {
    size_t stored = p->header.stored_width;
    if (stored == width) return read_bytes(&p->reader, out, numbers * width);
    uint64_t base = read_word(&p->reader);
    if (stored == 0) return widen(NULL, 0, base, out, width, numbers);
    for (size_t done = 0; done < numbers;) {
        span some = run_read_some(&p->reader, (numbers - done) * stored);
        size_t count = some.size >> (stored >> 1); /* stored is 1, 2 or 4 */
        widen(some.data, stored, base, (char *)out + done * width, width, count);
        done += count;
    }
    p->reader.at = segment_aligned(p->reader.at);
}

/* The places wait in the second half of the room for their numbers, which reach no block before it has been copied. */
static void read_grid(part *p, uint64_t *out, size_t count) {
    grid g;
    uint32_t block[1024], *places = (uint32_t *)out + count;
    read_bytes(&p->reader, &g, sizeof g);
    read_numbers(p, places, sizeof *places, count);
    for (size_t done = 0, some; done < count; done += some) {
        some = MIN(count - done, COUNT_OF(block));
        grid_restore(g, memcpy(block, places + done, some * sizeof *places), some, sizeof *out, out + done);
    }
}

/* The first half of the text holds the packed digits. */
ALWAYS_INLINE void spread_nibbles_body(uint8_t *restrict first, uint8_t *restrict second, size_t half) {
    for (size_t i = 0; i < half; i++) {
        uint8_t a = first[i] >> 4, b = first[i] & 15;
        first[i] = (uint8_t)(a + (a > 9 ? 'a' - 10 : '0'));
        second[i] = (uint8_t)(b + (b > 9 ? 'a' - 10 : '0'));
    }
}
KERNEL_VOID(spread_nibbles, (uint8_t *restrict first, uint8_t *restrict second, size_t half), (first, second, half))

static void read_text(part *p, uint8_t *out) {
    size_t stored = p->header.nibbles ? p->header.total / 2 : p->header.total;
    read_bytes(&p->reader, out, stored);
    if (p->header.nibbles) spread_nibbles(out, out + stored, stored);
}

/* Allocates the arrays for parts that all have this form. */
static bool allocate(column *c, column_form form, bool has_nulls, size_t total, arena *a) {
    if (has_nulls && !(c->valid = arena_padded(a, c->rows, 1))) return false;
    if (form == FORM_CODED) return (c->codes = arena_padded(a, c->rows, sizeof *c->codes)) != NULL;
    c->width = form == FORM_PLAIN ? type_width(c->type) : c->type->geometry ? 16 : 8;
    if (c->width) return (c->values = arena_padded(a, c->rows, c->width)) != NULL;
    if (c->type->kind == TYPE_STRUCT) return true;
    if (total > INT32_MAX || !(c->offsets = arena_padded(a, c->rows + 1, sizeof *c->offsets))) return false;
    c->offsets[0] = 0;
    return !type_is_bytes(c->type) || (c->values = arena_padded(a, total, 1)) != NULL;
}

/* Reads the part into the column from `row` on, and leaves it at its children, if it has any. */
static void read_part(part *p, column *c, size_t row) {
    if (p->header.has_nulls) {
        read_bytes(&p->reader, c->valid + row, p->rows);
    } else if (c->valid) {
        memset(c->valid + row, 1, p->rows);
    }
    if (c->codes) {
        read_numbers(p, c->codes + row, sizeof *c->codes, p->rows);
    } else if (c->offsets) {
        uint32_t *offsets = c->offsets + row, end = *offsets;
        read_numbers(p, offsets + 1, sizeof *offsets, p->rows);
        for (size_t i = 1, rows = p->rows; i <= rows; i++) offsets[i] = end += offsets[i];
        if (c->values) read_text(p, (uint8_t *)c->values + *offsets);
        p->rows = p->header.total;
    } else if (p->header.on_grid) {
        read_grid(p, (uint64_t *)((char *)c->values + row * c->width), p->rows * grid_numbers_per_row(c));
    } else if (grid_holds_integers(c)) {
        read_numbers(p, (char *)c->values + row * c->width, c->width, p->rows);
    } else if (c->width) {
        read_bytes(&p->reader, (char *)c->values + row * c->width, (size_t)p->rows * c->width);
    }
}

/* A part that is coded or narrow among plain ones is read alone and flattened. */
static bool flatten_part(part *p, const datatype *t, const dictionary *codes, arena *a, column *out) {
    *out = (column){.type = t, .rows = p->rows, .dictionary = p->header.form == FORM_CODED ? codes : NULL};
    if (!allocate(out, p->header.form, p->header.has_nulls, 0, a)) return false;
    read_part(p, out, 0);
    return column_flatten(out, a, out);
}

static void copy_part(const column *from, column *c, size_t row) {
    if (from->valid) {
        memcpy(c->valid + row, from->valid, from->rows);
    } else if (c->valid) {
        memset(c->valid + row, 1, from->rows);
    }
    if (c->width) {
        memcpy((char *)c->values + row * c->width, from->values, from->rows * c->width);
        return;
    }
    memcpy((char *)c->values + c->offsets[row], from->values, from->offsets[from->rows]);
    for (size_t i = 1; i <= from->rows; i++) c->offsets[row + i] = c->offsets[row] + from->offsets[i];
}

static bool join(part *parts, size_t count, const datatype *t, const dictionary **next, arena *a, column *out);

static bool join_children(part *parts, size_t count, const dictionary **next, arena *a, column *c) {
    if (!(c->children = ARENA_NEW(a, column, c->type->children.count))) return false;
    uint32_t *rows = ARENA_NEW(a, uint32_t, count);
    if (!rows) return false;
    for (size_t i = 0; i < count; i++) rows[i] = parts[i].rows;
    for (size_t child = 0; child < c->type->children.count; child++) {
        for (size_t i = 0; i < count; i++) parts[i].rows = rows[i];
        if (!join(parts, count, &c->type->children.fields[child].type, next, a, &c->children[child])) return false;
    }
    return true;
}

static bool join(part *parts, size_t count, const datatype *t, const dictionary **next, arena *a, column *out) {
    const dictionary *codes = (*next)++;
    *out = (column){.type = t};
    size_t total = 0;
    bool has_nulls = false, mixed = false;
    for (size_t i = 0; i < count; i++) {
        read_header(&parts[i].reader, &parts[i].header);
        out->rows += parts[i].rows;
        total += parts[i].header.total;
        has_nulls |= parts[i].header.has_nulls;
        mixed |= parts[i].header.form != parts[0].header.form;
    }
    column *flat = mixed ? ARENA_NEW(a, column, count) : NULL;
    if (mixed && !flat) return false;
    for (size_t i = 0; mixed && i < count; i++) {
        if (parts[i].header.form == FORM_PLAIN) continue;
        if (!flatten_part(&parts[i], t, codes, a, &flat[i])) return false;
        if (flat[i].offsets) total += flat[i].offsets[flat[i].rows];
    }

    column_form form = mixed || count == 0 ? FORM_PLAIN : parts[0].header.form;
    if (form == FORM_CODED) out->dictionary = codes;
    if (!allocate(out, form, has_nulls, total, a)) return false;
    for (size_t i = 0, row = 0; i < count; i++) {
        size_t rows = parts[i].rows;
        if (parts[i].header.form == form) {
            read_part(&parts[i], out, row);
        } else {
            copy_part(&flat[i], out, row);
        }
        row += rows;
    }
    return !type_is_nested(t) || join_children(parts, count, next, a, out);
}

/* If the part leaves NULLs out, reads which rows they are into the column from `row` on, and passes on to the rest. */
static bool read_mask(part *p, size_t row, arena *a, sparse_column *c) {
    run_reader after = p->reader;
    read_header(&after, &p->header);
    if (p->header.form != FORM_MASK) return true;
    if (!c->valid && !(c->valid = arena_padded(a, c->rows, 1))) return false;
    for (size_t done = 0, bytes = (p->rows + 7) / 8; done < bytes;) {
        span some = run_read_some(&after, bytes - done);
        uint8_t *restrict to = c->valid + row + 8 * done;
        for (size_t i = 0; i < some.size; i++) memcpy(to + 8 * i, &(uint64_t){flags_of_bits((uint8_t)some.data[i])}, 8);
        done += some.size;
    }
    p->reader.at = segment_aligned(after.at);
    p->rows = p->header.total;
    return true;
}

bool segments_unpack(const segment_list *list, size_t index, const datatype *t, const dictionary *codes, arena *a,
                     sparse_column *out) {
    *out = (sparse_column){.rows = list->rows};
    part *parts = arena_padded(a, list->count, sizeof *parts);
    if (!parts) return false;
    for (size_t i = 0, row = 0; i < list->count; row += list->items[i++].rows) {
        run_reader entry = list->items[i].start;
        entry.at += sizeof(segment_header) + index * sizeof(uint32_t);
        parts[i] = (part){.reader = list->items[i].start, .rows = list->items[i].rows};
        parts[i].reader.at += load_u32(run_read_some(&entry, sizeof(uint32_t)).data);
        if (!read_mask(&parts[i], row, a, out)) return false;
    }
    for (size_t i = 0, row = 0; out->valid && i < list->count; row += list->items[i++].rows)
        if (parts[i].header.form != FORM_MASK) memset(out->valid + row, 1, parts[i].rows);
    return join(parts, list->count, t, &codes, a, &out->present);
}
