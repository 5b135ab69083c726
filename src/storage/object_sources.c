#include "storage/object_sources.h"

#include "storage/object.h"
#include "storage/objects.h"

#include <stdlib.h>

enum { MOST_NAME_BYTES = 1024, MOST_PARTS = 64 };

/* One folder to list, and the parts of the pattern that are left for it. */
typedef struct {
    const char *key; /* with its slash */
    const char *const *parts;
    size_t origin; /* the parts are for what follows this many bytes of the key; only sifting goes past that */
    bool keyed;    /* it was found under a name of the form key=value */
    bool sifts;    /* the sieve may yet rule out a folder in it, so it is listed one level at a time */
    arena memory;
    object_list found;
} visit;

typedef struct {
    arena *arena;
    object start;
    visit *now, *next; /* the folders of one depth are listed side by side */
    size_t nnow, nnext;
    source_list *found;
    folder_sieve *sieve;
    size_t skipped_before; /* by other searches */
    size_t fixed;          /* the length of the first folder's key */
} search;

static bool is_any_depth(const char *part) { return strcmp(part, "**") == 0; }

static bool part_matches(const char *part, span name) {
    char text[MOST_NAME_BYTES + 1];
    if (name.size > MOST_NAME_BYTES) return false;
    *(char *)mempcpy(text, name.data, name.size) = '\0';
    return sources_name_matches(part, text);
}

/* Whether the path is one that the parts name, or lies in a folder that they do. Bit i of `open` says that the parts
 * before i account for the path so far. */
static bool path_matches(const char *const *parts, const char *path) {
    size_t count = 0;
    while (parts[count]) count++;
    uint128 open = 1;
    for (span name;; path += name.size + 1) {
        name = (span){path, strcspn(path, "/")};
        uint128 after = 0;
        for (size_t i = 0; i <= count; i++) {
            if (!(open >> i & 1)) continue;
            bool stays = i == count || is_any_depth(parts[i]);
            if (stays && i < count) open |= (uint128)2 << i;
            if (part_matches(stays ? "*" : parts[i], name)) after |= (uint128)(stays ? 1 : 2) << i;
        }
        open = after;
        if (!path[name.size]) return open >> count & 1;
    }
}

static bool goes_deep(const visit *v) { return !*v->parts || is_any_depth(*v->parts); }

static calve_status list_one(void *context, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    const search *s = context;
    visit *v = &s->now[index];
    WITH_CREDENTIAL(s->start.named);
    const char *part = goes_deep(v) ? "" : *v->parts, *url = address_url(&s->start.address, v->key, &v->memory);
    listing_request request = {.starting = arena_copy(&v->memory, (span){part, strcspn(part, "*?[\\")}),
                               .deep = goes_deep(v) && !v->sifts,
                               .interruptible = true};
    TRY_ALLOC(url && request.starting);
    return objects_list(url, &request, &v->memory, &v->found, err);
}

static calve_status add_visit(search *s, visit planned, calve_error *err) {
    visit *v = planned.key ? ARENA_PUSH(s->arena, s->next, s->nnext) : NULL;
    TRY_ALLOC(v);
    *v = planned;
    return CALVE_OK;
}

/* Folders that are named in full need no listing. The last part may be a file's name, so it is left. */
static calve_status plan_visit(search *s, const char *key, const char *const *parts, bool keyed, calve_error *err) {
    for (; key && *parts && parts[1] && !strpbrk(*parts, "*?["); parts++)
        key = arena_printf(s->arena, "%s%s/", key, *parts);
    return add_visit(s, (visit){key, parts, key ? strlen(key) : 0, keyed, .sifts = s->sieve != NULL}, err);
}

static calve_status add_file(search *s, const file_info *info, calve_error *err) {
    source_file *f = ARENA_PUSH(s->arena, s->found->files, s->found->count);
    TRY_ALLOC(f);
    f->info = *info, f->info.credential = s->start.named;
    TRY_ALLOC(f->name = f->info.location = arena_strdup(s->arena, info->location));
    if (info->url) TRY_ALLOC(f->info.url = arena_strdup(s->arena, info->url));
    return CALVE_OK;
}

/* On a disk, wildcards stay out of the warehouse. In a bucket its tables are known by their names: a folder that ends
 * with a UUID, and two levels down a file that has the end of that UUID too. */
static bool is_in_table_folder(const char *path) {
    enum { UUID_LENGTH = 36, LAST_GROUP = 12 };
    const char *name = strrchr(path, '/'), *end = name ? memrchr(path, '/', (size_t)(name - path)) : NULL;
    return end && end - path > UUID_LENGTH && strspn(end - UUID_LENGTH, "0123456789abcdef-") == UUID_LENGTH &&
           (strncmp(end, "/data/", 6) == 0 || strncmp(end, "/metadata/", 10) == 0) &&
           memmem(name, strlen(name), end - LAST_GROUP, LAST_GROUP) &&
           (memmem(name, strlen(name), end - UUID_LENGTH, UUID_LENGTH) == name + 1 || strstr(name, ".metadata.json"));
}

static calve_status take_folder(search *s, const visit *v, const char *name, calve_error *err) {
    const char *key = arena_printf(s->arena, "%s%s/", v->key, name);
    bool keyed = strchr(name, '=') && sources_name_matches("*", name);
    if (!goes_deep(v)) return plan_visit(s, key, v->parts + 1, keyed, err);
    return add_visit(s, (visit){key, v->parts, v->origin, keyed, .sifts = keyed}, err);
}

static calve_status take_listing(search *s, visit *v, calve_error *err) {
    const char *above = v->key + v->origin;
    for (const listed_object *o = v->found.items; o < v->found.items + v->found.count; o++) {
        const char *path = *above ? arena_printf(&v->memory, "%s%s", above, o->name) : o->name;
        TRY_ALLOC(path);
        if (!(goes_deep(v) ? o->is_folder || path_matches(v->parts, path) : sources_name_matches(*v->parts, path)))
            continue;
        if (o->is_folder) {
            TRY(take_folder(s, v, o->name, err));
        } else if ((goes_deep(v) || !v->parts[1]) && !is_in_table_folder(path)) {
            TRY(add_file(s, &o->info, err));
        }
    }
    return CALVE_OK;
}

/* Takes the unwanted folders out of the next visits. */
static calve_status sift(search *s, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    text_list *skipped = &s->sieve->skipped;
    size_t most = s->nnext + skipped->count - s->skipped_before;
    text_list asked = {ARENA_NEW(&a, const char *, most), 0};
    folder_verdict *verdicts = ARENA_NEW(&a, folder_verdict, most);
    TRY_ALLOC(asked.items && verdicts);
    for (size_t i = 0; i < s->nnext; i++)
        if (s->next[i].keyed) asked.items[asked.count++] = s->next[i].key + s->fixed;
    if (!asked.count) return CALVE_OK;
    for (size_t i = s->skipped_before; i < skipped->count; i++) asked.items[asked.count++] = skipped->items[i];
    TRY(s->sieve->judge(s->sieve->context, asked, verdicts, err));
    size_t kept = 0;
    for (visit *v = s->next; v < s->next + s->nnext; v++) {
        folder_verdict verdict = v->keyed ? *verdicts++ : FOLDER_UNDECIDED;
        v->sifts &= verdict == FOLDER_UNDECIDED;
        if (verdict != FOLDER_UNWANTED) {
            s->next[kept++] = *v;
            continue;
        }
        TRY_ALLOC(text_list_add(skipped, s->arena, v->key + s->fixed));
    }
    s->nnext = kept;
    return CALVE_OK;
}

static calve_status walk(search *s, const char *pattern, calve_error *err) {
    const char **parts = ARENA_NEW(s->arena, const char *, MOST_PARTS + 1);
    char *rest = arena_strdup(s->arena, pattern);
    TRY_ALLOC(parts && rest);
    for (size_t count = 0; rest && *rest; count++) {
        if (count == MOST_PARTS)
            return error_set(err, CALVE_EUSAGE, "%s is more than %d folders deep", s->start.address.location,
                             MOST_PARTS);
        parts[count] = strsep(&rest, "/");
    }
    bool whole_folder = !strpbrk(pattern, "*?[");
    const char *slash = *pattern && pattern[strlen(pattern) - 1] != '/' ? "/" : "";
    TRY(whole_folder ? plan_visit(s, arena_printf(s->arena, "%s%s", pattern, slash), parts + MOST_PARTS, false, err)
                     : plan_visit(s, "", parts, false, err));
    s->fixed = s->next->origin;
    calve_status status = CALVE_OK;
    while (status == CALVE_OK && s->nnext) {
        s->now = s->next, s->nnow = s->nnext, s->next = NULL, s->nnext = 0;
        status = threads_for(TRANSFER_THREADS, s->nnow, list_one, s, err);
        for (visit *v = s->now; v < s->now + s->nnow; v++) {
            if (status == CALVE_OK) status = take_listing(s, v, err);
            arena_free(&v->memory);
        }
        if (status == CALVE_OK && s->sieve && s->nnext) status = sift(s, err);
    }
    return status;
}

/* As a walk of folders would meet them: a/b comes before a-b. */
static int by_path(const void *left, const void *right) {
    const char *a = ((const source_file *)left)->name, *b = ((const source_file *)right)->name;
    while (*a && *a == *b) a++, b++;
    return (*a == '/' ? 1 : (uint8_t)*a * 2) - (*b == '/' ? 1 : (uint8_t)*b * 2);
}

calve_status object_sources_expand(const char *url, bool may_be_empty, folder_sieve *sieve, arena *a,
                                   source_list *found, calve_error *err) {
    search s = {.arena = a, .found = found, .sieve = sieve, .skipped_before = sieve ? sieve->skipped.count : 0};
    TRY(object_find(url, NULL, a, &s.start, err));
    const address *at = &s.start.address;
    bool wild = strpbrk(at->key, "*?[");
    bool denied = false;
    /* One object can be read by those who may not list. A name with brackets is that object, if there is one. */
    if (at->kind == ADDRESS_WEB || (*at->key && at->key[strlen(at->key) - 1] != '/' && !strpbrk(at->key, "*?"))) {
        file_info info;
        calve_status status = object_stat(&s.start, &info, &denied, err);
        if (status == CALVE_OK) return add_file(&s, &info, err);
        if (at->kind == ADDRESS_WEB && strchr(at->location, '*'))
            return error_wrap(err, "a plain URL cannot be listed, so it takes no wildcard");
        if (at->kind == ADDRESS_WEB || (status != CALVE_ENOTFOUND && !denied)) return status;
    }
    size_t before = found->count;
    /* Those who may read only "in/" are denied "in". The first refusal stands unless it is such a folder. */
    calve_status status = walk(&s, at->key, denied ? &(calve_error){0} : err);
    if (denied && (status != CALVE_OK || found->count == before)) return err->code;
    TRY(status);
    if (found->count == before && (may_be_empty || (sieve && sieve->skipped.count > s.skipped_before))) return CALVE_OK;
    if (found->count == before)
        return error_set(err, CALVE_ENOTFOUND, wild ? "no object matches %s" : "there is no object at or below %s",
                         at->location);
    qsort(found->files + before, found->count - before, sizeof *found->files, by_path);
    return CALVE_OK;
}
