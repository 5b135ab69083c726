/* progress.h: how far a job has come, and the request to stop it. Any thread, or a signal handler, may use it. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>

typedef struct {
    atomic_uint_fast64_t bytes_total, bytes_read, rows_read, rows_written;
    atomic_bool canceled;
} progress;

/* `p` may be NULL. */
MUST_USE static inline calve_status progress_check(const progress *p, calve_error *err) {
    return p && atomic_load(&p->canceled) ? error_set(err, CALVE_ECANCELED, "interrupted") : CALVE_OK;
}

static inline void progress_restart(progress *p, uint64_t bytes_total) {
    p->bytes_total = bytes_total;
    p->bytes_read = p->rows_read = p->rows_written = 0;
}
