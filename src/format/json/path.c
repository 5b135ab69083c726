#include "format/json/path.h"

#include "base/buffer.h"
#include "column/ascii.h"
#include "column/type.h"

static bool take_key(span *rest, span *key) {
    bool in_quotes = rest->size && (*rest->data == '"' || *rest->data == '\'');
    char ends[] = ".[], \t\r\n*()?";
    if (in_quotes) ends[0] = *rest->data, ends[1] = '\0', span_skip(rest, 1);
    *key = (span){rest->data, strcspn(rest->data, ends)};
    span_skip(rest, key->size);
    return in_quotes ? ascii_take(rest, *ends) : key->size > 0;
}

/* After its point or its bracket. Leaves `key` without data for an index. */
static bool take_step(span *rest, bool bracketed, span *key, uint32_t *index) {
    if (!bracketed) return take_key(rest, key);
    bool in_quotes = *rest->data == '"' || *rest->data == '\'';
    return (in_quotes ? take_key(rest, key) : ascii_take_number(rest, 9, index) > 0) && ascii_take(rest, ']');
}

static calve_status refuse(span rest, calve_error *err) {
    return error_set(err, CALVE_EUSAGE,
                     "the path %s is not supported; a path is $ and then steps such as .name, .\"a name\" and [0]",
                     error_quote(rest).text);
}

static calve_status take_path(span *rest, arena *a, json_path *out, calve_error *err) {
    SCOPED(buffer_free) buffer name = {0};
    span whole = *rest;
    if (!ascii_take(rest, '$')) return refuse(whole, err);
    for (bool bracketed; (bracketed = ascii_take(rest, '[')) || ascii_take(rest, '.');) {
        json_path_step *step = ARENA_PUSH(a, out->steps, out->count);
        TRY_ALLOC(step);
        span key = {0};
        if (!take_step(rest, bracketed, &key, &step->index) || out->count > TYPE_MAX_DEPTH) return refuse(whole, err);
        if (key.data) {
            TRY_ALLOC(step->key = arena_copy(a, key));
            buffer_printf(&name, "%s%s", name.size ? "_" : "", step->key);
        } else {
            buffer_printf(&name, "%s%u", name.size ? "_" : "c", step->index + !name.size);
        }
    }
    TRY_ALLOC(!name.failed && (out->name = name.size ? arena_copy(a, buffer_span(&name)) : "document"));
    ascii_take_spaces(rest);
    return !rest->size || *rest->data == ',' ? CALVE_OK : refuse(whole, err);
}

calve_status json_paths_parse(const char *text, arena *a, json_paths *out, calve_error *err) {
    *out = (json_paths){0};
    span rest = span_of(text);
    do {
        json_path *path = ARENA_PUSH(a, out->items, out->count);
        TRY_ALLOC(path);
        ascii_take_spaces(&rest);
        TRY(take_path(&rest, a, path, err));
    } while (ascii_take(&rest, ','));
    return CALVE_OK;
}
