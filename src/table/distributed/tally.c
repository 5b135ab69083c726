#include "table/distributed/tally.h"

#include <stdlib.h>

/* Results are taken in the order of their tasks, so that a scheduler's own order shows nowhere. */
typedef struct {
    calve_message bytes;
    bool merged;
    uint64_t id; /* a write's number, or a merge's seal */
} arrival;

static int by_task(const void *left, const void *right) {
    const arrival *a = left, *b = right;
    return a->merged != b->merged ? a->merged - b->merged : ORDER(a->id, b->id);
}

static calve_status read_result(const tally *t, calve_message bytes, arena *a, task_result *out, calve_error *err) {
    arena_reset(a);
    *out = (task_result){table_view(t->pass->target->table), t->brief->round, .round = 0};
    TRY(wire_read(&RESULT_MESSAGE, bytes, a, out, err));
    if (out->round == t->brief->round) return CALVE_OK;
    return error_set(err, CALVE_EUSAGE, "one of the results belongs to another plan, or to an earlier round");
}

static calve_status take_files(tally *t, const task_result *r, calve_error *err) {
    for (size_t i = 0; i < r->nfiles; i++) {
        TRY_ALLOC(text_list_add(&t->files, t->arena, arena_strdup(t->arena, r->files[i].location)));
        t->rows_in_files += (uint64_t)r->files[i].rows;
        t->result.bytes_written += (uint64_t)r->files[i].size_bytes;
    }
    t->result.nfiles += r->nfiles;
    for (size_t i = 0; i < r->nrejects; i++) {
        feed_file *f = ARENA_PUSH(t->arena, t->rejects, t->nrejects);
        TRY_ALLOC(f && (f->source.name = arena_strdup(t->arena, r->rejects[i].location)));
        f->source.info = (file_info){.location = f->source.name, .size = (uint64_t)r->rejects[i].size_bytes};
    }
    return r->nfiles ? table_append(t->pass->target->table, r->files, r->nfiles, err) : CALVE_OK;
}

/* A task that has a file to itself, and the table's own types, has dealt with a late spelling as one process would. */
static calve_status take_readings(tally *t, const task_result *r, calve_error *err) {
    const load_pass *p = t->pass;
    for (size_t i = 0; i < r->nreadings; i++) {
        const portion *part = &t->division->portions[t->division->firsts[r->number] + i];
        const file_reading *reading = &r->readings[i];
        feed_file *f = &p->files->files[part->file];
        f->rows = reading->rows + (part->share.from ? f->rows : 0);
        f->digest = reading->digest + (part->share.from ? f->digest : 0);
        for (size_t k = 0; (part->is_shared || p->guesses) && k < reading->late.count; k++)
            TRY(survey_add_late_column(p->spellings, part->file, reading->late.sources[k], &t->has_late_columns, err));
    }
    return CALVE_OK;
}

static calve_status take_guesswork(tally *t, const task_result *r, calve_error *err) {
    const load_pass *p = t->pass;
    uint32_t sign = r->guessed.survey.currency;
    t->mixes_currencies |= sign && t->currency && sign != t->currency;
    if (!t->currency) t->currency = sign;
    t->has_void |= r->is_void, t->lacks_orders |= r->lacks_orders;
    for (size_t i = 0; i < r->guessed.ncolumns; i++)
        if (shape_take_findings(p->guesses, i, &r->guessed.columns[i], err) != CALVE_OK)
            return error_wrap(err, "column %s", p->guesses->columns.fields[i].name);
    return guesswork_add_json(&r->guessed, p->spellings, err);
}

static calve_status take_write(tally *t, const task_result *r, calve_error *err) {
    calve_load_report *report = t->pass->report;
    t->result.rows_read += r->rows_read, t->result.rows_loaded += r->rows_loaded;
    t->result.rows_rejected += r->rows_rejected, t->result.values_rounded += r->values_rounded;
    t->seal_made += r->seal;
    if (!r->number) report->rows_skipped = 0, report->detected = NULL;
    report->rows_skipped += r->rows_skipped;
    if (r->detected && !report->detected) TRY_ALLOC(report->detected = arena_strdup(t->pass->results, r->detected));
    TRY(take_readings(t, r, err));
    TRY(take_guesswork(t, r, err));
    return take_files(t, r, err);
}

/* `all` is in order, and has no task twice. */
static calve_status check_complete(const tally *t, const arrival *all, size_t count, size_t streams, calve_error *err) {
    const division *d = t->division;
    size_t ntasks = t->brief->of_streams ? streams : d->ntasks, at = 0, wanted = 0;
    for (size_t number = 0; number < ntasks; number++) {
        if (t->brief->skims && !d->portions[d->firsts[number]].needs_skim) continue;
        if (at == count || all[at].merged || all[at++].id != number)
            return error_set(err, CALVE_EUSAGE, "there is no result of task %zu. Nothing was loaded", wanted);
        wanted++;
    }
    if (at == count || all[at].merged) return CALVE_OK;
    return error_set(err, CALVE_EUSAGE, "there were to be %zu streams, but one has the number %llu. Nothing was loaded",
                     streams, (unsigned long long)all[at].id);
}

calve_status tally_take(tally *t, round_results results, calve_error *err) {
    SCOPED(arena_free) arena scratch = {0};
    arrival *all = ARENA_NEW(t->arena, arrival, results.count);
    TRY_ALLOC(all && (!t->brief->skims || (t->skims = ARENA_NEW(t->arena, share_skim, t->division->ntasks))));
    task_result r;
    for (size_t i = 0; i < results.count; i++) {
        TRY(read_result(t, results.items[i], &scratch, &r, err));
        all[i] = (arrival){results.items[i], r.merged, r.merged ? r.seal : r.number};
    }
    qsort(all, results.count, sizeof *all, by_task);
    size_t count = 0;
    for (size_t i = 0; i < results.count; i++)
        if (!count || by_task(&all[count - 1], &all[i])) all[count++] = all[i];
    TRY(check_complete(t, all, count, results.streams, err));
    for (size_t i = 0; i < count; i++) {
        TRY(read_result(t, all[i].bytes, &scratch, &r, err));
        if (r.merged) t->seal_merged += r.seal;
        if (t->skims) t->skims[r.number] = r.skim;
        if (!t->skims) TRY(r.merged ? take_files(t, &r, err) : take_write(t, &r, err));
    }
    return CALVE_OK;
}
