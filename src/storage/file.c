/* file.c: an open file, local or not, and what is done by reading one. */
#include "storage/access_state.h"
#include "storage/address.h"
#include "storage/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* What a format reads to know a file, and what may as well be fetched whole. */
#define END_BYTES (64 * KIB)
#define SMALL_BYTES MIB

struct file {
    int fd;             /* -1 if the download has the bytes */
    download *download; /* NULL for a local file */
    file_info info;
    digest *digest; /* a download owns it */
    char location[];
};

static const char *name_of(const file *f) { return storage_path(f->info.location) ?: f->info.location; }

/* Takes the descriptor, on success only. */
static calve_status file_of(int *fd, const char *location, file **out, calve_error *err) {
    struct stat s;
    if (*fd < 0 || fstat(*fd, &s)) return error_from_errno(err, "opening %s", storage_path(location));
    file *f = malloc(sizeof *f + strlen(location) + 1);
    TRY_ALLOC(f);
    *f = (file){.fd = *fd};
    f->info = storage_info(strcpy(f->location, location), &s);
    *fd = -1;
    *out = f;
    return CALVE_OK;
}

calve_status file_open_listed(const file_info *listed, file **out, calve_error *err) {
    const char *path = storage_path(listed->location);
    SCOPED(storage_close_fd) int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (path) return file_of(&fd, listed->location, out, err);
    file *f = calloc(1, sizeof *f);
    TRY_ALLOC(f);
    if (download_open(listed, &f->download, &f->fd, err) != CALVE_OK) return free(f), err->code;
    f->info = *download_about(f->download);
    *out = f;
    return CALVE_OK;
}

bool file_opens_ahead(const file_info *listed) {
    SCOPED(arena_free) arena a = {0};
    address at;
    return listed->size && !storage_path(listed->location) &&
           address_parse(listed->url ?: listed->location, &a, &at, &(calve_error){0}) == CALVE_OK &&
           at.kind != ADDRESS_WEB;
}

calve_status file_open(const char *location, file **out, calve_error *err) {
    return file_open_listed(&(file_info){.location = location}, out, err);
}

const file_info *file_about(const file *f) { return &f->info; }

bool file_is_remote(const file *f) { return f->fd < 0; }

void file_expect(file *f, uint64_t offset, uint64_t size) {
    if (file_is_remote(f)) download_expect(f->download, offset, size);
}

void file_fetch_start(file *f, bool whole) {
    if (!file_is_remote(f)) return;
    uint64_t size = f->info.size;
    if (whole) download_expect(f->download, 0, size);
    if (size > SMALL_BYTES) download_fetch(f->download, size - END_BYTES, END_BYTES);
    download_fetch(f->download, 0, size > SMALL_BYTES ? END_BYTES : size);
}

static calve_status cut_short(const file *f, calve_error *err) {
    return error_set(err, CALVE_EDATA, "%s ends sooner than it should; is it cut short, or being written?", name_of(f));
}

calve_status file_read(file *f, uint64_t offset, void *out, size_t size, calve_error *err) {
    if (file_is_remote(f)) {
        if (size && (offset > f->info.size || size > f->info.size - offset)) return cut_short(f, err);
        TRY(download_read(f->download, offset, out, size, err));
    }
    for (size_t done = 0; !file_is_remote(f) && done < size;) {
        ssize_t got = pread(f->fd, (char *)out + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno == EINTR) continue;
        if (got < 0) return error_from_errno(err, "reading %s", name_of(f));
        if (got == 0) return cut_short(f, err);
        done += (size_t)got;
    }
    if (f->digest) digest_add(f->digest, offset, (span){out, size});
    return CALVE_OK;
}

calve_status file_digest_start(file *f, calve_error *err) {
    TRY_ALLOC(f->digest = digest_new(f->info.size));
    if (f->download) download_digest(f->download, f->digest);
    return CALVE_OK;
}

void file_digest_confine(file *f, uint64_t from, uint64_t to) { digest_confine(f->digest, from, to); }

calve_status file_digest_finish(file *f, const progress *p, uint128 *out, calve_error *err) {
    SCOPED(buffer_free) buffer bytes = {0};
    uint64_t offset = 0;
    for (size_t size; file_is_remote(f) && offset < f->info.size && (size = digest_next_gap(f->digest, &offset));
         offset += size)
        file_expect(f, offset, size);
    offset = 0;
    for (size_t size; (size = digest_next_gap(f->digest, &offset));) {
        char *to = buffer_room(&bytes, size);
        TRY_ALLOC(to);
        TRY(progress_check(p, err));
        TRY(file_read(f, offset, to, size, err));
    }
    *out = digest_value(f->digest);
    return CALVE_OK;
}

void file_close(file *f) {
    if (!f) return;
    storage_close_fd(&f->fd);
    f->download ? download_close(f->download) : free(f->digest);
    free(f);
}

/* Puts a file in the place of the one that has waited longest, and gives that. */
static file *put_ahead(storage_access *access, file *f) {
    LOCKED(&access->transfers.lock);
    file **slot = &access->ahead[access->ahead_count++ % COUNT_OF(access->ahead)], *oldest = *slot;
    *slot = f;
    return oldest;
}

void objects_fetch_ahead(const char *location, uint64_t size) {
    const file_info listed = {.location = location, .size = size};
    file *f = NULL;
    if (!file_opens_ahead(&listed) || file_open_listed(&listed, &f, &(calve_error){0}) != CALVE_OK) return;
    download_fetch(f->download, 0, MIN(size, SMALL_BYTES));
    file_close(put_ahead(access_current(), f));
}

static file *take_ahead(storage_access *access, const char *location) {
    if (!access || storage_path(location)) return NULL;
    LOCKED(&access->transfers.lock);
    for (size_t i = 0; i < COUNT_OF(access->ahead); i++) {
        file *f = access->ahead[i];
        if (f && strcmp(f->info.location, location) == 0) return access->ahead[i] = NULL, f;
    }
    return NULL;
}

/* Takes the file. */
static calve_status read_whole(file *f, buffer *out, calve_error *err) {
    size_t size = f->info.size;
    file_expect(f, 0, size);
    char *to = buffer_room(out, size);
    calve_status status = to ? file_read(f, 0, to, size, err) : error_no_memory(err);
    if (status == CALVE_OK) out->size += size;
    file_close(f);
    return status;
}

/* What was fetched ahead may have failed long ago, or by a size that another writer stated wrongly. */
calve_status storage_read_all(const char *location, buffer *out, calve_error *err) {
    file *f = take_ahead(access_current(), location);
    if (f && read_whole(f, out, err) == CALVE_OK) return CALVE_OK;
    TRY(file_open(location, &f, err));
    return read_whole(f, out, err);
}

calve_status file_copy(file *from, uint64_t size, const char *to, calve_error *err) {
    bool copied;
    TRY(remote_copy_start(&from->info, size, to, &copied, err));
    if (copied) return CALVE_OK;
    SCOPED(buffer_free) buffer bytes = {0};
    char *room = buffer_room(&bytes, MIB);
    TRY_ALLOC(room);
    file_expect(from, 0, size);
    for (uint64_t done = 0; done == 0 || done < size; done += MIB) {
        span part = {room, MIN(size - done, MIB)};
        TRY(file_read(from, done, room, part.size, err));
        TRY(storage_write(to, done, part, err));
    }
    return CALVE_OK;
}

calve_status file_spool(int from, const char *name, const char *folder, progress *p, file **out, calve_error *err) {
    SCOPED(storage_close_fd) int fd = -1;
    SCOPED(buffer_free) buffer bytes = {0};
    char *room = buffer_room(&bytes, MIB);
    TRY_ALLOC(room);
    TRY(storage_scratch_file(folder, &fd, err));
    fcntl(from, F_SETPIPE_SZ, MIB); /* only a hint */
    for (uint64_t size = 0;;) {
        TRY(progress_check(p, err));
        if (poll(&(struct pollfd){.fd = from, .events = POLLIN}, 1, 100) <= 0) continue;
        ssize_t got = read(from, room, MIB);
        if (got == 0) break;
        if (got < 0 && (errno == EINTR || errno == EAGAIN)) continue;
        if (got < 0) return error_from_errno(err, "reading %s", name);
        if (!storage_write_fd(fd, size, (span){room, (size_t)got}))
            return error_from_errno(err, "copying %s to %s", name, folder);
        size += (uint64_t)got;
        if (p) p->bytes_read += (uint64_t)got;
    }
    TRY(progress_check(p, err)); /* an interrupt also ends the program that feeds the pipe */
    return file_of(&fd, name, out, err);
}
