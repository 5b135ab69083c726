/* alter_session.c: the settings of a session. */
#include "column/mask.h"
#include "column/terms.h"
#include "session/state.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

/* Settings that may only be given the value that they always have. */
static const struct {
    const char *name, *values[7];
} FIXED[] = {
    {"time_zone", {"UTC", "GMT", "+00:00", "-00:00", "+0:00", "00:00", "dbtimezone"}},
    {"nls_language", {"AMERICAN", "ENGLISH"}},
    {"nls_date_language", {"AMERICAN", "ENGLISH"}},
    {"nls_territory", {"AMERICA"}},
    {"nls_calendar", {"GREGORIAN"}},
    {"nls_sort", {"BINARY"}},
    {"nls_comp", {"BINARY"}},
    {"nls_length_semantics", {"BYTE"}},
};

/* The beginnings of the names of those that only steer Oracle's optimiser, tracing or storage. */
static const char *const MEANINGLESS[] = {
    "_",
    "optimizer_",
    "parallel_",
    "query_rewrite_",
    "star_transformation_",
    "result_cache_",
    "cursor_sharing",
    "statistics_level",
    "timed_statistics",
    "sql_trace",
    "tracefile_",
    "workarea_",
    "sort_area_",
    "hash_area_",
    "db_file_multiblock_",
    "plsql_warnings",
    "plsql_optimize_",
    "plsql_code_type",
    "plscope_",
    "skip_unusable_",
    "ddl_lock_",
    "resumable_",
    "deferred_segment_",
    "recyclebin",
    "commit_",
    "inmemory_",
    "cell_offload_",
    "session_cached_",
    "max_dump_file_",
};

static calve_status set_mask(session *s, const sql_name *given, const char **mask, calve_error *err) {
    date_mask parts;
    if (mask_split(span_of(given->text), &parts, err) != CALVE_OK)
        return sql_error(given->at, 1821, err, "%s", err->text);
    if (!parts.count) return sql_error(given->at, 1821, err, "a date format cannot be empty");
    return session_keep_text(s, given->text, mask, err);
}

static calve_status set_marks(session *s, const sql_name *given, calve_error *err) {
    const char *text = given->text;
    bool good = strlen(text) == 2 && text[0] != text[1] && !strpbrk(text, "0123456789+-<>");
    if (!good || !isascii(text[0]) || !isascii(text[1]))
        return sql_error(given->at, 12705, err, "expected the decimal mark and then the group mark, as in ',.'");
    s->settings.decimal_mark = text[0], s->settings.group_mark = text[1];
    return CALVE_OK;
}

static calve_status set_number_scale(session *s, const sql_name *given, calve_error *err) {
    char *end;
    unsigned long scale = strtoul(given->text, &end, 10);
    if (!isdigit((unsigned char)*given->text) || *end || scale > TYPE_MAX_PRECISION)
        return sql_error(given->at, 1728, err, "expected a number of places from 0 to %d", TYPE_MAX_PRECISION);
    s->number_scale = (int8_t)scale;
    return CALVE_OK;
}

static calve_status set_schema(session *s, const sql_name *given, calve_error *err) {
    if (*sql_text(given->at).data == '\'')
        return sql_error(given->at, 2421, err, "expected a schema's name, without single quotes");
    qualified_name name;
    TRY(session_qualify(s, &(sql_object){given->at, .schema = given->text}, NULL, &name, err));
    return session_set_schema(s, name.schema, err);
}

static calve_status set_catalog(session *s, const sql_name *given, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    sql_object wanted = {given->at, .catalog = given->text};
    if (*sql_text(given->at).data == '\'') TRY_ALLOC(wanted.catalog = name_stored(span_of(given->text), false, &a));
    qualified_name name;
    TRY(session_qualify(s, &wanted, NULL, &name, err));
    return session_set_schema(s, name.schema, err);
}

static calve_status check_inert(const sql_setting *setting, calve_error *err) {
    const char *name = setting->name.text;
    for (size_t i = 0; i < COUNT_OF(FIXED); i++) {
        if (strcmp(name, FIXED[i].name) != 0) continue;
        for (size_t k = 0; k < COUNT_OF(FIXED[i].values) && FIXED[i].values[k]; k++)
            if (strcasecmp(setting->value.text, FIXED[i].values[k]) == 0) return CALVE_OK;
        return sql_error(setting->value.at, 3001, err, "only %s is supported for %s", FIXED[i].values[0], name);
    }
    for (size_t i = 0; i < COUNT_OF(MEANINGLESS); i++)
        if (strncmp(name, MEANINGLESS[i], strlen(MEANINGLESS[i])) == 0) return CALVE_OK;
    return sql_error(setting->name.at, 2248, err, "the session setting %s is not supported", name);
}

static calve_status set_one(session *s, const sql_setting *setting, calve_error *err) {
    const char *name = setting->name.text;
    const sql_name *given = &setting->value;
    if (strcmp(name, SHARD_DDL_SETTING) == 0) return s->local_ddl = strcmp(given->text, "disable") == 0, CALVE_OK;
    if (strcmp(name, "current_schema") == 0) return set_schema(s, given, err);
    if (strcmp(name, "default_catalog") == 0) return set_catalog(s, given, err);
    if (strcmp(name, "nls_date_format") == 0) return set_mask(s, given, &s->settings.date_mask, err);
    if (strcmp(name, "nls_timestamp_format") == 0) return set_mask(s, given, &s->settings.timestamp_mask, err);
    if (strcmp(name, "nls_timestamp_tz_format") == 0) return set_mask(s, given, &s->settings.timestamp_tz_mask, err);
    if (strcmp(name, "nls_numeric_characters") == 0) return set_marks(s, given, err);
    if (strcmp(name, "number_scale") == 0) return set_number_scale(s, given, err);
    return check_inert(setting, err);
}

calve_status run_alter_session(session *s, const sql_statement *statement, calve_error *err) {
    const sql_settings settings = s->settings;
    const char *schema_name = s->schema;
    int8_t number_scale = s->number_scale;
    for (size_t i = 0; i < statement->settings.count; i++) {
        if (set_one(s, &statement->settings.items[i], err) == CALVE_OK) continue;
        s->settings = settings, s->schema = schema_name, s->number_scale = number_scale;
        return err->code;
    }
    return CALVE_OK;
}
