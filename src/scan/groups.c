#include "scan/groups.h"

#include "format/feed.h"

#include <inttypes.h>

static calve_status check_rows(const scan_file *f, const input *in, calve_error *err) {
    size_t groups = parquet_row_group_count(in);
    parquet_row_group last = groups ? parquet_row_group_at(in, groups - 1) : (parquet_row_group){0};
    if (last.first_row + last.rows == f->rows) return CALVE_OK;
    return error_set(err, CALVE_EDATA,
                     "%s has %" PRIu64 " rows where the table recorded %" PRIu64 ", so it was changed or replaced",
                     in->name, last.first_row + last.rows, f->rows);
}

typedef struct {
    parquet_rows *items;
    size_t count;
} row_ranges;

static bool add_range(row_ranges *ranges, uint64_t first, uint64_t end, arena *a) {
    parquet_rows *last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;
    if (last && last->end == first) return last->end = end, true;
    if ((last = ARENA_PUSH(a, ranges->items, ranges->count))) *last = (parquet_rows){first, end};
    return last;
}

/* Narrows the ranges to the pages in which the term may hold. */
static bool narrow(const filter_term *term, parquet_pages pages, arena *a, row_ranges *ranges) {
    row_ranges kept = {0};
    for (size_t p = 0, r = 0; p < pages.count && r < ranges->count;) {
        parquet_rows page = pages.items[p].rows, range = ranges->items[r];
        uint64_t first = MAX(page.first, range.first), end = MIN(page.end, range.end);
        if (first < end && filter_match_stats(term, &pages.items[p].stats) != MATCH_NONE &&
            !add_range(&kept, first, end, a))
            return false;
        p += page.end == end, r += range.end == end;
    }
    *ranges = kept;
    return true;
}

/* Page indexes cost a read, so they come last, and only for terms that the group's statistics leave open. */
static calve_status find_ranges(const filter *f, const projection *columns, size_t group, arena *scratch,
                                row_ranges *ranges, calve_error *err) {
    match *found = ARENA_NEW(scratch, match, f->count);
    TRY_ALLOC(found);
    for (size_t i = 0; i < f->count && ranges->count; i++) {
        column_stats stats;
        TRY(projection_group_stats(columns, group, f->terms[i].field, scratch, &stats, err));
        if ((found[i] = filter_match_stats(&f->terms[i], &stats)) == MATCH_NONE) ranges->count = 0;
    }
    for (size_t i = 0; i < f->count && ranges->count; i++) {
        parquet_pages pages = {0};
        if (found[i] == MATCH_SOME) TRY(projection_page_stats(columns, group, f->terms[i].field, scratch, &pages, err));
        if (pages.count) TRY_ALLOC(narrow(&f->terms[i], pages, columns->arena, ranges));
    }
    return CALVE_OK;
}

calve_status groups_choose(const plan *p, const scan_part *part, const projection *columns, input *in,
                           group_tally *tally, calve_error *err) {
    TRY(check_rows(part->file, in, err));
    SCOPED(arena_free) arena scratch = {0};
    for (size_t group = 0; group < parquet_row_group_count(in); group++, arena_reset(&scratch)) {
        uint64_t rows = parquet_row_group_at(in, group).rows;
        row_ranges ranges = {0};
        if (rows) TRY_ALLOC(add_range(&ranges, 0, rows, columns->arena));
        if (!part->whole) TRY(find_ranges(&p->filter, columns, group, &scratch, &ranges, err));
        parquet_choose_rows(in, group, ranges.items, ranges.count);
        tally->groups++, tally->groups_chosen += ranges.count > 0;
        for (size_t i = 0; i < ranges.count; i++) tally->rows_chosen += ranges.items[i].end - ranges.items[i].first;
    }
    return CALVE_OK;
}

static calve_status count_groups(const plan *p, const scan_part *part, group_tally *tally, calve_error *err) {
    const data_file *f = &part_file(part)->file;
    TRY(progress_check(p->table->source.progress, err));
    TRY(projection_check_format(f, err));
    const feed_plan how = {.format = &parquet_format};
    SCOPED(arena_free) arena a = {0};
    SCOPED(input_close) opened_input opened;
    TRY(input_open(&how, &(feed_file){.source = {.name = f->location, .info.location = f->location}}, &opened, err));
    projection columns;
    TRY(projection_start(p->table, f, opened.input, &a, &columns, err));
    return groups_choose(p, part, &columns, opened.input, tally, err);
}

calve_status scan_plan_explain(const scan_plan *about, buffer *out, calve_error *err) {
    const plan *p = (const plan *)about;
    group_tally tally = {0};
    size_t with_deletes = 0;
    for (size_t i = 0; i < about->count; i++) {
        TRY(count_groups(p, &about->parts[i], &tally, err));
        with_deletes += about->parts[i].file->has_deletes;
    }
    buffer_printf(out, "%zu of %zu manifests, %zu of %" PRIu64 " files, %zu of %zu row groups, %" PRIu64 " rows",
                  p->manifests_read, p->manifests, about->count, p->files, tally.groups_chosen, tally.groups,
                  tally.rows_chosen);
    if (with_deletes) buffer_printf(out, ", %zu of the files with deletes", with_deletes);
    TRY_ALLOC(!out->failed);
    return CALVE_OK;
}
