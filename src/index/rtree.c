/* A summary is a box of four floats. A leaf's entry is such a box, then varints of its first row and of how many. */
#include "index/rtree.h"

#include "index/sidecar_parts.h"

#include <math.h>

enum {
    RUN_ENTRIES = 128,
    PROBES = 64,
    /* Runs serve if the place of a row meets at most this many on average, and at most one in this many. */
    MOST_RUNS_MET = 16,
    MOST_LEAF_BOXES = 32,
};

static inline void add_box(rtree_box *to, const rtree_box *b) {
    *to = (rtree_box){MIN(to->min_x, b->min_x), MIN(to->min_y, b->min_y), MAX(to->max_x, b->max_x),
                      MAX(to->max_y, b->max_y)};
}

static geo_box exact_box(const rtree_box *b) { return (geo_box){b->min_x, b->min_y, b->max_x, b->max_y}; }

bool rtree_join_runs(const rtree_entry **entries, size_t *count, arena *a) {
    const rtree_entry *rows = *entries;
    size_t nruns = (*count + RUN_ENTRIES - 1) / RUN_ENTRIES, met = 0;
    rtree_entry *runs = ARENA_NEW(a, rtree_entry, nruns);
    if (!runs) return false;
    for (size_t r = 0; r < nruns; r++) {
        size_t first = r * RUN_ENTRIES, end = MIN(first + RUN_ENTRIES, *count);
        rtree_box box = rows[first].box;
        for (size_t i = first + 1; i < end; i++) add_box(&box, &rows[i].box);
        runs[r] = (rtree_entry){box, rows[first].first, rows[end - 1].last};
    }
    for (size_t p = 0; p < PROBES; p++) {
        geo_box probe = exact_box(&rows[(2 * p + 1) * *count / (2 * PROBES)].box);
        for (size_t r = 0; r < nruns; r++) {
            geo_box run = exact_box(&runs[r].box);
            met += geo_box_meets(&run, &probe);
        }
    }
    if (met <= PROBES * MIN(MOST_RUNS_MET, nruns / MOST_RUNS_MET)) *entries = runs, *count = nruns;
    return true;
}

static rtree_box read_box(const void *bytes) {
    rtree_box b;
    memcpy(&b, bytes, sizeof b);
    return b;
}

void rtree_widen(buffer *summary, span other) {
    rtree_box all = read_box(summary->size ? summary->data : other.data), added = read_box(other.data);
    add_box(&all, &added);
    buffer_clear(summary);
    buffer_append(summary, &all, sizeof all);
}

calve_status rtree_write(sidecar_writer *w, const rtree_entry *entries, const uint32_t *order, size_t count,
                         uint64_t first_row, calve_error *err) {
    SCOPED(buffer_free) buffer body = {0};
    SCOPED(buffer_free) buffer summary = {0};
    for (size_t i = 0; i < count; i++) {
        const rtree_entry *e = &entries[order[i]];
        rtree_box box = {nextafterf(e->box.min_x, -INFINITY), nextafterf(e->box.min_y, -INFINITY),
                         nextafterf(e->box.max_x, INFINITY), nextafterf(e->box.max_y, INFINITY)};
        buffer_append(&body, &box, sizeof box);
        varint_append(&body, first_row + e->first);
        varint_append(&body, (uint64_t)(e->last - e->first) + 1);
        rtree_widen(&summary, (span){(const char *)&box, sizeof box});
        TRY_ALLOC(!summary.failed);
        if (body.size < SIDECAR_NODE_BYTES && i + 1 < count) continue;
        TRY(sidecar_add_leaf(w, &summary, &body, err));
        buffer_clear(&body);
        buffer_clear(&summary);
    }
    return CALVE_OK;
}

typedef struct {
    sidecar_search base;
    const geo_box *boxes;
    size_t count;
} rtree_search;

static bool meets_any(const geo_box *boxes, size_t count, const void *stored) {
    rtree_box narrow = read_box(stored);
    geo_box box = exact_box(&narrow);
    for (size_t i = 0; i < count; i++)
        if (geo_box_meets(&boxes[i], &box)) return true;
    return false;
}

static bool may_match(const sidecar_search *search, span summary) {
    const rtree_search *s = (const rtree_search *)search;
    return summary.size != sizeof(rtree_box) || meets_any(s->boxes, s->count, summary.data);
}

/* Entries are tested only against the boxes that meet the leaf. If those are many, the last grows to cover the rest. */
static bool read_leaf(const sidecar_search *search, span summary, span body, row_set *found) {
    const rtree_search *s = (const rtree_search *)search;
    if (summary.size != sizeof(rtree_box)) return false;
    geo_box near[MOST_LEAF_BOXES];
    size_t count = 0;
    for (size_t i = 0; i < s->count; i++) {
        if (!meets_any(&s->boxes[i], 1, summary.data)) continue;
        if (count < COUNT_OF(near))
            near[count++] = s->boxes[i];
        else
            geo_box_add(&near[count - 1], &s->boxes[i]);
    }
    for (const uint8_t *at = (const uint8_t *)body.data, *end = at + body.size; at < end;) {
        if ((size_t)(end - at) < sizeof(rtree_box)) return false;
        bool wanted = meets_any(near, count, at);
        uint64_t first, rows;
        at += sizeof(rtree_box);
        if (!varint_take(&at, end, &first) || !varint_take(&at, end, &rows)) return false;
        if (wanted && !row_set_add(found, first, rows)) return false;
    }
    return true;
}

const sidecar_search *rtree_search_new(const geo_box *boxes, size_t count, arena *a) {
    rtree_search *s = ARENA_NEW(a, rtree_search, 1);
    if (!s) return NULL;
    *s = (rtree_search){{may_match, read_leaf}, boxes, count};
    return &s->base;
}
