#include "storage/upload.h"

#include "storage/s3.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#define FIRST_PART_BYTES (8 * MIB)
#define COPY_PART_BYTES (128 * MIB)
#define MOST_LEAVING_SPILLED_BYTES (128 * MIB)
enum { PARTS_OF_ONE_SIZE = 1000, COPY_THREADS = 8 };

typedef struct piece piece;
struct piece {
    piece *next;
    size_t size;
    bool spilled;
    uint64_t spill_offset;
    char data[];
};

/* The body of one request. */
typedef struct {
    piece *first, *last;
    uint64_t size, memory_bytes;
} body;

struct upload {
    upload *next;
    arena memory;
    object object;
    pthread_mutex_t beginning; /* guards `id` and `memory` while parts are under way */
    const char *id;            /* of a multipart upload */

    /* Under the access's lock: */
    body gathering;
    uint64_t size;
    s3_etag *etags;
    size_t nparts;
    unsigned running;
    bool finished, abandoned, only_new;
    calve_error failure;
};

typedef struct {
    transfer_job job;
    upload *owner;
    size_t number; /* 0 for a whole object */
    body body;
    const piece *at; /* where the last bytes were taken from */
    uint64_t at_offset;
} part;

static upload **link_of(const object *o) {
    const char *location = o->address.location;
    upload **link = &o->access->uploads.slots[XXH3_64bits(location, strlen(location)) % UPLOAD_SLOTS];
    while (*link && strcmp((*link)->object.address.location, location) != 0) link = &(*link)->next;
    return link;
}

static void free_body(const upload_table *table, body *b) {
    for (piece *p = b->first, *next; p; p = next) {
        next = p->next;
        if (p->spilled)
            fallocate(table->spill_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)p->spill_offset,
                      (off_t)p->size);
        free(p);
    }
    *b = (body){0};
}

static void unlist(upload *u) {
    upload_table *table = &u->object.access->uploads;
    *link_of(&u->object) = u->next;
    if (table->failed == u) table->failed = NULL;
    table->gathering_bytes -= u->gathering.memory_bytes;
    free_body(table, &u->gathering);
}

static void free_upload(upload *u) {
    free(u->etags);
    arena_free(&u->memory);
    free(u);
}

static calve_status fail(upload *u, const calve_error *err) {
    if (!u->failure.code) u->failure = *err;
    if (u->failure.code == CALVE_ENOTFOUND) u->failure.code = CALVE_EIO; /* no input or table is missing */
    u->object.access->uploads.failed = u;
    return u->failure.code;
}

static calve_status give(void *context, uint64_t offset, void *out, size_t size, calve_error *err) {
    part *p = context;
    const storage_access *access = p->owner->object.access;
    if (!p->at || offset < p->at_offset) p->at = p->body.first, p->at_offset = 0;
    for (size_t done = 0, some; done < size; done += some) {
        while (offset + done >= p->at_offset + p->at->size) p->at_offset += p->at->size, p->at = p->at->next;
        size_t skipped = offset + done - p->at_offset;
        some = MIN(size - done, p->at->size - skipped);
        if (!p->at->spilled) {
            memcpy((char *)out + done, p->at->data + skipped, some);
        } else if (errno = EIO, pread(access->uploads.spill_fd, (char *)out + done, some,
                                      (off_t)(p->at->spill_offset + skipped)) != (ssize_t)some) {
            return error_from_errno(err, "reading a scratch file in %s", access->spill_folder);
        }
    }
    return CALVE_OK;
}

static calve_status begin_parts(upload *u, calve_error *err) {
    LOCKED(&u->beginning);
    return u->id ? CALVE_OK : s3_begin_upload(&u->object, &u->memory, &u->id, err);
}

static calve_status send_part(part *p, s3_etag *etag, calve_error *err) {
    upload *u = p->owner;
    http_request r = {.method = "PUT", .body.size = p->body.size, .give = give, .context = p};
    if (!p->number)
        return object_publish(&u->object, (object_request){r, .doing = "writing"}, u->only_new, p->body.size, err);
    if (!p->body.size) return CALVE_OK; /* the object ended with the part before */
    TRY(begin_parts(u, err));
    return s3_put_part(&u->object, u->id, p->number, r, etag, err);
}

static bool goes_on(const upload *u) { return !u->abandoned && !u->failure.code; }

/* Whichever part of a finished upload ends last completes it. */
static void run_part(transfer_job *job) {
    part *p = (part *)job;
    upload *u = p->owner;
    storage_access *access = u->object.access;
    pthread_mutex_t *lock = &access->transfers.lock;
    calve_error err;
    s3_etag etag = {0};
    pthread_mutex_lock(lock);
    bool wanted = goes_on(u);
    pthread_mutex_unlock(lock);
    calve_status status = wanted ? send_part(p, &etag, &err) : CALVE_OK;
    body sent = p->body;
    free_body(&access->uploads, &p->body);

    LOCKED(lock);
    access->uploads.leaving_bytes -= sent.memory_bytes;
    access->uploads.leaving_spilled_bytes -= sent.size - sent.memory_bytes;
    if (p->number && sent.size) u->etags[p->number - 1] = etag;
    if (status == CALVE_OK && p->number && u->finished && u->running == 1 && goes_on(u)) {
        pthread_mutex_unlock(lock);
        status = s3_complete_upload(&u->object, u->id, u->etags, u->nparts, u->only_new, u->size, &err);
        pthread_mutex_lock(lock);
    }
    if (status != CALVE_OK) fail(u, &err);
    if (--u->running == 0 && u->finished && goes_on(u)) unlist(u), free_upload(u);
    pthread_cond_broadcast(&access->transfers.changed);
    free(p);
}

static calve_status reserve_parts(upload *u, size_t more, calve_error *err) {
    if (u->nparts + more > S3_MOST_PARTS)
        return error_set(err, CALVE_EIO, "%s is too large for one object", u->object.address.location);
    s3_etag *etags = realloc(u->etags, (u->nparts + more) * sizeof *etags);
    TRY_ALLOC(etags);
    u->etags = etags, u->nparts += more;
    return CALVE_OK;
}

/* Hands what has gathered to a thread. */
static calve_status dispatch(upload *u, calve_error *err) {
    storage_access *access = u->object.access;
    bool whole = u->finished && !u->nparts;
    if (!whole && u->gathering.size) TRY(reserve_parts(u, 1, err));
    part *p = malloc(sizeof *p);
    TRY_ALLOC(p);
    *p = (part){{.run = run_part}, u, .number = u->nparts, .body = u->gathering};
    if (transfers_add(&access->transfers, &p->job, false, err) != CALVE_OK) return free(p), err->code;
    access->uploads.gathering_bytes -= u->gathering.memory_bytes;
    access->uploads.leaving_bytes += u->gathering.memory_bytes;
    access->uploads.leaving_spilled_bytes += u->gathering.size - u->gathering.memory_bytes;
    u->gathering = (body){0};
    u->running++;
    return CALVE_OK;
}

/* Some stores want all parts but the last to be of one size, so that grows only where 10,000 would not do. */
static uint64_t part_bytes(const upload *u) {
    return u->object.api == API_S3 ? FIRST_PART_BYTES << (u->nparts / PARTS_OF_ONE_SIZE) : UINT64_MAX;
}

static calve_status reserve_room(storage_access *access, size_t size, piece *out, calve_error *err) {
    upload_table *table = &access->uploads;
    size_t share = access->memory_bytes / 4;
    LOCKED(&access->transfers.lock);
    while (table->leaving_bytes > share || table->leaving_spilled_bytes > MOST_LEAVING_SPILLED_BYTES)
        transfers_await_change(&access->transfers);
    *out = (piece){.size = size, .spilled = table->gathering_bytes + size > share, .spill_offset = table->spill_end};
    if (out->spilled && table->spill_fd < 0) TRY(storage_scratch_file(access->spill_folder, &table->spill_fd, err));
    if (out->spilled) table->spill_end += size;
    if (!out->spilled) table->gathering_bytes += size;
    return CALVE_OK;
}

static calve_status add_piece(upload *u, span bytes, calve_error *err) {
    storage_access *access = u->object.access;
    piece place;
    TRY(reserve_room(access, bytes.size, &place, err));
    piece *p = malloc(sizeof *p + (place.spilled ? 0 : bytes.size));
    calve_status status = p ? CALVE_OK : error_no_memory(err);
    if (p) *p = place;
    if (p && !p->spilled) memcpy(p->data, bytes.data, bytes.size);
    if (p && p->spilled && !storage_write_fd(access->uploads.spill_fd, p->spill_offset, bytes))
        status = error_from_errno(err, "writing a scratch file in %s", access->spill_folder);

    LOCKED(&access->transfers.lock);
    body *b = &u->gathering;
    b->memory_bytes += place.spilled ? 0 : bytes.size;
    if (status != CALVE_OK) return free(p), status;
    *(b->last ? &b->last->next : &b->first) = p;
    b->last = p, b->size += bytes.size, u->size += bytes.size;
    return b->size == part_bytes(u) ? dispatch(u, err) : CALVE_OK;
}

/* So that a load does not run on to its end when its bucket refuses it. */
static calve_status check_neighbour(const object *o, calve_error *err) {
    const upload *failed = o->access->uploads.failed;
    size_t folder = (size_t)(strrchr(o->address.location, '/') - o->address.location) + 1;
    bool beside = failed && strncmp(failed->object.address.location, o->address.location, folder) == 0;
    return beside ? (*err = failed->failure).code : CALVE_OK;
}

static calve_status create(const object *o, upload **out, calve_error *err) {
    if (o->api == API_WEB || !*o->address.key)
        return error_set(err, CALVE_EUSAGE, "cannot write to %s, which is no object in a bucket", o->address.location);
    upload *u = calloc(1, sizeof *u);
    TRY_ALLOC(u);
    u->beginning = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    calve_status status = object_find(o->url, o->named, &u->memory, &u->object, err);
    LOCKED(&o->access->transfers.lock);
    if (status == CALVE_OK) status = check_neighbour(o, err);
    if (status == CALVE_OK && *link_of(o))
        status = error_set(err, CALVE_EIO, "%s is being written", o->address.location);
    if (status != CALVE_OK) return free_upload(u), status;
    *out = *link_of(o) = u;
    return CALVE_OK;
}

static calve_status resume(const object *o, uint64_t offset, upload **out, calve_error *err) {
    LOCKED(&o->access->transfers.lock);
    upload *u = *out = *link_of(o);
    if (u && u->failure.code) return (*err = u->failure).code;
    if (u && !u->finished && u->size == offset) return CALVE_OK;
    return error_set(err, CALVE_EIO, "internal error: %s is written out of order", o->address.location);
}

calve_status upload_write(const char *location, uint64_t offset, span bytes, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    object o;
    upload *u;
    TRY(object_find(location, NULL, &a, &o, err));
    TRY(offset ? resume(&o, offset, &u, err) : create(&o, &u, err));
    for (size_t done = 0, some; done < bytes.size; done += some) {
        some = MIN(MIN(bytes.size - done, MIB), part_bytes(u) - u->gathering.size);
        if (add_piece(u, (span){bytes.data + done, some}, err) == CALVE_OK) continue;
        LOCKED(&o.access->transfers.lock);
        return fail(u, err), err->code;
    }
    return CALVE_OK;
}

typedef struct {
    const object *from;
    upload *to;
    uint64_t size;
    atomic_bool declined;
} copy;

static calve_status copy_part(void *context, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    copy *c = context;
    upload *u = c->to;
    uint64_t each = c->size / u->nparts, size = index + 1 < u->nparts ? each : c->size - index * each;
    bool declined = false;
    calve_status status =
        s3_copy_part(c->from, index * each, size, &u->object, u->id, index + 1, &u->etags[index], &declined, err);
    if (declined) c->declined = true;
    return status;
}

calve_status upload_copy(const object *from, uint64_t size, const object *to, bool *declined, calve_error *err) {
    copy c = {.from = from, .size = size};
    TRY(create(to, &c.to, err));
    c.to->size = size;
    calve_status status =
        reserve_parts(c.to, MIN((size + COPY_PART_BYTES - 1) / COPY_PART_BYTES, S3_MOST_PARTS / 5), err);
    if (status == CALVE_OK) status = begin_parts(c.to, err);
    if (status == CALVE_OK) status = threads_for(COPY_THREADS, c.to->nparts, copy_part, &c, err);
    if (status != CALVE_OK) upload_abandon(to);
    *declined = c.declined;
    return status;
}

void upload_forbid_replacing(const object *o) {
    LOCKED(&o->access->transfers.lock);
    if (*link_of(o)) (*link_of(o))->only_new = true;
}

calve_status upload_finish(const object *o, calve_error *err) {
    LOCKED(&o->access->transfers.lock);
    upload *u = *link_of(o);
    if (u && !u->finished && !u->failure.code) {
        u->finished = true;
        if (dispatch(u, err) != CALVE_OK) fail(u, err);
    }
    return u && u->failure.code ? (*err = u->failure).code : CALVE_OK;
}

calve_status upload_settle(const object *o, calve_error *err) {
    TRY(upload_finish(o, err));
    LOCKED(&o->access->transfers.lock);
    for (const upload *u; (u = *link_of(o)); transfers_await_change(&o->access->transfers))
        if (u->failure.code) return (*err = u->failure).code;
    return CALVE_OK;
}

calve_status upload_rename(const object *from, const char *to, bool *renamed, calve_error *err) {
    LOCKED(&from->access->transfers.lock);
    upload *u = *link_of(from);
    object other;
    *renamed = false;
    if (!u || u->nparts || u->finished || u->failure.code) return CALVE_OK;
    TRY(object_find(to, from->named, &u->memory, &other, err));
    if (*link_of(&other)) return CALVE_OK;
    *link_of(from) = u->next;
    u->object = other, u->next = NULL;
    *link_of(&other) = u;
    *renamed = true;
    return CALVE_OK;
}

/* With the lock held, which it lets go of meanwhile. What cannot be aborted is left to recovery. */
static void discard(upload *u) {
    transfers *t = &u->object.access->transfers;
    u->abandoned = true;
    while (u->running) transfers_await_change(t);
    unlist(u);
    pthread_cond_broadcast(&t->changed);
    pthread_mutex_unlock(&t->lock);
    if (u->id) (void)!s3_abort_upload(&u->object, u->id, &(calve_error){0});
    free_upload(u);
    pthread_mutex_lock(&t->lock);
}

void upload_abandon(const object *o) {
    LOCKED(&o->access->transfers.lock);
    if (*link_of(o)) discard(*link_of(o));
}

static upload *first_with(upload *u, span part_of_location) {
    for (; u; u = u->next) {
        const char *location = u->object.address.location;
        if (memmem(location, strlen(location), part_of_location.data, part_of_location.size)) break;
    }
    return u;
}

void upload_abandon_all(storage_access *access, span part_of_location) {
    LOCKED(&access->transfers.lock);
    upload **slots = access->uploads.slots;
    for (size_t i = 0; i < UPLOAD_SLOTS; i++) /* first, so that none starts while another is waited for */
        for (upload *u = slots[i]; (u = first_with(u, part_of_location)); u = u->next) u->abandoned = true;
    for (size_t i = 0; i < UPLOAD_SLOTS; i++)
        for (upload *u; (u = first_with(slots[i], part_of_location));) discard(u);
}
