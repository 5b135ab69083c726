/* threads.h: fork and join. */
#pragma once

#include "base/error.h"

#include <pthread.h>

/* The cores and the memory that this process may use, container limits included. */
unsigned machine_cores(void);
size_t machine_memory_bytes(void);

/* Runs task(context, worker, index, err) for each index below `count` on at most `threads` threads, the caller's
 * among them as worker 0. Indexes start in order. After a failure no new one starts, and of those that failed the
 * lowest is reported. */
typedef calve_status (*thread_task)(void *context, unsigned worker, size_t index, calve_error *err);
FALLIBLE threads_for(unsigned threads, size_t count, thread_task task, void *context, calve_error *err);

/* One pointer for each thread, which the threads of threads_for inherit from their caller. See storage/access.h. */
void *threads_heritage(void);
void *threads_swap_heritage(void *heritage);

static inline void threads_unlock(pthread_mutex_t **held) { pthread_mutex_unlock(*held); }

/* Holds a mutex until the end of the scope. */
#define LOCKED(mutex)                                                                                                  \
    SCOPED(threads_unlock) __attribute__((unused)) pthread_mutex_t *held_ = (pthread_mutex_lock(mutex), (mutex))
