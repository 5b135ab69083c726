/* json.c: reports for schedulers, one JSON value on one line. */
#include "cli/cli.h"

#include <inttypes.h>
#include <jansson.h>

static bool after_value;
static unsigned depth;

/* A file's name need not be UTF-8. Such text is shown with its other bytes as question marks. */
static void put_string(const char *text) {
    json_t *string = json_string(text);
    if (string) json_dumpf(string, stdout, JSON_ENCODE_ANY);
    json_decref(string);
    if (string) return;
    putchar('"');
    for (const char *c = text; *c; c++) putchar(*c < ' ' || *c > '~' || *c == '"' || *c == '\\' ? '?' : *c);
    putchar('"');
}

static void put_key(const char *key) {
    if (after_value) fputs(", ", stdout);
    if (key) put_string(key), fputs(": ", stdout);
    after_value = true;
}

void report_open(const char *key, char bracket) {
    put_key(key);
    putchar(bracket);
    after_value = false;
    depth++;
}

void report_close(char bracket) {
    putchar(bracket);
    after_value = --depth > 0;
    if (depth == 0) putchar('\n');
}

void report_literal(const char *key, const char *literal) {
    put_key(key);
    fputs(literal, stdout);
}

void report_text(const char *key, const char *text) {
    if (!text) return report_literal(key, "null");
    put_key(key);
    put_string(text);
}

void report_number(const char *key, int64_t n) {
    put_key(key);
    printf("%" PRId64, n);
}

void report_bool(const char *key, bool truth) { report_literal(key, truth ? "true" : "false"); }

void report_seconds(const char *key, double seconds) {
    put_key(key);
    printf("%.3f", seconds);
}
