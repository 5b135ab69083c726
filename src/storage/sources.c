#include "storage/sources.h"

#include "storage/object_sources.h"

#include "base/threads.h"
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MOST_DEPTH = 64, ENTRIES_AT_ONCE = 8192, ENTRIES_PER_THREAD = 256, MOST_THREADS = 16 };

typedef struct {
    arena *arena;
    const char *except;
    source_list *found;
    bool may_be_empty;
    folder_sieve *sieve;
} search;

/* A path both as it was reached and with its links resolved. */
typedef struct {
    const char *name, *real;
    struct stat about;
    int failure; /* the errno of looking at it, or 0 */
    unsigned depth;
} place;

static const char *join(arena *a, const char *folder, const char *name) {
    size_t size = strlen(folder);
    char *path = arena_alloc(a, size + strlen(name) + 2);
    if (path) strcpy(stpcpy(stpcpy(path, folder), size && folder[size - 1] != '/' ? "/" : ""), name);
    return path;
}

static calve_status resolve(search *s, place *p, calve_error *err) {
    const char *path = *p->name ? p->name : ".";
    char real[PATH_MAX];
    bool link = S_ISLNK(p->about.st_mode);
    if (stat(path, &p->about)) return error_from_errno(err, link ? "following the link %s" : "%s", path);
    bool stored = S_ISREG(p->about.st_mode) || S_ISDIR(p->about.st_mode);
    if (stored && !realpath(path, real)) return error_from_errno(err, "%s", path);
    TRY_ALLOC(p->real = stored ? arena_strdup(s->arena, real) : path);
    return CALVE_OK;
}

static calve_status name_entry(search *s, const place *folder, const char *name, place *p, calve_error *err) {
    *p = (place){.name = join(s->arena, folder->name, name),
                 .real = join(s->arena, folder->real, name),
                 .depth = folder->depth + 1};
    TRY_ALLOC(p->name && p->real);
    if (p->depth <= MOST_DEPTH) return CALVE_OK;
    return error_set(err, CALVE_EUSAGE, "%s is more than %d folders deep; is there a loop of links?", p->name,
                     MOST_DEPTH);
}

static calve_status look_at(void *places, unsigned worker, size_t index, calve_error *err) {
    (void)worker, (void)err;
    place *p = (place *)places + index;
    p->failure = lstat(p->real, &p->about) ? errno : 0;
    return CALVE_OK;
}

/* One that has been looked at. Only a link needs resolving again. */
static calve_status enter(search *s, const char *name, place *p, calve_error *err) {
    if (p->failure) return errno = p->failure, error_from_errno(err, "%s", p->name);
    return S_ISLNK(p->about.st_mode) || *name == '.' ? resolve(s, p, err) : CALVE_OK;
}

static calve_status add_file(search *s, const place *p, calve_error *err) {
    source_file *f = ARENA_PUSH(s->arena, s->found->files, s->found->count);
    TRY_ALLOC(f);
    *f = (source_file){p->name, storage_info(p->real, &p->about), !S_ISREG(p->about.st_mode)};
    return CALVE_OK;
}

bool sources_name_matches(const char *part, const char *name) {
    bool hidden = (*name == '.' && *part != '.') || (*name == '_' && strcmp(part, "*") == 0);
    return !hidden && (strcmp(part, name) == 0 || fnmatch(part, name, 0) == 0);
}

static calve_status match(search *s, const place *p, const char *pattern, calve_error *err);

/* Looking at thousands of files one by one would take as long as many cores take to load them. */
static calve_status match_names(search *s, const place *folder, const char *const *names, size_t count,
                                const char *rest, calve_error *err) {
    SCOPED(arena_free) arena scratch = {0};
    place *places = ARENA_NEW(&scratch, place, count);
    TRY_ALLOC(places);
    for (size_t i = 0; i < count; i++) TRY(name_entry(s, folder, names[i], &places[i], err));
    TRY(threads_for((unsigned)MIN(count / ENTRIES_PER_THREAD, MOST_THREADS), count, look_at, places, err));
    for (place *p = places; p < places + count; p++) {
        calve_status status = enter(s, names[p - places], p, err);
        if (status == CALVE_ENOTFOUND && !S_ISLNK(p->about.st_mode)) continue; /* gone since the listing */
        TRY(status);
        bool stored = S_ISREG(p->about.st_mode) || S_ISDIR(p->about.st_mode);
        if (stored && !(s->except && strcmp(p->real, s->except) == 0)) TRY(match(s, p, rest, err));
    }
    return CALVE_OK;
}

/* Matches `rest` below each entry of the folder that `part` matches. */
static calve_status match_entries(search *s, const place *folder, const char *part, const char *rest,
                                  calve_error *err) {
    text_list all;
    TRY(storage_list(folder->real, s->arena, &all, err));
    text_list names = {all.items, 0};
    for (size_t i = 0; i < all.count; i++)
        if (sources_name_matches(part, all.items[i])) names.items[names.count++] = all.items[i];
    text_list_sort(names);
    for (size_t i = 0; i < names.count; i += ENTRIES_AT_ONCE)
        TRY(match_names(s, folder, names.items + i, MIN(names.count - i, ENTRIES_AT_ONCE), rest, err));
    return CALVE_OK;
}

static calve_status match(search *s, const place *p, const char *pattern, calve_error *err) {
    pattern += strspn(pattern, "/");
    if (!S_ISDIR(p->about.st_mode)) return *pattern ? CALVE_OK : add_file(s, p, err);
    if (!*pattern) return match_entries(s, p, "*", "", err);
    size_t size = strcspn(pattern, "/");
    const char *part = arena_copy(s->arena, (span){pattern, size}), *rest = pattern + size;
    TRY_ALLOC(part);
    if (strcmp(part, "**") == 0) {
        TRY(match(s, p, rest, err));
        return *rest ? match_entries(s, p, "*", pattern, err) : CALVE_OK;
    }
    if (strpbrk(part, "*?[")) return match_entries(s, p, part, rest, err);
    place next;
    TRY(name_entry(s, p, part, &next, err));
    TRY(look_at(&next, 0, 0, err));
    calve_status status = enter(s, part, &next, err);
    return status == CALVE_ENOTFOUND ? CALVE_OK : status == CALVE_OK ? match(s, &next, rest, err) : status;
}

static calve_status expand(search *s, const char *name, calve_error *err) {
    if (strcmp(name, "-") == 0) return add_file(s, &(place){.name = "standard input", .real = "-"}, err);
    place start = {.name = storage_path(name)};
    if (!start.name) return object_sources_expand(name, s->may_be_empty, s->sieve, s->arena, s->found, err);
    if (!*name) return error_set(err, CALVE_EUSAGE, "a source's name is empty");
    const char *pattern = start.name;
    struct stat about;
    /* A file whose name looks like a wildcard is still that file. */
    if (!strpbrk(pattern, "*?[") || stat(pattern, &about) == 0) {
        TRY(resolve(s, &start, err));
        return match(s, &start, "", err);
    }
    size_t before = s->found->count;
    start.name = *pattern == '/' ? "/" : "";
    TRY(resolve(s, &start, err));
    TRY(match(s, &start, pattern, err));
    return s->found->count > before || s->may_be_empty ? CALVE_OK
                                                       : error_set(err, CALVE_ENOTFOUND, "no file matches %s", name);
}

static int by_location(const void *left, const void *right) {
    const source_file *a = *(source_file *const *)left, *b = *(source_file *const *)right;
    int order = strcmp(a->info.location, b->info.location);
    return order ? order : ORDER(a, b);
}

static calve_status drop_repeats(source_list *list, arena *a, calve_error *err) {
    source_file **sorted = ARENA_NEW(a, source_file *, list->count);
    TRY_ALLOC(sorted);
    for (size_t i = 0; i < list->count; i++) sorted[i] = &list->files[i];
    qsort((void *)sorted, list->count, sizeof(source_file *), by_location);
    for (size_t i = 1; i < list->count; i++)
        if (strcmp(sorted[i]->info.location, sorted[i - 1]->info.location) == 0) sorted[i]->name = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->files[i].name) list->files[kept++] = list->files[i];
    list->count = kept;
    return CALVE_OK;
}

calve_status sources_expand(const char *const *names, size_t count, const char *except, bool may_be_empty,
                            folder_sieve *sieve, arena *a, source_list *out, calve_error *err) {
    search s = {a, except, out, may_be_empty, sieve};
    *out = (source_list){0};
    for (size_t i = 0; i < count; i++) TRY(expand(&s, names[i], err));
    return drop_repeats(out, a, err);
}
