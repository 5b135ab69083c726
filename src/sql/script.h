/* script.h: cuts a script into statements and SQL*Plus commands, substitutes &variables, and parses each in turn.
 * It does no I/O: the caller feeds it text, keeps the variables, and opens the file of an @ with another reader.
 *
 * - A statement ends at a semicolon, at a line that holds only a slash, or at the end of the script.
 * - A block, procedure or function ends at the semicolon after its last END, so its slash may be missing.
 * - A slash after a statement that has already ended does nothing. (SQL*Plus would run the statement again.)
 * - A blank line ends nothing. A hyphen that ends a line continues it, unless it stands between two operands.
 * - Substitution happens when a statement is reached, in strings and hints too but not in comments. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "sql/statement.h"

/* What a script shares with the scripts that it runs. Zero, apart from the callback, is the default. */
typedef struct {
    /* The value of &name, or NULL if it has none. The name is in lower case. The value is copied at once. */
    const char *(*lookup)(void *context, const char *name);
    void *context;
    /* The reader keeps these, from SET DEFINE, SET SCAN and SET ESCAPE. */
    bool define_off;
    char define, escape;
    bool doubled; /* during a lookup: the name was written with && */
} script_settings;

/* Each comment names the fields that the kind uses. Commands that only affect SQL*Plus's display yield nothing. */
typedef enum {
    COMMAND_NONE,      /* all that was fed is used up: feed more, or stop if script_end was called */
    COMMAND_STATEMENT, /* statement; also EXEC */
    COMMAND_DEFINE,    /* name, text; without text it shows the variable, and without a name all of them */
    COMMAND_UNDEFINE,  /* arguments: the names */
    COMMAND_ACCEPT,    /* name, text: the default or NULL; prompt */
    COMMAND_NEW_VALUE, /* COLUMN text NEW_VALUE name: queries that return this column define the variable */
    COMMAND_RUN,       /* @, @@ and START. text: the path; arguments; beside_script for @@ */
    COMMAND_PROMPT,    /* text */
    COMMAND_WHENEVER,  /* os_error, exit: leaves is false for CONTINUE */
    COMMAND_EXIT,      /* exit */
    COMMAND_VARIABLE,  /* name, type, value: the initial one or NULL */
    COMMAND_PRINT,     /* arguments: the names; none for all */
    COMMAND_DESCRIBE,  /* object */
    COMMAND_SHOW,      /* name: "errors", "user" and so on */
    COMMAND_SPOOL,     /* text: the path, or NULL for OFF; append */
    COMMAND_SET,       /* switches */
} script_command_kind;

/* One of serveroutput, autocommit, exitcommit, echo, feedback, heading, termout and timing. */
typedef struct {
    const char *name;
    bool on;
} script_switch;

typedef struct {
    bool leaves, status_said;
    enum { EXIT_WITH_NUMBER, EXIT_WITH_ERROR_CODE, EXIT_WITH_BIND, EXIT_WITH_DEFINE } status_from;
    int status;           /* SUCCESS is 0, FAILURE 1 and WARNING 2 */
    const char *variable; /* that holds the status */
    enum { PENDING_UNSAID, PENDING_COMMIT, PENDING_ROLLBACK, PENDING_KEEP } pending;
} script_exit;

typedef struct {
    sql_place at;
    script_command_kind kind;
    sql_statement *statement;
    const char *name; /* in lower case */
    const char *text, *prompt;
    SQL_LIST(const char *) arguments;
    bool beside_script, os_error, append;
    SQL_LIST(script_switch) switches;
    script_exit exit;
    sql_type type;
    sql_expr *value;
    sql_object object;
} script_command;

typedef struct script script;

/* Borrows the name (which may be NULL) and the settings. NULL when memory runs out. */
MUST_USE script *script_new(const char *name, script_settings *settings);
void script_free(script *s);

/* Adds text, cut anywhere. A line is not looked at until it is whole or script_end says that nothing follows. */
FALLIBLE script_feed(script *s, span text, calve_error *err);
void script_end(script *s);

/* The next command, wholly in the arena. After an error the reader stands past the bad command, and can go on.
 * CONNECT, HOST and the like are errors. */
FALLIBLE script_next(script *s, arena *a, script_command *out, calve_error *err);

/* After COMMAND_NONE: whether a statement has begun and needs more lines. */
bool script_is_midway(const script *s);

/* Forgets the text that has not been returned yet, as a shell does on an interrupt. */
void script_discard(script *s);
