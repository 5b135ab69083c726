/* scratch_folder.c: folders that outlive no process. A lock on the folder itself says that its owner is alive. */
#include "storage/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_folder(const char *path) { return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC); }

calve_status storage_scratch_folder(const char *folder, arena *a, const char **path, int *fd, calve_error *err) {
    TRY(storage_make_folder(folder, err));
    for (;;) { /* until it is locked, another process may sweep it away */
        char *name = arena_printf(a, "%s/scratch-XXXXXX", folder);
        TRY_ALLOC(*path = name);
        if (!mkdtemp(name)) return error_from_errno(err, "creating a scratch folder in %s", folder);
        *fd = open_folder(name);
        if (*fd >= 0 && flock(*fd, LOCK_EX | LOCK_NB) == 0 && access(name, F_OK) == 0) return CALVE_OK;
        bool swept = errno == ENOENT || errno == EWOULDBLOCK;
        calve_status status = error_from_errno(err, "locking %s", name);
        if (*fd >= 0) close(*fd);
        *fd = -1;
        if (!swept) return status;
    }
}

static calve_status remove_with_files(const char *folder, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    text_list names;
    TRY(storage_list(folder, &a, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        const char *path = arena_printf(&a, "%s/%s", folder, names.items[i]);
        TRY_ALLOC(path);
        TRY(storage_remove(path, err));
    }
    return storage_remove(folder, err);
}

calve_status storage_remove_scratch(const char *path, bool *removed, calve_error *err) {
    int fd = open_folder(path);
    *removed = fd < 0 ? errno != EACCES : flock(fd, LOCK_EX | LOCK_NB) == 0;
    if (fd < 0) return *removed ? storage_remove(path, err) : CALVE_OK; /* a file, or another user's folder */
    calve_status status = *removed ? remove_with_files(path, err) : CALVE_OK;
    close(fd);
    return status;
}
