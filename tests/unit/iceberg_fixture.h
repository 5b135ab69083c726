/* iceberg_fixture.h: a table in a temporary folder, with no catalog and no data files. */
#pragma once

#include "column/declare.h"
#include "iceberg/snapshot.h"
#include "storage/storage.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static calve_error err;
#define OK(call)                                                                                                       \
    do {                                                                                                               \
        if ((call) != CALVE_OK) fail_msg("%s", err.text);                                                              \
    } while (0)
#define REFUSED(call, status, words)                                                                                   \
    do {                                                                                                               \
        assert_int_equal(call, status);                                                                                \
        if (!strstr(err.text, words)) fail_msg("%s", err.text);                                                        \
    } while (0)

typedef struct {
    char folder[64];
    arena arena;
    unsigned files;
    table_metadata *m;
} fixture;

static inline int fixture_setup(void **state) {
    fixture *fx = *state = calloc(1, sizeof *fx);
    strcpy(fx->folder, P_tmpdir "/calve-iceberg-XXXXXX");
    return !mkdtemp(fx->folder);
}

static inline int fixture_remove(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static inline int fixture_teardown(void **state) {
    fixture *fx = *state;
    int failed = nftw(fx->folder, fixture_remove, 8, FTW_DEPTH | FTW_PHYS);
    metadata_free(fx->m);
    arena_free(&fx->arena);
    free(fx);
    return failed;
}

#define TABLE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, fixture_teardown)

static inline const char *fixture_path(fixture *fx, const char *suffix) {
    return arena_printf(&fx->arena, "%s/%u%s", fx->folder, fx->files++, suffix);
}

static inline calve_status fixture_next(void *fx, const char **location, calve_error *unused) {
    (void)unused;
    *location = fixture_path(fx, ".avro");
    return CALVE_OK;
}

static inline location_source fixture_locations(fixture *fx) { return (location_source){fixture_next, fx}; }

static inline void fixture_create(fixture *fx, const char *columns, const char *partitioning) {
    schema s;
    partition_spec spec = {0};
    int32_t last_id = 0;
    OK(schema_parse(columns, &fx->arena, &s, &err));
    schema_assign_ids(&s, &last_id);
    if (partitioning) OK(partition_spec_parse(partitioning, &s, &fx->arena, &spec, &err));
    table_definition d = {
        .uuid = "9c12d441-03fe-4693-9a96-a0705ddf69c1", .location = fx->folder, .schema = &s, .spec = &spec};
    OK(metadata_new(&d, &fx->m, &err));
}

/* Writes the metadata, and goes on with what is read back. */
static inline void fixture_reload(fixture *fx) {
    const char *path = fixture_path(fx, ".metadata.json");
    OK(metadata_write(fx->m, path, &err));
    metadata_free(fx->m);
    OK(metadata_read(path, &fx->m, &err));
}

/* The text of the metadata. */
static inline const char *fixture_text(fixture *fx) {
    SCOPED(buffer_free) buffer text = {0};
    fixture_reload(fx);
    OK(storage_read_all(fx->m->file, &text, &err));
    return arena_copy(&fx->arena, buffer_span(&text));
}

/* Stands in for another engine: replaces the first `from` in the text of the metadata. */
static inline void fixture_tamper(fixture *fx, const char *from, const char *to) {
    const char *text = fixture_text(fx), *at = strstr(text, from);
    assert_non_null(at);
    text = arena_printf(&fx->arena, "%.*s%s%s", (int)(at - text), text, to, at + strlen(from));
    metadata_free(fx->m);
    OK(metadata_parse(span_of(text), NULL, &fx->m, &err));
}

static inline calve_status fixture_commit(fixture *fx, snapshot_change change) {
    change.snapshot_id = snapshot_new_id();
    change.operation = change.nremoved || change.remove_all ? "overwrite" : "append";
    snapshot_draft draft;
    TRY(snapshot_stage(fx->m, &change, fixture_locations(fx), &fx->arena, &draft, &err));
    return snapshot_apply(fx->m, &draft, fixture_locations(fx), &err);
}

static inline void fixture_append(fixture *fx, data_file f) {
    OK(fixture_commit(fx, (snapshot_change){.added = &f, .nadded = 1}));
}

static inline uint32_t fixture_random(uint64_t *seed, uint32_t below) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*seed >> 33) % below;
}
