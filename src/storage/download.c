#include "storage/download.h"

#include "storage/object.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LEAST_BLOCK_BYTES (32 * KIB)
#define MOST_BLOCK_BYTES (256 * KIB)
#define MOST_REQUEST_BYTES (4 * MIB)
enum {
    NEARBY_BLOCKS = 8, /* how far each place that is being read looks ahead, when the window is full */
    LEAST_BLOCKS = 8,
    WANTED_BLOCKS = 128, /* in the cache, for the columns that threads read side by side */
};
#define MOST_OBJECT_BYTES ((uint64_t)1 << 43)

struct block {
    block *older, *newer;
    block_list *list; /* NULL until it is first read */
    download *owner;
    size_t index, bytes_read;
    unsigned readers;
    bool arrived;
    char data[];
};

struct download {
    arena memory;
    object object;
    file_info info;
    digest *digest;
    transfers *transfers;
    download_cache *cache;
    size_t block_bytes; /* the same for all of one cache */

    /* Under the lock: */
    block **blocks; /* NULL where none is held or on its way */
    bool *expected; /* and not asked for */
    size_t nblocks, first_expected, unread;
    download *next_expecting;
    uint64_t number;
    int64_t version; /* of the first answer; every other must agree */
    unsigned users;  /* its file, and its requests */
    size_t blocks_read, guessed_end;
    bool expecting, being_read, told; /* the last: its reader says what it expects */
    atomic_bool closed;
    calve_error failure; /* lasts */
};

typedef struct {
    transfer_job job;
    download *owner;
    uint64_t offset, size, arrived;
    size_t count;
    block *blocks[MOST_REQUEST_BYTES / LEAST_BLOCK_BYTES];
} fetch;

static size_t block_size(const download *d, size_t index) {
    return MIN(d->info.size - index * d->block_bytes, d->block_bytes);
}
static size_t most_blocks(const download *d) {
    return MAX(d->object.access->memory_bytes / 2 / d->block_bytes, LEAST_BLOCKS);
}

/* Takes the block off its list, and puts it at the new end of this one, if any. */
static void relist(block *b, block_list *to) {
    if (b->list) {
        *(b->older ? &b->older->newer : &b->list->oldest) = b->newer;
        *(b->newer ? &b->newer->older : &b->list->newest) = b->older;
        b->list->count--;
    } else {
        b->owner->cache->unread--, b->owner->unread--;
    }
    if (!(b->list = to)) return;
    b->older = to->newest, b->newer = NULL;
    *(to->newest ? &to->newest->newer : &to->oldest) = b;
    to->newest = b, to->count++;
}

static block *evict(block *b) {
    relist(b, NULL);
    b->owner->blocks[b->index] = NULL;
    b->owner->cache->held--;
    return b;
}

static block *evict_oldest(const block_list *list) {
    block *b = list->oldest;
    while (b && b->readers) b = b->newer;
    return b ? evict(b) : NULL;
}

static block *new_block(download *d, size_t index) {
    download_cache *c = d->cache;
    bool full = c->held >= most_blocks(d);
    block *b = full ? evict_oldest(&c->spent) : NULL;
    if (!b && full) b = evict_oldest(&c->begun);
    if (!b && !(b = malloc(sizeof *b + d->block_bytes))) return NULL;
    *b = (block){.owner = d, .index = index};
    c->held++, c->unread++, d->unread++;
    d->expected[index] = false;
    return d->blocks[index] = b;
}

static void read_ahead(download_cache *c);

static void drop_user(download *d) {
    download_cache *c = d->cache;
    if (--d->users) return;
    for (size_t i = 0; i < d->nblocks; i++)
        if (d->blocks[i]) free(evict(d->blocks[i]));
    free(d->digest);
    arena_free(&d->memory);
    free(d);
    read_ahead(c);
}

static calve_status changed(const download *d, calve_error *err) {
    return error_set(err, CALVE_ECHANGED,
                     "it changed while it was being read, or is not of the %" PRIu64 " bytes stated", d->info.size);
}

/* A load opens a file once to learn its types and again for its rows, and records it as it was listed. Some stores list
 * another ETag than they send, or another time, so only both together show that it was replaced. */
static bool was_replaced(const file_info *listed, const file_info *now) {
    return listed->changed_ns && now->changed_ns && listed->changed_ns != now->changed_ns && listed->modified_ns &&
           now->modified_ns > listed->modified_ns;
}

static calve_status check_answer(download *d, const http_response *response, uint64_t offset, calve_error *err) {
    file_info now = object_about(&d->object, response);
    const char *range = http_header(response, "Content-Range") ?: "";
    uint64_t start = response->status == 206 ? strtoull(range + strcspn(range, "0123456789"), NULL, 10) : 0;
    if (start != offset) return error_set(err, CALVE_EIO, "the server sent other bytes than it was asked for");
    if (was_replaced(&d->info, &now)) return changed(d, err);
    int64_t version = now.changed_ns ?: now.modified_ns;
    LOCKED(&d->transfers->lock);
    if (!d->version) d->version = version;
    return version == d->version && (now.size == d->info.size || now.size == UINT64_MAX) ? CALVE_OK : changed(d, err);
}

/* Another try sends again what has arrived, which readers may be using. */
static calve_status take_range(void *context, const http_response *response, uint64_t offset, span bytes,
                               calve_error *err) {
    fetch *f = context;
    download *d = f->owner;
    if (d->closed) return error_set(err, CALVE_ECANCELED, "closed");
    if (offset == 0) TRY(check_answer(d, response, f->offset, err));
    if (offset + bytes.size > f->size) return error_set(err, CALVE_EIO, "the server sent more than it was asked for");
    while (f->arrived < offset + bytes.size) {
        block *b = f->blocks[f->arrived / d->block_bytes];
        size_t at = f->arrived % d->block_bytes, size = MIN(offset + bytes.size - f->arrived, d->block_bytes - at);
        memcpy(b->data + at, bytes.data + (f->arrived - offset), size);
        f->arrived += size;
        if (at + size < block_size(d, b->index)) continue;
        if (d->digest) digest_add(d->digest, b->index * d->block_bytes, (span){b->data, at + size});
        LOCKED(&d->transfers->lock);
        b->arrived = true;
        pthread_cond_broadcast(&d->transfers->changed);
    }
    return CALVE_OK;
}

static calve_status get(const object *o, uint64_t offset, uint64_t size, __typeof__(take_range) *take, void *context,
                        http_response *response, calve_error *err) {
    char range[64];
    snprintf(range, sizeof range, "Range: bytes=%" PRIu64 "-%" PRIu64, offset, offset + size - 1);
    object_request r = {{.headers = (const char *const[]){range, NULL}, .take = take, .context = context},
                        .doing = "reading"};
    return object_send(o, &r, response, err);
}

static void run_fetch(transfer_job *job) {
    fetch *f = (fetch *)job;
    download *d = f->owner;
    SCOPED(http_response_free) http_response response = {0};
    calve_error err;
    calve_status status = d->closed ? CALVE_OK : get(&d->object, f->offset, f->size, take_range, f, &response, &err);
    if (response.status == 416 || (status == CALVE_OK && f->arrived < f->size))
        status = (changed(d, &err), error_wrap(&err, "reading %s", d->info.location));
    LOCKED(&d->transfers->lock);
    if (f->arrived < f->size && !d->failure.code && status != CALVE_OK) d->failure = err;
    pthread_cond_broadcast(&d->transfers->changed);
    free(f);
    drop_user(d);
}

/* Asks for the missing blocks from `first` on: all up to `needed_end`, and then the expected ones up to `end`. */
static void start(download *d, size_t first, size_t needed_end, size_t end) {
    fetch *f = malloc(sizeof *f);
    if (f) *f = (fetch){{.run = run_fetch}, d, .offset = first * d->block_bytes};
    end = MIN(MIN(MAX(end, needed_end), d->nblocks),
              first + MIN(MOST_REQUEST_BYTES / d->block_bytes, most_blocks(d) / 4));
    for (size_t i = first; f && i < end && !d->blocks[i] && (i < needed_end || d->expected[i]); i++) {
        if (!(f->blocks[f->count] = new_block(d, i))) break;
        f->count++, f->size += block_size(d, i);
    }
    if ((f && f->count ? transfers_add(d->transfers, &f->job, first < needed_end, &d->failure)
                       : error_no_memory(&d->failure)) != CALVE_OK) {
        free(f);
        pthread_cond_broadcast(&d->transfers->changed);
    } else {
        d->users++;
    }
}

/* The window is half of the cache. A file that is being read has some room even if later ones have filled it. */
static bool has_room(const download *d) {
    size_t most = most_blocks(d), unread = d->cache->unread;
    return unread < most / 2 || (d->being_read && d->unread < most / 8 && unread < most * 3 / 4);
}

static void read_ahead(download_cache *c) {
    for (download **link = &c->expecting, *d; (d = *link);) {
        while (d->first_expected < d->nblocks && !d->expected[d->first_expected]) d->first_expected++;
        if (d->first_expected == d->nblocks || d->failure.code) {
            *link = d->next_expecting, d->expecting = false;
        } else if (has_room(d)) {
            start(d, d->first_expected, 0, d->nblocks);
        } else {
            link = &d->next_expecting;
        }
    }
}

/* Columns are read side by side, so the place that is read next may lie far beyond the window. */
static void read_nearby(download *d, size_t index) {
    for (size_t i = index + 1; i < MIN(d->nblocks, index + NEARBY_BLOCKS / 2) && (d->blocks[i] || d->expected[i]); i++)
        if (d->expected[i] && d->cache->unread < most_blocks(d) * 3 / 4) start(d, i, 0, i + NEARBY_BLOCKS);
}

static size_t end_block(const download *d, uint64_t offset, uint64_t size) {
    return offset >= d->info.size ? 0
                                  : (offset + MIN(size, d->info.size - offset) + d->block_bytes - 1) / d->block_bytes;
}

static void expect(download *d, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) d->expected[i] = !d->blocks[i];
    d->first_expected = MIN(d->first_expected, first);
    if (d->expecting) return;
    download **link = &d->cache->expecting;
    while (*link && (*link)->number < d->number) link = &(*link)->next_expecting;
    d->next_expecting = *link, *link = d, d->expecting = true;
}

void download_expect(download *d, uint64_t offset, uint64_t size) {
    LOCKED(&d->transfers->lock);
    d->told = true;
    if (size) expect(d, offset / d->block_bytes, end_block(d, offset, size));
}

/* A reader that says nothing, and has read most of what lies before this block, is taken to go on. */
static void guess_ahead(download *d, size_t index) {
    d->blocks_read++;
    size_t end = MIN(d->nblocks, 8 * d->blocks_read);
    if (d->told || d->blocks_read < 2 || index >= 2 * d->blocks_read || end <= d->guessed_end) return;
    expect(d, MAX(d->guessed_end, index + 1), end);
    d->guessed_end = end;
}

void download_fetch(download *d, uint64_t offset, uint64_t size) {
    LOCKED(&d->transfers->lock);
    size_t end = size ? end_block(d, offset, size) : 0;
    for (size_t i = offset / d->block_bytes; i < end && d->cache->unread < most_blocks(d) * 3 / 4; i++)
        if (!d->blocks[i] && !d->failure.code) start(d, i, end, end);
    read_ahead(d->cache);
}

static calve_status await_block(download *d, size_t index, size_t needed_end, size_t bytes, block **out,
                                calve_error *err) {
    LOCKED(&d->transfers->lock);
    d->being_read = true;
    while (!d->blocks[index] || !d->blocks[index]->arrived) {
        if (!d->blocks[index] && !d->failure.code)
            start(d, index, needed_end, d->cache->unread < most_blocks(d) * 3 / 4 ? d->nblocks : 0);
        if (d->failure.code) return (*err = d->failure).code;
        read_ahead(d->cache);
        transfers_await_change(d->transfers);
    }
    block *b = *out = d->blocks[index];
    bool first_read = !b->list;
    b->readers++, b->bytes_read += bytes;
    relist(b, b->bytes_read >= block_size(d, index) ? &d->cache->spent : &d->cache->begun);
    if (first_read) guess_ahead(d, index), read_nearby(d, index), read_ahead(d->cache);
    return CALVE_OK;
}

calve_status download_read(download *d, uint64_t offset, void *out, size_t size, calve_error *err) {
    for (size_t done = 0, part; done < size; done += part) {
        size_t index = (offset + done) / d->block_bytes, at = (offset + done) % d->block_bytes;
        block *b;
        part = MIN(size - done, d->block_bytes - at);
        TRY(await_block(d, index, end_block(d, offset, size), part, &b, err));
        memcpy((char *)out + done, b->data + at, part);
        LOCKED(&d->transfers->lock);
        b->readers--;
    }
    return CALVE_OK;
}

/* The first answer about an object of unknown size: its first block, or from a server without ranges all of it. */
typedef struct {
    download *owner;
    buffer bytes;
    int *fd;
    uint64_t size;
} opening;

static calve_status take_start(void *context, const http_response *response, uint64_t offset, span bytes,
                               calve_error *err) {
    opening *o = context;
    const char *folder = o->owner->object.access->spill_folder;
    if (offset == 0) buffer_clear(&o->bytes);
    o->size = offset + bytes.size;
    if (o->size <= o->owner->block_bytes) {
        buffer_append(&o->bytes, bytes.data, bytes.size);
        TRY_ALLOC(!o->bytes.failed);
        return CALVE_OK;
    }
    if (response->status != 200) return error_set(err, CALVE_EIO, "the server sent more than it was asked for");
    if (*o->fd < 0) TRY(storage_scratch_file(folder, o->fd, err));
    bool written = storage_write_fd(*o->fd, 0, buffer_span(&o->bytes)) && storage_write_fd(*o->fd, offset, bytes);
    buffer_clear(&o->bytes);
    return written ? CALVE_OK : error_from_errno(err, "copying it to %s", folder);
}

static calve_status learn_size(download *d, opening *o, calve_error *err) {
    SCOPED(http_response_free) http_response response = {0};
    calve_status status = get(&d->object, 0, d->block_bytes, take_start, o, &response, err);
    if (response.status != 416) TRY(status); /* which an empty object gives */
    file_info about = object_about(&d->object, &response);
    if (response.status != 206) about.size = o->size;
    if ((d->info.size && about.size != d->info.size) || was_replaced(&d->info, &about))
        return changed(d, err), error_wrap(err, "reading %s", about.location);
    d->info = about, d->version = about.changed_ns ?: about.modified_ns;
    if (response.status == 206 && o->size != block_size(d, 0))
        return error_set(err, CALVE_EIO, "the server sent other bytes of %s than it was asked for", about.location);
    return CALVE_OK;
}

static calve_status open_in(download *d, const file_info *listed, opening *o, calve_error *err) {
    TRY(object_find(listed->url ?: listed->location, listed->credential, &d->memory, &d->object, err));
    storage_access *access = d->object.access;
    d->transfers = &access->transfers, d->cache = &access->downloads;
    d->block_bytes = MOST_BLOCK_BYTES;
    while (d->block_bytes > LEAST_BLOCK_BYTES && most_blocks(d) < WANTED_BLOCKS) d->block_bytes /= 2;
    d->info = *listed;
    d->info.location = d->object.address.location, d->info.credential = d->object.named;
    d->info.url = d->object.address.secret ? d->object.url : NULL;
    TRY(upload_settle(&d->object, err));
    if (!listed->size || d->object.api == API_WEB) TRY(learn_size(d, o, err));
    if (d->info.size > MOST_OBJECT_BYTES)
        return error_set(err, CALVE_EDATA, "%s is of no known size, or over the limit of 8 TiB", d->info.location);
    size_t count = (d->info.size + d->block_bytes - 1) / d->block_bytes;
    TRY_ALLOC((d->blocks = ARENA_NEW(&d->memory, block *, count)) &&
              (d->expected = ARENA_NEW(&d->memory, bool, count)));
    LOCKED(&d->transfers->lock);
    d->nblocks = d->first_expected = count, d->number = d->cache->opened++;
    if (!o->bytes.size) return CALVE_OK;
    block *b = new_block(d, 0);
    TRY_ALLOC(b);
    memcpy(b->data, o->bytes.data, o->bytes.size);
    b->arrived = true;
    return CALVE_OK;
}

calve_status download_open(const file_info *listed, download **out, int *fd, calve_error *err) {
    download *d = calloc(1, sizeof *d);
    opening o = {.owner = d, .fd = fd};
    *fd = -1;
    TRY_ALLOC(d);
    d->users = 1;
    calve_status status = open_in(d, listed, &o, err);
    buffer_free(&o.bytes);
    if (status == CALVE_OK) return *out = d, CALVE_OK;
    storage_close_fd(fd);
    *fd = -1;
    arena_free(&d->memory);
    free(d);
    return status;
}

const file_info *download_about(const download *d) { return &d->info; }

void download_digest(download *d, digest *sum) { d->digest = sum; }

void download_close(download *d) {
    LOCKED(&d->transfers->lock);
    d->closed = true;
    download **link = &d->cache->expecting;
    while (d->expecting && *link != d) link = &(*link)->next_expecting;
    if (d->expecting) *link = d->next_expecting;
    drop_user(d);
}
