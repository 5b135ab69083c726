/* regexp.c: the REGEXP functions. A NULL match parameter means the default, so they all look at NULLs themselves. */
#include "bind/functions/pattern.h"
#include "bind/functions/tables.h"
#include "column/ascii.h"
#include "column/utf8.h"

/* The matches in one value, from left to right. */
typedef struct {
    pattern *pattern;
    span text, match; /* match.data is NULL when there are no more */
    size_t offset;
} search;

typedef calve_status (*search_body)(function_call *call, const value *args, search *s, value *out);

static int64_t integer_or(const function_call *call, const value *args, size_t index, int64_t otherwise) {
    return has_argument(call, index) ? args[index].integer : otherwise;
}

static calve_status bad_argument(calve_error *err, const char *rule) {
    error_fill(err, CALVE_EDATA, "%s", rule);
    err->number = 1428;
    return CALVE_EDATA;
}

static calve_status search_next(search *s, calve_error *err) {
    bool found = false;
    if (s->offset <= s->text.size) TRY(pattern_match(s->pattern, s->text, s->offset, &found, err));
    s->match = found ? pattern_group(s->pattern, s->text, 0) : (span){0};
    if (!s->match.data) return CALVE_OK;
    s->offset = (size_t)(s->match.data - s->text.data) + s->match.size;
    if (!s->match.size)
        for (s->offset++; s->offset < s->text.size && utf8_continues(s->text.data[s->offset]);) s->offset++;
    return CALVE_OK;
}

static calve_status search_start_at(search *s, int64_t position, calve_error *err) {
    if (position < 1) return bad_argument(err, "the position must be 1 or more");
    s->offset = text_prefix_size(s->text, (uint64_t)position - 1);
    s->offset += position > 1 && s->offset == s->text.size;
    return CALVE_OK;
}

/* For SUBSTR and INSTR, whose third and fourth arguments are the position and the occurrence. */
static calve_status find_group(function_call *call, const value *args, size_t group_at, search *s, span *out) {
    int64_t wanted = integer_or(call, args, 3, 1), group = integer_or(call, args, group_at, 0);
    if (wanted < 1) return bad_argument(call->err, "the occurrence must be 1 or more");
    if (group < 0) return bad_argument(call->err, "the subexpression must be 0 or more");
    TRY(search_start_at(s, integer_or(call, args, 2, 1), call->err));
    do TRY(search_next(s, call->err));
    while (s->match.data && --wanted);
    *out = s->match.data ? pattern_group(s->pattern, s->text, (uint64_t)group) : s->match;
    return CALVE_OK;
}

static calve_status like(function_call *call, const value *args, search *s, value *out) {
    (void)args;
    TRY(search_next(s, call->err));
    out->integer = s->match.data != NULL;
    return CALVE_OK;
}

static calve_status count(function_call *call, const value *args, search *s, value *out) {
    TRY(search_start_at(s, integer_or(call, args, 2, 1), call->err));
    for (;; out->integer++) {
        TRY(search_next(s, call->err));
        if (!s->match.data) return CALVE_OK;
    }
}

static calve_status part(function_call *call, const value *args, search *s, value *out) {
    TRY(find_group(call, args, 5, s, &out->bytes));
    out->null = !out->bytes.data;
    return CALVE_OK;
}

static calve_status position(function_call *call, const value *args, search *s, value *out) {
    span found;
    int64_t after = integer_or(call, args, 4, 0);
    if (after < 0) return bad_argument(call->err, "the return option must be 0 or 1");
    TRY(find_group(call, args, 6, s, &found));
    if (!found.data) return CALVE_OK;
    span before = {s->text.data, (size_t)(found.data - s->text.data) + (after ? found.size : 0)};
    out->integer = (int64_t)utf8_length(before) + 1;
    return CALVE_OK;
}

/* \1 to \9 stand for groups, and \\ for a backslash. */
static void put_replacement(const search *s, span rest, buffer *out) {
    while (rest.size && out->size <= FUNCTION_MAX_BYTES) {
        char next = rest.size > 1 && rest.data[0] == '\\' ? rest.data[1] : 0;
        bool is_group = next >= '1' && next <= '9';
        span piece = is_group ? pattern_group(s->pattern, s->text, (uint64_t)(next - '0')) : (span){rest.data, 1};
        buffer_append(out, piece.data, piece.size);
        span_skip(&rest, is_group || next == '\\' ? 2 : 1);
    }
}

static calve_status replace(function_call *call, const value *args, search *s, value *out) {
    span replacement = has_argument(call, 2) && !args[2].null ? args[2].bytes : span_of(""), rest = s->text;
    int64_t wanted = integer_or(call, args, 4, 0);
    if (wanted < 0) return bad_argument(call->err, "the occurrence must be 0 or more");
    TRY(search_start_at(s, integer_or(call, args, 3, 1), call->err));
    for (int64_t seen = 1; !wanted || seen <= wanted; seen++) {
        TRY(search_next(s, call->err));
        if (!s->match.data) break;
        if (seen < wanted) continue;
        buffer_append(call->text, rest.data, (size_t)(s->match.data - rest.data));
        put_replacement(s, replacement, call->text);
        if (call->text->size > FUNCTION_MAX_BYTES) return function_too_long(call);
        span_skip(&rest, (size_t)(s->match.data - rest.data) + s->match.size);
    }
    buffer_append(call->text, rest.data, rest.size);
    return function_text(call, out);
}

static calve_status run(function_call *call, const value *args, size_t flags_at, search_body body, value *out) {
    if (body == replace && args[1].null) return *out = args[0], CALVE_OK;
    for (size_t i = 0; i < call->node->count; i++)
        if (args[i].null && i != flags_at && !(body == replace && i == 2)) return out->null = true, CALVE_OK;
    search s = {.text = args[0].bytes.size ? args[0].bytes : span_of("")};
    span flags = has_argument(call, flags_at) && !args[flags_at].null ? args[flags_at].bytes : span_of("");
    calve_status status = pattern_get(args[1].bytes, flags, &s.pattern, call->err);
    if (status == CALVE_OK) status = body(call, args, &s, out);
    return status == CALVE_EDATA ? function_fail(call, call->err->number, "%s", call->err->text) : status;
}

static calve_status regexp_like(function_call *c, const value *args, value *out) { return run(c, args, 2, like, out); }
static calve_status regexp_count(function_call *c, const value *args, value *out) {
    return run(c, args, 3, count, out);
}
static calve_status regexp_substr(function_call *c, const value *args, value *out) {
    return run(c, args, 4, part, out);
}
static calve_status regexp_instr(function_call *c, const value *args, value *out) {
    return run(c, args, 5, position, out);
}
static calve_status regexp_replace(function_call *c, const value *args, value *out) {
    return run(c, args, 5, replace, out);
}

const sql_function regexp_functions[] = {
    {"regexp_like", "ss|s", &type_boolean, regexp_like, .traits = FUNCTION_SEES_NULLS},
    {"regexp_count", "ss|is", &type_integer, regexp_count, .traits = FUNCTION_SEES_NULLS},
    {"regexp_substr", "ss|iisi", &type_varchar2, regexp_substr, .traits = FUNCTION_SEES_NULLS},
    {"regexp_instr", "ss|iiisi", &type_integer, regexp_instr, .traits = FUNCTION_SEES_NULLS},
    {"regexp_replace", "ss|siis", &type_varchar2, regexp_replace, .traits = FUNCTION_SEES_NULLS},
    {0},
};
