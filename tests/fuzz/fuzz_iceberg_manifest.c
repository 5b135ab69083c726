/* Reads the input as a manifest list, and as a manifest under each of a table's specs. */
#include "iceberg/manifest.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define COLUMN(id, type) "{\"id\":" #id ",\"name\":\"c" #id "\",\"type\":\"" type "\"}"
#define SPEC(id) "{\"spec-id\":" #id ",\"fields\":[{\"name\":\"p\",\"transform\":\"identity\",\"source-id\":" #id "}]}"

/* clang-format off */
static const char table[] =
    "{\"format-version\":2,\"table-uuid\":\"u\",\"location\":\"/t\",\"schemas\":[{\"fields\":["
    COLUMN(1, "long") "," COLUMN(2, "string") "," COLUMN(3, "decimal(9,2)") "," COLUMN(4, "double") ","
    COLUMN(5, "uuid") "," COLUMN(6, "timestamp") "]}],"
    "\"partition-specs\":[{\"spec-id\":0,\"fields\":[]}," SPEC(1) "," SPEC(2) "," SPEC(3) "," SPEC(4) "," SPEC(5) "]}";
/* clang-format on */

static table_metadata *m;

static calve_status keep(void *a, manifest_entry *entry, calve_error *err) {
    arena_reset(a);
    TRY(manifest_entry_stats(entry, err));
    TRY_ALLOC(data_file_keep(m, &entry->file, a, &(data_file){0}));
    return CALVE_OK;
}

static void check(calve_status status) {
    if (status != CALVE_OK && status != CALVE_EDATA) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    calve_error err;
    if (!m && metadata_parse(span_of(table), NULL, &m, &err) != CALVE_OK) abort();
    int fd = memfd_create("input", 0);
    if (write(fd, data, size) != (ssize_t)size) abort();
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);

    SCOPED(arena_free) arena a = {0};
    check(manifest_list_read(&(snapshot){.manifest_list = path}, &a, &(manifest_list){0}, &err));
    for (size_t i = 0; i <= m->nspecs; i++) {
        manifest_file row = {
            .location = path, .spec_id = (int32_t)(i % m->nspecs), .deletes = i == m->nspecs, .files = {-1, -1, -1}};
        check(manifest_walk(m, &row, &(file_visitor){.visit = keep, .context = &a}, &err));
    }
    close(fd);
    return 0;
}
