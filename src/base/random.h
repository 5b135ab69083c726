/* random.h: identifiers from the system's entropy. */
#pragma once

#include "base/common.h"

typedef struct {
    char text[37];
} uuid_text;

void random_bytes(void *out, size_t size);
uuid_text random_uuid(void); /* version 4, lower case */
uuid_text uuid_format(const uint8_t bytes[16]);
