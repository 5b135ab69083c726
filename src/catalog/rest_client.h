/* rest_client.h: requests to an Iceberg REST catalog: its configuration, who is asking, and what its errors mean.
 * Threads: any number, once it is open, since vended credentials are renewed by whichever thread needs them. */
#pragma once

#include "base/json_text.h"
#include "catalog/tables.h"

#include <pthread.h>

typedef struct {
    table_catalog *catalog;
    const char *base;      /* of every path but the configuration's, with the prefix and a last slash */
    const char *separator; /* between the levels of a namespace, as it stands in a URL */
    json_t *configuration; /* the server's answer */
    pthread_mutex_t lock;  /* guards the next three */
    buffer token;          /* from OAuth2 */
    double token_until;
    json_t *table_tokens;  /* by the table's path; may be NULL */
    struct vended *vended; /* see rest_storage.c */
} rest_client;

FALLIBLE rest_client_open(rest_client *r, table_catalog *c, calve_error *err);
void rest_client_close(rest_client *r);

/* The server's overrides, the mount's properties and the server's defaults, in that order. NULL if none has it. */
const char *rest_setting(const rest_client *r, const char *key);
/* Whether the server has an endpoint, such as "POST /v1/{prefix}/tables/rename", that is in the default set. */
bool rest_offers(const rest_client *r, const char *endpoint);

typedef struct {
    const char *method; /* NULL for GET */
    const char *path;   /* after `base`, encoded */
    const json_t *body; /* may be NULL */
    bool once;          /* as in http_request */
    bool may_miss;      /* the catalog's own 404 is no failure */
    bool optional;      /* nor is its word that it does not support the request */
} rest_request;

/* *out, which the caller releases, is NULL after either of those, and else never. 409 is CALVE_ECONFLICT. A `once`
 * request has succeeded only by a 204 or a table's metadata; any other 2xx is CALVE_EUNSURE. */
FALLIBLE rest_send(rest_client *r, const rest_request *request, json_t **out, calve_error *err);

/* Each gives NULL when memory runs out. The dots in a schema's name part the levels of its namespace. */
MUST_USE const char *rest_namespace_path(const rest_client *r, const char *schema_name, arena *a);
MUST_USE const char *rest_table_path(const rest_client *r, qualified_name name, arena *a);
MUST_USE json_t *rest_namespace(const char *schema_name);

/* A LoadTableResult for the table, or NULL where there is none. */
FALLIBLE rest_fetch_table(rest_client *r, qualified_name name, json_t **out, calve_error *err);
/* The same for a table that is yet to be committed. `location` and `columns` may be NULL. NULL without its namespace.
 */
FALLIBLE rest_stage_table(rest_client *r, qualified_name name, const char *location, const json_t *columns,
                          json_t **out, calve_error *err);

/* rest_storage.c: makes a folder reachable with the mount's storage credential, or else with one that such a result
 * vends for it. The result may be NULL. */
FALLIBLE rest_grant(rest_client *r, qualified_name name, const json_t *result, const char *folder, calve_error *err);
