/* utility.c: sleeping and timing. */
#include "base/clock.h"
#include "session/packages/package.h"

static calve_status sleep_for(package_call *call, calve_error *err) {
    const double glance_seconds = 0.05; /* between looks for an interrupt */
    if (call->args[0].null || !(call->args[0].real >= 0))
        return error_numbered(err, CALVE_ESQL, 38148,
                              "the time to sleep must be a number of seconds, and not negative");
    double end = clock_steady_seconds() + call->args[0].real;
    for (double left; (left = end - clock_steady_seconds()) > 0;) {
        TRY(progress_check(session_progress(call->session), err));
        nanosleep(&(struct timespec){.tv_nsec = (long)(MIN(left, glance_seconds) * 1e9)}, NULL);
    }
    return CALVE_OK;
}

static calve_status get_time(package_call *call, calve_error *err) {
    (void)err;
    call->result = (value){.integer = (int64_t)(clock_steady_seconds() * 100) % INT32_MAX};
    return CALVE_OK;
}

const package_routine utility_routines[] = {
    {"dbms_lock.sleep", PACKAGE_PARAMETERS(REQUIRED("seconds", double)), .run = sleep_for},
    {"dbms_session.sleep", PACKAGE_PARAMETERS(REQUIRED("seconds", double)), .run = sleep_for},
    {"dbms_utility.get_time", NULL, &type_integer, .run = get_time},
    {0},
};
