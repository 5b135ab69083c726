/* verify.c: calve verify. */
#include "cli/cli.h"

enum { EXIT_BAD_DATA = 3 };

static calve_verify_options request;

static const option OPTIONS[] = {
    {"quick", NULL, "check the metadata and the files' sizes, and read no row", OPTION_FLAG, &request.quick},
    {0},
};

static void print_json(const calve_verify_report *r) {
    report_open(NULL, '{');
    report_text("table", r->table);
    report_number("rows", (int64_t)r->rows);
    report_number("files", (int64_t)r->files);
    report_number("delete_files", (int64_t)r->delete_files);
    report_number("bytes", (int64_t)r->bytes);
    report_number("manifests", (int64_t)r->manifests);
    report_number("snapshots", (int64_t)r->snapshots);
    report_number("sidecars", (int64_t)r->sidecars);
    report_number("problems_found", (int64_t)r->problems_found);
    report_open("problems", '[');
    for (size_t i = 0; i < r->nproblems; i++) report_text(NULL, r->problems[i]);
    report_close(']');
    report_close('}');
}

static void print_text(const calve_verify_report *r) {
    for (size_t i = 0; i < r->nproblems; i++) show_text(r->problems[i], stdout), putchar('\n');
    if (r->problems_found > r->nproblems) printf("And %s more.\n", show_count(r->problems_found - r->nproblems).text);
    show_text(r->table, stdout);
    if (r->problems_found) {
        printf(" has %s.\n", show_things(r->problems_found, "problem").text);
        return;
    }
    printf(" is sound: %s in %s (%s)", show_things(r->rows, "row").text, show_things(r->files, "file").text,
           show_bytes(r->bytes).text);
    if (r->delete_files) printf(", %s", show_things(r->delete_files, "delete file").text);
    if (r->sidecars) printf(", %s", show_things(r->sidecars, "index sidecar").text);
    printf(", %s.\n", show_things(r->snapshots, "snapshot").text);
}

static calve_status run(calve_session *session, invocation *call, calve_error *err) {
    calve_verify_report report;
    calve_status status = calve_verify(session, call->operands.items[0], &request, &report, err);
    if (status != CALVE_OK) return status;
    if (report.problems_found) call->exit_status = EXIT_BAD_DATA;
    if (call->json) print_json(&report);
    if (!call->json && (!call->quiet || report.problems_found)) print_text(&report);
    return CALVE_OK;
}

const command verify_command = {
    .name = "verify",
    .operands = "TABLE",
    .summary = "check a table's files, counts, statistics and indexes against its metadata",
    .details = "Reads every row, changes nothing, and lists what is wrong. The exit status is 3 if anything is.\n",
    .options = OPTIONS,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
