#include "table/append.h"

#include "base/threads.h"
#include "table/arrangement.h"
#include "table/enforce.h"
#include "table/placement.h"
#include "table/rejects.h"

#include <stdlib.h>

struct append {
    transaction *tx;
    table *table;
    append_options options;
    arena arena;
    schema schema;
    scheme scheme;
    const placer *placer; /* NULL without Oracle partitions */
    enforcer *keys;       /* NULL without any; borrowed in append_run */
    bool owns_keys;
    int32_t sort_order_id;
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
                              .spill_folder = a->options.spill_folder};
    table *t;
    LOCKED(&a->lock);
    TRY(rejects_open_table(a->tx, table_name(a->table), &t, err));
    TRY(append_open(a->tx, t, &options, &a->rejects, err));
    a->rejects->parent = a;
    return CALVE_OK;
}

static calve_status reject(void *context, const bad_row *rows, size_t count, uint64_t order, calve_error *err) {
    append *a = context;
    if (!a->rejects) TRY(open_rejects(a, err));
    SCOPED(arena_free) arena scratch = {0};
    batch b;
    TRY_ALLOC(rejects_batch(&a->rejects->schema, transaction_id(a->tx), rows, count, &scratch, &b));
    return load_push(a->rejects->load, &b, order, &scratch, err);
}

static calve_status check(void *context, sink_batch *b, fault_list *faults, calve_error *err) {
    const append *a = context;
    if (a->placer) TRY_ALLOC(place_or_refuse(a->placer, &b->rows, faults, &b->cuts));
    if (a->options.only) TRY_ALLOC(choice_refuse_others(a->options.only, &b->rows, faults));
    if (a->keys) TRY(enforcer_watch(a->keys, &b->rows, faults, err));
    return a->options.observe ? a->options.observe(a->options.context, b, faults, err) : CALVE_OK;
}

static calve_status start(append *a, calve_error *err) {
    TRY(table_check_writable(a->table, err));
    const table_metadata *m = table_view(a->table);
    const append_options *o = &a->options;
    arrangement own;
    TRY(arrangement_read(m, &a->arena, &own, err));
    if (o->moves_rows ? own.not_on_movement : own.not_on_load) own.clustering = (clustering){0};
    a->schema = m->schema;
    TRY(scheme_read(m, &a->arena, &a->scheme, err));
    if (a->scheme.level.method) TRY_ALLOC(a->placer = placer_new(&a->scheme, &a->arena));
    size_t target = o->target_file_bytes ? o->target_file_bytes : own.target_file_bytes;
    load_plan plan = {
        .sink = {.schema = &a->schema,
                 .spec = m->spec,
                 .clustering = o->clustering ? *o->clustering : own.clustering,
                 .target_file_bytes = target ? target : DEFAULT_TARGET_FILE_BYTES,
                 .budget = o->budget,
                 .spill_folder = o->spill_folder,
                 .progress = o->progress,
                 .name_file = name_file,
                 .context = a},
        .style = o->style,
        .defaults = o->defaults,
        .dry_run = o->dry_run,
        .check = check,
        .in_order = a->keys && enforcer_is_watching(a->keys),
        .reject_limit = o->reject_limit,
        .reject = reject,
        .context = a,
    };
    if (o->reject_limit) plan.sink.budget.buffer_bytes -= rejects_bytes(&o->budget);
    if (own.clustering.count && arrangement_same_clustering(&plan.sink.clustering, &own.clustering))
        a->sort_order_id = m->order->id;
    return load_new(&plan, &a->load, err);
}

static calve_status find_keys(transaction *tx, table *t, const append_options *o, enforcer **out, calve_error *err) {
    *out = NULL;
    if (o->keys_later || o->dry_run) return CALVE_OK;
    return enforcer_of_table(tx, t, &(workspace){o->budget, o->spill_folder, o->progress}, out, err);
}

static calve_status open_with(transaction *tx, table *t, const append_options *options, enforcer *keys, append **out,
                              calve_error *err) {
    append *a = malloc(sizeof *a);
    TRY_ALLOC(a);
    *a = (append){.tx = tx, .table = t, .options = *options, .keys = keys, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (start(a, err) != CALVE_OK) return append_free(a), err->code;
    *out = a;
    return CALVE_OK;
}

calve_status append_open(transaction *tx, table *t, const append_options *options, append **out, calve_error *err) {
    enforcer *keys;
    TRY(find_keys(tx, t, options, &keys, err));
    if (open_with(tx, t, options, keys, out, err) != CALVE_OK) return enforcer_free(keys), err->code;
    (*out)->owns_keys = true;
    return CALVE_OK;
}

load *append_load(append *a) { return a->load; }
const schema *append_schema(const append *a) { return &a->schema; }

static calve_status check_keys(append *a, const load_result *result, calve_error *err) {
    text_list files = {0};
    for (size_t i = 0; i < result->nfiles; i++) TRY_ALLOC(text_list_add(&files, &a->arena, result->files[i].location));
    text_list_sort(files);
    return enforcer_check(a->keys, &files, err);
}

calve_status append_finish(append *a, load_result *out, calve_error *err) {
    TRY(load_finish(a->load, out, err));
    for (size_t i = 0; i < out->nfiles; i++) out->files[i].sort_order_id = a->sort_order_id;
    if (out->nfiles) TRY(table_append(a->table, out->files, out->nfiles, err));
    if (out->nfiles && a->keys) TRY(check_keys(a, out, err));
    return a->rejects ? append_finish(a->rejects, &(load_result){0}, err) : CALVE_OK;
}

void append_free(append *a) {
    if (!a) return;
    append_free(a->rejects);
    load_free(a->load);
    if (a->owns_keys) enforcer_free(a->keys);
    arena_free(&a->arena);
    free(a);
}

calve_status append_run(transaction *tx, table *t, const append_options *options, row_filler fill, void *context,
                        load_result *out, calve_error *err) {
    /* Two are enough, unless rejecting a row orphans others of its own table, or the keys outgrow the budget. */
    enum { MOST_RUNS = 64 };
    enforcer *keys;
    TRY(find_keys(tx, t, options, &keys, err));
    calve_status status;
    for (int runs = 1;; runs++) {
        savepoint before = transaction_savepoint(tx);
        append *a = NULL;
        status = open_with(tx, t, options, keys, &a, err);
        if (status == CALVE_OK) status = fill(context, a->load, &a->schema, err);
        if (status == CALVE_OK) status = append_finish(a, out, err);
        append_free(a);
        out->files = NULL;
        if (status != CALVE_EDATA || !keys || !enforcer_rewind(keys) || runs == MOST_RUNS) break;
        if ((status = transaction_rollback_to(tx, before, err)) != CALVE_OK) break;
    }
    enforcer_free(keys);
    return status;
}
