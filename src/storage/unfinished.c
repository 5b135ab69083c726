#include "storage/unfinished.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <strings.h>
#include <unistd.h>

static bool has_provisional_name(const char *name) {
    static const char *const endings[] = {".tmp",      ".temp",       ".part",      ".partial",   ".filepart",
                                          ".download", ".crdownload", "._copying_", ".inprogress"};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < COUNT_OF(endings); i++)
        if (strcasecmp(dot, endings[i]) == 0) return true;
    return false;
}

/* The kernel refuses a read lease while there is a writer. It tells only the file's owner, or root. A writer that comes
 * during the lease would raise SIGIO, so a signal that is ignored by default takes its place. */
static bool has_writer(const char *path) {
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) return false;
    bool refused = fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
    close(fd);
    return refused;
}

file_state source_state(const source_file *f, uint64_t quiet_ms) {
    if (f->piped) return FILE_FINISHED;
    file_state at_rest = !f->info.size || has_provisional_name(f->name) ? FILE_PROVISIONAL : FILE_FINISHED;
    const char *path = storage_path(f->info.location);
    if (!path) return at_rest;
    int64_t age_ms = (clock_epoch_us() - f->info.changed_ns / 1000) / 1000;
    return (quiet_ms && (age_ms < 0 || (uint64_t)age_ms < quiet_ms)) || has_writer(path) ? FILE_GROWING : at_rest;
}
