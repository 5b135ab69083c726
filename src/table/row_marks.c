#include "table/row_marks.h"

#include "table/file_scan.h"
#include <stdlib.h>

bool marks_add(row_marks *m, uint64_t word, uint64_t bits, bool *again) {
    _Atomic uint64_t *words = m->words;
    if (!words) {
        _Atomic uint64_t *fresh = calloc(m->rows / 64 + 1, sizeof *fresh);
        if (!fresh) return false;
        if (atomic_compare_exchange_strong(&m->words, &words, fresh)) {
            words = fresh;
        } else {
            free((void *)fresh);
        }
    }
    uint64_t before = atomic_fetch_or(&words[word], bits);
    *again = before & bits;
    m->marked += (uint64_t)__builtin_popcountll(bits & ~before);
    return true;
}

void marks_free(row_marks *m) {
    free((void *)m->words);
    m->words = NULL;
    m->marked = 0;
}

typedef struct {
    stream base;
    stream *scan;
    scan_plan *plan;
    const marked_file *files;
    size_t ncolumns;
    arena arena;
} staying_rows;

static calve_status next_staying(stream *base, unsigned worker, stream_batch *b, calve_error *err) {
    const staying_rows *s = (staying_rows *)base;
    for (arena *a = b->faults.arena;; arena_reset(a)) {
        TRY(s->scan->next(s->scan, worker, b, err));
        if (!b->rows.rows) return CALVE_OK;
        batch all = {b->rows.rows, s->ncolumns, b->rows.columns};
        const int64_t *numbers = all.columns[all.count + SCAN_FILE_COLUMN].values;
        const uint64_t *positions = all.columns[all.count + SCAN_POSITION_COLUMN].values;
        uint32_t *kept = arena_padded(a, all.rows, sizeof *kept);
        TRY_ALLOC(kept);
        size_t count = 0;
        for (size_t row = 0; row < all.rows; row++) {
            kept[count] = (uint32_t)row;
            count += !marks_have(&s->files[numbers[row]].gone, positions[row]);
        }
        b->rows = all;
        if (count && count < all.rows) TRY_ALLOC(batch_take(&all, kept, count, a, &b->rows));
        if (count) return CALVE_OK;
    }
}

static void staying_end(staying_rows *s) {
    scan_close(s->scan);
    scan_plan_free(s->plan);
    arena_free(&s->arena);
}

calve_status marks_copy_staying(scan_table *scan, const marked_file *files, size_t count, size_t ncolumns,
                                const budget *b, load *into, calve_error *err) {
    SCOPED(staying_end) staying_rows s = {.base.next = next_staying, .files = files, .ncolumns = ncolumns};
    size_t nparts = 0, width = ncolumns + SCAN_HIDDEN_COLUMNS, *wanted = columns_up_to(width, &s.arena);
    scan_part *parts = ARENA_NEW(&s.arena, scan_part, count);
    TRY_ALLOC(wanted && parts);
    for (size_t i = 0; i < count; i++)
        if (files[i].gone.marked && files[i].gone.marked < files[i].gone.rows) parts[nparts++].file = files[i].file;
    if (!nparts) return CALVE_OK;
    TRY(scan_plan_of_parts(scan, parts, nparts, &s.plan, err));
    TRY(scan_open(s.plan, wanted, width, b, &s.scan, err));
    return load_drain(into, &s.base, err);
}
