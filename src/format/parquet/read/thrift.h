/* thrift.h: reading Thrift's compact protocol.
 * Failure sticks: from then on numbers are 0, and structs and lists are empty, so check once at the end.
 *
 *   for (thrift_field f = thrift_struct(t, outer); thrift_next(t, &f);)
 *       if (f.id == 1) size = thrift_i32(t, f); else thrift_skip(t, f);
 */
#pragma once

#include "base/common.h"
#include "format/parquet/spec.h"

typedef struct {
    const uint8_t *at, *end;
    bool failed;
    bool ran_out; /* it failed for want of bytes */
} thrift;

/* What comes next: a struct's field, or a list's element. */
typedef struct {
    int id;
    thrift_type type;
} thrift_field;

#define THRIFT_ROOT ((thrift_field){0, THRIFT_STRUCT})

static inline thrift thrift_over(span bytes) {
    return (thrift){.at = (const uint8_t *)bytes.data, .end = (const uint8_t *)bytes.data + bytes.size};
}

void thrift_fail(thrift *t);

/* Each of these fails if the field has another type. */
thrift_field thrift_struct(thrift *t, thrift_field f);
bool thrift_next(thrift *t, thrift_field *f);
bool thrift_bool(thrift *t, thrift_field f);
int32_t thrift_i32(thrift *t, thrift_field f);
int64_t thrift_i64(thrift *t, thrift_field f);
span thrift_binary(thrift *t, thrift_field f);
/* The length of a list, which is at most the bytes left. Read each item with *element; a boolean is then a number, 1
 * for true. */
size_t thrift_list(thrift *t, thrift_field f, thrift_field *element);
/* The length of a list of structs, which is at most the bytes left. Read each with THRIFT_ROOT. */
size_t thrift_struct_list(thrift *t, thrift_field f);
void thrift_skip(thrift *t, thrift_field f);
