/* Which delete files apply to which data files. Those that name one file go straight to it. The others are sorted into
 * groups, so that a data file holds only the place in each group from which they are new enough. */
#include "scan/state.h"

#include <stdlib.h>

enum { EVERY_SPEC = -1 };

static int partition_order(const table_metadata *m, const data_file *a, const data_file *b) {
    if (a->spec_id != b->spec_id || a->spec_id == EVERY_SPEC) return ORDER(a->spec_id, b->spec_id);
    const partition_spec *spec = metadata_spec(m, a->spec_id);
    int order = 0;
    for (size_t i = 0; i < spec->count && !order; i++)
        if (!a->partition[i].null || !b->partition[i].null)
            order = value_compare(metadata_partition_type(m, &spec->fields[i]), &a->partition[i], &b->partition[i]);
    return order;
}

/* Files that name one data file come last. */
static int group_order(const table_metadata *m, const data_file *a, const data_file *b) {
    if (a->referenced_file || b->referenced_file) return ORDER(!!a->referenced_file, !!b->referenced_file);
    return a->content != b->content ? ORDER(a->content, b->content) : partition_order(m, a, b);
}

static int delete_order(const void *first, const void *second, void *metadata) {
    const delete_file *a = first, *b = second;
    int order = group_order(metadata, &a->file, &b->file);
    return order ? order : ORDER(a->sequence_number, b->sequence_number);
}

/* The first that is past the group, or in it with a sequence number above `newest_spared`. */
static size_t search(const table_metadata *m, delete_run all, const data_file *group, int64_t newest_spared) {
    size_t first = 0;
    for (size_t end = all.count; first < end;) {
        size_t middle = first + (end - first) / 2;
        int order = group_order(m, &all.items[middle].file, group);
        if (order < 0 || (order == 0 && all.items[middle].sequence_number <= newest_spared))
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static delete_run find_run(const table_metadata *m, delete_run all, const table_file *f, run_kind kind) {
    data_file group = {.content = kind == RUN_POSITIONS ? CONTENT_POSITION_DELETES : CONTENT_EQUALITY_DELETES,
                       .spec_id = kind == RUN_GLOBAL_EQUALITY ? EVERY_SPEC : f->file.spec_id,
                       .partition = f->file.partition};
    size_t first = search(m, all, &group, f->sequence_number - (kind == RUN_POSITIONS));
    return (delete_run){all.items + first, search(m, all, &group, INT64_MAX) - first};
}

/* Equality deletes without a partition apply to the whole table. */
static calve_status place_equality(const table_metadata *m, data_file *f, calve_error *err) {
    const partition_spec *spec = metadata_spec(m, f->spec_id);
    bool partitioned = false;
    for (const partition_field *pf = spec->fields; pf < spec->fields + spec->count; pf++) {
        if (pf->transform.kind == TRANSFORM_VOID) continue;
        if (!metadata_partition_type(m, pf))
            return error_set(err, CALVE_EDATA,
                             "%s deletes rows within a partition of %s, whose transform Calve does not know",
                             f->location, pf->name);
        partitioned = true;
    }
    if (!partitioned) f->spec_id = EVERY_SPEC;
    f->referenced_file = NULL;
    return CALVE_OK;
}

static bool has_vector(const table_file *f) { return f->nown && is_deletion_vector(&f->own[0]->file); }

/* A deletion vector holds all the position deletes of its file. */
static bool give_own(scan_table *t, const delete_file *d) {
    size_t number = location_set_find(&t->locations, d->file.referenced_file);
    table_file *f = number < t->nfiles ? t->files[number] : NULL;
    if (!f || f->settled || d->sequence_number < f->sequence_number) return true;
    if (has_vector(f) != is_deletion_vector(&d->file)) {
        if (has_vector(f)) return true;
        f->own = NULL, f->nown = 0;
    }
    const delete_file **slot = ARENA_PUSH(&t->arena, f->own, f->nown);
    if (slot) *slot = d;
    return slot;
}

calve_status deletes_assign(scan_table *t, delete_file *found, size_t count, calve_error *err) {
    const table_metadata *m = t->source.metadata;
    for (size_t i = 0; i < count; i++)
        if (found[i].file.content == CONTENT_EQUALITY_DELETES) TRY(place_equality(m, &found[i].file, err));
    if (count) qsort_r(found, count, sizeof *found, delete_order, (void *)m);
    for (size_t i = 0; i < count; i++) {
        delete_file *d = &found[i];
        d->number = t->ndeletes++;
        d->group = i && group_order(m, &d[-1].file, &d->file) == 0 ? d[-1].group : d->number;
        if (d->file.referenced_file) TRY_ALLOC(give_own(t, d));
    }
    for (size_t i = 0; i < t->nfiles; i++) {
        table_file *f = t->files[i];
        if (f->settled) continue;
        f->settled = true;
        f->about.has_deletes = f->nown;
        for (run_kind kind = has_vector(f) ? RUN_EQUALITY : RUN_POSITIONS; count && kind < RUN_KINDS; kind++) {
            f->runs[kind] = find_run(m, (delete_run){found, count}, f, kind);
            f->about.has_deletes |= f->runs[kind].count > 0;
        }
    }
    return CALVE_OK;
}
