/* text.c: functions of strings. Positions count characters from 1, and from the end if they are negative. */
#include "bind/functions/kernel.h"
#include "bind/functions/tables.h"
#include "column/ascii.h"
#include "column/unicode.h"
#include "column/utf8.h"

size_t text_prefix_size(span text, uint64_t count) {
    size_t size = 0;
    for (; count >= 8 && size + 8 <= text.size && !(load_u64(text.data + size) & 0x8080808080808080); count -= 8)
        size += 8;
    for (; count && size < text.size; count--)
        for (size++; size < text.size && utf8_continues(text.data[size]);) size++;
    return size;
}

static uint64_t magnitude(int64_t n) { return n < 0 ? -(uint64_t)n : (uint64_t)n; }

/* Where the character `count` from the end starts, or SIZE_MAX if there are fewer. */
static size_t start_from_end(span text, uint64_t count) {
    size_t start = text.size;
    for (; count && start; count--)
        for (start--; start && utf8_continues(text.data[start]);) start--;
    return count ? SIZE_MAX : start;
}

static span take_character(span *text) {
    span character = {text->data, text_prefix_size(*text, 1)};
    span_skip(text, character.size);
    return character;
}

static const char *find(span text, span part) { return memmem(text.data, text.size, part.data, part.size); }

/* Case */

/* A CHAR stays one, so that it still compares without its padding; a STRING keeps its empty value. */
static calve_status keep_string_kind(bound *node, arena *a, calve_error *err) {
    (void)a, (void)err;
    const datatype *t = &node->args[0]->type;
    node->type = t->padded ? *t : (datatype){.kind = TYPE_STRING, .empty_is_null = t->empty_is_null};
    return CALVE_OK;
}

ALWAYS_INLINE void map_ascii(span text, char first, char *restrict to) {
    for (size_t i = 0; i < text.size; i++) to[i] = (char)(text.data[i] ^ ((uint8_t)(text.data[i] - first) < 26) << 5);
}

/* `first` starts the letters that change. A flat column of ASCII is mapped as one run of bytes. */
ALWAYS_INLINE calve_status change_case(function_call *call, const column *in, size_t rows, char first, column *out) {
    calve_error *err = call->err;
    TRY_ALLOC(column_flatten(in, call->arena, out));
    const uint32_t *offsets = out->offsets;
    span all = {(const char *)out->values + offsets[0], offsets[rows] - offsets[0]};
    uint32_t *ends = out->offsets = arena_padded(call->arena, rows + 1, sizeof *ends);
    TRY_ALLOC(ends);
    out->type = &call->node->type;
    if (utf8_is_ascii(all)) {
        TRY_ALLOC(out->values = arena_padded(call->arena, all.size, 1));
        map_ascii(all, first, out->values);
        for (size_t row = 0; row <= rows; row++) ends[row] = offsets[row] - offsets[0];
        return CALVE_OK;
    }
    SCOPED(buffer_free) buffer mapped = {0};
    ends[0] = 0;
    for (size_t row = 0; row < rows; ends[++row] = (uint32_t)mapped.size) {
        span text = {all.data + offsets[row] - offsets[0], offsets[row + 1] - offsets[row]};
        while (text.size) unicode_put((first == 'a' ? unicode_upper : unicode_lower)(unicode_take(&text)), &mapped);
    }
    TRY_ALLOC(!mapped.failed && mapped.size < 2 * GIB && (out->values = arena_padded(call->arena, mapped.size, 1)));
    memcpy(out->values, mapped.data, mapped.size);
    return CALVE_OK;
}

static calve_status upper(function_call *call, const column *args, size_t rows, column *out) {
    return change_case(call, args, rows, 'a', out);
}

static calve_status lower(function_call *call, const column *args, size_t rows, column *out) {
    return change_case(call, args, rows, 'A', out);
}

static calve_status initcap(function_call *call, const value *args, value *out) {
    bool in_word = false;
    for (span text = args[0].bytes; text.size;) {
        uint32_t point = unicode_take(&text);
        unicode_put(in_word ? unicode_lower(point) : unicode_upper(point), call->text);
        in_word = unicode_is_alphanumeric(point);
    }
    return function_text(call, out);
}

/* Lengths and parts */

ALWAYS_INLINE calve_status length(function_call *call, const value *args, value *out) {
    (void)call;
    out->integer = (int64_t)utf8_length(args[0].bytes);
    return CALVE_OK;
}
FUNCTION_KERNEL(length_kernel, length, VALUE_BYTES)

static calve_status length_in_bytes(function_call *call, const value *args, value *out) {
    (void)call;
    out->integer = (int64_t)args[0].bytes.size;
    return CALVE_OK;
}

ALWAYS_INLINE calve_status substr(function_call *call, const value *args, value *out) {
    span text = args[0].bytes;
    int64_t from = args[1].integer;
    size_t start = from < 0 ? start_from_end(text, magnitude(from)) : text_prefix_size(text, from ? from - 1 : 0);
    span_skip(&text, MIN(start, text.size));
    if (has_argument(call, 2)) text.size = text_prefix_size(text, MAX(args[2].integer, 0));
    out->bytes = text;
    return CALVE_OK;
}
FUNCTION_KERNEL(substr_kernel, substr, VALUE_BYTES)

/* The bytes of a character that is cut become spaces, as in Oracle. */
static calve_status substr_in_bytes(function_call *call, const value *args, value *out) {
    span text = args[0].bytes;
    uint64_t from = magnitude(args[1].integer);
    if (from > text.size) return function_text(call, out);
    size_t start = args[1].integer < 0 ? text.size - from : from ? from - 1 : 0, end = text.size;
    if (has_argument(call, 2)) end = start + MIN((uint64_t)MAX(args[2].integer, 0), text.size - start);
    size_t first = start, last = end;
    while (first < end && utf8_continues(text.data[first])) first++;
    while (last > first && last < text.size && utf8_continues(text.data[last])) last--;
    for (size_t i = start; i < end; i++) buffer_byte(call->text, i >= first && i < last ? text.data[i] : ' ');
    return function_text(call, out);
}

/* Occurrences may overlap. Gives the offset of the one wanted, or SIZE_MAX. */
static size_t find_occurrence(span text, span part, size_t start, bool backwards, int64_t wanted) {
    if (start > text.size || part.size > text.size || !part.size) return SIZE_MAX;
    if (backwards) {
        for (size_t at = MIN(start, text.size - part.size) + 1; at--;)
            if (memcmp(text.data + at, part.data, part.size) == 0 && --wanted == 0) return at;
        return SIZE_MAX;
    }
    for (const char *found; (found = find((span){text.data + start, text.size - start}, part)); start++) {
        start = (size_t)(found - text.data);
        if (--wanted == 0) return start;
    }
    return SIZE_MAX;
}

static calve_status instr(function_call *call, const value *args, value *out) {
    span text = args[0].bytes;
    int64_t from = has_argument(call, 2) ? args[2].integer : 1, wanted = has_argument(call, 3) ? args[3].integer : 1;
    if (wanted < 1) return function_fail(call, 1428, "the occurrence must be 1 or more");
    if (from == 0) return CALVE_OK;
    size_t start = from < 0 ? start_from_end(text, magnitude(from)) : text_prefix_size(text, from - 1);
    size_t at = find_occurrence(text, args[1].bytes, start, from < 0, wanted);
    out->integer = at == SIZE_MAX ? 0 : (int64_t)utf8_length((span){text.data, at}) + 1;
    return CALVE_OK;
}

/* Trimming and padding */

ALWAYS_INLINE calve_status trim_sides(function_call *call, const value *args, bool left, bool right, value *out) {
    span text = args[0].bytes, set = has_argument(call, 1) ? args[1].bytes : (span){" ", 1};
    if (set.size == 1) {
        while (left && text.size && text.data[0] == set.data[0]) span_skip(&text, 1);
        while (right && text.size && text.data[text.size - 1] == set.data[0]) text.size--;
    } else {
        for (span rest = text; left && rest.size && find(set, take_character(&rest));) text = rest;
        while (right && text.size) {
            size_t last = start_from_end(text, 1);
            if (!find(set, (span){text.data + last, text.size - last})) break;
            text.size = last;
        }
    }
    out->bytes = text;
    return CALVE_OK;
}

ALWAYS_INLINE calve_status ltrim(function_call *call, const value *args, value *out) {
    return trim_sides(call, args, true, false, out);
}

ALWAYS_INLINE calve_status rtrim(function_call *call, const value *args, value *out) {
    return trim_sides(call, args, false, true, out);
}

ALWAYS_INLINE calve_status trim_one(function_call *call, const value *args, bool left, bool right, value *out) {
    if (has_argument(call, 1) && utf8_length(args[1].bytes) != 1)
        return function_fail(call, 30001, "TRIM takes one character; LTRIM and RTRIM take several");
    return trim_sides(call, args, left, right, out);
}

ALWAYS_INLINE calve_status trim(function_call *call, const value *args, value *out) {
    return trim_one(call, args, true, true, out);
}

static calve_status trim_leading(function_call *call, const value *args, value *out) {
    return trim_one(call, args, true, false, out);
}

static calve_status trim_trailing(function_call *call, const value *args, value *out) {
    return trim_one(call, args, false, true, out);
}

FUNCTION_KERNEL(ltrim_kernel, ltrim, VALUE_BYTES)
FUNCTION_KERNEL(rtrim_kernel, rtrim, VALUE_BYTES)
FUNCTION_KERNEL(trim_kernel, trim, VALUE_BYTES)

static calve_status pad(function_call *call, const value *args, bool left, value *out) {
    span text = args[0].bytes, filler = has_argument(call, 2) ? args[2].bytes : (span){" ", 1};
    if (args[1].integer < 1 || !filler.size) return out->null = true, CALVE_OK;
    if (args[1].integer > FUNCTION_MAX_BYTES) return function_too_long(call);
    size_t wanted = (size_t)args[1].integer, filler_length = utf8_length(filler);
    text.size = text_prefix_size(text, wanted);
    size_t missing = wanted - utf8_length(text);
    if (!left) buffer_append(call->text, text.data, text.size);
    for (; missing >= filler_length; missing -= filler_length) buffer_append(call->text, filler.data, filler.size);
    buffer_append(call->text, filler.data, text_prefix_size(filler, missing));
    if (left) buffer_append(call->text, text.data, text.size);
    return function_text(call, out);
}

static calve_status lpad(function_call *call, const value *args, value *out) { return pad(call, args, true, out); }
static calve_status rpad(function_call *call, const value *args, value *out) { return pad(call, args, false, out); }

/* Rewriting */

static calve_status replace(function_call *call, const value *args, value *out) {
    if (args[0].null || args[1].null || !args[1].bytes.size) return *out = args[0], CALVE_OK;
    span text = args[0].bytes, old = args[1].bytes;
    span new = has_argument(call, 2) && !args[2].null ? args[2].bytes : span_of("");
    for (const char *found; (found = find(text, old)); span_skip(&text, (size_t)(found - text.data) + old.size)) {
        buffer_append(call->text, text.data, (size_t)(found - text.data));
        buffer_append(call->text, new.data, new.size);
        if (call->text->size > FUNCTION_MAX_BYTES) return function_too_long(call);
    }
    buffer_append(call->text, text.data, text.size);
    return function_text(call, out);
}

static calve_status translate(function_call *call, const value *args, value *out) {
    for (span text = args[0].bytes, from = args[1].bytes; text.size;) {
        span character = take_character(&text), to = args[2].bytes;
        const char *found = find(from, character);
        if (found) {
            span_skip(&to, text_prefix_size(to, utf8_length((span){from.data, (size_t)(found - from.data)})));
            character = take_character(&to);
        }
        buffer_append(call->text, character.data, character.size);
    }
    return function_text(call, out);
}

static calve_status reverse(function_call *call, const value *args, value *out) {
    for (span text = args[0].bytes; text.size;) {
        size_t last = start_from_end(text, 1);
        buffer_append(call->text, text.data + last, text.size - last);
        text.size = last;
    }
    return function_text(call, out);
}

/* Codes. As in a UTF-8 Oracle database, CHR and ASCII take a character's bytes as one number. */

static calve_status nchr(function_call *call, const value *args, value *out) {
    int64_t point = args[0].integer;
    if (point < 0 || point > 0x10ffff || (point >= 0xd800 && point < 0xe000))
        return function_fail(call, 1428, "%lld is no Unicode character", (long long)point);
    unicode_put((uint32_t)point, call->text);
    return function_text(call, out);
}

/* Scripts from single-byte databases write CHR(160); that is no UTF-8, so it can only mean the code point. */
static calve_status chr(function_call *call, const value *args, value *out) {
    int64_t code = args[0].integer;
    if (code < 256) return nchr(call, args, out);
    for (int shift = 56; shift >= 0; shift -= 8)
        if (code >> shift) buffer_byte(call->text, (uint8_t)(code >> shift));
    if (utf8_valid(buffer_span(call->text))) return function_text(call, out);
    return function_fail(call, 29275, "%lld is not the UTF-8 of a character; NCHR takes a code point", (long long)code);
}

static calve_status ascii(function_call *call, const value *args, value *out) {
    (void)call;
    size_t size = text_prefix_size(args[0].bytes, 1);
    for (size_t i = 0; i < size; i++) out->integer = out->integer << 8 | (uint8_t)args[0].bytes.data[i];
    out->null = size == 0;
    return CALVE_OK;
}

const sql_function text_functions[] = {
    {"upper", "s", .resolve = keep_string_kind, .kernel = upper, .traits = FUNCTION_NEVER_FAILS},
    {"lower", "s", .resolve = keep_string_kind, .kernel = lower, .traits = FUNCTION_NEVER_FAILS},
    {"initcap", "s", .resolve = keep_string_kind, .each = initcap, .traits = FUNCTION_NEVER_FAILS},
    {"reverse", "s", .resolve = keep_string_kind, .each = reverse, .traits = FUNCTION_NEVER_FAILS},
    {"length", "s", &type_integer, .kernel = length_kernel, .traits = FUNCTION_NEVER_FAILS},
    {"length", "r", &type_integer, length_in_bytes, .traits = FUNCTION_NEVER_FAILS},
    {"lengthb", "s", &type_integer, length_in_bytes, .traits = FUNCTION_NEVER_FAILS},
    {"lengthb", "r", &type_integer, length_in_bytes, .traits = FUNCTION_NEVER_FAILS},
    {"substr", "si|i", &type_varchar2, .kernel = substr_kernel, .traits = FUNCTION_NEVER_FAILS},
    {"substrb", "si|i", &type_varchar2, substr_in_bytes, .traits = FUNCTION_NEVER_FAILS},
    {"instr", "ss|ii", &type_integer, .each = instr},
    {"trim", "s", &type_varchar2, .kernel = trim_kernel, .traits = FUNCTION_NEVER_FAILS},
    {"trim", "ss", &type_varchar2, .kernel = trim_kernel},
    {"trim leading", "s|s", &type_varchar2, .each = trim_leading},
    {"trim trailing", "s|s", &type_varchar2, .each = trim_trailing},
    {"ltrim", "s|s", &type_varchar2, .kernel = ltrim_kernel, .traits = FUNCTION_NEVER_FAILS},
    {"rtrim", "s|s", &type_varchar2, .kernel = rtrim_kernel, .traits = FUNCTION_NEVER_FAILS},
    {"lpad", "si|s", &type_varchar2, .each = lpad},
    {"rpad", "si|s", &type_varchar2, .each = rpad},
    {"replace", "ss|s", &type_varchar2, replace, .traits = FUNCTION_SEES_NULLS},
    {"translate", "sss", &type_varchar2, translate, .traits = FUNCTION_NEVER_FAILS},
    {"chr", "i", &type_varchar2, .each = chr},
    {"nchr", "i", &type_varchar2, .each = nchr},
    {"ascii", "s", &type_integer, ascii, .traits = FUNCTION_NEVER_FAILS},
    {0},
};
