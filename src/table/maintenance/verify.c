#include "table/maintenance/verify.h"

#include "iceberg/bound.h"
#include "iceberg/location_set.h"
#include "iceberg/reach.h"
#include "iceberg/summary.h"
#include "scan/audit.h"
#include "table/indexes.h"
#include "table/state.h"
#include "table/statistics/store.h"

#include <math.h>

enum { MOST_PROBLEMS_KEPT = 100, FILES_AT_ONCE = 4096 };

typedef struct {
    const workspace *space;
    table *table;
    const table_metadata *m;
    bool quick;
    arena arena, batch_arena;
    const placer *placer; /* NULL without named partitions */
    index_list indexes;
    scan_table *scan;
    location_set seen;
    tally totals;
    const manifest_file *listed; /* the row of the manifest that is being read */
    manifest_file counted;
    bool has_gaps; /* a manifest could not be read */
    audit_job *jobs;
    size_t njobs;
    text_list older; /* files that only earlier snapshots have */

    pthread_mutex_t lock; /* over these: */
    arena *results;
    calve_verify_report *report;
    const char **problems;
} verifier;

static void verifier_end(verifier *v) {
    scan_table_free(v->scan);
    location_set_free(&v->seen);
    arena_free(&v->arena), arena_free(&v->batch_arena);
}

/* Takes a failure that shows damage for a problem, and passes any other on. */
static calve_status note(verifier *v, calve_status status, calve_error *err) {
    if (status != CALVE_EDATA && status != CALVE_ENOTFOUND) return status;
    LOCKED(&v->lock);
    v->report->problems_found++;
    if (v->report->nproblems == MOST_PROBLEMS_KEPT) return CALVE_OK;
    TRY_ALLOC(v->problems[v->report->nproblems++] = arena_strdup(v->results, err->text));
    return CALVE_OK;
}

#define PROBLEM(v, ...) note(v, error_set(err, CALVE_EDATA, __VA_ARGS__), err)

static calve_status check_size(const char *location, int64_t expected, calve_error *err) {
    file_info about;
    TRY(storage_stat(location, &about, err));
    if (expected < 0 || about.size == (uint64_t)expected) return CALVE_OK;
    return error_set(err, CALVE_EDATA, "%s has %llu bytes, where the metadata says %lld", location,
                     (unsigned long long)about.size, (long long)expected);
}

static calve_status check_file(void *context, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    verifier *v = context;
    const audit_job *job = &v->jobs[index];
    TRY(progress_check(v->space->progress, err));
    calve_status status = check_size(job->file->location, job->file->size_bytes, err);
    if (status == CALVE_OK && !v->quick && job->file->content == CONTENT_DATA)
        status = audit_file(v->scan, &v->space->budget, job, err);
    return note(v, status, err);
}

static calve_status check_files(verifier *v, calve_error *err) {
    unsigned threads = v->space->budget.threads;
    TRY(threads_for(v->quick ? storage_threads(v->m->location, threads) : threads, v->njobs, check_file, v, err));
    v->jobs = NULL, v->njobs = 0;
    arena_reset(&v->batch_arena);
    return CALVE_OK;
}

static calve_status find_indexes(verifier *v, const data_file *f, index_list *out, calve_error *err) {
    for (const index_definition *d = v->indexes.items; d < v->indexes.items + v->indexes.count; d++) {
        bool covers;
        TRY_ALLOC(index_covers_file(d, v->m, v->placer, f, &v->batch_arena, &covers));
        if (!covers) continue;
        index_definition *slot = ARENA_PUSH(&v->batch_arena, out->items, out->count);
        TRY_ALLOC(slot);
        *slot = *d;
    }
    v->report->sidecars += v->quick ? 0 : out->count;
    return CALVE_OK;
}

static bool summary_admits(const datatype *t, const partition_summary *s, const value *found) {
    if (found->null) return s->has_null;
    if (value_member_of(t) == VALUE_REAL && isnan(found->real)) return s->has_nan;
    if (!s->lower.data && !s->upper.data) return !s->has_null;
    if (t->kind == TYPE_UUID) return true; /* writers order these in two ways, so no scan trusts the bounds */
    const value lower = bound_decode(t, s->lower), upper = bound_decode(t, s->upper);
    return !audit_is_below(t, found, &lower) && !audit_is_below(t, &upper, found);
}

static calve_status check_summaries(verifier *v, const data_file *f, calve_error *err) {
    const partition_spec *spec = metadata_spec(v->m, f->spec_id);
    for (size_t i = 0; i < MIN(spec->count, v->listed->nsummaries); i++) {
        const datatype *type = metadata_partition_type(v->m, &spec->fields[i]);
        if (type && !summary_admits(type, &v->listed->summaries[i], &f->partition[i]))
            return PROBLEM(v,
                           "%s: its partition value of %s is outside the range that the manifest list gives for %s, "
                           "so queries can miss rows",
                           f->location, spec->fields[i].name, v->listed->location);
    }
    return CALVE_OK;
}

static calve_status visit_entry(void *context, manifest_entry *entry, calve_error *err) {
    verifier *v = context;
    const data_file *f = &entry->file;
    tally_file(&v->totals, f);
    v->counted.files[entry->status]++, v->counted.rows[entry->status] += f->rows;
    if (location_set_has(&v->seen, f->location) && f->content == CONTENT_DATA)
        return PROBLEM(v, "%s is listed twice, so its rows are read twice", f->location);
    TRY(check_summaries(v, f, err));
    TRY(manifest_entry_stats(entry, err));
    data_file *kept = ARENA_NEW(&v->batch_arena, data_file, 1);
    audit_job *job = ARENA_PUSH(&v->batch_arena, v->jobs, v->njobs);
    TRY_ALLOC(kept && job && location_set_add(&v->seen, f->location) && data_file_keep(v->m, f, &v->batch_arena, kept));
    job->file = kept;
    return f->content == CONTENT_DATA ? find_indexes(v, kept, &job->indexes, err) : CALVE_OK;
}

static calve_status check_manifest(verifier *v, const manifest_file *row, calve_error *err) {
    v->listed = row, v->counted = (manifest_file){0};
    TRY(check_size(row->location, v->m->current->manifest_list ? row->size_bytes : -1, err));
    TRY(manifest_walk(v->m, row, &(file_visitor){.visit = visit_entry, .context = v}, err));
    for (entry_status s = ENTRY_EXISTING; s <= ENTRY_ADDED; s++)
        if ((row->files[s] >= 0 && row->files[s] != v->counted.files[s]) ||
            (row->rows[s] >= 0 && row->rows[s] != v->counted.rows[s]))
            return PROBLEM(v, "%s has %lld %s files with %lld rows, where its list says %lld with %lld", row->location,
                           (long long)v->counted.files[s], s == ENTRY_ADDED ? "added" : "existing",
                           (long long)v->counted.rows[s], (long long)row->files[s], (long long)row->rows[s]);
    return CALVE_OK;
}

static calve_status check_totals(verifier *v, calve_error *err) {
    for (tally_kind kind = 0; v->m->current && kind < TALLY_KINDS; kind++) {
        int64_t stated = property_integer(v->m->current->summary, tally_total_key(kind), -1);
        if (stated >= 0 && stated != v->totals.counts[kind])
            TRY(PROBLEM(v, "the snapshot's summary has %s = %lld, where its manifests add up to %lld",
                        tally_total_key(kind), (long long)stated, (long long)v->totals.counts[kind]));
    }
    return CALVE_OK;
}

static calve_status check_current(verifier *v, calve_error *err) {
    manifest_list list;
    TRY(manifest_list_read(v->m->current, &v->arena, &list, err));
    v->report->manifests = list.count;
    for (size_t i = 0; i < list.count; i++) {
        TRY_ALLOC(location_set_add(&v->seen, list.items[i].location));
        calve_status status = check_manifest(v, &list.items[i], err);
        v->has_gaps |= status != CALVE_OK;
        TRY(note(v, status, err));
        if (v->njobs >= FILES_AT_ONCE) TRY(check_files(v, err));
    }
    TRY(check_files(v, err));
    return v->has_gaps ? CALVE_OK : check_totals(v, err);
}

/* A scan reads the delete files, and needs no column for that. */
static calve_status check_deletes(verifier *v, calve_error *err) {
    SCOPED(file_scan_close) file_scan scan = {0};
    TRY(file_scan_plan(v->space, (file_choice){.table = v->table}, NULL, &scan, err));
    TRY(file_scan_start(v->space, &scan, NULL, 0, err));
    uint64_t rows = 0;
    for (batch b = {.rows = 1}; b.rows; rows += b.rows)
        TRY(file_scan_next(v->space, &scan, 0, &v->batch_arena, &b, err));
    v->report->rows = rows;
    return CALVE_OK;
}

static calve_status note_older(void *context, reach_kind kind, const char *location, calve_error *err) {
    (void)kind;
    verifier *v = context;
    if (location_set_has(&v->seen, location)) return CALVE_OK;
    TRY_ALLOC(location_set_add(&v->seen, location) &&
              text_list_add(&v->older, &v->arena, v->seen.members[v->seen.count - 1].location));
    return progress_check(v->space->progress, err);
}

static calve_status check_older_file(void *context, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    verifier *v = context;
    if (check_size(v->older.items[index], -1, err) == CALVE_OK) return CALVE_OK;
    return note(v, error_wrap(err, "a file of an earlier snapshot"), err);
}

/* Only the snapshots that can be held are looked at, since another writer may be expiring the rest. */
static calve_status check_older(verifier *v, calve_error *err) {
    table_metadata held = *v->m;
    held.nsnapshots = held.metadata_log.count = 0, held.file = NULL;
    TRY_ALLOC(held.snapshots = ARENA_NEW(&v->arena, snapshot, v->m->nsnapshots));
    transaction *tx = v->table->tx;
    size_t count = 0;
    for (const snapshot *s = v->m->snapshots; s < v->m->snapshots + v->m->nsnapshots; s++) {
        bool taken;
        TRY(locks_share(&tx->locks, tx->warehouse->root, lock_of_snapshot(v->m->uuid, s->id), &taken, err));
        if (taken && s != v->m->current) held.snapshots[count++] = *s;
    }
    table_metadata *now;
    TRY(transaction_load(tx, v->table->pinned_name, v->table->pinned, &now, err));
    for (size_t i = 0; now && i < count; i++)
        if (metadata_snapshot(now, held.snapshots[i].id)) held.snapshots[held.nsnapshots++] = held.snapshots[i];
    v->report->snapshots = held.nsnapshots + (v->m->current != NULL);
    if (reach_all(&held, &(reach_visitor){.visit = note_older, .context = v}, err) != CALVE_OK)
        TRY(note(v, error_wrap(err, "an earlier snapshot"), err));
    return threads_for(storage_threads(v->m->location, v->space->budget.threads), v->older.count, check_older_file, v,
                       err);
}

/* These two report damage as a failure of storage. */
static calve_status check_side_files(verifier *v, calve_error *err) {
    statistics_index index;
    calve_status status = history_find(v->table, NULL, 0, NULL, err);
    TRY(note(v, status == CALVE_EIO ? CALVE_EDATA : status == CALVE_ECONFLICT ? CALVE_OK : status, err));
    status = statistics_read(v->table, &v->arena, &index, err);
    if (status == CALVE_ECONFLICT) { /* the file is gone, which is no damage if others have gathered since */
        table_metadata *now;
        TRY(transaction_load(v->table->tx, v->table->pinned_name, v->table->pinned, &now, err));
        const char *ours = property_find(v->m->properties, STATISTICS_PROPERTY);
        status = now && text_equal(property_find(now->properties, STATISTICS_PROPERTY), ours) ? CALVE_EDATA : CALVE_OK;
    }
    return note(v, status == CALVE_EIO ? CALVE_EDATA : status, err);
}

calve_status verify_table(const workspace *space, table *t, const calve_verify_options *options, arena *a,
                          calve_verify_report *out, calve_error *err) {
    SCOPED(verifier_end)
    verifier v = {space,        t, table_view(t), options->quick, .lock = PTHREAD_MUTEX_INITIALIZER, .results = a,
                  .report = out};
    TRY_ALLOC(v.problems = ARENA_NEW(a, const char *, MOST_PROBLEMS_KEPT));
    *out = (calve_verify_report){.problems = v.problems};
    TRY(indexes_read(v.m, &v.arena, &v.indexes, err));
    TRY(placer_of_table(v.m, &v.arena, &v.placer, err));
    TRY(file_scan_table(t, &v.m->schema, NULL, space->progress, &v.scan, err));
    TRY(note(&v, check_current(&v, err), err));
    out->files = (uint64_t)v.totals.counts[TALLY_DATA_FILES], out->rows = (uint64_t)v.totals.counts[TALLY_RECORDS];
    out->delete_files = (uint64_t)v.totals.counts[TALLY_DELETE_FILES];
    out->bytes = (uint64_t)v.totals.counts[TALLY_BYTES];
    if (out->delete_files && !v.quick && !out->problems_found) TRY(note(&v, check_deletes(&v, err), err));
    TRY(check_older(&v, err));
    TRY(check_side_files(&v, err));
    text_list_sort((text_list){v.problems, out->nproblems});
    return CALVE_OK;
}
