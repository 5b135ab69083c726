/* sql.c: calve run and calve sql. */
#include "cli/cli.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const char *output;
static text_list defines;

static const option OPTIONS[] = {
    {"define", "NAME=VALUE", "the value of &NAME; may be repeated", OPTION_LIST, &defines},
    {"output", "FORMAT", "how queries print: table (the default), csv or json", OPTION_TEXT, &output},
    {0},
};

typedef struct {
    calve_session *session;
    invocation *call;
    calve_format format;
    calve_script *script;
    progress_bar *bar;
    char *answer;
} job;

static bool write_text(void *context, calve_text_kind kind, const char *text, size_t size) {
    job *j = context;
    if (kind == CALVE_TEXT_FEEDBACK && j->call->quiet) return true;
    bool is_result = kind == CALVE_TEXT_ROWS || kind == CALVE_TEXT_PRINTED ||
                     (kind == CALVE_TEXT_FEEDBACK && j->format == CALVE_FORMAT_TABLE);
    progress_bar_hide(j->bar);
    FILE *to = is_result ? stdout : stderr;
    bool written = fwrite(text, 1, size, to) == size && fflush(to) == 0;
    progress_bar_resume(j->bar);
    return written || !is_result;
}

static const char *ask(void *context, const char *prompt) {
    job *j = context;
    progress_bar_hide(j->bar);
    const char *line = editor_read(prompt);
    progress_bar_resume(j->bar);
    free(j->answer);
    return j->answer = line ? strndup(line, strcspn(line, "\n")) : NULL;
}

static calve_status choose_format(job *j, calve_error *err) {
    static const char *const NAMES[] = {
        [CALVE_FORMAT_TABLE] = "table", [CALVE_FORMAT_CSV] = "csv", [CALVE_FORMAT_JSON] = "json"};
    const char *name = output ? output : j->call->json ? "json" : "table";
    for (j->format = 0; j->format <= CALVE_FORMAT_JSON; j->format++) {
        if (strcasecmp(name, NAMES[j->format]) != 0) continue;
        if (!j->call->json || j->format == CALVE_FORMAT_JSON) return CALVE_OK;
        return usage_error(err, "--json means --output json, so it cannot go with --output %s", name);
    }
    return usage_error(err, "--output takes table, csv or json, not \"%s\"", name);
}

static calve_status define(calve_script *script, const char *setting, calve_error *err) {
    const char *equals = strchr(setting, '=');
    if (!equals) return usage_error(err, "--define takes NAME=VALUE");
    char *name = strndup(setting, (size_t)(equals - setting));
    calve_status status = name ? calve_script_define(script, name, equals + 1, err) : no_memory(err);
    free(name);
    return status;
}

static calve_status play_file(job *j, calve_error *err) {
    const text_list *operands = &j->call->operands;
    for (size_t i = 1; i < operands->count; i++) {
        char name[24];
        snprintf(name, sizeof name, "%zu", i);
        if (calve_script_define(j->script, name, operands->items[i], err) != CALVE_OK) return err->code;
    }
    return calve_script_run_file(j->script, operands->items[0], err);
}

static calve_status play_operand(job *j, calve_error *err) {
    const char *text = j->call->operands.items[0];
    return calve_script_feed(j->script, text, strlen(text), err);
}

static calve_status interrupted(calve_error *err) {
    *err = (calve_error){CALVE_ECANCELED, 0, "interrupted"};
    return CALVE_ECANCELED;
}

/* It waits in poll, which a signal ends, where read would start again. */
static calve_status play_input(job *j, calve_error *err) {
    static char bytes[1 << 16];
    while (!calve_script_get_state(j->script).ended) {
        if (stop_signal) return interrupted(err);
        if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1) < 0 && errno == EINTR) continue;
        ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes);
        if (size == 0) break;
        if (size < 0) {
            *err = (calve_error){.code = CALVE_EIO};
            snprintf(err->text, sizeof err->text, "reading standard input: %s", strerror(errno));
            return CALVE_EIO;
        }
        if (calve_script_feed(j->script, bytes, (size_t)size, err) != CALVE_OK) return err->code;
    }
    return CALVE_OK;
}

/* Runs one line. `typed` gathers the lines of a statement for the history. */
static calve_status take_line(job *j, const char *line, char **typed, calve_error *err) {
    char *longer;
    if (asprintf(&longer, "%s%s%.*s", *typed ? *typed : "", *typed ? "\n" : "", (int)(strlen(line) - 1), line) < 0)
        return no_memory(err);
    free(*typed);
    *typed = longer;
    calve_status status = calve_script_feed(j->script, line, strlen(line), err);
    if (calve_script_get_state(j->script).midway) return status;
    editor_remember(*typed);
    free(*typed);
    *typed = NULL;
    return status;
}

static calve_status play_shell(job *j, calve_error *err) {
    if (editor_open(err) != CALVE_OK) return err->code;
    if (!j->call->quiet) fprintf(stderr, "Calve %s. End statements with ; and leave with EXIT.\n", calve_version());
    calve_status status = CALVE_OK;
    char *typed = NULL;
    while (status == CALVE_OK && !calve_script_get_state(j->script).ended) {
        const char *line = editor_read(typed ? "...> " : "SQL> ");
        if (line) status = take_line(j, line, &typed, err);
        if (line && !stop_signal) continue;
        if (!line) fputc('\n', stderr);
        /* A terminal that has gone away also ends the input, and that is no request to commit. */
        if ((stop_signal && stop_signal != SIGINT) || !isatty(STDIN_FILENO)) status = interrupted(err);
        calve_script_discard(j->script);
        free(typed);
        typed = NULL;
        if (!stop_signal) break;
        stop_signal = 0;
    }
    free(typed);
    editor_close();
    return status;
}

static calve_status run_job(job *j, calve_status (*play)(job *, calve_error *), calve_error *err) {
    if (choose_format(j, err) != CALVE_OK) return err->code;
    calve_script_options options = {j->format, write_text, play == play_shell ? ask : NULL, .context = j};
    if (calve_script_open(j->session, &options, &j->script, err) != CALVE_OK) return err->code;
    calve_status status = CALVE_OK;
    for (size_t i = 0; i < defines.count && status == CALVE_OK; i++) status = define(j->script, defines.items[i], err);
    j->bar = progress_bar_start(j->session, j->call);
    if (status == CALVE_OK) status = play(j, err);
    if (status == CALVE_OK) status = calve_script_finish(j->script, err);
    progress_bar_stop(j->bar);
    j->call->exit_status = calve_script_get_state(j->script).exit_status;
    calve_script_close(j->script);
    free(j->answer);
    return status;
}

static calve_status run_file(calve_session *session, invocation *call, calve_error *err) {
    return run_job(&(job){.session = session, .call = call}, play_file, err);
}

static calve_status run_sql(calve_session *session, invocation *call, calve_error *err) {
    job j = {.session = session, .call = call};
    return run_job(&j, call->operands.count ? play_operand : isatty(STDIN_FILENO) ? play_shell : play_input, err);
}

const command run_command = {
    .name = "run",
    .operands = "SCRIPT [ARGUMENT...]",
    .summary = "run a script of SQL, PL/SQL and SQL*Plus commands",
    .details = "Runs the script and commits at its end. The first error stops it and rolls back, unless it says\n"
               "WHENEVER SQLERROR CONTINUE. The arguments are &1, &2 and so on.\n\n"
               "  calve run nightly.sql --define day=2024-05-01\n",
    .options = OPTIONS,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run_file,
};

const command sql_command = {
    .name = "sql",
    .operands = "['STATEMENTS']",
    .summary = "run statements, or open a shell",
    .details = "Runs the statements as a script. Without any, it opens a shell on a terminal, or else runs the script\n"
               "on standard input.\n\n"
               "  calve sql 'SELECT region, sum(amount) FROM sales GROUP BY region' --output csv\n",
    .options = OPTIONS,
    .most_operands = 1,
    .run = run_sql,
};
