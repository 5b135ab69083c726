#include "table/file_load.h"

#include "column/declare.h"
#include "format/arrow/source.h"
#include "format/json/findings.h"
#include "load/growth.h"
#include "storage/access.h"
#include "table/evolution.h"
#include "table/layout.h"
#include "table/new_files.h"
#include "table/references.h"
#include "table/rejects.h"
#include "table/srid.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A load starts again when a rival has loaded one of its files, or has created or altered its table, and when
 * a late value changes a column's spelling, or the keys or types of JSON. */
enum { MOST_CONFLICTS = 32 };

typedef struct {
    warehouse *warehouse;
    const file_load *job;
    const char *spill_folder;
    feed_file *sources;
    size_t nsources;
    arrow_source *arrow; /* the one source, if it is a stream */
    uint64_t files_filtered;
    arena *results;
    calve_load_report *report;
    survey *spellings;
    replacement *replacement; /* NULL unless a partition is replaced */
} loader;

/* One try, in one transaction. */
typedef struct {
    arena arena;
    transaction *tx;
    feed_plan files;  /* those to load */
    shape *guesses;   /* NULL unless the types come from the files */
    const bool *held; /* for each of those, whether the table holds it; NULL for a new table */
    load_target target;
} attempt;

static void attempt_end(attempt *t) {
    transaction_end(t->tx);
    arena_free(&t->arena);
}

static calve_status describe_columns(const loader *l, const schema *columns, calve_error *err) {
    SCOPED(buffer_free) buffer text = {0};
    schema_declare(columns, &text);
    TRY_ALLOC(!text.failed && (l->report->columns = arena_copy(l->results, buffer_span(&text))));
    return CALVE_OK;
}

static calve_status report_result(const loader *l, const attempt *t, const load_result *result, calve_error *err) {
    calve_load_report *r = l->report;
    r->rows_read = result->rows_read, r->rows_loaded = result->rows_loaded, r->rows_rejected = result->rows_rejected;
    r->values_rounded = result->values_rounded;
    r->files_read = t->files.count, r->bytes_read = l->job->progress->bytes_total;
    r->files_written = result->nfiles;
    r->bytes_written = result->bytes_written;
    if (l->replacement) {
        r->rows_swapped_in = l->replacement->rows_swapped_in, r->rows_late = l->replacement->rows_late;
        r->rows_replaced = (uint64_t)l->replacement->rows_replaced;
        TRY_ALLOC(r->partition = arena_strdup(l->results, l->replacement->name));
    }
    if (r->rows_rejected) TRY_ALLOC(r->rejects_table = name_with_suffix(l->job->name, "", REJECTS_SUFFIX, l->results));
    constraint_list rules = {0};
    if (l->job->options->dry_run) TRY(constraints_for_change(t->target.table, NULL, l->results, &rules, err));
    for (size_t i = 0; i < rules.count; i++) r->keys_unchecked |= rules.items[i].kind != RULE_CHECK;
    TRY_ALLOC(r->load_id = arena_strdup(l->results, transaction_id(t->tx)));
    TRY(load_sources_unused_keys(&t->files, &table_view(t->target.table)->schema, l->results, &r->unused_folder_keys,
                                 err));
    if (t->guesses) TRY(shape_describe_strays(t->guesses, l->spellings, l->results, &r->made_text, err));
    return describe_columns(l, &table_view(t->target.table)->schema, err);
}

static calve_status write_rows(const loader *l, attempt *t, const append_options *how, load_result *result,
                               calve_error *err) {
    const file_load *job = l->job;
    const load_pass pass = {.options = job->options,
                            .target = &t->target,
                            .files = &t->files,
                            .guesses = t->guesses,
                            .spellings = l->spellings,
                            .how = how,
                            .replacement = l->replacement,
                            .report = l->report,
                            .results = l->results};
    if (job->delegate) return job->delegate(job->delegate_context, &pass, result, err);
    return (job->options->merge_key ? load_pass_merge : load_pass_append)(&pass, result, err);
}

/* Keys that repeat have the input read a second time. */
static calve_status keep_stream_for_keys(const loader *l, attempt *t, calve_error *err) {
    constraint_list rules = {0};
    if (!l->job->options->dry_run) TRY(constraints_for_change(t->target.table, NULL, &t->arena, &rules, err));
    bool has_keys = l->job->options->merge_key;
    for (size_t i = 0; i < rules.count; i++) has_keys |= rules.items[i].kind != RULE_CHECK;
    if (has_keys) arrow_source_keep(l->arrow);
    return CALVE_OK;
}

/* The numbers no longer show their sign, so the table keeps it for later loads. */
#define CURRENCY_PROPERTY "calve.currency"

static const char *currency_of(table *t) { return property_find(table_view(t)->properties, CURRENCY_PROPERTY); }

static calve_status record_currency(const loader *l, table *t, calve_error *err) {
    SCOPED(buffer_free) buffer sign = {0};
    survey_print_currency(l->spellings, &sign);
    TRY_ALLOC(buffer_string(&sign));
    return !sign.size || currency_of(t) ? CALVE_OK : table_set_property(t, CURRENCY_PROPERTY, sign.data, err);
}

static calve_status read_files(const loader *l, attempt *t, calve_error *err) {
    const calve_load_options *o = l->job->options;
    if (l->arrow) TRY(keep_stream_for_keys(l, t, err));
    if (l->job->bind_defaults)
        TRY(l->job->bind_defaults(l->job->context, t->target.table, &t->arena, &t->files.defaults, err));
    append_options how = {.budget = l->job->budget,
                          .spill_folder = l->spill_folder,
                          .progress = l->job->progress,
                          .defaults = t->files.defaults,
                          .clustering = &t->target.arrangement.clustering,
                          .target_file_bytes = t->target.arrangement.target_file_bytes,
                          .reject_limit = o->reject_limit,
                          .observe = l->replacement ? replacement_observe : NULL,
                          .context = l->replacement,
                          .dry_run = o->dry_run};
    load_result result;
    const workspace space = {how.budget, how.spill_folder, how.progress};
    savepoint start = transaction_savepoint(t->tx);
    if (l->replacement)
        TRY(replacement_begin(l->replacement, &space, t->tx, t->target.table, o->replace_partition, &t->files, t->held,
                              o->dry_run, &t->arena, err));
    TRY(write_rows(l, t, &how, &result, err));
    if (l->replacement) TRY(replacement_end(l->replacement, err));
    TRY(references_settle(&space, t->tx, start, false, err));
    TRY(report_result(l, t, &result, err));
    TRY(record_currency(l, t->target.table, err));
    return o->dry_run ? CALVE_OK : new_files_record(t->tx, t->target.table, &t->files, o->force, err);
}

static bool has_widened(const loader *l, const attempt *t, calve_status status) {
    return status == CALVE_ECONFLICT && t->guesses && t->guesses->widened && !survey_changed(l->spellings);
}

/* Leaves t->target.table NULL if no file says what the columns are. */
static calve_status create_and_read(const loader *l, attempt *t, calve_error *err) {
    if (!t->files.count && l->job->options->leave_unfinished) return CALVE_OK;
    if (!l->job->options->columns) {
        TRY_ALLOC(t->guesses = ARENA_NEW(&t->arena, shape, 1));
        TRY(shape_from_files(&t->files, l->spellings, &t->arena, t->guesses, err));
        if (t->guesses->columns.count == 0) return CALVE_OK;
        if (l->job->options->evolve) TRY(shape_add_from_files(t->guesses, &t->files, err));
        TRY(shape_add_from_folders(t->guesses, &t->files, err));
    }
    l->report->created = true;
    for (savepoint start = transaction_savepoint(t->tx);;) {
        TRY(load_target_create(t->tx, l->job->name, l->job->options, t->guesses, &t->arena, &t->target, err));
        calve_status status = read_files(l, t, err);
        if (!has_widened(l, t, status)) return status;
        TRY(transaction_rollback_to(t->tx, start, err));
        TRY(shape_settle(t->guesses, err));
    }
}

/* The first file speaks for all. One that differs is refused when it is read. */
static calve_status adopt_srids(const feed_plan *files, table *t, calve_error *err) {
    for (size_t i = 0; i < table_view(t)->schema.count; i++) {
        const field *f = &table_view(t)->schema.fields[i];
        if (!srid_is_open(&f->type)) continue;
        SCOPED(input_close) opened_input opened;
        TRY(input_open(files, files->files, &opened, err));
        int found = schema_find(&opened.input->columns, f->name);
        if (found >= 0) TRY(table_adopt_srid(t, i, opened.input->columns.fields[found].type.srid, err));
    }
    return CALVE_OK;
}

static calve_status evolve_and_read(const loader *l, attempt *t, table *existing, calve_error *err) {
    TRY_ALLOC(t->guesses = ARENA_NEW(&t->arena, shape, 1));
    TRY(shape_from_table(&table_view(existing)->schema, &t->arena, t->guesses, err));
    TRY(shape_add_from_files(t->guesses, &t->files, err));
    TRY(shape_add_from_folders(t->guesses, &t->files, err));
    for (savepoint start = transaction_savepoint(t->tx);;) {
        TRY(evolution_apply(existing, &t->guesses->columns, err));
        TRY(load_target_adopt(existing, l->job->options, &t->arena, &t->target, err));
        calve_status status = read_files(l, t, err);
        if (!has_widened(l, t, status)) return status;
        TRY(transaction_rollback_to(t->tx, start, err));
        TRY(shape_settle(t->guesses, err));
    }
}

static calve_status adopt_and_read(const loader *l, attempt *t, table *existing, calve_error *err) {
    const calve_load_options *o = l->job->options;
    const schema before = table_view(existing)->schema;
    survey_adopt_currency(l->spellings, currency_of(existing));
    if (o->evolve && o->columns) TRY(load_target_evolve(existing, o, &t->arena, err));
    TRY(load_target_adopt(existing, o, &t->arena, &t->target, err));
    size_t listed = t->files.count;
    bool *held = ARENA_NEW(&t->arena, bool, listed);
    TRY_ALLOC(t->held = held);
    TRY(new_files_review(existing, &t->files, o, held, err));
    /* A replacement reads all of its files, or none. */
    bool all = o->force || (l->replacement && memchr(held, false, listed));
    t->files.count = 0;
    for (size_t i = 0; i < listed; i++)
        if (all || !held[i]) memmove(&t->files.files[t->files.count++], &t->files.files[i], sizeof *t->files.files);
    l->report->files_skipped = listed - t->files.count;
    if (t->files.count) {
        TRY(adopt_srids(&t->files, existing, err));
        TRY(o->evolve && !o->columns ? evolve_and_read(l, t, existing, err) : read_files(l, t, err));
    }
    return o->evolve ? evolution_describe(existing, &before, l->results, &l->report->evolved, err) : CALVE_OK;
}

/* A table may live beside its sources, where a wildcard finds its files too. */
static void leave_out_own_files(const table *t, feed_plan *files) {
    size_t kept = 0;
    for (const feed_file *f = files->files; f < files->files + files->count; f++)
        if (!layout_is_file_of(table_view(t), f->source.info.location)) memmove(&files->files[kept++], f, sizeof *f);
    files->count = kept;
}

static calve_status try_once(const loader *l, calve_error *err) {
    const calve_load_options *o = l->job->options;
    SCOPED(attempt_end) attempt t = {0};
    t.files = load_pass_feed(o, &l->job->budget, l->job->progress, l->spellings);
    t.files.files = ARENA_NEW(&t.arena, feed_file, l->nsources), t.files.count = l->nsources;
    TRY_ALLOC(t.files.files);
    findings_accept(t.files.options.findings);
    memcpy(t.files.files, l->sources, l->nsources * sizeof *l->sources);
    *l->report = (calve_load_report){.snapshot_id = NO_SNAPSHOT, .files_filtered = l->files_filtered};

    table *existing;
    TRY(transaction_begin(l->warehouse, &t.tx, err));
    if (o->dry_run) transaction_rehearse(t.tx);
    calve_status found = transaction_open_table(t.tx, l->job->name, &existing, err);
    if (found != CALVE_ENOTFOUND) TRY(found);
    if (found == CALVE_OK) leave_out_own_files(existing, &t.files);
    if (o->leave_unfinished)
        TRY(new_files_leave_unfinished(found == CALVE_OK ? existing : NULL, &t.files, o->settle_ms, o->merge_key,
                                       &l->report->files_waiting, err));
    TRY(found == CALVE_OK ? adopt_and_read(l, &t, existing, err) : create_and_read(l, &t, err));
    if (o->dry_run) return CALVE_OK;
    TRY(progress_check(l->job->progress, err));
    TRY(transaction_commit(t.tx, err));
    if (t.target.table) l->report->snapshot_id = table_new_snapshot_id(t.target.table);
    return CALVE_OK;
}

/* A pipe is copied first, since a load may have to start again. */
static calve_status spool(const loader *l, feed_file *f, calve_error *err) {
    bool standard = strcmp(f->source.info.location, "-") == 0;
    int fd = standard ? STDIN_FILENO : open(f->source.info.location, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) return error_from_errno(err, "opening %s", f->source.name);
    calve_status status = file_spool(fd, f->source.name, l->spill_folder, l->job->progress, &f->spool, err);
    if (!standard) close(fd);
    return status;
}

static calve_status list_sources(const loader *l, load_sources *chosen, arena *a, source_list *out, calve_error *err) {
    const calve_load_options *o = l->job->options;
    const char *folder = warehouse_folder(l->warehouse);
    credential named;
    if (o->credential) TRY(credential_find(folder, o->credential, a, &named, err));
    WITH_CREDENTIAL(o->credential ? &named : NULL);
    return load_sources_list(chosen, folder, a, out, err);
}

static calve_status run_job(loader *l, arena *a, calve_error *err) {
    const calve_load_options *o = l->job->options;
    load_sources chosen = {o, l->job->choose_folders, .context = l->job->context};
    source_list list = {&(source_file){ARROW_SOURCE_NAME, {.location = "-"}, .piped = true}, 1};
    if (o->stream)
        TRY(arrow_source_new(o->stream, l->spill_folder, &l->arrow, err));
    else
        TRY(list_sources(l, &chosen, a, &list, err));
    TRY_ALLOC(l->sources = ARENA_NEW(a, feed_file, list.count));
    for (l->nsources = 0; l->nsources < list.count;) {
        feed_file *f = &l->sources[l->nsources];
        f->source = list.files[l->nsources++];
        if (f->source.piped && o->leave_unfinished)
            return error_set(err, CALVE_EUSAGE, "%s is no file, so there is no telling when it is finished",
                             f->source.name);
        if (f->source.piped && !l->arrow && l->job->delegate)
            return error_set(err, CALVE_EUSAGE, "%s is no file, so tasks cannot read it", f->source.name);
        if (f->source.piped && !(f->arrow = l->arrow)) TRY(spool(l, f, err));
    }
    TRY(load_pass_survey(o, l->nsources, &l->spellings, err));
    chosen.files = l->sources, chosen.count = l->nsources;
    TRY(load_sources_arrange(&chosen, a, err));
    l->sources = chosen.files, l->nsources = chosen.count, l->files_filtered = chosen.filtered;
    calve_status status = try_once(l, err);
    for (int conflicts = 0; status == CALVE_ECONFLICT && conflicts < MOST_CONFLICTS; conflicts++) {
        if (l->replacement && l->replacement->overtaken) break;
        if (l->arrow && arrow_source_is_spent(l->arrow))
            return error_wrap(err, "nothing was loaded, and " ARROW_SOURCE_NAME " cannot be read twice; load it again");
        status = try_once(l, err);
    }
    return status;
}

calve_status file_load_run(warehouse *w, const file_load *job, arena *a, calve_load_report *report, calve_error *err) {
    const char *temporary = getenv("TMPDIR");
    loader l = {.warehouse = w, .job = job, .results = a, .report = report};
    replacement partition = {0};
    if (job->options->replace_partition) l.replacement = &partition;
    l.spill_folder = !job->options->dry_run ? warehouse_spill_folder(w) : temporary ? temporary : P_tmpdir;
    SCOPED(arena_free) arena scratch = {0};
    calve_status status = run_job(&l, &scratch, err);
    survey_free(l.spellings);
    arrow_source_free(l.arrow);
    for (size_t i = 0; i < l.nsources; i++) file_close(l.sources[i].spool);
    return status;
}
