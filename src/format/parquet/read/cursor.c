/* A cursor decodes a slab of rows, a column at a time, and hands it out as batches. A slab is one batch, unless the
 * pages of all the columns are too large to hold together. Then some readers are parked between slabs, and slabs are
 * made large so that their pages are loaded again only a few times. */
#include "format/parquet/read/assemble.h"
#include "format/parquet/read/input.h"
#include "format/typed.h"

#include <stdlib.h>

#define MIN_CURSOR_BYTES (16 * MIB)
enum {
    MAX_RELOADS = 16,  /* a slab grows past the budget before parked pages cost more than this many times its size */
    SIZE_SURPRISE = 2, /* a slab is read again with fewer rows if one leaf alone is this many times its budget */
};

struct cursor {
    chunk_commons commons;
    leaf_reader *leaves; /* those of each requested column in turn */
    chunk_mark *marks;   /* where each stood before the slab */
    size_t leaf_count;

    parquet_input *in;
    const read_request *request;
    row_range piece; /* first_row advances as slabs are read */
    /* Where the leaves stand, so that a later piece of the same row group can go on from there. */
    struct {
        uint64_t input_id; /* 0 for nowhere */
        size_t group;
        uint64_t row;
    } place;
    size_t mean_row_bytes, recent_row_bytes;     /* by the footer, and in the last slab */
    size_t held_bytes, held_limit, parked_bytes; /* of pages and dictionaries, in the last slab */

    arena arena; /* the slab's */
    batch slab;
    fault_list faults;
    size_t slab_used;
    uint64_t batch_row; /* in the file */
};

static cursor *cursor_new(void) { return calloc(1, sizeof(cursor)); }

static void free_leaves(cursor *c) {
    for (size_t i = 0; i < c->leaf_count; i++) chunk_free(&c->leaves[i].chunk);
    free(c->leaves);
    free(c->marks);
    c->leaves = NULL, c->marks = NULL, c->leaf_count = 0;
    c->place.input_id = 0;
}

static void cursor_free(cursor *c) {
    if (!c) return;
    free_leaves(c);
    chunk_commons_free(&c->commons);
    arena_free(&c->arena);
    free(c);
}

static const schema_node *requested_node(const cursor *c, size_t i) {
    return &c->in->footer.schema.nodes[c->request->columns[i].source];
}

static const group_info *current_group(const cursor *c) { return &c->in->footer.groups[c->piece.group]; }

static FALLIBLE provide_leaves(cursor *c, calve_error *err) {
    size_t count = 0;
    for (size_t i = 0; i < c->request->count; i++) {
        const schema_node *node = requested_node(c, i);
        if (node->refusal) return typed_refuse(c->in->base.name, node->field, node->refusal, err);
        count += node->leaves;
    }
    if (count == c->leaf_count) return CALVE_OK;
    free_leaves(c);
    TRY_ALLOC(c->leaves = calloc(count + 1, sizeof *c->leaves));
    TRY_ALLOC(c->marks = calloc(count + 1, sizeof *c->marks));
    c->leaf_count = count;
    return CALVE_OK;
}

static void start_group(cursor *c) {
    leaf_reader *l = c->leaves;
    double bytes = 0;
    for (size_t i = 0; i < c->request->count; i++) {
        const schema_node *node = requested_node(c, i);
        for (size_t leaf = node->first_leaf; leaf < node->first_leaf + node->leaves; leaf++, l++) {
            chunk_start(&l->chunk, &c->in->footer, c->piece.group, leaf, &c->commons);
            const chunk_info *info = l->chunk.info;
            uint32_t width = l->chunk.leaf->stored_width;
            bytes +=
                (double)info->entries * (double)chunk_entry_bytes(&l->chunk) + (width ? 0 : (double)info->plain_bytes);
        }
    }
    c->mean_row_bytes = (size_t)MIN(bytes / (double)current_group(c)->rows, (double)GIB) + 1;
    c->recent_row_bytes = c->parked_bytes = 0;
    c->place.input_id = c->in->id, c->place.group = c->piece.group, c->place.row = 0;
}

static calve_status claim(cursor *c, input *in, const read_request *request, piece_info *out, calve_error *err) {
    c->in = parquet_input_of(in), c->request = request;
    c->piece = (row_range){0};
    c->slab.rows = c->slab_used = 0;
    TRY(provide_leaves(c, err));
    *out = parquet_input_claim(c->in, request, &c->piece);
    if (out->claimed && (c->place.input_id != c->in->id || c->place.group != c->piece.group)) start_group(c);
    return CALVE_OK;
}

/* Brings one leaf to the end of the slab. */
static FALLIBLE read_leaf(cursor *c, leaf_reader *l, size_t rows, size_t limit, calve_error *err) {
    chunk_reader *r = &l->chunk;
    if (c->place.row < c->piece.first_row) TRY(chunk_skip(r, c->piece.first_row - c->place.row, err));
    TRY(chunk_read(r, rows, limit, err));
    if (c->piece.first_row + rows == current_group(c)->rows && !chunk_at_end(r))
        return page_damaged(err, "a column has more rows than its row group");
    size_t bytes = chunk_held_bytes(r);
    bool stays = !c->held_bytes || c->held_bytes + bytes <= c->held_limit;
    TRY(assemble_settle_codes(l, stays, limit, err));
    *(stays ? &c->held_bytes : &c->parked_bytes) += bytes;
    if (!stays) chunk_park(r);
    return CALVE_OK;
}

static FALLIBLE read_field(cursor *c, size_t index, leaf_reader *leaves, size_t rows, size_t limit, calve_error *err) {
    const schema_node *node = requested_node(c, index);
    for (size_t i = 0; i < node->leaves; i++) TRY(read_leaf(c, &leaves[i], rows, limit, err));
    size_t first = c->faults.count;
    TRY(assemble_column(node, leaves, &c->faults, &c->slab.columns[index], err));
    TRY_ALLOC(!c->faults.failed);
    for (size_t i = first; i < c->faults.count; i++) c->faults.items[i].column = (int32_t)index;
    return CALVE_OK;
}

static FALLIBLE read_fields(cursor *c, size_t rows, size_t limit, calve_error *err) {
    arena_reset(&c->arena);
    c->faults = (fault_list){.arena = &c->arena};
    c->slab = (batch){.count = c->request->count};
    c->slab_used = c->held_bytes = c->parked_bytes = 0;
    TRY_ALLOC(c->slab.columns = ARENA_NEW(&c->arena, column, c->slab.count));
    leaf_reader *leaves = c->leaves;
    for (size_t i = 0; i < c->slab.count; leaves += requested_node(c, i++)->leaves) {
        if (read_field(c, i, leaves, rows, limit, err) == CALVE_OK) continue;
        return error_wrap(err, "%s row group %zu, column %s", c->in->base.name, c->piece.group + 1,
                          requested_node(c, i)->field->name);
    }
    c->slab.rows = rows;
    return CALVE_OK;
}

/* After a failure: if a leaf took too many bytes, puts all of them back where the slab began. */
static bool undo_overflow(cursor *c) {
    bool overflowed = false;
    for (size_t i = 0; i < c->leaf_count; i++) {
        chunk_reader *r = &c->leaves[i].chunk;
        overflowed |= r->values.overflowed;
        r->values.overflowed = false;
        chunk_rewind(r, c->marks[i]);
    }
    return overflowed;
}

static size_t slab_bytes(const cursor *c) {
    size_t bytes = 0;
    for (size_t i = 0; i < c->leaf_count; i++) {
        const chunk_reader *r = &c->leaves[i].chunk;
        bytes += r->entries * chunk_entry_bytes(r) + (r->leaf->stored_width ? 0 : r->values.bytes.size);
        bytes += c->leaves[i].long_coded_bytes;
    }
    return bytes;
}

static size_t rows_within(const cursor *c, size_t bytes) {
    return MAX(bytes / MAX(c->mean_row_bytes, c->recent_row_bytes), 1);
}

static FALLIBLE read_slab(cursor *c, size_t max_rows, size_t max_bytes, calve_error *err) {
    size_t budget = MIN(max_bytes, GIB / SIZE_SURPRISE);
    c->held_limit = MAX(c->in->options->cursor_bytes, MIN_CURSOR_BYTES);
    if (c->parked_bytes) {
        c->held_limit /= 2; /* the slab gets the other half */
        size_t wanted = MAX(c->held_limit, c->parked_bytes / MAX_RELOADS);
        budget = CLAMP(wanted, budget, GIB / SIZE_SURPRISE), max_rows = SIZE_MAX;
    }
    size_t rows = MIN(MIN(max_rows, rows_within(c, budget)), c->piece.end_row - c->piece.first_row);
    for (size_t i = 0; i < c->leaf_count; i++) c->marks[i] = c->leaves[i].chunk.at;
    while (read_fields(c, rows, rows > 1 ? SIZE_SURPRISE * budget : INT32_MAX, err) != CALVE_OK) {
        if (!undo_overflow(c) || rows == 1) return err->code;
        rows = (rows + 3) / 4;
    }
    c->place.row = c->piece.first_row += rows;
    c->recent_row_bytes = slab_bytes(c) / rows;
    return CALVE_OK;
}

static calve_status next(cursor *c, size_t max_rows, size_t max_bytes, batch *out, fault_list *faults,
                         calve_error *err) {
    *out = (batch){0};
    if (c->slab_used == c->slab.rows) {
        if (c->piece.first_row == c->piece.end_row) return CALVE_OK;
        TRY(read_slab(c, max_rows, max_bytes, err));
    }
    size_t first = c->slab_used, rows = MIN(c->slab.rows - first, max_rows);
    if (c->parked_bytes) rows = MIN(rows, rows_within(c, max_bytes));
    column *columns = ARENA_NEW(faults->arena, column, c->slab.count);
    TRY_ALLOC(columns);
    for (size_t i = 0; i < c->slab.count; i++)
        TRY_ALLOC(column_slice(&c->slab.columns[i], first, rows, faults->arena, &columns[i]));
    for (size_t i = 0; i < c->faults.count; i++) {
        fault f = c->faults.items[i];
        f.row -= (uint32_t)first;
        if (f.row < rows) fault_add(faults, f);
    }
    c->batch_row = current_group(c)->first_row + c->piece.first_row - c->slab.rows + first;
    c->slab_used += rows;
    *out = (batch){rows, c->slab.count, columns};
    return CALVE_OK;
}

static calve_status locate(cursor *c, size_t row, row_origin *out, calve_error *err) {
    (void)err;
    *out = (row_origin){.line = c->batch_row + row + 1};
    return CALVE_OK;
}

/* The magic is followed by a page header or a footer, and both start with a byte that text does not have. */
static bool has_magic(span start) {
    return start.size >= 5 && (memcmp(start.data, "PAR1\x15", 5) == 0 || memcmp(start.data, "PARE\x15", 5) == 0);
}

const input_format parquet_format = {
    .name = "parquet",
    .title = "Parquet",
    .typed = true,
    .has_magic = has_magic,
    .open = parquet_input_open,
    .close = parquet_input_close,
    .cursor_new = cursor_new,
    .cursor_free = cursor_free,
    .claim = claim,
    .next = next,
    .locate = locate,
    .confine = parquet_input_confine,
};
