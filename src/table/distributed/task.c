#include "table/distributed/task.h"

#include "column/alike.h"
#include "format/arrow/source.h"
#include "format/json/findings.h"
#include "table/distributed/pieces.h"
#include "table/rejects.h"
#include "table/state.h"

enum { MOST_PASSES = 32 };

typedef struct {
    reject_target rejects; /* comes first, for describe_rejects */
    outpost *outpost;
    file_load job;
    assignment assigned;
    arrow_source *arrow;
    survey *spellings;
    feed_plan files;
    load_target target;
    shape shape, *guesses;
    task_result result;
} writing;

static void writing_end(writing *w) {
    survey_free(w->spellings);
    arrow_source_free(w->arrow);
}

/* Which of day and month comes first in a folder's name is settled by all of the load's folders. */
static calve_status find_folders(writing *w, calve_error *err) {
    const load_brief *b = &w->outpost->brief;
    folder_set *set = ARENA_NEW(&w->outpost->arena, folder_set, 1);
    TRY_ALLOC(set);
    set->arena = &w->outpost->arena;
    for (feed_file *f = w->files.files; f < w->files.files + w->files.count; f++)
        TRY(folders_add(set, f->source.name, &f->folder, err));
    TRY(folders_settle(set, b->options.date_format, err));
    for (size_t i = 0; i < b->nfolder_orders; i++) {
        int key = schema_find_alike(&set->keys, b->folder_orders[i].key);
        if (key >= 0) set->spellings[key] = (text_spelling){.loose = true, .order = b->folder_orders[i].order};
    }
    return CALVE_OK;
}

static calve_status list_files(writing *w, calve_error *err) {
    const outpost *o = w->outpost;
    for (size_t i = 0; i < w->assigned.count; i++) {
        const assigned_file *from = &w->assigned.files[i];
        feed_file *f = &w->files.files[i];
        f->source = from->source, f->share = from->is_shared ? &from->share : NULL;
        if (from->credential && from->credential < o->secrets.count)
            f->source.info.credential = &o->secrets.items[from->credential];
        for (size_t k = 0; k < from->late.count; k++)
            TRY(survey_add_late_column(w->spellings, i, from->late.sources[k], &(bool){false}, err));
    }
    return o->brief.options.no_folder_values ? CALVE_OK : find_folders(w, err);
}

static calve_status open_sources(writing *w, const calve_task *given, calve_error *err) {
    outpost *o = w->outpost;
    const load_brief *b = &o->brief;
    TRY(wire_read(&ASSIGNMENT_MESSAGE, given->task, &o->arena, &w->assigned, err));
    if (w->assigned.round != b->round) return error_set(err, CALVE_EUSAGE, "the task and the brief are of two rounds");
    if (b->of_streams != (given->stream != NULL))
        return error_set(err, CALVE_EUSAGE, "the plan is for %s", b->of_streams ? "streams, so give one" : "files");
    size_t count = b->of_streams ? 1 : w->assigned.count;
    w->result.number = b->of_streams ? given->stream_number : w->assigned.number;
    TRY(load_pass_survey(&b->options, count, &w->spellings, err));
    survey_set_common(w->spellings, b->guessed.survey, b->of_many_files);
    TRY(guesswork_add_json(&b->guessed, w->spellings, err));
    findings_accept(survey_findings(w->spellings));
    w->files = load_pass_feed(w->job.options, &w->job.budget, w->job.progress, w->spellings);
    TRY_ALLOC(w->files.files = ARENA_NEW(&o->arena, feed_file, w->files.count = count));
    if (!b->of_streams) return list_files(w, err);
    TRY(arrow_source_new(given->stream, o->space.spill_folder, &w->arrow, err));
    const char *name = arena_printf(&o->arena, "stream %zu", given->stream_number);
    TRY_ALLOC(name);
    w->files.files->source = (source_file){name, {.location = "-"}, .piped = true};
    w->files.files->arrow = w->arrow;
    return CALVE_OK;
}

static calve_status skim(writing *w, calve_error *err) {
    const feed_file *f = w->files.files;
    const schema *columns = &table_view(w->outpost->table)->schema;
    schema expected = {ARENA_NEW(&w->outpost->arena, field, w->target.nlisted), 0};
    TRY_ALLOC(expected.fields);
    for (size_t i = 0; i < w->target.nlisted; i++)
        if (!folder_gives(f->folder, columns->fields[w->target.listed[i]].name))
            expected.fields[expected.count++] = columns->fields[w->target.listed[i]];
    feed_plan plan = w->files;
    plan.options.expected = expected.count ? &expected : columns;
    SCOPED(input_close) opened_input opened;
    TRY(input_open(&plan, f, &opened, err));
    input *in = opened.input;
    if (in->divisible && in->format->skim) return in->format->skim(in, f->share, &w->result.skim, err);
    return error_set(err, CALVE_ECHANGED, "%s has changed since the load was planned", in->name);
}

/* The shape as the driver has it. Its columns are the table's first. */
static calve_status restore_shape(writing *w, calve_error *err) {
    outpost *o = w->outpost;
    const guesswork *g = &o->brief.guessed;
    if (!g->ncolumns) return CALVE_OK;
    w->shape = (shape){.lock = PTHREAD_MUTEX_INITIALIZER, .arena = &o->arena};
    TRY_ALLOC(schema_copy(&(schema){table_view(o->table)->schema.fields, g->ncolumns}, &o->arena, &w->shape.columns) &&
              (w->shape.findings = ARENA_NEW(&o->arena, shape_column, g->ncolumns)));
    memcpy(w->shape.findings, g->columns, g->ncolumns * sizeof *g->columns);
    return shape_settle(w->guesses = &w->shape, err);
}

static bool describe_rejects(const reject_target *self, const schema *columns, const bad_row *rows, size_t count,
                             arena *a, batch *out) {
    return rejects_batch(columns, ((const writing *)self)->outpost->brief.transaction_id, rows, count, a, out);
}

/* Their files are named as the table's own. */
static calve_status open_rejects(writing *w, calve_error *err) {
    outpost *o = w->outpost;
    const table_metadata *own = table_view(o->table);
    table_metadata *m;
    TRY(metadata_new(&(table_definition){own->uuid, own->location, .schema = rejects_schema()}, &m, err));
    TRY(transaction_take(o->tx, m, err));
    w->rejects.describe = describe_rejects;
    return outpost_add_table(o, m, &w->rejects.table, err);
}

/* A change of spelling has the task start again. What changes a type is the driver's business. */
static calve_status make_passes(writing *w, calve_error *err) {
    outpost *o = w->outpost;
    const append_options how = {o->space.budget,
                                o->space.spill_folder,
                                o->space.progress,
                                .defaults = w->files.defaults,
                                .clustering = &w->target.arrangement.clustering,
                                .target_file_bytes = w->target.arrangement.target_file_bytes,
                                .reject_limit = o->brief.options.reject_limit,
                                .rejects = &w->rejects,
                                .defers_keys = true,
                                .interim = o->brief.shuffles};
    task_result *r = &w->result;
    for (int passes = 1;; passes++) {
        TRY(restore_shape(w, err));
        findings_accept(survey_findings(w->spellings));
        calve_load_report report = {.created = o->brief.creates};
        const load_pass pass = {.options = w->job.options,
                                .target = &w->target,
                                .files = &w->files,
                                .guesses = w->guesses,
                                .spellings = w->spellings,
                                .how = &how,
                                .report = &report,
                                .results = &o->arena};
        load_result counts;
        calve_status status = load_pass_append(&pass, &counts, err);
        if (status == CALVE_OK) {
            r->rows_read = counts.rows_read, r->rows_loaded = counts.rows_loaded;
            r->rows_rejected = counts.rows_rejected, r->values_rounded = counts.values_rounded;
            r->rows_skipped = report.rows_skipped, r->detected = report.detected;
        }
        if (status != CALVE_ECONFLICT || passes == MOST_PASSES) return status;
        TRY(transaction_rollback_to(o->tx, (savepoint){0}, err));
        r->lacks_orders = survey_lacks_orders(w->spellings);
        r->is_void = r->lacks_orders || !survey_changed(w->spellings) ||
                     (w->guesses && findings_changed(survey_findings(w->spellings)));
        if (r->is_void) return CALVE_OK;
    }
}

static calve_status write_rows(writing *w, arena *a, calve_task_report *out, calve_error *err) {
    outpost *o = w->outpost;
    task_result *r = &w->result;
    TRY(w->job.bind_defaults(w->job.context, o->table, &o->arena, &w->files.defaults, err));
    TRY(open_rejects(w, err));
    if (o->brief.shuffles) TRY(pieces_open_table(o, &w->target.table, err));
    TRY(make_passes(w, err));
    r->guessed = guesswork_of(w->spellings, w->guesses);
    TRY_ALLOC(r->readings = ARENA_NEW(&o->arena, file_reading, r->nreadings = w->assigned.count));
    uint64_t bytes = 0;
    for (size_t i = 0; i < r->nreadings; i++) {
        const feed_file *f = &w->files.files[i];
        r->readings[i] = (file_reading){f->rows, f->digest, late_columns_of(w->spellings, i)};
        bytes += f->share ? f->share->to - f->share->from : f->source.info.size;
    }
    TRY(outpost_list_files(o, w->rejects.table, &r->rejects, &r->nrejects, err));
    if (!o->brief.shuffles) return outpost_list_files(o, o->table, &r->files, &r->nfiles, err);
    size_t target_bytes = w->target.arrangement.target_file_bytes ?: DEFAULT_TARGET_FILE_BYTES;
    return pieces_make(o, w->target.table, bytes, target_bytes, r, a, out, err);
}

calve_status task_write(outpost *o, const calve_task *given, file_load job, arena *a, calve_task_report *out,
                        calve_error *err) {
    job.options = &o->brief.options, job.budget = o->space.budget, job.progress = o->space.progress;
    SCOPED(writing_end) writing w = {.outpost = o, .job = job};
    TRY(open_sources(&w, given, err));
    TRY(load_target_adopt(o->table, job.options, &o->arena, &w.target, err));
    TRY(o->brief.skims ? skim(&w, err) : write_rows(&w, a, out, err));
    return outpost_finish(o, &w.result, a, &out->result, err);
}
