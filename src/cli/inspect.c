/* inspect.c: calve inspect. */
#include "cli/cli.h"

#include <inttypes.h>

enum { SHOWN_SNAPSHOTS = 10, SHOWN_PARTITIONS = 40, BAR_CELLS = 30 };

static bool all, map;
static const option OPTIONS[] = {
    {"all", NULL, "list every snapshot and partition", OPTION_FLAG, &all},
    {"map", NULL, "draw where the rows lie instead, reading the geometry column", OPTION_FLAG, &map},
    {0},
};

static void report_sizes(int64_t rows, int64_t files, int64_t bytes) {
    report_number("rows", rows);
    report_number("files", files);
    report_number("bytes", bytes);
}

static void print_json(const calve_table_info *t) {
    report_open(NULL, '{');
    report_text("table", t->name);
    report_text("location", t->location);
    report_text("metadata_location", t->metadata_location);
    report_text("partition_by", t->partition_by);
    report_text("cluster_by", t->cluster_by);
    report_sizes(t->rows, t->files, t->bytes);
    report_number("delete_files", t->delete_files);
    report_open("columns", '[');
    for (size_t i = 0; i < t->ncolumns; i++) {
        report_open(NULL, '{');
        report_text("name", t->columns[i].name);
        report_text("type", t->columns[i].type);
        report_bool("required", t->columns[i].required);
        report_close('}');
    }
    report_close(']');
    report_open("snapshots", '[');
    for (size_t i = 0; i < t->nsnapshots; i++) {
        const calve_snapshot_info *s = &t->snapshots[i];
        report_open(NULL, '{');
        report_number("snapshot_id", s->id);
        report_number("timestamp_ms", s->timestamp_ms);
        report_text("operation", s->operation);
        report_number("added_rows", s->added_rows);
        report_number("deleted_rows", s->deleted_rows);
        report_bool("current", s->current);
        report_close('}');
    }
    report_close(']');
    report_open("partitions", '[');
    for (size_t i = 0; i < t->npartitions; i++) {
        report_open(NULL, '{');
        report_text("partition", t->partitions[i].name);
        report_sizes(t->partitions[i].rows, t->partitions[i].files, t->partitions[i].bytes);
        report_close('}');
    }
    report_close(']');
    report_close('}');
}

static void print_padded(const char *text, size_t width) {
    fputs("  ", stdout);
    size_t used = show_text(text, stdout);
    printf("%*s", (int)(width > used ? width - used : 0), "");
}

static void print_setting(const char *label, const char *text) {
    if (!*text) return;
    print_padded(label, 14);
    print_padded(text, 0);
    putchar('\n');
}

static size_t wider(size_t width, const char *text) {
    size_t own = show_text(text, NULL);
    return own > width ? own : width;
}

static void print_columns(const calve_table_info *t) {
    size_t width = 0;
    for (size_t i = 0; i < t->ncolumns; i++) width = wider(width, t->columns[i].name);
    puts("\nColumns");
    for (size_t i = 0; i < t->ncolumns; i++) {
        print_padded(t->columns[i].name, width);
        print_padded(t->columns[i].type, 0);
        puts(t->columns[i].required ? " NOT NULL" : "");
    }
}

static void print_snapshots(const calve_table_info *t) {
    size_t first = all || t->nsnapshots <= SHOWN_SNAPSHOTS ? 0 : t->nsnapshots - SHOWN_SNAPSHOTS;
    puts("\nSnapshots (times in UTC)");
    if (first) printf("  ... %s earlier (--all lists them)\n", show_count(first).text);
    for (size_t i = first; i < t->nsnapshots; i++) {
        const calve_snapshot_info *s = &t->snapshots[i];
        printf("  %19" PRId64 "  %s", s->id, show_time(s->timestamp_ms).text);
        print_padded(s->operation, 9);
        if (s->added_rows) printf("  +%s", show_things((uint64_t)s->added_rows, "row").text);
        if (s->deleted_rows) printf("  -%s", show_things((uint64_t)s->deleted_rows, "row").text);
        puts(s->current ? "  (current)" : "");
    }
}

/* A long list shows its two ends. */
static void print_partitions(const calve_table_info *t) {
    size_t hidden = all || t->npartitions <= SHOWN_PARTITIONS ? 0 : t->npartitions - SHOWN_PARTITIONS, width = 0;
    int64_t most = 1, least = INT64_MAX;
    for (const calve_partition_info *p = t->partitions; p < t->partitions + t->npartitions; p++) {
        width = wider(width, p->name);
        most = p->rows > most ? p->rows : most;
        least = p->rows < least ? p->rows : least;
    }
    printf("\nRows in each of %s (%s to %s)\n", show_things(t->npartitions, "partition").text,
           show_count((uint64_t)least).text, show_count((uint64_t)most).text);
    int digits = (int)wider(0, show_count((uint64_t)most).text);
    for (size_t i = 0; i < t->npartitions; i++) {
        if (hidden && i == SHOWN_PARTITIONS / 2) {
            printf("  ... %s more (--all lists them)\n", show_count(hidden).text);
            i += hidden;
        }
        const calve_partition_info *p = &t->partitions[i];
        print_padded(p->name, width);
        printf("  %*s  ", digits, show_count((uint64_t)p->rows).text);
        show_bar((double)p->rows / (double)most, BAR_CELLS, NULL, stdout);
        putchar('\n');
    }
}

static void print_table(const calve_table_info *t) {
    show_text(t->name, stdout);
    printf(": %s in %s, %s", show_things((uint64_t)t->rows, "row").text, show_things((uint64_t)t->files, "file").text,
           show_bytes((uint64_t)t->bytes).text);
    if (t->delete_files) printf(", less the rows in %s", show_things((uint64_t)t->delete_files, "delete file").text);
    putchar('\n');
    print_setting("partitioned by", t->partition_by);
    print_setting("clustered by", t->cluster_by);
    print_setting("metadata", t->metadata_location);
    print_columns(t);
    if (t->nsnapshots) print_snapshots(t);
    if (t->npartitions && (*t->partition_by || t->npartitions > 1)) print_partitions(t);
}

static calve_status run(calve_session *session, invocation *call, calve_error *err) {
    if (map) return map_show(session, call, err);
    calve_table_info info;
    calve_status status = calve_inspect(session, call->operands.items[0], &info, err);
    if (status == CALVE_OK) (call->json ? print_json : print_table)(&info);
    return status;
}

const command inspect_command = {
    .name = "inspect",
    .operands = "TABLE",
    .summary = "show a table's columns, snapshots and partitions",
    .details = "Shows a table's columns, its snapshots and the rows in each partition.\n"
               "It reads only metadata, and the keys of a file whose bounds leave its partition in doubt.\n",
    .options = OPTIONS,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
