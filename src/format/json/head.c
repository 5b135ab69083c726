#include "format/json/head.h"

#include "format/json/geometry.h"

enum { RECORD_SEPARATOR = 0x1e };

/* One look at the head, which may prove too short. */
typedef struct {
    json_lexer x;
    json_layout layout;
    const char *records; /* where they start, if they are wrapped */
    bool lacks_wrapper;
} look;

static void note_feature(look *l, json_item first) {
    json_layout *layout = &l->layout;
    if (!geojson_is_feature(first)) return;
    json_item properties = json_find_member(first, "properties");
    layout->features = true;
    static const char *const ids[] = {"id", "ID", "Id"};
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        if (json_find_member(properties, ids[i]).kind) layout->id_column = "feature_id";
    if (json_find_member(properties, "geometry").kind) layout->geometry_column = "feature_geometry";
}

/* At the bracket of an array of records. */
static void note_first_element(look *l) {
    json_item first;
    if (json_enter(&l->x, ']') && json_take_value(&l->x, 0, &first)) note_feature(l, first);
}

/* Moves from a brace to the value of a key. Notes on the way what the object says if it is a FeatureCollection. */
static bool seek_member(look *l, const char *name, json_item *type) {
    json_item key, member;
    if (*l->x.at != '{') return false;
    JSON_EACH(&l->x, '}') {
        if (!json_take_key(&l->x, &key)) return false;
        if (json_item_is(key, name)) return true;
        if (!json_take_value(&l->x, 0, &member)) return false;
        if (json_item_is(key, "type")) *type = member;
        if (json_item_is(key, "crs")) l->layout.srid = geojson_srid(member);
    }
    return false;
}

static bool enter_wrapper(look *l, json_item *type) {
    for (size_t i = 0; i < l->layout.wrapper.count; i++)
        if (!seek_member(l, l->layout.wrapper.steps[i].key, type)) return false;
    if (*l->x.at != '[') return false;
    l->layout.framing = RECORDS_WRAPPED, l->records = l->x.at + 1;
    note_first_element(l);
    return true;
}

static bool enter_collection(look *l) {
    static json_path_step features = {.key = "features"};
    look trial = *l;
    json_item type = {0};
    trial.layout.wrapper = (json_path){.steps = &features, .count = 1};
    if (!enter_wrapper(&trial, &type)) return false;
    if (type.kind ? !json_item_is(type, "FeatureCollection") : !trial.layout.features) return false;
    *l = trial;
    l->layout.features = true;
    return true;
}

static const char *line_end(const char *at) { return at + strcspn(at, "\r\n"); }

/* Records that stand alone are on lines if the first is, or if it is malformed and the next line starts another. */
static void note_first_record(look *l) {
    const char *start = l->x.at, *first_end = line_end(start);
    json_item first;
    bool on_lines;
    if (json_take_value(&l->x, 0, &first)) {
        note_feature(l, first);
        if (json_find_member(first, "crs").kind) l->layout.srid = geojson_srid(json_find_member(first, "crs"));
        l->x.at += strspn(l->x.at, " \t,");
        on_lines = l->x.at <= first_end && *l->x.at != '{';
    } else {
        on_lines = l->x.at <= first_end || first_end[strspn(first_end, "\r\n")] == '{';
    }
    l->layout.framing = on_lines ? RECORDS_ON_LINES : RECORDS_IN_TURN;
}

static void look_at(look *l) {
    while (json_skip_space(&l->x), *l->x.at == RECORD_SEPARATOR) l->x.at++;
    json_lexer inside = l->x;
    if (!*l->x.at) return;
    if (l->layout.wrapper.count) {
        l->lacks_wrapper = !enter_wrapper(l, &(json_item){0});
    } else if (*l->x.at == '[' && (!json_enter(&inside, ']') || strchr("{[", *inside.at))) {
        l->layout.framing = RECORDS_IN_ARRAYS;
        note_first_element(l);
    } else if (!enter_collection(l)) {
        note_first_record(l);
    }
}

calve_status json_head_extend(csv_splitter *s, calve_error *err) {
    TRY(csv_head_extend(s, MIN(s->carry.size, CSV_MAX_RECORD_BYTES / 4) + CSV_HEAD_BYTES, err));
    TRY_ALLOC(buffer_string(&s->carry));
    return CALVE_OK;
}

calve_status json_head_settle(csv_splitter *s, json_layout *layout, calve_error *err) {
    enum { LONGEST_WORD = sizeof "-Infinity" };
    layout->srid = GEOJSON_SRID, layout->id_column = "id", layout->geometry_column = "geometry";
    look l;
    for (;;) {
        l = (look){.x.at = buffer_string(&s->carry), .layout = *layout};
        TRY_ALLOC(l.x.at);
        look_at(&l);
        bool cut_off = (size_t)(l.x.at - s->carry.data) + LONGEST_WORD >= s->carry.size;
        if (!cut_off || s->head_is_all) break;
        if (s->carry.size > CSV_MAX_RECORD_BYTES)
            return error_set(err, CALVE_EDATA,
                             "%s: the first record is longer than the limit of %d MiB; if the records are in an array "
                             "inside it, give --record-path",
                             s->name, (int)(CSV_MAX_RECORD_BYTES / MIB));
        TRY(json_head_extend(s, err));
    }
    if (l.lacks_wrapper)
        return error_set(err, CALVE_EDATA, "%s has no array at the record path%s%s", s->name,
                         l.x.problem ? ", and is not valid JSON: " : "", l.x.problem ? l.x.problem : "");
    *layout = l.layout;
    s->dialect.feeds_only = layout->framing != RECORDS_ON_LINES;
    if (l.records) csv_head_drop(s, (size_t)(l.records - s->carry.data));
    TRY_ALLOC(buffer_string(&s->carry));
    return CALVE_OK;
}
