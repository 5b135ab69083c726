/* listing.c: paged listings, in the three APIs that have them. */
#include "storage/listing.h"
#include "base/json_text.h"

#include <stdlib.h>

/* After every name in a folder, and before the next: UTF-8 has nothing higher. */
#define LAST_CHARACTER "\xf4\x8f\xbf\xbf"

static int64_t time_ns(const char *text) {
    struct tm utc = {0};
    if (!text || !strptime(text, "%Y-%m-%dT%H:%M:%S", &utc)) return 0;
    int64_t seconds = timegm(&utc);
    return CLAMP(seconds, 0, INT64_MAX / 1000000000) * 1000000000;
}

static calve_status not_a_listing(calve_error *err) {
    return error_set(err, CALVE_EIO, "the server's answer is not a listing");
}

static calve_status add_entry(listing_page *page, arena *a, page_entry entry, calve_error *err) {
    if (!entry.key) return not_a_listing(err);
    page_entry *slot = ARENA_PUSH(a, page->entries, page->count);
    TRY_ALLOC(slot && (entry.key = arena_strdup(a, entry.key)));
    if (entry.etag) TRY_ALLOC(entry.etag = arena_strdup(a, entry.etag));
    *slot = entry;
    return CALVE_OK;
}

/* Names are asked for URL-encoded, since XML cannot hold them all, but not every server obliges. */
static calve_status key_in(const xml_document *d, size_t parent, const char *name, bool encoded, arena *a,
                           const char **out, calve_error *err) {
    if (!(*out = xml_child(d, parent, name)) || !encoded) return CALVE_OK;
    SCOPED(buffer_free) buffer plain = {0};
    http_decode(&plain, span_of(*out), true);
    TRY_ALLOC(!plain.failed && (*out = arena_copy(a, buffer_span(&plain))));
    return CALVE_OK;
}

static bool says(const xml_document *d, const char *name, const char *value) {
    return strcmp(xml_child(d, 0, name) ?: "", value) == 0;
}

static calve_status parse_s3(span body, arena *a, listing_page *page, calve_error *err) {
    xml_document d;
    TRY(xml_parse(body, a, &d, err));
    if (strncmp(d.items[0].name, "ListBucket", 10) != 0) return not_a_listing(err);
    bool encoded = says(&d, "EncodingType", "url");
    for (size_t i = 1; i < d.count; i++) {
        page_entry e = {.is_folder = strcmp(d.items[i].name, "CommonPrefixes") == 0};
        if (d.items[i].depth != 1 || (!e.is_folder && strcmp(d.items[i].name, "Contents") != 0)) continue;
        TRY(key_in(&d, i, e.is_folder ? "Prefix" : "Key", encoded, a, &e.key, err));
        const char *size = xml_child(&d, i, "Size");
        if (e.is_folder && !e.key) continue;
        if (!e.is_folder && !size) return not_a_listing(err);
        e.size = strtoull(size ?: "0", NULL, 10);
        e.modified_ns = time_ns(xml_child(&d, i, "LastModified")), e.etag = xml_child(&d, i, "ETag");
        TRY(add_entry(page, a, e, err));
    }
    if (!says(&d, "IsTruncated", "true")) return CALVE_OK;
    page->next = xml_child(&d, 0, "NextContinuationToken");
    if ((page->by_marker = !page->next)) TRY(key_in(&d, 0, "NextMarker", encoded, a, &page->next, err));
    if (!page->next && page->count) page->next = page->entries[page->count - 1].key;
    return page->next && *page->next ? CALVE_OK : not_a_listing(err);
}

static calve_status add_json(listing_page *page, const json_t *item, const char *const names[3], arena *a,
                             calve_error *err) {
    const json_t *size = json_object_get(item, names[0]);
    const char *folder = json_string_value(item) ?: json_text_at(item, "subdir");
    if (folder) return add_entry(page, a, (page_entry){.key = folder, .is_folder = true}, err);
    if (!json_is_integer(size)) return not_a_listing(err);
    return add_entry(page, a,
                     (page_entry){json_text_at(item, "name"), false, (uint64_t)json_integer_value(size),
                                  time_ns(json_text_at(item, names[1])), json_text_at(item, names[2])},
                     err);
}

/* Swift does not say that a page is the last, but the next is then empty. */
static calve_status parse_json(object_api api, span body, arena *a, listing_page *page, calve_error *err) {
    static const char *const SWIFT[] = {"bytes", "last_modified", "hash"}, *const OCI[] = {"size", "timeModified",
                                                                                           "etag"};
    if (api == API_SWIFT && !body.size) return CALVE_OK;
    json_auto_t *root = NULL;
    TRY(json_from_text(body, &root, err));
    const json_t *lists[] = {api == API_SWIFT ? root : json_object_get(root, "objects"),
                             json_object_get(root, "prefixes")};
    if (!json_is_array(lists[0])) return not_a_listing(err);
    for (size_t k = 0; k < COUNT_OF(lists); k++)
        for (size_t i = 0; i < json_array_size(lists[k]); i++)
            TRY(add_json(page, json_array_get(lists[k], i), api == API_SWIFT ? SWIFT : OCI, a, err));
    const char *next = api == API_OCI ? json_text_at(root, "nextStartWith")
                       : page->count  ? page->entries[page->count - 1].key
                                      : NULL;
    if (next) TRY_ALLOC(page->next = arena_strdup(a, next));
    return CALVE_OK;
}

calve_status listing_parse(object_api api, span body, arena *a, listing_page *out, calve_error *err) {
    *out = (listing_page){0};
    return api == API_S3 ? parse_s3(body, a, out, err) : parse_json(api, body, a, out, err);
}

typedef struct {
    object folder;
    const char *prefix; /* the folder's key, with its slash */
    const listing_request *request;
    arena *arena;
    object_list *out;
    buffer position; /* the parameter that asks for the next page */
} listing;

static void put_parameter(buffer *query, const char *name, const char *start, span rest) {
    buffer_printf(query, "&%s=", name);
    http_encode(query, span_of(start), "");
    http_encode(query, rest, "");
}

static calve_status fetch_page(listing *l, arena *a, listing_page *page, calve_error *err) {
    static const char *const FIXED[] = {[API_S3] = "list-type=2&encoding-type=url",
                                        [API_SWIFT] = "format=json",
                                        [API_OCI] = "fields=name%2Csize%2Cetag%2CtimeModified"};
    SCOPED(buffer_free) buffer query = {0};
    SCOPED(http_response_free) http_response response = {0};
    buffer_printf(&query, "%s%s%.*s", FIXED[l->folder.api], l->request->deep ? "" : "&delimiter=%2F",
                  SPAN_ARGS(buffer_span(&l->position)));
    put_parameter(&query, "prefix", l->prefix, span_of(l->request->starting ?: ""));
    TRY_ALLOC(buffer_string(&query) && !l->position.failed);
    TRY(object_send(&l->folder, &(object_request){.of_bucket = true, .query = query.data, .doing = "listing"},
                    &response, err));
    if (listing_parse(l->folder.api, buffer_span(&response.body), a, page, err) == CALVE_OK) return CALVE_OK;
    return error_wrap(err, "listing %s", l->folder.address.location);
}

/* Gives the folder of no interest that the entry lies in, if any. */
static calve_status keep(listing *l, const page_entry *e, span *unwanted, calve_error *err) {
    const address *at = &l->folder.address;
    size_t skipped = strlen(l->prefix), size = strlen(e->key);
    *unwanted = (span){0};
    if (strncmp(e->key, l->prefix, skipped) != 0) return not_a_listing(err);
    if (size == skipped || (!e->is_folder && e->key[size - 1] == '/')) return CALVE_OK;
    if (l->request->unwanted)
        *unwanted = (span){e->key + skipped, l->request->unwanted(l->request->context, e->key + skipped)};
    if (unwanted->size) return CALVE_OK;
    listed_object *o = ARENA_PUSH(l->arena, l->out->items, l->out->count);
    TRY_ALLOC(o);
    *o = (listed_object){arena_copy(l->arena, (span){e->key + skipped, size - skipped - e->is_folder}),
                         e->is_folder,
                         {address_location(at, e->key, l->arena), e->size, e->modified_ns, object_version(e->etag),
                          .credential = l->folder.named},
                         arena_strdup(l->arena, e->etag ?: "")};
    if (at->secret) TRY_ALLOC(o->info.url = address_url(at, e->key, l->arena));
    TRY_ALLOC(o->name && o->info.location && o->etag);
    return CALVE_OK;
}

static calve_status read_pages(listing *l, calve_error *err) {
    static const char *const GO_ON[] = {[API_S3] = "continuation-token", [API_SWIFT] = "marker", [API_OCI] = "start"};
    SCOPED(arena_free) arena a = {0};
    for (const atomic_bool *canceled = l->folder.access->canceled;; arena_reset(&a)) {
        if (l->request->interruptible && canceled && *canceled) return error_set(err, CALVE_ECANCELED, "interrupted");
        listing_page page;
        span unwanted = {0};
        TRY(fetch_page(l, &a, &page, err));
        for (size_t i = 0; i < page.count; i++) TRY(keep(l, &page.entries[i], &unwanted, err));
        if (!page.next) return CALVE_OK;
        const char *before = arena_copy(&a, buffer_span(&l->position));
        buffer_clear(&l->position);
        const char *name = page.by_marker                             ? "marker"
                           : unwanted.size && l->folder.api == API_S3 ? "start-after"
                                                                      : GO_ON[l->folder.api];
        if (unwanted.size) {
            put_parameter(&l->position, name, l->prefix, unwanted);
            http_encode(&l->position, span_of("/" LAST_CHARACTER), "");
        } else {
            put_parameter(&l->position, name, page.next, (span){0});
        }
        TRY_ALLOC(before && buffer_string(&l->position));
        if (strcmp(before, l->position.data) == 0)
            return error_set(err, CALVE_EIO, "listing %s: the server gives the same page again",
                             l->folder.address.location);
    }
}

static calve_status find_folder(const char *folder, arena *a, object *out, const char **prefix, calve_error *err) {
    TRY(object_find(folder, NULL, a, out, err));
    const char *key = out->address.key;
    if (out->api == API_WEB)
        return error_set(err, CALVE_EUSAGE, "%s is a plain URL, which names one file and cannot be listed",
                         out->address.location);
    TRY_ALLOC(*prefix = arena_printf(a, "%s%s", key, *key && key[strlen(key) - 1] != '/' ? "/" : ""));
    return CALVE_OK;
}

calve_status objects_list(const char *folder, const listing_request *request, arena *a, object_list *out,
                          calve_error *err) {
    listing l = {.request = request, .arena = a, .out = out};
    *out = (object_list){0};
    TRY(find_folder(folder, a, &l.folder, &l.prefix, err));
    calve_status status = read_pages(&l, err);
    buffer_free(&l.position);
    return status;
}

calve_status listing_uploads(const object *o, const char *prefix, arena *a, unfinished_upload **out, size_t *count,
                             calve_error *err) {
    SCOPED(buffer_free) buffer query = {0};
    *out = NULL, *count = 0;
    for (const char *key_marker = NULL, *id_marker = ""; o->api == API_S3;) {
        buffer_clear(&query);
        buffer_text(&query, "uploads=");
        put_parameter(&query, "prefix", prefix, (span){0});
        if (key_marker) put_parameter(&query, "key-marker", key_marker, (span){0});
        if (*id_marker) put_parameter(&query, "upload-id-marker", id_marker, (span){0});
        TRY_ALLOC(buffer_string(&query));
        xml_document d;
        SCOPED(http_response_free) http_response response = {0};
        calve_status status =
            object_ask(o, &(object_request){.of_bucket = true, .query = query.data, .doing = "listing the uploads of"},
                       "ListMultipartUploads", &response, a, &d, err);
        if (response.status == 403 || response.status == 501) return CALVE_OK;
        TRY(status);
        for (size_t i = 1; i < d.count; i++) {
            const char *key = xml_child(&d, i, "Key"), *id = xml_child(&d, i, "UploadId");
            if (strcmp(d.items[i].name, "Upload") != 0 || !key || !id || !text_starts_with(key, prefix)) continue;
            unfinished_upload *u = ARENA_PUSH(a, *out, *count);
            TRY_ALLOC(u);
            *u = (unfinished_upload){address_location(&o->address, key, a), id, time_ns(xml_child(&d, i, "Initiated"))};
            TRY_ALLOC(u->location);
        }
        if (!says(&d, "IsTruncated", "true")) break;
        const char *next_key = xml_child(&d, 0, "NextKeyMarker") ?: "",
                   *next_id = xml_child(&d, 0, "NextUploadIdMarker") ?: "";
        if (strcmp(next_key, key_marker ?: "") == 0 && strcmp(next_id, id_marker) == 0) return not_a_listing(err);
        key_marker = next_key, id_marker = next_id;
    }
    return CALVE_OK;
}

calve_status objects_list_uploads(const char *folder, arena *a, unfinished_upload **out, size_t *count,
                                  calve_error *err) {
    object o;
    const char *prefix;
    TRY(find_folder(folder, a, &o, &prefix, err));
    return listing_uploads(&o, prefix, a, out, count, err);
}
