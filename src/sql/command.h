/* command.h: SQL*Plus's own commands, which take a line and need no semicolon. */
#pragma once

#include "sql/script.h"

typedef struct command_form command_form;

/* The command that `text` starts with, or NULL if it starts with a statement. */
const command_form *command_find(span text);

/* Where the command ends in `text`; SIZE_MAX if it goes on past the last line. */
size_t command_size(const command_form *form, span text);

/* Whether the byte is a hyphen that ends its line, and so joins the next line to a command. */
bool command_continues_at(span text, size_t offset);

/* Whether its text means anything. If not, it is neither substituted nor shown: CONNECT holds a password. */
bool command_reads_text(const command_form *form);

/* Leaves `out` as COMMAND_NONE for a command that needs nothing of the caller. */
FALLIBLE command_parse(const command_form *form, sql_source *source, script_settings *settings, arena *a,
                       script_command *out, calve_error *err);
