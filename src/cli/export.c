/* export.c: calve export. */
#include "cli/cli.h"

#include <string.h>
#include <strings.h>

static const struct {
    const char *option, *title;
} FORMATS[] = {[CALVE_EXPORT_PARQUET] = {"parquet", "Parquet"},
               [CALVE_EXPORT_GEOPARQUET] = {"geoparquet", "GeoParquet"},
               [CALVE_EXPORT_GEOJSON] = {"geojson", "GeoJSON"},
               [CALVE_EXPORT_CSV] = {"csv", "CSV"}};

static calve_export_options request;
static const char *format;

static const option OPTIONS[] = {
    {"to", "FILE", "the file to write, or - for standard output", OPTION_TEXT, &request.to},
    {"format", "FORMAT", "parquet, geoparquet, geojson or csv (default: by the extension)", OPTION_TEXT, &format},
    {"force", NULL, "replace the file if it exists", OPTION_FLAG, &request.force},
    {0},
};

static calve_status choose_format(calve_error *err) {
    if (!format) return CALVE_OK;
    for (request.format = CALVE_EXPORT_PARQUET; request.format <= CALVE_EXPORT_CSV; request.format++)
        if (strcasecmp(format, FORMATS[request.format].option) == 0) return CALVE_OK;
    return usage_error(err, "--format takes parquet, geoparquet, geojson or csv, not \"%s\"", format);
}

static bool write_out(void *context, const char *bytes, size_t size) {
    (void)context;
    return fwrite(bytes, 1, size, stdout) == size;
}

static calve_status choose_destination(const invocation *call, calve_error *err) {
    if (!request.to || !*request.to) return usage_error(err, "export needs --to FILE");
    if (strcmp(request.to, "-") != 0) return CALVE_OK;
    request.to = NULL, request.write = write_out;
    if (call->json) return usage_error(err, "--json cannot go with --to -, since both use standard output");
    bool binary = request.format == CALVE_EXPORT_PARQUET || request.format == CALVE_EXPORT_GEOPARQUET;
    return binary && show_terminal_width(stdout) ? usage_error(err, "Parquet cannot go to a terminal") : CALVE_OK;
}

/* A name has no space outside its quotes. */
static bool is_query(const char *text) {
    bool in_quotes = false;
    for (; *text && (in_quotes || !strchr(" \t\r\n(*", *text)); text++) in_quotes ^= *text == '"';
    return *text;
}

static void print_report(const calve_export_report *r, const invocation *call) {
    char to[4096];
    snprintf(to, sizeof to, "%s", request.to ? request.to : "");
    calve_strip_urls(to); /* reports end up in logs */
    if (call->json) {
        report_open(NULL, '{');
        report_text("file", to);
        report_text("format", FORMATS[r->format].option);
        report_number("rows", (int64_t)r->rows);
        report_number("bytes", (int64_t)r->bytes);
        report_close('}');
    } else if (!call->quiet && request.to) {
        printf("Wrote %s to ", show_things(r->rows, "row").text);
        show_text(to, stdout);
        printf(" (%s, %s)\n", FORMATS[r->format].title, show_bytes(r->bytes).text);
    }
}

static calve_status run(calve_session *session, invocation *call, calve_error *err) {
    const char *source = call->operands.items[0];
    *(is_query(source) ? &request.query : &request.table) = source;
    if (choose_format(err) != CALVE_OK || choose_destination(call, err) != CALVE_OK) return err->code;
    calve_export_report report;
    calve_status status = calve_export(session, &request, &report, err);
    if (status == CALVE_OK) print_report(&report, call);
    return status;
}

const command export_command = {
    .name = "export",
    .operands = "TABLE|'SELECT ...' --to FILE",
    .summary = "write a table or a query as Parquet, GeoParquet, GeoJSON or CSV",
    .details = "Writes the rows as one file, which appears only once it is whole. A .parquet file with a geometry\n"
               "column is GeoParquet.\n\n"
               "  calve export 'SELECT * FROM quakes WHERE magnitude >= 8' --to great.geojson\n",
    .options = OPTIONS,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
