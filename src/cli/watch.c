#include "cli/watch.h"

#include <time.h>

enum { NAP_MS = 50, LONGEST_BACKOFF_MS = 60000 };

/* In naps, since a signal may arrive just before one begins. */
static void wait_for(uint64_t ms) {
    for (uint64_t nap; ms && !stop_signal; ms -= nap) {
        nap = ms < NAP_MS ? ms : NAP_MS;
        nanosleep(&(struct timespec){.tv_nsec = (long)nap * 1000000}, NULL);
    }
}

/* A file that changes or goes while it is read is a matter of timing the first time, and a fact the second. Storage
 * that has never worked is more likely set up wrongly than down. */
static bool may_pass(calve_status status, calve_status previous, bool has_worked) {
    if (status == CALVE_ECHANGED || status == CALVE_ENOTFOUND) return previous != status;
    return status == CALVE_ECONFLICT || status == CALVE_EUNSURE || (status == CALVE_EIO && has_worked);
}

calve_status watch_run(calve_session *session, invocation *call, watch_round round, uint64_t interval_ms,
                       calve_error *err) {
    bool has_worked = false;
    uint64_t backoff_ms = 0;
    for (calve_status previous = CALVE_OK; !stop_signal; wait_for(interval_ms + backoff_ms)) {
        calve_status status = round(session, call, err);
        if (fflush(stdout) != 0)
            return *err = (calve_error){CALVE_EIO, 0, "standard output could not be written"}, CALVE_EIO;
        if (status == CALVE_ECANCELED) break;
        if (status != CALVE_OK && (stop_signal || !may_pass(status, previous, has_worked))) return status;
        if (status != CALVE_OK) fprintf(stderr, "calve: %s; trying again\n", err->text);
        has_worked |= status == CALVE_OK;
        backoff_ms = status == CALVE_OK ? 0 : 2 * backoff_ms + NAP_MS;
        if (backoff_ms > LONGEST_BACKOFF_MS) backoff_ms = LONGEST_BACKOFF_MS;
        previous = status;
    }
    return CALVE_OK;
}
