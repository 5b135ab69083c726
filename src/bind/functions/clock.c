/* clock.c: the statement's time, and the session's zone. */
#include "base/calendar.h"
#include "bind/operators.h"

#include <stdlib.h>

static const datatype in_utc = {.kind = TYPE_TIMESTAMPTZ, .zoned = true};

/* The digits kept after the second come from the type, or from the argument. */
static calve_status give_time(function_call *call, const value *args, int64_t us, value *out) {
    int64_t places = call->node->count ? args[0].integer : type_is_oracle_date(&call->node->type) ? 0 : 6, unit = 1;
    if (places < 0 || places > 9) return function_fail(call, 30088, "the precision must be from 0 to 9");
    for (; places < 6; places++) unit *= 10;
    out->integer = floor_div(us, unit) * unit;
    return CALVE_OK;
}

static calve_status now(function_call *call, const value *args, value *out) {
    return give_time(call, args, call->settings->clock_us, out);
}

static calve_status local_now(function_call *call, const value *args, value *out) {
    return give_time(call, args, call->settings->clock_us + call->settings->zone_seconds * US_PER_SECOND, out);
}

static calve_status give_zone(function_call *call, int32_t seconds, value *out) {
    buffer_printf(call->text, "%c%02d:%02d", seconds < 0 ? '-' : '+', abs(seconds) / 3600, abs(seconds) / 60 % 60);
    return function_text(call, out);
}

static calve_status session_zone(function_call *call, const value *args, value *out) {
    (void)args;
    return give_zone(call, call->settings->zone_seconds, out);
}

static calve_status database_zone(function_call *call, const value *args, value *out) {
    (void)args;
    return give_zone(call, 0, out);
}

const sql_function clock_functions[] = {
    {"sysdate", "", &type_oracle_date, now, .traits = FUNCTION_NEVER_FAILS},
    {"systimestamp", "|i", &in_utc, .each = now},
    {"current_timestamp", "|i", &type_timestamp_tz, .each = now},
    {"current_date", "", &type_oracle_date, local_now, .traits = FUNCTION_NEVER_FAILS},
    {"localtimestamp", "|i", &type_timestamp, .each = local_now},
    {"sessiontimezone", "", &type_varchar2, session_zone, .traits = FUNCTION_NEVER_FAILS},
    {"dbtimezone", "", &type_varchar2, database_zone, .traits = FUNCTION_NEVER_FAILS},
    {0},
};
