#include "format/folders.h"

#include "column/alike.h"
#include "column/cast.h"
#include "column/guess.h"
#include "column/terms.h"
#include "column/utf8.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define HIVE_NULL "__HIVE_DEFAULT_PARTITION__"
#define PLAIN_NULL "NULL" /* as some writers spell it; text in a column of text */

enum { MOST_KEYS = 256, MOST_DATE_CHARS = 48 };

/* Hive writes %2F for a slash, and so on. */
static const char *decode(span text, arena *a) {
    char *out = arena_copy(a, text), *to = out;
    for (const char *at = out; out && *at; at++) {
        bool escape = *at == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2]);
        long byte = escape ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : 0;
        *to++ = (char)(byte ? byte : *at);
        at += byte ? 2 : 0;
    }
    if (out) *to = 0;
    return out;
}

static calve_status add_part(folder_set *s, folder_values *f, const char *name, span written, calve_error *err) {
    int key = schema_find(&s->keys, name);
    if (key < 0 && s->keys.count == MOST_KEYS)
        return error_set(err, CALVE_EDATA, "%s: the folders' names have more than %d different keys", f->path,
                         MOST_KEYS);
    if (key < 0) {
        field *added = ARENA_PUSH(s->arena, s->keys.fields, s->keys.count);
        TRY_ALLOC(added && (added->name = name_stored(span_of(name), true, s->arena)));
        key = (int)s->keys.count - 1;
    }
    size_t at = 0;
    while (at < f->count && f->parts[at].key != (size_t)key) at++;
    folder_part *part = at < f->count ? &f->parts[at] : ARENA_PUSH(s->arena, f->parts, f->count);
    TRY_ALLOC(part);
    *part = (folder_part){(size_t)key, decode(written, s->arena)};
    TRY_ALLOC(part->text);
    if (!*part->text || strcmp(part->text, HIVE_NULL) == 0) part->text = NULL;
    return CALVE_OK;
}

/* The innermost folder wins where a key repeats. */
static calve_status add_named_parts(folder_set *s, folder_values *f, calve_error *err) {
    for (const char *at = f->path, *end; *at; at = end + (*end != 0)) {
        end = strchrnul(at, '/');
        const char *equals = memchr(at, '=', (size_t)(end - at));
        if (!equals || equals == at || memrchr(at, '=', (size_t)(end - at)) != equals) continue;
        const char *name = decode((span){at, (size_t)(equals - at)}, s->arena);
        TRY_ALLOC(name);
        if (utf8_valid(span_of(name)) && (!s->declared || schema_find(s->declared, name) >= 0))
            TRY(add_part(s, f, name, (span){equals + 1, (size_t)(end - equals - 1)}, err));
    }
    return CALVE_OK;
}

static calve_status add_declared_parts(folder_set *s, folder_values *f, calve_error *err) {
    if (f->number == 0) s->bare = f->count == 0;
    if (s->bare && f->count)
        return error_set(err, CALVE_EDATA, "%s has files, but no folder in its path gives the partition column %s",
                         s->folders[0]->path, s->declared->fields->name);
    const char *end = f->path + strlen(f->path);
    for (size_t i = s->declared->count; i--;) {
        const char *name = s->declared->fields[i].name, *slash = memrchr(f->path, '/', (size_t)(end - f->path));
        span last = slash ? (span){slash + 1, (size_t)(end - slash - 1)} : (span){0};
        if (s->bare && !s->declared->fields[i].type.untyped && last.size && !memchr(last.data, '=', last.size)) {
            TRY(add_part(s, f, name, last, err));
            end = slash;
        }
        if (!folder_gives(f, name))
            return error_set(err, CALVE_EDATA, "%s has files, but no folder in its path gives the partition column %s",
                             f->path, name);
    }
    return CALVE_OK;
}

static calve_status add_folder(folder_set *s, span path, calve_error *err) {
    folder_values *f = ARENA_NEW(s->arena, folder_values, 1), **slot = ARENA_PUSH(s->arena, s->folders, s->count);
    TRY_ALLOC(f && slot);
    *f = (folder_values){.set = s, .number = s->count - 1, .path = arena_copy(s->arena, path)};
    *slot = f;
    TRY_ALLOC(f->path);
    return add_named_parts(s, f, err);
}

calve_status folders_add_unlisted(folder_set *s, const char *name, calve_error *err) {
    return add_folder(s, span_of(name), err);
}

calve_status folders_add(folder_set *s, const char *file_name, const folder_values **out, calve_error *err) {
    size_t size = strncmp(file_name, "http", 4) == 0 ? strcspn(file_name, "?") : strlen(file_name);
    const char *slash = memrchr(file_name, '/', size);
    span path = {file_name, slash ? (size_t)(slash - file_name) : 0};
    *out = NULL;
    if (!s->declared && !memchr(path.data, '=', path.size)) return CALVE_OK;
    if (s->count && span_equal(span_of(s->folders[s->count - 1]->path), path))
        return *out = s->folders[s->count - 1], CALVE_OK;
    TRY(add_folder(s, path, err));
    folder_values *f = s->folders[s->count - 1];
    *out = f;
    return s->declared ? add_declared_parts(s, f, err) : CALVE_OK;
}

typedef struct {
    char text[MOST_DATE_CHARS + PADDING];
} date_text;

static bool is_year(const char *digits) { return strncmp(digits, "19", 2) == 0 || strncmp(digits, "20", 2) == 0; }

/* A name cannot hold a slash, so folders have spellings of their own: 31_01_2024, 20240131 and 31JAN2024. Eight
 * digits that end in a year cannot also start with one, since no month is 19 or 20. */
static span as_date(const char *text, date_text *out) {
    size_t size = strlen(text), digits = strspn(text, "0123456789");
    *out = (date_text){0};
    if (size >= MOST_DATE_CHARS) return span_of(text);
    if (size == 8 && digits == 8 && is_year(text + 4)) {
        snprintf(out->text, sizeof out->text, "%.2s-%.2s-%s", text, text + 2, text + 4);
    } else if (size == 8 && digits == 8 && is_year(text)) {
        snprintf(out->text, sizeof out->text, "%.4s-%.2s-%s", text, text + 4, text + 6);
    } else if (size == digits + 7 && digits && digits <= 2 && isalpha((uint8_t)text[digits])) {
        snprintf(out->text, sizeof out->text, "%.*s-%.3s-%s", (int)digits, text, text + digits, text + digits + 3);
    } else {
        for (size_t i = 0; i < size; i++) out->text[i] = (char)(text[i] == '_' ? '-' : text[i]);
    }
    return span_of(out->text);
}

static bool sounds_like_date(const char *name) {
    const char *last_word = strrchr(name, '_') ? strrchr(name, '_') + 1 : name;
    return strcasestr(name, "date") || !strcasecmp(last_word, "dt") || !strcasecmp(last_word, "ds") ||
           !strcasecmp(last_word, "day");
}

typedef struct {
    uint64_t clues[CLUE_KINDS];
    type_guess plain, dated;
} evidence;

static calve_status weigh(const char *text, const text_spelling *given, arena *scratch, evidence *e, calve_error *err) {
    char *padded = arena_padded(scratch, strlen(text) + 1, 1);
    TRY_ALLOC(padded);
    strcpy(padded, text);
    date_text room;
    span date = as_date(padded, &room);
    spelling_clue clue = spelling_date_clue(date);
    text_spelling any_order = {.loose = true, .order = clue == CLUE_MONTH_FIRST ? ORDER_MONTH_FIRST : ORDER_DAY_FIRST};
    e->clues[clue]++;
    guess_add(&e->plain, given, span_of(padded));
    guess_add(&e->dated, &any_order, date);
    return CALVE_OK;
}

static void conclude(const evidence *e, field *key, text_spelling *spelling) {
    uint64_t day = e->clues[CLUE_DAY_FIRST], month = e->clues[CLUE_MONTH_FIRST];
    if (day || month)
        *spelling = (text_spelling){.loose = true, .order = day >= month ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST};
    datatype dated = guess_result(&e->dated);
    key->type = guess_result(&e->plain);
    if (type_has_date(&dated) && (key->type.kind == TYPE_STRING || sounds_like_date(key->name))) key->type = dated;
}

calve_status folders_settle(folder_set *s, const char *date_format, calve_error *err) {
    if (!s->keys.count) return CALVE_OK;
    text_spelling given = {.loose = true};
    if (date_format) TRY(spelling_set_format(&given, date_format, &s->mask, err));
    SCOPED(arena_free) arena scratch = {0};
    evidence *all = ARENA_NEW(&scratch, evidence, s->keys.count);
    TRY_ALLOC(all && (s->spellings = ARENA_NEW(s->arena, text_spelling, s->keys.count)));
    arena_mark start = arena_here(&scratch);
    for (size_t i = 0; i < s->count; i++, arena_rewind(&scratch, start)) {
        const folder_values *f = s->folders[i];
        for (const folder_part *p = f->parts; p && p < f->parts + f->count; p++)
            if (p->text && strcmp(p->text, PLAIN_NULL) != 0) TRY(weigh(p->text, &given, &scratch, &all[p->key], err));
    }
    for (size_t i = 0; i < s->keys.count; i++) {
        s->spellings[i] = given;
        conclude(&all[i], &s->keys.fields[i], &s->spellings[i]);
    }
    return CALVE_OK;
}

static const folder_part *find_part(const folder_values *f, const char *column_name) {
    int key = f ? schema_find_alike(&f->set->keys, column_name) : -1;
    for (size_t i = 0; key >= 0 && i < f->count; i++)
        if (f->parts[i].key == (size_t)key) return &f->parts[i];
    return NULL;
}

bool folder_gives(const folder_values *f, const char *column_name) { return find_part(f, column_name); }

static bool convert(span text, const datatype *to, const text_spelling *how, fault_list *faults, value *out) {
    static const datatype string = {.kind = TYPE_STRING};
    column written, typed;
    faults->count = 0, faults->items = NULL;
    if (!column_repeat(&string, &(value){.bytes = text}, 1, faults->arena, &written) ||
        !cast_column(&written, to, &(text_style){.spelling = *how}, 0, faults, faults->arena, &typed) ||
        !column_flatten(&typed, faults->arena, &typed))
        return false;
    *out = column_value(&typed, 0);
    return !faults->failed;
}

calve_status folder_value(const folder_values *f, const field *to, arena *a, value *out, calve_error *err) {
    const folder_part *part = find_part(f, to->name);
    *out = (value){.null = true};
    if (!part || !part->text || (to->type.kind != TYPE_STRING && strcmp(part->text, PLAIN_NULL) == 0)) return CALVE_OK;
    const text_spelling *how = &f->set->spellings[part->key];
    span text = span_of(part->text);
    if (type_is_nested(&to->type) || !utf8_valid(text))
        return error_set(err, CALVE_EDATA, "the folder %s, column %s: %s %s", f->path, to->name, error_quote(text).text,
                         type_is_nested(&to->type) ? "cannot fill a nested column" : "is not UTF-8");
    fault_list faults = {.arena = a};
    date_text room;
    TRY_ALLOC(convert(text, &to->type, how, &faults, out));
    if (faults.count && type_has_date(&to->type))
        TRY_ALLOC(convert(as_date(part->text, &room), &to->type, how, &faults, out));
    if (!faults.count) return CALVE_OK;
    bool open = type_has_date(&to->type) && !how->order && spelling_date_clue(span_of(room.text)) == CLUE_OPEN_ORDER;
    return error_set(err, CALVE_EDATA, "the folder %s, column %s: %s %s", f->path, to->name, error_quote(text).text,
                     open ? "could have its day or its month first, and no other folder tells; give --date-format "
                            "DD-MM-YYYY or MM-DD-YYYY, or in SQL the format option dateformat. If the name is no "
                            "value, give --no-folder-values"
                          : faults.items->reason);
}
