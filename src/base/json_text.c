#include "base/json_text.h"

static int append_chunk(const char *chunk, size_t size, void *out) {
    buffer_append(out, chunk, size);
    return 0;
}

bool json_append_text(const json_t *json, buffer *out) {
    return json_dump_callback(json, append_chunk, out, JSON_COMPACT | JSON_ENCODE_ANY) == 0 && !out->failed;
}

const char *json_text_in(const json_t *json, arena *a) {
    SCOPED(buffer_free) buffer text = {0};
    return json_append_text(json, &text) ? arena_copy(a, buffer_span(&text)) : NULL;
}

calve_status json_from_text(span text, json_t **out, calve_error *err) {
    uint64_t failures = json_memory_failures();
    *out = json_loadb(text.data, text.size, 0, NULL);
    TRY_ALLOC(json_memory_failures() == failures);
    return CALVE_OK;
}
