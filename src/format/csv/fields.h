/* fields.h: one record into the values of its fields, for any layout. */
#pragma once

#include "base/arena.h"
#include "format/csv/layout.h"

typedef struct {
    span text; /* empty for NULL */
    bool enclosed;
} field_value;

/* How far a record has been read. */
typedef struct {
    const record_layout *layout;
    span record;
    arena *arena; /* for values that the record does not hold as they are */
    size_t at;
    bool ended; /* no field follows */
} field_reader;

typedef enum {
    FIELD_READ,
    FIELD_MISSING,
    FIELD_NOT_ENCLOSED,
    FIELD_NOT_CLOSED,
    FIELD_STRAY_TEXT, /* after its closing mark */
    FIELD_SPLIT,      /* it has a width, and text after a terminator within that */
    FIELD_NO_MEMORY,
} field_outcome;

field_outcome field_read(field_reader *r, const record_field *f, field_value *out);

/* These take the values of all of the layout's fields. */

bool fields_pass(const field_reader *r, const record_test *t, const field_value *values);
/* The value of a field after its NULLIF and DEFAULTIF, or of a computed one. False when memory runs out. */
MUST_USE bool field_settle(const field_reader *r, size_t index, const field_value *values, field_value *out);
