#include "storage/sigv4.h"

#include "storage/http.h"

#include <ctype.h>
#include <sha2.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    uint8_t bytes[SHA256_DIGEST_LENGTH];
} hash;

typedef struct {
    char text[SHA256_DIGEST_STRING_LENGTH];
} hash_text;

static hash sha256(span first, span second) {
    SHA2_CTX state;
    hash out;
    SHA256Init(&state);
    if (first.size) SHA256Update(&state, (const uint8_t *)first.data, first.size);
    if (second.size) SHA256Update(&state, (const uint8_t *)second.data, second.size);
    SHA256Final(out.bytes, &state);
    return out;
}

static span bytes_of(const hash *h) { return (span){(const char *)h->bytes, sizeof h->bytes}; }

static hash_text hex(hash h) {
    hash_text out;
    for (size_t i = 0; i < sizeof h.bytes; i++) snprintf(out.text + 2 * i, 3, "%02x", h.bytes[i]);
    return out;
}

/* RFC 2104. */
static hash hmac(span key, const char *text) {
    uint8_t inner[SHA256_BLOCK_LENGTH] = {0}, outer[SHA256_BLOCK_LENGTH];
    hash h = sha256(key, (span){0});
    if (key.size > sizeof inner) key = bytes_of(&h);
    memcpy(inner, key.data, key.size);
    for (size_t i = 0; i < sizeof inner; i++) outer[i] = inner[i] ^ 0x5c, inner[i] ^= 0x36;
    h = sha256((span){(char *)inner, sizeof inner}, span_of(text));
    return sha256((span){(char *)outer, sizeof outer}, bytes_of(&h));
}

typedef struct {
    const char *name, *value;
} pair;

static int by_name(const void *left, const void *right) {
    const pair *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->value, b->value);
}

static const char *encoded_anew(span text, arena *a) {
    SCOPED(buffer_free) buffer plain = {0}, encoded = {0};
    http_decode(&plain, text, false);
    http_encode(&encoded, buffer_span(&plain), "");
    return plain.failed || encoded.failed ? NULL : arena_copy(a, buffer_span(&encoded));
}

static calve_status put_query(span query, arena *a, buffer *out, calve_error *err) {
    pair *pairs = NULL;
    size_t count = 0;
    for (const char *at = query.data, *end = at + query.size; at < end;) {
        const char *stop = memchr(at, '&', (size_t)(end - at)) ?: end;
        const char *equals = memchr(at, '=', (size_t)(stop - at)) ?: stop, *value = MIN(equals + 1, stop);
        pair *p = ARENA_PUSH(a, pairs, count);
        TRY_ALLOC(p && (p->name = encoded_anew((span){at, (size_t)(equals - at)}, a)) &&
                  (p->value = encoded_anew((span){value, (size_t)(stop - value)}, a)));
        at = stop + 1;
    }
    if (count) qsort(pairs, count, sizeof *pairs, by_name);
    for (size_t i = 0; i < count; i++) buffer_printf(out, "%s%s=%s", i ? "&" : "", pairs[i].name, pairs[i].value);
    return CALVE_OK;
}

/* The name in lower case, and the value with single spaces between its words. */
static calve_status canonical_header(const char *line, arena *a, pair *out, calve_error *err) {
    char *at = arena_printf(a, "%s%s", line, strchr(line, ':') ? "" : ":");
    TRY_ALLOC(out->name = at);
    for (; *at != ':'; at++) *at = (char)tolower((uint8_t)*at);
    *at++ = '\0';
    char *to = at;
    for (out->value = at; *at; at++)
        if (*at != ' ' || (to > out->value && at[1] && at[1] != ' ')) *to++ = *at;
    *to = '\0';
    return CALVE_OK;
}

static calve_status put_headers(const text_list *headers, arena *a, buffer *out, buffer *names, calve_error *err) {
    pair *pairs = ARENA_NEW(a, pair, headers->count);
    TRY_ALLOC(pairs);
    for (size_t i = 0; i < headers->count; i++) TRY(canonical_header(headers->items[i], a, &pairs[i], err));
    qsort(pairs, headers->count, sizeof *pairs, by_name);
    for (size_t i = 0; i < headers->count; i++) {
        if (!*pairs[i].value) continue; /* libcurl does not send it */
        buffer_printf(out, "%s:%s\n", pairs[i].name, pairs[i].value);
        buffer_printf(names, "%s%s", names->size ? ";" : "", pairs[i].name);
    }
    return CALVE_OK;
}

calve_status sigv4_sign(const sigv4_key *key, const char *method, const char *url, const span *body, time_t now,
                        arena *a, text_list *headers, calve_error *err) {
    url_parts u;
    if (!url_split(url, &u)) return error_set(err, CALVE_EUSAGE, "only an http: or https: request can be signed");
    char stamp[20], day[12];
    struct tm utc;
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));
    strftime(day, sizeof day, "%Y%m%d", &utc);
    hash_text payload = body ? hex(sha256(*body, (span){0})) : (hash_text){"UNSIGNED-PAYLOAD"};
    TRY_ALLOC(text_list_add(headers, a, arena_printf(a, "Host: %.*s", SPAN_ARGS(u.host))));
    TRY_ALLOC(text_list_add(headers, a, arena_printf(a, "X-Amz-Date: %s", stamp)));
    TRY_ALLOC(text_list_add(headers, a, arena_printf(a, "X-Amz-Content-Sha256: %s", payload.text)));
    if (key->token) TRY_ALLOC(text_list_add(headers, a, arena_printf(a, "X-Amz-Security-Token: %s", key->token)));

    SCOPED(buffer_free) buffer request = {0}, names = {0};
    buffer_printf(&request, "%s\n%s", method, u.path.size ? "" : "/");
    /* Every service but S3 has its path encoded a second time. */
    http_encode(&request, u.path, strcmp(key->service, "s3") == 0 ? "/%" : "/");
    buffer_byte(&request, '\n');
    TRY(put_query(u.query, a, &request, err));
    buffer_byte(&request, '\n');
    TRY(put_headers(headers, a, &request, &names, err));
    TRY_ALLOC(buffer_string(&names));
    buffer_printf(&request, "\n%s\n%s", names.data, payload.text);

    const char *scope = arena_printf(a, "%s/%s/%s/aws4_request", day, key->region, key->service);
    const char *seed = arena_printf(a, "AWS4%s", key->secret);
    TRY_ALLOC(scope && seed && !request.failed);
    const char *text = arena_printf(a, "AWS4-HMAC-SHA256\n%s\n%s\n%s", stamp, scope,
                                    hex(sha256(buffer_span(&request), (span){0})).text);
    TRY_ALLOC(text);
    hash h = hmac(span_of(seed), day);
    const char *const steps[] = {key->region, key->service, "aws4_request", text};
    for (size_t i = 0; i < COUNT_OF(steps); i++) h = hmac(bytes_of(&h), steps[i]);
    TRY_ALLOC(text_list_add(
        headers, a,
        arena_printf(a, "Authorization: AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s", key->key_id,
                     scope, names.data, hex(h).text)));
    return CALVE_OK;
}
