#include "session/mview/record.h"

#include "base/text_list.h"
#include "session/stored_json.h"

const char *mview_method_name(sql_refresh_method method) {
    static const char *const names[] = {
        [REFRESH_FORCE] = "FORCE", [REFRESH_FAST] = "FAST", [REFRESH_COMPLETE] = "COMPLETE"};
    return names[method];
}

static sql_refresh_method method_in(const json_t *json, const char *key) {
    sql_refresh_method method = REFRESH_COMPLETE;
    while (method && !text_equal(mview_method_name(method), json_text_at(json, key))) method--;
    return method;
}

calve_status mview_record_read(const table *t, arena *a, mview_record *out, calve_error *err) {
    *out = (mview_record){0};
    if (!table_is_mview(t)) return CALVE_OK;
    json_auto_t *json = NULL;
    TRY(json_parse(property_find(table_view(t)->properties, MVIEW_PROPERTY), 0, &json, err));
    const json_t *read = json_object_get(json, "read");
    *out = (mview_record){.method = method_in(json, "method"),
                          .deferred = json_is_true(json_object_get(json, "deferred")),
                          .refreshed_by = method_in(json, "refreshed-by"),
                          .refreshed_us = json_integer_at(json, "refreshed-us", 0),
                          .definitions = json_integer_at(json, "definitions", 0),
                          .settings = json_integer_at(json, "settings", 0),
                          .read = ARENA_NEW(a, mview_snapshot, json_array_size(read)),
                          .nread = json_array_size(read)};
    TRY_ALLOC(out->read && stored_text(json, "query", a, &out->query) &&
              stored_text(json, "columns", a, &out->columns) && stored_text(json, "written-by", a, &out->written_by));
    for (size_t i = 0; i < out->nread; i++) {
        out->read[i].snapshot_id = json_integer_at(json_array_get(read, i), "snapshot-id", 0);
        TRY_ALLOC(stored_text(json_array_get(read, i), "table", a, &out->read[i].name));
    }
    if (out->query && out->columns && out->method) return CALVE_OK;
    return error_set(err, CALVE_EDATA, "the definition of the materialized view %s.%s is damaged",
                     NAME_ARGS(table_name(t)));
}

calve_status mview_record_write(table *t, const mview_record *r, calve_error *err) {
    json_auto_t *read = json_array();
    for (size_t i = 0; i < r->nread; i++) {
        json_t *one =
            json_pack("{s:s?, s:I}", "table", r->read[i].name, "snapshot-id", (json_int_t)r->read[i].snapshot_id);
        TRY_ALLOC(json_array_append_new(read, one) == 0);
    }
    json_auto_t *json = json_pack("{s:s, s:s, s:s, s:b, s:s*, s:I, s:s*, s:I, s:I, s:O}", "query", r->query, "columns",
                                  r->columns, "method", mview_method_name(r->method), "deferred", r->deferred,
                                  "refreshed-by", mview_method_name(r->refreshed_by), "refreshed-us",
                                  (json_int_t)r->refreshed_us, "written-by", r->written_by, "definitions",
                                  (json_int_t)r->definitions, "settings", (json_int_t)r->settings, "read", read);
    SCOPED(arena_free) arena a = {0};
    const char *text = json_text_in(json, &a);
    TRY_ALLOC(text);
    return table_set_property(t, MVIEW_PROPERTY, text, err);
}
