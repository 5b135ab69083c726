#include "table/append.h"

#include "base/threads.h"
#include "shard/copy.h"
#include "storage/access.h"
#include "storage/storage.h"
#include "table/arrangement.h"
#include "table/checks.h"
#include "table/enforce.h"
#include "table/indexes.h"
#include "table/placement.h"
#include "table/rejects.h"
#include "table/shards/ship.h"

#include "table/state.h"
#include <assert.h>
#include <stdlib.h>

struct append {
    transaction *tx;
    table *table;
    append_options options;
    arena arena;
    schema schema;
    const placer *placer; /* NULL without Oracle partitions */
    enforcer *keys;       /* borrowed; NULL without any */
    check_list checks;
    index_list indexes;
    int32_t sort_order_id;
    shipment *shipment; /* NULL unless the table is in shards */
    load *load;
    append *rejects;      /* opened at the first bad row */
    append *parent;       /* of the rejects */
    pthread_mutex_t lock; /* the parent's is over the transaction, which its threads share */
};

static calve_status name_file(void *context, const char **location, calve_error *err) {
    append *a = context;
    LOCKED(&(a->parent ? a->parent : a)->lock);
    return table_new_file(a->table, location, err);
}

/* Rejects get a small budget of their own, which the main load leaves them. */
static size_t rejects_bytes(const budget *b) { return MIN(b->total_bytes / 8, 128 * MIB); }

static calve_status open_rejects(append *a, calve_error *err) {
    size_t bytes = rejects_bytes(&a->options.budget);
    append_options options = {.budget = {bytes, 1, bytes / 2, bytes / 16, bytes / 4},
                              .spill_folder = a->options.spill_folder,
                              .unchecked = true};
    table *t = a->options.rejects ? a->options.rejects->table : NULL;
    LOCKED(&a->lock);
    if (!t) TRY(rejects_open_table(a->tx, table_name(a->table), &t, err));
    TRY(append_open(a->tx, t, &options, &a->rejects, err));
    a->rejects->parent = a;
    return CALVE_OK;
}

static calve_status reject(void *context, const bad_row *rows, size_t count, uint64_t order, calve_error *err) {
    append *a = context;
    if (!a->rejects) TRY(open_rejects(a, err));
    SCOPED(arena_free) arena scratch = {0};
    batch b;
    const reject_target *to = a->options.rejects;
    const schema *columns = &a->rejects->schema;
    TRY_ALLOC(to ? to->describe(to, columns, rows, count, &scratch, &b)
                 : rejects_batch(columns, transaction_id(a->tx), rows, count, &scratch, &b));
    return load_push(a->rejects->load, &b, order, &scratch, err);
}

static calve_status check(void *context, sink_batch *b, fault_list *faults, calve_error *err) {
    const append *a = context;
    fault_list ignored = {.arena = faults->arena};
    if (a->placer)
        TRY_ALLOC(place_or_refuse(a->placer, &b->rows, a->options.keeps_strays ? &ignored : faults, &b->cuts));
    if (a->options.only) TRY_ALLOC(choice_refuse_others(a->options.only, &b->rows, faults));
    if (!a->options.unchecked) TRY_ALLOC(indexes_check_layers(a->indexes, &a->schema, &b->rows, faults));
    if (sharding_is_real(table_view(a->table))) copy_check(&b->rows, faults);
    if (a->shipment) shipment_check(a->shipment, b, faults);
    TRY(checks_apply(a->checks, &b->rows, faults, err));
    if (a->keys) TRY(enforcer_watch(a->keys, &b->rows, faults, err));
    return a->options.observe ? a->options.observe(a->options.context, b, faults, err) : CALVE_OK;
}

static calve_status ship(void *context, const sink_batch *b, arena *scratch, calve_error *err) {
    const append *a = context;
    TRY(progress_check(a->options.progress, err));
    if (a->options.progress) a->options.progress->rows_written += b->rows.rows;
    return shipment_send(a->shipment, b, scratch, err);
}

static calve_status start(append *a, calve_error *err) {
    TRY(table_check_writable(a->table, err));
    const table_metadata *m = table_view(a->table);
    const append_options *o = &a->options;
    arrangement own;
    TRY(arrangement_read(m, &a->arena, &own, err));
    if (o->moves_rows ? own.not_on_movement : own.not_on_load) own.clustering = (clustering){0};
    a->schema = m->schema;
    TRY(indexes_read(m, &a->arena, &a->indexes, err));
    TRY(placer_of_table(m, &a->arena, &a->placer, err));
    if (table_is_in_shards(a->table) && o->clustering && o->clustering->count)
        return sharding_refuse(a->table, "clustering is", err);
    if (table_is_in_shards(a->table)) TRY(shipment_new(a->table, o->dry_run, &a->arena, &a->shipment, err));
    size_t target = o->target_file_bytes ? o->target_file_bytes : own.target_file_bytes;
    load_plan plan = {
        .sink = {.schema = &a->schema,
                 .spec = m->spec,
                 .clustering = o->clustering ? *o->clustering : own.clustering,
                 .target_file_bytes = target ? target : DEFAULT_TARGET_FILE_BYTES,
                 .read_again = o->interim || a->indexes.count,
                 .budget = o->budget,
                 .spill_folder = o->spill_folder,
                 .progress = o->progress,
                 .name_file = name_file,
                 .context = a},
        .style = o->style,
        .defaults = o->defaults,
        .dry_run = o->dry_run,
        .check = check,
        .divert = a->shipment ? ship : NULL,
        .in_order = a->keys && enforcer_is_watching(a->keys),
        .reject_limit = o->reject_limit,
        .reject = reject,
        .context = a,
    };
    if (o->interim) plan.sink.clustering = (clustering){0};
    if (access_is_used(access_current()) || !storage_path(m->location))
        plan.sink.budget.buffer_bytes -= MIN(budget_transfer_bytes(&o->budget), plan.sink.budget.buffer_bytes / 2);
    if (o->reject_limit) plan.sink.budget.buffer_bytes -= rejects_bytes(&o->budget);
    if (own.clustering.count && arrangement_same_clustering(&plan.sink.clustering, &own.clustering))
        a->sort_order_id = m->order->id;
    return load_new(&plan, &a->load, err);
}

static calve_status open_with(transaction *tx, table *t, const append_options *options, check_list checks,
                              enforcer *keys, append **out, calve_error *err) {
    append *a = malloc(sizeof *a);
    TRY_ALLOC(a);
    *a = (append){
        .tx = tx, .table = t, .options = *options, .keys = keys, .checks = checks, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (start(a, err) != CALVE_OK) return append_free(a), err->code;
    *out = a;
    return CALVE_OK;
}

calve_status append_open(transaction *tx, table *t, const append_options *options, append **out, calve_error *err) {
    assert(options->unchecked);
    return open_with(tx, t, options, (check_list){0}, NULL, out, err);
}

load *append_load(append *a) { return a->load; }
const schema *append_schema(const append *a) { return &a->schema; }

calve_status append_finish(append *a, load_result *out, calve_error *err) {
    TRY(load_finish(a->load, out, err));
    if (a->shipment) TRY(shipment_finish(a->shipment, err));
    for (size_t i = 0; i < out->nfiles; i++) out->files[i].sort_order_id = a->sort_order_id;
    a->tx->threads = MAX(a->tx->threads, a->options.budget.threads);
    if (out->nfiles) TRY(table_append(a->table, out->files, out->nfiles, err));
    const workspace space = {a->options.budget, a->options.spill_folder, a->options.progress};
    if (!a->options.interim)
        TRY(indexes_build(&space, a->table, a->indexes, out->files, out->nfiles, SIDECARS_ALL, err));
    return a->rejects ? append_finish(a->rejects, &(load_result){0}, err) : CALVE_OK;
}

void append_free(append *a) {
    if (!a) return;
    append_free(a->rejects);
    load_free(a->load);
    arena_free(&a->arena);
    free(a);
}

/* The first lane of a table keeps the rules and the new files for all of them. */
typedef struct lane {
    struct lane *first;
    check_list checks;
    enforcer *keys;
    text_list files;
    append *append;
} lane;

typedef struct {
    transaction *tx;
    append_target *targets;
    lane *lanes;
    size_t count;
    arena arena;
} writing;

static void close_lanes(writing *w) {
    for (lane *l = w->lanes; l < w->lanes + w->count; l++) append_free(l->append), l->append = NULL;
}

static void writing_end(writing *w) {
    for (size_t i = 0; i < w->count; i++) enforcer_free(w->lanes[i].keys);
    arena_free(&w->arena);
}

static calve_status find_rules(writing *w, size_t index, calve_error *err) {
    table *t = w->targets[index].table;
    const append_options *o = &w->targets[index].options;
    lane *l = &w->lanes[index];
    size_t first = 0;
    while (w->targets[first].table != t) first++;
    l->first = &w->lanes[first];
    if (first != index || o->unchecked) return CALVE_OK;
    constraint_list rules;
    TRY(constraints_for_change(t, o->assigned, &w->arena, &rules, err));
    TRY(checks_bind(t, rules, &w->arena, &l->checks, err));
    if (o->dry_run || o->defers_keys) return CALVE_OK;
    return enforcer_new(t, rules, &(workspace){o->budget, o->spill_folder, o->progress}, &l->keys, err);
}

static calve_status write_rows(writing *w, targets_filler fill, void *context, calve_error *err) {
    for (size_t i = 0; i < w->count; i++) {
        append_target *t = &w->targets[i];
        lane *l = &w->lanes[i];
        TRY(open_with(w->tx, t->table, &t->options, l->first->checks, l->first->keys, &l->append, err));
        t->load = l->append->load, t->columns = &l->append->schema;
        l->files.count = 0;
    }
    TRY(fill(context, w->targets, err));
    for (size_t i = 0; i < w->count; i++) {
        load_result *result = &w->targets[i].result;
        TRY(append_finish(w->lanes[i].append, result, err));
        for (const data_file *f = result->files; f < result->files + result->nfiles; f++)
            TRY_ALLOC(text_list_add(&w->lanes[i].first->files, &w->arena, arena_strdup(&w->arena, f->location)));
        result->files = NULL;
    }
    return CALVE_OK;
}

/* *again tells whether another run would know more than this one did. */
static calve_status check_keys(writing *w, bool *again, calve_error *err) {
    calve_status status = CALVE_OK;
    for (const append_target *t = w->targets; t < w->targets + w->count; t++) {
        if (!t->options.complete || t->options.complete(t->options.context, err) == CALVE_OK) continue;
        *again = t->options.starts_over && *t->options.starts_over;
        for (lane *l = w->lanes; l < w->lanes + w->count; l++)
            if (l->keys) enforcer_rewind(l->keys);
        return err->code;
    }
    for (lane *l = w->lanes; l < w->lanes + w->count; l++) {
        if (!l->keys) continue;
        text_list_sort(l->files);
        if (l->files.count && enforcer_check(l->keys, &l->files, err) != CALVE_OK) status = err->code;
        if (status != CALVE_OK && status != CALVE_EDATA) return *again = false, status;
        *again |= enforcer_rewind(l->keys) && !w->targets[l - w->lanes].options.once;
    }
    return status;
}

calve_status append_run_all(transaction *tx, append_target *targets, size_t count, targets_filler fill, void *context,
                            calve_error *err) {
    /* Two are enough, unless rejecting a row makes others bad, or the keys outgrow the budget. */
    enum { MOST_RUNS = 64 };
    SCOPED(writing_end) writing w = {.tx = tx, .targets = targets};
    TRY_ALLOC(w.lanes = ARENA_NEW(&w.arena, lane, count));
    w.count = count;
    for (size_t i = 0; i < count; i++) TRY(find_rules(&w, i, err));
    for (int runs = 1;; runs++) {
        savepoint before = transaction_savepoint(tx);
        bool again = false;
        calve_status status = write_rows(&w, fill, context, err);
        close_lanes(&w);
        if (status == CALVE_OK) status = check_keys(&w, &again, err);
        if (!again || runs == MOST_RUNS) return status;
        TRY(transaction_rollback_to(tx, before, err));
    }
}

typedef struct {
    row_filler fill;
    void *context;
} single_filler;

static calve_status fill_single(void *context, const append_target *target, calve_error *err) {
    const single_filler *f = context;
    return f->fill(f->context, target->load, target->columns, err);
}

calve_status append_run(transaction *tx, table *t, const append_options *options, row_filler fill, void *context,
                        load_result *out, calve_error *err) {
    append_target target = {.table = t, .options = *options};
    TRY(append_run_all(tx, &target, 1, fill_single, &(single_filler){fill, context}, err));
    *out = target.result;
    return CALVE_OK;
}
