#include "base/json_memory.h"

#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static _Atomic uint64_t failures;
static json_malloc_t inner_malloc;
/* jansson's lexer can crash if its small buffer fails to grow, so a failure gives up this memory and tries again. */
static _Atomic(void *) cushion;
enum { CUSHION_BYTES = 64 * 1024 };

static void *counting_malloc(size_t size) {
    void *memory = inner_malloc(size);
    if (memory) return memory;
    failures++;
    free(atomic_exchange(&cushion, NULL));
    return inner_malloc(size);
}

static void start_counting(void) {
    json_free_t inner_free;
    atomic_store(&cushion, malloc(CUSHION_BYTES));
    json_get_alloc_funcs(&inner_malloc, &inner_free);
    json_set_alloc_funcs(counting_malloc, inner_free);
}

uint64_t json_memory_failures(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_counting);
    return failures;
}

calve_status json_parse(const char *text, size_t flags, json_t **out, calve_error *err) {
    uint64_t before = json_memory_failures();
    *out = json_loads(text, flags, NULL);
    if (json_memory_failures() == before) return CALVE_OK;
    json_decref(*out);
    *out = NULL;
    return error_no_memory(err);
}
