/* parquet.c: Parquet and GeoParquet. Batches wait until there is a row group for each thread; those are then encoded
 * at once, and written in order. */
#include "base/threads.h"
#include "column/geometry.h"
#include "column/join.h"
#include "column/print.h"
#include "format/parquet/writer.h"
#include "session/export/parts.h"

#include <stdlib.h>

enum { GROUP_ROWS = 128 << 10, MOST_GROUP_BYTES = 64 << 20 };

/* One row group in the making. */
typedef struct {
    arena arena;
    batch *batches;
    size_t count, rows, bytes;
    parquet_encoder *encoder;
    parquet_group *group;
} pending_group;

typedef struct {
    export_job *job;
    parquet_options options;
    parquet_file *file;
    pending_group *groups; /* one for each thread */
    size_t filled;
    bool *has_edges; /* for each column: it holds a geometry that is no point */
} table_writer;

static calve_status open_parquet(export_job *job, void **self, calve_error *err) {
    table_writer *w = *self = ARENA_NEW(&job->arena, table_writer, 1);
    TRY_ALLOC(w);
    *w = (table_writer){job,
                        {.schema = &job->columns},
                        .groups = ARENA_NEW(&job->arena, pending_group, job->budget.threads),
                        .has_edges = ARENA_NEW(&job->arena, bool, job->columns.count)};
    TRY_ALLOC(w->groups && w->has_edges);
    schema_assign_ids(&job->columns, &(int32_t){0});
    return parquet_file_new(&w->options, &w->file, err);
}

static void close_parquet(void *self) {
    table_writer *w = self;
    for (size_t i = 0; w && w->groups && i < w->job->budget.threads; i++) {
        arena_free(&w->groups[i].arena);
        parquet_encoder_free(w->groups[i].encoder);
        parquet_group_free(w->groups[i].group);
    }
    if (w) parquet_file_free(w->file);
}

static calve_status encode_group(void *context, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    const table_writer *w = context;
    pending_group *g = &w->groups[index];
    if (!g->encoder) TRY(parquet_encoder_new(&w->options, &g->encoder, err));
    TRY_ALLOC(g->group || (g->group = parquet_group_new()));
    arena_mark mark = arena_here(&g->arena);
    for (size_t i = 0; i < w->job->columns.count; i++, arena_rewind(&g->arena, mark)) {
        column whole;
        TRY_ALLOC(column_join_of(g->batches, g->count, i, &w->job->columns.fields[i].type, &g->arena, &whole));
        sparse_column present;
        TRY_ALLOC(sparse_of(&whole, &g->arena, &present));
        TRY(parquet_encode(g->encoder, i, &present, g->group, err));
    }
    return CALVE_OK;
}

static calve_status write_groups(table_writer *w, calve_error *err) {
    TRY(threads_for(w->job->budget.threads, w->filled, encode_group, w, err));
    for (pending_group *g = w->groups; g < w->groups + w->filled; g++) {
        span bytes;
        TRY(parquet_file_add(w->file, g->group, &bytes, err));
        TRY(export_write(w->job, bytes, err));
        arena_reset(&g->arena);
        g->batches = NULL, g->count = g->rows = g->bytes = 0;
    }
    w->filled = 0;
    return CALVE_OK;
}

static bool has_edges(const column *c) {
    for (size_t row = 0; !column_holds_points(c) && row < c->rows; row++) {
        if (column_is_null(c, row)) continue;
        span wkb = column_bytes(c, row);
        uint32_t code = wkb.size < 5 ? 0 : load_u32(wkb.data + 1);
        if (code && (wkb.data[0] ? code : __builtin_bswap32(code)) % 1000 != WKB_POINT) return true;
    }
    return false;
}

/* A batch lasts only for the call, so it is copied, in the plain form, and given types that outlast the query. */
static calve_status add_parquet(void *self, const batch *rows, calve_error *err) {
    table_writer *w = self;
    pending_group *g = &w->groups[w->filled];
    batch *kept = ARENA_PUSH(&g->arena, g->batches, g->count);
    TRY_ALLOC(kept && batch_join(rows, 1, &w->job->columns, &g->arena, kept));
    g->bytes += batch_joined_bytes(kept);
    for (size_t i = 0; i < rows->count; i++)
        if (rows->columns[i].type->geometry && !w->has_edges[i]) w->has_edges[i] = has_edges(&rows->columns[i]);
    g->rows += rows->rows;
    w->filled += g->rows >= GROUP_ROWS || g->bytes >= MIN(w->job->budget.worker_bytes / 4, MOST_GROUP_BYTES);
    return w->filled == w->job->budget.threads ? write_groups(w, err) : CALVE_OK;
}

/* GeoParquet 1.1. No `crs` means longitude and latitude on WGS 84. Another system would have to be spelled out in
 * PROJJSON, so it is given as unknown, with its number beside it. */
static void describe_geometries(const table_writer *w, buffer *out) {
    const schema *columns = &w->job->columns;
    buffer_text(out, "{\"version\":\"1.1.0\",\"primary_column\":");
    print_json_string(span_of(columns->fields[w->job->geometry].name), out);
    buffer_text(out, ",\"columns\":{");
    for (size_t i = 0; i < columns->count; i++) {
        const field *f = &columns->fields[i];
        if (!f->type.geometry) continue;
        if ((int)i != w->job->geometry) buffer_byte(out, ',');
        print_json_string(span_of(f->name), out);
        buffer_text(out, ":{\"encoding\":\"WKB\",\"geometry_types\":[]");
        if (srid_is_geodetic(f->type.srid)) {
            buffer_text(out, w->has_edges[i] ? ",\"edges\":\"spherical\"" : "");
        } else {
            buffer_text(out, ",\"crs\":null");
            if (f->type.srid) buffer_printf(out, ",\"srid\":%d", f->type.srid);
        }
        buffer_byte(out, '}');
    }
    buffer_text(out, "}}");
}

static calve_status finish_parquet(void *self, calve_error *err) {
    table_writer *w = self;
    w->filled += w->groups[w->filled].rows > 0;
    TRY(write_groups(w, err));
    SCOPED(buffer_free) buffer geo = {0};
    SCOPED(buffer_free) buffer tail = {0};
    if (w->job->report->format == CALVE_EXPORT_GEOPARQUET) describe_geometries(w, &geo);
    TRY_ALLOC(!geo.failed);
    parquet_file_set_geo(w->file, buffer_span(&geo));
    TRY(parquet_file_finish(w->file, &tail, &w->job->arena, &(parquet_summary){0}, err));
    return export_write(w->job, buffer_span(&tail), err);
}

const export_writer parquet_writer = {open_parquet, add_parquet, finish_parquet, close_parquet};
