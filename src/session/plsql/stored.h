/* stored.h: stored procedures and functions. The dictionary holds the text of each, from PROCEDURE or FUNCTION on. */
#pragma once

#include "session/work.h"

/* Whether it compiles as things are now. */
FALLIBLE plsql_routine_is_valid(session *s, qualified_name name, bool *out, calve_error *err);
