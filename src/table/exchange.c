#include "table/exchange.h"

#include "base/threads.h"
#include "column/declare.h"
#include "format/parquet/renumber.h"
#include "table/enforce.h"
#include "table/exchange_indexes.h"
#include "table/references.h"
#include "table/srid.h"

enum {
    ORA_WRONG_TABLE = 14095,
    ORA_COLUMN_COUNT = 14096,
    ORA_COLUMN_MISMATCH = 14097,
    ORA_ROW_DOES_NOT_QUALIFY = 14099,
    ORA_NO_PARTITION = 14400
};
/* The highest id that a table may use. Those of a file's dropped columns count down from it. */
enum { RETIRED_FIELD_ID = 2147483447 };

/* Types of one family can be tried value by value. */
static int family_of(const datatype *t) {
    if (t->kind >= TYPE_INT && t->kind <= TYPE_DECIMAL) return TYPE_DECIMAL;
    if (t->kind == TYPE_DATE) return TYPE_TIMESTAMP;
    return t->geometry || type_is_nested(t) ? -1 : (int)t->kind;
}

static calve_status share_srids(table *target, table *staging, calve_error *err) {
    for (size_t i = 0; i < MIN(table_view(target)->schema.count, table_view(staging)->schema.count); i++) {
        TRY(table_adopt_srid(target, i, table_view(staging)->schema.fields[i].type.srid, err));
        TRY(table_adopt_srid(staging, i, table_view(target)->schema.fields[i].type.srid, err));
    }
    return CALVE_OK;
}

static calve_status match_columns(const table *target, const table *staging, const char **retyped, calve_error *err) {
    const schema *ours = &table_view(target)->schema, *theirs = &table_view(staging)->schema;
    const char *a = table_name(target).name, *b = table_name(staging).name;
    for (size_t i = 0; i < MIN(ours->count, theirs->count); i++) {
        const field *x = &ours->fields[i], *y = &theirs->fields[i];
        if (schema_find(theirs, x->name) != (int)i)
            return error_numbered(err, CALVE_EUSAGE, ORA_COLUMN_MISMATCH, "column %zu is %s in %s but %s in %s", i + 1,
                                  x->name, a, y->name, b);
        if (x->required != y->required)
            return error_numbered(err, CALVE_EUSAGE, ORA_COLUMN_MISMATCH, "column %s is NOT NULL in %s but not in %s",
                                  x->name, x->required ? a : b, x->required ? b : a);
        if (type_equal(&x->type, &y->type)) continue;
        if (family_of(&x->type) < 0 || family_of(&x->type) != family_of(&y->type))
            return error_numbered(err, CALVE_EUSAGE, ORA_COLUMN_MISMATCH, "column %s is %s in %s but %s in %s", x->name,
                                  type_name(&x->type).text, a, type_name(&y->type).text, b);
        if (!*retyped) *retyped = x->name;
    }
    if (ours->count == theirs->count) return CALVE_OK;
    bool more = ours->count > theirs->count;
    return error_numbered(err, CALVE_EUSAGE, ORA_COLUMN_COUNT, "column %s is in %s but not in %s",
                          (more ? ours : theirs)->fields[MIN(ours->count, theirs->count)].name, more ? a : b,
                          more ? b : a);
}

/* One direction of the swap. */
typedef struct {
    const workspace *space;
    transaction *tx;
    table *giver, *receiver;
    holdings files;
    partition_choice choice; /* of the receiver's partitions */
    bool retyped;
    arena *arena;
    exchange_gain *gain;
} transfer;

/* The id of the field in the same place, or 0. */
static int32_t find_counterpart(const schema *from, const schema *to, int32_t id) {
    int32_t found = 0;
    for (size_t i = 0; !found && i < from->count; i++)
        found = from->fields[i].id == id
                    ? to->fields[i].id
                    : find_counterpart(&from->fields[i].type.children, &to->fields[i].type.children, id);
    return found;
}

typedef struct {
    const schema *from, *to;
    int32_t retired;
} renumbering;

static int32_t map_id(void *context, int32_t id) {
    renumbering *r = context;
    int32_t found = find_counterpart(r->from, r->to, id);
    return found ? found : RETIRED_FIELD_ID - r->retired++;
}

static bool same_ids(const schema *a, const schema *b) {
    for (size_t i = 0; i < a->count; i++)
        if (a->fields[i].id != b->fields[i].id || !same_ids(&a->fields[i].type.children, &b->fields[i].type.children))
            return false;
    return true;
}

static calve_status describe_moved(const transfer *t, const holding *h, data_file *moved, calve_error *err) {
    const table_metadata *from = table_view(t->giver), *to = table_view(t->receiver);
    const data_file *f = &h->file;
    *moved = (data_file){.rows = f->rows,
                         .size_bytes = f->size_bytes,
                         .spec_id = to->spec->id,
                         .partition = h->tuple,
                         .stats = ARENA_NEW(t->arena, column_stats, f->nstats),
                         .split_offsets = f->split_offsets,
                         .nsplits = f->nsplits};
    TRY_ALLOC(moved->stats);
    for (size_t i = 0; i < f->nstats; i++) {
        moved->stats[moved->nstats] = f->stats[i];
        moved->nstats += (moved->stats[moved->nstats].field_id =
                              find_counterpart(&from->schema, &to->schema, f->stats[i].field_id)) != 0;
    }
    return table_new_file(t->receiver, &moved->location, err);
}

typedef struct {
    const table_metadata *from, *to;
    const char *const *before;
    data_file *moved;
    const progress *progress;
} move;

static calve_status move_file(void *context, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    const move *r = context;
    const table_metadata *from = r->from, *to = r->to;
    data_file *moved = &r->moved[index];
    TRY(progress_check(r->progress, err));
    /* A column that the giver has dropped must not come back as one that the receiver adds later. */
    if (same_ids(&from->schema, &to->schema) && from->last_column_id <= to->last_column_id)
        return storage_link(r->before[index], moved->location, err);
    renumbering ids = {&from->schema, &to->schema, 0};
    TRY(parquet_copy_renumbered(r->before[index], moved->location, map_id, &ids, &moved->size_bytes, err));
    return storage_finish(moved->location, err);
}

/* A file that is older than a column takes its values from the table, so they would change with the table. */
static calve_status compare_defaults(const transfer *t, const schema *from, const schema *to, bool *differ,
                                     calve_error *err) {
    for (size_t i = 0; i < from->count; i++) {
        const field *x = &from->fields[i], *y = &to->fields[i];
        if (type_is_nested(&x->type)) {
            TRY(compare_defaults(t, &x->type.children, &y->type.children, differ, err));
            continue;
        }
        value ours, theirs;
        TRY(metadata_initial_default(table_view(t->giver), x->id, t->arena, &ours, err));
        TRY(metadata_initial_default(table_view(t->receiver), y->id, t->arena, &theirs, err));
        *differ |= value_compare(&x->type, &ours, &theirs) != 0;
    }
    return CALVE_OK;
}

static calve_status check_strays(const transfer *t, holdings files, calve_error *err) {
    for (size_t i = 0; i < files.count; i++)
        if (files.items[i].outside)
            return error_numbered(err, CALVE_EDATA, ORA_ROW_DOES_NOT_QUALIFY,
                                  "%s.%s has a row with the key %s, which does not belong in that partition of %s.%s",
                                  NAME_ARGS(table_name(t->giver)), error_quote(span_of(files.items[i].stray)).text,
                                  NAME_ARGS(table_name(t->receiver)));
    return CALVE_OK;
}

/* The rows are in the receiver's types only once they are copied, so the copies are what is judged. */
static calve_status assess_copies(const transfer *t, calve_error *err) {
    holdings all, copies = {0};
    TRY(holdings_find(t->space, t->receiver, &(partition_choice){0}, t->arena, &all, err));
    copies.items = all.items;
    for (size_t i = 0; i < all.count; i++)
        if (text_list_has(t->gain->files, all.items[i].file.location)) copies.items[copies.count++] = all.items[i];
    TRY(holdings_assess(t->space, t->receiver, copies, table_view(t->receiver), &t->choice, t->arena, err));
    return check_strays(t, copies, err);
}

static calve_status carry_out(const transfer *t, calve_error *err) {
    if (t->files.count == 0) return CALVE_OK;
    if (!t->retyped) {
        TRY(compare_defaults(t, &table_view(t->giver)->schema, &table_view(t->receiver)->schema,
                             &t->gain->other_defaults, err));
        TRY(holdings_assess(t->space, t->giver, t->files, table_view(t->receiver), &t->choice, t->arena, err));
        TRY(check_strays(t, t->files, err));
    }
    /* Files that are read through a name mapping have no ids to move with. */
    bool mapped = property_find(table_view(t->giver)->properties, "schema.name-mapping.default");
    holdings anew = {.items = ARENA_NEW(t->arena, holding, t->files.count)};
    data_file *moved = ARENA_NEW(t->arena, data_file, t->files.count);
    const char **before = ARENA_NEW(t->arena, const char *, t->files.count);
    TRY_ALLOC(anew.items && moved && before);
    size_t nmoved = 0;
    for (const holding *h = t->files.items; h < t->files.items + t->files.count; h++) {
        bool foreign = mapped || h->has_deletes || h->file.format || h->file.key_metadata.size;
        t->gain->foreign |= foreign;
        if (t->retyped || foreign || t->gain->other_defaults || !h->tuple) {
            anew.items[anew.count++] = *h;
            continue;
        }
        TRY(describe_moved(t, h, &moved[nmoved], err));
        TRY_ALLOC(text_list_add(&t->gain->files, t->arena, moved[nmoved].location));
        before[nmoved++] = h->file.location;
    }
    move r = {table_view(t->giver), table_view(t->receiver), before, moved, t->space->progress};
    TRY(threads_for(storage_threads(r.to->location, 1), nmoved, move_file, &r, err));
    if (nmoved) TRY(table_append(t->receiver, moved, nmoved, err));
    TRY(exchange_sidecars(t->space, t->giver, before, t->receiver, moved, nmoved, err));
    t->gain->files_rewritten = anew.count;
    if (holdings_copy(t->space, t->tx, t->giver, anew, t->receiver, STRAYS_REFUSED, t->arena, &t->gain->files, err) !=
        CALVE_OK) {
        if (err->number == ORA_NO_PARTITION) err->number = ORA_ROW_DOES_NOT_QUALIFY;
        return err->code;
    }
    text_list_sort(t->gain->files);
    return t->retyped ? assess_copies(t, err) : CALVE_OK;
}

static calve_status check_constraints(const transfer *t, calve_error *err) {
    constraint_list all, in_force;
    TRY(constraints_read_with_indexes(table_view(t->receiver), t->arena, &all, err));
    in_force = (constraint_list){all.items, 0};
    for (size_t i = 0; i < all.count; i++)
        if (constraint_is_in_force(&all.items[i])) in_force.items[in_force.count++] = all.items[i];
    return t->gain->files.count ? enforce_on_files(t->space, t->receiver, in_force, &t->gain->files, err) : CALVE_OK;
}

calve_status exchange_run(const workspace *space, transaction *tx, table *target, const partition_choice *choice,
                          table *staging, bool including_indexes, arena *a, exchange_report *out, calve_error *err) {
    *out = (exchange_report){0};
    if (target == staging)
        return error_numbered(err, CALVE_EUSAGE, ORA_WRONG_TABLE, "a table cannot be exchanged with its own partition");
    savepoint start = transaction_savepoint(tx);
    TRY(share_srids(target, staging, err));
    TRY(match_columns(target, staging, &out->retyped, err));
    TRY(exchange_index_states(target, choice, staging, including_indexes, a, err));
    table_takes_part(target, EXCHANGE_TARGET);
    table_takes_part(staging, EXCHANGE_STAGING);
    TRY(table_rely_on_rows(target, err));
    TRY(table_rely_on_rows(staging, err));
    transfer in = {
        space, tx, staging, target, .choice = *choice, .retyped = out->retyped, .arena = a, .gain = &out->target};
    transfer back = {space, tx, target, staging, .retyped = out->retyped, .arena = a, .gain = &out->staging};
    back.choice = (partition_choice){NULL, 0, SCHEME_MOST_PARTITIONS, EVERY_SUBPARTITION};
    TRY(placer_of_table(table_view(staging), a, &back.choice.placer, err));

    TRY(holdings_find(space, staging, &(partition_choice){0}, a, &in.files, err));
    TRY(holdings_isolate(space, tx, target, choice, a, &back.files, err));
    out->files_split = back.files.split;
    TRY(carry_out(&in, err));
    TRY(carry_out(&back, err));
    TRY(holdings_remove(staging, in.files, err));
    TRY(holdings_remove(target, back.files, err));
    TRY(check_constraints(&in, err));
    TRY(check_constraints(&back, err));
    return references_settle(space, tx, start, false, err);
}
