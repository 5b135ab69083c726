#include "scan/indexer.h"

#include "format/feed.h"
#include "geo/geometry.h"
#include "index/btree.h"
#include "index/rtree.h"
#include "load/curve.h"
#include "load/sort.h"
#include "scan/lookup.h"
#include "scan/projection.h"

#include <math.h>
#include <stdlib.h>

enum { BATCH_ROWS = 4096, SORT_BYTES_PER_ROW = 32 };

struct indexer {
    const scan_table *table;
    budget budget;
    cursor *cursor;
    arena file_arena, batch_arena, sort_arena;

    const index_definition *definition;
    sidecar_writer sidecar;
    /* The section: consecutive rows, as keys with their offsets, or as R-tree entries. */
    uint64_t first_row;
    uint32_t rows;
    buffer items, offsets;
};

indexer *indexer_new(const scan_table *t, const budget *b) {
    indexer *x = malloc(sizeof *x);
    if (x) *x = (indexer){.table = t, .budget = *b, .cursor = parquet_format.cursor_new()};
    return x && x->cursor ? x : (free(x), NULL);
}

void indexer_free(indexer *x) {
    if (!x) return;
    parquet_format.cursor_free(x->cursor);
    arena_free(&x->file_arena), arena_free(&x->batch_arena), arena_free(&x->sort_arena);
    buffer_free(&x->items), buffer_free(&x->offsets);
    free(x);
}

static void add_offset(indexer *x) {
    buffer_append(&x->offsets, &(uint32_t){(uint32_t)x->items.size}, sizeof(uint32_t));
}

static void add_keys(indexer *x, const column *keys, size_t rows) {
    for (size_t row = 0; row < rows; row++) {
        size_t start = x->items.size;
        add_offset(x);
        for (size_t i = 0; i < x->definition->count; i++) {
            value v = column_value(&keys[i], row);
            btree_append_value(keys[i].type, &v, &x->items);
        }
        x->items.size = MIN(x->items.size, start + BTREE_KEY_BYTES);
    }
}

static calve_status write_keys(indexer *x, calve_error *err) {
    static const datatype bytes = {.kind = TYPE_BINARY};
    add_offset(x);
    TRY_ALLOC(!x->offsets.failed);
    column keys = {.type = &bytes, .rows = x->rows, .values = x->items.data, .offsets = (uint32_t *)x->offsets.data};
    const uint32_t *order = sort_rows(&(batch){x->rows, 1, &keys}, &x->sort_arena);
    TRY_ALLOC(order);
    return btree_write(&x->sidecar, &(btree_section){keys.values, keys.offsets, order, x->rows, x->first_row}, err);
}

static calve_status check_layer(const indexer *x, const column *c, calve_error *err) {
    const index_layer *layer = x->definition->layer;
    if (!layer || index_layer_find_stray(layer, c, 0) == c->rows) return CALVE_OK;
    error_fill(err, CALVE_EDATA, "%s holds a geometry that is no %s, as the layer_gtype of the index %s requires",
               x->table->source.name, layer->name, x->definition->name);
    err->number = ORA_WRONG_LAYER;
    return CALVE_EDATA;
}

static calve_status check_point(const indexer *x, geo_point p, calve_error *err) {
    if (geo_box_meets(x->definition->extent, &(geo_box){p.x, p.y, p.x, p.y}) || isnan(p.x)) return CALVE_OK;
    error_fill(err, CALVE_EDATA, "%s has a geometry at (%.15g, %.15g), outside its bounds in USER_SDO_GEOM_METADATA",
               x->table->source.name, p.x, p.y);
    err->number = 13011;
    return CALVE_EDATA;
}

static calve_status check_extent(indexer *x, const column *c, calve_error *err) {
    for (size_t row = 0; x->definition->extent && row < c->rows; row++) {
        if (column_is_null(c, row)) continue;
        geo_point p;
        geo_shape shape = {&(geo_path){PATH_POINT, &p, 1}, 1};
        if (!geometry_row_point(c, row, &p)) TRY(shape_from_wkb(column_bytes(c, row), &x->batch_arena, &shape, err));
        for (const geo_path *path = shape.paths; path < shape.paths + shape.count; path++)
            for (size_t i = 0; i < path->count; i++) TRY(check_point(x, path->points[i], err));
    }
    return CALVE_OK;
}

static inline void add_box(indexer *x, const geo_box *box, uint32_t row) {
    rtree_entry entry = rtree_entry_of(box, x->rows + row);
    buffer_append(&x->items, &entry, sizeof entry);
}

/* What is no geometry is found everywhere, so that a query fails on it as it would without the index. */
static calve_status add_shape(indexer *x, const column *c, uint32_t row, calve_error *err) {
    arena_mark mark = arena_here(&x->batch_arena);
    geometry g;
    geo_box boxes[GEO_MOST_BOXES] = {{-INFINITY, -INFINITY, INFINITY, INFINITY}};
    calve_status status = geometry_of_row(c, row, &x->batch_arena, &g, err);
    if (status != CALVE_OK && status != CALVE_EDATA) return status;
    size_t count = status == CALVE_OK ? geometry_boxes(&g, 0, boxes) : 1;
    for (size_t i = 0; i < count; i++) add_box(x, &boxes[i], row);
    arena_rewind(&x->batch_arena, mark);
    return CALVE_OK;
}

/* A point away from the edges of the map is its own box. */
static calve_status add_boxes(indexer *x, const column *c, calve_error *err) {
    TRY(check_layer(x, c, err));
    TRY(check_extent(x, c, err));
    bool geodetic = srid_is_geodetic(c->type->srid);
    double most_x = geodetic ? 180 : INFINITY, most_y = geodetic ? 90 : INFINITY;
    for (uint32_t row = 0; row < c->rows; row++) {
        if (column_is_null(c, row)) continue;
        geo_point p;
        if (LIKELY(geometry_row_point(c, row, &p) && fabs(p.x) < most_x && fabs(p.y) < most_y))
            add_box(x, &(geo_box){p.x, p.y, p.x, p.y}, row);
        else
            TRY(add_shape(x, c, row, err));
    }
    return CALVE_OK;
}

/* Along a Hilbert curve through their centres. NULL when memory runs out. */
static const uint32_t *order_boxes(const rtree_entry *entries, size_t count, arena *a) {
    static const datatype real = {.kind = TYPE_FLOAT};
    column centres[2], positions;
    if (!column_new(&real, count, 0, a, &centres[0]) || !column_new(&real, count, 0, a, &centres[1])) return NULL;
    for (size_t i = 0; i < count; i++) {
        ((float *)centres[0].values)[i] = entries[i].box.min_x + entries[i].box.max_x;
        ((float *)centres[1].values)[i] = entries[i].box.min_y + entries[i].box.max_y;
    }
    const batch keys = {count, 2, centres};
    const curve *c = curve_fit(&keys, (bool[]){false, false}, count, a);
    return c && curve_positions(c, &keys, a, &positions) ? sort_rows(&(batch){count, 1, &positions}, a) : NULL;
}

static calve_status write_boxes(indexer *x, calve_error *err) {
    const rtree_entry *entries = (const rtree_entry *)x->items.data;
    size_t count = x->items.size / sizeof *entries;
    TRY_ALLOC(rtree_join_runs(&entries, &count, &x->sort_arena));
    const uint32_t *order = order_boxes(entries, count, &x->sort_arena);
    TRY_ALLOC(order);
    return rtree_write(&x->sidecar, entries, order, count, x->first_row, err);
}

static void start_section(indexer *x, uint64_t first_row) {
    x->first_row = first_row, x->rows = 0;
    buffer_clear(&x->items), buffer_clear(&x->offsets);
    arena_reset(&x->sort_arena);
}

static calve_status end_section(indexer *x, calve_error *err) {
    TRY_ALLOC(!x->items.failed);
    if (x->items.size) TRY((x->definition->kind == INDEX_SPATIAL ? write_boxes : write_keys)(x, err));
    start_section(x, x->first_row + x->rows);
    return CALVE_OK;
}

static calve_status add_rows(indexer *x, const column *keys, size_t rows, calve_error *err) {
    if (x->definition->kind == INDEX_SPATIAL)
        TRY(add_boxes(x, keys, err));
    else
        add_keys(x, keys, rows);
    x->rows += (uint32_t)rows;
    size_t bytes = x->items.size + (size_t)x->rows * SORT_BYTES_PER_ROW;
    return bytes < MIN(x->budget.worker_bytes / 2, GIB) ? CALVE_OK : end_section(x, err);
}

static calve_status read_piece(indexer *x, const projection *columns, calve_error *err) {
    for (;; arena_reset(&x->batch_arena)) {
        fault_list faults = {.arena = &x->batch_arena};
        batch read;
        column keys[INDEX_MOST_COLUMNS];
        TRY(progress_check(x->table->source.progress, err));
        TRY(parquet_format.next(x->cursor, BATCH_ROWS, budget_batch_bytes(&x->budget), &read, &faults, err));
        if (!read.rows) return CALVE_OK;
        TRY(projection_apply(columns, &read, x->first_row + x->rows, &faults, keys, err));
        TRY(add_rows(x, keys, read.rows, err));
    }
}

/* One cursor takes the pieces in the order of the file. */
static calve_status write_sidecar(indexer *x, const data_file *f, input *in, const field *const *fields,
                                  calve_error *err) {
    projection columns;
    TRY(projection_start(x->table, f, in, &x->file_arena, &columns, err));
    for (size_t i = 0; i < x->definition->count; i++) TRY(projection_add(&columns, fields[i], err));
    const read_request request = {columns.requested, columns.nrequested, 0};
    start_section(x, 0);
    for (piece_info piece;;) {
        TRY(parquet_format.claim(x->cursor, in, &request, &piece, err));
        if (!piece.claimed) break;
        TRY(read_piece(x, &columns, err));
    }
    TRY(end_section(x, err));
    return sidecar_finish(&x->sidecar, x->definition, err);
}

calve_status indexer_run(indexer *x, const index_job *job, calve_error *err) {
    const index_definition *d = x->definition = job->definition;
    const field *fields[INDEX_MOST_COLUMNS];
    if (!index_fields(d, x->table->source.columns, fields))
        return error_set(err, CALVE_EUSAGE, "a column of the index %s no longer exists; drop the index", d->name);
    TRY(projection_check_format(job->file, err));
    const char *name = job->file->location;
    const feed_plan how = {.format = &parquet_format, .options = {.cursor_bytes = budget_cursor_bytes(&x->budget)}};
    SCOPED(input_close) opened_input opened;
    TRY(input_open(&how, &(feed_file){.source = {.name = name, .info.location = name}}, &opened, err));
    uint64_t identity = lookup_identity(job->file, opened.input, d, fields);
    if (job->keeps_existing && sidecar_exists(job->location, identity)) return CALVE_OK;
    if (job->inherited && sidecar_exists(job->inherited, identity))
        return storage_link(job->inherited, job->location, err);

    arena_reset(&x->file_arena);
    x->sidecar = (sidecar_writer){job->draft, identity, .widen = d->kind == INDEX_SPATIAL ? rtree_widen : btree_widen};
    calve_status status = write_sidecar(x, job->file, opened.input, fields, err);
    sidecar_writer_free(&x->sidecar);
    if (status == CALVE_OK) status = storage_rename(job->draft, job->location, err);
    calve_error second;
    if (status != CALVE_OK && storage_remove(job->draft, &second) != CALVE_OK)
        return error_wrap(err, "%s", second.text);
    return status;
}
