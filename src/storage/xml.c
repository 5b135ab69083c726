#include "storage/xml.h"

#include "base/buffer.h"

#include <expat.h>

typedef struct {
    arena *arena;
    xml_document *document;
    buffer text;
    unsigned depth;
    bool in_leaf, failed;
} parser;

static void on_start(void *context, const char *name, const char **attributes) {
    (void)attributes;
    parser *p = context;
    xml_element *e = p->failed ? NULL : ARENA_PUSH(p->arena, p->document->items, p->document->count);
    if (e) *e = (xml_element){arena_strdup(p->arena, name), "", p->depth++};
    p->failed = !e || !e->name;
    p->in_leaf = true;
    buffer_clear(&p->text);
}

static void on_text(void *context, const char *text, int size) {
    buffer_append(&((parser *)context)->text, text, (size_t)size);
}

static void on_end(void *context, const char *name) {
    (void)name;
    parser *p = context;
    if (p->in_leaf && !p->failed)
        p->failed = p->text.failed ||
                    !(p->document->items[p->document->count - 1].text = arena_copy(p->arena, buffer_span(&p->text)));
    p->in_leaf = false;
    p->depth--;
}

calve_status xml_parse(span text, arena *a, xml_document *out, calve_error *err) {
    /* S3 sends spaces to keep a slow answer alive. */
    while (text.size && strchr(" \t\r\n", *text.data)) text.data++, text.size--;
    *out = (xml_document){0};
    parser p = {.arena = a, .document = out};
    XML_Parser expat = XML_ParserCreate(NULL);
    TRY_ALLOC(expat);
    XML_SetUserData(expat, &p);
    XML_SetElementHandler(expat, on_start, on_end);
    XML_SetCharacterDataHandler(expat, on_text);
    bool parsed = XML_Parse(expat, text.data, (int)text.size, true) == XML_STATUS_OK;
    p.failed |= XML_GetErrorCode(expat) == XML_ERROR_NO_MEMORY;
    XML_ParserFree(expat);
    buffer_free(&p.text);
    if (p.failed || !parsed) *out = (xml_document){0};
    TRY_ALLOC(!p.failed);
    return parsed ? CALVE_OK : error_set(err, CALVE_EIO, "the server's answer is not XML");
}

const char *xml_child(const xml_document *d, size_t parent, const char *name) {
    for (size_t i = parent + 1; i < d->count && d->items[i].depth > d->items[parent].depth; i++)
        if (d->items[i].depth == d->items[parent].depth + 1 && strcmp(d->items[i].name, name) == 0)
            return d->items[i].text;
    return NULL;
}
