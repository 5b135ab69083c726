#include "storage/http.h"

#include "base/clock.h"
#include "base/random.h"
#include "storage/libcurl.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <strings.h>

enum {
    DEFAULT_TRIES = 10,
    MOST_REDIRECTS = 8,
    FIRST_WAIT_MS = 50,
    LONGEST_WAIT_MS = 5000,
    LONGEST_ASKED_WAIT_S = 60,
    CONNECT_SECONDS = 20,
    SILENT_SECONDS = 120,
    GRACE_SECONDS = 3,
};

/* One try. */
typedef struct {
    const http_request *request;
    http_response *response;
    url_parts url;
    double started, last_moved;
    curl_off_t moved; /* bytes, both ways */
    uint64_t given, taken;
    bool left;           /* the request may have reached the server */
    calve_status failed; /* in a callback, which has filled `err` */
    calve_error *err;
    char detail[CURL_ERROR_SIZE];
} transfer;

void http_response_free(http_response *response) {
    buffer_free(&response->headers);
    buffer_free(&response->body);
}

const char *http_header(const http_response *response, const char *name) {
    span all = buffer_span(&response->headers);
    size_t size = strlen(name);
    for (const char *at = all.data; at < all.data + all.size; at += strlen(at) + 1)
        if (strncasecmp(at, name, size) == 0 && at[size] == ':') return at + size + 1 + strspn(at + size + 1, " \t");
    return NULL;
}

int64_t http_header_time(const http_response *response, const char *name) {
    const char *text = http_header(response, name);
    time_t seconds = text ? libcurl.getdate(text, NULL) : 0;
    return MAX(seconds, 0);
}

static size_t on_header(char *line, size_t one, size_t size, void *context) {
    transfer *t = context;
    buffer *headers = &t->response->headers;
    size_t kept = size * one;
    while (kept && strchr("\r\n \t", line[kept - 1])) kept--;
    const char *space = memchr(line, ' ', kept);
    if (kept > 5 && memcmp(line, "HTTP/", 5) == 0 && space) {
        t->response->status = (int)strtol(space, NULL, 10);
        buffer_clear(headers);
    } else if (kept) {
        buffer_append(headers, line, kept);
        buffer_byte(headers, 0);
    }
    if (headers->failed || headers->size > MIB) return t->failed = error_no_memory(t->err), 0;
    return size;
}

static calve_status take_bytes(transfer *t, span bytes, calve_error *err) {
    const http_request *r = t->request;
    if (r->take && http_succeeded(t->response)) return r->take(r->context, t->response, t->taken, bytes, err);
    if (t->taken + bytes.size > HTTP_MOST_BODY_BYTES)
        return error_set(err, CALVE_EIO, "%.*s answered with more than %zuMB", SPAN_ARGS(t->url.host),
                         HTTP_MOST_BODY_BYTES / MIB);
    buffer_append(&t->response->body, bytes.data, bytes.size);
    TRY_ALLOC(!t->response->body.failed);
    return CALVE_OK;
}

static size_t on_body(char *bytes, size_t one, size_t size, void *context) {
    transfer *t = context;
    t->failed = take_bytes(t, (span){bytes, size * one}, t->err);
    t->taken += size;
    return t->failed ? 0 : size;
}

static size_t on_send(char *out, size_t one, size_t room, void *context) {
    transfer *t = context;
    const http_request *r = t->request;
    size_t size = MIN(room * one, r->body.size - t->given);
    if (size && !r->give) memcpy(out, r->body.data + t->given, size);
    if (size && r->give) t->failed = r->give(r->context, t->given, out, size, t->err);
    t->given += size;
    return t->failed ? CURL_READFUNC_ABORT : size;
}

static int on_seek(void *context, curl_off_t offset, int from) {
    ((transfer *)context)->given = (uint64_t)offset;
    return from == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl's type */
static int on_connected(void *context, char *remote, char *local, int remote_port, int local_port) {
    (void)remote, (void)local, (void)remote_port, (void)local_port;
    transfer *t = context;
    t->response->resent |= t->left; /* libcurl tries again by itself when a kept connection dies */
    t->left = true;
    return CURL_PREREQFUNC_OK;
}

static calve_status check_canceled(const http_request *r, calve_error *err) {
    return r->canceled && *r->canceled ? error_set(err, CALVE_ECANCELED, "interrupted") : CALVE_OK;
}

/* Any byte is a sign of life. libcurl's own limit is at least one a second, and during a long copy, or the end of a
 * large upload, S3 sends only a space now and then. */
static bool is_silent(const transfer *t) {
    return clock_steady_seconds() > MAX(t->started, t->last_moved) + SILENT_SECONDS;
}

static int on_progress(void *context, curl_off_t to_receive, curl_off_t received, curl_off_t to_send, curl_off_t sent) {
    (void)to_receive, (void)to_send;
    transfer *t = context;
    if (received + sent != t->moved) t->moved = received + sent, t->last_moved = clock_steady_seconds();
    bool stays = (t->request->once && t->left) || clock_steady_seconds() < t->started + GRACE_SECONDS;
    if (!t->failed && !stays) t->failed = check_canceled(t->request, t->err);
    return t->failed != CALVE_OK || is_silent(t);
}

static bool is_link_local(const struct sockaddr *address) {
    if (address->sa_family == AF_INET)
        return memcmp(&((const struct sockaddr_in *)address)->sin_addr, "\xa9\xfe", 2) == 0;
    const struct in6_addr *six = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_LINKLOCAL(six) || memcmp(six, "\xfd\x00\x0e\xc2", 4) == 0 || /* EC2's, which is not link-local */
           (IN6_IS_ADDR_V4MAPPED(six) && memcmp(six->s6_addr + 12, "\xa9\xfe", 2) == 0);
}

static curl_socket_t on_socket(void *context, curlsocktype purpose, struct curl_sockaddr *to) {
    (void)purpose;
    transfer *t = context;
    if (!is_link_local(&to->addr)) return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
    t->failed = error_set(t->err, CALVE_EUSAGE, "%.*s is a link-local address, which Calve does not contact",
                          SPAN_ARGS(t->url.host));
    return CURL_SOCKET_BAD;
}

static const char *method_of(const http_request *r) { return r->method ? r->method : "GET"; }
static bool is_method(const http_request *r, const char *name) { return strcmp(method_of(r), name) == 0; }

static calve_status list_headers(const http_request *r, arena *a, struct curl_slist **out, calve_error *err) {
    text_list lines = {0};
    for (const char *const *line = r->headers; line && *line; line++) TRY_ALLOC(text_list_add(&lines, a, *line));
    if (r->bearer) TRY_ALLOC(text_list_add(&lines, a, arena_printf(a, "Authorization: Bearer %s", r->bearer)));
    if (r->sigv4)
        TRY(sigv4_sign(r->sigv4, method_of(r), r->url, r->give ? NULL : &r->body, time(NULL), a, &lines, err));
    /* Waiting for "100 Continue" would cost a round trip. */
    TRY_ALLOC(text_list_add(&lines, a, "Expect:"));
    TRY_ALLOC(*out = ARENA_NEW(a, struct curl_slist, lines.count));
    for (size_t i = 0; i < lines.count; i++) {
        if (strpbrk(lines.items[i], "\r\n"))
            return error_set(err, CALVE_EUSAGE, "the value for the header %.*s has a line break in it",
                             (int)strcspn(lines.items[i], ":\r\n"), lines.items[i]);
        (*out)[i] = (struct curl_slist){(char *)lines.items[i], i + 1 < lines.count ? *out + i + 1 : NULL};
    }
    return CALVE_OK;
}

static calve_status set_options(CURL *handle, transfer *t, struct curl_slist *headers, calve_error *err) {
    const http_request *r = t->request;
    const char *authorities = getenv("AWS_CA_BUNDLE") ?: getenv("SSL_CERT_FILE");
    bool refused = false;
#define SET(option, value) (refused |= libcurl.easy_setopt(handle, CURLOPT_##option, value) != CURLE_OK)
#define CALL(event, function) (SET(event##FUNCTION, function), SET(event##DATA, t))
    SET(URL, r->url), SET(PATH_AS_IS, 1L), SET(HTTPHEADER, headers), SET(USERAGENT, "calve/" CALVE_VERSION);
    SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1), SET(NOSIGNAL, 1L), SET(ERRORBUFFER, t->detail);
    SET(CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    SET(TCP_KEEPALIVE, 1L), SET(NOPROGRESS, 0L), SET(SUPPRESS_CONNECT_HEADERS, 1L);
    SET(FRESH_CONNECT, (long)r->once); /* on a kept connection that dies, libcurl would send it again */
    CALL(HEADER, on_header), CALL(WRITE, on_body), CALL(READ, on_send), CALL(SEEK, on_seek);
    CALL(XFERINFO, on_progress), CALL(PREREQ, on_connected), CALL(OPENSOCKET, on_socket);
    if (r->take) SET(BUFFERSIZE, (long)(128 * KIB));
    if (r->give) SET(UPLOAD_BUFFERSIZE, (long)(128 * KIB));
    if (authorities && *authorities) SET(CAINFO, authorities);
    if (r->username) SET(USERNAME, r->username), SET(PASSWORD, r->password ? r->password : "");
    if (r->body.size || is_method(r, "PUT") || is_method(r, "POST"))
        SET(UPLOAD, 1L), SET(INFILESIZE_LARGE, (curl_off_t)r->body.size);
    if (is_method(r, "HEAD")) SET(NOBODY, 1L);
    SET(CUSTOMREQUEST, method_of(r));
    return refused ? error_set(err, CALVE_ENOMEM, "out of memory, or libcurl is older than 7.80") : CALVE_OK;
}

/* Whether a try that failed so is worth another. A name that does not resolve is most likely misspelt. */
static bool may_pass(CURLcode code, unsigned tries) {
    switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_SSL_CONNECT_ERROR: return tries < 4;
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_ABORTED_BY_CALLBACK: /* for silence */
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR: return true;
    default: return false;
    }
}

/* One try, whose failure may be worth `again`. `*moved` is where a redirect leads. */
static calve_status try_once(transfer *t, unsigned tries, arena *a, bool *again, const char **moved, calve_error *err) {
    if (!url_split(t->request->url, &t->url))
        return error_set(err, CALVE_EUSAGE, "an address must start with https:// or http:// and a host");
    struct curl_slist *headers;
    SCOPED(libcurl_give_back) CURL *handle = NULL;
    TRY(list_headers(t->request, a, &headers, err));
    TRY(libcurl_take(&handle, err));
    TRY(set_options(handle, t, headers, err));
    CURLcode code = libcurl.easy_perform(handle);
    TRY(t->failed);
    *again = may_pass(code, tries);
    if (code == CURLE_OUT_OF_MEMORY) return error_no_memory(err);
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return error_set(err, CALVE_EIO, "no answer from %.*s for %d seconds", SPAN_ARGS(t->url.host), SILENT_SECONDS);
    if (code != CURLE_OK)
        return error_set(err, code == CURLE_URL_MALFORMAT ? CALVE_EUSAGE : CALVE_EIO, "no answer from %.*s: %s",
                         SPAN_ARGS(t->url.host), *t->detail ? t->detail : libcurl.easy_strerror(code));
    const char *target = NULL;
    if (libcurl.easy_getinfo(handle, CURLINFO_REDIRECT_URL, &target) == CURLE_OK && target)
        TRY_ALLOC(*moved = arena_strdup(a, target));
    TRY_ALLOC(buffer_string(&t->response->body));
    return CALVE_OK;
}

/* Turns the request into the one that a redirect asks for, unless H2 forbids it. */
static bool follow(http_request *r, const transfer *t, const char *target, const char **range_only) {
    url_parts to;
    bool reads = is_method(r, "GET") || is_method(r, "HEAD");
    if (!url_split(target, &to) || (t->url.secure && !to.secure)) return false;
    if (span_equal(to.origin, t->url.origin)) return r->url = target, reads || t->response->status >= 307;
    if (!reads) return false;
    for (const char *const *line = r->headers; line && *line; line++)
        if (strncasecmp(*line, "Range:", 6) == 0) range_only[0] = *line;
    r->url = target, r->headers = range_only;
    r->bearer = r->username = r->password = NULL, r->sigv4 = NULL;
    return true;
}

static calve_status back_off(const http_request *r, const http_response *response, unsigned tries, calve_error *err) {
    uint32_t chance;
    random_bytes(&chance, sizeof chance);
    long limit_ms = MIN((long)FIRST_WAIT_MS << MIN(tries - 1, 10U), LONGEST_WAIT_MS);
    long asked_s = strtol(http_header(response, "Retry-After") ?: "0", NULL, 10);
    long wait_ms = limit_ms / 2 + chance % (limit_ms / 2) + 1000 * CLAMP(asked_s, 0, LONGEST_ASKED_WAIT_S);
    for (; wait_ms > 0; wait_ms -= 50) {
        TRY(check_canceled(r, err));
        poll(NULL, 0, (int)MIN(wait_ms, 50));
    }
    return CALVE_OK;
}

calve_status http_send(const http_request *request, http_response *out, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    http_request r = *request;
    const char *range_only[2] = {0};
    unsigned long most_tries = strtoul(getenv("AWS_MAX_ATTEMPTS") ?: "0", NULL, 10) ?: DEFAULT_TRIES;
    out->resent = false;
    for (unsigned tries = 1, redirects = 0;; tries++) {
        out->status = 0;
        buffer_clear(&out->headers), buffer_clear(&out->body);
        transfer t = {.request = &r, .response = out, .started = clock_steady_seconds(), .err = err};
        const char *moved = NULL;
        bool again = false;
        calve_status status = try_once(&t, tries, &a, &again, &moved, err);
        if (status == CALVE_OK && moved && redirects++ < MOST_REDIRECTS && follow(&r, &t, moved, range_only)) continue;

        int code = out->status;
        bool throttled = status == CALVE_OK && (code == 429 || (r.refused_for_now && r.refused_for_now(out)));
        bool unsure = status == CALVE_OK ? !throttled && (code == 408 || code >= 500) : t.left;
        if (unsure && r.once)
            return status == CALVE_OK
                       ? error_set(err, CALVE_EUNSURE, "%.*s answered with status %d", SPAN_ARGS(t.url.host), code)
                       : (err->code = CALVE_EUNSURE);
        if (status == CALVE_OK) again = throttled || (unsure && code != 501 && code <= 504);
        if (!again || tries >= most_tries) return status;
        out->resent |= unsure;
        TRY(back_off(&r, out, tries, err));
    }
}
