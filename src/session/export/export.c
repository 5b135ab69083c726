/* export.c: choosing the format, and the life of the file. */
#include "base/random.h"
#include "column/geometry.h"
#include "session/export/parts.h"
#include "storage/address.h"
#include "storage/objects.h"
#include "storage/storage.h"

#include <errno.h>
#include <strings.h>
#include <sys/stat.h>

typedef struct {
    export_job job;
    progress *progress;
    calve_export_format format;
    const export_writer *writer;
    void *state; /* the writer's */
} exporter;

/* A file that is replaced must not open its rows to more readers. */
static calve_status keep_permissions(const export_job *job, calve_error *err) {
    if (!job->replaced_mode || chmod(job->draft, (job->replaced_mode & ACCESSPERMS) | S_IRUSR | S_IWUSR) == 0)
        return CALVE_OK;
    return errno == EPERM || errno == ENOTSUP ? CALVE_OK /* the file system has no permissions for each file */
                                              : error_from_errno(err, "setting the permissions of %s", job->draft);
}

calve_status export_write(export_job *job, span bytes, calve_error *err) {
    const calve_export_options *o = job->options;
    if (job->draft) {
        TRY(storage_write(job->draft, job->report->bytes, bytes, err));
        if (!job->report->bytes) TRY(keep_permissions(job, err));
    } else if (!o->write(o->context, bytes.data, bytes.size)) {
        return error_set(err, CALVE_EIO, "the rows could not be written");
    }
    job->report->bytes += bytes.size;
    return CALVE_OK;
}

static calve_status choose_format(const calve_export_options *o, calve_export_format *out, calve_error *err) {
    static const char *const EXTENSIONS[] = {[CALVE_EXPORT_PARQUET] = ".parquet",
                                             [CALVE_EXPORT_GEOPARQUET] = ".geoparquet",
                                             [CALVE_EXPORT_GEOJSON] = ".geojson",
                                             [CALVE_EXPORT_CSV] = ".csv"};
    *out = o->format ? o->format : CALVE_EXPORT_CSV;
    if (*out > CALVE_EXPORT_CSV) return error_set(err, CALVE_EUSAGE, "there is no such format");
    if (o->format || !o->to) return CALVE_OK;
    const char *dot = strrchr(o->to, '.');
    for (*out = CALVE_EXPORT_PARQUET; dot && *out <= CALVE_EXPORT_CSV; ++*out)
        if (strcasecmp(dot, EXTENSIONS[*out]) == 0) return CALVE_OK;
    return error_set(err, CALVE_EUSAGE, "%s does not end in .parquet, .geojson or .csv, so give --format", o->to);
}

/* CSV can hold any result. */
static calve_status check_columns(const exporter *x, calve_error *err) {
    const schema *columns = &x->job.columns;
    bool spatial = x->format == CALVE_EXPORT_GEOPARQUET || x->format == CALVE_EXPORT_GEOJSON;
    if (spatial && x->job.geometry < 0)
        return error_set(err, CALVE_EUSAGE, "this format needs an SDO_GEOMETRY column, and the rows have none");
    for (size_t i = 0; x->format != CALVE_EXPORT_CSV && i < columns->count; i++) {
        const field *f = &columns->fields[i];
        const char *flaw = schema_find(columns, f->name) != (int)i ? "shares its name with another; give it an alias"
                           : f->type.srid == SRID_IN_VALUE         ? "has a computed SRID; give it a constant one"
                           : f->type.interval && x->writer == &parquet_writer
                               ? "is an interval; make a number or text of it"
                               : NULL;
        if (flaw) return error_set(err, CALVE_EUSAGE, "the column %s %s", error_quote(span_of(f->name)).text, flaw);
    }
    return CALVE_OK;
}

static calve_status begin_rows(void *self, const schema *columns, calve_error *err) {
    exporter *x = self;
    export_job *job = &x->job;
    TRY_ALLOC(schema_copy(columns, &job->arena, &job->columns));
    job->geometry = -1;
    for (size_t i = columns->count; i-- > 0;)
        if (columns->fields[i].type.geometry) job->geometry = (int)i;
    if (!job->options->format && x->format == CALVE_EXPORT_PARQUET && job->geometry >= 0)
        x->format = CALVE_EXPORT_GEOPARQUET;
    job->report->format = x->format;
    x->writer = x->format == CALVE_EXPORT_CSV       ? &csv_writer
                : x->format == CALVE_EXPORT_GEOJSON ? &geojson_writer
                                                    : &parquet_writer;
    TRY(check_columns(x, err));
    return x->writer->open(job, &x->state, err);
}

static calve_status take_rows(void *self, const batch *rows, calve_error *err) {
    exporter *x = self;
    TRY(progress_check(x->progress, err));
    TRY(x->writer->add(x->state, rows, err));
    x->job.report->rows += rows->rows;
    return CALVE_OK;
}

/* A rename would replace a device or a link, rather than write to it. */
static calve_status check_destination(export_job *job, const char *path, calve_error *err) {
    struct stat about;
    if (lstat(path, &about) != 0) return CALVE_OK;
    if (!S_ISREG(about.st_mode)) return error_set(err, CALVE_EUSAGE, "%s exists, and is not an ordinary file", path);
    job->replaced_mode = about.st_mode;
    return job->options->force ? CALVE_OK : error_set(err, CALVE_EUSAGE, "%s exists; --force replaces it", path);
}

static calve_status check_no_object(const export_job *job, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    address at;
    TRY(address_parse(job->draft, &a, &at, err));
    calve_status found = job->options->force ? CALVE_ENOTFOUND : storage_stat(job->draft, &(file_info){0}, err);
    if (found == CALVE_OK) return error_set(err, CALVE_EUSAGE, "%s exists; --force replaces it", at.location);
    return found == CALVE_ENOTFOUND ? CALVE_OK : found;
}

/* Beside the file, and hidden from patterns. An object appears only once it is whole, so it is its own draft. */
static calve_status name_draft(export_job *job, calve_error *err) {
    const char *path = storage_path(job->options->to);
    if (!path) return job->draft = job->options->to, check_no_object(job, err);
    TRY(check_destination(job, path, err));
    const char *slash = strrchr(path, '/');
    const char *folder = slash ? arena_copy(&job->arena, (span){path, (size_t)(slash - path) + 1}) : "./";
    TRY_ALLOC(folder);
    if (stat(folder, &(struct stat){0}) != 0) return error_from_errno(err, "writing to %s", folder);
    TRY_ALLOC(job->draft = arena_printf(&job->arena, "%s.calve-%s.tmp", folder, random_uuid().text));
    return CALVE_OK;
}

/* A link, unlike a rename, fails if the name has been taken meanwhile. */
static calve_status publish(const export_job *job, calve_error *err) {
    const char *to = job->options->to;
    if (!storage_path(to)) return job->options->force ? storage_sync(&to, 1, err) : objects_sync_new(to, err);
    TRY(storage_sync(&job->draft, 1, err));
    TRY(job->options->force ? storage_rename(job->draft, to, err) : storage_link(job->draft, to, err));
    return storage_sync(&to, 1, err);
}

static calve_status write_all(exporter *x, session *s, const sql_statement *select, calve_error *err) {
    TRY(choose_format(x->job.options, &x->format, err));
    if (x->job.options->to) TRY(name_draft(&x->job, err));
    TRY(session_execute(s, select, NULL, &(row_sink){begin_rows, take_rows, .self = x}, NULL, err));
    TRY(x->writer->finish(x->state, err));
    TRY(progress_check(x->progress, err));
    return x->job.draft ? publish(&x->job, err) : CALVE_OK;
}

calve_status export_run(session *s, const sql_statement *select, const calve_export_options *options,
                        calve_export_report *out, calve_error *err) {
    *out = (calve_export_report){0};
    exporter x = {{options, out, .budget = session_budget(s)}, .progress = session_progress(s)};
    calve_status status = write_all(&x, s, select, err);
    if (x.writer) x.writer->close(x.state);
    calve_error second;
    if (x.job.draft && !storage_path(x.job.draft)) {
        storage_abandon(x.job.draft);
    } else if (x.job.draft && storage_remove(x.job.draft, &second) != CALVE_OK && status == CALVE_OK) {
        status = (*err = second).code;
    }
    arena_free(&x.job.arena);
    return status;
}
