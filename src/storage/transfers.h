/* transfers.h: an access's threads for requests that run ahead of a reader or behind a writer. They start as they are
 * needed. Their one lock guards their queue and all of download.c's and upload.c's state. */
#pragma once

#include "base/threads.h"

/* Requests mostly wait, so there are more of them than cores. */
enum { TRANSFER_THREADS = 32 };

typedef struct transfer_job transfer_job;
struct transfer_job {
    transfer_job *next;
    void (*run)(transfer_job *job); /* without the lock; it frees the job */
};

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t queued, changed; /* the second is for those who wait for a job's result */
    transfer_job *first, *last;
    size_t waiting, idle, nthreads;
    size_t threads_forgone; /* for want of memory for their connections */
    pthread_t threads[TRANSFER_THREADS];
    bool closing;
} transfers;

#define TRANSFERS_READY                                                                                                \
    { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, .first = NULL }

/* With the lock held. It fails only if no thread at all can start. */
FALLIBLE transfers_add(transfers *t, transfer_job *job, bool urgent, calve_error *err);
static inline void transfers_await_change(transfers *t) { pthread_cond_wait(&t->changed, &t->lock); }
/* Runs what is queued, and ends the threads. */
void transfers_close(transfers *t);
