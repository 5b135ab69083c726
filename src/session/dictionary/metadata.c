/* metadata.c: t$partitions, t$snapshots, t$files and t$loads. */
#include "column/declare.h"
#include "column/print.h"
#include "column/utf8.h"
#include "session/dictionary/rows.h"
#include "session/parts.h"
#include "table/census.h"
#include "table/history.h"
#include "table/scheme.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    table *table;
    schema columns; /* of $partitions, a partition field's has its id */
} metadata_view;

static calve_status put_built(view_rows *rows, const char *column_name, buffer *text, calve_error *err) {
    TRY_ALLOC(!text->failed);
    view_span(rows, column_name, buffer_span(text));
    return CALVE_OK;
}

static calve_status put_partition_name(view_rows *rows, const table_metadata *m, const partition_census *p,
                                       calve_error *err) {
    SCOPED(buffer_free) buffer text = {0};
    census_print_name(m, p, &text);
    return put_built(rows, "partition_name", &text, err);
}

static bool is_shown_as_text(transform t) { return t.kind == TRANSFORM_MONTH || t.kind == TRANSFORM_HOUR; }

static calve_status put_partition_value(view_rows *rows, const metadata_view *view, const partition_field *f, value v,
                                        calve_error *err) {
    int index = schema_find_id(&view->columns, f->field_id);
    if (index < 0 || v.null) return CALVE_OK;
    const char *name = view->columns.fields[index].name;
    if (f->transform.kind == TRANSFORM_YEAR) v.integer += 1970;
    if (!is_shown_as_text(f->transform)) return view_value(rows, name, v), CALVE_OK;
    SCOPED(buffer_free) buffer text = {0};
    transform_print(f->transform, metadata_field_type(table_view(view->table), f->source_id), &v, &text);
    return put_built(rows, name, &text, err);
}

static calve_status gather_partitions(view_rows *rows, const void *context, calve_error *err) {
    const metadata_view *view = context;
    partition_census *all;
    size_t count;
    workspace space = session_workspace(view_session(rows));
    TRY(census_as_declared(&space, view->table, view_arena(rows), &all, &count, err));
    for (const partition_census *p = all; p != all + count; p++) {
        view_row(rows, NULL);
        for (size_t i = 0; i < p->spec->count; i++)
            TRY(put_partition_value(rows, view, &p->spec->fields[i], p->tuple[i], err));
        TRY(put_partition_name(rows, table_view(view->table), p, err));
        view_integer(rows, "spec_id", p->spec->id);
        view_integer(rows, "record_count", p->rows);
        view_integer(rows, "file_count", p->files);
        view_integer(rows, "total_size", p->bytes);
        if (!p->name) view_integer(rows, "delete_file_count", p->delete_files);
    }
    return CALVE_OK;
}

/* A column for each partition field that any spec has had, before the others. A name that is taken gets its id. */
static calve_status add_partition_columns(const table_metadata *m, arena *a, schema *columns, calve_error *err) {
    schema all = {0};
    for (const partition_spec *spec = m->specs; spec < m->specs + m->nspecs; spec++) {
        for (size_t i = 0; i < spec->count; i++) {
            const partition_field *f = &spec->fields[i];
            const datatype *type = is_shown_as_text(f->transform) ? &type_varchar2 : metadata_partition_type(m, f);
            if (!type || f->transform.kind == TRANSFORM_VOID || schema_find_id(&all, f->field_id) >= 0) continue;
            bool taken = schema_find(&all, f->name) >= 0 || schema_find(columns, f->name) >= 0;
            const char *name = taken ? arena_printf(a, "%s_%d", f->name, f->field_id) : arena_strdup(a, f->name);
            field *added = ARENA_PUSH(a, all.fields, all.count);
            TRY_ALLOC(name && added);
            *added = (field){name, f->field_id, .type = *type};
        }
    }
    for (size_t i = 0; i < columns->count; i++) {
        field *added = ARENA_PUSH(a, all.fields, all.count);
        TRY_ALLOC(added);
        *added = columns->fields[i];
    }
    *columns = all;
    return CALVE_OK;
}

static calve_status put_summary(view_rows *rows, property_list summary, calve_error *err) {
    static const struct {
        const char *column, *key;
    } counts[] = {{"added_records", "added-records"},           {"deleted_records", "deleted-records"},
                  {"total_records", "total-records"},           {"added_data_files", "added-data-files"},
                  {"deleted_data_files", "deleted-data-files"}, {"total_data_files", "total-data-files"}};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        int64_t n = property_integer(summary, counts[i].key, -1);
        if (n >= 0) view_integer(rows, counts[i].column, n);
    }
    view_text(rows, "operation", property_find(summary, "operation"));
    SCOPED(buffer_free) buffer json = {0};
    buffer_byte(&json, '{');
    for (size_t i = 0; i < summary.count; i++) {
        if (i) buffer_byte(&json, ',');
        print_json_string(span_of(summary.items[i].key), &json);
        buffer_byte(&json, ':');
        print_json_string(span_of(summary.items[i].value), &json);
    }
    buffer_byte(&json, '}');
    return put_built(rows, "summary", &json, err);
}

static calve_status gather_snapshots(view_rows *rows, const void *context, calve_error *err) {
    const table_metadata *m = table_view(((const metadata_view *)context)->table);
    for (size_t i = 0; i < m->nsnapshots; i++) {
        const snapshot *s = &m->snapshots[i];
        int64_t time_us;
        view_row(rows, NULL);
        view_integer(rows, "snapshot_id", s->id);
        if (s->parent_id != NO_SNAPSHOT) view_integer(rows, "parent_id", s->parent_id);
        view_integer(rows, "sequence_number", s->sequence_number);
        if (!__builtin_mul_overflow(s->timestamp_ms, 1000, &time_us)) view_integer(rows, "committed_at", time_us);
        view_text(rows, "is_current", m->current && m->current->id == s->id ? "YES" : "NO");
        view_text(rows, "manifest_list", s->manifest_list);
        TRY(put_summary(rows, s->summary, err));
    }
    return CALVE_OK;
}

typedef struct {
    view_rows *rows;
    const table_metadata *metadata;
} file_listing;

static calve_status put_file(void *context, manifest_entry *entry, calve_error *err) {
    static const char *const contents[] = {"DATA", "POSITION_DELETES", "EQUALITY_DELETES"};
    const file_listing *listing = context;
    view_rows *rows = listing->rows;
    const data_file *f = &entry->file;
    view_row(rows, NULL);
    view_text(rows, "file_path", f->location);
    view_text(rows, "content", contents[f->content]);
    view_text(rows, "file_format", f->format ? f->format : "PARQUET");
    view_integer(rows, "spec_id", f->spec_id);
    view_integer(rows, "record_count", f->rows);
    view_integer(rows, "file_size_in_bytes", f->size_bytes);
    if (entry->reader) view_integer(rows, "snapshot_id", entry->snapshot_id);
    const partition_census p = {metadata_spec(listing->metadata, f->spec_id), .tuple = f->partition};
    return p.spec ? put_partition_name(rows, listing->metadata, &p, err) : CALVE_OK;
}

static calve_status gather_files(view_rows *rows, const void *context, calve_error *err) {
    const table *t = ((const metadata_view *)context)->table;
    return table_walk(t, &(file_visitor){.visit = put_file, .context = &(file_listing){rows, table_view(t)}}, err);
}

static calve_status gather_loads(view_rows *rows, const void *context, calve_error *err) {
    const loaded_file *records;
    size_t count;
    TRY(history_list(((const metadata_view *)context)->table, view_arena(rows), &records, &count, err));
    for (const loaded_file *r = records; r < records + count; r++) {
        char hash[33];
        snprintf(hash, sizeof hash, "%016" PRIx64 "%016" PRIx64, (uint64_t)(r->hash >> 64), (uint64_t)r->hash);
        span path = span_of(r->location);
        view_row(rows, NULL);
        view_text(rows, "file_path", utf8_valid(path) ? r->location : error_quote(path).text);
        view_integer(rows, "file_size_in_bytes", (int64_t)r->size);
        view_integer(rows, "last_modified", floor_div(r->modified_ns, 1000));
        view_text(rows, "content_hash", hash);
        view_integer(rows, "record_count", r->rows);
        view_span(rows, "load_id", (span){r->load_id, strcspn(r->load_id, " ")});
        view_integer(rows, "loaded_at", r->loaded_at_us);
        view_text(rows, "pipeline", history_pipeline(r->load_id));
    }
    return CALVE_OK;
}

static const struct {
    const char *suffix, *columns;
    view_gatherer gather;
} kinds[] = {
    [METADATA_PARTITIONS] = {"partitions",
                             "partition_name VARCHAR2, spec_id BIGINT, record_count BIGINT, file_count BIGINT, "
                             "total_size BIGINT, delete_file_count BIGINT",
                             gather_partitions},
    [METADATA_SNAPSHOTS] = {"snapshots",
                            "snapshot_id BIGINT, parent_id BIGINT, sequence_number BIGINT, committed_at TIMESTAMPTZ, "
                            "operation VARCHAR2, is_current VARCHAR2, added_records BIGINT, deleted_records BIGINT, "
                            "total_records BIGINT, added_data_files BIGINT, deleted_data_files BIGINT, "
                            "total_data_files BIGINT, manifest_list VARCHAR2, summary VARCHAR2",
                            gather_snapshots},
    [METADATA_LOADS] =
        {"loads",
         "file_path VARCHAR2, file_size_in_bytes BIGINT, last_modified TIMESTAMPTZ, content_hash VARCHAR2, "
         "record_count BIGINT, load_id VARCHAR2, loaded_at TIMESTAMPTZ, pipeline VARCHAR2",
         gather_loads},
    [METADATA_FILES] = {"files",
                        "file_path VARCHAR2, content VARCHAR2, file_format VARCHAR2, partition_name VARCHAR2, "
                        "spec_id BIGINT, record_count BIGINT, file_size_in_bytes BIGINT, snapshot_id BIGINT",
                        gather_files},
};

calve_status dictionary_metadata_view(session *s, table *t, sql_metadata which, arena *a, relation **out,
                                      calve_error *err) {
    metadata_view *view = ARENA_NEW(a, metadata_view, 1);
    const char *name = name_with_suffix(table_name(t), "$", kinds[which].suffix, a);
    TRY_ALLOC(view && name);
    view->table = t;
    TRY(schema_parse(kinds[which].columns, a, &view->columns, err));
    if (which == METADATA_PARTITIONS && !scheme_is_in(table_view(t)))
        TRY(add_partition_columns(table_view(t), a, &view->columns, err));
    TRY_ALLOC(*out = view_relation(s, name, view->columns, kinds[which].gather, view, a));
    return CALVE_OK;
}
