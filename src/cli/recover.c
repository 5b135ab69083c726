/* recover.c: calve recover. */
#include "cli/cli.h"

static calve_status run(calve_session *session, invocation *call, calve_error *err) {
    calve_recovery_report r;
    calve_status status = calve_recover(session, &r, err);
    if (status != CALVE_OK) return status;
    if (call->json) {
        report_open(NULL, '{');
        report_number("writes_committed", (int64_t)r.writes_committed);
        report_number("writes_rolled_back", (int64_t)r.writes_rolled_back);
        report_number("files_removed", (int64_t)r.files_removed);
        report_number("bytes_removed", (int64_t)r.bytes_removed);
        report_number("live_writers", (int64_t)r.live_writers);
        report_number("purges_put_off", (int64_t)r.purges_put_off);
        report_number("uploads_aborted", (int64_t)r.uploads_aborted);
        report_close('}');
    }
    if (call->json || call->quiet) return CALVE_OK;
    if (r.writes_rolled_back) printf("Rolled back %s.\n", show_things(r.writes_rolled_back, "unfinished write").text);
    if (r.writes_committed) printf("Tidied up after %s.\n", show_things(r.writes_committed, "committed write").text);
    if (r.files_removed)
        printf("Removed %s, %s.\n", show_things(r.files_removed, "file").text, show_bytes(r.bytes_removed).text);
    if (r.uploads_aborted) printf("Aborted %s.\n", show_things(r.uploads_aborted, "unfinished upload").text);
    if (!r.writes_rolled_back && !r.writes_committed && !r.files_removed) puts("Nothing to recover.");
    if (r.live_writers) printf("Left %s alone.\n", show_things(r.live_writers, "running writer").text);
    if (r.purges_put_off)
        printf("Put off %s, for readers of the dropped tables.\n", show_things(r.purges_put_off, "purge").text);
    return CALVE_OK;
}

const command recover_command = {
    .name = "recover",
    .operands = "",
    .summary = "clean up after writers that were killed",
    .details = "Removes the files that killed writers left behind. It never touches a running writer's files or a\n"
               "committed row. Every command that writes does the same by itself.\n",
    .run = run,
};
