/* Clauses about Oracle's segments and blocks, which have no meaning for an Iceberg table. */
#include "sql/grammar.h"

/* Where one phrase begins another, the longer comes first. */
static const char *const PHYSICAL[] = {
    "SEGMENT CREATION IMMEDIATE|DEFERRED",
    "PCTFREE|PCTUSED|INITRANS|MAXTRANS n",
    "STORAGE|RESULT_CACHE g",
    "TABLESPACE SET x",
    "TABLESPACE x",
    "STORE IN g",
    "LOGGING|NOLOGGING|FILESYSTEM_LIKE_LOGGING|UNRECOVERABLE",
    "ROW|COLUMN STORE",
    "COMPRESS FOR QUERY|ARCHIVE LOW|HIGH",
    "COMPRESS FOR ALL|DIRECT_LOAD OPERATIONS",
    "COMPRESS FOR OLTP|QUERY|ARCHIVE",
    "COMPRESS BASIC|ADVANCED",
    "COMPRESS n",
    "COMPRESS|NOCOMPRESS",
    "NO ROW LEVEL LOCKING",
    "ROW LEVEL LOCKING",
    "PARALLEL ( DEGREE x INSTANCES x )",
    "PARALLEL ( DEGREE n INSTANCES n )",
    "PARALLEL ( DEGREE n INSTANCES x )",
    "PARALLEL ( DEGREE n )",
    "PARALLEL ( DEGREE x )",
    "PARALLEL n",
    "PARALLEL|NOPARALLEL",
    "CACHE|NOCACHE|MONITORING|NOMONITORING|ROWDEPENDENCIES|NOROWDEPENDENCIES",
    "ENABLE|DISABLE ROW MOVEMENT",
    "ORGANIZATION HEAP|INDEX",
    "PCTTHRESHOLD n",
    "INCLUDING x OVERFLOW",
    "OVERFLOW|NOMAPPING",
    "MEMCOMPRESS FOR QUERY|CAPACITY LOW|HIGH",
    "MEMCOMPRESS FOR QUERY|CAPACITY|DML",
    "PRIORITY NONE|LOW|MEDIUM|HIGH|CRITICAL",
    "DISTRIBUTE AUTO",
    "NO INMEMORY|MEMCOMPRESS|DUPLICATE",
    "INMEMORY",
    "NO FLASHBACK ARCHIVE",
    "COLUMN x NOT SUBSTITUTABLE AT ALL LEVELS",
    "COMPUTE STATISTICS",
    "INDEXING ON|OFF",
    "READ WRITE",
    NULL,
};

static bool take_lob_storage(parser *p) {
    if (take(p, "VARRAY x . x STORE AS") || take(p, "VARRAY x STORE AS")) {
        take(p, "SECUREFILE|BASICFILE");
        take(p, "LOB");
    } else if (take(p, "LOB g STORE AS")) {
        take(p, "SECUREFILE|BASICFILE");
    } else {
        return false;
    }
    if (!take(p, "x g")) take(p, "g");
    return true;
}

bool take_physical(parser *p) { return take_any(p, PHYSICAL); }

calve_status parse_collation(parser *p) {
    sql_name name;
    TRY(parser_name(p, "a collation", &name));
    if (strcmp(name.text, "using_nls_comp") == 0 || strcmp(name.text, "binary") == 0) return CALVE_OK;
    return unsupported(p, name.at, "collations other than BINARY and USING_NLS_COMP are not supported");
}

calve_status skip_physical(parser *p) {
    static const refusal refusals[] = {
        {"ON COMMIT", "temporary tables are not supported; create an ordinary table"},
        {"READ ONLY", "read-only tables are not supported"},
        {"NESTED TABLE", "nested tables are not supported"},
        {0},
    };
    while (next_kind_is(p, TOKEN_WORD)) {
        TRY(refuse_any(p, refusals));
        if (take(p, "DEFAULT COLLATION"))
            TRY(parse_collation(p));
        else if (!take_physical(p) && !take_lob_storage(p))
            break;
    }
    return CALVE_OK;
}
