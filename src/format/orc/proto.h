/* proto.h: reading Protocol Buffers, in which ORC keeps its metadata.
 * Failure sticks: nothing more is read after it, so check `failed` once at the end of a message. */
#pragma once

#include "format/varint.h"

typedef struct {
    const uint8_t *at, *end;
    bool failed;
    /* The field in hand: a number, or else bytes. */
    uint64_t id, number;
    span bytes;
} proto;

static inline proto proto_of(span message) {
    return (proto){.at = (const uint8_t *)message.data, .end = (const uint8_t *)message.data + message.size};
}

static inline uint64_t proto_varint(proto *p) {
    uint64_t number;
    if (varint_take(&p->at, p->end, &number)) return number;
    p->at = p->end, p->failed = true;
    return 0;
}

/* Moves to the next field. False at the end. */
static inline bool proto_next(proto *p) {
    enum { VARINT = 0, FIXED_64 = 1, SIZED = 2, FIXED_32 = 5 };
    if (p->failed || p->at == p->end) return false;
    uint64_t key = proto_varint(p), wire = key & 7;
    p->id = key >> 3, p->number = 0;
    const uint8_t *start = p->at;
    if (wire == VARINT) {
        /* Its bytes are those of a packed list of one number. */
        p->number = proto_varint(p);
    } else {
        uint64_t size = wire == SIZED ? proto_varint(p) : wire == FIXED_64 ? 8 : wire == FIXED_32 ? 4 : UINT64_MAX;
        p->failed |= size > (uint64_t)(p->end - p->at);
        start = p->at;
        p->at = p->failed ? p->end : p->at + size;
    }
    p->bytes = (span){(const char *)start, (size_t)(p->at - start)};
    return !p->failed;
}

/* Steps through the numbers of one repeated field, packed or not:
 * for (proto list = proto_of(p.bytes); proto_next_number(&list, &p);) use list.number. */
static inline bool proto_next_number(proto *list, proto *owner) {
    if (list->at == list->end) return false;
    list->number = proto_varint(list);
    owner->failed |= list->failed;
    return !list->failed;
}
