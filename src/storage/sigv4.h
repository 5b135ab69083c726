/* sigv4.h: AWS Signature Version 4, for any service. libcurl has its own, but what that takes for the canonical path
 * and query differs from one version to the next. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <time.h>

typedef struct {
    const char *key_id, *secret;
    const char *token; /* of a session; may be NULL */
    const char *region, *service;
} sigv4_key;

typedef struct {
    const char **items; /* "Name: value" */
    size_t count;
} header_list;

/* Adds Host, the X-Amz- headers and Authorization to a list that ARENA_PUSH grew, and signs all that it holds.
 * A NULL `body` stays unsigned. */
FALLIBLE sigv4_sign(const sigv4_key *key, const char *method, const char *url, const span *body, time_t now, arena *a,
                    header_list *headers, calve_error *err);
