/* package.c: DBMS_MVIEW. */
#include "session/packages/package.h"
#include "column/ascii.h"
#include "session/mview/refresh.h"

typedef struct {
    sql_object name;
    sql_refresh_method method;
} item;

typedef struct {
    item *items;
    size_t count;
    size_t first, end; /* those of the present transaction */
} refresh_list;

static bool is_among(table *const *tables, size_t count, const table *t) {
    while (count && tables[count - 1] != t) count--;
    return count > 0;
}

/* A view that reads one which this transaction has refreshed waits for the next, since it records snapshots. */
static calve_status refresh_some(session *s, void *context, calve_error *err) {
    refresh_list *list = context;
    SCOPED(arena_free) arena a = {0};
    table **done = ARENA_NEW(&a, table *, list->count);
    TRY_ALLOC(done);
    for (list->end = list->first; list->end < list->count; list->end++) {
        const item *it = &list->items[list->end];
        size_t ndone = list->end - list->first;
        named_object found;
        TRY(session_look_up(s, &it->name, NULL, &found, err));
        if (!table_is_mview(found.table))
            return sql_error(it->name.at, 23401, err, "there is no materialized view %s.%s", NAME_ARGS(found.name));
        SCOPED(mview_release) mview_binding b = {0};
        TRY(mview_bind(s, found.table, &b, err));
        bool waits = is_among(done, ndone, found.table);
        for (size_t i = 0; i < b.nsources; i++) waits |= is_among(done, ndone, b.sources[i]->table);
        if (waits) return CALVE_OK;
        TRY(mview_refresh(&b, it->method, err));
        done[ndone] = found.table;
    }
    return CALVE_OK;
}

static calve_status read_method(value letters, size_t index, sql_refresh_method *out, calve_error *err) {
    if (letters.null || index >= letters.bytes.size) return CALVE_OK;
    switch (ascii_lower(letters.bytes.data[index])) {
    case 'a':
    case 'c': return *out = REFRESH_COMPLETE, CALVE_OK;
    case 'f':
    case 'p': return *out = REFRESH_FAST, CALVE_OK;
    case '?': return *out = REFRESH_FORCE, CALVE_OK;
    default: return error_set(err, CALVE_ESQL, "METHOD has one letter for each view: C, F, P or ?");
    }
}

static size_t name_length(span text) {
    size_t size = 0;
    for (bool in_quotes = false; size < text.size && (in_quotes || text.data[size] != ','); size++)
        in_quotes ^= text.data[size] == '"';
    return size;
}

static calve_status refresh_views(package_call *call, calve_error *err) {
    refresh_list list = {0};
    for (span rest = package_span(call->args[0]);;) {
        size_t size = name_length(rest);
        item *it = ARENA_PUSH(call->arena, list.items, list.count);
        TRY_ALLOC(it);
        TRY(package_read_object(call, (value){.bytes = {rest.data, size}}, "the list of views", &it->name, err));
        TRY(read_method(call->args[1], list.count - 1, &it->method, err));
        if (size == rest.size) break;
        rest = (span){rest.data + size + 1, rest.size - size - 1};
    }
    for (; list.first < list.count; list.first = list.end) TRY(session_define(call->session, refresh_some, &list, err));
    return CALVE_OK;
}

static calve_status refresh(package_call *call, calve_error *err) {
    enum { REFRESH_AFTER_ERRORS = 4, NESTED = 9 };
    if (package_is_true(call->args[REFRESH_AFTER_ERRORS]))
        return error_set(err, CALVE_ESQL, "REFRESH_AFTER_ERRORS is not supported");
    if (package_is_true(call->args[NESTED]))
        return error_set(err, CALVE_ESQL, "NESTED is not supported; list the views, each after those that it reads");
    return refresh_views(call, err);
}

const package_routine dbms_mview[] = {
    {"dbms_mview.refresh",
     PACKAGE_PARAMETERS(REQUIRED("list", varchar2), OPTIONAL("method", varchar2), OPTIONAL("rollback_seg", varchar2),
                        OPTIONAL("push_deferred_rpc", boolean), OPTIONAL("refresh_after_errors", boolean),
                        OPTIONAL("purge_option", integer), OPTIONAL("parallelism", integer),
                        OPTIONAL("heap_size", integer), OPTIONAL("atomic_refresh", boolean),
                        OPTIONAL("nested", boolean), OPTIONAL("out_of_place", boolean)),
     .run = refresh},
    {0},
};
