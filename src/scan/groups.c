#include "scan/groups.h"

#include "format/feed.h"
#include "format/parquet/reader.h"

#include <inttypes.h>

static calve_status check_rows(const scan_file *f, const input *in, calve_error *err) {
    size_t groups = parquet_row_group_count(in);
    parquet_row_group last = groups ? parquet_row_group_at(in, groups - 1) : (parquet_row_group){0};
    if (last.first_row + last.rows == f->rows) return CALVE_OK;
    return error_set(err, CALVE_EDATA,
                     "%s has %" PRIu64 " rows where the table recorded %" PRIu64 ", so it was changed or replaced",
                     in->name, last.first_row + last.rows, f->rows);
}

static calve_status wants_group(const filter *f, const projection *columns, size_t group, arena *a, bool *wanted,
                                calve_error *err) {
    for (size_t i = 0; i < f->count && *wanted; i++) {
        column_stats stats;
        TRY(projection_group_stats(columns, group, f->terms[i].field, a, &stats, err));
        *wanted = filter_match_stats(&f->terms[i], &stats) != MATCH_NONE;
    }
    return CALVE_OK;
}

calve_status groups_choose(const plan *p, const scan_part *part, const projection *columns, input *in, size_t *chosen,
                           calve_error *err) {
    TRY(check_rows(part->file, in, err));
    SCOPED(arena_free) arena a = {0};
    *chosen = 0;
    for (size_t group = 0; group < parquet_row_group_count(in); group++, arena_reset(&a)) {
        bool wanted = true;
        if (!part->whole) TRY(wants_group(&p->filter, columns, group, &a, &wanted, err));
        if (!wanted) parquet_skip_row_group(in, group);
        *chosen += wanted;
    }
    return CALVE_OK;
}

static calve_status count_groups(const plan *p, const scan_part *part, size_t *chosen, size_t *all, calve_error *err) {
    const data_file *f = &part_file(part)->file;
    TRY(progress_check(p->table->source.progress, err));
    TRY(projection_check_format(f, err));
    const feed_plan how = {.format = &parquet_format};
    SCOPED(arena_free) arena a = {0};
    SCOPED(input_close) opened_input opened;
    TRY(input_open(&how, &(feed_file){.source = {.name = f->location, .info.location = f->location}}, &opened, err));
    projection columns;
    size_t count;
    TRY(projection_start(p->table, f, opened.input, &a, &columns, err));
    TRY(groups_choose(p, part, &columns, opened.input, &count, err));
    *chosen += count, *all += parquet_row_group_count(opened.input);
    return CALVE_OK;
}

calve_status scan_plan_explain(const scan_plan *about, buffer *out, calve_error *err) {
    const plan *p = (const plan *)about;
    size_t chosen = 0, all = 0, with_deletes = 0;
    for (size_t i = 0; i < about->count; i++) {
        TRY(count_groups(p, &about->parts[i], &chosen, &all, err));
        with_deletes += about->parts[i].file->has_deletes;
    }
    buffer_printf(out, "%zu of %zu manifests, %zu of %" PRIu64 " files, %zu of %zu row groups", p->manifests_read,
                  p->manifests, about->count, p->files, chosen, all);
    if (with_deletes) buffer_printf(out, ", %zu of the files with deletes", with_deletes);
    TRY_ALLOC(!out->failed);
    return CALVE_OK;
}
