/* dynamic.h: a library that is loaded on first use. */
#pragma once

#include "base/threads.h"

#include <stdatomic.h>

typedef struct {
    const char *name;
    void *slot; /* the address of a pointer to the function */
} dynamic_symbol;

typedef struct {
    const char *file;
    const char *need;    /* starts the message if it is missing */
    const char *package; /* Debian's */
    const dynamic_symbol *symbols;
    size_t count;
    pthread_mutex_t lock;
    atomic_bool loaded;
} dynamic_library;

#define DYNAMIC_LIBRARY(file, need, package, symbols)                                                                  \
    { file, need, package, symbols, COUNT_OF(symbols), PTHREAD_MUTEX_INITIALIZER, false }

/* Fills in the slots, unless that has been done. From any thread. */
FALLIBLE dynamic_load(dynamic_library *l, calve_error *err);
