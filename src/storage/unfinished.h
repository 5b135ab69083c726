/* unfinished.h: whether a file may still be on its way. An object in a store appears whole, so only its name counts. */
#pragma once

#include "storage/sources.h"

typedef enum {
    FILE_FINISHED,
    FILE_GROWING,     /* it has changed within the quiet time, or some process has it open for writing */
    FILE_PROVISIONAL, /* it is empty, or has a name that tools give until they rename it, and may stay so */
} file_state;

file_state source_state(const source_file *f, uint64_t quiet_ms);
