/* identity.h: the rules of identity columns. defaults.h stores them. */
#pragma once

#include "session/work.h"

/* Refuses a statement's own value for a column that is GENERATED ALWAYS. */
FALLIBLE identity_check_given(const table *t, const field *f, bool inserting, sql_place at, calve_error *err);
/* ORA-30673, for changing the identity of a column that has none. */
FALLIBLE refuse_as_identity(const sql_column *declared, calve_error *err);
/* Turns START WITH LIMIT VALUE into the start that follows the column's values. */
FALLIBLE identity_start_after_column(session *s, table *t, const field *f, qualified_name sequence_name,
                                     sql_sequence *options, calve_error *err);
