/* formats.c: TO_CHAR and TO_NUMBER by masks, and the other conversions that are written as functions. */
#include "bind/functions/kernel.h"
#include "bind/functions/number_mask.h"
#include "bind/functions/tables.h"
#include "column/ascii.h"
#include "column/mask_write.h"
#include "column/number.h"
#include "column/print.h"
#include "column/utf8.h"

#include <math.h>

/* NLS parameters */

static bool take_setting(span *rest, const char *name, span *out) {
    span text = *rest;
    if (!ascii_take_word(&text, name)) return false;
    ascii_take_spaces(&text);
    if (!ascii_take(&text, '=')) return false;
    ascii_take_spaces(&text);
    char quote = ascii_take(&text, '\'') ? '\'' : ascii_take(&text, '"') ? '"' : ' ';
    const char *end = memchr(text.data, quote, text.size);
    if (!end && quote != ' ') return false;
    *out = (span){text.data, end ? (size_t)(end - text.data) : text.size};
    span_skip(&text, out->size + (end != NULL));
    *rest = ascii_trim(text);
    return true;
}

static bool are_marks(span s) {
    return s.size == 2 && s.data[0] != s.data[1] && s.data[0] > 0 && s.data[1] > 0 && !ascii_is_digit(s.data[0]) &&
           !ascii_is_digit(s.data[1]);
}

/* The session's style, as the third argument changes it. */
static inline bool read_style(const function_call *call, const value *args, number_style *out) {
    const sql_settings *s = call->settings;
    *out = (number_style){s->decimal_mark ? s->decimal_mark : '.', s->group_mark ? s->group_mark : ',', {"$", 1}};
    for (span rest = has_argument(call, 2) ? ascii_trim(args[2].bytes) : (span){0}, text; rest.size;) {
        if (take_setting(&rest, "NLS_NUMERIC_CHARACTERS", &text)) {
            if (!are_marks(text)) return false;
            out->decimal_mark = text.data[0], out->group_mark = text.data[1];
        } else if (take_setting(&rest, "NLS_DATE_LANGUAGE", &text)) {
            if (!ascii_is_word(text, "AMERICAN") && !ascii_is_word(text, "ENGLISH")) return false;
        } else if (!take_setting(&rest, "NLS_CURRENCY", &out->currency)) {
            return false;
        }
    }
    return true;
}

static calve_status bad_style(function_call *call, const value *args) {
    return function_fail(call, 12702,
                         "%s is not understood; NLS_NUMERIC_CHARACTERS, NLS_CURRENCY and an English "
                         "NLS_DATE_LANGUAGE are",
                         error_quote(args[2].bytes).text);
}

/* Masks. A constant one is in the node's data; any other is parsed as it is needed. */

static bool has_constant_mask(const bound *node) {
    return node->count > 1 && node->args[1]->kind == BOUND_CONSTANT && !node->args[1]->constant.null;
}

static calve_status keep_date_mask(bound *node, arena *a, calve_error *err) {
    if (!has_constant_mask(node)) return CALVE_OK;
    date_mask *mask = arena_alloc(a, sizeof *mask);
    TRY_ALLOC(mask);
    if (mask_split(node->args[1]->constant.bytes, mask, err) == CALVE_OK) node->data = mask;
    return CALVE_OK;
}

static calve_status keep_number_mask(bound *node, arena *a, calve_error *err) {
    if (!has_constant_mask(node)) return CALVE_OK;
    number_mask *mask = arena_alloc(a, sizeof *mask);
    TRY_ALLOC(mask);
    if (number_mask_parse(node->args[1]->constant.bytes, mask)) node->data = mask;
    return CALVE_OK;
}

ALWAYS_INLINE calve_status date_to_char(function_call *call, const value *args, value *out) {
    calve_error *err = call->err;
    const datatype *t = &call->node->args[0]->type;
    const date_mask *mask = call->node->data ? call->node->data : call->state;
    date_mask own;
    if (!mask) {
        if (mask_split(has_argument(call, 1) ? args[1].bytes : span_of(settings_mask_in_force(call->settings, t)), &own,
                       err) != CALVE_OK)
            return function_fail(call, 1821, "%s", err->text);
        if (!has_argument(call, 1) || bound_is_fixed(call->node->args[1])) {
            TRY_ALLOC(call->state = arena_alloc(call->arena, sizeof own));
            *(date_mask *)call->state = own;
        }
        mask = &own;
    }
    number_style marks;
    if (!read_style(call, args, &marks)) return bad_style(call, args);
    int64_t zone_us = function_zone_us(call, t), local_us = args[0].integer;
    if (t->kind == TYPE_TIMESTAMPTZ && __builtin_add_overflow(local_us, zone_us, &local_us))
        return function_fail(call, 1841, "the timestamp is out of range");
    mask_style style = {(int32_t)(zone_us / 1000000), t->rounds && t->scale ? (uint8_t)t->scale : 6,
                        marks.decimal_mark};
    mask_write(mask, &style, local_us, call->text);
    return function_text(call, out);
}
FUNCTION_KERNEL(date_to_char_kernel, date_to_char, VALUE_INTEGER)

typedef calve_status (*mask_user)(function_call *call, const value *args, const number_mask *mask,
                                  const number_style *style, value *out);

static calve_status with_number_mask(function_call *call, const value *args, mask_user use, value *out) {
    number_mask own;
    number_style style;
    const number_mask *mask = call->node->data ? call->node->data : &own;
    if (mask == &own && !number_mask_parse(args[1].bytes, &own))
        return function_fail(call, 1481, "%s is not a number mask", error_quote(args[1].bytes).text);
    return read_style(call, args, &style) ? use(call, args, mask, &style, out) : bad_style(call, args);
}

static calve_status write_number(function_call *call, const value *args, const number_mask *mask,
                                 const number_style *style, value *out) {
    if (!type_is_real(&call->node->args[0]->type)) {
        number_mask_write(mask, style, decimal_argument(call, args, 0), call->text);
    } else if (isfinite(args[0].real)) {
        number_mask_write(mask, style, decimal_of_real(args[0].real), call->text);
    } else {
        buffer_text(call->text, isnan(args[0].real) ? "Nan" : args[0].real < 0 ? "-Inf" : "Inf");
    }
    return function_text(call, out);
}

static calve_status read_number(function_call *call, const value *args, const number_mask *mask,
                                const number_style *style, value *out) {
    decimal x;
    int128 kept;
    const datatype *t = &call->node->type;
    if (!number_mask_read(mask, style, args[0].bytes, &x))
        return function_fail(call, 1722, "%s does not match the number mask %s", error_quote(args[0].bytes).text,
                             error_quote(args[1].bytes).text);
    if (x.scale > t->scale && (!decimal_at_scale(x, t->scale, &kept) || decimal_compare(x, (decimal){kept, t->scale})))
        return function_fail(call, 1722, "%s has more than %d decimal places", error_quote(args[0].bytes).text,
                             t->scale);
    return function_exact(call, x, out);
}

static calve_status number_to_char(function_call *call, const value *args, value *out) {
    return with_number_mask(call, args, write_number, out);
}

static calve_status to_number(function_call *call, const value *args, value *out) {
    return with_number_mask(call, args, read_number, out);
}

/* A constant mask says how many digits the number can have. */
static calve_status digits_of_mask(bound *node, arena *a, calve_error *err) {
    TRY(keep_number_mask(node, a, err));
    const number_mask *m = node->data;
    node->type = !m || m->scientific
                     ? type_number
                     : type_exact(m->whole_digits * (m->hexadecimal ? 2 : 1), m->places, type_number.scale);
    return CALVE_OK;
}

/* Conversions without a mask. The signature has done the work. */

static calve_status unchanged(function_call *call, const column *args, size_t rows, column *out) {
    (void)rows;
    *out = args[0];
    out->type = &call->node->type;
    return CALVE_OK;
}

static calve_status same_type(bound *node, arena *a, calve_error *err) {
    (void)a, (void)err;
    node->type = node->args[0]->type;
    return CALVE_OK;
}

static calve_status to_hex(function_call *call, const value *args, value *out) {
    print_value(&type_raw, args, call->text);
    return function_text(call, out);
}

static calve_status same_bytes(function_call *call, const value *args, value *out) {
    if (call->node->type.kind == TYPE_STRING && !utf8_valid(args[0].bytes))
        return function_fail(call, 29275, "the bytes are not UTF-8");
    out->bytes = args[0].bytes;
    return CALVE_OK;
}

#define CONVERSION(name, signature)                                                                                    \
    { name, signature, .resolve = same_type, .kernel = unchanged, .traits = FUNCTION_NEVER_FAILS }

const sql_function format_functions[] = {
    {"to_char", "ns|s", &type_varchar2, number_to_char, .resolve = keep_number_mask},
    {"to_char", "fs|s", &type_varchar2, number_to_char, .resolve = keep_number_mask},
    {"to_char", "d|ss", &type_varchar2, .kernel = date_to_char_kernel, .resolve = keep_date_mask},
    {"to_char", "z|ss", &type_varchar2, .kernel = date_to_char_kernel, .resolve = keep_date_mask},
    {"to_number", "ss|s", .each = to_number, .resolve = digits_of_mask},
    CONVERSION("to_char", "s"),
    CONVERSION("to_clob", "s"),
    CONVERSION("hextoraw", "r"),
    {"utl_raw.cast_to_raw", "s", &type_raw, same_bytes, .traits = FUNCTION_NEVER_FAILS},
    {"utl_raw.cast_to_varchar2", "r", &type_varchar2, .each = same_bytes},
    {"rawtohex", "r", &type_varchar2, to_hex, .traits = FUNCTION_NEVER_FAILS},
    {"rawtohex", "s", &type_varchar2, to_hex, .traits = FUNCTION_NEVER_FAILS},
    {0},
};
