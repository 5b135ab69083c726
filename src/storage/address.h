/* address.h: what a URL names. Nothing here makes a request or knows a credential. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef enum {
    ADDRESS_S3,  /* s3://, s3a://, s3n://, and the https:// forms of AWS */
    ADDRESS_OCI, /* the native, dedicated, Swift and S3-compatible forms */
    ADDRESS_WEB, /* any other URL, signed ones included: one file */
} address_kind;

typedef struct {
    address_kind kind;
    const char *location; /* the one spelling of all that name the same thing; it holds no secret */
    const char *root;     /* of the bucket, spelt as `location` is, with a slash at its end */
    const char *bucket;
    const char *key;                 /* decoded, unless it came from s3://, where nothing is encoded */
    const char *region;              /* may be NULL for S3 */
    const char *name_space, *domain; /* OCI's */
    const char *token;               /* of a pre-authenticated request, or NULL */
    bool secret;                     /* the URL holds what `location` lacks, and is needed to reach it */
} address;

/* No error shows the URL. */
FALLIBLE address_parse(const char *url, arena *a, address *out, calve_error *err);
/* The location of another key in the same bucket, and its URL, which differs if `in` is secret. NULL without memory. */
MUST_USE const char *address_location(const address *in, const char *key, arena *a);
MUST_USE const char *address_url(const address *in, const char *key, arena *a);

/* Whether text can stand in a host's name and add no dot to it. */
bool address_is_label(span text);
