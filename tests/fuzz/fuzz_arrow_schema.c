/* Arrow's format strings. Each line of the input is a field: a digit that says what lies below it, and its format. */
#include "format/arrow/export.h"
#include "format/arrow/layout.h"

#include <stdlib.h>

enum { MOST_CHILDREN = 3, MOST_FIELDS = 200 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct ArrowSchema *read_field(char **text, size_t *fields, arena *a) {
    const char *line = ++*fields < MOST_FIELDS ? strsep(text, "\n") : NULL;
    if (!line || !*line) line = "0i";
    struct ArrowSchema *s = ARENA_NEW(a, struct ArrowSchema, 1);
    struct ArrowSchema **children = ARENA_NEW(a, struct ArrowSchema *, MOST_CHILDREN);
    if (!s || !children) abort();
    *s = (struct ArrowSchema){line + 1, .n_children = *line & MOST_CHILDREN, .children = children};
    for (int64_t i = 0; i < s->n_children; i++) children[i] = read_field(text, fields, a);
    if (*line & 4) s->dictionary = read_field(text, fields, a);
    return s;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SCOPED(arena_free) arena a = {0};
    char *text = arena_copy(&a, (span){(const char *)data, size});
    arrow_layout first, second;
    struct ArrowSchema exported;
    bool bare;
    calve_error err;
    if (arrow_layout_read(read_field(&text, &(size_t){0}, &a), &a, &first, &bare, &err) != CALVE_OK) return 0;
    /* Whatever was accepted can be written, and read again. */
    if (!arrow_export_schema(&first.type->children, &exported)) abort();
    bool refused = arrow_layout_read(&exported, &a, &second, &bare, &err) != CALVE_OK;
    if (refused || second.type->children.count != first.type->children.count) abort();
    exported.release(&exported);
    return 0;
}
