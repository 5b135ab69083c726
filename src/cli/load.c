/* load.c: calve load. */
#include "cli/watch.h"

#include <inttypes.h>
#include <stdlib.h>

enum { WATCH_INTERVAL_MS = 1000, WATCH_SETTLE_MS = 3000 };

static calve_load_options load;
static text_list points;
static bool header, no_header, decimal_point, decimal_comma;
static bool watch;
static const char *interval, *settle;

static const option OPTIONS[] = {
    {"into", "TABLE", "the table, as [SCHEMA.]TABLE[@CATALOG]; created if need be", OPTION_TEXT, &load.into},
    {"location", "URI", "where a new table's files go: a folder, or s3://BUCKET/PREFIX", OPTION_TEXT, &load.location},
    {"credential", "NAME", "read the sources with this stored credential", OPTION_TEXT, &load.credential},
    {"columns", "LIST", "names and types: 'id BIGINT, at TIMESTAMP, amount DECIMAL(12,2)'", OPTION_TEXT, &load.columns},
    {"partition-by", "LIST", "columns, or year, month, day, hour, bucket(N, c), truncate(N, c)", OPTION_TEXT,
     &load.partition_by},
    {"cluster-by", "LIST", "sort by one column, or interleave several", OPTION_TEXT, &load.cluster_by},
    {"point", "NAME=LON,LAT", "add a geometry column made from two others", OPTION_LIST, &points},
    {"delimiter", "TEXT", "what separates fields (default: detected; \\t is a tab)", OPTION_TEXT, &load.delimiter},
    {"header", NULL, "the first row has the columns' names (default: detected)", OPTION_FLAG, &header},
    {"no-header", NULL, "the first row is data", OPTION_FLAG, &no_header},
    {"header-rows", "N", "the header has N rows, and the first has the names", OPTION_WHOLE, &load.header_rows},
    {"skip-totals", NULL, "leave out rows that have a word such as Total and then only numbers", OPTION_FLAG,
     &load.skip_totals},
    {"keep-totals", NULL, "load such rows as data (default: detected)", OPTION_FLAG, &load.keep_totals},
    {"skip-rows", "N", "pass over the first N lines of each text file (default: detected)", OPTION_WHOLE,
     &load.skip_rows},
    {"trim-spaces", NULL, "drop spaces around fields without quotes (default: detected)", OPTION_FLAG,
     &load.trim_spaces},
    {"keep-empty-rows", NULL, "load a line of only delimiters as a row of NULLs", OPTION_FLAG, &load.keep_empty_rows},
    {"date-format", "MASK", "of dates in text, such as DD/MM/YYYY (default: detected)", OPTION_TEXT, &load.date_format},
    {"decimal-point", NULL, "numbers in text are like 1,234.5 (default: detected)", OPTION_FLAG, &decimal_point},
    {"decimal-comma", NULL, "numbers in text are like 1.234,5", OPTION_FLAG, &decimal_comma},
    {"currency", "SIGN", "numbers may have this sign, such as '$'; '' for none (default: detected)", OPTION_TEXT,
     &load.currency},
    {"column-path", "LIST", "JSON: a path for each column, such as '$.id, $.user.name'", OPTION_TEXT,
     &load.column_path},
    {"record-path", "PATH", "JSON: the array that holds the records, such as '$.items'", OPTION_TEXT,
     &load.record_path},
    {"encoding", "NAME", "of the text, such as windows-1252 or UTF-16 (default: UTF-8)", OPTION_TEXT, &load.encoding},
    {"reject-limit", "N", "set up to N, or unlimited, bad rows aside in TABLE_rejects", OPTION_LIMIT,
     &load.reject_limit},
    {"target-file-size", "SIZE", "start a partition's next file at this size (default: 512MB)", OPTION_SIZE,
     &load.target_file_bytes},
    {"replace-partition", "VALUE", "swap in this partition, and append the rows of others to theirs", OPTION_TEXT,
     &load.replace_partition},
    {"merge-key", "LIST", "upsert: each row replaces those with the same values here", OPTION_TEXT, &load.merge_key},
    {"evolve", NULL, "add new columns to the table, and widen types where that is safe", OPTION_FLAG, &load.evolve},
    {"where", "CONDITION", "load only the folders whose key=value names meet this", OPTION_TEXT, &load.where},
    {"no-folder-values", NULL, "take no column from folders named key=value", OPTION_FLAG, &load.no_folder_values},
    {"watch", NULL, "keep loading new files as they are finished, until a signal", OPTION_FLAG, &watch},
    {"interval", "SECONDS", "how long --watch waits between looks (default: 1)", OPTION_TEXT, &interval},
    {"settle", "SECONDS", "leave files that changed this recently (default with --watch: 3)", OPTION_TEXT, &settle},
    {"dry-run", NULL, "read and check everything, and change nothing", OPTION_FLAG, &load.dry_run},
    {"force", NULL, "load files again even if the table holds them", OPTION_FLAG, &load.force},
    {0},
};

static void print_json(const calve_load_report *r) {

    report_open(NULL, '{');
    report_text("table", r->table);
    report_bool("created", r->created);
    report_bool("dry_run", load.dry_run);
    if (r->keys_unchecked) report_bool("keys_unchecked", true);
    const struct {
        const char *key;
        uint64_t count;
    } counts[] = {{"rows_read", r->rows_read},           {"rows_loaded", r->rows_loaded},
                  {"rows_rejected", r->rows_rejected},   {"rows_skipped", r->rows_skipped},
                  {"values_rounded", r->values_rounded}, {"files_read", r->files_read},
                  {"files_skipped", r->files_skipped},   {"files_written", r->files_written},
                  {"bytes_read", r->bytes_read},         {"bytes_written", r->bytes_written}};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) report_number(counts[i].key, (int64_t)counts[i].count);
    r->snapshot_id < 0 ? report_text("snapshot_id", NULL) : report_number("snapshot_id", r->snapshot_id);
    if (load.replace_partition) {
        report_text("partition", r->partition);
        report_number("rows_replaced", (int64_t)r->rows_replaced);
        report_number("rows_swapped_in", (int64_t)r->rows_swapped_in);
        report_number("rows_late", (int64_t)r->rows_late);
    }
    if (load.merge_key) {
        report_number("rows_inserted", (int64_t)r->rows_inserted);
        report_number("rows_updated", (int64_t)r->rows_updated);
        report_number("rows_superseded", (int64_t)r->rows_superseded);
    }
    if (load.where) report_number("files_filtered", (int64_t)r->files_filtered);
    if (load.leave_unfinished) report_number("files_waiting", (int64_t)r->files_waiting);
    if (load.evolve) report_text("evolved", r->evolved);
    if (r->unused_folder_keys) report_text("unused_folder_keys", r->unused_folder_keys);
    report_text("load_id", r->load_id);
    report_text("rejects_table", r->rejects_table);
    report_text("columns", r->columns);
    if (r->made_text) report_text("made_text", r->made_text);
    report_text("detected", r->detected);
    report_seconds("seconds", r->seconds);
    report_close('}');
}

static void print_line(const char *label, const char *text) {
    printf("  %-9s ", label);
    show_text(text, stdout);
    putchar('\n');
}

static void print_choices(const calve_load_report *r) {
    if (r->files_filtered) printf("  filtered  %s out, by --where\n", show_things(r->files_filtered, "file").text);
    if (r->files_waiting) printf("  left      %s that may be unfinished\n", show_things(r->files_waiting, "file").text);
    if (r->evolved) print_line("evolved", r->evolved);
    if (r->unused_folder_keys) {
        fputs("  unused    the folders' ", stdout);
        show_text(r->unused_folder_keys, stdout);
        puts(", which the table lacks; see --evolve");
    }
}

static void print_report(const calve_load_report *r) {
    if (r->files_read == 0 && !r->created) {
        fputs("Nothing new for ", stdout);
        show_text(r->table, stdout);
        if (r->files_skipped) printf(": it already holds the %s", show_things(r->files_skipped, "file").text);
        puts(r->files_skipped || r->files_filtered || r->files_waiting ? "." : ": the sources are empty.");
        print_choices(r);
        return;
    }
    printf("%s %s into %s", load.dry_run ? "Dry run: would load" : "Loaded", show_things(r->rows_loaded, "row").text,
           r->created ? "the new table " : "");
    show_text(r->table, stdout);
    printf(load.dry_run ? ".\n" : " in %s.\n", show_seconds(r->seconds).text);
    printf("  read      %s from %s, %s\n", show_things(r->rows_read, "row").text,
           show_things(r->files_read, "file").text, show_bytes(r->bytes_read).text);
    if (r->files_skipped) printf("  skipped   %s that the table holds\n", show_things(r->files_skipped, "file").text);
    print_choices(r);
    if (load.merge_key)
        printf("  merged    %s new, %s in place of stored rows, %s outdated by later ones\n",
               show_count(r->rows_inserted).text, show_count(r->rows_updated).text,
               show_count(r->rows_superseded).text);
    if (r->rows_skipped)
        printf("  skipped   %s: empty, titles, units or totals\n", show_things(r->rows_skipped, "line").text);
    if (r->partition) {
        printf("  swapped   %s into ", show_things(r->rows_swapped_in, "row").text);
        show_text(r->partition, stdout);
        printf(", in place of %s\n", show_count(r->rows_replaced).text);
        printf("  late      %s, appended to other partitions\n", show_things(r->rows_late, "row").text);
    }
    if (r->rows_rejected) {
        printf("  rejected  %s, %s ", show_things(r->rows_rejected, "row").text,
               load.dry_run ? "which would go to" : "now in");
        show_text(r->rejects_table, stdout);
        putchar('\n');
    }
    if (r->values_rounded)
        printf("  rounded   %s to the declared scale\n", show_things(r->values_rounded, "value").text);
    if (r->files_written)
        printf("  wrote     %s, %s\n", show_things(r->files_written, "file").text, show_bytes(r->bytes_written).text);
    if (r->snapshot_id >= 0) printf("  snapshot  %" PRId64 "\n", r->snapshot_id);
    if (r->made_text) print_line("text", r->made_text);
    if (r->detected) print_line("detected", r->detected);
    if (r->keys_unchecked) print_line("keys", "not checked; only a real load finds duplicates and orphans");
    if (load.dry_run || (r->created && !load.columns)) print_line("columns", r->columns);
}

static calve_status load_once(calve_session *session, invocation *call, calve_error *err) {
    calve_load_report report;
    progress_bar *bar = progress_bar_start(session, call);
    calve_status status = calve_load(session, &load, &report, err);
    progress_bar_stop(bar);
    if (status != CALVE_OK) return status;
    if (watch && !report.files_read && !report.evolved) return CALVE_OK;
    if (call->json) {
        print_json(&report);
    } else if (!call->quiet) {
        print_report(&report);
    }
    return CALVE_OK;
}

/* Leaves *ms as it is without a text. */
static bool read_seconds(const char *text, uint64_t *ms) {
    if (!text) return true;
    char *end;
    double seconds = strtod(text, &end);
    if (end == text || *end || !(seconds >= 0 && seconds < 1e9)) return false;
    return *ms = (uint64_t)(seconds * 1000), true;
}

static calve_status run(calve_session *session, invocation *call, calve_error *err) {
    if (header && no_header) return usage_error(err, "give --header or --no-header, not both");
    load.header = header ? CALVE_HEADER_PRESENT : no_header ? CALVE_HEADER_ABSENT : CALVE_HEADER_DETECT;
    if (decimal_point && decimal_comma) return usage_error(err, "give --decimal-point or --decimal-comma, not both");
    load.decimal_mark = decimal_point   ? CALVE_DECIMAL_POINT
                        : decimal_comma ? CALVE_DECIMAL_COMMA
                                        : CALVE_DECIMAL_DETECT;
    load.sources = call->operands.items, load.nsources = call->operands.count;
    load.points = points.items, load.npoints = points.count;

    uint64_t interval_ms = WATCH_INTERVAL_MS;
    load.leave_unfinished = watch || settle, load.settle_ms = WATCH_SETTLE_MS;
    if (!read_seconds(interval, &interval_ms) || !read_seconds(settle, &load.settle_ms))
        return usage_error(err, "--interval and --settle take a number of seconds, such as 30 or 0.5");
    if (interval && !watch) return usage_error(err, "--interval goes with --watch");
    if (watch && (load.force || load.dry_run))
        return usage_error(err, "with --force or --dry-run, --watch would read the same files for ever");
    return watch ? watch_run(session, call, load_once, interval_ms, err) : load_once(session, call, err);
}

const command load_command = {
    .name = "load",
    .operands = "SOURCE... --into TABLE",
    .summary = "load CSV, JSON, Parquet, Avro and ORC files into a table",
    .details = "Loads files into an Iceberg table in one commit: all of their rows, or none. Files that the table\n"
               "already holds are skipped, so it is safe to run again. A SOURCE is a file, a folder, a wildcard in\n"
               "quotes, an s3:// or https:// URL, or - for standard input. Text may be gzip, zstd or bzip2.\n"
               "\n"
               "Examples:\n"
               "  calve load orders.csv --into orders\n"
               "  calve load 'in/*.parquet' --into events --partition-by 'day(at)' --cluster-by user_id\n"
               "  calve load sales/ --into sales --reject-limit 100 --json\n",
    .options = OPTIONS,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
