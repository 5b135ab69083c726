/* survey.h: how each column of each text file spells its numbers and dates.
 * V1. A column has one spelling in a file: the one that most of its telling values have.
 * V2. A column with no such value follows the file's other columns if they agree, and for dates then the other files.
 * V3. The first rows commonly settle it. A value that they leave open has the file read on until something does.
 * V4. Until a column's own values have settled it, any value that could do so is a fault. That has the column surveyed,
 *     and if a spelling changes the load must start again. The survey outlives it, and remembers.
 * V5. A load has one currency sign, the first that it meets, so that amounts in two currencies are never mixed.
 * Any thread may call these. */
#pragma once

#include "format/feed.h"

typedef struct survey survey;

/* Takes the user's choices: a date mask and a currency sign or NULLs, and MARK_PLAIN for no decimal mark. */
FALLIBLE survey_new(size_t most_files, const char *date_format, decimal_mark mark, const char *currency, survey **out,
                    calve_error *err);
void survey_free(survey *s);
/* What the load learns of its JSON files. A change there is a change of the survey. */
struct json_findings *survey_findings(const survey *s);
/* The sign that earlier loads met, or NULL. It becomes this load's, unless the user has chosen. */
void survey_adopt_currency(survey *s, const char *sign);
/* Appends the load's sign, if it has one. */
void survey_print_currency(const survey *s, buffer *out);
/* Before each pass over the files. */
void survey_begin(survey *s);

/* Sets the spelling in each column's style, before any claim on the input, which is file `index` of the plan. Column i
 * is the input's column i, and its style says whether its type, which may then be NULL, is a guess. Fails, naming the
 * value and the flag, where nothing settles a value that has two readings.
 * The arena lasts as long as the input. Without one, what is found is kept for the next call on that file. */
FALLIBLE survey_file(survey *s, const feed_plan *files, size_t index, input *in, read_column *columns,
                     const char *const *names, size_t count, arena *a, calve_error *err);
/* For a value that column `source` of that file refused. */
FALLIBLE survey_take_value(survey *s, const feed_plan *files, size_t index, size_t source, span text, calve_error *err);
bool survey_changed(const survey *s);

/* For a load whose files are read by several processes, each with a survey of its own. Between passes. */

/* What depends on all of its files. */
typedef struct {
    uint32_t currency; /* or 0 */
    bool has_orders;
    unsigned orders;
} survey_common;
survey_common survey_get_common(const survey *s);
/* A `partial` survey has only some of the files. If it needs the orders and lacks them, reading is CALVE_ECONFLICT. */
void survey_set_common(survey *s, survey_common common, bool partial);
bool survey_lacks_orders(const survey *s);
FALLIBLE survey_read_orders(survey *s, const feed_plan *files, calve_error *err);

/* The columns of a file in which a late value has changed a spelling. */
size_t survey_late_columns(const survey *s, size_t index, const size_t **sources);
/* Has such a column surveyed before the file is read. *added is set if that is news. */
FALLIBLE survey_add_late_column(survey *s, size_t index, size_t source, bool *added, calve_error *err);

/* Appends the flags that would pin what this pass has guessed, each after a space. */
void survey_print_flags(const survey *s, buffer *out);
