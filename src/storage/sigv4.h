/* sigv4.h: AWS Signature Version 4, for any service. libcurl has its own, but what that takes for the canonical path
 * and query differs from one version to the next. */
#pragma once

#include "base/error.h"
#include "base/text_list.h"

#include <time.h>

typedef struct {
    const char *key_id, *secret;
    const char *token; /* of a session; may be NULL */
    const char *region, *service;
} sigv4_key;

/* Adds Host, the X-Amz- headers and Authorization to a list of "Name: value", and signs all that it holds.
 * A NULL `body` stays unsigned. */
FALLIBLE sigv4_sign(const sigv4_key *key, const char *method, const char *url, const span *body, time_t now, arena *a,
                    text_list *headers, calve_error *err);
