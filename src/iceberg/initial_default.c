/* Default values (table spec: Default values; Appendix D, JSON single-value serialization). */
#include "column/text.h"
#include "iceberg/bound.h"
#include "iceberg/json.h"

/* Sets *out only if the text is a value of the type. */
static calve_status from_text(const datatype *t, span text, arena *a, value *out, calve_error *err) {
    char *padded = arena_padded(a, text.size, 1);
    TRY_ALLOC(padded);
    memcpy(padded, text.data, text.size);
    if (t->kind == TYPE_STRING) {
        *out = (value){.bytes = {padded, text.size}};
    } else if (value_member_of(t) == VALUE_BYTES) {
        *out = bound_decode(t, bytes_from_hex(text, padded));
    } else {
        uint32_t ends[1 + PADDING] = {(uint32_t)text.size}, starts[1 + PADDING] = {0};
        text_cells cells = {.base = padded, .starts = starts, .ends = ends, .count = 1};
        fault_list faults = {.arena = a};
        text_builder b;
        TRY_ALLOC(text_begin(&b, t, 1, a) && text_append(&b, &cells, &(text_style){0}, 0, &faults));
        *out = column_value(&b.column, 0);
    }
    return CALVE_OK;
}

calve_status metadata_initial_default(const table_metadata *m, int32_t field_id, arena *a, value *out,
                                      calve_error *err) {
    const known_field *f = metadata_known_field(m, field_id);
    const json_t *json = f ? json_object_get(f->json, "initial-default") : NULL;
    *out = (value){.null = true};
    if (!json || json_is_null(json)) return CALVE_OK;
    const char *text = json_is_string(json) ? json_string_value(json) : json_text_in(json, a);
    TRY_ALLOC(text);
    TRY(from_text(&f->type, span_of(text), a, out, err));
    if (!out->null) return CALVE_OK;
    return error_set(err, CALVE_EDATA, "the default %s of field %d does not fit its type",
                     error_quote(span_of(text)).text, field_id);
}
