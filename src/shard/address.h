/* address.h: how a shard is reached. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    const char *name;
    const char *settings; /* libpq's "host='db1' port='5432'", without the password */
    const char *password; /* or NULL */
} shard_address;

/* Reads a postgresql:// URL. No message shows any of it. */
FALLIBLE shard_address_parse(const char *name, const char *url, arena *a, shard_address *out, calve_error *err);
