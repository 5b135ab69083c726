/* Each line is a file's path. A guessed type must take every value that is UTF-8, unless the order of dates is at
 * fault. */
#include "column/moment.h"
#include "column/utf8.h"
#include "format/folders.h"

#include <stdlib.h>

static void check_values(const folder_values *f, arena *a) {
    static const datatype others[] = {{.kind = TYPE_DATE}, {.kind = TYPE_TIMESTAMPTZ}, {.kind = TYPE_INT}};
    for (size_t i = 0; i < f->count; i++) {
        const field *key = &f->set->keys.fields[f->parts[i].key];
        calve_error err;
        value v;
        if (!folder_gives(f, key->name)) abort();
        bool is_text = !f->parts[i].text || utf8_valid(span_of(f->parts[i].text));
        if (folder_value(f, key, a, &v, &err) != CALVE_OK && is_text && !type_has_date(&key->type)) abort();
        for (size_t k = 0; k < COUNT_OF(others); k++)
            if (folder_value(f, &(field){key->name, .type = others[k]}, a, &v, &err) == CALVE_ENOMEM) abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SCOPED(arena_free) arena a = {0};
    const schema declared = {(field[]){{"a", .type.kind = TYPE_DATE}, {"b", .type.kind = TYPE_STRING}}, 2};
    folder_set folders = {&a, .declared = size % 4 ? NULL : &declared};
    calve_error err;
    for (char *rest = arena_copy(&a, (span){(const char *)data, size}); rest;)
        if (folders_add(&folders, strsep(&rest, "\n"), &(const folder_values *){0}, &err) != CALVE_OK) return 0;
    if (folders_settle(&folders, size % 3 ? NULL : "DDMMYY", &err) != CALVE_OK) abort();
    for (size_t i = 0; i < folders.count; i++) check_values(folders.folders[i], &a);
    return 0;
}
