/* shim.c: preloaded into a program, it counts the calls that change files under one folder, and disturbs the Nth.
 *
 *   FAULT_FOLDER  the folder, with no symbolic link in its path
 *   FAULT_LOG     a file that gets a line "call path" for each such call, before the call is made
 *   FAULT_READS   if set, the calls that only read count too
 *   FAULT_HASTE   if set, every sleep is a hundredth as long, so that retries cost no time
 *   FAULT_AT      N, from 1; unset, nothing is disturbed
 *   FAULT_KIND    kill       SIGKILL, in the middle of the call if it is a write
 *                 interrupt  SIGINT, and the call goes ahead
 *                 pause      SIGSTOP, and the call goes ahead after SIGCONT
 *                 full-once  ENOSPC
 *                 full       ENOSPC for this call and every later one
 *                 error-once EIO
 *                 error      EIO for this call and every later one
 *                 short      a read or a write does half of what was asked, and other calls go ahead */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static const char *folder, *kind;
static long fault_at, log_fd;
static bool counts_reads, hastens;
static atomic_long calls;

__attribute__((constructor)) static void read_settings(void) {
    const char *at = getenv("FAULT_AT");
    fault_at = at ? strtol(at, NULL, 10) : LONG_MAX;
    kind = getenv("FAULT_KIND");
    log_fd = syscall(SYS_openat, AT_FDCWD, getenv("FAULT_LOG"), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
    counts_reads = getenv("FAULT_READS"), hastens = getenv("FAULT_HASTE");
    folder = getenv("FAULT_FOLDER");
}

static bool kind_is(const char *name) { return strcmp(kind, name) == 0; }

/* The path of the descriptor, or of `name` relative to it. */
static void resolve(int fd, const char *name, char path[PATH_MAX]) {
    char link[32], base[PATH_MAX / 2] = "";
    if (!name || name[0] != '/') {
        snprintf(link, sizeof link, fd == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/%d", fd);
        if (readlink(link, base, sizeof base - 1) < 0) base[0] = '\0';
    }
    snprintf(path, PATH_MAX, "%s%s%s", base, base[0] && name ? "/" : "", name ? name : "");
}

typedef enum { GO_AHEAD, FAIL, DIE, HALF } fate;

static fate decide(const char *call, int fd, const char *name) {
    char path[PATH_MAX], line[PATH_MAX + 32];
    if (!folder) return GO_AHEAD; /* a sanitizer starts before this library does */
    if (!counts_reads && strcmp(call, "read") == 0) return GO_AHEAD;
    resolve(fd, name, path);
    if (strncmp(path, folder, strlen(folder)) != 0) return GO_AHEAD;
    long number = ++calls;
    syscall(SYS_write, log_fd, line, snprintf(line, sizeof line, "%s %s\n", call, path));
    if (number != fault_at) return number > fault_at && (kind_is("full") || kind_is("error")) ? FAIL : GO_AHEAD;
    if (kind_is("kill")) return DIE;
    if (kind_is("short")) return HALF;
    if (!kind_is("pause") && !kind_is("interrupt")) return FAIL;
    raise(kind_is("pause") ? SIGSTOP : SIGINT);
    return GO_AHEAD;
}

static bool refused(fate f) {
    if (f == DIE) raise(SIGKILL);
    if (f == FAIL) errno = kind_is("error") || kind_is("error-once") ? EIO : ENOSPC;
    return f == FAIL;
}

#define UNLESS_REFUSED(call, fd, name, ...) (refused(decide(call, fd, name)) ? -1 : syscall(__VA_ARGS__))

static ssize_t write_by(long call, int fd, const void *bytes, size_t size, off_t offset) {
    fate f = decide("write", fd, NULL);
    if (f == DIE) syscall(call, fd, bytes, size / 2, offset);
    return refused(f) ? -1 : syscall(call, fd, bytes, f == HALF ? (size + 1) / 2 : size, offset);
}

ssize_t write(int fd, const void *bytes, size_t size) { return write_by(SYS_write, fd, bytes, size, 0); }

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset) {
    return write_by(SYS_pwrite64, fd, bytes, size, offset);
}

static ssize_t move_parts(const char *name, long call, int fd, const struct iovec *parts, int count, off_t offset) {
    fate f = decide(name, fd, NULL);
    if (f != HALF) return refused(f) ? -1 : syscall(call, fd, parts, count, offset, 0L);
    return syscall(call, fd, &(struct iovec){parts->iov_base, (parts->iov_len + 1) / 2}, 1, offset, 0L);
}

ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset) {
    return move_parts("write", SYS_pwritev, fd, parts, count, offset);
}

ssize_t pwritev2(int fd, const struct iovec *parts, int count, off_t offset, int flags) {
    (void)flags;
    return pwritev(fd, parts, count, offset);
}

ssize_t preadv(int fd, const struct iovec *parts, int count, off_t offset) {
    return move_parts("read", SYS_preadv, fd, parts, count, offset);
}

ssize_t pread(int fd, void *bytes, size_t size, off_t offset) {
    return preadv(fd, &(struct iovec){bytes, size}, 1, offset);
}

static int stat_by(int at, const char *name, void *out, int flags) {
    return UNLESS_REFUSED("read", at, *name ? name : NULL, SYS_newfstatat, at, name, out, flags);
}

int stat(const char *name, struct stat *out) { return stat_by(AT_FDCWD, name, out, 0); }
int lstat(const char *name, struct stat *out) { return stat_by(AT_FDCWD, name, out, AT_SYMLINK_NOFOLLOW); }
int fstat(int fd, struct stat *out) { return stat_by(fd, "", out, AT_EMPTY_PATH); }

DIR *opendir(const char *name) {
    int fd = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? NULL : fdopendir(fd);
}

struct dirent *readdir(DIR *folder_stream) {
    struct dirent *(*next)(DIR *) = (struct dirent * (*)(DIR *)) dlsym(RTLD_NEXT, "readdir");
    return refused(decide("read", dirfd(folder_stream), NULL)) ? NULL : next(folder_stream);
}

int utimensat(int at, const char *name, const struct timespec times[2], int flags) {
    return UNLESS_REFUSED("touch", at, name, SYS_utimensat, at, name, times, flags);
}

int nanosleep(const struct timespec *asked, struct timespec *left) {
    struct timespec brief = {0, asked->tv_sec % 100 * 10000000 + asked->tv_nsec / 100};
    return (int)syscall(SYS_nanosleep, hastens ? &brief : asked, left);
}

int poll(struct pollfd *fds, nfds_t count, int wait_ms) {
    if (hastens && !count) wait_ms /= 100;
    const struct timespec wait = {wait_ms / 1000, wait_ms % 1000 * 1000000L};
    return ppoll(fds, count, wait_ms < 0 ? NULL : &wait, NULL);
}

int usleep(useconds_t us) { return nanosleep(&(struct timespec){us / 1000000, us % 1000000 * 1000L}, NULL); }

int ftruncate(int fd, off_t size) { return UNLESS_REFUSED("write", fd, NULL, SYS_ftruncate, fd, size); }
int fsync(int fd) { return UNLESS_REFUSED("sync", fd, NULL, SYS_fsync, fd); }
int fdatasync(int fd) { return UNLESS_REFUSED("sync", fd, NULL, SYS_fdatasync, fd); }
int syncfs(int fd) { return UNLESS_REFUSED("sync-all", fd, NULL, SYS_syncfs, fd); }

static int open_by(int at, const char *name, int flags, va_list rest) {
    if (!(flags & O_CREAT) && (flags & O_TMPFILE) != O_TMPFILE)
        return UNLESS_REFUSED("read", at, name, SYS_openat, at, name, flags);
    return UNLESS_REFUSED("create", at, name, SYS_openat, at, name, flags, va_arg(rest, mode_t));
}

int open(const char *name, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int fd = open_by(AT_FDCWD, name, flags, rest);
    va_end(rest);
    return fd;
}

int openat(int at, const char *name, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int fd = open_by(at, name, flags, rest);
    va_end(rest);
    return fd;
}

int mkdir(const char *name, mode_t mode) {
    if (access(name, F_OK) == 0) return syscall(SYS_mkdirat, AT_FDCWD, name, mode); /* changes nothing */
    return UNLESS_REFUSED("create", AT_FDCWD, name, SYS_mkdirat, AT_FDCWD, name, mode);
}

int rename(const char *from, const char *to) {
    return UNLESS_REFUSED("create", AT_FDCWD, to, SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0);
}

int unlinkat(int at, const char *name, int flags) {
    return UNLESS_REFUSED("remove", at, name, SYS_unlinkat, at, name, flags);
}

int linkat(int from_at, const char *from, int at, const char *name, int flags) {
    return UNLESS_REFUSED("link", at, name, SYS_linkat, from_at, from, at, name, flags);
}

int unlink(const char *name) { return unlinkat(AT_FDCWD, name, 0); }
int rmdir(const char *name) { return unlinkat(AT_FDCWD, name, AT_REMOVEDIR); }

int remove(const char *name) {
    int result = unlink(name);
    return result != 0 && errno == EISDIR ? rmdir(name) : result;
}

/* The large-file names, which SQLite uses. */
#define SAME_AS(name) __attribute__((alias(#name)))
int open64(const char *name, int flags, ...) SAME_AS(open);
int openat64(int at, const char *name, int flags, ...) SAME_AS(openat);
int ftruncate64(int fd, off64_t size) SAME_AS(ftruncate);
int stat64(const char *name, struct stat64 *out) SAME_AS(stat);
int lstat64(const char *name, struct stat64 *out) SAME_AS(lstat);
int fstat64(int fd, struct stat64 *out) SAME_AS(fstat);
ssize_t pread64(int fd, void *bytes, size_t size, off64_t offset) SAME_AS(pread);
ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset) SAME_AS(pwrite);
ssize_t pwritev64(int fd, const struct iovec *parts, int count, off64_t offset) SAME_AS(pwritev);
