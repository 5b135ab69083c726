/* options.c: the command line, read and explained from tables of options. */
#include "cli/cli.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_THREADS = 1024, HELP_COLUMN = 29 };

static invocation shared = {.exit_status = -1};
const option common_options[] = {
    {"warehouse", "DIR", "where tables live (default: $CALVE_WAREHOUSE, or ./warehouse)", OPTION_TEXT,
     &shared.session.warehouse},
    {"schema", "NAME", "the schema of names that give none (default: main)", OPTION_TEXT, &shared.session.schema},
    {"catalog", "NAME", "the catalog of names that give none (default: $CALVE_CATALOG, or calve)", OPTION_TEXT,
     &shared.session.catalog},
    {"shard", "NAME", "act as this shard, which has only its own rows of sharded tables", OPTION_TEXT,
     &shared.session.shard},
    {"threads", "N", "how many threads to use (default: one for each core)", OPTION_COUNT, &shared.session.threads},
    {"memory", "SIZE", "such as 512MB (default: 1GB a thread, from 2GB up to half of the RAM)", OPTION_SIZE,
     &shared.session.memory_bytes},
    {"json", NULL, "print the result, or the error, as JSON", OPTION_FLAG, &shared.json},
    {"quiet", NULL, "print no progress and no report", OPTION_FLAG, &shared.quiet},
    {0},
};

calve_status usage_error(calve_error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    *err = (calve_error){.code = CALVE_EUSAGE};
    vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
    calve_strip_urls(err->text);
    return CALVE_EUSAGE;
}

static calve_status add_text(text_list *list, const char *text, calve_error *err) {
    const char **items = realloc((void *)list->items, (list->count + 1) * sizeof *items);
    if (!items) return no_memory(err);
    items[list->count++] = text;
    list->items = items;
    return CALVE_OK;
}

static bool read_whole(const char *text, uint64_t *out) {
    char *end;
    errno = 0;
    *out = strtoull(text, &end, 10);
    return *text >= '0' && *text <= '9' && !*end && !errno;
}

static calve_status store(const option *o, const char *text, calve_error *err) {
    uint64_t n = CALVE_UNLIMITED;
    unsigned most = o->target == &shared.session.threads ? MOST_THREADS : INT32_MAX;
    switch (o->kind) {
    case OPTION_FLAG: *(bool *)o->target = true; break;
    case OPTION_TEXT: *(const char **)o->target = text; break;
    case OPTION_LIST: return add_text(o->target, text, err);
    case OPTION_COUNT:
        if (!read_whole(text, &n) || n < 1 || n > most)
            return usage_error(err, "--%s takes a number from 1 to %u, not \"%s\"", o->name, most, text);
        *(unsigned *)o->target = (unsigned)n;
        break;
    case OPTION_WHOLE:
        if (!read_whole(text, o->target))
            return usage_error(err, "--%s takes a whole number, not \"%s\"", o->name, text);
        break;
    case OPTION_LIMIT:
        if (strcasecmp(text, "unlimited") != 0 && !read_whole(text, &n))
            return usage_error(err, "--%s takes a whole number or unlimited, not \"%s\"", o->name, text);
        *(uint64_t *)o->target = n;
        break;
    case OPTION_SIZE:
        if (!calve_parse_size(text, o->target))
            return usage_error(err, "--%s takes a size such as 256MB or 2GB, not \"%s\"", o->name, text);
    }
    return CALVE_OK;
}

/* They agree but for a stretch of at most two characters in each. */
bool options_look_alike(const char *a, const char *b) {
    while (*a && *a == *b) a++, b++;
    size_t left_a = strlen(a), left_b = strlen(b);
    if (left_a == 0) return true;
    while (left_a && left_b && a[left_a - 1] == b[left_b - 1]) left_a--, left_b--;
    return left_a <= 2 && left_b <= 2;
}

static calve_status find(const command *c, const char *argument, const option **out, calve_error *err) {
    char name[64];
    const char *start = argument + strspn(argument, "-");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "="), start);
    const option *tables[] = {c->options, common_options}, *alike = NULL;
    for (size_t i = 0; i < 2; i++) {
        for (const option *o = tables[i]; o && o->name; o++) {
            if (start == argument + 2 && strcmp(o->name, name) == 0) return *out = o, CALVE_OK;
            if (!alike && options_look_alike(name, o->name)) alike = o;
        }
    }
    if (alike) return usage_error(err, "%s has no option %s; did you mean --%s?", c->name, argument, alike->name);
    return usage_error(err, "%s has no option %s; see calve %s --help", c->name, argument, c->name);
}

/* Reads the option at *at, and moves on to its value if that is the next argument. */
static calve_status read_option(const command *c, char ***at, calve_error *err) {
    const option *o = NULL;
    if (find(c, **at, &o, err) != CALVE_OK || !o) return err->code;
    const char *equals = strchr(**at, '='), *text = equals ? equals + 1 : NULL;
    if (o->kind == OPTION_FLAG) return text ? usage_error(err, "--%s takes no value", o->name) : store(o, "", err);
    if (!text && (*at)[1]) text = *++*at;
    return text ? store(o, text, err)
                : usage_error(err, "--%s needs a value: --%s %s", o->name, o->name, o->value_name);
}

/* SQL that starts with a comment is no option. */
static bool is_option(const char *argument) {
    return argument[0] == '-' && argument[1] && strcspn(argument, "=") <= strcspn(argument, " \n");
}

calve_status options_parse(const command *c, char **arguments, invocation *call, bool *help, calve_error *err) {
    calve_status status = CALVE_OK;
    bool only_operands = false;
    for (char **at = arguments; *at && status == CALVE_OK && !*help; at++) {
        bool named = !only_operands && is_option(*at);
        if (named && strcmp(*at, "--") == 0) {
            only_operands = true;
        } else if (named && (strcmp(*at, "--help") == 0 || strcmp(*at, "-h") == 0)) {
            *help = true;
        } else {
            status = named ? read_option(c, &at, err) : add_text(&shared.operands, *at, err);
        }
    }
    *call = shared;
    if (status != CALVE_OK || *help) return status;
    if (call->operands.count >= c->least_operands && call->operands.count <= c->most_operands) return CALVE_OK;
    return usage_error(err, "usage: calve %s %s; see calve %s --help", c->name, c->operands, c->name);
}

void options_free(const command *c, invocation *call) {
    for (const option *o = c->options; o && o->name; o++)
        if (o->kind == OPTION_LIST) free((void *)((text_list *)o->target)->items);
    free((void *)call->operands.items);
}

static void print_options(const char *title, const option *options, FILE *to) {
    fprintf(to, "\n%s:\n", title);
    for (const option *o = options; o->name; o++) {
        int width = fprintf(to, "  --%s %s", o->name, o->value_name ? o->value_name : "");
        fprintf(to, "%*s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", o->help);
    }
}

void options_print_help(const command *c, FILE *to) {
    if (c) fprintf(to, "Usage: calve %s%s%s\n\n%s", c->name, *c->operands ? " " : "", c->operands, c->details);
    if (c && c->options) print_options("Options", c->options, to);
    print_options("Options of every command", common_options, to);
}
