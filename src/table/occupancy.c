#include "table/occupancy.h"

#include "table/holdings.h"
#include "table/shards/count.h"
#include "table/shards/sharding.h"

#include <stdlib.h>

static int occupant_order(const void *left, const void *right) {
    const occupant *a = left, *b = right;
    return a->part != b->part ? a->part - b->part : a->subpart - b->subpart;
}

static void add_to(occupant *sum, const occupant *o) {
    sum->rows += o->rows, sum->files += o->files, sum->bytes += o->bytes;
}

static void sum_up(occupancy *all) {
    if (!all->count) return;
    qsort(all->items, all->count, sizeof *all->items, occupant_order);
    size_t last = 0;
    for (size_t i = 1; i < all->count; i++) {
        if (occupant_order(&all->items[last], &all->items[i]) == 0) {
            add_to(&all->items[last], &all->items[i]);
        } else {
            all->items[++last] = all->items[i];
        }
    }
    all->count = last + 1;
}

static bool push(occupancy *all, occupant o, arena *a) {
    occupant *slot = ARENA_PUSH(a, all->items, all->count);
    if (slot) *slot = o;
    return slot != NULL;
}

bool occupancy_add_rows(const placer *p, const batch *rows, arena *scratch, arena *a, occupancy *out) {
    int32_t *parts = arena_padded(scratch, rows->rows, sizeof *parts),
            *subparts = ARENA_NEW(scratch, int32_t, rows->rows);
    if (!parts || !subparts || !place_rows(p, rows, scratch, parts, subparts)) return false;
    occupancy own = {0};
    for (size_t i = 0; i < rows->rows; i++)
        if (!push(&own, (occupant){parts[i], subparts[i], .rows = 1}, scratch)) return false;
    sum_up(&own);
    for (size_t i = 0; i < own.count; i++)
        if (!push(out, own.items[i], a)) return false;
    sum_up(out);
    return true;
}

/* Counts the rows of one file by their keys. */
static calve_status read_file(const workspace *space, const schema *columns, scan_table *files, const scan_part *part,
                              const placer *p, arena *a, occupancy *out, calve_error *err) {
    SCOPED(arena_free) arena scratch = {0};
    SCOPED(arena_free) arena counts = {0};
    SCOPED(file_scan_close) file_scan scan = {0};
    size_t keys[2 * SCHEME_MOST_COLUMNS], nkeys = scheme_key_columns(placer_scheme(p), keys);
    occupancy own = {0};
    TRY(scan_plan_of_parts(files, part, 1, &scan.chosen, err));
    scan.plan = scan.chosen;
    TRY(file_scan_start(space, &scan, keys, nkeys, err));
    for (batch read;;) {
        TRY(file_scan_next(space, &scan, 0, &scratch, &read, err));
        if (!read.rows) break;
        batch rows;
        TRY_ALLOC(columns_in_place(&read, keys, nkeys, columns->count, &scratch, &rows));
        TRY_ALLOC(occupancy_add_rows(p, &rows, &scratch, &counts, &own));
    }
    for (occupant *o = own.items; o < own.items + own.count; o++) {
        o->files = 1, o->bytes = (uint64_t)((uint128)part->file->size_bytes * o->rows / MAX(part->file->rows, 1));
        TRY_ALLOC(push(out, *o, a));
    }
    return CALVE_OK;
}

calve_status occupancy_of(const workspace *space, table *t, const placer *p, arena *a, occupancy *out,
                          calve_error *err) {
    if (table_is_in_shards(t)) return shards_count_rows(space, t, a, out, err);
    SCOPED(arena_free) arena scratch = {0};
    holdings all;
    text_list unproved = {0};
    *out = (occupancy){0};
    TRY(holdings_find(space, t, &(partition_choice){0}, &scratch, &all, err));
    for (const holding *h = all.items; h < all.items + all.count; h++) {
        file_place place = place_file(p, table_view(t), &h->file);
        if (!placer_scheme(p)->sublevel.method) place.subpart = 0;
        if (place.part == PLACE_UNKNOWN || place.subpart == PLACE_UNKNOWN || h->has_deletes) {
            TRY_ALLOC(text_list_add(&unproved, &scratch, h->file.location));
        } else if (h->file.rows) {
            TRY_ALLOC(push(
                out, (occupant){place.part, place.subpart, (uint64_t)h->file.rows, 1, (uint64_t)h->file.size_bytes},
                a));
        }
    }
    SCOPED(file_scan_close) file_scan scan = {0};
    workspace alone = *space;
    alone.budget.threads = 1;
    text_list_sort(unproved);
    if (unproved.count) TRY(file_scan_plan(space, (file_choice){t, &unproved, false}, NULL, &scan, err));
    for (size_t i = 0; scan.plan && i < scan.plan->count; i++)
        TRY(read_file(&alone, &table_view(t)->schema, scan.table, &scan.plan->parts[i], p, a, out, err));
    sum_up(out);
    return CALVE_OK;
}

occupant occupancy_at(occupancy all, int32_t part, int32_t subpart) {
    size_t low = 0;
    for (size_t high = all.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (all.items[middle].part < part) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    occupant sum = {.part = part, .subpart = subpart};
    for (; low < all.count && all.items[low].part == part; low++)
        if (subpart < 0 || all.items[low].subpart == subpart) add_to(&sum, &all.items[low]);
    return sum;
}
