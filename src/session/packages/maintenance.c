/* maintenance.c: DBMS_MAINTENANCE, the SQL form of `calve maintain` and `calve verify`. */
#include "session/packages/package.h"
#include "table/maintenance/maintain.h"
#include "table/maintenance/verify.h"

#include <inttypes.h>
#include <limits.h>

typedef struct {
    package_call *call;
    sql_object object;
    qualified_name name;
    calve_verify_report *verified; /* NULL to find the table and no more */
} request;

static calve_status visit_table(session *s, void *context, calve_error *err) {
    request *r = context;
    table *t;
    TRY(session_qualify(s, &r->object, NULL, &r->name, err));
    TRY(session_find_table(s, &r->object, &t, err));
    TRY_ALLOC((r->name.schema = arena_strdup(r->call->arena, r->name.schema)) &&
              (r->name.name = arena_strdup(r->call->arena, r->name.name)));
    const workspace space = session_workspace(s);
    const calve_verify_options options = {.quick = package_is_true(r->call->args[1])};
    return r->verified ? verify_table(&space, t, &options, r->call->arena, r->verified, err) : CALVE_OK;
}

/* As DDL does, this commits first. */
static calve_status begin(request *r, calve_error *err) {
    TRY(package_read_object(r->call, r->call->args[0], "table_name", &r->object, err));
    return session_define(r->call->session, visit_table, r, err);
}

static calve_status read_count(value v, const char *name, int64_t most, int64_t *out, calve_error *err) {
    *out = v.null ? 0 : v.integer;
    if (v.null || (v.integer > 0 && v.integer <= most)) return CALVE_OK;
    return error_set(err, CALVE_ESQL, "%s must be from 1 to %" PRId64, name, most);
}

static calve_status read_arguments(const package_call *call, calve_maintain_options *out, calve_error *err) {
    enum { COMPACT = 1, MERGE, EXPIRE, SWEEP, RECLUSTER, TARGET_MB, KEEP, EXPIRE_AGE, ORPHAN_AGE, DRY_RUN };
    const value *args = call->args;
    int64_t megabytes, keep;
    TRY(read_count(args[TARGET_MB], "TARGET_FILE_MB", INT_MAX, &megabytes, err));
    TRY(read_count(args[KEEP], "KEEP_SNAPSHOTS", INT_MAX, &keep, err));
    *out = (calve_maintain_options){.compact = package_is_true(args[COMPACT]),
                                    .merge_manifests = package_is_true(args[MERGE]),
                                    .expire_snapshots = package_is_true(args[EXPIRE]),
                                    .sweep_orphans = package_is_true(args[SWEEP]),
                                    .recluster = package_is_true(args[RECLUSTER]),
                                    .target_file_bytes = (size_t)megabytes * MIB,
                                    .keep_snapshots = (unsigned)keep,
                                    .dry_run = package_is_true(args[DRY_RUN])};
    bool any_on = false, any_off = false;
    for (int i = COMPACT; i <= SWEEP; i++) any_on |= package_is_true(args[i]), any_off |= package_is_false(args[i]);
    if (any_off && !any_on) {
        out->compact = args[COMPACT].null, out->merge_manifests = args[MERGE].null;
        out->expire_snapshots = args[EXPIRE].null, out->sweep_orphans = args[SWEEP].null;
        if (!out->compact && !out->merge_manifests && !out->expire_snapshots && !out->sweep_orphans)
            return error_set(err, CALVE_ESQL, "every step is turned off");
    }
    TRY(package_read_text(call, args[EXPIRE_AGE], &out->expire_older_than, err));
    return package_read_text(call, args[ORPHAN_AGE], &out->orphans_older_than, err);
}

static calve_status maintain(package_call *call, calve_error *err) {
    request r = {.call = call};
    calve_maintain_options options;
    calve_maintain_report done;
    TRY(read_arguments(call, &options, err));
    TRY(begin(&r, err));
    const workspace space = session_workspace(call->session);
    if (maintain_table(session_warehouse(call->session), &space, r.name, &options, &done, err) != CALVE_OK)
        return err->code == CALVE_EUSAGE ? (err->code = CALVE_ESQL) : err->code;
    const char *line = arena_printf(call->arena,
                                    "%s.%s%s: files compacted %" PRIu64 ", manifests merged %" PRIu64
                                    ", snapshots expired %" PRIu64 ", orphans removed %" PRIu64,
                                    NAME_ARGS(r.name), options.dry_run ? " (dry run)" : "", done.files_compacted,
                                    done.manifests_merged, done.snapshots_expired, done.orphans_removed);
    TRY_ALLOC(line);
    return session_message(call->session, MESSAGE_OUTPUT, span_of(line), err);
}

static calve_status verify(package_call *call, calve_error *err) {
    enum { ORA_VALIDATION_FAILED = 1499 };
    calve_verify_report report;
    request r = {.call = call, .verified = &report};
    TRY(begin(&r, err));
    if (!report.problems_found) return CALVE_OK;
    return error_numbered(err, CALVE_EDATA, ORA_VALIDATION_FAILED, "%s.%s has problems (%" PRIu64 "), among them: %s",
                          NAME_ARGS(r.name), report.problems_found, report.problems[0]);
}

const package_routine dbms_maintenance[] = {
    {"dbms_maintenance.maintain_table",
     PACKAGE_PARAMETERS(REQUIRED("table_name", varchar2), OPTIONAL("compact", boolean),
                        OPTIONAL("merge_manifests", boolean), OPTIONAL("expire_snapshots", boolean),
                        OPTIONAL("sweep_orphans", boolean), OPTIONAL("recluster", boolean),
                        OPTIONAL("target_file_mb", integer), OPTIONAL("keep_snapshots", integer),
                        OPTIONAL("expire_older_than", varchar2), OPTIONAL("orphans_older_than", varchar2),
                        OPTIONAL("dry_run", boolean)),
     .run = maintain},
    {"dbms_maintenance.verify_table", PACKAGE_PARAMETERS(REQUIRED("table_name", varchar2), OPTIONAL("quick", boolean)),
     .run = verify},
    {0},
};
