#include "table/distributed/wire.h"

#include <xxhash.h>

calve_status wire_write(const wire_kind *kind, void *message, arena *a, calve_message *out, calve_error *err) {
    wire w = {0};
    avro_put_bytes(&w.out, span_of(kind->name));
    avro_put_bytes(&w.out, span_of(CALVE_VERSION));
    kind->describe(&w, message);
    uint64_t sum = XXH3_64bits(w.out.data, w.out.size);
    buffer_append(&w.out, &sum, sizeof sum);
    *out = (calve_message){w.out.failed ? NULL : arena_copy(a, buffer_span(&w.out)), w.out.size};
    buffer_free(&w.out);
    TRY_ALLOC(out->data);
    return CALVE_OK;
}

static calve_status refuse(const wire_kind *kind, calve_error *err) {
    return error_set(err, CALVE_EUSAGE, "what was given as %s is something else, or is damaged", kind->name);
}

calve_status wire_read(const wire_kind *kind, calve_message bytes, arena *a, void *message, calve_error *err) {
    if (bytes.size < sizeof(uint64_t)) return refuse(kind, err);
    span body = {bytes.data, bytes.size - sizeof(uint64_t)};
    wire w = {.reads = true, .in = avro_cursor_of(body), .arena = a};
    if (XXH3_64bits(body.data, body.size) != load_u64(body.data + body.size) ||
        !span_equal(avro_bytes(&w.in), span_of(kind->name)))
        return refuse(kind, err);
    span version = avro_bytes(&w.in);
    if (!span_equal(version, span_of(CALVE_VERSION)))
        return error_set(err, CALVE_EUSAGE, "%s comes from Calve %s, and this is " CALVE_VERSION "; use one version",
                         kind->name, error_quote(version).text);
    kind->describe(&w, message);
    TRY_ALLOC(!w.out_of_memory);
    return w.in.failed || avro_left(&w.in) ? refuse(kind, err) : CALVE_OK;
}

int64_t wire_number(wire *w, int64_t number) {
    if (w->reads) return avro_long(&w->in);
    avro_put_long(&w->out, number);
    return number;
}

static void run_out(wire *w) { w->out_of_memory = true, avro_fail(&w->in); }

void *wire_array(wire *w, void *items, size_t *count, size_t item_bytes) {
    WIRE(w, *count);
    if (!w->reads) return items;
    if (*count > avro_left(&w->in)) *count = 0, avro_fail(&w->in);
    if (!(items = arena_calloc(w->arena, *count, item_bytes))) *count = 0, run_out(w);
    return items;
}

bool wire_enter(wire *w) {
    if (w->reads && w->depth > 2 * TYPE_MAX_DEPTH) return avro_fail(&w->in), false;
    w->depth++;
    return true;
}

void wire_span(wire *w, span *bytes) {
    if (!wire_number(w, bytes->data != NULL)) return;
    if (!w->reads) {
        avro_put_bytes(&w->out, *bytes);
        return;
    }
    span found = avro_bytes(&w->in);
    *bytes = (span){arena_copy(w->arena, found), found.size};
    if (!bytes->data) run_out(w);
}

void wire_text(wire *w, const char **text) {
    span bytes = *text ? span_of(*text) : (span){0};
    wire_span(w, &bytes);
    if (w->reads) *text = bytes.data;
}

void wire_wide(wire *w, uint128 *number) {
    uint64_t low = (uint64_t)*number, high = (uint64_t)(*number >> 64);
    WIRE(w, low), WIRE(w, high);
    *number = (uint128)high << 64 | low;
}

void wire_value(wire *w, const datatype *t, value *v) {
    if (WIRE(w, v->null)) return;
    switch (value_member_of(t)) {
    case VALUE_INTEGER:
    case VALUE_REAL: WIRE(w, v->integer); break; /* the same bits */
    case VALUE_WIDE: wire_wide(w, (uint128 *)&v->wide); break;
    case VALUE_BYTES:
        if (!v->bytes.data) v->bytes.data = "";
        wire_span(w, &v->bytes);
    }
}

void wire_type(wire *w, datatype *t) {
    if (!wire_enter(w)) return;
    WIRE(w, t->kind), WIRE(w, t->precision), WIRE(w, t->scale), WIRE(w, t->whole_zeros), WIRE(w, t->rounds);
    WIRE(w, t->length), WIRE(w, t->length_in_chars), WIRE(w, t->padded), WIRE(w, t->empty_is_null);
    WIRE(w, t->geometry), WIRE(w, t->srid), WIRE(w, t->nanos), WIRE(w, t->untyped);
    WIRE_ARRAY(w, t->children.fields, t->children.count);
    for (size_t i = 0; i < t->children.count; i++) {
        field *f = &t->children.fields[i];
        wire_text(w, &f->name), WIRE(w, f->id), WIRE(w, f->required);
        wire_type(w, &f->type);
    }
    wire_leave(w);
}
