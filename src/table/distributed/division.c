#include "table/distributed/division.h"

#include "base/threads.h"

#define LEAST_TASK_BYTES (16 * MIB)
#define MOST_TASK_BYTES (1024 * MIB)
#define OPENING_BYTES (32 * KIB) /* what it costs to open a file, as so much more input */

typedef enum { WHOLE, SHARED, SKIMMED } treatment;

typedef struct {
    feed_plan files;
    uint64_t task_bytes;
    treatment *treatments;
} inquiry;

static uint64_t size_of(const feed_plan *files, size_t index) { return files->files[index].source.info.size; }

static calve_status find_treatment(void *context, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    const inquiry *q = context;
    if (size_of(&q->files, index) <= q->task_bytes + q->task_bytes / 4) return CALVE_OK;
    const file_info *info = &q->files.files[index].source.info;
    /* Without a time, tasks could not tell that they had all read the same version. */
    if (!info->modified_ns && !storage_path(info->location)) return CALVE_OK;
    SCOPED(input_close) opened_input opened = {0};
    TRY(progress_check(q->files.progress, err));
    TRY(input_open(&q->files, &q->files.files[index], &opened, err));
    if (opened.input->divisible) q->treatments[index] = opened.input->format->skim ? SKIMMED : SHARED;
    return CALVE_OK;
}

static bool add_portion(division *d, portion p, bool starts_task, arena *a) {
    size_t *first = starts_task ? ARENA_PUSH(a, d->firsts, d->ntasks) : NULL;
    if (first) *first = d->count;
    portion *slot = ARENA_PUSH(a, d->portions, d->count);
    if (slot) *slot = p;
    return slot && (first || !starts_task);
}

/* A short tail joins the share before it, so that the last share can tell which row is the file's last. */
static bool add_shares(division *d, const inquiry *q, size_t index, arena *a) {
    uint64_t size = size_of(&q->files, index), count = (size + q->task_bytes - 1) / q->task_bytes;
    uint64_t step = (size / count / SHARE_ALIGNMENT + 1) * SHARE_ALIGNMENT;
    for (uint64_t from = 0, to; from < size; from = to) {
        to = from + step + SHARE_ALIGNMENT > size ? size : from + step;
        portion p = {index, true, q->treatments[index] == SKIMMED, {.from = from, .to = to}};
        if (!add_portion(d, p, true, a)) return false;
    }
    return true;
}

/* Where the workers' shares would be too large, each gets the same number of smaller ones. */
static uint64_t usual_task_bytes(const feed_plan *files, unsigned workers) {
    uint64_t total = 0;
    for (size_t i = 0; i < files->count; i++) total += size_of(files, i) + OPENING_BYTES;
    uint64_t each = total / MAX(workers, 1) + 1, turns = each / MOST_TASK_BYTES + 1;
    return MAX(each / turns + 1, LEAST_TASK_BYTES);
}

calve_status division_make(const feed_plan *files, const calve_plan_options *how, arena *a, division *out,
                           calve_error *err) {
    inquiry q = {*files, how->task_bytes ?: usual_task_bytes(files, how->workers),
                 ARENA_NEW(a, treatment, files->count)};
    TRY_ALLOC(q.treatments);
    *out = (division){0};
    unsigned threads = files->budget.threads;
    if (files->count) threads = storage_threads(files->files->source.info.location, threads);
    TRY(threads_for(threads, files->count, find_treatment, &q, err));
    /* A whole file goes to the task in whose stretch of the input its middle lies. */
    uint64_t at = 0, stretch = UINT64_MAX;
    for (size_t i = 0; i < files->count; i++) {
        uint64_t cost = size_of(files, i) + OPENING_BYTES, own = (at + cost / 2) / q.task_bytes;
        if (q.treatments[i] != WHOLE) {
            TRY_ALLOC(add_shares(out, &q, i, a));
            at = 0, stretch = UINT64_MAX;
            continue;
        }
        TRY_ALLOC(add_portion(out, (portion){.file = i}, own != stretch, a));
        at += cost, stretch = own;
    }
    size_t *end = ARENA_PUSH(a, out->firsts, out->ntasks);
    TRY_ALLOC(end);
    *end = out->count, out->ntasks--;
    return CALVE_OK;
}

void division_take_skims(division *d, const feed_plan *files, const share_skim *skims) {
    uint64_t start = 0, line = 0, lines = 0;
    bool inside = false;
    for (size_t task = 0; task < d->ntasks; task++) {
        portion *p = &d->portions[d->firsts[task]];
        if (!p->needs_skim) continue;
        if (!p->share.from) start = line = lines = 0, inside = false;
        p->share.start = start, p->share.line = line;
        const share_skim *s = &skims[task];
        if (s->from[inside].cut) start = s->from[inside].cut, line = lines + s->from[inside].lines;
        p->share.end = p->share.to == size_of(files, p->file) ? p->share.to : start;
        lines += s->lines, inside = s->from[inside].ends_inside;
    }
}
