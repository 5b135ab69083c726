/* history.c: a history is a stack of sorted runs, the newest on top. A commit writes one run, into which it merges
 * those beneath that are not over twice as large. So a history of n records has at most log n runs, and a record is
 * rewritten about log n times. */
#include "storage/storage.h"
#include "table/history_head.h"
#include "table/history_run.h"
#include "table/layout.h"
#include "table/state.h"

enum { MAX_RUNS = 64 };
/* A run this small is always merged, so it is never beneath another. Sweeps rely on that, so it must not be raised. */
enum { SMALL_RUN_RECORDS = 32 };

/* Newest first. */
typedef struct {
    history_run *runs[MAX_RUNS];
    size_t count;
} run_stack;

/* What a history holds of some locations, or of all, and perhaps more. Newest first. */
typedef struct {
    record_list lists[MAX_RUNS];
    size_t count;
} excerpt;

/* A run's records are read with its header if there are no more than so many. */
#define HEADER_ONLY ((size_t)0)
#define ALL_RECORDS SIZE_MAX

static calve_status read_run(const char *location, size_t most_records, arena *a, history_run *run, calve_error *err) {
    SCOPED(file_release) file *f = NULL;
    TRY(file_open(location, &f, err));
    char header[RUN_HEADER_BYTES];
    TRY(file_read(f, 0, header, sizeof header, err));
    if (run_decode_header(header, run, err) != CALVE_OK)
        return error_wrap(err, "%s", storage_path(location) ?: location);
    if (run->count > most_records) return CALVE_OK;
    size_t size = file_about(f)->size - sizeof header;
    char *bytes = arena_alloc(a, size);
    TRY_ALLOC(bytes);
    TRY(file_read(f, sizeof header, bytes, size, err));
    if (run_decode_records((span){bytes, size}, a, run, err) == CALVE_OK) return CALVE_OK;
    return error_wrap(err, "%s", storage_path(location) ?: location);
}

static calve_status open_run(table *t, const char *head, size_t most_records, history_run **out, calve_error *err) {
    if (strcmp(head, HEAD_LOST) == 0)
        return error_set(err, CALVE_EDATA,
                         "the table went back to a snapshot of another engine whose history has expired");
    if (!layout_is_uuid(head))
        return error_set(err, CALVE_EDATA, "%s names no history", error_quote(span_of(head)).text);
    size_t known = 0;
    while (known < t->nruns && strcmp(t->runs[known]->head, head) != 0) known++;
    arena *a = &t->tx->memory;
    history_run *run = *out = known < t->nruns ? t->runs[known] : ARENA_NEW(a, history_run, 1);
    TRY_ALLOC(run);
    if (run->head && (run->records || run->count > most_records)) return CALVE_OK;
    const char *location = layout_history_file(t->pinned, head, a);
    TRY_ALLOC(location);
    TRY(read_run(location, most_records, a, run, err));
    if (run->head) return CALVE_OK;
    history_run **slot = (run->head = arena_strdup(a, head)) ? ARENA_PUSH(a, t->runs, t->nruns) : NULL;
    TRY_ALLOC(slot);
    *slot = run;
    return CALVE_OK;
}

static calve_status open_stack(table *t, const char *head, size_t most_records, run_stack *out, calve_error *err) {
    for (out->count = 0; strcmp(head, HEAD_NONE) != 0; head = out->runs[out->count++]->beneath) {
        if (out->count == MAX_RUNS) return error_set(err, CALVE_EDATA, "its files form a loop");
        TRY(open_run(t, head, most_records, &out->runs[out->count], err));
    }
    return CALVE_OK;
}

static calve_status pick_records(table *t, const history_run *run, text_list wanted, record_list *out,
                                 calve_error *err) {
    const char *location = layout_history_file(t->pinned, run->head, &t->tx->memory);
    TRY_ALLOC(location);
    SCOPED(file_release) file *f = NULL;
    TRY(file_open(location, &f, err));
    text_list_sort(wanted);
    if (run_pick_records(run, f, wanted, &t->tx->memory, out, err) == CALVE_OK) return CALVE_OK;
    return error_wrap(err, "%s", storage_path(location));
}

/* With no list, of all locations. A small load passes over a large run without keeping it, so that it costs hardly more
 * as the history grows. In a bucket that would take another request. */
static calve_status read_excerpt(table *t, const char *head, const text_list *wanted, excerpt *out, calve_error *err) {
    enum { LEAST_PASSED_RECORDS = 256 };
    bool picks = wanted && storage_path(t->pinned->location);
    run_stack stack;
    TRY(open_stack(t, head, picks ? MAX(2 * wanted->count, LEAST_PASSED_RECORDS) : ALL_RECORDS, &stack, err));
    for (out->count = 0; out->count < stack.count; out->count++) {
        const history_run *run = stack.runs[out->count];
        out->lists[out->count] = (record_list){run->records, run->count};
        if (picks && !run->records) TRY(pick_records(t, run, *wanted, &out->lists[out->count], err));
    }
    return CALVE_OK;
}

static calve_status unusable(const table *t, calve_error *err) {
    if (err->code != CALVE_ENOTFOUND && err->code != CALVE_EDATA) return err->code;
    return error_set(
        err, CALVE_EIO,
        "cannot tell which files %s.%s already holds, because its file history is missing or damaged (%s). "
        "Restore the table's " HISTORY_FOLDER " folder from a backup; or truncate the table and load "
        "everything again; or remove the table property " HISTORY_HEAD_KEY ", after which every file "
        "counts as new",
        NAME_ARGS(t->pending.name), err->text);
}

/* A head that no snapshot has is not held, and goes with the next commit. */
static calve_status read_own_excerpt(table *t, const text_list *wanted, excerpt *out, calve_error *err) {
    const char *head = t->pending.truncated ? HEAD_NONE : history_head(t->pending.view);
    calve_status status = read_excerpt(t, head, wanted, out, err);
    if (status == CALVE_ENOTFOUND && !t->is_new) {
        table_metadata *now;
        calve_error second;
        if (transaction_load(t->tx, t->pinned_name, t->pinned, &now, &second) == CALVE_OK &&
            (!now || strcmp(history_head(now), history_head(t->pinned)) != 0))
            return error_set(err, CALVE_ECONFLICT, "another writer has replaced the file history of %s.%s",
                             NAME_ARGS(t->pending.name));
    }
    return status == CALVE_OK ? CALVE_OK : unusable(t, err);
}

static int location_order(const void *location, const void *record) {
    return strcmp(location, ((const loaded_file *)record)->location);
}

static const loaded_file *search(record_list sorted, const char *location) {
    return sorted.count ? bsearch(location, sorted.items, sorted.count, sizeof *sorted.items, location_order) : NULL;
}

static const loaded_file *search_excerpt(const excerpt *e, const char *location) {
    const loaded_file *found = NULL;
    for (size_t i = 0; !found && i < e->count; i++) found = search(e->lists[i], location);
    return found;
}

static int pending_order(const void *left, const void *right) {
    const pending_record *a = *(const pending_record *const *)left, *b = *(const pending_record *const *)right;
    int order = strcmp(a->record->location, b->record->location);
    return order ? order : (a < b) - (a > b);
}

/* The latest pending record of each location, in order. */
static calve_status sort_pending(table *t, record_list *out, calve_error *err) {
    const pending_state *p = &t->pending;
    const pending_record **order = ARENA_NEW(&t->tx->memory, const pending_record *, p->nrecords);
    loaded_file *records = ARENA_NEW(&t->tx->memory, loaded_file, p->nrecords);
    TRY_ALLOC(order && records);
    for (size_t i = 0; i < p->nrecords; i++) order[i] = &p->records[i];
    qsort(order, p->nrecords, sizeof *order, pending_order);
    size_t count = 0;
    for (size_t i = 0; i < p->nrecords; i++)
        if (!count || strcmp(records[count - 1].location, order[i]->record->location) != 0)
            records[count++] = *order[i]->record;
    *out = (record_list){records, count};
    return CALVE_OK;
}

calve_status history_find(table *t, const char *const *locations, size_t count, const loaded_file **found,
                          calve_error *err) {
    SCOPED(arena_free) arena scratch = {0};
    text_list wanted = {ARENA_NEW(&scratch, const char *, count), count};
    TRY_ALLOC(wanted.items);
    for (size_t i = 0; i < count; i++) wanted.items[i] = locations[i];
    excerpt committed;
    record_list pending;
    TRY(read_own_excerpt(t, &wanted, &committed, err));
    TRY(sort_pending(t, &pending, err));
    for (size_t i = 0; i < count; i++) {
        if (!(found[i] = search(pending, locations[i]))) found[i] = search_excerpt(&committed, locations[i]);
        if (found[i] && found[i]->rows == HISTORY_FORGOTTEN) found[i] = NULL;
    }
    return CALVE_OK;
}

calve_status history_add(table *t, const loaded_file *records, size_t count, bool forced, calve_error *err) {
    arena *a = &t->tx->memory;
    loaded_file *copies = ARENA_NEW(a, loaded_file, count);
    TRY_ALLOC(copies);
    for (size_t i = 0; i < count; i++) {
        copies[i] = records[i];
        TRY_ALLOC(copies[i].location = arena_strdup(a, records[i].location));
        TRY_ALLOC(copies[i].load_id = arena_strdup(a, records[i].load_id));
    }
    return table_log(t, (table_change){.kind = CHANGE_RECORD, .records = copies, .count = count, .forced = forced},
                     err);
}

/* A record that was only refreshed, for a touched file, still stands for the same rows. */
static bool same_load(const loaded_file *a, const loaded_file *b) {
    return a && b ? a->hash == b->hash && strcmp(a->load_id, b->load_id) == 0 : a == b;
}

calve_status history_recheck(table *t, const table_metadata *latest, calve_error *err) {
    const pending_state *p = &t->pending;
    const char *head = history_head(latest);
    if (!p->nrecords || p->truncated || p->went_back || strcmp(head, history_head(t->pinned)) == 0) return CALVE_OK;
    SCOPED(arena_free) arena scratch = {0};
    text_list wanted = {0};
    for (size_t i = 0; i < p->nrecords; i++)
        TRY_ALLOC(text_list_add(&wanted, &scratch, p->records[i].record->location));
    excerpt then, now;
    TRY(read_own_excerpt(t, &wanted, &then, err));
    if (read_excerpt(t, head, &wanted, &now, err) != CALVE_OK) return unusable(t, err);
    for (size_t i = 0; i < p->nrecords; i++) {
        const char *location = p->records[i].record->location;
        if (!p->records[i].forced && !same_load(search_excerpt(&then, location), search_excerpt(&now, location)))
            return error_set(err, CALVE_ECONFLICT, "another writer has changed what %s.%s holds of %s",
                             NAME_ARGS(p->name), location);
    }
    return CALVE_OK;
}

static bool merge_beneath(record_list *newer, record_list older, arena *a) {
    loaded_file *merged = arena_alloc(a, (newer->count + older.count) * sizeof *merged);
    if (!merged) return false;
    size_t count = 0;
    for (size_t i = 0, j = 0; i < newer->count || j < older.count;) {
        int order = i == newer->count  ? 1
                    : j == older.count ? -1
                                       : strcmp(newer->items[i].location, older.items[j].location);
        merged[count++] = order <= 0 ? newer->items[i++] : older.items[j];
        j += order >= 0;
    }
    *newer = (record_list){merged, count};
    return true;
}

/* For a list that has nothing beneath it. */
static void drop_forgotten(record_list *list) {
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].rows != HISTORY_FORGOTTEN) list->items[kept++] = list->items[i];
    list->count = kept;
}

calve_status history_list(table *t, arena *a, const loaded_file **out, size_t *count, calve_error *err) {
    excerpt all;
    record_list records;
    TRY(read_own_excerpt(t, NULL, &all, err));
    TRY(sort_pending(t, &records, err));
    for (size_t i = 0; i < all.count; i++) TRY_ALLOC(merge_beneath(&records, all.lists[i], a));
    drop_forgotten(&records);
    *out = records.items, *count = records.count;
    return CALVE_OK;
}

calve_status history_write(table *t, const table_metadata *latest, const char **head, const char **written,
                           calve_error *err) {
    *head = t->pending.truncated ? HEAD_NONE : history_head(latest);
    *written = NULL;
    if (!t->pending.nrecords) return CALVE_OK;
    record_list records;
    TRY(sort_pending(t, &records, err));
    run_stack stack;
    if (open_stack(t, *head, HEADER_ONLY, &stack, err) != CALVE_OK) return unusable(t, err);
    for (size_t i = 0; i < stack.count && stack.runs[i]->count <= MAX(2 * records.count, SMALL_RUN_RECORDS); i++) {
        history_run *run;
        if (open_run(t, *head, ALL_RECORDS, &run, err) != CALVE_OK) return unusable(t, err);
        TRY_ALLOC(merge_beneath(&records, (record_list){run->records, run->count}, &t->tx->memory));
        *head = run->beneath;
    }
    if (strcmp(*head, HEAD_NONE) == 0) drop_forgotten(&records);
    SCOPED(buffer_free) buffer bytes = {0};
    run_encode(records.items, records.count, *head, &bytes);
    TRY_ALLOC(*head = arena_strdup(&t->tx->memory, t->tx->attempt_id.text));
    *written = layout_history_file(t->pinned, *head, &t->tx->memory);
    TRY_ALLOC(*written && !bytes.failed);
    return storage_write(*written, 0, buffer_span(&bytes), err);
}

/* The history files that are not yet known to be needed. */
typedef struct {
    text_list heads; /* sorted */
    bool *needed;
    size_t open; /* of those that are not marked, how many may lie beneath another */
} suspects;

static calve_status mark_beneath(table *t, const char *head, suspects *s, calve_error *err) {
    if (!head || strcmp(head, HEAD_LOST) == 0) return CALVE_OK;
    run_stack stack;
    TRY(open_stack(t, head, HEADER_ONLY, &stack, err));
    for (size_t i = 1; i < stack.count; i++) {
        size_t at = text_list_find(s->heads, stack.runs[i]->head);
        if (at == SIZE_MAX || s->needed[at]) continue;
        s->needed[at] = true;
        s->open -= stack.runs[i]->count > SMALL_RUN_RECORDS;
    }
    return CALVE_OK;
}

/* Those that are nobody's head. */
static calve_status list_suspects(table *t, const table_metadata *m, text_list heads, suspects *out, calve_error *err) {
    arena *a = &t->tx->memory;
    text_list names;
    const char *folder = layout_inner_folder(m->location, HISTORY_FOLDER, a);
    TRY_ALLOC(folder);
    TRY(storage_list(folder, a, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        uuid_text head;
        if (!layout_is_history_file(m, names.items[i], &head) || text_list_has(heads, head.text)) continue;
        TRY_ALLOC(text_list_add(&out->heads, a, arena_strdup(a, head.text)));
        history_run *run;
        calve_status status = open_run(t, head.text, HEADER_ONLY, &run, err);
        if (status != CALVE_ENOTFOUND && status != CALVE_EDATA) TRY(status);
        out->open += status != CALVE_OK || run->count > SMALL_RUN_RECORDS;
    }
    text_list_sort(out->heads);
    TRY_ALLOC(out->needed = ARENA_NEW(a, bool, out->heads.count));
    return CALVE_OK;
}

/* A history file serves one attempt to commit, and another's attempt on the same base fails if this one lands. So none
 * of those listed here is still to be committed by somebody else. Listing also finds those of snapshots that another
 * engine has expired. What lies beneath the oldest snapshot's head, or the latest, is nearly always all that has to be
 * found, so few of the snapshots' files are opened. */
calve_status history_unused(table *t, const table_metadata *m, text_list *garbage, calve_error *err) {
    arena *a = &t->tx->memory;
    const char *latest = property_find(m->properties, HISTORY_HEAD_KEY);
    text_list heads = {0};
    if (latest) TRY_ALLOC(text_list_add(&heads, a, latest));
    for (const snapshot *s = m->snapshots; s < m->snapshots + m->nsnapshots; s++) {
        const char *own = property_find(s->summary, HISTORY_HEAD_KEY);
        if (own) TRY_ALLOC(text_list_add(&heads, a, own));
    }
    text_list_sort(heads);
    suspects found = {0};
    TRY(list_suspects(t, m, heads, &found, err));
    TRY(mark_beneath(t, latest, &found, err));
    for (size_t i = 0; found.open && i < m->nsnapshots; i++)
        TRY(mark_beneath(t, property_find(m->snapshots[i].summary, HISTORY_HEAD_KEY), &found, err));
    for (size_t i = 0; i < found.heads.count; i++)
        if (!found.needed[i]) TRY_ALLOC(text_list_add(garbage, a, layout_history_file(m, found.heads.items[i], a)));
    return CALVE_OK;
}
