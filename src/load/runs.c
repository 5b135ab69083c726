#include "load/runs.h"

#include "base/region.h"
#include "storage/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#define SLAB_BYTES HUGE_PAGE_BYTES
/* A run as the allocator sees it, with a short list of pages. */
#define RUN_OVERHEAD_BYTES (sizeof(run) + 32)

void run_store_open(run_store *s, size_t limit_bytes, const char *spill_folder) {
    /* Each partition has a page that is partly empty, so a small limit takes small pages. */
    *s = (run_store){.page_bytes = limit_bytes >= 512 * MIB  ? 16 * KIB
                                   : limit_bytes >= 96 * MIB ? 4 * KIB
                                                             : KIB,
                     .spill_folder = spill_folder,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .slab_used = SLAB_BYTES,
                     .spill_fd = -1};
}

void run_store_close(run_store *s) {
    for (size_t i = 0; i < s->nslabs; i++) region_free(s->slabs[i], SLAB_BYTES);
    free(s->slabs);
    if (s->spill_fd >= 0) close(s->spill_fd);
    run_store_open(s, 0, s->spill_folder);
}

static size_t pages_for(const run_store *s, size_t bytes) { return (bytes + s->page_bytes - 1) / s->page_bytes; }

static char *fresh_page(run_store *s) {
    if (s->slab_used == SLAB_BYTES) {
        char **slabs = realloc(s->slabs, (s->nslabs + 1) * sizeof *slabs);
        if (!slabs) return NULL;
        s->slabs = slabs;
        /* A small load should not pay for clearing a huge page. */
        if (!(slabs[s->nslabs] = s->nslabs ? region_new(SLAB_BYTES) : region_new_sparse(SLAB_BYTES))) return NULL;
        s->nslabs++;
        s->slab_used = 0;
    }
    s->slab_used += s->page_bytes;
    return s->slabs[s->nslabs - 1] + s->slab_used - s->page_bytes;
}

static void give_pages(run_store *s, char **pages, size_t count) {
    if (count == 0) return;
    for (size_t i = 0; i + 1 < count; i++) *(void **)pages[i] = pages[i + 1];
    s->held_bytes -= count * s->page_bytes;
    LOCKED(&s->lock);
    *(void **)pages[count - 1] = s->free_pages;
    s->free_pages = pages[0];
}

static size_t take_some_pages(run_store *s, char **pages, size_t count) {
    LOCKED(&s->lock);
    size_t taken = 0;
    for (; taken < count && s->free_pages; taken++) {
        pages[taken] = s->free_pages;
        s->free_pages = *(void **)s->free_pages;
    }
    while (taken < count && (pages[taken] = fresh_page(s))) taken++;
    s->held_bytes += taken * s->page_bytes;
    return taken;
}

/* Grows the run from `have` pages to `need`, or leaves it as it was. */
static bool add_pages(run_store *s, run *r, size_t have, size_t need) {
    if (need == have) return true;
    char **pages = realloc(r->pages, need * sizeof *pages);
    if (!pages) return false;
    size_t taken = take_some_pages(s, pages + have, need - have);
    r->pages = pages;
    if (taken == need - have) return true;
    give_pages(s, pages + have, taken);
    if (have == 0) free(pages), r->pages = NULL;
    return false;
}

static void drop_pages(run_store *s, run *r) {
    if (r->pages) give_pages(s, r->pages, pages_for(s, r->bytes));
    free(r->pages);
    r->pages = NULL;
}

run *run_new(run_store *s) {
    run *r = malloc(sizeof *r);
    if (!r) return NULL;
    *r = (run){0};
    s->held_bytes += RUN_OVERHEAD_BYTES;
    return r;
}

void run_free(run_store *s, run *r) {
    while (r) {
        run *next = r->next;
        drop_pages(s, r);
        free(r);
        s->held_bytes -= RUN_OVERHEAD_BYTES;
        r = next;
    }
}

calve_status run_append(run_store *s, run *r, span bytes, calve_error *err) {
    TRY_ALLOC(add_pages(s, r, pages_for(s, r->bytes), pages_for(s, r->bytes + bytes.size)));
    run_reader end = {r, s->page_bytes, r->bytes};
    for (size_t done = 0; done < bytes.size;) {
        span room = run_read_some(&end, bytes.size - done);
        memcpy((char *)room.data, bytes.data + done, room.size);
        done += room.size;
    }
    r->bytes += bytes.size;
    return CALVE_OK;
}

/* Moves one extent between the spill file and the run's pages from byte `first`, with its link to the one before. */
static bool transfer(const run_store *s, const run *r, size_t first, run_extent extent, run_extent *link,
                     ssize_t (*move)(int, const struct iovec *, int, off_t)) {
    const size_t end = first + extent.bytes;
    for (size_t done = 0; done < sizeof *link + extent.bytes;) {
        struct iovec parts[256];
        int count = 0;
        if (done < sizeof *link) parts[count++] = (struct iovec){(char *)link + done, sizeof *link - done};
        run_reader at = {r, s->page_bytes, first + done - MIN(done, sizeof *link)};
        while (at.at < end && count < (int)COUNT_OF(parts)) {
            span part = run_read_some(&at, end - at.at);
            parts[count++] = (struct iovec){(void *)part.data, part.size};
        }
        ssize_t moved = move(s->spill_fd, parts, count, (off_t)(extent.offset + done));
        if (moved == 0) errno = EIO;
        if (moved <= 0 && errno != EINTR) return false;
        done += (size_t)MAX(moved, 0);
    }
    return true;
}

static calve_status reserve_spill(run_store *s, size_t bytes, run_extent *out, calve_error *err) {
    LOCKED(&s->lock);
    if (s->spill_fd < 0) TRY(storage_scratch_file(s->spill_folder, &s->spill_fd, err));
    *out = (run_extent){s->spill_bytes, bytes};
    s->spill_bytes += sizeof *out + bytes;
    return CALVE_OK;
}

/* Writes the run's bytes as the extent that follows *last, and makes that the last. */
static calve_status extend(run_store *s, const run *r, run_extent *last, calve_error *err) {
    run_extent extent;
    TRY(reserve_spill(s, r->bytes, &extent, err));
    if (!transfer(s, r, 0, extent, last, pwritev)) return error_from_errno(err, "spilling rows to %s", s->spill_folder);
    *last = extent;
    return CALVE_OK;
}

calve_status run_spill(run_store *s, run *r, calve_error *err) {
    if (!r->last.bytes) TRY(extend(s, r, &r->last, err));
    drop_pages(s, r);
    return CALVE_OK;
}

calve_status run_spill_onto(run_store *s, const run *r, run *older, calve_error *err) {
    TRY(extend(s, r, &older->last, err));
    older->bytes += r->bytes, older->rows += r->rows, older->plain_bytes += r->plain_bytes;
    return CALVE_OK;
}

calve_status run_fetch(run_store *s, run *r, calve_error *err) {
    if (!run_is_spilled(r)) return CALVE_OK;
    TRY_ALLOC(add_pages(s, r, 0, pages_for(s, r->bytes)));
    size_t first = r->bytes;
    for (run_extent extent = r->last; extent.bytes;) {
        first -= extent.bytes;
        if (!transfer(s, r, first, extent, &extent, preadv))
            return error_from_errno(err, "reading spilled rows in %s", s->spill_folder);
    }
    return CALVE_OK;
}

calve_status runs_append(run_store *s, run **newest, span bytes, calve_error *err) {
    if (!*newest || run_is_spilled(*newest)) {
        run *r = run_new(s);
        TRY_ALLOC(r);
        r->next = *newest;
        *newest = r;
    }
    return run_append(s, *newest, bytes, err);
}
