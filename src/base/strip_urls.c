/* strip_urls.c: taking the secrets out of URLs that stand anywhere in a text. Nothing here needs a URL to be well
 * formed: a message may cut it short, quote it from its slashes on, or take it for a path and drop one of those. */
#include "base/common.h"
#include "calve.h"

#include <strings.h>

/* Each gives the URL's new end. */
static char *drop(char *from, const char *to, char *end) {
    memmove(from, to, strlen(to) + 1);
    return end - (to - from);
}

static char *hide_rest(char *from, char *end) {
    for (int dots = 0; dots < 3 && from < end; dots++) *from++ = '.';
    return drop(from, end, end);
}

static char *first_of(char *at, const char *end, const char *marks) {
    while (at < end && !strchr(marks, *at)) at++;
    return at;
}

static bool ends_in(span text, const char *word) {
    size_t size = strlen(word);
    return text.size >= size && strncasecmp(text.data + text.size - size, word, size) == 0;
}

/* Before a space or a quotation mark, and before the punctuation of the sentence that it stands in. */
static char *url_end(char *at) {
    char *end = at + strcspn(at, " \t\r\n\"");
    while (end > at && strchr(".,:;')>", end[-1])) end--;
    return end;
}

/* The path of a pre-authenticated request is /p/TOKEN/n/..., in capitals if it was taken for a name. */
static char *strip_token(char *path, char *end) {
    enum { HARMLESS_BYTES = 16 };
    if (end - path < 3 || strncasecmp(path, "/p/", 3) != 0) return end;
    char *token = path + 3, *after = first_of(token, end, "/");
    if (end - after >= 3 && strncasecmp(after, "/n/", 3) == 0) return drop(path, after, end);
    bool cut_short = end - after < 3 && first_of(token, after, ".") - token > HARMLESS_BYTES;
    return cut_short ? hide_rest(token, end) : end;
}

static void strip_url(span scheme, char *host) {
    char *end = url_end(host), *user_end = memrchr(host, '@', (size_t)(first_of(host, end, "/?") - host));
    if (user_end) end = drop(host, user_end + 1, end);
    /* In a bucket or a folder, a question mark is a wildcard. */
    if (ends_in(scheme, "s3:") || ends_in(scheme, "s3a:") || ends_in(scheme, "s3n:") || ends_in(scheme, "file:"))
        return;
    end = strip_token(first_of(host, end, "/?"), end);
    char *query = first_of(host, end, "?");
    if (query < end) hide_rest(query + 1, end);
}

void calve_strip_urls(char *text) {
    for (char *slash = text; (slash = strchr(slash, '/')); slash++) {
        span before = {text, (size_t)(slash - text)};
        bool is_url = slash[1] == '/' ? ends_in(before, ":") || ends_in(before, "\"")
                                      : ends_in(before, "http:") || ends_in(before, "https:");
        if (is_url) strip_url(before, slash + 1 + (slash[1] == '/'));
    }
}
