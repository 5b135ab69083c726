/* service.h: what the clients of REST and Glue share: JSON over HTTP, AWS's names and keys, and refusals. */
#pragma once

#include "base/json_text.h"
#include "catalog/tables.h"
#include "storage/credential.h"
#include "storage/http.h"

typedef struct {
    http_response response;
    int status;
    bool succeeded;
    bool unsure;  /* a 5xx to a request that was sent once, and may have been carried out */
    json_t *json; /* NULL unless the body is an object */
} service_answer;

/* The answer starts zeroed, and may be used again. Running out of memory after a `once` request is CALVE_EUNSURE. */
FALLIBLE service_send(const mount *m, const http_request *request, service_answer *out, calve_error *err);
void service_answer_free(service_answer *answer);

/* Fills in CALVE_EIO, or CALVE_EUNSURE, with the server's own words, either of which may be NULL, unless they repeat a
 * secret. */
void service_refusal(const mount *m, const service_answer *answer, const char *type, const char *message,
                     const credential *who, const char *token, calve_error *err);

/* What a host of the form NAME.REGION.amazonaws.com says. Both are empty for any other URL, and for NULL. */
typedef struct {
    char name[64], region[64];
} aws_service;
aws_service service_of_aws(const char *url);

/* The mount's catalog credential or else the AWS environment's, and the key to sign with. */
FALLIBLE service_key(const table_catalog *c, const char *service, arena *a, credential *who, sigv4_key *key,
                     calve_error *err);
