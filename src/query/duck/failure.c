#include "query/duck/failure.h"

#include <stdio.h>
#include <stdlib.h>

#define OURS "calve failed "

static const struct {
    const char *start;
    calve_status code;
    int number;
    const char *text; /* NULL to keep DuckDB's */
} kinds[] = {
    {"Invalid Input Error: More than one row returned", CALVE_ESQL, 1427,
     "single-row subquery returns more than one row"},
    {"Out of Range Error: Overflow", CALVE_EDATA, 1426, "numeric overflow"},
    {"Out of Range Error", CALVE_EDATA, 1428, NULL},
    {"Conversion Error", CALVE_EDATA, 1426, NULL}, /* it is only asked to cast from one number to another */
    {"Out of Memory Error: failed to offload", CALVE_EIO, 1652, "the disk has no room for the query's spill files"},
    {"Out of Memory Error", CALVE_ENOMEM, 4030,
     "the query does not fit the memory limit; raise the limit or use fewer threads"},
    {"IO Error", CALVE_EIO, 0, NULL},
    {"INTERRUPT Error", CALVE_ECANCELED, 0, "interrupted"},
};

duck_message duck_failure_pack(const calve_error *err) {
    duck_message m;
    snprintf(m.text, sizeof m.text, OURS "%d %d %zu %s", (int)err->code, err->number, strlen(err->text), err->text);
    return m;
}

static calve_status unpack_ours(const char *fields, calve_error *err) {
    char *at;
    calve_status code = (calve_status)strtol(fields, &at, 10);
    int number = (int)strtol(at, &at, 10), size = (int)strtol(at, &at, 10);
    error_fill(err, code, "%.*s", size, at + (*at != 0));
    err->number = number;
    return code;
}

calve_status duck_failure_unpack(const char *message, calve_error *err) {
    const char *colon = strstr(message, ": "), *detail = colon ? colon + 2 : message;
    if (text_starts_with(detail, OURS)) return unpack_ours(detail + strlen(OURS), err);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!text_starts_with(message, kinds[i].start)) continue;
        const char *text = kinds[i].text ? kinds[i].text : detail;
        error_fill(err, kinds[i].code, "%.*s", (int)strcspn(text, "\n"), text);
        err->number = kinds[i].number;
        return kinds[i].code;
    }
    return error_set(err, CALVE_ESQL, "DuckDB: %.*s", (int)strcspn(message, "\n"), message);
}
