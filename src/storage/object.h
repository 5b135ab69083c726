/* object.h: requests about one object, in whichever API its address and its credential imply. For storage/ alone. */
#pragma once

#include "storage/access_state.h"
#include "storage/address.h"
#include "storage/http.h"
#include "storage/storage.h"
#include "storage/xml.h"

typedef enum { API_S3, API_SWIFT, API_OCI, API_WEB } object_api;

/* It does not change, so threads share it. Each request looks up its credential anew, since one may be renewed. */
struct object {
    storage_access *access;
    const char *url;
    address address;
    const credential *named; /* may be NULL */
    object_api api;
};

/* In the thread's access. A NULL `named` takes the one that the thread names, if any. All is copied to the arena. */
FALLIBLE object_find(const char *url, const credential *named, arena *a, object *out, calve_error *err);

typedef struct {
    http_request http; /* but for its URL and credential */
    bool of_bucket;    /* the request is about the object's bucket */
    const char *query; /* encoded; may be NULL */
    const char *doing; /* for messages: "reading" */
    bool copies;       /* a PUT whose bytes are another object's */
} object_request;

/* Any answer but success is a failure, with the server's reason; a missing object or bucket is CALVE_ENOTFOUND.
 * The response stays for a closer look, and is freed even after a failure. */
FALLIBLE object_send(const object *o, const object_request *request, http_response *out, calve_error *err);
/* The same for an answer in XML, whose root must have this name. `response` may be NULL. */
FALLIBLE object_ask(const object *o, const object_request *request, const char *root, http_response *response, arena *a,
                    xml_document *out, calve_error *err);
/* Sends the PUT, or the POST that completes an upload, which makes an object of this size appear. */
FALLIBLE object_publish(const object *o, object_request request, bool only_new, uint64_t size, calve_error *err);
/* Appends the URL of the bucket itself. `endpoint` may be NULL, and may say where the name goes: "{bucket}". */
void object_bucket_url(const address *at, object_api api, const char *endpoint, const char *region, buffer *url);
/* Whether the server can copy from one to the other. */
FALLIBLE object_same_store(const object *from, const object *to, bool *same, calve_error *err);

/* What an answer to GET or HEAD says of the whole object. The size is UINT64_MAX if it does not say. */
file_info object_about(const object *o, const http_response *response);
int64_t object_version(const char *etag);
/* `denied` may be NULL. After a failure, it says that the credential does not reach this name. */
FALLIBLE object_stat(const object *o, file_info *out, bool *denied, calve_error *err);

/* The header with the checksum of a request's body. */
typedef struct {
    char text[48];
} content_md5;
FALLIBLE object_checksum(const http_request *request, content_md5 *out, calve_error *err);

/* Text that is encoded for a query, or NULL. */
MUST_USE const char *object_encoded(const char *text, const char *kept, arena *a);
