#include "base/json_memory.h"

#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static _Atomic uint64_t failures;
static json_malloc_t inner_malloc;

static void *counting_malloc(size_t size) {
    void *memory = inner_malloc(size);
    if (!memory) failures++;
    return memory;
}

static void start_counting(void) {
    json_free_t inner_free;
    json_get_alloc_funcs(&inner_malloc, &inner_free);
    json_set_alloc_funcs(counting_malloc, inner_free);
}

uint64_t json_memory_failures(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_counting);
    return failures;
}
