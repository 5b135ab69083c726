/* main.c: picks the command, and turns its outcome into a message and an exit status. */
#include "cli/cli.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ORA_NO_SUCH_TABLE = 942 };

const command *const all_commands[] = {
    &load_command,
    &run_command,
    &sql_command,
    &export_command,
    &inspect_command,
    &verify_command,
    &maintain_command,
    &recover_command,
    &mount_command,
    &unmount_command,
    NULL,
};

static const struct {
    int status;
    const char *name, *meaning;
} EXITS[] = {
    [CALVE_OK] = {0, "ok", "done, or nothing new"},
    [CALVE_EUSAGE] = {2, "usage", "the command is wrong"},
    [CALVE_EDATA] = {3, "data", "the input is bad"},
    [CALVE_ENOTFOUND] = {4, "not_found", "a file or a table does not exist"},
    [CALVE_EIO] = {5, "io", "storage failed, or the disk is full"},
    [CALVE_ENOMEM] = {6, "memory", "memory ran out"},
    [CALVE_ECONFLICT] = {7, "conflict", "another writer got in the way; try again"},
    [CALVE_EUNSURE] = {8, "unsure", "the commit's outcome is unknown; run calve recover"},
    [CALVE_ECHANGED] = {9, "changed", "a file changed after, or while, it was loaded"},
    [CALVE_ESQL] = {10, "sql", "a statement failed"},
    [CALVE_ECANCELED] = {130, "interrupted", "interrupted; nothing changed"},
};

void print_exit_statuses(const char *format, FILE *to) {
    for (int status = 0; status <= EXITS[CALVE_ECANCELED].status; status++)
        for (size_t i = 0; i < sizeof EXITS / sizeof *EXITS; i++)
            if (EXITS[i].status == status) fprintf(to, format, status, EXITS[i].meaning);
}

static void print_help(FILE *to) {
    fputs("Calve loads files into Apache Iceberg tables.\n\nUsage: calve COMMAND [OPTIONS]\n\nCommands:\n", to);
    for (const command *const *c = all_commands; *c; c++) fprintf(to, "  %-9s %s\n", (*c)->name, (*c)->summary);
    options_print_help(NULL, to);
    fputs("\nExit status:\n", to);
    print_exit_statuses("  %3d  %s\n", to);
    fputs("\ncalve COMMAND --help explains a command, and calve --version gives the version.\n"
          "calve --manual prints the man page, and calve --completions bash|zsh|fish a shell's completions.\n",
          to);
}

static calve_session *volatile running;
volatile sig_atomic_t stop_signal;

static void interrupt(int number) {
    stop_signal = number;
    if (running) calve_cancel(running); // NOLINT(bugprone-signal-handler): it only sets an atomic flag
}

static calve_status run(const command *c, invocation *call, calve_error *err) {
    calve_session *session;
    if (calve_open(&call->session, &session, err) != CALVE_OK) return err->code;
    running = session;
    struct sigaction stop = {.sa_handler = interrupt, .sa_flags = SA_RESTART}, hangup;
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &stop, NULL);
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size then fails a write like a full disk */
    calve_status status = c->run(session, call, err);
    running = NULL;
    calve_close(session);
    return status;
}

static int fail(const calve_error *err, const invocation *call) {
    int status = call && call->exit_status >= 0 ? call->exit_status : EXITS[err->code].status;
    fflush(stdout);
    if (err->number) {
        fprintf(stderr, "ORA-%05d: %s\n", err->number, err->text);
    } else {
        fprintf(stderr, "calve: %s\n", err->text);
    }
    if (call && call->json) {
        report_open(NULL, '{');
        report_text("error", err->text);
        report_text("kind", EXITS[err->code].name);
        if (err->number) report_number("oracle_error", err->number);
        report_number("exit_status", status);
        report_close('}');
    }
    return status;
}

/* A missing table more often means the wrong folder than the wrong name, if no warehouse was named and none is here. */
static void hint_at_warehouse(const command *c, const invocation *call, const calve_error *err) {
    bool names_table = strncmp(c->operands, "TABLE", strlen("TABLE")) == 0;
    bool no_table = err->number == ORA_NO_SUCH_TABLE || (names_table && err->code == CALVE_ENOTFOUND);
    if (no_table && !call->session.warehouse && !getenv("CALVE_WAREHOUSE") && access("warehouse", F_OK) != 0)
        fputs("calve: there is no ./warehouse here; name yours with --warehouse or CALVE_WAREHOUSE\n", stderr);
}

/* Options may stand before the command too, so this finds it and closes the gap. */
static const command *take_command(char **arguments) {
    for (char **at = arguments; *at && (at == arguments || **arguments == '-'); at++) {
        for (const command *const *c = all_commands; *c; c++) {
            if (strcmp(*at, (*c)->name) != 0) continue;
            for (; *at; at++) at[0] = at[1];
            return *c;
        }
    }
    return NULL;
}

static int without_command(char **arguments) {
    calve_error err;
    const char *word = arguments[0];
    if (!word) return print_help(stderr), EXITS[CALVE_EUSAGE].status;
    if (strcmp(word, "--version") == 0) return printf("calve %s\n", calve_version()), 0;
    if (strcmp(word, "--manual") == 0) return manual_print(), 0;
    if (strcmp(word, "--completions") == 0) return completions_print(arguments[1], &err) ? fail(&err, NULL) : 0;
    if (strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        const command *c = take_command(arguments + 1);
        return c ? options_print_help(c, stdout) : print_help(stdout), 0;
    }
    usage_error(&err, "there is no command %s; see calve --help", word);
    for (const command *const *c = all_commands; *c; c++)
        if (options_look_alike(word, (*c)->name))
            usage_error(&err, "there is no command %s; did you mean %s?", word, (*c)->name);
    return fail(&err, NULL);
}

/* Else a file that is opened later would take the place of a closed stream, and get what is printed. Each is opened
 * the wrong way round, so that using it still fails. */
static void occupy_closed_streams(void) {
    for (int fd = 0; fd < 3; fd++)
        if (fcntl(fd, F_GETFD) < 0) open("/dev/null", fd ? O_RDONLY : O_WRONLY);
}

int main(int argc, char **argv) {
    occupy_closed_streams();
    char **arguments = argv + (argc > 0);
    const command *c = take_command(arguments);
    if (!c) return without_command(arguments);

    calve_error err;
    invocation call;
    bool help = false;
    calve_status status = options_parse(c, arguments, &call, &help, &err);
    if (help) options_print_help(c, stdout);
    if (!help && status == CALVE_OK) status = run(c, &call, &err);
    options_free(c, &call);
    if (status != CALVE_OK) {
        int exit_status = fail(&err, &call);
        hint_at_warehouse(c, &call, &err);
        return exit_status;
    }
    if (fflush(stdout) == 0 && !ferror(stdout)) return call.exit_status > 0 ? call.exit_status : 0;
    return fail(&(calve_error){CALVE_EIO, 0, "the work is done, but standard output could not be written"}, NULL);
}
