/* mount.h: how to reach a catalog, as the warehouse's dictionary keeps it. It names credentials, and holds no secret.
 */
#pragma once

#include "catalog/name.h"
#include "iceberg/metadata.h"

/* The kind and the schema of the dictionary objects. */
#define MOUNT_KIND "CATALOG"
#define MOUNT_SCHEMA "sys"

#define TYPE_EMBEDDED "EMBEDDED"
#define TYPE_GLUE "ICEBERG_GLUE"
#define TYPE_REST "ICEBERG_REST"

/* Of the properties that are HTTP headers. */
#define HEADER_PREFIX "header."

typedef enum { MOUNT_EMBEDDED, MOUNT_REST, MOUNT_GLUE } mount_kind;

typedef struct {
    const char *name;
    const char *type;                                       /* in upper case */
    mount_kind kind;                                        /* follows from the type */
    const char *endpoint, *credential, *storage_credential; /* each may be NULL */
    property_list properties;
} mount;

static inline const char *mount_property(const mount *m, const char *key) { return property_find(m->properties, key); }
bool mount_flag(const mount *m, const char *key, bool fallback);

/* A NULL definition is that of the embedded catalog with no properties. */
FALLIBLE mount_read(const char *name, const char *definition, arena *a, mount *out, calve_error *err);
/* Refuses, as CALVE_EUSAGE, a mount that could not work or that has a property which means nothing to its kind. */
FALLIBLE mount_write(const mount *m, arena *a, const char **definition, calve_error *err);

/* Takes any case, and REST and GLUE as short forms. NULL is REST. */
FALLIBLE mount_set_type(mount *m, const char *type, arena *a, calve_error *err);
/* A NULL value removes it. The texts are copied. */
FALLIBLE mount_set_property(mount *m, const char *key, const char *text, arena *a, calve_error *err);
/* Sets the members of a JSON object. */
FALLIBLE mount_configure(mount *m, span configuration, arena *a, calve_error *err);
/* The properties as such an object. NULL when memory runs out. */
MUST_USE const char *mount_configuration(const mount *m, arena *a);
