#include "table/census.h"

#include "table/occupancy.h"

#include <stdlib.h>

typedef struct {
    const table_metadata *metadata;
    arena *arena;
    partition_census *items;
    size_t count;
} tally;

static calve_status add_file(void *context, manifest_entry *entry, calve_error *err) {
    tally *t = context;
    const data_file *f = &entry->file;
    const partition_spec *spec = metadata_spec(t->metadata, f->spec_id);
    if (!spec) return error_set(err, CALVE_EDATA, "%s belongs to a partition spec that the table lacks", f->location);
    partition_census *p = ARENA_PUSH(t->arena, t->items, t->count);
    TRY_ALLOC(p && (p->tuple = ARENA_NEW(t->arena, value, spec->count)));
    p->spec = spec;
    for (size_t i = 0; i < spec->count; i++) {
        p->tuple[i] = f->partition[i];
        TRY_ALLOC(value_keep(metadata_partition_type(t->metadata, &spec->fields[i]), &p->tuple[i], t->arena));
    }
    if (f->content == CONTENT_DATA) {
        p->rows = f->rows, p->files = 1, p->bytes = f->size_bytes;
    } else {
        p->delete_files = 1;
    }
    return CALVE_OK;
}

static int by_tuple(const void *left, const void *right, void *metadata) {
    const partition_census *a = left, *b = right;
    int order = ORDER(a->spec->id, b->spec->id);
    for (size_t i = 0; order == 0 && i < a->spec->count; i++)
        order = value_compare(metadata_partition_type(metadata, &a->spec->fields[i]), &a->tuple[i], &b->tuple[i]);
    return order;
}

calve_status census_take(const table *t, arena *a, partition_census **out, size_t *count, calve_error *err) {
    tally all = {.metadata = table_view(t), .arena = a};
    TRY(table_walk(t, &(file_visitor){.visit = add_file, .context = &all}, err));
    if (all.count) qsort_r(all.items, all.count, sizeof *all.items, by_tuple, (void *)all.metadata);
    *out = all.items;
    *count = 0;
    for (size_t i = 0; i < all.count; i++) {
        const partition_census *p = &all.items[i];
        if (*count == 0 || by_tuple(&all.items[*count - 1], p, (void *)all.metadata) != 0) {
            all.items[(*count)++] = *p;
            continue;
        }
        partition_census *sum = &all.items[*count - 1];
        sum->rows += p->rows, sum->files += p->files, sum->bytes += p->bytes, sum->delete_files += p->delete_files;
    }
    return CALVE_OK;
}

calve_status census_as_declared(const workspace *space, table *t, arena *a, partition_census **out, size_t *count,
                                calve_error *err) {
    if (!scheme_is_in(table_view(t))) return census_take(t, a, out, count, err);
    const placer *p;
    occupancy used;
    TRY(placer_of_table(table_view(t), a, &p, err));
    partition_spec *empty = ARENA_NEW(a, partition_spec, 1);
    TRY_ALLOC(empty);
    empty->id = table_view(t)->spec->id;
    TRY(occupancy_of(space, t, p, a, &used, err));
    TRY_ALLOC(*out = ARENA_NEW(a, partition_census, used.count));
    *count = 0;
    for (size_t i = 0; i < used.count; i++) {
        int32_t number = used.items[i].part;
        if (i && used.items[i - 1].part == number) continue;
        scheme_part part = {.name = "(none)"};
        if (number >= 0) TRY_ALLOC(scheme_part_at(placer_scheme(p), number, a, &part));
        occupant sum = occupancy_at(used, number, -1);
        (*out)[(*count)++] = (partition_census){
            empty, NULL, (int64_t)sum.rows, (int64_t)sum.files, (int64_t)sum.bytes, .name = part.name};
    }
    return CALVE_OK;
}

void census_print_name(const table_metadata *m, const partition_census *p, buffer *out) {
    if (p->name) buffer_text(out, p->name);
    for (size_t i = 0; i < p->spec->count; i++) {
        const partition_field *f = &p->spec->fields[i];
        buffer_printf(out, "%s%s=%s", i ? "/" : "", f->name, p->tuple[i].null ? "null" : "");
        transform_print(f->transform, metadata_field_type(m, f->source_id), &p->tuple[i], out);
    }
}
