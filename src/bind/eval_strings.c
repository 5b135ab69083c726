/* eval_strings.c: || and LIKE. */
#include "bind/eval_parts.h"
#include "bind/operators.h"
#include "column/utf8.h"

static span text_at(const column *c, size_t row) {
    row = vector_row(c, row);
    return column_is_null(c, row) ? (span){"", 0} : column_bytes(c, row);
}

static calve_status concat(function_call *call, const column *args, size_t rows, column *out) {
    enum { SHORT = 32 }; /* copied whole, into the padding */
    calve_error *err = call->err;
    size_t count = call->node->count, bytes = 0;
    for (size_t arg = 0; arg < count; arg++)
        for (size_t i = 0; i < rows; i++) bytes += text_at(&args[arg], i).size;
    if (bytes > INT32_MAX) return sql_error(call->node->at, 1489, err, "the result of || is too long");
    TRY_ALLOC(column_new(&call->node->type, rows, bytes, call->arena, out));
    char *start = out->values, *to = start;
    for (size_t i = 0; i < rows; i++) {
        for (size_t arg = 0; arg < count; arg++) {
            span part = text_at(&args[arg], i);
            if (part.size > SHORT)
                memcpy(to, part.data, part.size);
            else if (part.size)
                memcpy(to, part.data, SHORT);
            to += part.size;
        }
        out->offsets[i + 1] = (uint32_t)(to - start);
        if (out->offsets[i + 1] == out->offsets[i]) TRY_ALLOC(vector_set_null(out, i, call->arena));
    }
    return CALVE_OK;
}

const sql_function operator_concat = {"||", "s*", &type_varchar2, .kernel = concat,
                                      .traits = FUNCTION_INFIX | FUNCTION_NEVER_FAILS | FUNCTION_SEES_NULLS};

static calve_status unpad(function_call *call, const value *args, value *out) {
    (void)call;
    out->bytes = args->bytes;
    while (out->bytes.size && out->bytes.data[out->bytes.size - 1] == ' ') out->bytes.size--;
    return CALVE_OK;
}

static const datatype any_string = {.kind = TYPE_STRING};
const sql_function operator_unpad = {"unpad", "s", &any_string, unpad, .traits = FUNCTION_NEVER_FAILS};

static bool has_at(span text, size_t at, span part) {
    return part.size && text.size - at >= part.size && memcmp(text.data + at, part.data, part.size) == 0;
}

/* On a mismatch only the latest % need take one more byte, so the time is at most the product of the lengths. */
static bool matches(span text, span pattern, span escape) {
    size_t t = 0, p = 0, retry_t = 0, retry_p = SIZE_MAX;
    while (t < text.size || p < pattern.size) {
        bool escaped = has_at(pattern, p, escape);
        p += escaped ? escape.size : 0;
        if (p < pattern.size && !escaped && pattern.data[p] == '%') {
            if (++p == pattern.size) return true;
            retry_p = p, retry_t = t;
        } else if (t == text.size) {
            return false;
        } else if (p < pattern.size && !escaped && pattern.data[p] == '_') {
            for (p++, t++; t < text.size && utf8_continues(text.data[t]);) t++;
        } else if (p < pattern.size && pattern.data[p] == text.data[t]) {
            p++, t++;
        } else if (retry_p == SIZE_MAX) {
            return false;
        } else {
            char next = pattern.data[retry_p];
            if (!escape.size && next != '_' && next != '%') {
                const char *found = memchr(text.data + retry_t + 1, next, text.size - retry_t - 1);
                if (!found) return false;
                retry_t = (size_t)(found - text.data);
            } else {
                for (retry_t++; retry_t < text.size && utf8_continues(text.data[retry_t]);) retry_t++;
            }
            p = retry_p, t = retry_t;
        }
    }
    return true;
}

static calve_status like(function_call *call, const column *args, size_t rows, column *out) {
    calve_error *err = call->err;
    TRY_ALLOC(column_new(&type_boolean, rows, 0, call->arena, out));
    for (size_t i = 0; i < rows; i++)
        ((uint8_t *)out->values)[i] = matches(text_at(&args[0], i), text_at(&args[1], i), (span){"", 0});
    TRY_ALLOC(vector_inherit_nulls(out, &args[0], call->arena) && vector_inherit_nulls(out, &args[1], call->arena));
    return CALVE_OK;
}

static calve_status like_escape(function_call *call, const value *args, value *out) {
    span pattern = args[1].bytes, escape = args[2].bytes;
    if (utf8_length(escape) != 1)
        return function_fail(call, 1425, "the escape %s is not one character", error_quote(escape).text);
    for (size_t p = 0; p < pattern.size; p++) {
        if (!has_at(pattern, p, escape)) continue;
        p += escape.size;
        if (!has_at(pattern, p, escape) && !has_at(pattern, p, span_of("%")) && !has_at(pattern, p, span_of("_")))
            return function_fail(call, 1424, "in the pattern %s, the escape must stand before %%, _ or itself",
                                 error_quote(pattern).text);
    }
    out->integer = matches(args[0].bytes, pattern, escape);
    return CALVE_OK;
}

const sql_function operator_like = {"LIKE", "ss", &type_boolean, .kernel = like,
                                    .traits = FUNCTION_INFIX | FUNCTION_NEVER_FAILS};
const sql_function operator_like_escape = {"like", "sss", &type_boolean, .each = like_escape};
