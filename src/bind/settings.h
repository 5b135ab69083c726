/* settings.h: what a session lends to expressions. They read it when they run, not when they are bound. */
#pragma once

#include "bind/types.h"

/* Zero and NULL mean the defaults. */
typedef struct {
    const char *date_mask, *timestamp_mask, *timestamp_tz_mask; /* NLS_DATE_FORMAT and its kin */
    char decimal_mark, group_mark;                              /* NLS_NUMERIC_CHARACTERS */
    int32_t zone_seconds;                                       /* the session's time zone, east of UTC */
    int64_t clock_us;                                           /* when the statement began; SYSDATE is this, in UTC */
    const char *user, *schema;                                  /* as they are shown, in upper case */
} sql_settings;

#define DEFAULT_DATE_MASK "DD-MON-RR"
#define DEFAULT_TIMESTAMP_MASK "DD-MON-RR HH.MI.SSXFF AM"
#define DEFAULT_TIMESTAMP_TZ_MASK "DD-MON-RR HH.MI.SSXFF AM TZR"

/* The mask that the session has set for a date or timestamp type, or NULL. */
static inline const char *settings_mask_of(const sql_settings *s, const datatype *t) {
    return t->kind == TYPE_TIMESTAMPTZ ? s->timestamp_tz_mask
           : type_is_oracle_date(t)    ? s->date_mask
                                       : s->timestamp_mask;
}

/* That, or else the default. */
static inline const char *settings_mask_in_force(const sql_settings *s, const datatype *t) {
    static const sql_settings defaults = {.date_mask = DEFAULT_DATE_MASK,
                                          .timestamp_mask = DEFAULT_TIMESTAMP_MASK,
                                          .timestamp_tz_mask = DEFAULT_TIMESTAMP_TZ_MASK};
    return settings_mask_of(settings_mask_of(s, t) ? s : &defaults, t);
}
