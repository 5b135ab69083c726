/* text.c: CSV, and GeoJSON with a feature on each line. Both use the printing of query results. */
#include "column/geometry.h"
#include "geo/geojson.h"
#include "session/export/parts.h"
#include "session/script_format.h"

#include <inttypes.h>
#include <stdlib.h>

#define WRITE_BYTES MIB

typedef struct {
    export_job *job;
    result_text result;
    schema properties; /* GeoJSON: the columns beside the geometry */
} text_writer;

static calve_status open_text(export_job *job, void **self, calve_error *err) {
    text_writer *w = *self = calloc(1, sizeof *w);
    TRY_ALLOC(w);
    w->job = job;
    return CALVE_OK;
}

static calve_status flush(text_writer *w, size_t least_bytes, calve_error *err) {
    buffer *text = &w->result.text;
    TRY_ALLOC(!text->failed);
    if (text->size < least_bytes) return CALVE_OK;
    TRY(export_write(w->job, buffer_span(text), err));
    buffer_clear(text);
    return CALVE_OK;
}

static void close_text(void *self) {
    if (self) result_text_free(&((text_writer *)self)->result);
    free(self);
}

static calve_status open_csv(export_job *job, void **self, calve_error *err) {
    TRY(open_text(job, self, err));
    text_writer *w = *self;
    w->result = (result_text){.format = CALVE_FORMAT_CSV, .heading = true, .columns = &job->columns};
    return result_text_begin(&w->result, err);
}

static calve_status add_csv(void *self, const batch *rows, calve_error *err) {
    text_writer *w = self;
    TRY(result_text_add(&w->result, rows, err));
    return flush(w, WRITE_BYTES, err);
}

static calve_status finish_csv(void *self, calve_error *err) { return flush(self, 1, err); }

const export_writer csv_writer = {open_csv, add_csv, finish_csv, close_text};

/* RFC 7946 knows only WGS 84. Any other system is named as the format's first version did, which readers still take. */
static calve_status open_geojson(export_job *job, void **self, calve_error *err) {
    TRY(open_text(job, self, err));
    text_writer *w = *self;
    TRY_ALLOC(w->properties.fields = ARENA_NEW(&job->arena, field, job->columns.count));
    for (size_t i = 0; i < job->columns.count; i++)
        if ((int)i != job->geometry) w->properties.fields[w->properties.count++] = job->columns.fields[i];
    w->result = (result_text){.format = CALVE_FORMAT_JSON, .columns = &w->properties};
    TRY(result_text_begin(&w->result, err));
    buffer *text = &w->result.text;
    buffer_clear(text);
    buffer_text(text, "{\"type\": \"FeatureCollection\", ");
    int32_t srid = job->columns.fields[job->geometry].type.srid;
    if (srid && !srid_is_geodetic(srid))
        buffer_printf(text, "\"crs\": {\"type\": \"name\", \"properties\": {\"name\": \"urn:ogc:def:crs:EPSG::%d\"}}, ",
                      srid);
    buffer_text(text, "\"features\": [");
    return CALVE_OK;
}

static calve_status add_geojson(void *self, const batch *rows, calve_error *err) {
    text_writer *w = self;
    SCOPED(arena_free) arena a = {0};
    buffer *text = &w->result.text;
    column shapes;
    batch properties = {rows->rows, 0, ARENA_NEW(&a, column, rows->count)};
    TRY_ALLOC(properties.columns && column_flatten(&rows->columns[w->job->geometry], &a, &shapes));
    for (size_t i = 0; i < rows->count; i++)
        if ((int)i != w->job->geometry) properties.columns[properties.count++] = rows->columns[i];
    for (size_t row = 0; row < rows->rows; row++) {
        uint64_t number = w->job->report->rows + row + 1;
        buffer_text(text, number > 1 ? ",\n" : "\n");
        buffer_text(text, "{\"type\": \"Feature\", \"properties\": ");
        result_text_put_object(&w->result, &properties, row);
        buffer_text(text, ", \"geometry\": ");
        if (column_is_null(&shapes, row)) buffer_text(text, "null");
        const char *flaw = column_is_null(&shapes, row) ? NULL : geojson_from_wkb(column_bytes(&shapes, row), text);
        TRY_ALLOC(!text->failed);
        if (flaw) return error_set(err, CALVE_EDATA, "the geometry of row %" PRIu64 " %s", number, flaw);
        buffer_byte(text, '}');
    }
    return flush(w, WRITE_BYTES, err);
}

static calve_status finish_geojson(void *self, calve_error *err) {
    buffer_text(&((text_writer *)self)->result.text, "\n]}\n");
    return flush(self, 1, err);
}

const export_writer geojson_writer = {open_geojson, add_geojson, finish_geojson, close_text};
