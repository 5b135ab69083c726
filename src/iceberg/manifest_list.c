/* Reading and writing manifest lists. */
#include "iceberg/manifest_ids.h"
#include "iceberg/manifest_write.h"
#include "storage/storage.h"

#include <inttypes.h>

enum { MAX_SUMMARIES = 4096 };

static const manifest_file unread = {
    .spec_id = -1,
    .added_snapshot_id = NO_SNAPSHOT,
    .files = {-1, -1, -1},
    .rows = {-1, -1, -1},
};

/* These return false when memory runs out. Bad data fails the cursor. */

static bool read_bytes(avro_cursor *c, const avro_type *t, arena *a, span *out) {
    *out = avro_bytes_or_null(c, t);
    return !out->data || (out->data = arena_copy(a, *out));
}

static bool read_summary(avro_cursor *c, const avro_type *t, arena *a, partition_summary *s) {
    int64_t has_null = 1, has_nan = -1;
    bool ok = true;
    t = avro_enter_record(c, t);
    for (size_t i = 0; i < t->count; i++) {
        const avro_type *type = t->members[i].type;
        switch (t->members[i].id) {
        case ID_CONTAINS_NULL: has_null = avro_integer_or(c, type, 1); break;
        case ID_CONTAINS_NAN: has_nan = avro_integer_or(c, type, -1); break;
        case ID_SUMMARY_LOWER: ok &= read_bytes(c, type, a, &s->lower); break;
        case ID_SUMMARY_UPPER: ok &= read_bytes(c, type, a, &s->upper); break;
        default: avro_skip(c, type);
        }
    }
    s->has_null = has_null, s->has_nan = has_nan, s->nan_unknown = has_nan < 0;
    return ok;
}

static bool read_summaries(avro_cursor *c, const avro_type *t, arena *a, manifest_file *row) {
    const avro_type *item = avro_enter_array(c, t);
    for (uint64_t left = 0; item && avro_next_item(c, &left);) {
        partition_summary *s = ARENA_PUSH(a, row->summaries, row->nsummaries);
        if (!s || !read_summary(c, item, a, s)) return false;
        if (row->nsummaries > MAX_SUMMARIES) avro_fail(c);
    }
    return true;
}

static bool read_row(avro_cursor *c, const avro_type *t, arena *a, manifest_file *row) {
    span location = {0};
    int64_t content = 0;
    bool ok = true;
    t = avro_enter_record(c, t);
    for (size_t i = 0; i < t->count; i++) {
        const avro_type *type = t->members[i].type;
        switch (t->members[i].id) {
        case ID_MANIFEST_PATH: ok &= read_bytes(c, type, a, &location); break;
        case ID_MANIFEST_LENGTH: row->size_bytes = avro_integer_or(c, type, 0); break;
        case ID_SPEC_ID: row->spec_id = (int32_t)avro_integer_or(c, type, -1); break;
        case ID_MANIFEST_CONTENT: content = avro_integer_or(c, type, 0); break;
        case ID_MANIFEST_SEQUENCE: row->sequence_number = avro_integer_or(c, type, 0); break;
        case ID_MIN_SEQUENCE: row->min_sequence_number = avro_integer_or(c, type, 0); break;
        case ID_ADDED_SNAPSHOT: row->added_snapshot_id = avro_integer_or(c, type, NO_SNAPSHOT); break;
        case ID_ADDED_FILES: row->files[ENTRY_ADDED] = avro_integer_or(c, type, -1); break;
        case ID_EXISTING_FILES: row->files[ENTRY_EXISTING] = avro_integer_or(c, type, -1); break;
        case ID_DELETED_FILES: row->files[ENTRY_DELETED] = avro_integer_or(c, type, -1); break;
        case ID_ADDED_ROWS: row->rows[ENTRY_ADDED] = avro_integer_or(c, type, -1); break;
        case ID_EXISTING_ROWS: row->rows[ENTRY_EXISTING] = avro_integer_or(c, type, -1); break;
        case ID_DELETED_ROWS: row->rows[ENTRY_DELETED] = avro_integer_or(c, type, -1); break;
        case ID_SUMMARIES: ok &= read_summaries(c, type, a, row); break;
        case ID_MANIFEST_KEY_METADATA: ok &= read_bytes(c, type, a, &row->key_metadata); break;
        default: avro_skip(c, type);
        }
    }
    row->location = location.data;
    row->deletes = content == 1;
    if (ok && (!location.size || strlen(location.data) != location.size || (uint64_t)content > 1)) avro_fail(c);
    return ok;
}

static calve_status read_rows(span bytes, arena *a, manifest_list *out, calve_error *err) {
    SCOPED(arena_free) arena scratch = {0};
    SCOPED(avro_reader_close) avro_reader avro = {0};
    TRY(avro_reader_open(&avro, bytes, &scratch, err));
    for (bool found;;) {
        TRY(avro_reader_next(&avro, &found, err));
        if (!found) return CALVE_OK;
        manifest_file *row = ARENA_PUSH(a, out->items, out->count);
        TRY_ALLOC(row);
        *row = unread;
        TRY_ALLOC(read_row(&avro.record, avro.schema, a, row));
    }
}

/* Avro marks no end, so a list that was cut after its header or between blocks shows only against the summary. */
static calve_status check_whole(const snapshot *s, manifest_list list, calve_error *err) {
    if (list.count > 0 || property_integer(s->summary, "added-data-files", 0) <= 0) return CALVE_OK;
    return error_set(err, CALVE_EDATA, "the list is empty, but its snapshot added files");
}

calve_status manifest_list_read(const snapshot *s, arena *a, manifest_list *out, calve_error *err) {
    *out = (manifest_list){0};
    for (size_t i = 0; s && i < s->nmanifests; i++) {
        manifest_file *row = ARENA_PUSH(a, out->items, out->count);
        TRY_ALLOC(row);
        *row = unread;
        row->added_snapshot_id = s->id;
        TRY_ALLOC(row->location = arena_strdup(a, s->manifests[i]));
    }
    if (!s || !s->manifest_list) return CALVE_OK;
    SCOPED(buffer_free) buffer bytes = {0};
    TRY(storage_read_all(s->manifest_list, &bytes, err));
    if (read_rows(buffer_span(&bytes), a, out, err) == CALVE_OK && check_whole(s, *out, err) == CALVE_OK)
        return CALVE_OK;
    return error_wrap(err, "%s", s->manifest_list);
}

static void put_summaries(buffer *out, const manifest_file *row) {
    avro_put_start(out, row->nsummaries);
    for (size_t i = 0; i < row->nsummaries; i++) {
        const partition_summary *s = &row->summaries[i];
        buffer_byte(out, s->has_null);
        if (avro_put_present(out, !s->nan_unknown)) buffer_byte(out, s->has_nan);
        avro_put_optional_bytes(out, s->lower);
        avro_put_optional_bytes(out, s->upper);
    }
    avro_put_end(out);
}

static void put_row(buffer *out, const manifest_file *row, bool summarized) {
    const int64_t numbers[] = {
        row->size_bytes,
        row->spec_id,
        row->deletes,
        row->sequence_number,
        row->min_sequence_number,
        row->added_snapshot_id,
        row->files[ENTRY_ADDED],
        row->files[ENTRY_EXISTING],
        row->files[ENTRY_DELETED],
        row->rows[ENTRY_ADDED],
        row->rows[ENTRY_EXISTING],
        row->rows[ENTRY_DELETED],
    };
    avro_put_bytes(out, span_of(row->location));
    for (size_t i = 0; i < COUNT_OF(numbers); i++) avro_put_long(out, numbers[i]);
    if (avro_put_present(out, summarized)) put_summaries(out, row);
    avro_put_optional_bytes(out, row->key_metadata);
}

calve_status manifest_list_write(const table_metadata *m, const snapshot *s, manifest_list list, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const avro_header_entry header[] = {
        {"format-version", "2"},
        {"snapshot-id", arena_printf(&a, "%" PRId64, s->id)},
        {"parent-snapshot-id", s->parent_id == NO_SNAPSHOT ? "null" : arena_printf(&a, "%" PRId64, s->parent_id)},
        {"sequence-number", arena_printf(&a, "%" PRId64, s->sequence_number)},
    };
    SCOPED(avro_writer_free) avro_writer avro = {0};
    avro_writer_start(&avro, manifest_list_avro_schema(&a), header, COUNT_OF(header));
    for (size_t i = 0; i < list.count; i++) {
        const partition_spec *spec = metadata_spec(m, list.items[i].spec_id);
        put_row(&avro.record, &list.items[i], !spec || spec->count == list.items[i].nsummaries);
        avro_writer_end_record(&avro);
    }
    span bytes;
    TRY(avro_writer_finish(&avro, &bytes, err));
    return storage_write(s->manifest_list, 0, bytes, err);
}
