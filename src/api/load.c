/* load.c: loading files, and cleaning up after loads that died. */
#include "api/load.h"

#include "base/clock.h"
#include "session/defaults.h"
#include "session/external/folder_filter.h"

_Static_assert((int)CALVE_HEADER_PRESENT == HEADER_PRESENT && (int)CALVE_HEADER_ABSENT == HEADER_ABSENT, "one meaning");
_Static_assert(CALVE_UNLIMITED == REJECT_UNLIMITED, "one meaning");

static calve_status check_options(const calve_load_options *o, calve_error *err) {
    if (o->stream && o->nsources) return error_set(err, CALVE_EUSAGE, "give sources or a stream, not both");
    if (o->nsources == 0 && !o->stream)
        return error_set(err, CALVE_EUSAGE, "name at least one file, folder or wildcard to load");
    if (!o->into) return error_set(err, CALVE_EUSAGE, "name the table with --into");
    if (o->skip_totals && o->keep_totals)
        return error_set(err, CALVE_EUSAGE, "give --skip-totals or --keep-totals, not both");
    if (o->header_rows > MOST_HEADER_ROWS || (o->header_rows && o->header == CALVE_HEADER_ABSENT))
        return error_set(err, CALVE_EUSAGE, "--header-rows takes 1 to %d, and does not go with --no-header",
                         MOST_HEADER_ROWS);
    if (o->merge_key && o->replace_partition)
        return error_set(err, CALVE_EUSAGE, "give --merge-key or --replace-partition, not both");
    if (o->leave_unfinished && o->replace_partition)
        return error_set(err, CALVE_EUSAGE, "--replace-partition needs all of its files, so it cannot wait for some");
    if (o->where && o->no_folder_values)
        return error_set(err, CALVE_EUSAGE, "--where chooses by folder values, which --no-folder-values turns off");
    return CALVE_OK;
}

calve_status call_prepare_load(calve_session *s, const calve_load_options *o, arena *a, file_load *out,
                               calve_error *err) {
    TRY(check_options(o, err));
    sql_settings *settings = ARENA_NEW(a, sql_settings, 1);
    const char *user = arena_strdup(a, schema_alone(s->schema).text);
    TRY_ALLOC(settings && user);
    *settings = (sql_settings){.clock_us = clock_epoch_us(), .user = user, .schema = user};
    *out = (file_load){.options = o,
                       .budget = s->budget,
                       .progress = &s->progress,
                       .bind_defaults = defaults_bind,
                       .choose_folders = folder_filter_choose,
                       .context = settings};
    qualified_name name;
    TRY(call_table_name(s, o->into, &name, err));
    TRY_ALLOC((out->name.schema = arena_strdup(a, name.schema)) && (out->name.name = arena_strdup(a, name.name)));
    return CALVE_OK;
}

calve_status call_run_load(calve_session *s, const file_load *job, arena *a, calve_load_report *out, calve_error *err) {
    double started = clock_steady_seconds();
    const char *name = arena_printf(a, "%s.%s", NAME_ARGS(job->name));
    TRY_ALLOC(name);
    TRY(file_load_run(s->warehouse, job, a, out, err));
    out->table = name;
    out->seconds = clock_steady_seconds() - started;
    return CALVE_OK;
}

static calve_status load_files(calve_session *s, const calve_load_options *o, calve_load_report *out,
                               calve_error *err) {
    file_load job;
    TRY(call_prepare_load(s, o, &s->results, &job, err));
    return call_run_load(s, &job, &s->results, out, err);
}

calve_status calve_load(calve_session *s, const calve_load_options *options, calve_load_report *out, calve_error *err) {
    call_begin(s);
    return call_end(s, load_files(s, options, out, err));
}

calve_status calve_recover(calve_session *s, calve_recovery_report *out, calve_error *err) {
    call_begin(s);
    recovery_report done = {0};
    calve_status status = warehouse_recover(s->warehouse, &s->results, &done, err);
    *out = (calve_recovery_report){.files_removed = done.spill_files_removed,
                                   .live_writers = done.live_writers,
                                   .purges_put_off = done.purges_put_off};
    for (size_t i = 0; i < done.nsettled; i++) {
        const settled_write *w = &done.settled[i];
        out->writes_committed += w->committed, out->writes_rolled_back += !w->committed;
        out->uploads_aborted += w->uploads_aborted;
        out->files_removed += w->files_removed, out->bytes_removed += w->bytes_removed;
    }
    return call_end(s, status);
}
