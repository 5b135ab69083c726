/* A value is read before its end is compared with the block's, which the padding allows. */
#include "format/avro/decode.h"

#include "column/cast.h"
#include "format/spread.h"
#include "format/typed.h"
#include "format/varint.h"

#include <stdlib.h>

enum { SHORT_BYTES = 32 };

typedef const uint8_t *place; /* NULL after a failure */

struct avro_node {
    avro_step step;
    buffer valid, offsets;
    buffer values; /* of a union, the member that each value is */
    uint32_t entries;
};

calve_status avro_decoder_start(avro_decoder *d, const avro_plan *plan, calve_error *err) {
    if (plan->count > d->capacity) {
        avro_decoder_free(d);
        TRY_ALLOC(d->nodes = calloc(plan->count, sizeof *d->nodes));
        d->capacity = plan->count;
    }
    d->plan = plan, d->row_bytes = 0;
    for (size_t i = 0; i < plan->count; i++) d->nodes[i].step = plan->steps[i];
    for (size_t i = 0; i < plan->columns.count; i++)
        d->nodes[i].step = (avro_step){.kind = STEP_SKIP, .type = plan->steps[i].declared};
    return CALVE_OK;
}

void avro_decoder_choose(avro_decoder *d, size_t source) {
    d->nodes[source].step = d->plan->steps[source];
    d->row_bytes += d->plan->steps[source].slot_bytes;
}

void avro_decoder_free(avro_decoder *d) {
    for (size_t i = 0; i < d->capacity; i++) {
        buffer_free(&d->nodes[i].valid);
        buffer_free(&d->nodes[i].offsets);
        buffer_free(&d->nodes[i].values);
    }
    free(d->nodes);
    *d = (avro_decoder){0};
}

calve_status avro_decoder_clear(avro_decoder *d, calve_error *err) {
    d->rows = d->bytes = 0;
    for (size_t i = 0; i < d->plan->count; i++) {
        avro_node *n = &d->nodes[i];
        buffer_clear(&n->valid), buffer_clear(&n->offsets), buffer_clear(&n->values);
        n->entries = 0;
        buffer_append(&n->offsets, &n->entries, sizeof n->entries);
        TRY_ALLOC(!n->offsets.failed && buffer_room(&n->values, 0));
    }
    return CALVE_OK;
}

/* Memory that runs out here is noticed when the column is put together. */
#define PUT(to, type, number) buffer_append(to, &(type){(type)(number)}, sizeof(type))

ALWAYS_INLINE place take_long(place at, int64_t *out) {
    uint64_t bits;
    at = varint_take_padded(at, &bits);
    *out = (int64_t)zigzag_decode(bits);
    return at;
}

ALWAYS_INLINE place copy_bytes(buffer *to, size_t size, place at, place end) {
    if (UNLIKELY(at > end || size > (size_t)(end - at))) return NULL;
    char *room = buffer_room(to, size);
    if (UNLIKELY(!room)) return at + size;
    if (LIKELY(size <= SHORT_BYTES))
        memcpy(room, at, SHORT_BYTES);
    else
        memcpy(room, at, size);
    to->size += size;
    return at + size;
}

ALWAYS_INLINE place decode_bytes(avro_node *n, place at, place end) {
    int64_t size = *at >> 1;
    if (LIKELY(!(*at & 0x81)))
        at++;
    else if (!(at = take_long(at, &size)))
        return NULL;
    at = copy_bytes(&n->values, (size_t)size, at, end);
    PUT(&n->offsets, uint32_t, n->values.size);
    return at;
}

static place decode_nodes(avro_decoder *d, avro_node *first, size_t count, place at, place end);

static place decode_entries(avro_decoder *d, avro_node *n, place at, place end) {
    avro_node *children = d->nodes + n->step.first_child;
    size_t entry_bytes = children[0].step.slot_bytes + (n->step.children > 1 ? children[1].step.slot_bytes : 0);
    for (int64_t stated, run_bytes;;) {
        if (!(at = take_long(at, &stated))) return NULL;
        if (stated == 0) break;
        if (stated < 0 && !(at = take_long(at, &run_bytes))) return NULL;
        uint64_t count = stated < 0 ? -(uint64_t)stated : (uint64_t)stated;
        if (at > end || count > INT32_MAX) return NULL;
        d->bytes += count * MIN(entry_bytes, 2 * MOST_ROW_BYTES);
        if (d->bytes > d->most_bytes) return NULL;
        n->entries += (uint32_t)count;
        while (count--)
            if (!(at = decode_nodes(d, children, n->step.children, at, end))) return NULL;
    }
    PUT(&n->offsets, uint32_t, n->entries);
    return at;
}

static place decode_widened(avro_node *n, avro_kind kind, place at) {
    if (kind == AVRO_DOUBLE) return buffer_append(&n->values, at, sizeof(double)), at + sizeof(double);
    if (kind == AVRO_FLOAT) {
        float narrow;
        memcpy(&narrow, at, sizeof narrow);
        PUT(&n->values, double, narrow);
        return at + sizeof narrow;
    }
    int64_t number;
    at = take_long(at, &number);
    PUT(&n->values, int64_t, number);
    return at;
}

static place decode_union(avro_decoder *d, avro_node *n, place at, place end) {
    const avro_type *t = n->step.type;
    int64_t branch;
    if (!(at = take_long(at, &branch)) || at > end || (uint64_t)branch >= t->count) return NULL;
    avro_kind kind = t->members[branch].type->kind;
    if (n->step.nullable) buffer_byte(&n->valid, kind != AVRO_NULL);
    if (kind == AVRO_NULL) return at;
    if (n->step.kind == STEP_WIDEN) return decode_widened(n, kind, at);
    size_t member = 0;
    for (int64_t i = 0; i < branch; i++) member += t->members[i].type->kind != AVRO_NULL;
    PUT(&n->values, uint32_t, member);
    return decode_nodes(d, d->nodes + n->step.first_child + member, 1, at, end);
}

static place skip(const avro_type *t, place at, place end) {
    avro_cursor c = {(const char *)at, (const char *)end, false};
    avro_skip(&c, t);
    return c.failed ? NULL : (place)c.at;
}

ALWAYS_INLINE place decode_value(avro_decoder *d, avro_node *n, place at, place end) {
    int64_t number;
    switch ((step_kind)n->step.kind) {
    case STEP_NOTHING: return at;
    case STEP_BOOLEAN: return buffer_byte(&n->values, *at), *at <= 1 ? at + 1 : NULL;
    case STEP_INT:
        at = take_long(at, &number);
        PUT(&n->values, int32_t, number);
        return LIKELY(number == (int32_t)number) ? at : NULL;
    case STEP_LONG:
        at = take_long(at, &number);
        PUT(&n->values, int64_t, number);
        return at;
    case STEP_FLOAT: return buffer_append(&n->values, at, sizeof(float)), at + sizeof(float);
    case STEP_DOUBLE: return buffer_append(&n->values, at, sizeof(double)), at + sizeof(double);
    case STEP_BYTES: return decode_bytes(n, at, end);
    case STEP_FIXED: return copy_bytes(&n->values, n->step.type->size, at, end);
    case STEP_ENUM:
        at = take_long(at, &number);
        PUT(&n->values, uint32_t, number);
        return LIKELY((uint64_t)number < n->step.type->symbols.count) ? at : NULL;
    case STEP_RECORD:
        return at > end ? NULL : decode_nodes(d, d->nodes + n->step.first_child, n->step.children, at, end);
    case STEP_ARRAY:
    case STEP_MAP: return decode_entries(d, n, at, end);
    case STEP_WIDEN:
    case STEP_UNION: return decode_union(d, n, at, end);
    case STEP_SKIP: return skip(n->step.type, at, end);
    }
    __builtin_unreachable();
}

static place decode_nodes(avro_decoder *d, avro_node *first, size_t count, place at, place end) {
    for (avro_node *n = first; count; count--, n++) {
        bool present = true;
        if (n->step.optional) {
            uint8_t branch = *at++;
            present = branch == n->step.present;
            if (UNLIKELY(!present && branch != n->step.absent)) return NULL;
            buffer_byte(&n->valid, present);
        }
        if (present) at = decode_value(d, n, at, end);
        if (UNLIKELY(!at || at > end)) return NULL;
    }
    return at;
}

calve_status avro_decoder_add(avro_decoder *d, avro_records *records, size_t max_rows, size_t max_bytes,
                              calve_error *err) {
    avro_cursor *c = &records->cursor;
    for (; records->left && d->rows < max_rows && d->bytes < max_bytes; records->left--, d->rows++) {
        d->most_bytes = d->bytes + MOST_ROW_BYTES;
        d->bytes += d->row_bytes;
        place at = decode_nodes(d, d->nodes, d->plan->columns.count, (place)c->at, (place)c->end);
        if (UNLIKELY(d->bytes > d->most_bytes))
            return error_set(err, CALVE_EDATA, "the row is corrupt, or would take more than %zu MiB",
                             MOST_ROW_BYTES / MIB);
        if (UNLIKELY(!at)) {
            avro_fail(c);
            break;
        }
        d->bytes += (size_t)(at - (place)c->at);
        c->at = (const char *)at;
    }
    return avro_records_check(records, err);
}

static bool assemble(avro_decoder *d, avro_node *n, size_t slots, fault_list *faults, column *out);

static bool assemble_member(avro_decoder *d, const avro_node *n, uint32_t member, size_t rows, fault_list *faults,
                            column *out) {
    uint8_t *chosen = arena_padded(faults->arena, rows, 1);
    if (!chosen) return false;
    for (size_t i = 0; i < rows; i++) chosen[i] = ((const uint32_t *)n->values.data)[i] == member;
    size_t first = faults->count;
    return assemble(d, d->nodes + n->step.first_child + member, count_flags(chosen, rows), faults, out) &&
           spread_with_faults(out, chosen, rows, faults, first);
}

static bool assemble_nested(avro_decoder *d, const avro_node *n, fault_list *faults, column *out) {
    bool has_entries = out->type->kind != TYPE_STRUCT;
    size_t first = faults->count;
    if (!(out->children = ARENA_NEW(faults->arena, column, n->step.children))) return false;
    for (uint32_t i = 0; i < n->step.children; i++) {
        if (n->step.kind == STEP_UNION ? !assemble_member(d, n, i, out->rows, faults, &out->children[i])
                                       : !assemble(d, d->nodes + n->step.first_child + i,
                                                   has_entries ? n->entries : out->rows, faults, &out->children[i]))
            return false;
    }
    if (!has_entries) return true;
    out->offsets = (uint32_t *)n->offsets.data;
    spread_adopt_entries(out, faults, first);
    return true;
}

static bool parse_uuids(column *c, fault_list *faults) {
    static const datatype string = {.kind = TYPE_STRING};
    column text = *c;
    text.type = &string;
    for (size_t i = 0; i < text.rows; i++)
        if (!column_bytes(&text, i).size)
            fault_add(faults, (fault){.row = (uint32_t)i, .value = span_of(""), .reason = "is not a UUID"});
    return cast_column(&text, c->type, NULL, 0, faults, faults->arena, c);
}

static bool assemble_values(avro_decoder *d, const avro_node *n, fault_list *faults, column *out) {
    static const uint32_t widths[STEP_SKIP] = {
        [STEP_BOOLEAN] = 1, [STEP_INT] = 4, [STEP_LONG] = 8, [STEP_FLOAT] = 4, [STEP_DOUBLE] = 8, [STEP_WIDEN] = 8};
    if (n->step.kind == STEP_NOTHING) return column_nulls(out->type, out->rows, faults->arena, out);
    if (n->step.kind == STEP_ENUM)
        return out->codes = (uint32_t *)n->values.data, out->dictionary = n->step.symbols, true;
    out->values = n->values.data;
    out->width = n->step.kind == STEP_FIXED ? n->step.type->size : widths[n->step.kind];
    if (!out->width) out->offsets = (uint32_t *)n->offsets.data;
    if (!stored_convert(n->step.form, out, faults)) return false;
    type_kind kind = out->type->kind;
    if (kind == TYPE_DATE || kind == TYPE_TIMESTAMPTZ) spark_leave_calendar(d->plan->calendar, out, faults);
    return kind != TYPE_UUID || out->width || parse_uuids(out, faults);
}

static bool assemble(avro_decoder *d, avro_node *n, size_t slots, fault_list *faults, column *out) {
    if (n->valid.failed || n->offsets.failed || n->values.failed) return false;
    uint8_t *valid = (uint8_t *)n->valid.data;
    size_t first = faults->count;
    *out = (column){.type = &n->step.field->type, .rows = n->step.nullable ? count_flags(valid, slots) : slots};
    return (type_is_nested(out->type) ? assemble_nested : assemble_values)(d, n, faults, out) &&
           spread_with_faults(out, valid, slots, faults, first);
}

bool avro_decoder_column(avro_decoder *d, size_t source, fault_list *faults, column *out) {
    return assemble(d, &d->nodes[source], d->rows, faults, out);
}
