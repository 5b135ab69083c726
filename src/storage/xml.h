/* xml.h: a small XML answer as a flat list. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    const char *name, *text; /* the text of an element with children is empty */
    unsigned depth;          /* 0 for the root */
} xml_element;

/* In the order in which they open. */
typedef struct {
    xml_element *items;
    size_t count;
} xml_document;

FALLIBLE xml_parse(span text, arena *a, xml_document *out, calve_error *err);
/* The text of the first child of that name of the element at `parent`, or NULL. */
const char *xml_child(const xml_document *d, size_t parent, const char *name);
