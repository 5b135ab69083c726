/* record.h: what makes a table a materialized view. It is one property, so it changes in the commit of the rows. */
#pragma once

#include "session/work.h"

typedef struct {
    const char *name;
    int64_t snapshot_id;
} mview_snapshot;

typedef struct {
    const char *query;   /* NULL for a table that is no materialized view */
    const char *columns; /* the names that the query gave when it was defined, since a star may come to mean others */
    sql_refresh_method method;
    bool deferred;

    /* Of the last refresh. */
    sql_refresh_method refreshed_by; /* REFRESH_UNSAID if there has been none */
    int64_t refreshed_us;
    const char *written_by;        /* the transaction that last changed the rows */
    int64_t definitions, settings; /* hashes: see binding.h */
    mview_snapshot *read;
    size_t nread;
} mview_record;

static inline bool table_is_mview(const table *t) {
    return t && property_find(table_view(t)->properties, MVIEW_PROPERTY);
}

const char *mview_method_name(sql_refresh_method method); /* NULL for REFRESH_UNSAID */

FALLIBLE mview_record_read(const table *t, arena *a, mview_record *out, calve_error *err);
FALLIBLE mview_record_write(table *t, const mview_record *record, calve_error *err);
