/* failure.h: errors into DuckDB and out again. Ours travel whole inside its message, because DuckDB drops some errors
 * (those of constants that it tries to fold) and only it knows which one ended the statement. */
#pragma once

#include "base/error.h"

typedef struct {
    char text[sizeof(calve_error) + 64];
} duck_message;
duck_message duck_failure_pack(const calve_error *err);

/* The error behind any of DuckDB's messages. */
FALLIBLE duck_failure_unpack(const char *message, calve_error *err);
