/* local.c: storage on a mounted file system. */
#include "base/threads.h"
#include "storage/digest.h"
#include "storage/storage.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct file {
    int fd;
    file_info info;
    digest *digest;
    char location[];
};

const char *storage_path(const char *location) {
    if (strncmp(location, "file:///", 8) == 0) return location + 7;
    if (strncmp(location, "file://localhost/", 17) == 0) return location + 16;
    if (strncmp(location, "file:/", 6) == 0) return location + 5;
    size_t scheme = strspn(location, "abcdefghijklmnopqrstuvwxyz0123456789+-.");
    return scheme && strncmp(location + scheme, "://", 3) == 0 ? NULL : location;
}

calve_status storage_local_path(const char *location, const char **path, calve_error *err) {
    if ((*path = storage_path(location))) return CALVE_OK;
    /* Only the scheme is shown: the rest of a URL may hold a secret. */
    return error_set(err, CALVE_EUSAGE, "%.*s:// locations are not supported; give a local path",
                     (int)strcspn(location, ":"), location);
}

file_info storage_info(const char *location, const struct stat *s) {
    const int64_t ns = 1000000000;
    return (file_info){location, (uint64_t)s->st_size, s->st_mtim.tv_sec * ns + s->st_mtim.tv_nsec,
                       s->st_ctim.tv_sec * ns + s->st_ctim.tv_nsec};
}

calve_status storage_stat(const char *location, file_info *out, calve_error *err) {
    const char *path;
    TRY(storage_local_path(location, &path, err));
    struct stat s;
    if (stat(path, &s)) return error_from_errno(err, "%s", path);
    *out = storage_info(location, &s);
    return CALVE_OK;
}

void storage_close_fd(const int *fd) {
    if (*fd >= 0) close(*fd);
}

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

calve_status file_open(const char *location, file **out, calve_error *err) {
    const char *path;
    TRY(storage_local_path(location, &path, err));
    SCOPED(storage_close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
    return file_of(&fd, location, out, err);
}

const file_info *file_about(const file *f) { return &f->info; }

calve_status file_read(file *f, uint64_t offset, void *out, size_t size, calve_error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(f->fd, (char *)out + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno == EINTR) continue;
        if (got < 0) return error_from_errno(err, "reading %s", storage_path(f->location));
        if (got == 0)
            return error_set(err, CALVE_EDATA, "%s ends sooner than it should; is it cut short, or being written?",
                             storage_path(f->location));
        done += (size_t)got;
    }
    if (f->digest) digest_add(f->digest, offset, (span){out, size});
    return CALVE_OK;
}

calve_status file_digest_start(file *f, calve_error *err) {
    TRY_ALLOC(f->digest = digest_new(f->info.size));
    return CALVE_OK;
}

calve_status file_digest_finish(file *f, const progress *p, uint128 *out, calve_error *err) {
    SCOPED(buffer_free) buffer bytes = {0};
    uint64_t offset = 0;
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
    close(f->fd);
    free(f->digest);
    free(f);
}

calve_status storage_read_all(const char *location, buffer *out, calve_error *err) {
    file *f;
    TRY(file_open(location, &f, err));
    size_t size = f->info.size;
    char *to = buffer_room(out, size);
    calve_status status = to ? file_read(f, 0, to, size, err) : error_no_memory(err);
    if (status == CALVE_OK) out->size += size;
    file_close(f);
    return status;
}

typedef struct {
    char text[PATH_MAX];
} path_text;

static path_text parent_of(const char *path) {
    path_text parent = {"."};
    size_t size = strnlen(path, PATH_MAX - 1);
    while (size > 1 && path[size - 1] == '/') size--;
    const char *slash = memrchr(path, '/', size);
    if (slash) *(char *)mempcpy(parent.text, path, MAX((size_t)(slash - path), 1)) = '\0';
    return parent;
}

static calve_status sync_path(const char *path, int (*sync)(int), calve_error *err) {
    SCOPED(storage_close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 || sync(fd) ? error_from_errno(err, "syncing %s", path) : CALVE_OK;
}

calve_status storage_make_folder(const char *location, calve_error *err) {
    const char *path;
    TRY(storage_local_path(location, &path, err));
    path_text parent = parent_of(path);
    int failed = mkdir(path, 0777);
    if (failed && errno == ENOENT && strcmp(parent.text, path) != 0) {
        TRY(storage_make_folder(parent.text, err));
        failed = mkdir(path, 0777);
    }
    if (failed) return errno == EEXIST ? CALVE_OK : error_from_errno(err, "creating the folder %s", path);
    return sync_path(parent.text, fsync, err);
}

bool storage_write_fd(int fd, uint64_t offset, span bytes) {
    for (size_t done = 0; done < bytes.size;) {
        ssize_t put = pwrite(fd, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR) return false;
        done += (size_t)MAX(put, 0);
    }
    return true;
}

calve_status storage_write(const char *location, uint64_t offset, span bytes, calve_error *err) {
    const char *path;
    TRY(storage_local_path(location, &path, err));
    int flags = O_WRONLY | O_CLOEXEC | (offset ? 0 : O_CREAT | O_EXCL);
    SCOPED(storage_close_fd) int fd = open(path, flags, 0666);
    if (fd < 0 && errno == ENOENT && offset == 0) {
        TRY(storage_make_folder(parent_of(path).text, err));
        fd = open(path, flags, 0666);
    }
    if (fd < 0 || !storage_write_fd(fd, offset, bytes)) return error_from_errno(err, "writing %s", path);
    /* Only a hint: a failure shows in storage_sync. The last page may yet be appended to, so it is left. */
    uint64_t first = offset & ~(4 * KIB - 1), end = (offset + bytes.size) & ~(4 * KIB - 1);
    if (end - first >= 64 * KIB) sync_file_range(fd, (off_t)first, (off_t)(end - first), SYNC_FILE_RANGE_WRITE);
    int written = fd;
    fd = -1;
    return close(written) ? error_from_errno(err, "writing %s", path) : CALVE_OK; /* NFS reports a full disk here */
}

calve_status file_copy(file *from, uint64_t size, const char *to, calve_error *err) {
    SCOPED(buffer_free) buffer bytes = {0};
    char *block = buffer_room(&bytes, MIB);
    TRY_ALLOC(block);
    for (uint64_t done = 0; done < size; done += MIB) {
        span part = {block, MIN(size - done, MIB)};
        TRY(file_read(from, done, block, part.size, err));
        TRY(storage_write(to, done, part, err));
    }
    return CALVE_OK;
}

calve_status storage_link(const char *from, const char *to, calve_error *err) {
    const char *source, *path;
    TRY(storage_local_path(from, &source, err));
    TRY(storage_local_path(to, &path, err));
    TRY(storage_make_folder(parent_of(path).text, err));
    if (linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
        return utimensat(AT_FDCWD, path, NULL, 0) ? error_from_errno(err, "touching %s", path) : CALVE_OK;
    if (errno != EXDEV && errno != EPERM && errno != EMLINK && errno != ENOTSUP)
        return error_from_errno(err, "linking %s to %s", source, path);
    file *f;
    TRY(file_open(from, &f, err));
    calve_status status = file_copy(f, f->info.size, to, err);
    file_close(f);
    return status;
}

calve_status storage_rename(const char *from, const char *to, calve_error *err) {
    const char *source, *path;
    TRY(storage_local_path(from, &source, err));
    TRY(storage_local_path(to, &path, err));
    return rename(source, path) ? error_from_errno(err, "renaming %s", source) : CALVE_OK;
}

calve_status storage_scratch_file(const char *folder, int *fd, calve_error *err) {
    TRY(storage_make_folder(folder, err));
    path_text path;
    snprintf(path.text, sizeof path.text, "%s/scratch-XXXXXX", folder);
    *fd = mkostemp(path.text, O_CLOEXEC);
    if (*fd < 0) return error_from_errno(err, "creating a scratch file in %s", folder);
    unlink(path.text); /* if this fails, recovery removes it */
    return CALVE_OK;
}

calve_status file_spool(int from, const char *name, const char *folder, progress *p, file **out, calve_error *err) {
    SCOPED(storage_close_fd) int fd = -1;
    SCOPED(buffer_free) buffer bytes = {0};
    char *block = buffer_room(&bytes, MIB);
    TRY_ALLOC(block);
    TRY(storage_scratch_file(folder, &fd, err));
    fcntl(from, F_SETPIPE_SZ, MIB); /* only a hint */
    for (uint64_t size = 0;;) {
        TRY(progress_check(p, err));
        if (poll(&(struct pollfd){.fd = from, .events = POLLIN}, 1, 100) <= 0) continue;
        ssize_t got = read(from, block, MIB);
        if (got == 0) break;
        if (got < 0 && (errno == EINTR || errno == EAGAIN)) continue;
        if (got < 0) return error_from_errno(err, "reading %s", name);
        if (!storage_write_fd(fd, size, (span){block, (size_t)got}))
            return error_from_errno(err, "copying %s to %s", name, folder);
        size += (uint64_t)got;
        p->bytes_read += (uint64_t)got;
    }
    TRY(progress_check(p, err)); /* an interrupt also ends the program that feeds the pipe */
    return file_of(&fd, name, out, err);
}

static calve_status sync_one(void *paths, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    return sync_path(((const char **)paths)[index], fsync, err);
}

calve_status storage_sync(const char *const *locations, size_t count, calve_error *err) {
    /* Syncs that wait together share one flush of the journal. */
    enum { SYNC_THREADS = 16 };
    SCOPED(arena_free) arena a = {0};
    const char **paths = ARENA_NEW(&a, const char *, 2 * count);
    TRY_ALLOC(paths);
    size_t total = count;
    for (size_t i = 0; i < count; i++) {
        TRY(storage_local_path(locations[i], &paths[i], err));
        path_text parent = parent_of(paths[i]);
        size_t known = total;
        while (known > count && strcmp(paths[known - 1], parent.text) != 0) known--;
        if (known == count) TRY_ALLOC(paths[total++] = arena_strdup(&a, parent.text));
    }
    return threads_for(SYNC_THREADS, total, sync_one, paths, err);
}

calve_status storage_remove(const char *location, calve_error *err) {
    const char *path;
    TRY(storage_local_path(location, &path, err));
    if (unlink(path) == 0 || (errno == EISDIR && rmdir(path) == 0) || errno == ENOENT) return CALVE_OK;
    return error_from_errno(err, "removing %s", path);
}

static void close_folder(DIR **folder) {
    if (*folder) closedir(*folder);
}

calve_status storage_list(const char *location, arena *a, const char ***names, size_t *count, calve_error *err) {
    const char *path;
    TRY(storage_local_path(location, &path, err));
    *names = NULL;
    *count = 0;
    SCOPED(close_folder) DIR *folder = opendir(path);
    if (!folder) return errno == ENOENT ? CALVE_OK : error_from_errno(err, "listing %s", path);
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry) return errno ? error_from_errno(err, "listing %s", path) : CALVE_OK;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        const char **slot = ARENA_PUSH(a, *names, *count);
        TRY_ALLOC(slot && (*slot = arena_strdup(a, entry->d_name)));
    }
}
