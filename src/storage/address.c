#include "storage/address.h"

#include "storage/http.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>
#include <xxhash.h>

#define LABEL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

static bool consists_of(span text, const char *characters) {
    for (size_t i = 0; i < text.size; i++)
        if (!strchr(characters, text.data[i])) return false;
    return text.size > 0;
}

bool address_is_label(span text) { return consists_of(text, LABEL_CHARACTERS); }

static bool drop_start(span *text, const char *start) {
    size_t size = strlen(start);
    if (text->size < size || strncasecmp(text->data, start, size) != 0) return false;
    *text = (span){text->data + size, text->size - size};
    return true;
}

static bool drop_end(span *text, const char *end) {
    size_t size = strlen(end);
    if (text->size < size || strncasecmp(text->data + text->size - size, end, size) != 0) return false;
    text->size -= size;
    return true;
}

/* Takes the text up to the separator, and the separator. */
static span take_first(span *text, char separator) {
    const char *at = memchr(text->data, separator, text->size);
    span first = {text->data, at ? (size_t)(at - text->data) : text->size};
    size_t taken = first.size + (at != NULL);
    *text = (span){text->data + taken, text->size - taken};
    return first;
}

static span take_last_label(span *host) {
    const char *dot = memrchr(host->data, '.', host->size), *start = dot ? dot + 1 : host->data;
    span last = {start, host->size - (size_t)(start - host->data)};
    host->size -= last.size + (dot != NULL);
    return last;
}

static const char *with_key(const address *in, const char *root, const char *key, arena *a) {
    SCOPED(buffer_free) buffer text = {0};
    if (!root) return NULL;
    buffer_text(&text, root);
    for (; *key; key++) /* only what would be read as something else, so that names stay readable */
        strchr("%?", *key) && in->kind == ADDRESS_OCI ? buffer_printf(&text, "%%%02X", *key)
                                                      : buffer_byte(&text, (uint8_t)*key);
    return text.failed ? NULL : arena_copy(a, buffer_span(&text));
}

const char *address_location(const address *in, const char *key, arena *a) { return with_key(in, in->root, key, a); }

const char *address_url(const address *in, const char *key, arena *a) {
    if (!in->token) return address_location(in, key, a);
    const char *path = strstr(in->root, "/n/");
    return with_key(in, arena_printf(a, "%.*s/p/%s%s", (int)(path - in->root), in->root, in->token, path), key, a);
}

static calve_status set_object(span bucket, span key, bool encoded, arena *a, address *out, calve_error *err) {
    if (!consists_of(bucket, LABEL_CHARACTERS ".") || *bucket.data == '.')
        return error_set(err, CALVE_EUSAGE, "a bucket's name has only letters, digits, dots, hyphens and underscores");
    SCOPED(buffer_free) buffer plain = {0};
    encoded ? http_decode(&plain, key, false) : buffer_append(&plain, key.data, key.size);
    TRY_ALLOC(!plain.failed && (out->key = arena_copy(a, buffer_span(&plain))) &&
              (out->bucket = arena_copy(a, bucket)));
    if (strlen(out->key) < plain.size) return error_set(err, CALVE_EUSAGE, "an object's name cannot hold %%00");
    out->root = out->kind == ADDRESS_S3 ? arena_printf(a, "s3://%s/", out->bucket)
                                        : arena_printf(a, "https://objectstorage.%s.%s/n/%s/b/%s/o/", out->region,
                                                       out->domain, out->name_space, out->bucket);
    TRY_ALLOC(out->location = address_location(out, out->key, a));
    return CALVE_OK;
}

/* `host` is what comes before the domain. */
static calve_status parse_oci(span host, span path, arena *a, address *out, calve_error *err) {
    span region = take_last_label(&host), name_space = {0}, bucket = {0}, token = {0};
    bool formed;
    if (drop_end(&host, ".compat.objectstorage")) {
        name_space = host;
        formed = drop_start(&path, "/") && (bucket = take_first(&path, '/')).size;
    } else if (drop_start(&path, "/v1/")) {
        name_space = take_first(&path, '/');
        formed = (bucket = take_first(&path, '/')).size;
    } else {
        if (drop_start(&path, "/") && drop_start(&path, "p/")) token = take_first(&path, '/');
        formed = drop_start(&path, "n/") && (name_space = take_first(&path, '/')).size && drop_start(&path, "b/") &&
                 (bucket = take_first(&path, '/')).size && span_equal(take_first(&path, '/'), span_of("o"));
    }
    if (!formed || !address_is_label(region) || !address_is_label(name_space))
        return error_set(err, CALVE_EUSAGE,
                         "an OCI URI is https://objectstorage.REGION.oraclecloud.com/n/NAMESPACE/b/BUCKET/o/NAME, or "
                         "https://swiftobjectstorage.REGION.oraclecloud.com/v1/NAMESPACE/BUCKET/NAME");
    out->kind = ADDRESS_OCI, out->secret = token.size > 0;
    TRY_ALLOC((out->region = arena_copy(a, region)) && (out->name_space = arena_copy(a, name_space)));
    if (token.size) TRY_ALLOC(out->token = arena_copy(a, token));
    return set_object(bucket, path, true, a, out, err);
}

static const char *drop_oci_domain(span *host) {
    static const char *const DOMAINS[] = {".oraclecloud.com", ".oraclecloud.eu", ".oraclegovcloud.com",
                                          ".oraclegovcloud.uk"};
    if (!memmem(host->data, host->size, "objectstorage.", 14)) return NULL;
    for (size_t i = 0; i < COUNT_OF(DOMAINS); i++)
        if (drop_end(host, DOMAINS[i])) return DOMAINS[i] + 1;
    return drop_end(host, ".oci.customer-oci.com") ? DOMAINS[0] + 1 : NULL;
}

/* [BUCKET.]s3[.REGION].amazonaws.com, or the older s3-REGION. What is left of the host is the bucket. */
static bool drop_aws_domain(span *host, span *region) {
    if (!drop_end(host, ".amazonaws.com") && !drop_end(host, ".amazonaws.com.cn")) return false;
    *region = take_last_label(host);
    if (span_equal(*region, span_of("s3"))) return region->size = 0, true;
    bool named = drop_start(region, "s3-") || span_equal(take_last_label(host), span_of("s3"));
    return named && address_is_label(*region) && strchr("0123456789", region->data[region->size - 1]);
}

/* The parameters that sign a URL for S3, CloudFront, Google and Azure. They differ each time that it is signed. */
static bool is_signing(span name) {
    static const char NAMES[] = " signature expires awsaccesskeyid googleaccessid key-pair-id policy token "
                                "access_token sig se st sp sv sr ss srt spr si sip skoid sktid skt ske sks skv ";
    if (drop_start(&name, "x-amz-") || drop_start(&name, "x-goog-")) return true;
    for (const char *at = NAMES; at[1]; at = strchr(at + 1, ' '))
        if (strcspn(at + 1, " ") == name.size && strncasecmp(at + 1, name.data, name.size) == 0) return true;
    return false;
}

/* Any other parameter may tell files apart, and may be a secret, so the location has a hash of those. */
static calve_status parse_web(const char *url, const url_parts *u, arena *a, address *out, calve_error *err) {
    uint64_t hash = 0;
    for (span rest = u->query; rest.size;) {
        span parameter = take_first(&rest, '&'), value = parameter;
        if (!is_signing(take_first(&value, '='))) hash = XXH3_64bits_withSeed(parameter.data, parameter.size, hash);
    }
    span path = u->path, after_token = path;
    if (drop_start(&after_token, "/p/") && take_first(&after_token, '/').size && drop_start(&after_token, "n/"))
        path = (span){after_token.data - 3, after_token.size + 3};
    const char *plain = arena_printf(a, "http%s://%.*s%.*s", u->secure ? "s" : "", SPAN_ARGS(u->host), SPAN_ARGS(path));
    *out = (address){ADDRESS_WEB, hash && plain ? arena_printf(a, "%s#%016" PRIx64, plain, hash) : plain, .key = ""};
    TRY_ALLOC(out->root = out->location);
    out->secret = strcmp(out->location, url) != 0;
    return CALVE_OK;
}

calve_status address_parse(const char *url, arena *a, address *out, calve_error *err) {
    *out = (address){.kind = ADDRESS_S3};
    span rest = span_of(url), region;
    if (drop_start(&rest, "s3://") || drop_start(&rest, "s3a://") || drop_start(&rest, "s3n://")) {
        span bucket = take_first(&rest, '/');
        return set_object(bucket, rest, false, a, out, err);
    }
    url_parts u;
    if (!isalnum((unsigned char)*url))
        return error_set(err, CALVE_EUSAGE, "the URL has a space or a quotation mark before it; remove that");
    if (!url_split(url, &u))
        return error_set(err, CALVE_EUSAGE, "%.*s:// locations are not supported; give a local path, s3:// or https://",
                         (int)strcspn(url, ":"), url);
    span host = u.host, path = span_of(u.path.data); /* in a bucket, a question mark is a wildcard */
    drop_end(&host, ":443");
    bool is_signed = strcasestr(u.query.data, "Signature=") || u.origin.size > u.host.size + 8;
    if (is_signed || !u.secure) return parse_web(url, &u, a, out, err);
    if ((out->domain = drop_oci_domain(&host))) return parse_oci(host, path, a, out, err);
    if (!drop_aws_domain(&host, &region) || strstr(u.query.data, "versionId=")) return parse_web(url, &u, a, out, err);
    if (region.size) TRY_ALLOC(out->region = arena_copy(a, region));
    drop_start(&path, "/");
    span bucket = host.size ? host : take_first(&path, '/');
    return set_object(bucket, path, true, a, out, err);
}
