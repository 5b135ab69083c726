#include "iceberg/manifest_write.h"

#include "iceberg/bound.h"
#include "iceberg/json.h"
#include "storage/storage.h"

#include <math.h>

#define DEFAULT_TARGET_BYTES ((int64_t)(8 * MIB))

typedef struct {
    value value;
    buffer bytes; /* those of a string or a binary */
} extreme;

/* What the manifest under way holds in one partition field. */
typedef struct partition_range {
    const datatype *type;
    uint32_t decimal_bytes;
    bool has_null, has_nan;
    extreme lower, upper;
} partition_range;

bool manifest_can_write(const table_metadata *m, int32_t spec_id) {
    const partition_spec *spec = metadata_spec(m, spec_id);
    for (size_t i = 0; spec && i < spec->count; i++)
        if (!metadata_partition_type(m, &spec->fields[i])) return false;
    return spec != NULL;
}

static calve_status start_ranges(manifest_writer *w, const partition_spec *spec, calve_error *err) {
    if (!w->ranges) TRY_ALLOC(w->ranges = ARENA_NEW(w->arena, partition_range, spec->count));
    w->nranges = spec->count;
    for (size_t i = 0; i < spec->count; i++) {
        partition_range *range = &w->ranges[i];
        range->type = metadata_partition_type(w->metadata, &spec->fields[i]);
        range->decimal_bytes = decimal_fixed_bytes(range->type->precision);
        range->has_null = range->has_nan = false;
        range->lower.value.null = range->upper.value.null = true;
    }
    return CALVE_OK;
}

static calve_status start_manifest(manifest_writer *w, calve_error *err) {
    const table_metadata *m = w->metadata;
    if (!manifest_can_write(m, w->spec_id))
        return error_set(err, CALVE_EUSAGE, "Calve cannot write manifests for the table's partition spec %d",
                         w->spec_id);
    const partition_spec *spec = metadata_spec(m, w->spec_id);
    TRY(start_ranges(w, spec, err));
    SCOPED(arena_free) arena a = {0};
    json_auto_t *spec_json = spec_fields_to_json(spec);
    const avro_header_entry header[] = {
        {"schema", json_text_in(m->state->schema_json, &a)},
        {"schema-id", arena_printf(&a, "%d", m->schema_id)},
        {"partition-spec", json_text_in(spec_json, &a)},
        {"partition-spec-id", arena_printf(&a, "%d", spec->id)},
        {"format-version", "2"},
        {"content", w->deletes ? "deletes" : "data"},
    };
    avro_writer_start(&w->avro, manifest_avro_schema(m, spec, &a), header, COUNT_OF(header));
    w->row = (manifest_file){.spec_id = spec->id,
                             .deletes = w->deletes,
                             .sequence_number = INHERITED,
                             .min_sequence_number = INHERITED,
                             .added_snapshot_id = w->snapshot_id};
    w->target_bytes = property_integer(m->properties, "commit.manifest.target-size-bytes", DEFAULT_TARGET_BYTES);
    w->started = true;
    return CALVE_OK;
}

static void set_extreme(extreme *e, const datatype *t, const value *v) {
    e->value = *v;
    if (value_member_of(t) != VALUE_BYTES) return;
    e->bytes.size = 0;
    buffer_append(&e->bytes, v->bytes.data, v->bytes.size);
    e->value.bytes = buffer_span(&e->bytes);
}

static void widen_range(partition_range *range, const value *v) {
    const datatype *t = range->type;
    if (v->null) {
        range->has_null = true;
    } else if (value_member_of(t) == VALUE_REAL && isnan(v->real)) {
        range->has_nan = true;
    } else {
        if (range->lower.value.null || value_compare(t, v, &range->lower.value) < 0) set_extreme(&range->lower, t, v);
        if (range->upper.value.null || value_compare(t, v, &range->upper.value) > 0) set_extreme(&range->upper, t, v);
    }
}

/* False if the value does not fit its fixed size, as when truncation takes a decimal past its precision. */
static bool put_partition_value(buffer *out, const partition_range *range, const value *v) {
    if (!avro_put_present(out, !v->null)) return true;
    const datatype *t = range->type;
    char scratch[16];
    span bytes = bound_encode(t, v, scratch);
    if (value_member_of(t) == VALUE_INTEGER && t->kind != TYPE_BOOL) {
        avro_put_long(out, v->integer);
    } else if (type_is_bytes(t)) {
        avro_put_bytes(out, bytes);
    } else {
        size_t size = t->kind == TYPE_DECIMAL ? range->decimal_bytes : type_width(t);
        if (t->kind == TYPE_DECIMAL ? bytes.size > size : bytes.size != size) return false;
        for (size_t i = bytes.size; i < size; i++) buffer_byte(out, v->wide < 0 ? 0xff : 0);
        buffer_append(out, bytes.data, bytes.size);
    }
    return true;
}

static int64_t count_at(const column_stats *s, size_t offset) { return *(const int64_t *)((const char *)s + offset); }
static const value *bound_at(const column_stats *s, size_t offset) { return (const value *)((const char *)s + offset); }

/* These two write the map of one member of column_stats, leaving out what is unknown. */

static void put_counts(buffer *out, const data_file *f, size_t offset) {
    size_t known = 0;
    for (size_t i = 0; i < f->nstats; i++) known += count_at(&f->stats[i], offset) >= 0;
    if (!avro_put_present(out, known)) return;
    avro_put_start(out, known);
    for (size_t i = 0; i < f->nstats; i++) {
        if (count_at(&f->stats[i], offset) < 0) continue;
        avro_put_long(out, f->stats[i].field_id);
        avro_put_long(out, count_at(&f->stats[i], offset));
    }
    avro_put_end(out);
}

static void put_bounds(buffer *out, const data_file *f, size_t offset) {
    size_t known = 0;
    for (size_t i = 0; i < f->nstats; i++) known += !bound_at(&f->stats[i], offset)->null;
    if (!avro_put_present(out, known)) return;
    avro_put_start(out, known);
    for (size_t i = 0; i < f->nstats; i++) {
        const value *bound = bound_at(&f->stats[i], offset);
        if (bound->null) continue;
        char scratch[16];
        avro_put_long(out, f->stats[i].field_id);
        avro_put_bytes(out, bound_encode(f->stats[i].type, bound, scratch));
    }
    avro_put_end(out);
}

static void put_details(buffer *out, const data_file *f) {
    put_counts(out, f, offsetof(column_stats, stored_bytes));
    put_counts(out, f, offsetof(column_stats, values));
    put_counts(out, f, offsetof(column_stats, nulls));
    put_counts(out, f, offsetof(column_stats, nans));
    put_bounds(out, f, offsetof(column_stats, lower));
    put_bounds(out, f, offsetof(column_stats, upper));
    avro_put_optional_bytes(out, f->key_metadata);
    if (avro_put_present(out, f->nsplits)) {
        avro_put_start(out, f->nsplits);
        for (size_t i = 0; i < f->nsplits; i++) avro_put_long(out, f->split_offsets[i]);
        avro_put_end(out);
    }
    if (avro_put_present(out, f->nequality_ids)) {
        avro_put_start(out, f->nequality_ids);
        for (size_t i = 0; i < f->nequality_ids; i++) avro_put_long(out, f->equality_ids[i]);
        avro_put_end(out);
    }
    if (avro_put_present(out, f->sort_order_id)) avro_put_long(out, f->sort_order_id);
    if (avro_put_present(out, f->referenced_file)) avro_put_bytes(out, span_of(f->referenced_file));
}

static void put_sequence_number(buffer *out, int64_t number) {
    if (avro_put_present(out, number != INHERITED && number >= 0)) avro_put_long(out, number);
}

calve_status manifest_writer_add(manifest_writer *w, const manifest_entry *e, calve_error *err) {
    if (!w->started) TRY(start_manifest(w, err));
    const data_file *f = &e->file;
    buffer *out = &w->avro.record;
    avro_put_long(out, e->status);
    if (avro_put_present(out, e->snapshot_id != NO_SNAPSHOT)) avro_put_long(out, e->snapshot_id);
    put_sequence_number(out, e->sequence_number);
    put_sequence_number(out, e->file_sequence_number);
    avro_put_long(out, f->content);
    avro_put_bytes(out, span_of(f->location));
    avro_put_bytes(out, span_of(f->format ? f->format : "PARQUET"));
    for (size_t i = 0; i < w->nranges; i++) {
        if (!put_partition_value(out, &w->ranges[i], &f->partition[i]))
            return error_set(err, CALVE_EDATA, "a value of the partition field %s does not fit its type",
                             error_quote(span_of(metadata_spec(w->metadata, w->spec_id)->fields[i].name)).text);
        widen_range(&w->ranges[i], &f->partition[i]);
    }
    avro_put_long(out, f->rows);
    avro_put_long(out, f->size_bytes);
    put_details(out, f);
    avro_writer_end_record(&w->avro);

    w->row.files[e->status]++;
    w->row.rows[e->status] = count_sum(w->row.rows[e->status], f->rows);
    if (e->status != ENTRY_DELETED) w->row.min_sequence_number = MIN(w->row.min_sequence_number, e->sequence_number);
    bool block_ended = out->size == 0, large = block_ended && (int64_t)w->avro.file.size >= w->target_bytes;
    int64_t entries = w->row.files[ENTRY_ADDED] + w->row.files[ENTRY_EXISTING] + w->row.files[ENTRY_DELETED];
    return large || entries == MANIFEST_MOST_ENTRIES ? manifest_writer_finish(w, err) : CALVE_OK;
}

static bool keep_extreme(const extreme *e, const datatype *t, arena *a, span *out) {
    if (e->value.null) return true;
    char scratch[16];
    *out = bound_encode(t, &e->value, scratch);
    return !e->bytes.failed && (out->data = arena_copy(a, *out));
}

calve_status manifest_writer_finish(manifest_writer *w, calve_error *err) {
    if (!w->started) return CALVE_OK;
    w->started = false;
    manifest_file *row = ARENA_PUSH(w->arena, w->list->items, w->list->count);
    TRY_ALLOC(row);
    *row = w->row;
    row->nsummaries = w->nranges;
    TRY_ALLOC(row->summaries = ARENA_NEW(w->arena, partition_summary, w->nranges));
    for (size_t i = 0; i < w->nranges; i++) {
        const partition_range *range = &w->ranges[i];
        partition_summary *s = &row->summaries[i];
        s->has_null = range->has_null, s->has_nan = range->has_nan;
        TRY_ALLOC(keep_extreme(&range->lower, range->type, w->arena, &s->lower) &&
                  keep_extreme(&range->upper, range->type, w->arena, &s->upper));
    }
    span bytes;
    TRY(avro_writer_finish(&w->avro, &bytes, err));
    row->size_bytes = (int64_t)bytes.size;
    TRY(w->locations.next(w->locations.context, &row->location, err));
    return storage_write(row->location, 0, bytes, err);
}

void manifest_writer_free(manifest_writer *w) {
    for (size_t i = 0; i < w->nranges; i++)
        buffer_free(&w->ranges[i].lower.bytes), buffer_free(&w->ranges[i].upper.bytes);
    avro_writer_free(&w->avro);
}
