#include "table/distributed/driver.h"

#include "base/random.h"
#include "table/distributed/secrets.h"
#include "table/distributed/tally.h"
#include "table/enforce.h"
#include "table/recovery.h"
#include "table/rejects.h"
#include "table/scheme.h"
#include "table/shards/sharding.h"
#include "table/state.h"
#include "table/sweep.h"

#include <inttypes.h>

/* Passes, of which each has learnt something; and those that attempts which differ may spoil. */
enum { MOST_PASSES = 64, MOST_MISMATCHES = 3 };

typedef struct {
    load_driver *driver;
    const load_pass *pass;
    table *table;
    arena arena;
    buffer metadata;
    division division;
    size_t *credentials; /* the number of each file's */
    load_brief brief;
    calve_message secrets;
} rounds;

static calve_status end_lease(rounds *r, calve_error *err) {
    const char *lease = r->brief.lease;
    r->brief.lease = NULL;
    return lease ? storage_remove(lease, err) : CALVE_OK;
}

static void rounds_end(rounds *r) {
    (void)!end_lease(r, &(calve_error){0});
    buffer_free(&r->metadata);
    arena_free(&r->arena);
}

calve_status driver_check(const calve_load_options *o, calve_error *err) {
    const char *refused = o->merge_key           ? "--merge-key"
                          : o->replace_partition ? "--replace-partition"
                          : o->dry_run           ? "--dry-run"
                                                 : NULL;
    if (!refused) return CALVE_OK;
    return error_set(err, CALVE_EUSAGE, "%s needs a load in one process%s", refused,
                     o->dry_run     ? ""
                     : o->merge_key ? "; let the tasks load a staging table, and MERGE from that"
                                    : "; let the tasks load a staging table, and exchange the partition with that");
}

static calve_status list_folder_orders(rounds *r, calve_error *err) {
    const feed_plan *files = r->pass->files;
    size_t first = 0;
    while (first < files->count && !files->files[first].folder) first++;
    const folder_set *set = first < files->count ? files->files[first].folder->set : NULL;
    for (size_t i = 0; set && i < set->keys.count; i++) {
        if (set->spellings[i].format || !set->spellings[i].order) continue;
        folder_order *slot = ARENA_PUSH(&r->arena, r->brief.folder_orders, r->brief.nfolder_orders);
        TRY_ALLOC(slot);
        *slot = (folder_order){set->keys.fields[i].name, set->spellings[i].order};
    }
    return CALVE_OK;
}

static calve_status prepare(rounds *r, calve_error *err) {
    const load_pass *p = r->pass;
    const load_driver *d = r->driver;
    const table_metadata *m = table_view(r->table);
    if (table_is_in_shards(r->table)) return sharding_refuse(r->table, "a load by tasks is", err);
    TRY(constraints_for_change(r->table, NULL, &r->arena, &(constraint_list){0}, err));
    feed_plan files = *p->files;
    files.options.expected = &m->schema;
    if (d->options->stream) files.count = 0;
    TRY(division_make(&files, &d->how, &r->arena, &r->division, err));

    load_secrets secrets;
    TRY_ALLOC(r->credentials = ARENA_NEW(&r->arena, size_t, files.count));
    TRY(secrets_for_tasks(m->location, &files, r->credentials, &r->arena, &secrets, err));
    TRY(wire_write(&SECRETS_MESSAGE, &secrets, &r->arena, &r->secrets, err));

    TRY_ALLOC(metadata_print(m, &r->metadata));
    r->brief = (load_brief){.of_streams = d->options->stream,
                            .of_many_files = files.count > 1,
                            .creates = p->report->created,
                            .varies = d->options->stream || d->by_chance,
                            .transaction_id = transaction_id(r->table->tx),
                            .name = table_name(r->table),
                            .metadata = buffer_span(&r->metadata),
                            .options = *d->options,
                            .clock_us = d->clock_us,
                            .user = d->user,
                            .guessed = guesswork_of(p->spellings, p->guesses)};
    TRY(list_folder_orders(r, err));
    TRY(table_new_file(r->table, &r->brief.lease, err));
    TRY(storage_write(r->brief.lease, 0, span_of("Tasks are loading this table.\n"), err));
    return storage_sync(&r->brief.lease, 1, err);
}

static calve_status write_assignment(rounds *r, size_t number, calve_message *out, calve_error *err) {
    const division *d = &r->division;
    SCOPED(arena_free) arena scratch = {0};
    assignment task = {r->brief.round, number, .count = d->ntasks ? d->firsts[number + 1] - d->firsts[number] : 0};
    TRY_ALLOC(task.files = ARENA_NEW(&scratch, assigned_file, task.count));
    for (size_t i = 0; i < task.count; i++) {
        const portion *p = &d->portions[d->firsts[number] + i];
        task.files[i] = (assigned_file){r->pass->files->files[p->file].source, r->credentials[p->file], p->is_shared,
                                        p->share, late_columns_of(r->pass->spellings, p->file)};
    }
    return wire_write(&ASSIGNMENT_MESSAGE, &task, &r->arena, out, err);
}

/* A round of skims may have no task, and then does not take place. */
static calve_status run_round(rounds *r, tally *t, calve_error *err) {
    const division *d = &r->division;
    size_t ntasks = r->brief.of_streams ? 1 : d->ntasks;
    random_bytes(&r->brief.round, sizeof r->brief.round);
    calve_plan round = {.secrets = r->secrets, .shuffles = r->brief.shuffles};
    TRY_ALLOC(round.tasks = ARENA_NEW(&r->arena, calve_message, ntasks));
    for (size_t i = 0; i < ntasks; i++)
        if (!r->brief.skims || (d->ntasks && d->portions[d->firsts[i]].needs_skim))
            TRY(write_assignment(r, i, &round.tasks[round.ntasks++], err));
    *t = (tally){.pass = r->pass, .brief = &r->brief, .division = d, .arena = &r->arena};
    if (!round.ntasks) return CALVE_OK;
    round_results results;
    TRY(wire_write(&BRIEF_MESSAGE, &r->brief, &r->arena, &round.brief, err));
    TRY(r->driver->run(r->driver->context, &round, &results, err));
    return tally_take(t, results, err);
}

static calve_status start_again(calve_error *err) {
    return error_set(err, CALVE_ECONFLICT, "the tasks have learnt more about the input");
}

/* Types that were found under a spelling which has since changed count for nothing. */
static calve_status check_guesses(const rounds *r, const tally *t, calve_error *err) {
    const load_pass *p = r->pass;
    if (t->lacks_orders) TRY(survey_read_orders(p->spellings, p->files, err));
    if (t->currency) {
        survey_common common = survey_get_common(p->spellings);
        common.currency = t->currency;
        survey_set_common(p->spellings, common, false);
    }
    bool spelling_changed =
        t->lacks_orders || t->mixes_currencies || t->has_late_columns || survey_changed(p->spellings);
    if (p->guesses) p->guesses->widened = !spelling_changed && (t->has_void || p->guesses->widened);
    return spelling_changed || t->has_void || (p->guesses && p->guesses->widened) ? start_again(err) : CALVE_OK;
}

static calve_status check_counts(const rounds *r, const tally *t, calve_error *err) {
    if (t->seal_made != t->seal_merged || t->rows_in_files != t->result.rows_loaded) {
        bool again = r->brief.varies && ++r->driver->mismatches < MOST_MISMATCHES;
        return error_set(err, again ? CALVE_ECONFLICT : CALVE_EUSAGE,
                         "the merges did not take each piece of the writes exactly once (%" PRIu64 " rows of %" PRIu64
                         "). Nothing was loaded",
                         t->rows_in_files, t->result.rows_loaded);
    }
    if (t->result.rows_rejected <= r->pass->how->reject_limit) return CALVE_OK;
    return error_set(err, CALVE_EDATA,
                     "there are %" PRIu64 " bad rows, more than the reject limit of %" PRIu64
                     ". Nothing was loaded; mend the input, or raise --reject-limit to set bad rows aside",
                     t->result.rows_rejected, r->pass->how->reject_limit);
}

static calve_status check_keys(rounds *r, const tally *t, calve_error *err) {
    const append_options *how = r->pass->how;
    constraint_list rules;
    enforcer *keys;
    TRY(constraints_for_change(r->table, NULL, &r->arena, &rules, err));
    TRY(enforcer_new(r->table, rules, &(workspace){how->budget, how->spill_folder, how->progress}, &keys, err));
    calve_status status = keys && t->files.count ? enforcer_check(keys, &t->files, err) : CALVE_OK;
    enforcer_free(keys);
    if (status != CALVE_EDATA || !how->reject_limit) return status;
    return error_wrap(err, "nothing was loaded, since only a load in one process can reject rows for their keys");
}

static calve_status fill_rejects(void *context, load *into, const schema *columns, calve_error *err) {
    match_plan *plan = context;
    plan->files.columns = columns;
    stream *rows;
    TRY(match_new(plan, &rows, err));
    calve_status status = load_drain(into, rows, err);
    match_free(rows);
    return status;
}

/* Tasks leave them among the table's files, so that no table of rejects is made unless there are some. */
static calve_status gather_rejects(rounds *r, const tally *t, calve_error *err) {
    if (!t->result.rows_rejected) return CALVE_OK;
    const append_options *how = r->pass->how;
    table *rejects;
    TRY(rejects_open_table(r->table->tx, table_name(r->table), &rejects, err));
    size_t count = table_view(rejects)->schema.count, *listed = columns_up_to(count, &r->arena);
    TRY_ALLOC(listed);
    match_plan plan = {{t->rejects, t->nrejects, .options = r->pass->files->options, .budget = how->budget,
                        .progress = how->progress, .immutable = true},
                       listed,
                       count,
                       .spellings = r->pass->spellings};
    const append_options options = {how->budget, how->spill_folder, .unchecked = true};
    load_result copied;
    TRY(append_run(r->table->tx, rejects, &options, fill_rejects, &plan, &copied, err));
    if (copied.rows_loaded == t->result.rows_rejected) return CALVE_OK;
    return error_set(err, CALVE_EIO, "the tasks rejected %" PRIu64 " rows, and their files hold %" PRIu64,
                     t->result.rows_rejected, copied.rows_loaded);
}

static calve_status sweep_other_attempts(rounds *r, const tally *t, calve_error *err) {
    text_list names = {ARENA_NEW(&r->arena, const char *, t->files.count), t->files.count};
    TRY_ALLOC(names.items);
    for (size_t i = 0; i < names.count; i++) names.items[i] = strrchr(t->files.items[i], '/') + 1;
    text_list_sort(names);
    const char *folder = recovery_folder(r->table->tx->warehouse, &r->table->entry, &r->arena);
    TRY_ALLOC(folder);
    size_t found;
    TRY(sweep_data_except(&r->table->entry, folder, names, &found, err));
    if (found == names.count) return CALVE_OK;
    return error_set(err, CALVE_EIO, "%zu of the files that the tasks wrote are not in %s. Nothing was loaded",
                     names.count - found, table_view(r->table)->location);
}

calve_status driver_make_pass(load_driver *d, const load_pass *pass, load_result *out, calve_error *err) {
    if (++d->passes > MOST_PASSES)
        return error_set(err, CALVE_EDATA, "the columns' types do not settle; declare them with --columns");
    SCOPED(rounds_end) rounds r = {d, pass, pass->target->table, .arena = {0}};
    const table_metadata *m = table_view(r.table);
    tally t;
    survey_begin(pass->spellings);
    TRY(prepare(&r, err));
    r.brief.skims = true;
    TRY(run_round(&r, &t, err));
    if (t.skims) division_take_skims(&r.division, pass->files, t.skims);

    bool has_partitions = m->spec->count || scheme_is_in(m);
    r.brief.skims = false;
    r.brief.shuffles = !d->how.no_shuffle && (r.brief.of_streams || (has_partitions && r.division.ntasks > 1));
    TRY(run_round(&r, &t, err));
    TRY(end_lease(&r, err));
    TRY(check_guesses(&r, &t, err));
    TRY(check_counts(&r, &t, err));
    text_list_sort(t.files);
    TRY(check_keys(&r, &t, err));
    TRY(gather_rejects(&r, &t, err));
    TRY(sweep_other_attempts(&r, &t, err));
    uint64_t bytes = 0;
    for (size_t i = 0; i < pass->files->count; i++) bytes += pass->files->files[i].source.info.size;
    progress_restart(pass->how->progress, bytes);
    *out = t.result;
    return CALVE_OK;
}
