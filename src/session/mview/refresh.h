/* refresh.h: brings a materialized view's rows up to date, within the open transaction. */
#pragma once

#include "session/mview/binding.h"

/* REFRESH_UNSAID stands for the view's own method. */
FALLIBLE mview_refresh(mview_binding *b, sql_refresh_method method, calve_error *err);

/* Why no change to any of its tables could be refreshed fast, or NULL. */
FALLIBLE mview_never_fast(const mview_binding *b, const char **obstacle, calve_error *err);
