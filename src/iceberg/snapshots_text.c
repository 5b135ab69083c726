/* The snapshots of a metadata file, which are most of it and never change. Each stays the text that it was read as, and
 * only its view is built: a tree of them all would cost a small commit more than its rows do. */
#include "column/utf8.h"
#include "format/json/lex.h"
#include "iceberg/json.h"

#include <errno.h>
#include <stdlib.h>

span snapshots_find_text(const char *document) {
    json_lexer x = {.at = document};
    json_item key, item, found = {0};
    json_skip_space(&x);
    if (*x.at != '{') return (span){0};
    JSON_EACH(&x, '}') {
        if (json_take_key(&x, &key) && json_take_value(&x, 1, &item) && json_item_is(key, "snapshots")) found = item;
    }
    /* A \u escape may stand for what no string of ours can hold, which is for jansson to say. */
    bool is_plain = !x.problem && found.kind == JSON_IS_ARRAY && utf8_valid(found.text) &&
                    !memmem(found.text.data, found.text.size, "\\u", 2);
    return is_plain ? found.text : (span){0};
}

typedef struct {
    json_lexer x;
    arena *arena;
    buffer scratch;
    bool out_of_memory;
} reader;

static void reader_end(reader *r) { buffer_free(&r->scratch); }

/* Running out of memory is a problem of the lexer's too, so that reading stops. */
static void *allocated(reader *r, void *memory) {
    if (!memory) r->out_of_memory = true, json_fail(&r->x, "out of memory");
    return memory;
}

static const char *text_of(reader *r, json_item item) {
    r->scratch.size = 0;
    json_item_append(item, &r->scratch);
    return allocated(r, r->scratch.failed ? NULL : arena_copy(r->arena, buffer_span(&r->scratch)));
}

/* What is no integer leaves *out as it is. */
static void read_integer(reader *r, json_item item, int64_t *out) {
    if (item.kind != JSON_IS_NUMBER) return;
    char *end;
    errno = 0;
    int64_t number = strtoll(item.text.data, &end, 10);
    if (end != item.text.data + item.text.size) return;
    if (errno) json_fail(&r->x, "a number is too large");
    *out = number;
}

static void read_summary(reader *r, property_list *out) {
    json_item key, item;
    *out = (property_list){0};
    JSON_EACH(&r->x, '}') {
        if (!json_take_key(&r->x, &key) || !json_take_value(&r->x, 0, &item) || item.kind == JSON_IS_NULL) continue;
        property *p = allocated(r, ARENA_PUSH(r->arena, out->items, out->count));
        if (p) *p = (property){text_of(r, key), text_of(r, item)};
    }
}

/* False unless all are strings. */
static bool read_manifests(reader *r, snapshot *s) {
    bool whole = true;
    json_item item;
    s->nmanifests = 0;
    JSON_EACH(&r->x, ']') {
        if (!json_take_value(&r->x, 0, &item)) continue;
        const char **slot = allocated(r, ARENA_PUSH(r->arena, s->manifests, s->nmanifests));
        if (slot) *slot = text_of(r, item);
        whole &= json_kind_is_string(item.kind);
    }
    return whole;
}

static void read_snapshot(reader *r, snapshot *s) {
    *s = (snapshot){.id = NO_SNAPSHOT, .parent_id = NO_SNAPSHOT};
    const char *start = r->x.at;
    int64_t schema_id = -1;
    bool names_manifests = false;
    json_item key, item;
    JSON_EACH(&r->x, '}') {
        if (!json_take_key(&r->x, &key)) continue;
        if (*r->x.at == '{' && json_item_is(key, "summary")) {
            read_summary(r, &s->summary);
        } else if (*r->x.at == '[' && json_item_is(key, "manifests")) {
            names_manifests = read_manifests(r, s);
        } else if (json_take_value(&r->x, 0, &item)) {
            if (json_item_is(key, "snapshot-id")) read_integer(r, item, &s->id);
            if (json_item_is(key, "parent-snapshot-id")) read_integer(r, item, &s->parent_id);
            if (json_item_is(key, "sequence-number")) read_integer(r, item, &s->sequence_number);
            if (json_item_is(key, "timestamp-ms")) read_integer(r, item, &s->timestamp_ms);
            if (json_item_is(key, "schema-id")) read_integer(r, item, &schema_id);
            if (json_item_is(key, "manifest-list") && json_kind_is_string(item.kind))
                s->manifest_list = text_of(r, item);
        }
    }
    s->schema_id = (int32_t)schema_id;
    s->text = (span){start, (size_t)(r->x.at - start)};
    if (s->manifest_list) s->nmanifests = 0;
    if (s->id == NO_SNAPSHOT || !(s->manifest_list || names_manifests))
        json_fail(&r->x, "it has no id or no manifests");
}

calve_status snapshots_add_text(table_metadata *m, span array, calve_error *err) {
    char *kept = arena_padded(&m->state->arena, array.size + 1, 1);
    TRY_ALLOC(kept);
    memset(mempcpy(kept, array.data, array.size), 0, 1 + PADDING);
    SCOPED(reader_end) reader r = {.x.at = kept, .arena = &m->state->arena};
    JSON_EACH(&r.x, ']') {
        snapshot *s = allocated(&r, ARENA_PUSH(r.arena, m->snapshots, m->nsnapshots));
        if (!s || (*r.x.at != '{' && !json_fail(&r.x, "it is no object"))) break;
        read_snapshot(&r, s);
        m->last_sequence_number = MAX(m->last_sequence_number, s->sequence_number);
    }
    TRY_ALLOC(!r.out_of_memory);
    if (r.x.problem) return error_set(err, CALVE_EDATA, "a snapshot is malformed: %s", r.x.problem);
    if (m->last_sequence_number == INT64_MAX) return error_set(err, CALVE_EDATA, "a sequence number is too large");
    return CALVE_OK;
}

calve_status snapshots_add_json(table_metadata *m, const json_t *array, calve_error *err) {
    SCOPED(buffer_free) buffer text = {0};
    TRY_ALLOC(json_append_text(array, &text));
    return snapshots_add_text(m, buffer_span(&text), err);
}

void snapshots_print(const table_metadata *m, buffer *out) {
    buffer_byte(out, '[');
    for (size_t i = 0; i < m->nsnapshots; i++) {
        if (i) buffer_byte(out, ',');
        buffer_append(out, m->snapshots[i].text.data, m->snapshots[i].text.size);
    }
    buffer_byte(out, ']');
}
