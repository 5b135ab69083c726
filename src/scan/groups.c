#include "scan/groups.h"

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

/* Each range costs a batch, so a short gap is read rather than skipped. */
static bool add_found(const row_set *found, parquet_row_group group, arena *a, row_ranges *ranges) {
    enum { LEAST_GAP_ROWS = 256 };
    uint64_t end = group.first_row + group.rows;
    for (uint64_t first, past = group.first_row; (first = row_set_find(found, true, past, end)) < end;) {
        uint64_t start = ranges->count && first - past < LEAST_GAP_ROWS ? past : first;
        past = row_set_find(found, false, first, end);
        if (!add_range(ranges, start - group.first_row, past - group.first_row, a)) return false;
    }
    return true;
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
    row_set found;
    TRY(lookup_rows(p, part, in, &scratch, &found, &tally->lookups, err));
    arena_mark mark = arena_here(&scratch);
    for (size_t group = 0; group < parquet_row_group_count(in); group++, arena_rewind(&scratch, mark)) {
        parquet_row_group about = parquet_row_group_at(in, group);
        row_ranges ranges = {0};
        if (about.rows)
            TRY_ALLOC(found.words ? add_found(&found, about, columns->arena, &ranges)
                                  : add_range(&ranges, 0, about.rows, columns->arena));
        if (!part->whole) TRY(find_ranges(&p->filter, columns, group, &scratch, &ranges, err));
        parquet_choose_rows(in, group, ranges.items, ranges.count);
        tally->groups++, tally->groups_chosen += ranges.count > 0;
        for (size_t i = 0; i < ranges.count; i++) tally->rows_chosen += ranges.items[i].end - ranges.items[i].first;
    }
    return CALVE_OK;
}
