/* Reading a manifest, entry by entry. */
#include "format/avro/container.h"
#include "iceberg/bound.h"
#include "iceberg/manifest.h"
#include "iceberg/manifest_ids.h"
#include "storage/storage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

/* Statistics past this many columns count as unknown. */
enum { MAX_STATS_COLUMNS = 10000, UUID_TEXT_BYTES = 36 };
enum { COLUMN_SIZES, VALUE_COUNTS, NULL_COUNTS, NAN_COUNTS, LOWER_BOUNDS, UPPER_BOUNDS, METRICS };

/* A map from column ids that is yet to be decoded. */
typedef struct {
    const avro_type *type; /* NULL if the writer has none */
    avro_cursor at;
} metric_map;

struct manifest_reader {
    const table_metadata *metadata;
    const manifest_file *manifest;
    const partition_spec *spec;
    const datatype **partition_types;
    buffer bytes;
    avro_reader avro;
    arena arena;
    arena_mark entry_start;
    bool out_of_memory;
    int64_t entries;

    manifest_entry entry;
    metric_map metrics[METRICS];
    buffer stats; /* of column_stats */
};

static void *allocated(manifest_reader *r, void *memory) {
    if (!memory) r->out_of_memory = true, avro_fail(&r->avro.record);
    return memory;
}

static const char *read_text(manifest_reader *r, const avro_type *t) {
    span text = avro_bytes_or_null(&r->avro.record, t);
    if (!text.size) return NULL;
    if (memchr(text.data, 0, text.size)) avro_fail(&r->avro.record);
    return allocated(r, arena_copy(&r->arena, text));
}

/* Fails the cursor unless the Avro value can be one of this type, perhaps from before a promotion. */
static value read_partition_value(manifest_reader *r, const avro_type *t, const datatype *type) {
    avro_cursor *c = &r->avro.record;
    t = avro_resolve(c, t);
    if (t->kind == AVRO_NULL) return (value){.null = true};
    value v = {0};
    if (value_member_of(type) == VALUE_INTEGER) {
        v.integer = avro_integer_or(c, t, 0);
    } else if (value_member_of(type) != VALUE_REAL) {
        span bytes = avro_bytes_or_null(c, t);
        char *uuid = type->kind == TYPE_UUID && bytes.size == UUID_TEXT_BYTES
                         ? allocated(r, arena_alloc(&r->arena, UUID_TEXT_BYTES))
                         : NULL;
        v = bound_decode(type, uuid ? bytes_from_hex(bytes, uuid) : bytes);
    } else if (t->kind == AVRO_FLOAT) {
        float narrow = 0;
        span bytes = avro_fixed(c, sizeof narrow);
        memcpy(&narrow, bytes.data, bytes.size);
        v.real = narrow;
    } else {
        span bytes = avro_fixed(c, sizeof v.real);
        memcpy(&v.real, bytes.data, bytes.size);
        v.null = t->kind != AVRO_DOUBLE;
    }
    if (v.null) avro_fail(c);
    return v;
}

/* The spec's field for a member of the tuple: by id or, as early writers numbered them otherwise, by position. */
static size_t find_partition_field(const partition_spec *spec, const avro_type *tuple, size_t member) {
    for (size_t i = 0; i < spec->count; i++)
        if (spec->fields[i].field_id == tuple->members[member].id) return i;
    return tuple->count == spec->count ? member : SIZE_MAX;
}

static void read_partition(manifest_reader *r, const avro_type *t) {
    avro_cursor *c = &r->avro.record;
    value *tuple = allocated(r, arena_alloc(&r->arena, r->spec->count * sizeof *tuple));
    if (!tuple) return;
    size_t wanted = 0;
    for (size_t i = 0; i < r->spec->count; i++) {
        tuple[i] = (value){.null = true};
        wanted += r->partition_types[i] != NULL;
    }
    t = avro_enter_record(c, t);
    for (size_t i = 0; i < t->count; i++) {
        size_t at = find_partition_field(r->spec, t, i);
        if (at == SIZE_MAX || !r->partition_types[at]) {
            avro_skip(c, t->members[i].type);
        } else {
            tuple[at] = read_partition_value(r, t->members[i].type, r->partition_types[at]);
            wanted--;
        }
    }
    if (wanted) avro_fail(c);
    r->entry.file.partition = tuple;
}

/* An array of int32_t or int64_t, as `width` says. */
static void *read_integers(manifest_reader *r, const avro_type *t, size_t width, size_t *count) {
    avro_cursor *c = &r->avro.record;
    const avro_type *item = avro_enter_array(c, t);
    void *items = NULL;
    *count = 0;
    for (uint64_t left = 0; item && avro_next_item(c, &left);) {
        int64_t number = avro_integer_or(c, item, 0);
        void *to = allocated(r, arena_push(&r->arena, &items, count, width));
        if (to) memcpy(to, &number, width);
    }
    return items;
}

static void pass_metric(manifest_reader *r, int metric, const avro_type *t) {
    r->metrics[metric] = (metric_map){t, r->avro.record};
    avro_skip(&r->avro.record, t);
}

static void read_file(manifest_reader *r, const avro_type *t) {
    avro_cursor *c = &r->avro.record;
    data_file *f = &r->entry.file;
    int64_t content = CONTENT_DATA;
    t = avro_enter_record(c, t);
    for (size_t i = 0; i < t->count; i++) {
        const avro_type *type = t->members[i].type;
        switch (t->members[i].id) {
        case ID_CONTENT: content = avro_integer_or(c, type, CONTENT_DATA); break;
        case ID_FILE_PATH: f->location = read_text(r, type); break;
        case ID_FILE_FORMAT: f->format = read_text(r, type); break;
        case ID_PARTITION: read_partition(r, type); break;
        case ID_RECORD_COUNT: f->rows = avro_integer_or(c, type, -1); break;
        case ID_FILE_SIZE: f->size_bytes = avro_integer_or(c, type, -1); break;
        case ID_COLUMN_SIZES: pass_metric(r, COLUMN_SIZES, type); break;
        case ID_VALUE_COUNTS: pass_metric(r, VALUE_COUNTS, type); break;
        case ID_NULL_COUNTS: pass_metric(r, NULL_COUNTS, type); break;
        case ID_NAN_COUNTS: pass_metric(r, NAN_COUNTS, type); break;
        case ID_LOWER_BOUNDS: pass_metric(r, LOWER_BOUNDS, type); break;
        case ID_UPPER_BOUNDS: pass_metric(r, UPPER_BOUNDS, type); break;
        case ID_KEY_METADATA: f->key_metadata = avro_bytes_or_null(c, type); break;
        case ID_SPLIT_OFFSETS: f->split_offsets = read_integers(r, type, sizeof(int64_t), &f->nsplits); break;
        case ID_EQUALITY_IDS: f->equality_ids = read_integers(r, type, sizeof(int32_t), &f->nequality_ids); break;
        case ID_SORT_ORDER: f->sort_order_id = (int32_t)avro_integer_or(c, type, 0); break;
        case ID_REFERENCED_FILE: f->referenced_file = read_text(r, type); break;
        case ID_CONTENT_OFFSET: f->content_offset = avro_integer_or(c, type, 0); break;
        case ID_CONTENT_SIZE: f->content_size = avro_integer_or(c, type, 0); break;
        default: avro_skip(c, type);
        }
    }
    if (f->format && strcasecmp(f->format, "parquet") == 0) f->format = NULL;
    if ((uint64_t)content > CONTENT_EQUALITY_DELETES) avro_fail(c);
    f->content = (file_content)content;
}

static calve_status read_entry(manifest_reader *r, calve_error *err) {
    avro_cursor *c = &r->avro.record;
    manifest_entry *e = &r->entry;
    *e = (manifest_entry){.snapshot_id = r->manifest->added_snapshot_id,
                          .sequence_number = -1,
                          .file_sequence_number = -1,
                          .file = {.spec_id = r->spec->id, .rows = -1},
                          .reader = r};
    memset(r->metrics, 0, sizeof r->metrics);
    int64_t status = -1;
    const avro_type *t = avro_enter_record(c, r->avro.schema);
    for (size_t i = 0; i < t->count; i++) {
        const avro_type *type = t->members[i].type;
        switch (t->members[i].id) {
        case ID_STATUS: status = avro_integer_or(c, type, -1); break;
        case ID_SNAPSHOT_ID: e->snapshot_id = avro_integer_or(c, type, e->snapshot_id); break;
        case ID_SEQUENCE_NUMBER: e->sequence_number = avro_integer_or(c, type, -1); break;
        case ID_FILE_SEQUENCE_NUMBER: e->file_sequence_number = avro_integer_or(c, type, -1); break;
        case ID_DATA_FILE: read_file(r, type); break;
        default: avro_skip(c, type);
        }
    }
    TRY_ALLOC(!r->out_of_memory);
    TRY(avro_reader_check(&r->avro, err));
    e->status = (entry_status)status;

    /* Table spec: Sequence Number Inheritance. A version 1 manifest has the number 0 throughout. */
    if (status == ENTRY_ADDED || r->manifest->sequence_number == 0) {
        if (e->sequence_number < 0) e->sequence_number = r->manifest->sequence_number;
        if (e->file_sequence_number < 0) e->file_sequence_number = r->manifest->sequence_number;
    }
    if ((uint64_t)status >= ENTRY_STATUSES || !e->file.location || (!e->file.partition && r->spec->count) ||
        (e->sequence_number < 0 && status != ENTRY_DELETED))
        return error_set(err, CALVE_EDATA, "an entry lacks its status, path, partition or sequence number");
    if ((e->file.content != CONTENT_DATA) != r->manifest->deletes)
        return error_set(err, CALVE_EDATA, "data files and delete files are mixed");
    return CALVE_OK;
}

/* Avro marks no end, so a manifest that was cut between blocks shows only against its list. */
static calve_status check_whole(const manifest_reader *r, calve_error *err) {
    const int64_t *files = r->manifest->files;
    int128 listed = (int128)MAX(files[ENTRY_ADDED], 0) + MAX(files[ENTRY_EXISTING], 0);
    if (r->entries >= listed || (int64_t)r->bytes.size >= r->manifest->size_bytes) return CALVE_OK;
    return error_set(err, CALVE_EDATA, "the manifest is cut short after %" PRId64 " entries", r->entries);
}

calve_status manifest_next(manifest_reader *r, manifest_entry **out, calve_error *err) {
    arena_rewind(&r->arena, r->entry_start);
    *out = NULL;
    bool found = false;
    calve_status status = avro_reader_next(&r->avro, &found, err);
    if (status == CALVE_OK) status = found ? read_entry(r, err) : check_whole(r, err);
    if (status != CALVE_OK) return error_wrap(err, "%s", r->manifest->location);
    r->entries += found;
    if (found) *out = &r->entry;
    return CALVE_OK;
}

static const datatype *stats_type(const table_metadata *m, int32_t field_id) {
    static const datatype raw = {.kind = TYPE_BINARY}, path = {.kind = TYPE_STRING};
    const datatype *type = metadata_field_type(m, field_id);
    return type ? type : field_id == DELETED_PATH_FIELD_ID ? &path : &raw;
}

/* Finds or adds a column. The maps mostly list theirs in one order, so the search starts after the last find. */
static column_stats *stats_of(manifest_reader *r, int32_t field_id, size_t *next, int32_t *highest) {
    column_stats *all = (column_stats *)r->stats.data;
    size_t count = r->stats.size / sizeof *all;
    for (size_t tried = 0; field_id <= *highest && tried < count; tried++) {
        if (*next >= count) *next = 0;
        if (all[(*next)++].field_id == field_id) return &all[*next - 1];
    }
    column_stats *added = count < MAX_STATS_COLUMNS ? (column_stats *)buffer_room(&r->stats, sizeof *all) : NULL;
    if (!added) return NULL;
    r->stats.size += sizeof *all;
    *highest = MAX(*highest, field_id);
    *added =
        (column_stats){field_id, stats_type(r->metadata, field_id), -1, -1, -1, -1, {.null = true}, {.null = true}};
    return added;
}

static void set_metric(column_stats *s, int metric, avro_cursor *c, const avro_type *t, int format_version) {
    if (metric < LOWER_BOUNDS) {
        int64_t *counts[] = {&s->stored_bytes, &s->values, &s->nulls, &s->nans};
        int64_t count = avro_integer_or(c, t, -1);
        *counts[metric] = MAX(count, -1);
        return;
    }
    span bytes = avro_bytes_or_null(c, t);
    if (s->type->geometry && format_version >= 3) return; /* the corners of a box, not values */
    *(metric == LOWER_BOUNDS ? &s->lower : &s->upper) = bound_decode(s->type, bytes);
}

/* A pair that has no key or no value says nothing, which is always safe. */
static bool read_metric(manifest_reader *r, int metric, int32_t *highest) {
    avro_cursor c = r->metrics[metric].at;
    const avro_type *item = avro_enter_array(&c, r->metrics[metric].type);
    size_t next = 0;
    for (uint64_t left = 0; item && avro_next_item(&c, &left);) {
        const avro_type *pair = avro_enter_record(&c, item);
        if (pair->count != 2) break;
        int64_t field_id = avro_integer_or(&c, pair->members[0].type, -1);
        column_stats *s = (uint64_t)field_id <= INT32_MAX ? stats_of(r, (int32_t)field_id, &next, highest) : NULL;
        if (s)
            set_metric(s, metric, &c, pair->members[1].type, r->metadata->format_version);
        else
            avro_skip(&c, pair->members[1].type);
    }
    return !c.failed;
}

calve_status manifest_entry_stats(manifest_entry *entry, calve_error *err) {
    manifest_reader *r = entry->reader;
    if (!r || entry->file.stats) return CALVE_OK;
    buffer_clear(&r->stats);
    int32_t highest = -1;
    for (int metric = 0; metric < METRICS; metric++)
        if (r->metrics[metric].type && !read_metric(r, metric, &highest))
            return error_set(err, CALVE_EDATA, "%s: an entry's statistics are corrupt", r->manifest->location);
    TRY_ALLOC(!r->stats.failed);
    entry->file.stats = (column_stats *)r->stats.data;
    entry->file.nstats = r->stats.size / sizeof(column_stats);
    return CALVE_OK;
}

static calve_status find_spec(manifest_reader *r, calve_error *err) {
    int32_t id = r->manifest->spec_id;
    if (id < 0) {
        span stated = avro_reader_header(&r->avro, "partition-spec-id");
        const char *text = stated.size ? arena_copy(&r->arena, stated) : "0";
        TRY_ALLOC(text);
        id = (int32_t)strtol(text, NULL, 10);
    }
    r->spec = metadata_spec(r->metadata, id);
    if (!r->spec) return error_set(err, CALVE_EDATA, "the table has no partition spec %d", id);
    TRY_ALLOC(r->partition_types = ARENA_NEW(&r->arena, const datatype *, r->spec->count));
    for (size_t i = 0; i < r->spec->count; i++) {
        const partition_field *f = &r->spec->fields[i];
        if (f->transform.kind != TRANSFORM_VOID) r->partition_types[i] = metadata_partition_type(r->metadata, f);
    }
    return CALVE_OK;
}

static calve_status start_reading(manifest_reader *r, calve_error *err) {
    const char *location = r->manifest->location;
    if (r->manifest->key_metadata.size)
        return error_set(err, CALVE_EDATA, "%s is encrypted, and Calve does not read encrypted tables", location);
    TRY(storage_read_all(location, &r->bytes, err));
    if (avro_reader_open(&r->avro, buffer_span(&r->bytes), &r->arena, err) != CALVE_OK || find_spec(r, err) != CALVE_OK)
        return error_wrap(err, "%s", location);
    r->entry_start = arena_here(&r->arena);
    return CALVE_OK;
}

calve_status manifest_open(const table_metadata *m, const manifest_file *manifest, manifest_reader **out,
                           calve_error *err) {
    TRY_ALLOC(*out = calloc(1, sizeof **out));
    (*out)->metadata = m, (*out)->manifest = manifest;
    calve_status status = start_reading(*out, err);
    if (status != CALVE_OK) manifest_close(*out), *out = NULL;
    return status;
}

void manifest_close(manifest_reader *r) {
    if (!r) return;
    avro_reader_close(&r->avro);
    buffer_free(&r->bytes);
    buffer_free(&r->stats);
    arena_free(&r->arena);
    free(r);
}
