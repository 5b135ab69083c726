/* ticker.h: the thread that tells a session's caller how far a call has come. */
#pragma once

#include "calve.h"

typedef struct ticker ticker;

/* NULL if the system refuses a thread; the call then runs without one. */
ticker *ticker_start(calve_session *session, calve_progress_callback tell, void *context);
void ticker_stop(ticker *t); /* takes NULL */
