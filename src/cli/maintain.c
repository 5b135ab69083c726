/* maintain.c: calve maintain. */
#include "cli/cli.h"

static calve_maintain_options request;

static const option OPTIONS[] = {
    {"compact", NULL, "join small files, and apply delete files", OPTION_FLAG, &request.compact},
    {"merge-manifests", NULL, "join small manifests", OPTION_FLAG, &request.merge_manifests},
    {"expire-snapshots", NULL, "forget old snapshots, and remove their files", OPTION_FLAG, &request.expire_snapshots},
    {"sweep-orphans", NULL, "remove Calve's files that nothing needs", OPTION_FLAG, &request.sweep_orphans},
    {"recluster", NULL, "compact every file, in the table's clustering", OPTION_FLAG, &request.recluster},
    {"target-file-size", "SIZE", "of compacted files (default: the table's)", OPTION_SIZE, &request.target_file_bytes},
    {"keep-snapshots", "N", "expire all but the last N (default: by the table)", OPTION_COUNT, &request.keep_snapshots},
    {"expire-older-than", "AGE", "such as 12h or 7d (default: by the table)", OPTION_TEXT, &request.expire_older_than},
    {"orphans-older-than", "AGE", "on shared storage (default: 3d)", OPTION_TEXT, &request.orphans_older_than},
    {"dry-run", NULL, "say what would be done, and change nothing", OPTION_FLAG, &request.dry_run},
    {0},
};

static void print_json(const calve_maintain_report *r) {
    report_open(NULL, '{');
    report_text("table", r->table);
    report_bool("dry_run", request.dry_run);
    report_number("files_compacted", (int64_t)r->files_compacted);
    report_number("bytes_compacted", (int64_t)r->bytes_compacted);
    report_number("files_written", (int64_t)r->files_written);
    report_number("bytes_written", (int64_t)r->bytes_written);
    report_number("rows_written", (int64_t)r->rows_written);
    report_number("manifests_merged", (int64_t)r->manifests_merged);
    report_number("snapshots_expired", (int64_t)r->snapshots_expired);
    report_number("files_expired", (int64_t)r->files_expired);
    report_number("orphans_removed", (int64_t)r->orphans_removed);
    report_number("orphan_bytes", (int64_t)r->orphan_bytes);
    report_seconds("seconds", r->seconds);
    report_close('}');
}

static bool print_steps(const calve_maintain_report *r) {
    bool dry = request.dry_run;
    if (r->files_compacted) {
        printf("%s %s (%s)", dry ? "Would compact" : "Compacted", show_things(r->files_compacted, "file").text,
               show_bytes(r->bytes_compacted).text);
        if (!dry) printf(" into %s (%s)", show_count(r->files_written).text, show_bytes(r->bytes_written).text);
        puts(".");
    }
    if (r->manifests_merged)
        printf("%s %s.\n", dry ? "Would merge" : "Merged", show_things(r->manifests_merged, "manifest").text);
    if (r->snapshots_expired)
        printf("%s %s, with %s.\n", dry ? "Would expire" : "Expired",
               show_things(r->snapshots_expired, "snapshot").text, show_things(r->files_expired, "file").text);
    if (r->orphans_removed)
        printf("%s %s (%s).\n", dry ? "Would remove" : "Removed", show_things(r->orphans_removed, "orphan file").text,
               show_bytes(r->orphan_bytes).text);
    return r->files_compacted || r->manifests_merged || r->snapshots_expired || r->orphans_removed;
}

static calve_status run(calve_session *session, invocation *call, calve_error *err) {
    calve_maintain_report report;
    calve_status status = calve_maintain(session, call->operands.items[0], &request, &report, err);
    if (call->json && status == CALVE_OK) print_json(&report);
    if (!call->json && !call->quiet && !print_steps(&report) && status == CALVE_OK) puts("Nothing to do.");
    return status;
}

const command maintain_command = {
    .name = "maintain",
    .operands = "TABLE",
    .summary = "compact files, merge manifests, expire snapshots and sweep orphans",
    .details = "Runs the four steps in that order, or only those that are named. No row changes, and loads can go on\n"
               "meanwhile.\n\n"
               "  calve maintain sales --dry-run\n"
               "  calve maintain sales --compact --keep-snapshots 5\n",
    .options = OPTIONS,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
