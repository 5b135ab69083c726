#include "storage/transfers.h"

static transfer_job *await_job(transfers *t) {
    LOCKED(&t->lock);
    t->idle++;
    while (!t->first && !t->closing) pthread_cond_wait(&t->queued, &t->lock);
    t->idle--;
    transfer_job *job = t->first;
    if (job) t->first = job->next, t->waiting--;
    return job;
}

static void *work(void *context) {
    for (transfer_job *job; (job = await_job(context));) job->run(job);
    return NULL;
}

calve_status transfers_add(transfers *t, transfer_job *job, bool urgent, calve_error *err) {
    if (t->waiting >= t->idle && t->nthreads + t->threads_forgone < TRANSFER_THREADS)
        t->nthreads += pthread_create(&t->threads[t->nthreads], NULL, work, t) == 0;
    if (!t->nthreads) return error_set(err, CALVE_ENOMEM, "cannot start a thread");
    job->next = urgent ? t->first : NULL;
    *(urgent || !t->first ? &t->first : &t->last->next) = job;
    if (!job->next) t->last = job;
    t->waiting++;
    pthread_cond_signal(&t->queued);
    return CALVE_OK;
}

void transfers_close(transfers *t) {
    {
        LOCKED(&t->lock);
        t->closing = true;
        pthread_cond_broadcast(&t->queued);
    }
    for (size_t i = 0; i < t->nthreads; i++) pthread_join(t->threads[i], NULL);
}
