#include "api/ticker.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>

enum { TICK_NS = 100000000, NS_PER_SECOND = 1000000000 };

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
    for (struct timespec due;;) {
        clock_gettime(CLOCK_MONOTONIC, &due);
        due.tv_sec += (due.tv_nsec + TICK_NS) / NS_PER_SECOND;
        due.tv_nsec = (due.tv_nsec + TICK_NS) % NS_PER_SECOND;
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
