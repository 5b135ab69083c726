/* libcurl.h: the library, loaded on first use, and its idle handles with the connections that they hold. */
#pragma once

#include "base/error.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#define LIBCURL_FUNCTIONS(X)                                                                                           \
    X(global_init)                                                                                                     \
    X(easy_init)                                                                                                       \
    X(easy_reset)                                                                                                      \
    X(easy_setopt)                                                                                                     \
    X(easy_perform)                                                                                                    \
    X(easy_getinfo)                                                                                                    \
    X(easy_strerror)                                                                                                   \
    X(easy_cleanup)                                                                                                    \
    X(getdate)

typedef struct {
#define X(name) __typeof__(curl_##name) *(name);
    LIBCURL_FUNCTIONS(X)
#undef X
} libcurl_functions;

/* Filled once a handle has been taken. */
extern libcurl_functions libcurl;

/* A handle with no option set. */
FALLIBLE libcurl_take(CURL **out, calve_error *err);
void libcurl_give_back(CURL **handle);
