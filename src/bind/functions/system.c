/* system.c: functions of the session and of chance. */
#include "base/clock.h"
#include "base/random.h"
#include "bind/functions/tables.h"
#include "column/ascii.h"
#include "column/number.h"

#include <math.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

static calve_status give_text(function_call *call, const char *text, value *out) {
    buffer_text(call->text, text ? text : "");
    return function_text(call, out);
}

static calve_status user(function_call *call, const value *args, value *out) {
    (void)args;
    return give_text(call, call->settings->user, out);
}

/* Any namespace but USERENV is an application's own, and so has nothing in it. */
static calve_status sys_context(function_call *call, const value *args, value *out) {
    if (!ascii_is_word(args[0].bytes, "USERENV")) return out->null = true, CALVE_OK;
    const sql_settings *s = call->settings;
    char host[256] = "", process[24], storage[1024];
    gethostname(host, sizeof host - 1);
    snprintf(process, sizeof process, "%ld", (long)getpid());
    if (ascii_is_word(args[1].bytes, "OS_USER")) {
        struct passwd entry, *found = NULL;
        getpwuid_r(geteuid(), &entry, storage, sizeof storage, &found);
        return give_text(call, found ? found->pw_name : NULL, out);
    }
    const char *const known[][2] = {{"CURRENT_SCHEMA", s->schema},
                                    {"CURRENT_USER", s->user},
                                    {"SESSION_USER", s->user},
                                    {"HOST", host},
                                    {"SERVER_HOST", host},
                                    {"SID", process},
                                    {"SESSIONID", process},
                                    {"DB_NAME", "CALVE"},
                                    {"DB_UNIQUE_NAME", "CALVE"},
                                    {"CON_NAME", "CALVE"},
                                    {"INSTANCE_NAME", "calve"},
                                    {"SERVICE_NAME", "calve"},
                                    {"MODULE", "calve"},
                                    {"LANG", "US"},
                                    {"LANGUAGE", "AMERICAN_AMERICA.AL32UTF8"},
                                    {"NLS_DATE_LANGUAGE", "AMERICAN"},
                                    {"NLS_DATE_FORMAT", s->date_mask ? s->date_mask : DEFAULT_DATE_MASK},
                                    {"ACTION", NULL},
                                    {"CLIENT_INFO", NULL},
                                    {"CLIENT_IDENTIFIER", NULL},
                                    {"IP_ADDRESS", NULL},
                                    {"TERMINAL", NULL},
                                    {"PROXY_USER", NULL}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (ascii_is_word(args[1].bytes, known[i][0])) return give_text(call, known[i][1], out);
    return function_fail(call, 2003, "USERENV has no parameter %s", error_quote(args[1].bytes).text);
}

static calve_status get_time(function_call *call, const value *args, value *out) {
    (void)call, (void)args;
    out->integer = (int64_t)(clock_steady_seconds() * 100);
    return CALVE_OK;
}

/* The system's entropy, fetched for many rows at once. */
typedef struct {
    uint64_t words[32];
    size_t left;
} entropy;

static calve_status draw(function_call *call, uint64_t *out) {
    calve_error *err = call->err;
    TRY_ALLOC(call->state || (call->state = ARENA_NEW(call->arena, entropy, 1)));
    entropy *e = call->state;
    if (!e->left) random_bytes(e->words, sizeof e->words), e->left = COUNT_OF(e->words);
    *out = e->words[--e->left];
    return CALVE_OK;
}

/* From 0 up to, and without, the limit. */
static calve_status draw_below(function_call *call, uint128 limit, uint128 *out) {
    uint64_t high, low = 0;
    TRY(draw(call, &high));
    if (limit >> 48 == 0) return *out = high * limit >> 64, CALVE_OK;
    TRY(draw(call, &low));
    *out = ((uint128)high << 64 | low) % limit;
    return CALVE_OK;
}

static calve_status sys_guid(function_call *call, const value *args, value *out) {
    (void)args;
    uint64_t words[2];
    TRY(draw(call, &words[0]));
    TRY(draw(call, &words[1]));
    buffer_append(call->text, words, sizeof words);
    return function_text(call, out);
}

static calve_status random_value(function_call *call, const value *args, value *out) {
    int128 from = 0, to = power_of_ten(type_number.scale);
    if (has_argument(call, 1) && (!decimal_at_scale(decimal_argument(call, args, 0), type_number.scale, &from) ||
                                  !decimal_at_scale(decimal_argument(call, args, 1), type_number.scale, &to)))
        return function_fail(call, 1426, "a bound of the random number is too large");
    uint128 step = 0;
    if (from != to) TRY(draw_below(call, (uint128)MAX(from, to) - (uint128)MIN(from, to), &step));
    out->wide = (int128)((uint128)MIN(from, to) + step);
    return CALVE_OK;
}

static calve_status random_normal(function_call *call, const value *args, value *out) {
    (void)args;
    uint64_t radius, turn;
    TRY(draw(call, &radius));
    TRY(draw(call, &turn));
    double normal = sqrt(-2 * log(((double)radius + 1) * 0x1p-64)) * cos(2 * M_PI * (double)turn * 0x1p-64);
    out->wide = llround(normal * real_powers_of_ten[type_number.scale]);
    return CALVE_OK;
}

static calve_status random_string(function_call *call, const value *args, value *out) {
    enum { LONGEST = 4000, LETTERS = 26, DIGITS = 10, PRINTABLE = 95 };
    static const char CHARACTERS[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    char kind = args[0].bytes.size ? ascii_lower(args[0].bytes.data[0]) : 'u';
    const char *first = CHARACTERS + (kind == 'x' ? 0 : kind == 'l' ? DIGITS + LETTERS : DIGITS);
    unsigned choices = kind == 'p' ? PRINTABLE : kind == 'x' ? DIGITS + LETTERS : kind == 'a' ? 2 * LETTERS : LETTERS;
    for (int64_t i = 0; i < MIN(args[1].integer, LONGEST); i++) {
        uint128 n;
        TRY(draw_below(call, choices, &n));
        buffer_byte(call->text, (uint8_t)(kind == 'p' ? ' ' + (int)n : first[n]));
    }
    return function_text(call, out);
}

static const datatype type_guid = {.kind = TYPE_BINARY, .length = 16, .empty_is_null = true};
enum { BY_CHANCE = FUNCTION_VOLATILE | FUNCTION_NEVER_FAILS };

const sql_function system_functions[] = {
    {"user", "", &type_varchar2, user, .traits = FUNCTION_NEVER_FAILS},
    {"sys_context", "ss", &type_varchar2, .each = sys_context},
    {"sys_guid", "", &type_guid, sys_guid, .traits = BY_CHANCE},
    {"dbms_random.value", "", &type_number, random_value, .traits = BY_CHANCE},
    {"dbms_random.value", "nn", &type_number, random_value, .traits = FUNCTION_VOLATILE},
    {"dbms_random.normal", "", &type_number, random_normal, .traits = BY_CHANCE},
    {"dbms_random.string", "si", &type_varchar2, random_string, .traits = BY_CHANCE},
    {"dbms_utility.get_time", "", &type_integer, get_time, .traits = BY_CHANCE},
    {0},
};
