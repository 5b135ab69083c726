#include "scan/audit.h"

#include "format/feed.h"
#include "format/parquet/write/bounds.h"
#include "index/btree.h"
#include "index/rtree.h"
#include "scan/lookup.h"
#include "scan/projection.h"

enum { BATCH_ROWS = 8192 };

typedef struct {
    int64_t nulls, nans;
} counts;

typedef struct {
    const scan_table *table;
    const data_file *file;
    cursor *cursor;
    arena file_arena, batch_arena;
    counts *found; /* for each of the file's statistics */
    int64_t rows;
} audit;

static void audit_end(audit *a) {
    if (a->cursor) parquet_format.cursor_free(a->cursor);
    arena_free(&a->file_arena), arena_free(&a->batch_arena);
}

bool audit_is_below(const datatype *t, const value *a, const value *b) {
    if (a->null || b->null) return false;
    return value_member_of(t) == VALUE_REAL ? a->real < b->real : value_compare(t, a, b) < 0;
}

static calve_status check_bounds(audit *a, const field *f, const column *c, size_t index, calve_error *err) {
    const column_stats *stated = &a->file->stats[index];
    column present = *c;
    if (c->valid) {
        uint32_t *rows = arena_padded(&a->batch_arena, c->rows, sizeof *rows), count = 0;
        TRY_ALLOC(rows);
        for (uint32_t row = 0; row < c->rows; row++) rows[count] = row, count += c->valid[row];
        a->found[index].nulls += (int64_t)(c->rows - count);
        if (!count) return CALVE_OK;
        TRY_ALLOC(column_take(c, rows, count, &a->batch_arena, &present));
    }
    if (!bounds_are_kept(&f->type)) return CALVE_OK;
    if (present.codes) TRY_ALLOC(column_flatten(&present, &a->batch_arena, &present));
    bounds actual = bounds_of(&present, 0, present.rows);
    a->found[index].nans += actual.nans;
    bool low = audit_is_below(&f->type, &actual.lower, &stated->lower);
    if (!low && !audit_is_below(&f->type, &stated->upper, &actual.upper)) return CALVE_OK;
    return error_set(err, CALVE_EDATA, "%s: column %s has a value %s bound in the manifest, so queries can miss rows",
                     a->file->location, f->name, low ? "below its lower" : "above its upper");
}

static calve_status check_partition(audit *a, const partition_field *pf, const value *stated, const column *c,
                                    calve_error *err) {
    if (pf->transform.kind == TRANSFORM_VOID || pf->transform.kind == TRANSFORM_UNKNOWN) return CALVE_OK;
    column actual;
    TRY_ALLOC(transform_column(pf->transform, c, &a->batch_arena, &actual));
    for (size_t row = 0; row < actual.rows; row++) {
        value v = column_value(&actual, row);
        if (value_compare(actual.type, &v, stated) != 0)
            return error_set(err, CALVE_EDATA, "%s: row %lld does not have the file's partition value of %s",
                             a->file->location, (long long)a->rows + (long long)row + 1, pf->name);
    }
    return CALVE_OK;
}

/* What lies in a list or a map is only decoded. */
static calve_status check_columns(audit *a, const schema *fields, const column *columns, calve_error *err) {
    const partition_spec *spec = metadata_spec(a->table->source.metadata, a->file->spec_id);
    for (size_t i = 0; i < fields->count; i++) {
        const field *f = &fields->fields[i];
        if (f->type.kind == TYPE_STRUCT) TRY(check_columns(a, &f->type.children, columns[i].children, err));
        if (type_is_nested(&f->type)) continue;
        for (size_t s = 0; s < a->file->nstats; s++)
            if (a->file->stats[s].field_id == f->id) TRY(check_bounds(a, f, &columns[i], s, err));
        for (size_t p = 0; p < spec->count; p++)
            if (spec->fields[p].source_id == f->id)
                TRY(check_partition(a, &spec->fields[p], &a->file->partition[p], &columns[i], err));
    }
    return CALVE_OK;
}

static calve_status read_rows(audit *a, input *in, const budget *b, calve_error *err) {
    const schema *fields = a->table->source.columns;
    column *columns = ARENA_NEW(&a->file_arena, column, fields->count);
    TRY_ALLOC(columns);
    projection all;
    TRY(projection_start(a->table, a->file, in, &a->file_arena, &all, err));
    for (size_t i = 0; i < fields->count; i++) TRY(projection_add(&all, &fields->fields[i], err));
    const read_request request = {all.requested, all.nrequested, 0};
    for (batch read = {0};; a->rows += (int64_t)read.rows, arena_reset(&a->batch_arena)) {
        piece_info piece = {.claimed = true};
        if (!read.rows) TRY(parquet_format.claim(a->cursor, in, &request, &piece, err));
        if (!piece.claimed) return CALVE_OK;
        fault_list faults = {.arena = &a->batch_arena};
        TRY(progress_check(a->table->source.progress, err));
        TRY(parquet_format.next(a->cursor, BATCH_ROWS, budget_batch_bytes(b), &read, &faults, err));
        if (!read.rows) continue;
        TRY(projection_apply(&all, &read, (uint64_t)a->rows, &faults, columns, err));
        TRY(check_columns(a, fields, columns, err));
    }
}

static calve_status check_count(const audit *a, const field *f, const char *what, int64_t stated, int64_t actual,
                                calve_error *err) {
    if (stated < 0 || stated == actual) return CALVE_OK;
    return error_set(err, CALVE_EDATA, "%s: column %s has %lld %s, where the manifest says %lld", a->file->location,
                     f->name, (long long)actual, what, (long long)stated);
}

/* Writers differ in how they count the members of a NULL struct, so only the table's own columns are compared. */
static calve_status check_counts(const audit *a, calve_error *err) {
    if (a->rows != a->file->rows)
        return error_set(err, CALVE_EDATA, "%s has %lld rows, where the manifest says %lld", a->file->location,
                         (long long)a->rows, (long long)a->file->rows);
    const schema *fields = a->table->source.columns;
    for (size_t s = 0; s < a->file->nstats; s++) {
        const column_stats *stated = &a->file->stats[s];
        int at = schema_find_id(fields, stated->field_id);
        if (at < 0 || type_is_nested(&fields->fields[at].type)) continue;
        TRY(check_count(a, &fields->fields[at], "values", stated->values, a->rows, err));
        TRY(check_count(a, &fields->fields[at], "NULLs", stated->nulls, a->found[s].nulls, err));
        TRY(check_count(a, &fields->fields[at], "NaNs", stated->nans, a->found[s].nans, err));
    }
    return CALVE_OK;
}

/* A search for everything reads each node, whose checksum ties it to this file and this key. */
static calve_status check_sidecar(audit *a, const input *in, const index_definition *d, calve_error *err) {
    static const btree_range every_key = {{"", 0}, {"", 0}, false, false};
    static const geo_box everywhere = {-__builtin_inf(), -__builtin_inf(), __builtin_inf(), __builtin_inf()};
    const field *fields[INDEX_MOST_COLUMNS];
    if (!index_fields(d, a->table->source.columns, fields)) return CALVE_OK;
    arena *memory = &a->batch_arena;
    arena_reset(memory);
    const sidecar_search *search =
        d->kind == INDEX_SPATIAL ? rtree_search_new(&everywhere, 1, memory) : btree_search_new(&every_key, 1, memory);
    sidecar_lookup lookup = {index_sidecar_location(a->table->source.metadata, d, a->file->location, memory),
                             lookup_identity(a->file, in, d, fields), .most_bytes = UINT64_MAX};
    row_set found;
    TRY_ALLOC(search && lookup.location && row_set_new((uint64_t)a->rows, memory, &found));
    if (sidecar_find(&lookup, search, &found) &&
        (d->kind == INDEX_SPATIAL || row_set_find(&found, false, 0, found.rows) == found.rows))
        return CALVE_OK;
    return error_set(err, CALVE_EDATA, "%s: its sidecar of the index %s is missing or damaged; rebuild the index",
                     a->file->location, d->name);
}

calve_status audit_file(const scan_table *t, const budget *b, const audit_job *job, calve_error *err) {
    const char *name = job->file->location;
    TRY(projection_check_format(job->file, err));
    const feed_plan how = {.format = &parquet_format, .options = {.cursor_bytes = budget_cursor_bytes(b)}};
    SCOPED(input_close) opened_input opened;
    TRY(input_open(&how, &(feed_file){.source = {.name = name, .info.location = name}}, &opened, err));
    SCOPED(audit_end) audit a = {t, job->file, .cursor = parquet_format.cursor_new()};
    TRY_ALLOC(a.cursor && (a.found = ARENA_NEW(&a.file_arena, counts, job->file->nstats)));
    TRY(read_rows(&a, opened.input, b, err));
    TRY(check_counts(&a, err));
    for (size_t i = 0; i < job->indexes.count; i++) TRY(check_sidecar(&a, opened.input, &job->indexes.items[i], err));
    return CALVE_OK;
}
