/* error.h: the failing layer says what broke, and its callers add where.
 * Every message goes through calve_strip_urls as it is made, so a path may be shown even if it turns out to be a signed
 * URL. */
#pragma once

#include "base/common.h"
#include "calve.h"

#define FALLIBLE MUST_USE calve_status

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        calve_status try_ = (call);                                                                                    \
        if (UNLIKELY(try_ != CALVE_OK)) return try_;                                                                   \
    } while (0)

/* Returns out-of-memory through the `err` in scope unless an allocation succeeded. */
#define TRY_ALLOC(allocated)                                                                                           \
    do {                                                                                                               \
        if (UNLIKELY(!(allocated))) return error_no_memory(err);                                                       \
    } while (0)

PRINTF_LIKE(3, 4) void error_fill(calve_error *err, calve_status code, const char *format, ...);

/* Fills err and yields the code. A macro, so that static analysis sees which code that is. */
#define error_set(err, code, ...) (error_fill(err, code, __VA_ARGS__), (calve_status)(code))
/* The same, with Oracle's error number. That must not be read from err, which has been filled by then. */
#define error_numbered(err, code, oracle_number, ...)                                                                  \
    (error_fill(err, code, __VA_ARGS__), (err)->number = (oracle_number), (calve_status)(code))
#define error_no_memory(err) error_set(err, CALVE_ENOMEM, "out of memory")

/* Puts "context: " before the message and keeps the code. */
PRINTF_LIKE(2, 3) calve_status error_wrap(calve_error *err, const char *format, ...);

/* Reports errno after the context: CALVE_ENOTFOUND for a missing path, else CALVE_EIO. */
PRINTF_LIKE(2, 3) calve_status error_from_errno(calve_error *err, const char *format, ...);

/* A user's value made fit for a message: in double quotes, shortened, with control and invalid bytes escaped.
 * Use as error_quote(value).text within the call that prints it. */
typedef struct {
    char text[200];
} quoted;
quoted error_quote(span text);
