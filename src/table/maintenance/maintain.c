#include "table/maintenance/maintain.h"

#include "iceberg/snapshot.h"
#include "table/maintenance/compact.h"
#include "table/maintenance/strays.h"
#include "table/retention.h"
#include "table/state.h"

enum { MOST_ATTEMPTS = 8 };

typedef struct {
    const workspace *space;
    const calve_maintain_options *options;
    calve_maintain_report report;
    expiry_order expiry;
    int64_t stray_age_ms;
} job;

typedef calve_status (*step)(job *j, table *t, calve_error *err);

/* Leaves *out alone for NULL. */
static calve_status read_age(const char *text, int64_t *out_ms, calve_error *err) {
    static const char UNITS[] = "smhd";
    static const int64_t SECONDS[] = {1, 60, 3600, 86400};
    enum { MOST_DIGITS = 9 };
    if (!text) return CALVE_OK;
    size_t digits = strspn(text, "0123456789");
    const char *unit = text[digits] ? strchr(UNITS, text[digits]) : NULL;
    if (!digits || digits > MOST_DIGITS || !unit || text[digits + 1])
        return error_set(err, CALVE_EUSAGE, "%s is not an age such as 0s, 30m, 12h or 7d",
                         error_quote(span_of(text)).text);
    *out_ms = strtoll(text, NULL, 10) * SECONDS[unit - UNITS] * 1000;
    return CALVE_OK;
}

/* A materialized view knows its rows by the snapshot that its refresh wrote. */
static bool takes_new_snapshots(const table *t) { return !property_find(table_view(t)->properties, MVIEW_PROPERTY); }

static calve_status compact(job *j, table *t, calve_error *err) {
    return takes_new_snapshots(t) ? compact_table(j->space, t, j->options, &j->report, err) : CALVE_OK;
}

static calve_status merge_manifests(job *j, table *t, calve_error *err) {
    size_t count = 0;
    if (takes_new_snapshots(t)) TRY(snapshot_count_small_manifests(table_view(t), &count, err));
    j->report.manifests_merged = count;
    t->merges_manifests = count > 0;
    return CALVE_OK;
}

static calve_status expire_snapshots(job *j, table *t, calve_error *err) {
    TRY(retention_preview(t, &j->expiry, err));
    if (j->expiry.snapshots) t->expiry = &j->expiry;
    return CALVE_OK;
}

static calve_status sweep_orphans(job *j, table *t, calve_error *err) {
    return strays_sweep(t, j->stray_age_ms, j->options->dry_run, &j->report, err);
}

static void end_transaction(transaction **tx) { transaction_end(*tx); }

static calve_status attempt(warehouse *w, qualified_name name, job *j, step run, calve_error *err) {
    SCOPED(end_transaction) transaction *tx = NULL;
    table *t;
    TRY(progress_check(j->space->progress, err));
    TRY(transaction_begin(w, &tx, err));
    TRY(transaction_open_table(tx, name, &t, err));
    table_refreshes(t);
    TRY(table_check_writable(t, err));
    t->is_maintained = true;
    if (run(j, t, err) != CALVE_OK) return error_wrap(err, "table %s.%s", NAME_ARGS(name));
    TRY(progress_check(j->space->progress, err));
    return j->options->dry_run ? CALVE_OK : transaction_commit(tx, err);
}

calve_status maintain_table(warehouse *w, const workspace *space, qualified_name name, const calve_maintain_options *o,
                            calve_maintain_report *out, calve_error *err) {
    job j = {space, o, .expiry = {.max_age_ms = o->keep_snapshots ? 0 : -1, .keep = o->keep_snapshots},
             .stray_age_ms = STRAY_AGE_MS};
    *out = j.report;
    TRY(read_age(o->expire_older_than, &j.expiry.max_age_ms, err));
    TRY(read_age(o->orphans_older_than, &j.stray_age_ms, err));
    const struct {
        bool asked;
        step run;
    } steps[] = {{o->compact || o->recluster || o->target_file_bytes, compact},
                 {o->merge_manifests, merge_manifests},
                 {o->expire_snapshots || o->keep_snapshots || o->expire_older_than, expire_snapshots},
                 {o->sweep_orphans || o->orphans_older_than, sweep_orphans}};
    bool all = !o->compact && !o->merge_manifests && !o->expire_snapshots && !o->sweep_orphans;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (!all && !steps[i].asked) continue;
        calve_status status = CALVE_ECONFLICT;
        for (int n = 0; status == CALVE_ECONFLICT && n < MOST_ATTEMPTS; n++)
            status = attempt(w, name, &j, steps[i].run, err);
        TRY(status);
        j.report.snapshots_expired = j.expiry.snapshots, j.report.files_expired = j.expiry.files;
        *out = j.report;
    }
    return CALVE_OK;
}
