/* local.c: storage on a mounted file system. Other locations are passed on to remote.c and upload.c. */
#include "base/threads.h"
#include "storage/remote.h"
#include "storage/upload.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

const char *storage_path(const char *location) {
    if (strncmp(location, "file:///", 8) == 0) return location + 7;
    if (strncmp(location, "file://localhost/", 17) == 0) return location + 16;
    if (strncmp(location, "file:/", 6) == 0) return location + 5;
    /* A URL that was pasted with something before it is a bad URL, not a folder to be made. */
    const char *start = location + strspn(location, " \t\r\n\"'<");
    size_t scheme = strspn(start, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-.");
    return scheme && strncmp(start + scheme, "://", 3) == 0 ? NULL : location;
}

const char *storage_spelling(const char *location) {
    bool is_s3 = strncmp(location, "s3://", 5) == 0 || strncmp(location, "s3a://", 6) == 0 ||
                 strncmp(location, "s3n://", 6) == 0;
    return is_s3 ? strchr(location, ':') : storage_path(location) ?: location;
}

file_info storage_info(const char *location, const struct stat *s) {
    const int64_t ns = 1000000000;
    return (file_info){location, (uint64_t)s->st_size, s->st_mtim.tv_sec * ns + s->st_mtim.tv_nsec,
                       .changed_ns = s->st_ctim.tv_sec * ns + s->st_ctim.tv_nsec};
}

calve_status storage_stat(const char *location, file_info *out, calve_error *err) {
    const char *path = storage_path(location);
    if (!path) return remote_stat(location, out, err);
    struct stat s;
    if (stat(path, &s)) return error_from_errno(err, "%s", path);
    *out = storage_info(location, &s);
    return CALVE_OK;
}

void storage_close_fd(const int *fd) {
    if (*fd >= 0) close(*fd);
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
    const char *path = storage_path(location);
    if (!path) return CALVE_OK;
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

/* Gives how many bytes it wrote. Whatever stops it, such as a kernel without the flag, is left to a plain write. */
static size_t write_uncached(int fd, uint64_t offset, span bytes) {
    enum { DONT_CACHE = 0x80 }; /* RWF_DONTCACHE, from Linux 6.14 */
    ssize_t put = pwritev2(fd, &(struct iovec){(void *)bytes.data, bytes.size}, 1, (off_t)offset, DONT_CACHE);
    return (size_t)MAX(put, 0);
}

static calve_status write_file(const char *location, uint64_t offset, span bytes, bool cached, calve_error *err) {
    const char *path = storage_path(location);
    if (!path) return upload_write(location, offset, bytes, err);
    int flags = O_WRONLY | O_CLOEXEC | (offset ? 0 : O_CREAT | O_EXCL);
    SCOPED(storage_close_fd) int fd = open(path, flags, 0666);
    if (fd < 0 && errno == ENOENT && offset == 0) {
        TRY(storage_make_folder(parent_of(path).text, err));
        fd = open(path, flags, 0666);
    }
    /* The last page may yet be appended to, so it is neither hurried to the disk nor dropped. */
    uint64_t first = offset & ~(4 * KIB - 1), end = (offset + bytes.size) & ~(4 * KIB - 1);
    bool large = end - first >= 64 * KIB;
    size_t done = fd >= 0 && large && !cached ? write_uncached(fd, offset, (span){bytes.data, end - offset}) : 0;
    if (fd < 0 || !storage_write_fd(fd, offset + done, (span){bytes.data + done, bytes.size - done}))
        return error_from_errno(err, "writing %s", path);
    /* Only a hint: a failure shows in storage_sync. */
    if (large && !done) sync_file_range(fd, (off_t)first, (off_t)(end - first), SYNC_FILE_RANGE_WRITE);
    int written = fd;
    fd = -1;
    return close(written) ? error_from_errno(err, "writing %s", path) : CALVE_OK; /* NFS reports a full disk here */
}

calve_status storage_write(const char *location, uint64_t offset, span bytes, calve_error *err) {
    return write_file(location, offset, bytes, true, err);
}

calve_status storage_write_past_cache(const char *location, uint64_t offset, span bytes, calve_error *err) {
    return write_file(location, offset, bytes, false, err);
}

calve_status storage_link(const char *from, const char *to, calve_error *err) {
    const char *source = storage_path(from), *path = storage_path(to);
    if (source && path) {
        TRY(storage_make_folder(parent_of(path).text, err));
        if (linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
            return utimensat(AT_FDCWD, path, NULL, 0) ? error_from_errno(err, "touching %s", path) : CALVE_OK;
        if (errno != EXDEV && errno != EPERM && errno != EMLINK && errno != ENOTSUP)
            return error_from_errno(err, "linking %s to %s", source, path);
    }
    bool copied;
    TRY(remote_copy(from, to, &copied, err));
    if (copied) return CALVE_OK;
    file *f;
    TRY(file_open(from, &f, err));
    calve_status status = file_copy(f, file_about(f)->size, to, err);
    file_close(f);
    return status == CALVE_OK ? storage_finish(to, err) : status;
}

calve_status storage_rename(const char *from, const char *to, calve_error *err) {
    const char *source = storage_path(from), *path = storage_path(to);
    if (!source) return remote_rename(from, to, err);
    assert(path); /* it is in the same folder */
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

static calve_status sync_one(void *paths, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    return sync_path(((const char **)paths)[index], fsync, err);
}

/* What all programs have written that is not yet on its way to a disk. */
static uint64_t dirty_bytes(void) {
    char text[4 * KIB];
    SCOPED(storage_close_fd) int fd = open("/proc/meminfo", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text - 1);
    text[MAX(size, 0)] = '\0';
    const char *line = strstr(text, "\nDirty:");
    return line ? strtoull(line + strlen("\nDirty:"), NULL, 10) * KIB : UINT64_MAX;
}

/* Thousands of small files reach the disk in half the time if the file system writes them all in one go, which leaves
 * little for each file's own sync. That writes other programs' bytes too, so it is asked for only while those are few.
 * Only a hint: a failure shows in the files' own syncs. */
static void write_out_together(const char *path, size_t files) {
    if (files < 256 || dirty_bytes() > files * 64 * KIB) return;
    SCOPED(storage_close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) syncfs(fd);
}

calve_status storage_sync(const char *const *locations, size_t count, calve_error *err) {
    /* Syncs that wait together share one flush of the journal. */
    enum { SYNC_THREADS = 16 };
    SCOPED(arena_free) arena a = {0};
    const char **paths = ARENA_NEW(&a, const char *, 2 * count);
    TRY_ALLOC(paths);
    TRY(remote_sync(locations, count, err));
    size_t files = 0;
    for (size_t i = 0; i < count; i++) files += (paths[files] = storage_path(locations[i])) != NULL;
    size_t total = files;
    for (size_t i = 0; i < files; i++) {
        path_text parent = parent_of(paths[i]);
        size_t known = total;
        while (known > files && strcmp(paths[known - 1], parent.text) != 0) known--;
        if (known == files) TRY_ALLOC(paths[total++] = arena_strdup(&a, parent.text));
    }
    if (files) write_out_together(paths[0], files);
    return threads_for(SYNC_THREADS, total, sync_one, paths, err);
}

calve_status storage_remove(const char *location, calve_error *err) {
    const char *path = storage_path(location);
    if (!path) return remote_remove(&location, 1, err);
    if (unlink(path) == 0 || (errno == EISDIR && rmdir(path) == 0) || errno == ENOENT) return CALVE_OK;
    return error_from_errno(err, "removing %s", path);
}

calve_status storage_remove_many(const char *const *locations, size_t count, calve_error *err) {
    for (size_t i = 0; i < count; i++)
        if (storage_path(locations[i])) TRY(storage_remove(locations[i], err));
    return remote_remove(locations, count, err);
}

static void close_folder(DIR **folder) {
    if (*folder) closedir(*folder);
}

calve_status storage_list(const char *location, arena *a, text_list *names, calve_error *err) {
    const char *path = storage_path(location);
    if (!path) return remote_list(location, a, names, err);
    *names = (text_list){0};
    SCOPED(close_folder) DIR *folder = opendir(path);
    if (!folder) return errno == ENOENT ? CALVE_OK : error_from_errno(err, "listing %s", path);
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry) return errno ? error_from_errno(err, "listing %s", path) : CALVE_OK;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        TRY_ALLOC(text_list_add(names, a, arena_strdup(a, entry->d_name)));
    }
}
