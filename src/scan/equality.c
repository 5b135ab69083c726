#include "scan/equality.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

typedef struct deleted_key {
    int64_t sequence_number;
    uint64_t hash;
    size_t size;
    char bytes[];
} deleted_key;

typedef struct {
    delete_context *cx;
    key_sets *sets;
    key_set *set;
    int64_t sequence_number;
} key_loader;

static bool make_key(const key_set *set, const column *keys, size_t row, buffer *out) {
    buffer_clear(out);
    for (size_t i = 0; i < set->fields.count; i++) {
        value v = column_value(&keys[i], row);
        value_append_key(keys[i].type, &v, out);
    }
    return !out->failed;
}

/* The key's slot, or the free one where it belongs. */
static deleted_key **find_slot(const key_set *set, span key, uint64_t hash) {
    for (uint64_t at = hash;; at++) {
        deleted_key **slot = &set->slots[at & (set->nslots - 1)], *found = *slot;
        if (!found || (found->hash == hash && span_equal((span){found->bytes, found->size}, key))) return slot;
    }
}

static calve_status grow(delete_context *cx, key_set *set, calve_error *err) {
    key_set larger = *set;
    larger.nslots = MAX(16, 2 * set->nslots);
    TRY(delete_reserve(cx, (larger.nslots - set->nslots) * sizeof *set->slots, err));
    TRY_ALLOC(larger.slots = calloc(larger.nslots, sizeof *set->slots));
    for (size_t i = 0; i < set->nslots; i++) {
        deleted_key *key = set->slots[i];
        if (key) *find_slot(&larger, (span){key->bytes, key->size}, key->hash) = key;
    }
    free(set->slots);
    *set = larger;
    return CALVE_OK;
}

static calve_status add_key(const key_loader *l, span key, calve_error *err) {
    if (2 * l->set->count >= l->set->nslots) TRY(grow(l->cx, l->set, err));
    uint64_t hash = XXH3_64bits(key.data, key.size);
    deleted_key **slot = find_slot(l->set, key, hash);
    if (!*slot) {
        size_t bytes = (sizeof **slot + key.size + 15) / 16 * 16;
        TRY(delete_reserve(l->cx, bytes, err));
        TRY_ALLOC(*slot = arena_alloc(&l->sets->arena, bytes));
        **slot = (deleted_key){.hash = hash, .size = key.size};
        memcpy((*slot)->bytes, key.data, key.size);
        l->set->count++;
    }
    (*slot)->sequence_number = MAX((*slot)->sequence_number, l->sequence_number);
    l->set->newest = MAX(l->set->newest, l->sequence_number);
    return CALVE_OK;
}

static calve_status add_batch(void *context, const batch *b, calve_error *err) {
    const key_loader *l = context;
    SCOPED(buffer_free) buffer key = {0};
    for (size_t row = 0; row < b->rows; row++) {
        TRY_ALLOC(make_key(l->set, b->columns, row, &key));
        TRY(add_key(l, buffer_span(&key), err));
    }
    return CALVE_OK;
}

static bool belongs(const key_set *set, const delete_file *d) {
    bool same = set->group == d->group && set->fields.count == d->file.nequality_ids;
    for (size_t i = 0; same && i < set->fields.count; i++) same = set->fields.fields[i].id == d->file.equality_ids[i];
    return same;
}

/* A column may have been dropped since, so it is known only by its id. */
static calve_status new_set(key_loader *l, const delete_file *d, calve_error *err) {
    arena *a = &l->sets->arena;
    if (!d->file.nequality_ids)
        return error_set(err, CALVE_EDATA, "the delete file %s names no columns to compare", d->file.location);
    schema fields = {ARENA_NEW(a, field, d->file.nequality_ids), d->file.nequality_ids};
    TRY_ALLOC(fields.fields);
    for (size_t i = 0; i < fields.count; i++) {
        int32_t id = d->file.equality_ids[i];
        const datatype *type = metadata_field_type(l->cx->table->source.metadata, id);
        if (!type)
            return error_set(err, CALVE_EDATA, "the delete file %s compares field %d, which is no primitive column",
                             d->file.location, id);
        fields.fields[i] = (field){.name = arena_printf(a, "with id %d", id), .id = id, .type = *type};
        TRY_ALLOC(fields.fields[i].name);
    }
    TRY_ALLOC(l->set = ARENA_PUSH(a, l->sets->sets, l->sets->count));
    *l->set = (key_set){.group = d->group, .fields = fields, .newest = -1};
    return CALVE_OK;
}

static calve_status read_file(void *context, const delete_file *d, calve_error *err) {
    key_loader *l = context;
    l->set = NULL, l->sequence_number = d->sequence_number;
    for (size_t i = l->sets->count; i-- && !l->set;)
        if (belongs(&l->sets->sets[i], d)) l->set = &l->sets->sets[i];
    if (!l->set) TRY(new_set(l, d, err));
    return delete_rows_read(l->cx, d, &l->set->fields, add_batch, l, err);
}

calve_status equality_read(delete_context *cx, const plan *p, key_sets *out, calve_error *err) {
    key_loader loader = {.cx = cx, .sets = out};
    TRY(delete_runs_visit(p, RUN_EQUALITY, read_file, &loader, err));
    return delete_runs_visit(p, RUN_GLOBAL_EQUALITY, read_file, &loader, err);
}

void equality_free(key_sets *sets) {
    for (size_t i = 0; i < sets->count; i++) free(sets->sets[i].slots);
    arena_free(&sets->arena);
}

static bool is_of_run(const key_set *set, delete_run run) { return run.count && run.items->group == set->group; }

bool equality_applies(const key_set *set, const table_file *f) {
    return set->newest > f->sequence_number &&
           (is_of_run(set, f->runs[RUN_EQUALITY]) || is_of_run(set, f->runs[RUN_GLOBAL_EQUALITY]));
}

bool equality_sift(const key_set *set, const table_file *f, const column *keys, uint32_t *rows, size_t *count) {
    SCOPED(buffer_free) buffer key = {0};
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        if (!make_key(set, keys, rows[i], &key)) return false;
        const deleted_key *found = *find_slot(set, buffer_span(&key), XXH3_64bits(key.data, key.size));
        if (!found || found->sequence_number <= f->sequence_number) rows[kept++] = rows[i];
    }
    *count = kept;
    return true;
}
