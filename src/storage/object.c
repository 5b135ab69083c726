#include "storage/object.h"

#include "base/clock.h"

#include <md5.h>
#include <resolv.h>
#include <stdlib.h>
#include <xxhash.h>

enum { OCI_KEY_ID_LENGTH = 40, MOST_SKEW_MINUTES = 5 };
#define BUCKET_MARK "{bucket}"

const char *object_encoded(const char *text, const char *kept, arena *a) {
    SCOPED(buffer_free) buffer encoded = {0};
    http_encode(&encoded, span_of(text), kept);
    return encoded.failed ? NULL : arena_copy(a, buffer_span(&encoded));
}

static calve_status choose_credential(const object *o, arena *a, credential *out, calve_error *err) {
    const address *at = &o->address;
    *out = (credential){0};
    if (at->kind == ADDRESS_WEB || at->token) return CALVE_OK;
    if (o->named) *out = *o->named;
    if (!o->named) TRY(access_credential(o->access, at->location, a, out, err));
    return at->kind == ADDRESS_S3 ? access_complete(o->access, a, out, err) : CALVE_OK;
}

/* OCI's customer secret keys are for its S3 API, and have ids of a form that no user's name has. */
static object_api api_of(const address *at, const credential *c) {
    if (at->kind != ADDRESS_OCI) return at->kind == ADDRESS_S3 ? API_S3 : API_WEB;
    if (!c->password || !c->username) return API_OCI;
    bool is_key =
        strlen(c->username) == OCI_KEY_ID_LENGTH && strspn(c->username, "0123456789abcdef") == OCI_KEY_ID_LENGTH;
    return is_key ? API_S3 : API_SWIFT;
}

calve_status object_find(const char *url, const credential *named, arena *a, object *out, calve_error *err) {
    *out = (object){.access = access_current(), .url = arena_strdup(a, url)};
    TRY_ALLOC(out->url);
    TRY(address_parse(url, a, &out->address, err));
    if (!out->access)
        return error_set(err, CALVE_EIO, "internal error: %s is reached from outside a session", out->address.location);
    out->access->used = true;
    if (named || (named = access_named_credential())) {
        credential *copy = ARENA_NEW(a, credential, 1);
        TRY_ALLOC(out->named = copy);
        TRY(credential_copy(named, a, copy, err));
    }
    SCOPED(arena_free) arena scratch = {0};
    credential c;
    TRY(choose_credential(out, &scratch, &c, err));
    out->api = api_of(&out->address, &c);
    return CALVE_OK;
}

calve_status object_same_store(const object *from, const object *to, bool *same, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    credential x, y;
    TRY(choose_credential(from, &a, &x, err));
    TRY(choose_credential(to, &a, &y, err));
    const address *p = &from->address, *q = &to->address;
    *same = from->api == API_S3 && to->api == API_S3 && p->kind == q->kind &&
            strcmp(x.endpoint ?: "", y.endpoint ?: "") == 0 &&
            (p->kind == ADDRESS_S3 || (strcmp(p->region, q->region) == 0 && strcmp(p->name_space, q->name_space) == 0));
    return CALVE_OK;
}

static void put_endpoint(buffer *url, const char *endpoint) {
    buffer_text(url, endpoint);
    while (url->size && url->data[url->size - 1] == '/') url->size--;
}

static void put_aws_bucket(buffer *url, const char *bucket, const char *region) {
    const char *domain = strncmp(region, "cn-", 3) == 0 ? "amazonaws.com.cn" : "amazonaws.com";
    /* A dot would not match the certificate, and older buckets have capitals and underscores. */
    if (bucket[strspn(bucket, "abcdefghijklmnopqrstuvwxyz0123456789-")]) {
        buffer_printf(url, "https://s3.%s.%s/%s", region, domain, bucket);
    } else {
        buffer_printf(url, "https://%s.s3.%s.%s", bucket, region, domain);
    }
}

void object_bucket_url(const address *at, object_api api, const char *endpoint, const char *region, buffer *url) {
    const char *mark = endpoint && api == API_S3 ? strstr(endpoint, BUCKET_MARK) : NULL;
    if (mark) {
        buffer_printf(url, "%.*s%s", (int)(mark - endpoint), endpoint, at->bucket);
        put_endpoint(url, mark + strlen(BUCKET_MARK));
        return;
    }
    if (endpoint) {
        put_endpoint(url, endpoint);
    } else if (at->kind == ADDRESS_S3) {
        put_aws_bucket(url, at->bucket, region);
        return;
    } else if (api == API_S3) {
        buffer_printf(url, "https://%s.compat.objectstorage.%s.%s", at->name_space, at->region, at->domain);
    } else {
        buffer_printf(url, "https://%sobjectstorage.%s.%s", api == API_SWIFT ? "swift" : "", at->region, at->domain);
    }
    if (at->token) buffer_printf(url, "/p/%s", at->token);
    if (api == API_S3) buffer_printf(url, "/%s", at->bucket);
    if (api == API_SWIFT) buffer_printf(url, "/v1/%s/%s", at->name_space, at->bucket);
    if (api == API_OCI) buffer_printf(url, "/n/%s/b/%s/o", at->name_space, at->bucket);
}

static calve_status put_url(const object *o, const object_request *r, const credential *c, const char *region,
                            buffer *url, calve_error *err) {
    const char *endpoint = c->endpoint, *for_oci = getenv("CALVE_OCI_ENDPOINT");
    if (!endpoint && o->address.kind == ADDRESS_OCI && for_oci && *for_oci) endpoint = for_oci;
    if (!address_is_label(span_of(region)))
        return error_set(err, CALVE_EUSAGE, "%s is not a region's name", error_quote(span_of(region)).text);
    buffer_clear(url);
    if (o->api == API_WEB) {
        http_encode(url, span_of(o->url), "!#$%&'()*+,/:;=?@[]");
    } else {
        object_bucket_url(&o->address, o->api, endpoint, region, url);
        if (!r->of_bucket || o->api == API_OCI) buffer_byte(url, '/');
        if (!r->of_bucket) http_encode(url, span_of(o->address.key), "/");
        if (r->query) buffer_printf(url, "?%s", r->query);
    }
    TRY_ALLOC(buffer_string(url));
    return CALVE_OK;
}

static bool mentions(const http_response *response, const char *text) {
    return memmem(buffer_span(&response->body).data, response->body.size, text, strlen(text)) != NULL;
}

/* In S3 a copy, a batch of deletes and the end of an upload send their status first, and may then fail. */
static bool has_failed(const object *o, const http_response *response) {
    return !http_succeeded(response) || (o->api == API_S3 && mentions(response, "<Error>"));
}

static bool refused_for_now(const http_response *response) {
    static const char *const CODES[] = {"<Code>InternalError<",    "<Code>SlowDown<",
                                        "<Code>RequestTimeout<",   "<Code>ServiceUnavailable<",
                                        "<Code>OperationAborted<", "<Code>ConditionalRequestConflict<"};
    for (size_t i = 0; response->status < 500 && i < COUNT_OF(CODES); i++)
        if (mentions(response, CODES[i])) return true;
    return false;
}

static const char *advice(const object *o, const credential *c, const http_response *response, arena *a) {
    int status = response->status;
    /* The signature is not bent to the server's time, since other machines' writers are judged by this clock too. */
    int64_t server_s = http_header_time(response, "Date"), ahead = (clock_epoch_us() / 1000000 - server_s) / 60;
    if (status == 403 && o->api == API_S3 && c->password && server_s && llabs(ahead) >= MOST_SKEW_MINUTES)
        return arena_printf(a, "; this machine's clock is %lld minutes %s the server's, so set it", llabs(ahead),
                            ahead > 0 ? "ahead of" : "behind")
                   ?: "";
    if (status == 404 && o->address.kind == ADDRESS_OCI) return "; OCI also says so of what the caller may not see";
    if (status != 401 && status != 403) return "";
    if (o->address.secret) return "; the URL may have expired";
    if (o->api == API_WEB) return "; no credential is sent to a plain URL: use s3:// and a credential with an endpoint";
    if (!c->password) return "; no credential applies to it, so none was sent";
    return (c->name ? arena_printf(a, "; the credential was %s", c->name) : NULL) ?: "";
}

/* A server may echo the request, so its words are shown only if they hold no secret. */
static bool is_discreet(const char *text, const object *o, const credential *c) {
    return text && !o->address.secret && !(c->password && strstr(text, c->password)) &&
           !(c->session_token && strstr(text, c->session_token));
}

static calve_status refusal(const object *o, const credential *c, const http_response *response, const xml_document *d,
                            arena *a, calve_error *err) {
    size_t at = 0;
    while (at < d->count && strcmp(d->items[at].name, "Error") != 0) at++;
    const char *code = xml_child(d, at, "Code"), *message = xml_child(d, at, "Message");
    int status = response->status;
    if (!code || !address_is_label(span_of(code))) code = status == 404 ? "not found" : "refused";
    bool explained = is_discreet(message, o, c);
    return error_set(err, status == 404 ? CALVE_ENOTFOUND : CALVE_EIO, "%.40s (HTTP %d)%s%s%s", code, status,
                     explained ? " " : "", explained ? error_quote(span_of(message)).text : "",
                     advice(o, c, response, a));
}

static calve_status send_to_region(const object *o, const object_request *request, http_response *out,
                                   calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    SCOPED(buffer_free) buffer url = {0};
    const address *at = &o->address;
    credential c;
    TRY(choose_credential(o, &a, &c, err));
    const char *region = access_region(o->access, at->root) ?: at->region ?: c.region ?: "us-east-1";
    for (bool first = true;; first = false) {
        TRY(put_url(o, request, &c, region, &url, err));
        sigv4_key key = credential_key(&c, region, "s3");
        http_request r = request->http;
        r.url = url.data, r.canceled = o->access->canceled;
        if (o->api == API_S3) r.refused_for_now = refused_for_now;
        if (o->api == API_S3 && c.password) r.sigv4 = &key;
        if (o->api == API_SWIFT) r.username = c.username, r.password = c.password;
        TRY(http_send(&r, out, err));
        if (!has_failed(o, out)) return CALVE_OK;

        xml_document d;
        if (xml_parse(buffer_span(&out->body), &a, &d, err) == CALVE_ENOMEM) return CALVE_ENOMEM;
        const char *home = http_header(out, "x-amz-bucket-region") ?: xml_child(&d, 0, "Region");
        if (!first || at->kind != ADDRESS_S3 || !home || strcmp(home, region) == 0 || !address_is_label(span_of(home)))
            return refusal(o, &c, out, &d, &a, err);
        TRY(access_learn_region(o->access, at->root, home, &region, err));
    }
}

calve_status object_checksum(const http_request *request, content_md5 *out, calve_error *err) {
    MD5_CTX state;
    uint8_t some[16 * KIB], sum[MD5_DIGEST_LENGTH];
    MD5Init(&state);
    for (size_t done = 0, size; (size = MIN(request->body.size - done, sizeof some)); done += size) {
        if (request->give) TRY(request->give(request->context, done, some, size, err));
        MD5Update(&state, request->give ? some : (const uint8_t *)request->body.data + done, size);
    }
    MD5Final(sum, &state);
    *out = (content_md5){"Content-MD5: "};
    b64_ntop(sum, sizeof sum, out->text + strlen(out->text), sizeof out->text - strlen(out->text));
    return CALVE_OK;
}

static calve_status send_with_checksum(const object *o, object_request request, http_response *out, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    content_md5 checksum;
    size_t count = 0;
    while (request.http.headers && request.http.headers[count]) count++;
    const char **headers = ARENA_NEW(&a, const char *, count + 2);
    TRY_ALLOC(headers);
    TRY(object_checksum(&request.http, &checksum, err));
    for (size_t i = 0; i < count; i++) headers[i] = request.http.headers[i];
    headers[count] = checksum.text;
    request.http.headers = headers;
    return send_to_region(o, &request, out, err);
}

/* MD5 costs as much as the encoding does, so it is sent only once a bucket asks for it, as one with Object Lock does.
 */
static calve_status send_as_required(const object *o, const object_request *request, http_response *out,
                                     calve_error *err) {
    const http_request *r = &request->http;
    if (o->api != API_S3 || !r->method || strcmp(r->method, "PUT") != 0 || request->copies)
        return send_to_region(o, request, out, err);
    if (!o->access->sends_checksums) {
        calve_status status = send_to_region(o, request, out, err);
        if (status != CALVE_EIO || out->status != 400 || !strcasestr(buffer_string(&out->body) ?: "", "Content-MD5"))
            return status;
        o->access->sends_checksums = true;
    }
    return send_with_checksum(o, *request, out, err);
}

calve_status object_send(const object *o, const object_request *request, http_response *out, calve_error *err) {
    if (send_as_required(o, request, out, err) == CALVE_OK) return CALVE_OK;
    return error_wrap(err, "%s %s", request->doing, o->address.location);
}

calve_status object_ask(const object *o, const object_request *request, const char *root, http_response *response,
                        arena *a, xml_document *out, calve_error *err) {
    SCOPED(http_response_free) http_response own = {0};
    if (!response) response = &own;
    TRY(object_send(o, request, response, err));
    calve_status status = xml_parse(buffer_span(&response->body), a, out, err);
    if (status == CALVE_OK && !text_starts_with(out->items[0].name, root))
        status = error_set(err, CALVE_EIO, "the server's answer is not S3's");
    return status == CALVE_OK ? CALVE_OK : error_wrap(err, "%s %s", request->doing, o->address.location);
}

calve_status object_publish(const object *o, object_request request, bool only_new, uint64_t size, calve_error *err) {
    SCOPED(http_response_free) http_response response = {0};
    const char *const headers[] = {request.query ? "Content-Type: application/xml"
                                                 : "Content-Type: application/octet-stream",
                                   only_new ? "If-None-Match: *" : NULL, NULL};
    request.http.headers = headers;
    calve_status status = object_send(o, &request, &response, err);
    if (only_new && response.status == 501) return object_publish(o, request, false, size, err);
    bool unconfirmed = status == CALVE_OK && request.query && !strstr(response.body.data, "</CompleteMultipartUpload");
    if (unconfirmed)
        status = error_set(err, CALVE_EIO, "the server did not confirm the upload of %s", o->address.location);
    /* A try whose answer was lost may be why the upload is gone, or the name is taken. */
    bool ours = response.resent && (response.status == 404 || response.status == 412);
    file_info now;
    if ((ours || unconfirmed) && object_stat(o, &now, NULL, &(calve_error){0}) == CALVE_OK && now.size == size)
        return CALVE_OK;
    return response.status == 412 ? error_set(err, CALVE_ECONFLICT, "%s has appeared meanwhile", o->address.location)
                                  : status;
}

int64_t object_version(const char *etag) {
    if (!etag || !*etag) return 0;
    etag += *etag == '"';
    return (int64_t)(XXH3_64bits(etag, strcspn(etag, "\"") ?: strlen(etag)) | 1);
}

file_info object_about(const object *o, const http_response *response) {
    const char *range = http_header(response, "Content-Range"), *slash = range ? strchr(range, '/') : NULL;
    const char *size = response->status == 200 ? http_header(response, "Content-Length") : slash ? slash + 1 : NULL;
    const char *etag = http_header(response, "ETag");
    return (file_info){.location = o->address.location,
                       .size = size && *size >= '0' && *size <= '9' ? strtoull(size, NULL, 10) : UINT64_MAX,
                       .modified_ns =
                           MIN(http_header_time(response, "Last-Modified"), INT64_MAX / 1000000000) * 1000000000,
                       .changed_ns = object_version(etag && strncmp(etag, "W/", 2) == 0 ? etag + 2 : etag),
                       .url = o->address.secret ? o->url : NULL,
                       .credential = o->named};
}

typedef struct {
    const object *object;
    uint64_t size;
    bool stopped;
} probe;

/* A server without ranges sends the whole file, which is needed only if it does not say how long that is. */
static calve_status count_bytes(void *context, const http_response *response, uint64_t offset, span bytes,
                                calve_error *err) {
    probe *p = context;
    p->size = offset + bytes.size;
    p->stopped = response->status == 200 && object_about(p->object, response).size != UINT64_MAX;
    return p->stopped ? error_set(err, CALVE_ECANCELED, "enough") : CALVE_OK;
}

/* A signed URL is good for GET alone, and an answer to HEAD gives no reason for a refusal. */
calve_status object_stat(const object *o, file_info *out, bool *denied, calve_error *err) {
    SCOPED(http_response_free) http_response response = {0};
    probe p = {o, 0, false};
    object_request r = {
        {.headers = (const char *const[]){"Range: bytes=0-0", NULL}, .take = count_bytes, .context = &p},
        .doing = "reading"};
    calve_status status = object_send(o, &r, &response, err);
    if (response.status == 416) { /* it is empty */
        r.http.headers = NULL;
        status = object_send(o, &r, &response, err);
    }
    if (denied) *denied = response.status == 401 || response.status == 403;
    if (!p.stopped) TRY(status);
    *out = object_about(o, &response);
    if (out->size == UINT64_MAX && response.status != 200)
        return error_set(err, CALVE_EIO, "the server does not say how long %s is", out->location);
    if (out->size == UINT64_MAX) out->size = p.size;
    if (!out->changed_ns) out->changed_ns = clock_epoch_us(); /* so that a history compares the content */
    return CALVE_OK;
}
