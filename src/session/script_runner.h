/* script_runner.h: carries out what sql/script.h reads. See "Scripts" in calve.h.
 * R1. Only a script that reaches its end or an EXIT commits by itself; an interrupted one never does.
 * R2. Once it has ended, nothing more runs. */
#pragma once

#include "session/script_format.h"
#include "session/session.h"
#include "sql/script.h"

#include <stdio.h>

typedef enum {
    SWITCH_SERVEROUTPUT,
    SWITCH_AUTOCOMMIT,
    SWITCH_EXITCOMMIT,
    SWITCH_ECHO,
    SWITCH_FEEDBACK,
    SWITCH_HEADING,
    SWITCH_TERMOUT,
    SWITCH_TIMING,
    SWITCH_COUNT
} runner_switch;

typedef struct {
    const char *name;
    buffer value;
    bool defined;
    const char *column; /* whose values define it (NEW_VALUE), or NULL */
} substitution;

typedef struct {
    const char *name;
    datatype type;
    value value;
    buffer bytes; /* of the value */
} bind_variable;

typedef struct {
    calve_script_options options;
    session *session;
    progress *progress;
    arena arena; /* for the runner's life */

    script_settings reading;
    script *fed;
    const char *file; /* that is being run, or NULL */
    unsigned depth;   /* of files */
    bool switches[SWITCH_COUNT];
    script_exit whenever[2]; /* after an SQL error, and after one of the system */
    bool ended;
    int exit_status, last_error;
    bool creating_routine;      /* so that a note is what its compiler said */
    calve_error routine_errors; /* the text of that note for the latest routine, or none */

    SQL_LIST(substitution) substitutions;
    SQL_LIST(bind_variable) binds;

    FILE *spool;
    const char *spool_path;
    result_text result;
    bool line_open;  /* part of a line of rows has been written */
    bool explaining; /* so that SERVEROUTPUT OFF does not hide the plan */
} runner;

/* `r` must not move. Close it even after a failure. The runner takes the session's messages. */
FALLIBLE runner_open(runner *r, session_options where, const calve_script_options *options, calve_error *err);
void runner_close(runner *r);
FALLIBLE runner_feed(runner *r, span text, calve_error *err);
FALLIBLE runner_run_file(runner *r, const char *path, calve_error *err);
FALLIBLE runner_finish(runner *r, calve_error *err);
FALLIBLE runner_define(runner *r, const char *name, span text, calve_error *err);
bool runner_must_hide(span statement);

/* The rest is for the runner's own files. */

/* script_runner.c */
FALLIBLE runner_include(runner *r, const char *path, bool beside_script, arena *a, calve_error *err);
FALLIBLE runner_leave(runner *r, const script_exit *how, calve_error *err);

/* script_commands.c */
FALLIBLE runner_carry_out(runner *r, const script_command *c, arena *a, calve_error *err);

/* script_variables.c */
substitution *runner_find_substitution(runner *r, const char *name);
const char *runner_lookup(void *self, const char *name);
FALLIBLE runner_watch_column(runner *r, const char *column_name, const char *name, calve_error *err);
FALLIBLE runner_take_new_values(runner *r, const schema *columns, const batch *rows, calve_error *err);
FALLIBLE runner_declare_bind(runner *r, const script_command *c, arena *a, calve_error *err);
FALLIBLE runner_find_bind(runner *r, const char *name, bind_variable **out, calve_error *err);
session_scope runner_scope(runner *r);
/* Converts as SQL does without being asked. */
FALLIBLE runner_convert(runner *r, const datatype *from, value v, const datatype *to, arena *a, value *out,
                        calve_error *err);

/* script_output.c */
/* Writes one line. */
MUST_USE PRINTF_LIKE(4, 5) calve_status
    runner_say(runner *r, calve_text_kind kind, calve_error *err, const char *format, ...);
FALLIBLE runner_take_message(void *self, message_kind kind, span line, calve_error *err);
row_sink runner_sink(runner *r);
/* Drops what a failed query has not written yet. */
void runner_drop_result(runner *r);
/* NULL only closes the present file. */
FALLIBLE runner_spool(runner *r, const char *path, bool append, calve_error *err);
/* Adds the extension if the file's name has none. NULL when memory runs out. */
MUST_USE const char *path_with_extension(const char *path, const char *extension, arena *a);
