/* even.h: a zstd frame for values of one size, in which every match is like every other.
 * Each value repeats the same few bytes of the one before: the high bytes of a number, a length, a point's header. A
 * block whose sequences are all equal states them once (RFC 8878, 3.1.1.3.2.1, RLE_Mode), so there is nothing to
 * entropy-code, and writing it is a copy of the other bytes. A value that breaks the pattern ends its block. */
#pragma once

#include "base/error.h"
#include "format/parquet/write/page_body.h"

/* The bytes that are matched on each side of the border between two values. */
typedef struct {
    size_t before, after;
} even_window;

/* The window that a sample of the page finds best. False if there is none, or the values differ in size. */
bool even_find_window(const page_body *page, even_window *out);

/* Gives a zstd frame of these bytes that has one block and no matches. */
typedef struct {
    calve_status (*code)(void *context, span literals, span *frame, calve_error *err);
    void *context;
} literal_coder;

/* Appends the frame. The bytes that are not matched go through the coder, unless it is NULL. */
FALLIBLE even_compress(const page_body *page, even_window window, const literal_coder *coder, buffer *scratch,
                       buffer *out, calve_error *err);
