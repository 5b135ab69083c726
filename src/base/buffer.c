#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

char *buffer_grow(buffer *b, size_t more) {
    size_t capacity = MAX(b->size + more + 1, MAX(b->capacity + b->capacity / 2, 64));
    char *data = b->failed || more > SIZE_MAX / 4 ? NULL : realloc(b->data, capacity + PADDING);
    if (!data) {
        b->failed = true;
        b->capacity = b->size; /* so that even a small append comes here */
        return NULL;
    }
    b->data = data;
    b->capacity = capacity;
    return data + b->size;
}

void buffer_printf(buffer *b, const char *format, ...) {
    for (size_t wanted = 32;;) {
        char *to = buffer_room(b, wanted);
        if (!to) return;
        size_t room = b->capacity - b->size;
        va_list args;
        va_start(args, format);
        wanted = (size_t)vsnprintf(to, room, format, args);
        va_end(args);
        if (wanted < room) {
            b->size += wanted;
            return;
        }
    }
}

const char *buffer_string(buffer *b) {
    char *end = buffer_room(b, 0);
    if (!end || b->failed) return NULL;
    *end = '\0';
    return b->data;
}

void buffer_free(buffer *b) {
    free(b->data);
    *b = (buffer){0};
}
