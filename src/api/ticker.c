#include "api/ticker.h"

#include "base/clock.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>

enum { TICK_MS = 100 };

struct ticker {
    calve_session *session;
    calve_progress_callback tell;
    void *context;
    pthread_t thread;
    sem_t stopping;
};

static void *tick(void *argument) {
    ticker *t = argument;
    sigset_t all; /* the host's signals are for the host's threads */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (;;) {
        struct timespec due = clock_deadline(CLOCK_MONOTONIC, TICK_MS);
        if (sem_clockwait(&t->stopping, CLOCK_MONOTONIC, &due) == 0) return NULL;
        calve_progress now = calve_get_progress(t->session);
        if (errno == ETIMEDOUT) t->tell(t->context, &now);
    }
}

ticker *ticker_start(calve_session *session, calve_progress_callback tell, void *context) {
    ticker *t = malloc(sizeof *t);
    if (!t) return NULL;
    *t = (ticker){.session = session, .tell = tell, .context = context};
    sem_init(&t->stopping, 0, 0);
    return pthread_create(&t->thread, NULL, tick, t) ? free(t), NULL : t;
}

void ticker_stop(ticker *t) {
    if (!t) return;
    sem_post(&t->stopping);
    pthread_join(t->thread, NULL);
    sem_destroy(&t->stopping);
    free(t);
}
