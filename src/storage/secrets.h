/* secrets.h: the warehouse's file of passwords and keys, which only its owner can read.
 * A secret has a kind, such as "credential", a name within the kind, and fields of text. Each change replaces the file
 * whole and durably, under a lock, so any number of threads and processes may share it. No message holds a value. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define SECRETS_FILE "secrets.json"

typedef struct {
    const char *name, *value;
} secret_field;

typedef struct {
    const char *name;
    const secret_field *fields;
    size_t count;
} secret;

/* NULL if it has no such field. */
const char *secret_value(const secret *s, const char *field);

typedef enum {
    SECRET_CREATE,  /* CALVE_ECONFLICT if it exists */
    SECRET_REPLACE, /* whether or not it exists */
    SECRET_UPDATE,  /* only these fields; CALVE_ENOTFOUND unless it exists */
    SECRET_REMOVE,  /* CALVE_ENOTFOUND unless it exists */
} secret_change;

/* A field whose value is NULL is left out, or taken out. */
FALLIBLE secrets_change(const char *warehouse_folder, const char *kind, secret_change change, const secret *s,
                        calve_error *err);
/* CALVE_ENOTFOUND if there is none. */
FALLIBLE secrets_get(const char *warehouse_folder, const char *kind, const char *name, arena *a, secret *out,
                     calve_error *err);
/* In order of name. */
FALLIBLE secrets_list(const char *warehouse_folder, const char *kind, arena *a, secret **out, size_t *count,
                      calve_error *err);
