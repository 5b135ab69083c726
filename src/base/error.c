#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void error_fill(calve_error *err, calve_status code, const char *format, ...) {
    char text[sizeof err->text]; /* an argument may be the old message */
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    calve_strip_urls(text);
    err->code = code;
    err->number = 0;
    strcpy(err->text, text);
}

static void put_context(calve_error *err, const char *cause, const char *format, va_list args) {
    char context[sizeof err->text / 2];
    vsnprintf(context, sizeof context, format, args);
    int number = err->number;
    error_fill(err, err->code, "%s: %s", context, cause);
    err->number = number;
}

calve_status error_wrap(calve_error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    put_context(err, err->text, format, args);
    va_end(args);
    return err->code;
}

calve_status error_from_errno(calve_error *err, const char *format, ...) {
    int cause = errno;
    char scratch[128];
    err->code = cause == ENOENT ? CALVE_ENOTFOUND : cause == ENOMEM ? CALVE_ENOMEM : CALVE_EIO;
    err->number = 0;
    va_list args;
    va_start(args, format);
    put_context(err, strerror_r(cause, scratch, sizeof scratch), format, args);
    va_end(args);
    return err->code;
}

/* The length of the printable character that starts here, or 0. */
static size_t printable_length(const uint8_t *at, size_t left) {
    if (*at < 0x80) return *at >= ' ' && *at != 0x7f;
    size_t length = *at > 0xf4 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc2 ? 2 : 0;
    if (length == 0 || length > left) return 0;
    uint32_t point = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80) return 0;
        point = point << 6 | (at[i] & 0x3fU);
    }
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
    return point >= least[length] && point <= 0x10ffff && (point & ~0x7ffU) != 0xd800 ? length : 0;
}

quoted error_quote(span text) {
    enum { SHOWN_BYTES = 120 };
    quoted q = {"\""};
    char *out = q.text + 1;
    const uint8_t *in = (const uint8_t *)text.data;
    size_t at = 0;
    while (at < text.size && out - q.text < SHOWN_BYTES) {
        size_t length = printable_length(in + at, text.size - at);
        const char *named = in[at] == '\n' ? "\\n" : in[at] == '\r' ? "\\r" : in[at] == '\t' ? "\\t" : NULL;
        if (length) {
            out = mempcpy(out, in + at, length);
        } else {
            out += named ? sprintf(out, "%s", named) : sprintf(out, "\\x%02X", in[at]);
        }
        at += MAX(length, 1);
    }
    strcpy(out, at < text.size ? "...\"" : "\"");
    return q;
}
