/* wire.h: messages as bytes. One function describes each struct, and serves to write it and to read it.
 * A message is its kind, Calve's version, its members as Avro's primitives, and a checksum. Failure sticks. */
#pragma once

#include "column/value.h"
#include "format/avro/binary.h"

typedef struct {
    bool reads, out_of_memory;
    buffer out;
    avro_cursor in;
    arena *arena; /* for all that is read */
    unsigned depth;
} wire;

typedef struct {
    const char *name;
    void (*describe)(wire *w, void *message);
} wire_kind;

/* The bytes are in the arena. */
FALLIBLE wire_write(const wire_kind *kind, void *message, arena *a, calve_message *out, calve_error *err);
/* Into a message that is zeroed but for what its description needs. CALVE_EUSAGE for other bytes. */
FALLIBLE wire_read(const wire_kind *kind, calve_message bytes, arena *a, void *message, calve_error *err);

int64_t wire_number(wire *w, int64_t number);
#define WIRE(w, number) ((number) = (__typeof__(number))wire_number(w, (int64_t)(number)))

/* An array's length. The caller then describes each of its items. */
void *wire_array(wire *w, void *items, size_t *count, size_t item_bytes);
#define WIRE_ARRAY(w, items, count) ((items) = wire_array(w, (void *)(items), &(count), sizeof *(items)))

/* Around the members of a struct that can hold its own kind. False, with no wire_leave due, if they nest too deep. */
MUST_USE bool wire_enter(wire *w);
static inline void wire_leave(wire *w) { w->depth--; }

/* Both may be NULL. What is read is followed by a zero. */
void wire_span(wire *w, span *bytes);
void wire_text(wire *w, const char **text);

void wire_wide(wire *w, uint128 *number);
void wire_value(wire *w, const datatype *t, value *v);
void wire_type(wire *w, datatype *t);
