#include "bind/functions/pattern.h"

#include "base/buffer.h"
#include "column/ascii.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <pthread.h>
#include <stdlib.h>

enum { KEPT_PATTERNS = 16, GROUPS = 10, MOST_STEPS = 10000000, MOST_HEAP_KIB = 64 * 1024 };

struct pattern {
    buffer text;
    uint32_t options;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    int groups; /* of the latest match */
};

typedef struct {
    pattern patterns[KEPT_PATTERNS];
    size_t oldest;
} pattern_cache;

static void pattern_clear(pattern *p) {
    buffer_free(&p->text);
    pcre2_code_free(p->code);
    pcre2_match_data_free(p->match);
    pcre2_match_context_free(p->limits);
    *p = (pattern){0};
}

static void cache_free(void *self) {
    pattern_cache *cache = self;
    for (size_t i = 0; i < KEPT_PATTERNS; i++) pattern_clear(&cache->patterns[i]);
    free(cache);
}

static pthread_key_t cache_key;
static bool has_key;
static void make_key(void) { has_key = pthread_key_create(&cache_key, cache_free) == 0; }

static pattern_cache *own_cache(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    pattern_cache *cache = has_key ? pthread_getspecific(cache_key) : NULL;
    if (cache || !has_key || !(cache = calloc(1, sizeof *cache))) return cache;
    return pthread_setspecific(cache_key, cache) ? free(cache), NULL : cache;
}

static calve_status refuse(calve_error *err, int number, span text, int pcre_error) {
    if (pcre_error == PCRE2_ERROR_HEAP_FAILED || pcre_error == PCRE2_ERROR_NOMEMORY) return error_no_memory(err);
    char reason[160];
    pcre2_get_error_message(pcre_error, (PCRE2_UCHAR *)reason, sizeof reason);
    error_fill(err, CALVE_EDATA, "the regular expression %s: %s", error_quote(text).text, reason);
    err->number = number;
    return CALVE_EDATA;
}

static calve_status read_flags(span flags, uint32_t *options, calve_error *err) {
    for (size_t i = 0; i < flags.size; i++) {
        switch (flags.data[i]) {
        case 'i': *options |= PCRE2_CASELESS; break;
        case 'c': *options &= ~PCRE2_CASELESS; break;
        case 'n': *options |= PCRE2_DOTALL; break;
        case 'm': *options |= PCRE2_MULTILINE; break;
        case 'x': *options |= PCRE2_EXTENDED; break;
        default:
            error_fill(err, CALVE_EDATA, "the match parameter %s may hold only i, c, n, m and x",
                       error_quote(flags).text);
            err->number = 1760;
            return CALVE_EDATA;
        }
    }
    return CALVE_OK;
}

/* Copies a bracket expression, after its "[". To Oracle a backslash there is an ordinary character. */
static void translate_brackets(span *rest, buffer *out) {
    if (ascii_take(rest, '^')) buffer_byte(out, '^');
    if (ascii_take(rest, ']')) buffer_text(out, "\\]");
    while (rest->size && rest->data[0] != ']') {
        const char *class_end =
            rest->size > 2 && memcmp(rest->data, "[:", 2) == 0 ? memmem(rest->data + 2, rest->size - 2, ":]", 2) : NULL;
        size_t size = class_end ? (size_t)(class_end + 2 - rest->data) : 1;
        if (rest->data[0] == '\\') buffer_byte(out, '\\');
        buffer_append(out, rest->data, size);
        span_skip(rest, size);
    }
}

static void translate(span rest, buffer *out) {
    while (rest.size) {
        char c = rest.data[0];
        size_t size = c == '\\' && rest.size > 1 ? 2 : 1;
        if (c == '#') buffer_byte(out, '\\'); /* never a comment */
        buffer_append(out, rest.data, size);
        span_skip(&rest, size);
        if (c == '[') translate_brackets(&rest, out);
    }
}

static calve_status compile(pattern *p, span text, uint32_t options, calve_error *err) {
    SCOPED(buffer_free) buffer translated = {0};
    translate(text, &translated);
    buffer_append(&p->text, text.data, text.size);
    p->options = options;
    p->match = pcre2_match_data_create(GROUPS, NULL);
    p->limits = pcre2_match_context_create(NULL);
    TRY_ALLOC(!translated.failed && !p->text.failed && p->match && p->limits);
    pcre2_set_match_limit(p->limits, MOST_STEPS);
    pcre2_set_heap_limit(p->limits, MOST_HEAP_KIB);
    int problem;
    size_t offset;
    p->code =
        pcre2_compile((PCRE2_SPTR)buffer_span(&translated).data, translated.size, options, &problem, &offset, NULL);
    if (!p->code) return refuse(err, 12725, text, problem);
    pcre2_jit_compile(p->code, PCRE2_JIT_COMPLETE);
    return CALVE_OK;
}

calve_status pattern_get(span text, span flags, pattern **out, calve_error *err) {
    uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C;
    TRY(read_flags(flags, &options, err));
    pattern_cache *cache = own_cache();
    TRY_ALLOC(cache);
    for (size_t i = 0; i < KEPT_PATTERNS; i++) {
        *out = &cache->patterns[i];
        if ((*out)->code && (*out)->options == options && span_equal(buffer_span(&(*out)->text), text)) return CALVE_OK;
    }
    *out = &cache->patterns[cache->oldest++ % KEPT_PATTERNS];
    pattern_clear(*out);
    return compile(*out, text, options, err);
}

calve_status pattern_match(pattern *p, span text, size_t offset, bool *found, calve_error *err) {
    PCRE2_SPTR subject = (PCRE2_SPTR)text.data;
    int result = pcre2_match(p->code, subject, text.size, offset, PCRE2_NO_UTF_CHECK, p->match, p->limits);
    if (result == PCRE2_ERROR_JIT_STACKLIMIT) /* the interpreter keeps its frames on the heap */
        result =
            pcre2_match(p->code, subject, text.size, offset, PCRE2_NO_UTF_CHECK | PCRE2_NO_JIT, p->match, p->limits);
    *found = result >= 0;
    p->groups = result ? result : GROUPS;
    return *found || result == PCRE2_ERROR_NOMATCH ? CALVE_OK : refuse(err, 12733, buffer_span(&p->text), result);
}

span pattern_group(const pattern *p, span text, uint64_t group) {
    if (group >= (uint64_t)p->groups) return (span){0};
    const size_t *ends = pcre2_get_ovector_pointer(p->match) + 2 * group;
    return ends[0] == PCRE2_UNSET || ends[1] < ends[0] ? (span){0} : (span){text.data + ends[0], ends[1] - ends[0]};
}
