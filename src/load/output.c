/* output.c: a partition's row groups into files of the target size. */
#include "load/sink_parts.h"
#include "storage/storage.h"

/* When memory is short, a file with such a footer ends before its target size. */
#define LARGE_FOOTER_BYTES (256 * KIB)

/* A file's last row group is written with the footer if copying it costs less than opening the file again. */
#define SMALL_GROUP_BYTES (128 * KIB)
/* A load's first bytes stay in the system's cache, so that a small table is quick to query. */
#define CACHED_BYTES (16 * MIB)

static calve_status write_bytes(sink *s, partition *p, span bytes, calve_error *err) {
    bool cached = atomic_fetch_add(&s->bytes_written, bytes.size) < CACHED_BYTES || s->plan.read_again;
    TRY((cached ? storage_write : storage_write_past_cache)(p->location, p->file_bytes, bytes, err));
    p->file_bytes += bytes.size;
    return CALVE_OK;
}

static calve_status describe(sink *s, const partition *p, const parquet_summary *summary, calve_error *err) {
    LOCKED(&s->lock);
    data_file *f = ARENA_PUSH(&s->files_arena, s->files, s->nfiles);
    TRY_ALLOC(f);
    *f = (data_file){.location = p->location,
                     .rows = summary->rows,
                     .size_bytes = (int64_t)p->file_bytes,
                     .spec_id = s->plan.spec->id,
                     .partition = p->tuple,
                     .stats = summary->stats,
                     .nstats = summary->nstats,
                     .split_offsets = summary->group_offsets,
                     .nsplits = summary->ngroups};
    return CALVE_OK;
}

/* `unwritten` is the end of the last row group. */
static calve_status close_file(sink *s, worker *w, partition *p, span unwritten, calve_error *err) {
    if (!p->file) return CALVE_OK;
    parquet_summary summary;
    s->overhead_bytes -= parquet_file_held_bytes(p->file);
    buffer_clear(&w->bytes);
    buffer_append(&w->bytes, unwritten.data, unwritten.size);
    TRY(parquet_file_finish(p->file, &w->bytes, &w->summaries, &summary, err));
    parquet_file_free(p->file);
    p->file = NULL;
    TRY(write_bytes(s, p, buffer_span(&w->bytes), err));
    TRY(storage_finish(p->location, err));
    return describe(s, p, &summary, err);
}

static calve_status add_group(sink *s, worker *w, partition *p, parquet_group *g, bool last, calve_error *err) {
    /* A file ends at whichever edge of a row group is nearer to the target. */
    if (p->file_bytes + parquet_group_bytes(g) / 2 > s->plan.target_file_bytes)
        TRY(close_file(s, w, p, (span){0}, err));
    size_t held_bytes = p->file ? parquet_file_held_bytes(p->file) : 0;
    if (!p->file) {
        p->file_bytes = 0;
        TRY(s->plan.name_file(s->plan.context, &p->location, err));
        TRY(parquet_file_new(&s->parquet, &p->file, err));
    }
    span bytes;
    TRY(parquet_file_add(p->file, g, &bytes, err));
    s->overhead_bytes += parquet_file_held_bytes(p->file) - held_bytes;
    if (last && bytes.size < SMALL_GROUP_BYTES) return close_file(s, w, p, bytes, err);
    TRY(write_bytes(s, p, bytes, err));
    bool footer_presses =
        parquet_file_held_bytes(p->file) > LARGE_FOOTER_BYTES && s->overhead_bytes > s->plan.budget.buffer_bytes / 2;
    return footer_presses ? close_file(s, w, p, (span){0}, err) : CALVE_OK;
}

/* With the partition's lock held. False if a failure, which its own thread reports, has ended the partition. */
static bool await_turn(const bin *b) {
    partition *p = b->partition;
    while (p->turn != b->turn && !p->abandoned) pthread_cond_wait(&p->turn_passed, &p->lock);
    return !p->abandoned;
}

calve_status output_add(sink *s, worker *w, const bin *b, parquet_group **groups, size_t count, calve_error *err) {
    partition *p = b->partition;
    LOCKED(&p->lock);
    bool ends_file = b->turn + 1 == p->turns; /* turns are counted only once all rows have come */
    for (size_t g = 0; await_turn(b) && g < count; g++)
        if (add_group(s, w, p, groups[g], ends_file && g + 1 == count, err) != CALVE_OK)
            return p->abandoned = true, err->code;
    return CALVE_OK;
}

calve_status output_end_turn(sink *s, worker *w, const bin *b, calve_error *err) {
    partition *p = b->partition;
    LOCKED(&p->lock);
    if (!await_turn(b)) return CALVE_OK;
    pthread_cond_broadcast(&p->turn_passed);
    return ++p->turn == p->turns ? close_file(s, w, p, (span){0}, err) : CALVE_OK;
}

void output_abandon(partition *p) {
    LOCKED(&p->lock);
    p->abandoned = true;
    pthread_cond_broadcast(&p->turn_passed);
}
