#include "catalog/locks.h"

#include "base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

static lock_key key_of(const char *text, uint64_t seed) {
    return (lock_key){(int64_t)(XXH3_64bits_withSeed(text, strlen(text), seed) >> 2)};
}

lock_key lock_of_writer(const char *transaction_id) { return key_of(transaction_id, 0); }
lock_key lock_of_recoverer(const char *transaction_id) { return key_of(transaction_id, 1); }
lock_key lock_of_table(const char *table_uuid) { return key_of(table_uuid, UINT64_MAX); }
lock_key lock_of_snapshot(const char *table_uuid, int64_t snapshot_id) {
    return key_of(table_uuid, (uint64_t)snapshot_id);
}

static calve_status open_file(lock_set *locks, const char *folder, bool to_write, calve_error *err) {
    if (locks->fd >= 0) return CALVE_OK;
    SCOPED(buffer_free) buffer path = {0};
    buffer_printf(&path, "%s/catalog.locks", folder);
    TRY_ALLOC(buffer_string(&path));
    locks->fd = open(path.data, O_RDWR | O_CLOEXEC | (to_write ? O_CREAT : 0), 0666);
    if (locks->fd < 0 && !to_write) locks->fd = open(path.data, O_RDONLY | O_CLOEXEC);
    if (locks->fd >= 0 || (!to_write && errno == ENOENT)) return CALVE_OK;
    error_from_errno(err, "opening %s", path.data);
    return err->code = CALVE_EIO;
}

calve_status locks_create(const char *folder, calve_error *err) {
    SCOPED(locks_release) lock_set locks = NO_LOCKS;
    return open_file(&locks, folder, true, err);
}

static calve_status try_lock(lock_set *locks, const char *folder, lock_key key, short type, bool *taken,
                             calve_error *err) {
    TRY(open_file(locks, folder, type == F_WRLCK, err));
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = key.offset, .l_len = 1};
    *taken = locks->fd < 0 || fcntl(locks->fd, F_OFD_SETLK, &range) == 0;
    return *taken || errno == EAGAIN || errno == EACCES ? CALVE_OK : error_from_errno(err, "locking in %s", folder);
}

calve_status locks_share(lock_set *locks, const char *folder, lock_key key, bool *taken, calve_error *err) {
    return try_lock(locks, folder, key, F_RDLCK, taken, err);
}

calve_status locks_take(lock_set *locks, const char *folder, lock_key key, bool *taken, calve_error *err) {
    return try_lock(locks, folder, key, F_WRLCK, taken, err);
}

calve_status locks_are_held(lock_set *locks, const char *folder, lock_key key, bool *held, calve_error *err) {
    TRY(open_file(locks, folder, false, err));
    struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = key.offset, .l_len = 1};
    if (locks->fd >= 0 && fcntl(locks->fd, F_OFD_GETLK, &range)) return error_from_errno(err, "locking in %s", folder);
    *held = locks->fd >= 0 && range.l_type != F_UNLCK;
    return CALVE_OK;
}

void locks_let_go(lock_set *locks, lock_key key) {
    struct flock range = {.l_type = F_UNLCK, .l_whence = SEEK_SET, .l_start = key.offset, .l_len = 1};
    if (locks->fd >= 0) fcntl(locks->fd, F_OFD_SETLK, &range);
}

void locks_release(lock_set *locks) {
    if (locks->fd < 0) return;
    fcntl(locks->fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK}); /* a forked child may share the descriptor */
    close(locks->fd);
    *locks = NO_LOCKS;
}
