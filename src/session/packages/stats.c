/* stats.c: DBMS_STATS. */
#include "column/ascii.h"
#include "column/terms.h"
#include "session/packages/package.h"
#include "session/partitions/choice.h"
#include "table/statistics/gather.h"
#include "table/statistics/store.h"

#include <strings.h>

typedef struct {
    qualified_name name;
    gather_request gather;
    bool of_schema; /* so the table may have been dropped since it was listed */
} request;

enum { ORA_NO_SUCH_OBJECT = 20000, ORA_BAD_ARGUMENT = 20001 };

static bool is_word(value v, const char *word) { return !v.null && ascii_is_word(v.bytes, word); }

static bool is_one_of(value v, const char *const *words) {
    while (*words && !is_word(v, *words)) words++;
    return *words != NULL;
}

/* Leaves *out alone for NULL. */
static bool read_name(value v, arena *a, const char **out) { return v.null || (*out = package_read_name(v.bytes, a)); }

/* OWNNAME and TABNAME, of which the last that is given may end in @catalog. */
static calve_status read_names(const package_call *call, value owner, value name, qualified_name *out,
                               calve_error *err) {
    sql_object given = {call->at, .schema = NULL};
    value *last = name.null ? &owner : &name;
    const char *sign = last->null ? NULL : memrchr(last->bytes.data, '@', last->bytes.size);
    if (sign && !memchr(sign, '"', last->bytes.size - (size_t)(sign - last->bytes.data))) {
        size_t before = (size_t)(sign - last->bytes.data);
        TRY_ALLOC(given.catalog = name_stored((span){sign + 1, last->bytes.size - before - 1}, false, call->arena));
        last->bytes.size = before;
    }
    TRY_ALLOC(read_name(owner, call->arena, &given.schema) && read_name(name, call->arena, &given.name));
    return session_qualify(call->session, &given, NULL, out, err);
}

static calve_status read_table_name(const package_call *call, qualified_name *out, calve_error *err) {
    TRY(read_names(call, call->args[0], call->args[1], out, err));
    return out->name ? CALVE_OK : error_numbered(err, CALVE_ESQL, ORA_BAD_ARGUMENT, "TABNAME must name a table");
}

/* Iceberg's partitions are named by their values, whose case counts. */
static bool read_partition(value v, arena *a, const char **out) {
    if (v.null || !memchr(v.bytes.data, '=', v.bytes.size) || v.bytes.data[0] == '"') return read_name(v, a, out);
    return (*out = arena_copy(a, v.bytes)) != NULL;
}

static calve_status read_granularity(value v, gather_request *out, calve_error *err) {
    static const char *const known[] = {
        "AUTO", "DEFAULT", "ALL", "GLOBAL", "PARTITION", "GLOBAL AND PARTITION", "APPROX_GLOBAL AND PARTITION", NULL};
    if (is_word(v, "SUBPARTITION"))
        return error_numbered(err, CALVE_ESQL, 3001, "statistics of subpartitions are not supported");
    if (!v.null && !is_one_of(v, known))
        return error_numbered(err, CALVE_ESQL, ORA_BAD_ARGUMENT, "%s is no granularity", error_quote(v.bytes).text);
    out->alone = is_word(v, "PARTITION") || is_word(v, "APPROX_GLOBAL AND PARTITION");
    return CALVE_OK;
}

static calve_status refuse_stattab(value v, calve_error *err) {
    return v.null ? CALVE_OK : error_numbered(err, CALVE_ESQL, 3001, "statistics tables (STATTAB) are not supported");
}

static calve_status check_options(value v, calve_error *err) {
    if (v.null || is_word(v, "GATHER") || is_word(v, "GATHER AUTO")) return CALVE_OK;
    return error_numbered(err, CALVE_ESQL, 3001,
                          "OPTIONS may be GATHER or GATHER AUTO; either reads only the partitions that have changed");
}

static calve_status find_table(session *s, const request *r, table **out, calve_error *err) {
    named_object found;
    TRY(session_find(s, r->name, &found, err));
    if ((*out = found.table) || r->of_schema) return CALVE_OK;
    return error_numbered(err, CALVE_ESQL, ORA_NO_SUCH_OBJECT, "there is no table %s.%s to keep statistics of",
                          NAME_ARGS(r->name));
}

static calve_status carry_out(session *s, void *context, calve_error *err) {
    const request *r = context;
    table *t;
    TRY(find_table(s, r, &t, err));
    if (!t) return CALVE_OK;
    if (r->gather.forget && !r->gather.partition) return statistics_delete(t, err);
    workspace space = session_workspace(s);
    return statistics_gather(&space, t, &r->gather, err);
}

static calve_status gather_table(package_call *call, calve_error *err) {
    enum { PARTNAME = 2, GRANULARITY = 7, STATTAB = 9, OPTIONS = 15 };
    request r = {0};
    TRY(read_table_name(call, &r.name, err));
    TRY_ALLOC(read_partition(call->args[PARTNAME], call->arena, &r.gather.partition));
    TRY(read_granularity(call->args[GRANULARITY], &r.gather, err));
    TRY(refuse_stattab(call->args[STATTAB], err));
    TRY(check_options(call->args[OPTIONS], err));
    return session_define(call->session, carry_out, &r, err);
}

static calve_status gather_schema(package_call *call, calve_error *err) {
    enum { GRANULARITY = 5, STATTAB = 7, OPTIONS = 9 };
    request r = {.of_schema = true};
    TRY(read_names(call, call->args[0], (value){.null = true}, &r.name, err));
    TRY(read_granularity(call->args[GRANULARITY], &r.gather, err));
    TRY(refuse_stattab(call->args[STATTAB], err));
    TRY(check_options(call->args[OPTIONS], err));
    name_list tables;
    TRY(warehouse_list_tables(session_warehouse(call->session), r.name.schema, call->arena, &tables, err));
    if (!tables.count && !call->args[0].null && !text_equal(r.name.schema, session_schema(call->session)))
        return error_numbered(err, CALVE_ESQL, ORA_NO_SUCH_OBJECT, "the schema %s has no tables",
                              schema_alone(r.name.schema).text);
    for (size_t i = 0; i < tables.count; i++) {
        r.name = tables.items[i];
        TRY(session_define(call->session, carry_out, &r, err));
    }
    return CALVE_OK;
}

static calve_status delete_table(package_call *call, calve_error *err) {
    enum { PARTNAME = 2, STATTAB, CASCADE_PARTS = 5, CASCADE_COLUMNS };
    request r = {.gather = {.alone = true, .forget = true}};
    TRY(read_table_name(call, &r.name, err));
    TRY_ALLOC(read_partition(call->args[PARTNAME], call->arena, &r.gather.partition));
    TRY(refuse_stattab(call->args[STATTAB], err));
    for (int i = CASCADE_PARTS; i <= CASCADE_COLUMNS; i++)
        if (package_is_false(call->args[i]))
            return error_numbered(
                err, CALVE_ESQL, 3001,
                "deleting a table's statistics without its partitions' and columns' is not supported");
    return session_define(call->session, carry_out, &r, err);
}

/* These choose how Oracle samples, and whether it keeps synopses, as is always done here. */
static calve_status set_preference(package_call *call, calve_error *err) {
    static const char *const meaningless[] = {
        "INCREMENTAL", "INCREMENTAL_LEVEL", "ESTIMATE_PERCENT",          "METHOD_OPT", "DEGREE",
        "CASCADE",     "NO_INVALIDATE",     "APPROXIMATE_NDV_ALGORITHM", NULL};
    request r = {0};
    table *t;
    TRY(read_table_name(call, &r.name, err));
    TRY(find_table(call->session, &r, &t, err));
    value name = call->args[2];
    if (is_one_of(name, meaningless)) return CALVE_OK;
    return error_numbered(err, CALVE_ESQL, 3001, "the preference %s is not supported",
                          error_quote(package_span(name)).text);
}

static calve_status give_null(package_call *call, calve_error *err) {
    (void)call, (void)err;
    return CALVE_OK;
}

static calve_status give_zero(package_call *call, calve_error *err) {
    (void)err;
    call->result = (value){.integer = 0};
    return CALVE_OK;
}

#define OWNER REQUIRED("ownname", varchar2)
#define OWNER_AND_TABLE OWNER, REQUIRED("tabname", varchar2)
#define TUNING                                                                                                         \
    OPTIONAL("estimate_percent", double), OPTIONAL("block_sample", boolean), OPTIONAL("method_opt", varchar2),         \
        OPTIONAL("degree", double), OPTIONAL("granularity", varchar2), OPTIONAL("cascade", boolean),                   \
        OPTIONAL("stattab", varchar2), OPTIONAL("statid", varchar2)

const package_routine dbms_stats[] = {
    {"dbms_stats.gather_table_stats",
     PACKAGE_PARAMETERS(OWNER_AND_TABLE, OPTIONAL("partname", varchar2), TUNING, OPTIONAL("statown", varchar2),
                        OPTIONAL("no_invalidate", boolean), OPTIONAL("stattype", varchar2), OPTIONAL("force", boolean),
                        OPTIONAL("options", varchar2)),
     .run = gather_table},
    {"dbms_stats.gather_schema_stats",
     PACKAGE_PARAMETERS(OWNER, TUNING, OPTIONAL("options", varchar2), OPTIONAL("statown", varchar2),
                        OPTIONAL("no_invalidate", boolean), OPTIONAL("force", boolean)),
     .run = gather_schema},
    {"dbms_stats.delete_table_stats",
     PACKAGE_PARAMETERS(OWNER_AND_TABLE, OPTIONAL("partname", varchar2), OPTIONAL("stattab", varchar2),
                        OPTIONAL("statid", varchar2), OPTIONAL("cascade_parts", boolean),
                        OPTIONAL("cascade_columns", boolean), OPTIONAL("cascade_indexes", boolean),
                        OPTIONAL("statown", varchar2), OPTIONAL("no_invalidate", boolean), OPTIONAL("force", boolean)),
     .run = delete_table},
    {"dbms_stats.set_table_prefs",
     PACKAGE_PARAMETERS(OWNER_AND_TABLE, REQUIRED("pname", varchar2), REQUIRED("pvalue", varchar2)),
     .run = set_preference},
    {"dbms_stats.auto_sample_size", NULL, &type_integer, .run = give_zero},
    {"dbms_stats.auto_degree", NULL, &type_integer, .run = give_null},
    {"dbms_stats.default_degree", NULL, &type_integer, .run = give_null},
    {"dbms_stats.auto_cascade", NULL, &type_boolean, .run = give_null},
    {"dbms_stats.auto_invalidate", NULL, &type_boolean, .run = give_null},
    {0},
};
