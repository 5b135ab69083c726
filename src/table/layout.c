#include "table/layout.h"

#include "storage/address.h"
#include "storage/storage.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

enum {
    UUID_LENGTH = 36,
    /* Other engines expect one UUID in a metadata file's name: the start of the transaction's, the end of the table's.
     */
    TRANSACTION_PART = 24,
    NAME_PART_BYTES = 64,
};

bool layout_is_uuid(const char *text) {
    return strlen(text) == UUID_LENGTH && strspn(text, "0123456789abcdefABCDEF-") == UUID_LENGTH;
}

typedef struct {
    char text[NAME_PART_BYTES + 1];
} name_part;

static name_part plain(const char *name) {
    name_part part = {{0}};
    for (size_t i = 0; i < NAME_PART_BYTES && name[i]; i++) {
        char c = name[i];
        bool safe = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || (c == '-' && i);
        part.text[i] = safe ? c : '_';
    }
    return part;
}

bool layout_is_own_folder(const char *folder, const char *table_uuid) {
    size_t length = strlen(folder);
    return length > UUID_LENGTH && strcmp(folder + length - UUID_LENGTH, table_uuid) == 0;
}

static span without_end_slashes(const char *path) {
    span s = span_of(path);
    while (s.size && s.data[s.size - 1] == '/') s.size--;
    return s;
}

const char *layout_default_location(const char *root, qualified_name name, const char *uuid, arena *a) {
    return arena_printf(a, "%.*s/%s%s%s-%s", SPAN_ARGS(without_end_slashes(root)),
                        name.schema ? plain(schema_alone(name.schema).text).text : "", name.schema ? "/" : "",
                        plain(name.name).text, uuid);
}

#define LOCATION_ARGS(m) SPAN_ARGS(without_end_slashes((m)->location))

const char *layout_data_file(const table_metadata *m, const char *transaction_id, size_t serial, arena *a) {
    return arena_printf(a, "%.*s/" DATA_FOLDER "/%s-%s-%05zu.parquet", LOCATION_ARGS(m), m->uuid, transaction_id,
                        serial);
}

const char *layout_avro_file(const table_metadata *m, const char *transaction_id, size_t serial, arena *a) {
    return arena_printf(a, "%.*s/" METADATA_FOLDER "/%s-%s-%zu.avro", LOCATION_ARGS(m), m->uuid, transaction_id,
                        serial);
}

const char *layout_history_file(const table_metadata *m, const char *transaction_id, arena *a) {
    return arena_printf(a, "%.*s/" HISTORY_FOLDER "/%s-%s.history", LOCATION_ARGS(m), m->uuid, transaction_id);
}

const char *layout_inner_folder(const char *location, const char *inner, arena *a) {
    return arena_printf(a, "%.*s/%s", SPAN_ARGS(without_end_slashes(location)), inner);
}

#define MARKER_SUFFIX ".writer"

const char *layout_marker_file(const char *location, const char *table_uuid, const char *transaction_id, arena *a) {
    return arena_printf(a, "%.*s/" HISTORY_FOLDER "/%s-%s" MARKER_SUFFIX, SPAN_ARGS(without_end_slashes(location)),
                        table_uuid, transaction_id);
}

const char *layout_statistics_file(const table_metadata *m, const char *transaction_id, size_t serial, arena *a) {
    return arena_printf(a, "%.*s/" HISTORY_FOLDER "/%s-%s-%zu" STATISTICS_SUFFIX, LOCATION_ARGS(m), m->uuid,
                        transaction_id, serial);
}

const char *layout_metadata_file(const table_metadata *m, const char *transaction_id, arena *a) {
    const char *slash = m->file ? strrchr(m->file, '/') : NULL;
    unsigned long version = slash ? (strtoul(slash + 1, NULL, 10) + 1) % INT_MAX : 0;
    return arena_printf(a, "%.*s/" METADATA_FOLDER "/%05lu-%.*s%s.metadata.json", LOCATION_ARGS(m), version,
                        TRANSACTION_PART, transaction_id, m->uuid + TRANSACTION_PART);
}

uuid_text layout_attempt_id(const char *transaction_id) {
    uuid_text id = random_uuid();
    memcpy(id.text, transaction_id, TRANSACTION_PART);
    return id;
}

uuid_text layout_fence_id(const char *transaction_id, const char *table_uuid) {
    enum { VERSION_DIGIT = 14 };
    uuid_text id = layout_attempt_id(transaction_id);
    memcpy(id.text, table_uuid, VERSION_DIGIT);
    id.text[VERSION_DIGIT] = 'f'; /* which no other UUID has there */
    return id;
}

const char *layout_fence_file(const table_metadata *m, const char *fence_id, arena *a) {
    const uuid_text ending = random_uuid();
    return layout_metadata_file(&(table_metadata){.file = m->file, .location = m->location, .uuid = ending.text},
                                fence_id, a);
}

/* What follows <table>-<transaction> in a name, or NULL. */
static const char *split_name(const char *name, uuid_text *table_uuid, uuid_text *transaction_id) {
    enum { STEM_LENGTH = 2 * UUID_LENGTH + 1 };
    if (strlen(name) < STEM_LENGTH) return NULL;
    *(char *)mempcpy(table_uuid->text, name, UUID_LENGTH) = '\0';
    *(char *)mempcpy(transaction_id->text, name + UUID_LENGTH + 1, UUID_LENGTH) = '\0';
    return layout_is_uuid(table_uuid->text) && layout_is_uuid(transaction_id->text) ? name + STEM_LENGTH : NULL;
}

static bool is_side_file(const char *name, const char *table_uuid, const char *suffix, uuid_text *transaction_id) {
    uuid_text owner;
    const char *rest = split_name(name, &owner, transaction_id);
    return rest && strcmp(owner.text, table_uuid) == 0 && strcmp(rest, suffix) == 0;
}

bool layout_is_history_file(const table_metadata *m, const char *name, uuid_text *transaction_id) {
    return is_side_file(name, m->uuid, ".history", transaction_id);
}

bool layout_is_marker(const char *name, const char *table_uuid, uuid_text *transaction_id) {
    return is_side_file(name, table_uuid, MARKER_SUFFIX, transaction_id);
}

bool layout_is_name_of_other_table(const char *name, const char *table_uuid) {
    uuid_text owner, transaction_id;
    return split_name(name, &owner, &transaction_id) && strcmp(owner.text, table_uuid) != 0;
}

bool layout_name_carries(const char *name, const char *uuid) {
    return layout_is_uuid(uuid) && memmem(name, strlen(name), uuid, TRANSACTION_PART);
}

bool layout_name_is_for(const char *name, const char *table_uuid) {
    return layout_is_uuid(table_uuid) && strstr(name, table_uuid + TRANSACTION_PART);
}

bool layout_is_name_of_table(const char *name, const char *table_uuid) {
    static const char *const endings[] = {".parquet", ".avro", ".history", STATISTICS_SUFFIX, ".puffin", MARKER_SUFFIX};
    const char *first_dot = strchr(name, '.'), *last_dot = strrchr(name, '.');
    if (!first_dot || first_dot - name < UUID_LENGTH || !layout_is_uuid(table_uuid)) return false;
    if (strcmp(first_dot, ".metadata.json") == 0) {
        enum { TABLE_PART = UUID_LENGTH - TRANSACTION_PART };
        return strncmp(first_dot - TABLE_PART, table_uuid + TRANSACTION_PART, TABLE_PART) == 0;
    }
    if (strncmp(name, table_uuid, UUID_LENGTH) != 0 || name[UUID_LENGTH] != '-') return false;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (strcmp(last_dot, endings[i]) == 0) return true;
    return layout_is_uuid(last_dot + 1); /* the draft of a sidecar */
}

span layout_transaction_mark(const char *transaction_id) { return (span){transaction_id, TRANSACTION_PART}; }

calve_status layout_bucket_location(const char *url, arena *a, const char **out, calve_error *err) {
    address at;
    TRY(address_parse(url, a, &at, err));
    if (at.kind == ADDRESS_WEB || at.secret)
        return error_set(err, CALVE_EUSAGE,
                         "a table's location is a local folder, s3://BUCKET/PREFIX or an OCI URI. It is written into "
                         "the table's metadata, so it cannot be a plain, signed or pre-authenticated URL");
    TRY_ALLOC(*out = arena_copy(a, without_end_slashes(strncmp(url, "s3", 2) == 0 ? url : at.location)));
    return CALVE_OK;
}

calve_status layout_table_location(const char *given, arena *a, const char **out, calve_error *err) {
    const char *path = storage_path(given);
    if (!path) return layout_bucket_location(given, a, out, err);
    if (!*path) return error_set(err, CALVE_EUSAGE, "a table's location is empty");
    TRY(layout_resolve(path, a, &path, &(int){0}, err));
    TRY_ALLOC(*out = arena_printf(a, "file://%s", path));
    return CALVE_OK;
}

bool layout_is_file_of(const table_metadata *m, const char *location) {
    return layout_relative(m->location, location) && layout_is_uuid(m->uuid) &&
           strstr(strrchr(location, '/'), m->uuid + TRANSACTION_PART);
}

const char *layout_within(const char *folder, const char *path) {
    span start = without_end_slashes(folder);
    if (strncmp(path, start.data, start.size) != 0) return NULL;
    const char *rest = path + start.size;
    return *rest && *rest != '/' ? NULL : rest + strspn(rest, "/");
}

bool layout_is_table_file(const char *relative) {
    static const char *const folders[] = TABLE_FOLDERS;
    if (strchr(relative, '\n') || strstr(relative, "/../")) return false;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *rest = layout_within(folders[i], relative);
        if (rest && *rest) return true;
    }
    return false;
}

const char *layout_relative(const char *table_location, const char *location) {
    const char *rest = layout_within(storage_spelling(table_location), storage_spelling(location));
    return rest && layout_is_table_file(rest) ? rest : NULL;
}

calve_status layout_resolve(const char *path, arena *a, const char **out, int *missing, calve_error *err) {
    char resolved[PATH_MAX];
    *missing = 0;
    if (realpath(path, resolved)) {
        TRY_ALLOC(*out = arena_strdup(a, resolved));
        return CALVE_OK;
    }
    if (errno != ENOENT || strcmp(path, ".") == 0) return error_from_errno(err, "%s", path);
    span whole = without_end_slashes(path);
    const char *slash = memrchr(whole.data, '/', whole.size), *start = slash ? slash + 1 : path;
    span last = {start, whole.size - (size_t)(start - path)};
    if (span_equal(last, span_of(".."))) return error_set(err, CALVE_ENOTFOUND, "%s: no such folder", path);
    const char *parent = slash ? arena_copy(a, (span){path, (size_t)(start - path)}) : ".";
    TRY_ALLOC(parent);
    TRY(layout_resolve(parent, a, out, missing, err));
    if (span_equal(last, span_of("."))) return CALVE_OK;
    ++*missing;
    TRY_ALLOC(*out = arena_printf(a, "%.*s/%.*s", SPAN_ARGS(without_end_slashes(*out)), SPAN_ARGS(last)));
    return CALVE_OK;
}
