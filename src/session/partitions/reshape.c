/* reshape.c: SPLIT and MERGE. Both keep the set of keys that the partitions cover, so the only rows that are written
 * again are those of a file that a new edge runs through. */
#include "session/partitions/alter.h"

static const sql_partition *declared_or_plain(const operation *op, size_t i, sql_partition *plain) {
    *plain = (sql_partition){.at = op->at};
    return i < op->change->into.count ? &op->change->into.items[i] : plain;
}

/* Stores the draft, and fits to it the files of the former partitions from `first` to `last`. */
static calve_status finish(operation *op, int32_t first, int32_t last, bool new_edges, calve_error *err) {
    holdings files, cut = {0};
    TRY(table_rely_on_rows(op->table, err));
    TRY(holdings_find(&op->space, op->table, &(partition_choice){op->before, first, last, EVERY_SUBPARTITION},
                      op->arena, &files, err));
    TRY(draft_store(&op->draft, op->table, err));
    const table_metadata *m = table_view(op->table);
    const placer *after = placer_new(&op->draft.scheme, op->arena);
    TRY_ALLOC(after && (cut.items = ARENA_NEW(op->arena, holding, files.count)));
    bool listed = op->draft.scheme.sublevel.method == SCHEME_LIST;
    for (const holding *h = files.items; h < files.items + files.count; h++) {
        file_place place = place_file(after, m, &h->file);
        /* Writing is also what refuses a row that has lost its subpartition. */
        if ((place.part < 0 && new_edges) || (listed && place.subpart < 0)) cut.items[cut.count++] = *h;
    }
    TRY(holdings_copy(&op->space, op->tx, op->table, cut, op->table, STRAYS_REFUSED, op->arena, NULL, err));
    return holdings_remove(op->table, cut, err);
}

/* Takes a piece's keys from what is left of the list that is being split. DEFAULT has any that no other has. */
static calve_status take_keys(const scheme_level *level, const scheme_part *piece, scheme_part *rest, sql_place at,
                              arena *a, calve_error *err) {
    if (!piece->ntuples) return sql_error(at, 14318, err, "only the last piece of a split can be the DEFAULT");
    if (!rest->ntuples) return CALVE_OK;
    for (size_t i = 0; i < piece->ntuples; i++)
        if (!part_has_key(level, rest, piece->values + i * level->count))
            return sql_error(at, 14313, err, "the value number %zu is not in %s", i + 1, rest->name);
    size_t kept = 0;
    value *left = ARENA_NEW(a, value, rest->ntuples * level->count);
    TRY_ALLOC(left);
    for (size_t i = 0; i < rest->ntuples; i++)
        if (!part_has_key(level, piece, rest->values + i * level->count))
            memcpy(left + kept++ * level->count, rest->values + i * level->count, level->count * sizeof(value));
    rest->values = left, rest->ntuples = kept;
    return kept ? CALVE_OK : sql_error(at, 14314, err, "this leaves no value for the last piece of %s", rest->name);
}

static calve_status read_piece(operation *op, part_list list, size_t index, const sql_partition *declared,
                               scheme_part *rest, scheme_part *piece, calve_error *err) {
    const scheme_level *level = list.level;
    TRY(op->change->values.count ? draft_read_values(&op->draft, level, op->change->values, piece, err)
                                 : draft_read_bound(&op->draft, level, declared, piece, err));
    if (level->method == SCHEME_LIST) return take_keys(level, piece, rest, declared->at, op->arena, err);
    if (scheme_compare(level, piece->values, rest->values) < 0 &&
        (!index || scheme_compare(level, list.parts->items[index - 1].values, piece->values) < 0))
        return CALVE_OK;
    return sql_error(declared->at, 14080, err, "%s cannot be split there: the bound is not inside it", rest->name);
}

/* Each piece has the partition's own LIST subpartitions, under new names. */
static void inherit_subpartitions(operation *op, scheme_part *whole) {
    if (op->draft.scheme.sublevel.method != SCHEME_LIST) whole->subparts.count = 0;
    for (size_t i = 0; i < whole->subparts.count; i++) whole->subparts.items[i].name = NULL;
}

calve_status operation_split(operation *op, calve_error *err) {
    const sql_partition_change *c = op->change;
    size_t index, pieces = c->into.count ? c->into.count : 2;
    if (pieces < 2 || (c->values.count && pieces > 2))
        return sql_error(op->at, 14046, err, "a split gives %s two partitions",
                         c->values.count ? "exactly" : "at least");
    for (size_t i = c->values.count ? 0 : pieces - 1; i < c->into.count; i++)
        if (c->into.items[i].bound)
            return sql_error(c->into.items[i].at, 14020, err,
                             "this piece's values follow from the split; leave them out");
    part_list list;
    TRY(operation_locate(op, op->targets, &list, &index, err));
    scheme_part rest = list.parts->items[index];
    inherit_subpartitions(op, &rest);
    draft_remove(list, index);
    for (size_t i = 0; i < pieces; i++) {
        sql_partition plain;
        const sql_partition *declared = declared_or_plain(op, i, &plain);
        scheme_part piece = rest;
        if (i + 1 < pieces) TRY(read_piece(op, list, index + i, declared, &rest, &piece, err));
        TRY(draft_insert_declared(&op->draft, list, index + i, declared, piece, err));
    }
    int32_t number = op->targets->first;
    return finish(op, number, number, op->targets->subpart == EVERY_SUBPARTITION, err);
}

static calve_status add_keys(operation *op, const scheme_level *level, const scheme_part *from, scheme_part *to,
                             calve_error *err) {
    value *all = ARENA_NEW(op->arena, value, (to->ntuples + from->ntuples) * level->count);
    TRY_ALLOC(all);
    for (size_t i = 0; i < from->ntuples * level->count; i++) all[i] = from->values[i];
    for (size_t i = 0; i < to->ntuples * level->count; i++) all[from->ntuples * level->count + i] = to->values[i];
    to->values = all;
    to->ntuples = from->ntuples && to->ntuples ? from->ntuples + to->ntuples : 0;
    return CALVE_OK;
}

static size_t index_of(const partition_choice *target) {
    return (size_t)(target->subpart == EVERY_SUBPARTITION ? target->first : target->subpart);
}

calve_status operation_merge(operation *op, calve_error *err) {
    const sql_partition_change *c = op->change;
    const partition_choice *lowest = op->targets, *highest = &op->targets[c->targets.count - 1];
    bool whole = lowest->subpart == EVERY_SUBPARTITION;
    if (c->targets.count < 2) return sql_error(op->at, 14273, err, "a merge needs at least two partitions");
    if (!whole && lowest->first != highest->first)
        return sql_error(op->at, 14624, err, "only subpartitions of one partition can be merged");
    sql_partition plain;
    const sql_partition *declared = declared_or_plain(op, 0, &plain);
    if (declared->bound) return sql_error(declared->at, 14020, err, "the values follow from the merge; leave them out");
    part_list list;
    size_t last;
    TRY(operation_locate(op, highest, &list, &last, err));
    size_t count = c->through ? last - index_of(lowest) + 1 : c->targets.count;
    bool range = list.level->method == SCHEME_RANGE;
    if (range && count != last - index_of(lowest) + 1)
        return sql_error(op->at, 14274, err, "the partitions of a merge must follow each other");
    scheme_part merged = {.values = list.parts->items[last].values, .ntuples = list.parts->items[last].ntuples};
    draft_remove(list, last);
    for (size_t i = count - 1; i-- > 0;) {
        size_t index = c->through ? index_of(lowest) + i : index_of(&op->targets[i]);
        if (!range) TRY(add_keys(op, list.level, &list.parts->items[index], &merged, err));
        draft_remove(list, index);
    }
    TRY(draft_insert_declared(&op->draft, list, last - (count - 1), declared, merged, err));
    return finish(op, lowest->first, highest->first, false, err);
}
