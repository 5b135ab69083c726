#include "storage/secrets.h"

#include "base/json_memory.h"
#include "storage/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

const char *secret_value(const secret *s, const char *field) {
    for (size_t i = 0; i < s->count; i++)
        if (strcmp(s->fields[i].name, field) == 0) return s->fields[i].value;
    return NULL;
}

/* The file is {kind: {name: {field: value}}}. A missing one is empty. */
static calve_status read_file(const char *folder, arena *a, json_t **out, calve_error *err) {
    SCOPED(buffer_free) buffer text = {0};
    const char *path = arena_printf(a, "%s/" SECRETS_FILE, folder);
    TRY_ALLOC(path);
    calve_status status = storage_read_all(path, &text, err);
    if (status != CALVE_ENOTFOUND) TRY(status);
    uint64_t failures = json_memory_failures();
    json_error_t problem = {0};
    *out = status == CALVE_OK ? json_loadb(text.data, text.size, 0, &problem) : json_object();
    TRY_ALLOC(json_memory_failures() == failures);
    return json_is_object(*out) ? CALVE_OK : error_set(err, CALVE_EIO, "%s is damaged at line %d", path, problem.line);
}

static calve_status write_file(const char *folder, const json_t *root, arena *a, calve_error *err) {
    size_t size = json_dumpb(root, NULL, 0, JSON_INDENT(2) | JSON_SORT_KEYS);
    char *text = arena_alloc(a, size);
    const char *path = arena_printf(a, "%s/" SECRETS_FILE, folder), *draft = arena_printf(a, "%s/.secrets.new", folder);
    TRY_ALLOC(size && text && path && draft && json_dumpb(root, text, size, JSON_INDENT(2) | JSON_SORT_KEYS) == size);
    TRY(storage_remove(draft, err));
    SCOPED(storage_close_fd) int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || !storage_write_fd(fd, 0, (span){text, size}) || fsync(fd) || rename(draft, path)) {
        calve_status status = error_from_errno(err, "writing %s", path);
        unlink(draft);
        return status;
    }
    return storage_sync(&path, 1, err);
}

static calve_status missing(const char *kind, const char *name, calve_error *err) {
    return error_set(err, CALVE_ENOTFOUND, "there is no %s %s", kind, error_quote(span_of(name)).text);
}

static calve_status apply(json_t *root, const char *kind, secret_change change, const secret *s, calve_error *err) {
    if (!json_is_object(json_object_get(root, kind))) TRY_ALLOC(json_object_set_new(root, kind, json_object()) == 0);
    json_t *all = json_object_get(root, kind);
    bool exists = json_is_object(json_object_get(all, s->name));
    if (exists && change == SECRET_CREATE)
        return error_set(err, CALVE_ECONFLICT, "the %s %s already exists", kind, error_quote(span_of(s->name)).text);
    if (!exists && (change == SECRET_UPDATE || change == SECRET_REMOVE)) return missing(kind, s->name, err);
    if (change == SECRET_REMOVE) return json_object_del(all, s->name), CALVE_OK;
    uint64_t failures = json_memory_failures();
    bool stored = change == SECRET_UPDATE || json_object_set_new(all, s->name, json_object()) == 0;
    json_t *fields = json_object_get(all, s->name);
    for (const secret_field *f = s->fields; stored && f < s->fields + s->count; f++) {
        json_object_del(fields, f->name);
        stored = !f->value || json_object_set_new(fields, f->name, json_string(f->value)) == 0;
    }
    TRY_ALLOC(json_memory_failures() == failures);
    return stored ? CALVE_OK : error_set(err, CALVE_EUSAGE, "the parts of a %s must be UTF-8 text", kind);
}

calve_status secrets_change(const char *warehouse_folder, const char *kind, secret_change change, const secret *s,
                            calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const char *lock_path = arena_printf(&a, "%s/.secrets.lock", warehouse_folder);
    TRY_ALLOC(lock_path);
    TRY(storage_make_folder(warehouse_folder, err));
    SCOPED(storage_close_fd) int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    while (lock < 0 || flock(lock, LOCK_EX))
        if (lock < 0 || errno != EINTR) return error_from_errno(err, "locking %s", lock_path);
    json_auto_t *root = NULL;
    TRY(read_file(warehouse_folder, &a, &root, err));
    TRY(apply(root, kind, change, s, err));
    return write_file(warehouse_folder, root, &a, err);
}

static calve_status copy_out(const char *name, json_t *stored, arena *a, secret *out, calve_error *err) {
    secret_field *fields = ARENA_NEW(a, secret_field, json_object_size(stored));
    *out = (secret){arena_strdup(a, name), fields, 0};
    TRY_ALLOC(fields && out->name);
    const char *field;
    json_t *value;
    json_object_foreach(stored, field, value) {
        if (!json_is_string(value)) continue;
        secret_field *f = &fields[out->count++];
        TRY_ALLOC((f->name = arena_strdup(a, field)) && (f->value = arena_strdup(a, json_string_value(value))));
    }
    return CALVE_OK;
}

calve_status secrets_get(const char *warehouse_folder, const char *kind, const char *name, arena *a, secret *out,
                         calve_error *err) {
    json_auto_t *root = NULL;
    TRY(read_file(warehouse_folder, a, &root, err));
    json_t *stored = json_object_get(json_object_get(root, kind), name);
    return stored ? copy_out(name, stored, a, out, err) : missing(kind, name, err);
}

calve_status secrets_list(const char *warehouse_folder, const char *kind, arena *a, secret **out, size_t *count,
                          calve_error *err) {
    json_auto_t *root = NULL;
    TRY(read_file(warehouse_folder, a, &root, err));
    json_t *all = json_object_get(root, kind), *stored;
    const char *name;
    *count = 0;
    TRY_ALLOC(*out = ARENA_NEW(a, secret, json_object_size(all)));
    json_object_foreach(all, name, stored) TRY(copy_out(name, stored, a, &(*out)[(*count)++], err));
    return CALVE_OK;
}
