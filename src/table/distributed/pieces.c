#include "table/distributed/pieces.h"

#include "base/random.h"
#include "table/append.h"
#include "table/load_target.h"
#include "table/placement.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

enum {
    INPUT_TIMES = 4,         /* text is about so much larger than its Parquet */
    STREAM_VALUE_BYTES = 16, /* the input that one value of a stream counts as */
    UNPACKED_TIMES = 8,      /* a merge takes as many keys at once as it can sort without spilling */
};

typedef struct {
    uint64_t key, mark;
    data_file file;
} piece;

static int by_key(const void *left, const void *right) {
    const piece *a = left, *b = right;
    return a->key != b->key ? ORDER(a->key, b->key) : strcmp(a->file.location, b->file.location);
}

calve_status pieces_open_table(outpost *o, table **out, calve_error *err) {
    table_metadata *m = ARENA_NEW(&o->arena, table_metadata, 1);
    TRY_ALLOC(m);
    *m = *table_view(o->table);
    m->location = o->folder;
    return outpost_add_table(o, m, out, err);
}

/* Gives each the key of its partition alone. */
static calve_status list_by_partition(outpost *o, const table *t, piece **out, size_t *count, calve_error *err) {
    const table_metadata *m = table_view(t);
    data_file *files;
    const placer *p;
    TRY(outpost_list_files(o, t, &files, count, err));
    TRY(placer_of_table(m, &o->arena, &p, err));
    TRY_ALLOC(*out = ARENA_NEW(&o->arena, piece, *count));
    SCOPED(buffer_free) buffer key = {0};
    for (size_t i = 0; i < *count; i++) {
        buffer_clear(&key);
        avro_put_long(&key, p ? place_file(p, m, &files[i]).part : 0);
        for (size_t k = 0; k < m->spec->count; k++)
            value_append_key(metadata_partition_type(m, &m->spec->fields[k]), &files[i].partition[k], &key);
        TRY_ALLOC(!key.failed);
        (*out)[i] = (piece){XXH3_64bits(key.data, key.size), .file = files[i]};
    }
    qsort(*out, *count, sizeof **out, by_key);
    return CALVE_OK;
}

/* The first task of the run, whose length is a power of two. Runs of any length that start together are one. */
static uint64_t run_of(size_t task, double piece_bytes, double run_bytes) {
    uint64_t length = 1;
    while (length <= task && 2 * (double)length * piece_bytes <= run_bytes) length *= 2;
    return task & ~(length - 1);
}

calve_status pieces_make(outpost *o, const table *t, uint64_t input_bytes, size_t target_file_bytes, task_result *r,
                         arena *a, calve_task_report *out, calve_error *err) {
    piece *all;
    TRY(list_by_partition(o, t, &all, &out->npieces, err));
    TRY_ALLOC(out->pieces = ARENA_NEW(a, calve_piece, out->npieces));
    uint64_t attempt = 0;
    if (o->brief.varies) random_bytes(&attempt, sizeof attempt);
    double row_bytes = o->brief.of_streams ? (double)(STREAM_VALUE_BYTES * table_view(t)->schema.count)
                                           : (double)input_bytes / (double)MAX(r->rows_read, 1);
    for (size_t first = 0, end = 0; first < out->npieces; first = end) {
        int64_t rows = 0;
        for (; end < out->npieces && all[end].key == all[first].key; end++) rows += all[end].file.rows;
        uint64_t run = run_of(r->number, (double)rows * row_bytes, (double)target_file_bytes * INPUT_TIMES);
        uint64_t key = XXH3_64bits((uint64_t[]){all[first].key, run}, 2 * sizeof key);
        uint64_t mark = XXH3_64bits((uint64_t[]){key, o->brief.round, r->number, attempt}, 4 * sizeof key) | 1;
        r->seal += mark * (uint64_t)rows;
        for (size_t i = first; i < end; i++) {
            const char *path = arena_printf(a, "%s/%016" PRIx64 "-%08zx-%016" PRIx64 "-%" PRIx64 "-%zx.parquet",
                                            o->folder, key, r->number, mark, (uint64_t)all[i].file.rows, i);
            TRY_ALLOC(path);
            if (rename(all[i].file.location, path)) return error_from_errno(err, "renaming %s", all[i].file.location);
            out->pieces[i] = (calve_piece){key, path};
        }
    }
    return CALVE_OK;
}

static calve_status read_name(const char *path, piece *out, calve_error *err) {
    enum { KEY, TASK, MARK, ROWS, PARTS };
    uint64_t parts[PARTS];
    const char *slash = strrchr(path, '/'), *at = slash ? slash + 1 : path;
    for (size_t i = 0; i < PARTS; i++) {
        char *end;
        parts[i] = strtoull(at, &end, 16);
        if (end == at || *end != '-') return error_set(err, CALVE_EUSAGE, "%s does not have a piece's name", path);
        at = end + 1;
    }
    file_info about;
    TRY(storage_stat(path, &about, err));
    *out = (piece){parts[KEY], parts[MARK], {path, .rows = (int64_t)parts[ROWS], .size_bytes = (int64_t)about.size}};
    return CALVE_OK;
}

typedef struct {
    const piece *items;
    size_t count;
    scan_table *scan;
    scan_plan *plan;
    stream *rows;
    append *into;
} merging;

static void merging_end(merging *m) {
    append_free(m->into);
    scan_close(m->rows);
    scan_plan_free(m->plan);
    scan_table_free(m->scan);
}

static calve_status walk_pieces(void *context, const file_visitor *visitor, calve_error *err) {
    const merging *m = context;
    for (size_t i = 0; i < m->count; i++)
        TRY(visitor->visit(visitor->context,
                           &(manifest_entry){ENTRY_ADDED, NO_SNAPSHOT, INT64_MAX, -1, .file = m->items[i].file}, err));
    return CALVE_OK;
}

static calve_status merge_some(outpost *o, const piece *items, size_t count, const append_options *how,
                               calve_error *err) {
    table_metadata plain = *table_view(o->table); /* the pieces come without their tuples */
    partition_spec none = {0};
    plain.spec = plain.specs = &none, plain.nspecs = 1;
    size_t *columns = columns_up_to(plain.schema.count, &o->arena);
    TRY_ALLOC(columns);
    SCOPED(merging_end) merging m = {.items = items, .count = count};
    const scan_source source = {o->brief.name.name, &plain, &table_view(o->table)->schema,
                                walk_pieces,        &m,     .progress = o->space.progress};
    TRY(scan_table_new(&source, &m.scan, err));
    TRY(scan_plan_new(m.scan, NULL, 0, &m.plan, err));
    TRY(scan_open(m.plan, columns, plain.schema.count, &o->space.budget, &m.rows, err));
    TRY(append_open(o->tx, o->table, how, &m.into, err));
    TRY(load_drain(append_load(m.into), m.rows, err));
    return append_finish(m.into, &(load_result){0}, err);
}

calve_status pieces_merge(outpost *o, const char *const *paths, size_t count, task_result *r, calve_error *err) {
    piece *all = ARENA_NEW(&o->arena, piece, count);
    TRY_ALLOC(all);
    for (size_t i = 0; i < count; i++) {
        TRY(read_name(paths[i], &all[i], err));
        r->seal += all[i].mark * (uint64_t)all[i].file.rows;
    }
    qsort(all, count, sizeof *all, by_key);
    load_target target;
    TRY(load_target_adopt(o->table, &o->brief.options, &o->arena, &target, err));
    const append_options how = {o->space.budget,
                                o->space.spill_folder,
                                o->space.progress,
                                .clustering = &target.arrangement.clustering,
                                .target_file_bytes = target.arrangement.target_file_bytes,
                                .unchecked = true};
    uint64_t bytes = 0;
    for (size_t first = 0, end = 1; end <= count; end++) {
        bytes += (uint64_t)all[end - 1].file.size_bytes;
        bool is_full = bytes > how.budget.buffer_bytes / UNPACKED_TIMES;
        if (end < count && (!is_full || all[end].key == all[end - 1].key)) continue;
        TRY(merge_some(o, all + first, end - first, &how, err));
        first = end, bytes = 0;
    }
    r->merged = true;
    return outpost_list_files(o, o->table, &r->files, &r->nfiles, err);
}
