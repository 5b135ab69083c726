/* cli.h: what the commands share. The command uses the library through calve.h alone. */
#pragma once

#include "calve.h"

#include <signal.h>
#include <stdio.h>

/* Options. Each command has a table of them, which also makes its help. */

typedef enum {
    OPTION_FLAG,
    OPTION_TEXT,
    OPTION_LIST,
    OPTION_COUNT,
    OPTION_WHOLE,
    OPTION_LIMIT,
    OPTION_SIZE
} option_kind;

typedef struct {
    const char **items;
    size_t count;
} text_list;

typedef struct {
    const char *name, *value_name, *help;
    option_kind kind;
    void *target; /* by kind: bool, const char *, text_list, unsigned, uint64_t, size_t */
} option;

typedef struct {
    calve_options session;
    bool json, quiet;
    int exit_status; /* what a script asked for, or -1 */
    text_list operands;
} invocation;

typedef struct {
    const char *name, *operands, *summary;
    const char *details;   /* for its help: what it does, and examples */
    const option *options; /* ends with a zeroed one; may be NULL */
    size_t least_operands, most_operands;
    /* Prints its results, and leaves a failure to the caller. */
    calve_status (*run)(calve_session *session, invocation *call, calve_error *err);
} command;

extern const command load_command, export_command, inspect_command, recover_command, run_command, sql_command;
extern const command mount_command, unmount_command, maintain_command, verify_command;

/* Both end as a command's options do. */
extern const command *const all_commands[];
extern const option common_options[];

/* Prints each with a format that takes its number and its meaning. */
void print_exit_statuses(const char *format, FILE *to);

/* calve --manual and calve --completions SHELL */
void manual_print(void);
calve_status completions_print(const char *shell, calve_error *err);

/* calve inspect --map */
calve_status map_show(calve_session *session, const invocation *call, calve_error *err);

/* Fills the command's options and `call`. Sets *help instead if that was asked for. */
calve_status options_parse(const command *c, char **arguments, invocation *call, bool *help, calve_error *err);
void options_free(const command *c, invocation *call);
void options_print_help(const command *c, FILE *to);
/* Whether one name may be a slip of the fingers for the other. */
bool options_look_alike(const char *a, const char *b);

__attribute__((format(printf, 2, 3))) calve_status usage_error(calve_error *err, const char *format, ...);
static inline calve_status no_memory(calve_error *err) {
    *err = (calve_error){CALVE_ENOMEM, 0, "out of memory"};
    return CALVE_ENOMEM;
}

/* Text for people. Use the result's `text` within the call that prints it. */

typedef struct {
    char text[48];
} words;

words show_count(uint64_t n);                    /* 1,234,567 */
words show_things(uint64_t n, const char *noun); /* 1 file, 2 files */
words show_bytes(uint64_t n);                    /* 1.5 MB */
words show_seconds(double seconds);              /* 0.42 s, 3 min 05 s */
words show_time(int64_t epoch_ms);               /* 2024-05-01 12:00:00, in UTC */

/* Prints users' text with control characters escaped, so that it cannot steer a terminal, and gives its width. With
 * no stream it only measures. */
size_t show_text(const char *text, FILE *to);
/* The columns of the terminal that the stream goes to, or 0 if it goes to none. */
unsigned show_terminal_width(FILE *to);
/* A bar filled to this fraction, in eighths of a cell, and padded with `empty` if that is not NULL. */
void show_bar(double fraction, unsigned cells, const char *empty, FILE *to);

/* JSON on standard output. `key` is NULL inside an array and at the top. */

void report_open(const char *key, char bracket);
void report_close(char bracket);
void report_text(const char *key, const char *text); /* NULL gives null */
void report_number(const char *key, int64_t n);
void report_bool(const char *key, bool truth);
void report_seconds(const char *key, double seconds);
void report_literal(const char *key, const char *literal);

/* A progress bar on standard error, if that is a terminal, for as long as a call runs. */

typedef struct progress_bar progress_bar;
progress_bar *progress_bar_start(const calve_session *session, const invocation *call);
void progress_bar_stop(progress_bar *bar);
/* Between these two the bar is off the screen, so that something else can be printed. All three take NULL. */
void progress_bar_hide(progress_bar *bar);
void progress_bar_resume(progress_bar *bar);

/* The signal that last asked the command to stop, or 0. */
extern volatile sig_atomic_t stop_signal;

/* The shell's line editor. Only one is open at a time. */

calve_status editor_open(calve_error *err);
void editor_close(void);
/* A line with its end, which lasts until the next call; NULL at the end of input or on a signal. */
const char *editor_read(const char *prompt);
void editor_remember(const char *statement);
