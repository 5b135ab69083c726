#include "table/statistics/store.h"

#include "table/layout.h"
#include "table/statistics/fields.h"

#include <xxhash.h>

#define MAGIC "CALVEST1"

typedef struct {
    uint64_t index_size, checksum;
    char magic[8];
} trailer;

static calve_status damaged(calve_error *err) { return error_set(err, CALVE_EDATA, "a file is damaged"); }

/* A file is gone when other sessions have gathered twice since this transaction began. */
static calve_status unusable(const table *t, calve_error *err) {
    if (err->code == CALVE_ENOTFOUND) err->code = CALVE_ECONFLICT;
    return error_wrap(err, "cannot read the statistics of %s.%s (if this lasts, run DBMS_STATS.DELETE_TABLE_STATS)",
                      NAME_ARGS(table_name(t)));
}

static const char *location_of(const table *t, const char *name, arena *a) {
    return arena_printf(a, "%s/" HISTORY_FOLDER "/%s", table_view(t)->location, name);
}

static calve_status open_named(const table *t, const char *name, arena *a, file **out, calve_error *err) {
    const char *location = location_of(t, name, a);
    TRY_ALLOC(location);
    return strchr(name, '/') ? damaged(err) : file_open(location, out, err);
}

static calve_status read_checked(file *f, const stored_synopsis *part, arena *a, span *out, calve_error *err) {
    uint64_t size = file_about(f)->size;
    if (part->size > size || part->offset > size - part->size) return damaged(err);
    char *bytes = arena_alloc(a, part->size);
    TRY_ALLOC(bytes);
    TRY(file_read(f, part->offset, bytes, part->size, err));
    *out = (span){bytes, part->size};
    return XXH3_64bits(bytes, part->size) == part->checksum ? CALVE_OK : damaged(err);
}

static void put_entry(buffer *out, const stored_synopsis *s) {
    const uint64_t numbers[] = {
        s->version, (uint64_t)s->schema_id, (uint64_t)s->analyzed_us, (uint64_t)s->rows, s->file, s->offset, s->size,
        s->checksum};
    put_bytes(out, span_of(s->name));
    buffer_append(out, numbers, sizeof numbers);
}

static bool take_entry(field_reader *r, size_t nfiles, arena *a, stored_synopsis *s) {
    s->name = arena_copy(a, take_bytes(r));
    s->version = (uint64_t)take_number(r), s->schema_id = take_number(r), s->analyzed_us = take_number(r);
    s->rows = take_number(r), s->file = (size_t)take_number(r), s->offset = (uint64_t)take_number(r);
    s->size = (uint64_t)take_number(r), s->checksum = (uint64_t)take_number(r);
    r->failed |= s->file >= nfiles;
    return s->name != NULL;
}

static calve_status read_index(const table *t, const char *head, arena *a, statistics_index *out, calve_error *err) {
    SCOPED(file_release) file *f = NULL;
    TRY(open_named(t, head, a, &f, err));
    trailer end;
    if (file_about(f)->size < sizeof end) return damaged(err);
    uint64_t size = file_about(f)->size - sizeof end;
    TRY(file_read(f, size, &end, sizeof end, err));
    if (memcmp(end.magic, MAGIC, sizeof end.magic) != 0) return damaged(err);
    field_reader r = {0};
    stored_synopsis part = {.offset = size - end.index_size, .size = end.index_size, .checksum = end.checksum};
    TRY(read_checked(f, &part, a, &r.rest, err));
    out->all_analyzed_us = take_number(&r);
    for (int64_t left = take_number(&r); left > 0 && !r.failed; left--)
        TRY_ALLOC(text_list_add(&out->files, a, arena_copy(a, take_bytes(&r))));
    TRY_ALLOC(take_entry(&r, out->files.count, a, &out->whole));
    while (r.rest.size && !r.failed) {
        stored_synopsis *s = ARENA_PUSH(a, out->partitions, out->count);
        TRY_ALLOC(s && take_entry(&r, out->files.count, a, s));
    }
    return r.failed ? damaged(err) : CALVE_OK;
}

calve_status statistics_read(const table *t, arena *a, statistics_index *out, calve_error *err) {
    const char *head = property_find(table_view(t)->properties, STATISTICS_PROPERTY);
    *out = (statistics_index){.whole.name = ""};
    return !head || read_index(t, head, a, out, err) == CALVE_OK ? CALVE_OK : unusable(t, err);
}

const stored_synopsis *statistics_find(const statistics_index *index, const char *name) {
    if (!index->count) return NULL;
    return bsearch(&name, index->partitions, index->count, sizeof *index->partitions, text_list_order);
}

static calve_status read_stored(const table *t, const statistics_index *index, const stored_synopsis *stored, arena *a,
                                span *out, calve_error *err) {
    SCOPED(file_release) file *f = NULL;
    calve_status status = open_named(t, index->files.items[stored->file], a, &f, err);
    return status == CALVE_OK && read_checked(f, stored, a, out, err) == CALVE_OK ? CALVE_OK : unusable(t, err);
}

calve_status statistics_load(const table *t, const statistics_index *index, const stored_synopsis *stored,
                             synopsis *into, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    span bytes = {0};
    TRY(read_stored(t, index, stored, &a, &bytes, err));
    return synopsis_merge_encoded(into, bytes) ? CALVE_OK : (damaged(err), unusable(t, err));
}

calve_status statistics_begin(table *t, statistics_index *index, arena *a, statistics_writer *out, calve_error *err) {
    *out = (statistics_writer){.table = t, .index = index};
    for (size_t i = 0; i < index->files.count; i++) TRY_ALLOC(text_list_add(&out->earlier, a, index->files.items[i]));
    text_list_sort(out->earlier);
    TRY(table_new_statistics_file(t, &out->location, err));
    TRY_ALLOC(text_list_add(&index->files, a, strrchr(out->location, '/') + 1));
    return CALVE_OK;
}

static calve_status append_bytes(statistics_writer *w, span bytes, stored_synopsis *stored, calve_error *err) {
    stored->file = w->index->files.count - 1, stored->offset = w->size, stored->size = bytes.size;
    stored->checksum = XXH3_64bits(bytes.data, bytes.size);
    w->size += bytes.size;
    return storage_write(w->location, stored->offset, bytes, err);
}

calve_status statistics_put(statistics_writer *w, const synopsis *s, stored_synopsis *stored, calve_error *err) {
    SCOPED(buffer_free) buffer bytes = {0};
    synopsis_encode(s, &bytes);
    TRY_ALLOC(!bytes.failed);
    stored->rows = s->rows;
    return append_bytes(w, buffer_span(&bytes), stored, err);
}

/* Copies the synopses of the newer, smaller files into the new one, which takes their place in the list. */
static calve_status absorb(statistics_writer *w, arena *a, calve_error *err) {
    statistics_index *index = w->index;
    size_t newest = index->files.count - 1, first = newest;
    uint64_t *live = ARENA_NEW(a, uint64_t, index->files.count);
    TRY_ALLOC(live);
    for (size_t i = 0; i < index->count; i++) live[index->partitions[i].file] += index->partitions[i].size;
    for (uint64_t total = live[newest]; first && live[first - 1] <= 2 * total;) total += live[--first];
    for (stored_synopsis *s = index->partitions; s < index->partitions + index->count; s++) {
        if (s->file >= first && s->file < newest) {
            SCOPED(arena_free) arena scratch = {0};
            span bytes = {0};
            TRY(read_stored(w->table, index, s, &scratch, &bytes, err));
            TRY(append_bytes(w, bytes, s, err));
        }
        s->file = MIN(s->file, first);
    }
    index->whole.file = first;
    index->files.items[first] = index->files.items[newest];
    index->files.count = first + 1;
    return CALVE_OK;
}

/* A file that another gathering is writing may be among those released: only one of the two can commit. */
static calve_status set_head(table *t, const char *location, text_list kept, arena *a, calve_error *err) {
    text_list names, released = {0};
    const char *folder = location_of(t, "", a);
    TRY_ALLOC(folder);
    TRY(storage_list(folder, a, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        bool is_ours =
            text_equal(strrchr(name, '.'), STATISTICS_SUFFIX) && layout_name_carries(name, table_view(t)->uuid);
        if (is_ours && !text_list_has(kept, name) && !(location && text_equal(strrchr(location, '/') + 1, name)))
            TRY_ALLOC(text_list_add(&released, a, location_of(t, name, a)));
    }
    return table_set_statistics(t, location, released.items, released.count, err);
}

calve_status statistics_finish(statistics_writer *w, arena *a, calve_error *err) {
    const statistics_index *index = w->index;
    TRY(absorb(w, a, err));
    SCOPED(buffer_free) buffer bytes = {0};
    put_number(&bytes, index->all_analyzed_us);
    put_number(&bytes, (int64_t)index->files.count);
    for (size_t i = 0; i < index->files.count; i++) put_bytes(&bytes, span_of(index->files.items[i]));
    put_entry(&bytes, &index->whole);
    for (size_t i = 0; i < index->count; i++) put_entry(&bytes, &index->partitions[i]);
    trailer end = {.index_size = bytes.size, .checksum = XXH3_64bits(bytes.data, bytes.size)};
    memcpy(end.magic, MAGIC, sizeof end.magic);
    buffer_append(&bytes, &end, sizeof end);
    TRY_ALLOC(!bytes.failed);
    TRY(storage_write(w->location, w->size, buffer_span(&bytes), err));
    return set_head(w->table, w->location, w->earlier, a, err);
}

calve_status statistics_delete(table *t, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    if (!property_find(table_view(t)->properties, STATISTICS_PROPERTY)) return CALVE_OK;
    return set_head(t, NULL, (text_list){0}, &a, err);
}
