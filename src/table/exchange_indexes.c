#include "table/exchange_indexes.h"

enum { ORA_INDEX_MISMATCH = 14098 };

typedef struct {
    table *table;
    index_list indexes;
} side;

static calve_status side_read(table *t, arena *a, side *out, calve_error *err) {
    out->table = t;
    return indexes_read(table_view(t), a, &out->indexes, err);
}

/* The two tables have the same columns in the same positions. */
static index_definition *find_match(const side *from, const index_definition *d, const side *to) {
    const schema *ours = &table_view(from->table)->schema, *theirs = &table_view(to->table)->schema;
    for (size_t n = 0; n < to->indexes.count; n++) {
        index_definition *other = &to->indexes.items[n];
        bool same = d->kind == other->kind && d->count == other->count && d->unique == other->unique &&
                    d->descending == other->descending && d->layer == other->layer;
        for (size_t i = 0; same && i < d->count; i++)
            same = schema_find_id(ours, d->ids[i]) == schema_find_id(theirs, other->ids[i]);
        if (same) return other;
    }
    return NULL;
}

static calve_status check_matches(const side *from, bool only_local, const side *to, calve_error *err) {
    for (size_t i = 0; i < from->indexes.count; i++) {
        const index_definition *d = &from->indexes.items[i];
        if ((only_local && !d->local) || find_match(from, d, to)) continue;
        return error_numbered(
            err, CALVE_EUSAGE, ORA_INDEX_MISMATCH,
            "%s.%s has no index that matches %s of %s.%s in its kind, columns, uniqueness and layer_gtype; "
            "create one, or exchange EXCLUDING INDEXES",
            NAME_ARGS(table_name(to->table)), d->name, NAME_ARGS(table_name(from->table)));
    }
    return CALVE_OK;
}

static calve_status set_whole(table *t, index_definition *d, bool usable, calve_error *err) {
    if (d->usable == usable && !d->nunusable) return CALVE_OK;
    d->usable = usable, d->nunusable = 0;
    return index_store(t, d, err);
}

static calve_status set_part(table *t, index_definition *d, const char *name, bool usable, arena *a, calve_error *err) {
    if (!d->usable || index_part_is_usable(d, name) == usable) return CALVE_OK;
    TRY_ALLOC(index_set_part_usable(d, name, usable, a));
    return index_store(t, d, err);
}

calve_status exchange_index_states(table *target, const partition_choice *choice, table *staging, bool including,
                                   arena *a, calve_error *err) {
    side ours, theirs;
    scheme_part part;
    TRY(side_read(target, a, &ours, err));
    TRY(side_read(staging, a, &theirs, err));
    TRY_ALLOC(scheme_part_at(placer_scheme(choice->placer), choice->first, a, &part));
    if (including) {
        TRY(check_matches(&ours, true, &theirs, err));
        TRY(check_matches(&theirs, false, &ours, err));
    }
    for (size_t i = 0; i < ours.indexes.count; i++) {
        index_definition *d = &ours.indexes.items[i], *match = including ? find_match(&ours, d, &theirs) : NULL;
        bool leaving = index_part_is_usable(d, part.name), arriving = match && match->usable && !match->nunusable;
        if (!d->local) continue;
        TRY(set_part(target, d, part.name, arriving && (leaving || choice->subpart == EVERY_SUBPARTITION), a, err));
        if (match) TRY(set_whole(staging, match, leaving, err));
    }
    for (size_t i = 0; !including && i < theirs.indexes.count; i++)
        TRY(set_whole(staging, &theirs.indexes.items[i], false, err));
    return CALVE_OK;
}

calve_status exchange_sidecars(const workspace *space, table *giver, const char *const *before, table *receiver,
                               const data_file *moved, size_t count, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    side from, to;
    TRY(side_read(giver, &a, &from, err));
    TRY(side_read(receiver, &a, &to, err));
    const char **inherited = ARENA_NEW(&a, const char *, count);
    TRY_ALLOC(inherited);
    for (size_t i = 0; i < to.indexes.count; i++) {
        const index_definition *match = find_match(&to, &to.indexes.items[i], &from);
        for (size_t f = 0; match && f < count; f++)
            TRY_ALLOC(inherited[f] = index_sidecar_location(table_view(giver), match, before[f], &a));
        TRY(index_build_or_link(space, receiver, &to.indexes.items[i], moved, match ? inherited : NULL, count, err));
    }
    return CALVE_OK;
}
