/* http.h: one HTTP request and its answer, over libcurl, which is loaded by the first of them.
 * H1. TLS is verified, against the system's authorities or the file in AWS_CA_BUNDLE or SSL_CERT_FILE.
 * H2. A redirect to another scheme, host or port is followed only by GET and HEAD, with no credential and no header but
 *     Range, and never from HTTPS to HTTP.
 * H3. No message holds a URL's path, query or user, or any header.
 * H4. No connection is made to a link-local address, where clouds keep their instance metadata.
 * Threads: any number at once. Connections are kept for the next request. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "storage/sigv4.h"

#include <stdatomic.h>

typedef struct {
    int status;
    bool resent; /* an earlier try may have been carried out too */
    buffer headers, body;
} http_response;

/* The most that `body` holds. */
#define HTTP_MOST_BODY_BYTES (512 * MIB)

typedef struct {
    const char *method;         /* NULL for GET */
    const char *url;            /* http: or https:, already encoded; it is sent as it is */
    const char *const *headers; /* "Name: value", up to a NULL; may be NULL */
    span body;
    /* At most one of these three. */
    const char *bearer;
    const char *username, *password;
    const sigv4_key *sigv4;
    /* The request must not be carried out twice. It is sent again only if it never left, or was throttled. */
    bool once;
    /* May be NULL. It ends a back-off, and a try that has taken some seconds, so tidying up after it still works.
     * A `once` request that has left runs to its end. */
    const atomic_bool *canceled;

    /* The rest may be NULL. */
    /* Knows further answers that mean "not done, try again", such as a service's own kind of throttling. */
    bool (*refused_for_now)(const http_response *response);
    /* Gives the body, of body.size bytes, in place of body.data. It is not signed. */
    calve_status (*give)(void *context, uint64_t offset, void *out, size_t size, calve_error *err);
    /* Takes the body of a 2xx answer as it arrives. With each try the offset starts again from 0. */
    calve_status (*take)(void *context, const http_response *response, uint64_t offset, span bytes, calve_error *err);
    void *context;
} http_request;

/* CALVE_OK means that there is an answer, whatever its status. Broken connections, 408, 429, 500, 502, 503 and 504 are
 * tried again with back-off, ten times in all or as AWS_MAX_ATTEMPTS says; the last answer is then given as it is.
 * For a `once` request that may have arrived, a lost reply, 408 or any 5xx is CALVE_EUNSURE, and every other failure
 * means that it was not carried out. `out` starts zeroed, may be used again, and is freed even after a failure. */
FALLIBLE http_send(const http_request *request, http_response *out, calve_error *err);
void http_response_free(http_response *response);

static inline bool http_succeeded(const http_response *response) { return response->status / 100 == 2; }

/* A header's value, or NULL. */
const char *http_header(const http_response *response, const char *name);
/* The seconds since 1970 of a header's date, or 0. */
int64_t http_header_time(const http_response *response, const char *name);

/* Appends text with every byte percent-encoded but letters, digits, "-._~" and those of `kept`. */
void http_encode(buffer *out, span text, const char *kept);
/* Appends text with each %XX decoded, and `+` as a space if it is from a form. */
void http_decode(buffer *out, span text, bool form);

/* The parts of an http: or https: URL. `origin` is its scheme and what follows up to the path, user included. */
typedef struct {
    span origin, host, path, query; /* the host has its port; the query has no question mark */
    bool secure;
} url_parts;
MUST_USE bool url_split(const char *url, url_parts *out);
