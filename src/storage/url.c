/* url.c: the text of URLs, which is taken apart without loading libcurl. */
#include "storage/http.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

void http_encode(buffer *out, span text, const char *kept) {
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = (uint8_t)text.data[i];
        if (c && c < 0x80 && (isalnum(c) || strchr("-._~", c) || strchr(kept, c))) {
            buffer_byte(out, c);
        } else {
            buffer_printf(out, "%%%02X", c);
        }
    }
}

void http_decode(buffer *out, span text, bool form) {
    for (const char *at = text.data, *end = at + text.size; at < end; at++) {
        if (*at == '%' && end - at > 2 && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2])) {
            buffer_byte(out, (uint8_t)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16));
            at += 2;
        } else {
            buffer_byte(out, form && *at == '+' ? ' ' : (uint8_t)*at);
        }
    }
}

bool url_split(const char *url, url_parts *out) {
    *out = (url_parts){.secure = strncasecmp(url, "https://", 8) == 0};
    if (!out->secure && strncasecmp(url, "http://", 7) != 0) return false;
    const char *start = url + 7 + out->secure, *path = start + strcspn(start, "/?#");
    const char *user_end = memrchr(start, '@', (size_t)(path - start)), *host = user_end ? user_end + 1 : start;
    const char *query = path + strcspn(path, "?#");
    out->origin = (span){url, (size_t)(path - url)};
    out->host = (span){host, (size_t)(path - host)};
    out->path = (span){path, (size_t)(query - path)};
    out->query = *query == '?' ? (span){query + 1, strcspn(query + 1, "#")} : (span){query, 0};
    return out->host.size > 0;
}
