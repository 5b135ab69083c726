/* alter.c: the partition operations of ALTER TABLE, but for those that have files of their own. */
#include "session/partitions/alter.h"

#include "session/indexes/indexes.h"
#include "session/partitions/partitions.h"
#include "session/stored_rows.h"
#include "table/occupancy.h"

calve_status operation_locate(operation *op, const partition_choice *target, part_list *list, size_t *index,
                              calve_error *err) {
    TRY(draft_list_intervals(&op->draft, target->last, err));
    bool whole = target->subpart == EVERY_SUBPARTITION;
    *list = draft_partitions(&op->draft);
    *index = (size_t)(whole ? target->first : target->subpart);
    return whole ? CALVE_OK : draft_subpartitions(&op->draft, target->first, list, err);
}

static calve_status add(operation *op, calve_error *err) {
    draft *d = &op->draft;
    part_list list = draft_partitions(d);
    if (op->change->targets.count) {
        if (!d->scheme.sublevel.method) return sql_error(op->at, 14253, err, "the table has no subpartitions");
        if (d->scheme.sublevel.method == SCHEME_HASH)
            return sql_error(op->at, 3001, err, "every partition must have the same number of HASH subpartitions");
        TRY(draft_list_intervals(d, op->targets->last, err));
        TRY(draft_subpartitions(d, op->targets->first, &list, err));
    }
    TRY(draft_add(d, list, op->change->into, err));
    TRY(draft_store(d, op->table, err));
    return list.level->method == SCHEME_HASH ? rewrite_table(op->session, op->table, &d->columns, err) : CALVE_OK;
}

static calve_status truncate_targets(operation *op, calve_error *err) {
    TRY(table_rely_on_rows(op->table, err));
    for (size_t i = 0; i < op->change->targets.count; i++) {
        holdings files;
        TRY(holdings_isolate(&op->space, op->tx, op->table, &op->targets[i], op->arena, &files, err));
        TRY(holdings_remove(op->table, files, err));
    }
    return CALVE_OK;
}

/* The lowest and the highest of the interval's partitions that hold rows, or -1. */
static calve_status find_used_intervals(operation *op, int32_t *lowest, int32_t *highest, calve_error *err) {
    *lowest = *highest = -1;
    const scheme *s = placer_scheme(op->before);
    if (!s->interval) return CALVE_OK;
    occupancy used;
    TRY(table_rely_on_rows(op->table, err));
    TRY(occupancy_of(&op->space, op->table, op->before, op->arena, &used, err));
    for (const occupant *o = used.items; o < used.items + used.count; o++) {
        if (o->part < (int32_t)s->parts.count) continue;
        if (*lowest < 0) *lowest = o->part;
        *highest = o->part;
    }
    return CALVE_OK;
}

/* An interval starts at the last listed bound, so that can go only if a later one takes its place. */
static calve_status move_interval_start(operation *op, calve_error *err) {
    int32_t lowest, highest;
    TRY(find_used_intervals(op, &lowest, &highest, err));
    if (lowest >= 0) return draft_list_intervals(&op->draft, lowest, err);
    return sql_error(op->at, 14758, err, "the INTERVAL starts at this partition; TRUNCATE it instead");
}

static calve_status drop_one(operation *op, const partition_choice *target, calve_error *err) {
    bool whole = target->subpart == EVERY_SUBPARTITION;
    const scheme *before = placer_scheme(op->before);
    /* An interval's partition is there while it has rows. */
    if (whole && (size_t)target->first >= before->parts.count) return CALVE_OK;
    if (whole && before->interval && (size_t)target->first == before->parts.count - 1)
        TRY(move_interval_start(op, err));
    part_list list;
    size_t index;
    TRY(operation_locate(op, target, &list, &index, err));
    if (list.parts->count == 1)
        return sql_error(op->at, whole ? 14083 : 14629, err, "%s is the only one left, and cannot be dropped",
                         list.parts->items->name);
    draft_remove(list, index);
    return CALVE_OK;
}

static calve_status drop(operation *op, calve_error *err) {
    TRY(truncate_targets(op, err));
    for (size_t i = op->change->targets.count; i-- > 0;) TRY(drop_one(op, &op->targets[i], err));
    return draft_store(&op->draft, op->table, err);
}

static calve_status rename_target(operation *op, calve_error *err) {
    const sql_name *to = &op->change->new_name;
    part_list list;
    size_t index;
    TRY(operation_locate(op, op->targets, &list, &index, err));
    /* Subpartitions keep the names that they had from their partition's. */
    TRY(draft_subpartitions(&op->draft, op->targets->first, &(part_list){0}, err));
    if (draft_check_name(&op->draft, list, to->text, to->at, err) != CALVE_OK) return err->number = 14082, err->code;
    const char *former = op->targets->subpart == EVERY_SUBPARTITION ? list.parts->items[index].name : NULL;
    list.parts->items[index].name = to->text;
    TRY(draft_store(&op->draft, op->table, err));
    return indexes_follow_partitions(op->session, op->table, op->change, former, err);
}

static calve_status move(operation *op, calve_error *err) {
    holdings files;
    TRY(holdings_find(&op->space, op->table, op->targets, op->arena, &files, err));
    TRY(holdings_copy(&op->space, op->tx, op->table, files, op->table, STRAYS_KEPT, op->arena, NULL, err));
    return holdings_remove(op->table, files, err);
}

/* What has rows stays as it is when the rule that implied it changes. */
static calve_status list_used_intervals(operation *op, calve_error *err) {
    int32_t lowest, highest;
    TRY(find_used_intervals(op, &lowest, &highest, err));
    return draft_list_intervals(&op->draft, highest, err);
}

static calve_status set_interval(operation *op, calve_error *err) {
    draft *d = &op->draft;
    if (d->scheme.level.method != SCHEME_RANGE)
        return sql_error(op->at, 14754, err, "only a RANGE table can have an INTERVAL");
    if (!d->scheme.interval && !op->change->values.count)
        return sql_error(op->at, 14757, err, "the table has no INTERVAL");
    TRY(list_used_intervals(op, err));
    d->scheme.interval = 0;
    if (op->change->values.count > 1) return sql_error(op->at, 14750, err, "an INTERVAL is one value");
    if (op->change->values.count) TRY(draft_set_interval(d, op->change->values.items[0], err));
    return draft_store(d, op->table, err);
}

static calve_status set_template(operation *op, calve_error *err) {
    draft *d = &op->draft;
    if (!d->scheme.sublevel.method) return sql_error(op->at, 14253, err, "the table has no subpartitions");
    TRY(list_used_intervals(op, err));
    for (size_t i = 0; i < d->scheme.parts.count; i++) TRY(draft_subpartitions(d, (int32_t)i, &(part_list){0}, err));
    int64_t buckets = d->scheme.sublevel.method == SCHEME_HASH ? (int64_t)d->scheme.template.count : 0;
    TRY(draft_set_template(d, op->change->into, buckets, op->at, err));
    return draft_store(d, op->table, err);
}

static int target_order(const void *left, const void *right) {
    const partition_choice *a = left, *b = right;
    return a->first != b->first ? a->first - b->first : a->subpart - b->subpart;
}

/* Leaves them in ascending order. */
static calve_status choose_targets(operation *op, calve_error *err) {
    const sql_partition_change *c = op->change;
    TRY_ALLOC(op->targets = ARENA_NEW(op->arena, partition_choice, c->targets.count));
    for (size_t i = 0; i < c->targets.count; i++)
        TRY(partition_choose(op->table, op->before, &c->targets.items[i], &op->draft.reader, &op->targets[i], err));
    qsort(op->targets, c->targets.count, sizeof *op->targets, target_order);
    for (size_t i = 1; i < c->targets.count; i++)
        if (target_order(&op->targets[i - 1], &op->targets[i]) == 0)
            return sql_error(op->at, 14273, err, "a partition is named twice");
    if (c->kind != PARTITIONS_DROP && c->kind != PARTITIONS_SPLIT && c->kind != PARTITIONS_MERGE) return CALVE_OK;
    bool sub = c->targets.items->subpartition;
    if ((sub ? op->draft.scheme.sublevel : op->draft.scheme.level).method != SCHEME_HASH) return CALVE_OK;
    return sql_error(op->at, sub ? 14206 : 14255, err, "HASH partitions cannot be dropped, split or merged");
}

static void operation_end(operation *op) { draft_end(&op->draft); }

calve_status partitions_alter(session *s, table *t, const sql_alteration *change, calve_error *err) {
    static calve_status (*const operations[])(operation * op, calve_error * err) = {
        [PARTITIONS_ADD] = add,
        [PARTITIONS_DROP] = drop,
        [PARTITIONS_TRUNCATE] = truncate_targets,
        [PARTITIONS_SPLIT] = operation_split,
        [PARTITIONS_MERGE] = operation_merge,
        [PARTITIONS_RENAME] = rename_target,
        [PARTITIONS_MOVE] = move,
        [PARTITIONS_EXCHANGE] = operation_exchange,
        [PARTITIONS_SET_INTERVAL] = set_interval,
        [PARTITIONS_SET_TEMPLATE] = set_template,
    };
    SCOPED(operation_end)
    operation op = {s, t, &change->partitions, change->at, session_workspace(s), .arena = &op.draft.arena};
    TRY(session_transaction(s, &op.tx, err));
    TRY(draft_begin_from(&op.draft, s, t, op.at, err));
    TRY(partitions_of_table(t, op.arena, &op.before, err));
    TRY(choose_targets(&op, err));
    sql_partition_change_kind kind = op.change->kind;
    TRY(operations[kind](&op, err));
    bool reshapes = kind == PARTITIONS_DROP || kind == PARTITIONS_SPLIT || kind == PARTITIONS_MERGE;
    return reshapes ? indexes_follow_partitions(s, t, op.change, NULL, err) : CALVE_OK;
}
