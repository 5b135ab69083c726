#include "storage/s3.h"

#include "storage/listing.h"

#include <inttypes.h>

static void put_xml_text(buffer *out, const char *text) {
    for (; *text; text++)
        strchr("<>&\"'", *text) || (uint8_t)*text < ' ' ? buffer_printf(out, "&#%d;", *text)
                                                        : buffer_byte(out, (uint8_t)*text);
}

static const char *about_upload(const char *id, size_t part, arena *a) {
    if (!(id = object_encoded(id, "", a))) return NULL;
    return part ? arena_printf(a, "partNumber=%zu&uploadId=%s", part, id) : arena_printf(a, "uploadId=%s", id);
}

calve_status s3_abort_upload(const object *o, const char *id, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    SCOPED(http_response_free) http_response response = {0};
    object_request r = {{.method = "DELETE"}, .query = about_upload(id, 0, &a), .doing = "aborting the upload of"};
    TRY_ALLOC(r.query);
    calve_status status = object_send(o, &r, &response, err);
    return status == CALVE_ENOTFOUND ? CALVE_OK : status;
}

calve_status objects_abort_upload(const unfinished_upload *unfinished, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    object o;
    TRY(object_find(unfinished->location, NULL, &a, &o, err));
    return s3_abort_upload(&o, unfinished->id, err);
}

/* A try whose answer was lost may have begun an upload too. Not every credential may look for it. */
static void abort_twins(const object *o, const char *id) {
    SCOPED(arena_free) arena a = {0};
    unfinished_upload *found;
    size_t count;
    calve_error ignored;
    if (listing_uploads(o, o->address.key, &a, &found, &count, &ignored) != CALVE_OK) return;
    for (size_t i = 0; i < count; i++)
        if (strcmp(found[i].location, o->address.location) == 0 && strcmp(found[i].id, id) != 0)
            (void)!s3_abort_upload(o, found[i].id, &ignored);
}

calve_status s3_begin_upload(const object *o, arena *a, const char **id, calve_error *err) {
    SCOPED(http_response_free) http_response response = {0};
    xml_document d;
    TRY(object_ask(o, &(object_request){{.method = "POST"}, .query = "uploads=", .doing = "writing"},
                   "InitiateMultipartUpload", &response, a, &d, err));
    if (!(*id = xml_child(&d, 0, "UploadId")))
        return error_set(err, CALVE_EIO, "the server gave the upload of %s no id", o->address.location);
    if (response.resent) abort_twins(o, *id);
    return CALVE_OK;
}

static calve_status keep_etag(const object *o, const char *etag, s3_etag *out, calve_error *err) {
    if (!etag || strlen(etag) >= sizeof out->text)
        return error_set(err, CALVE_EIO, "the server gave a part of %s no ETag", o->address.location);
    strcpy(out->text, etag);
    return CALVE_OK;
}

calve_status s3_put_part(const object *o, const char *id, size_t number, http_request body, s3_etag *out,
                         calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    SCOPED(http_response_free) http_response response = {0};
    object_request r = {body, .query = about_upload(id, number, &a), .doing = "writing"};
    r.http.method = "PUT";
    TRY_ALLOC(r.query);
    TRY(object_send(o, &r, &response, err));
    return keep_etag(o, http_header(&response, "ETag"), out, err);
}

calve_status s3_complete_upload(const object *o, const char *id, const s3_etag *parts, size_t count, bool only_new,
                                uint64_t size, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    SCOPED(buffer_free) buffer body = {0};
    buffer_text(&body, "<CompleteMultipartUpload xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">");
    for (size_t i = 0; i < count; i++) {
        buffer_printf(&body, "<Part><PartNumber>%zu</PartNumber><ETag>", i + 1);
        put_xml_text(&body, parts[i].text);
        buffer_text(&body, "</ETag></Part>");
    }
    buffer_text(&body, "</CompleteMultipartUpload>");
    object_request r = {
        {.method = "POST", .body = buffer_span(&body)}, .query = about_upload(id, 0, &a), .doing = "writing"};
    TRY_ALLOC(r.query && !body.failed);
    return object_publish(o, r, only_new, size, err);
}

static bool is_declined(const http_response *response) {
    return response->status == 400 || response->status == 403 || response->status == 405 || response->status == 501;
}

static calve_status ask_copy(const object *from, const object *to, const char *query, const char *range, arena *a,
                             xml_document *d, bool *declined, calve_error *err) {
    SCOPED(http_response_free) http_response response = {0};
    const char *key = object_encoded(from->address.key, "/", a);
    const char *headers[] = {key ? arena_printf(a, "x-amz-copy-source: /%s/%s", from->address.bucket, key) : NULL,
                             range, NULL};
    TRY_ALLOC(headers[0]);
    object_request r = {{.method = "PUT", .headers = headers}, .query = query, .doing = "copying to", .copies = true};
    calve_status status = object_ask(to, &r, "Copy", &response, a, d, err);
    *declined = is_declined(&response);
    return status;
}

calve_status s3_copy(const object *from, const object *to, bool *declined, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    return ask_copy(from, to, NULL, NULL, &a, &(xml_document){0}, declined, err);
}

calve_status s3_copy_part(const object *from, uint64_t offset, uint64_t size, const object *to, const char *id,
                          size_t number, s3_etag *out, bool *declined, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const char *query = about_upload(id, number, &a);
    const char *range =
        arena_printf(&a, "x-amz-copy-source-range: bytes=%" PRIu64 "-%" PRIu64, offset, offset + size - 1);
    TRY_ALLOC(query && range);
    xml_document d;
    TRY(ask_copy(from, to, query, range, &a, &d, declined, err));
    return keep_etag(to, xml_child(&d, 0, "ETag"), out, err);
}

calve_status s3_delete(const object *objects, size_t count, bool *declined, calve_error *err) {
    SCOPED(buffer_free) buffer body = {0};
    SCOPED(http_response_free) http_response response = {0};
    buffer_text(&body, "<Delete xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\"><Quiet>true</Quiet>");
    for (size_t i = 0; i < count; i++) {
        buffer_text(&body, "<Object><Key>");
        put_xml_text(&body, objects[i].address.key);
        buffer_text(&body, "</Key></Object>");
    }
    buffer_text(&body, "</Delete>");
    TRY_ALLOC(!body.failed);
    content_md5 checksum;
    TRY(object_checksum(&(http_request){.body = buffer_span(&body)}, &checksum, err));
    const char *const headers[] = {checksum.text, "Content-Type: application/xml", NULL};
    object_request r = {
        {.method = "POST", .headers = headers, .body = buffer_span(&body)}, true, "delete=", .doing = "removing"};
    calve_status status = object_send(objects, &r, &response, err);
    /* One by one, a key that was refused is named, and one that is gone is no failure. */
    *declined = response.status == 200 || response.status == 404 || is_declined(&response);
    return status;
}
