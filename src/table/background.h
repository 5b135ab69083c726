/* background.h: recovery beside a command's own work, on a thread that has its own handle of the warehouse. */
#pragma once

#include "table/warehouse.h"

/* Sets about what dead writers have left, and gives true if nothing is left. It returns at once, unless the disk is so
 * full that the caller needs the room. A failure is not the caller's, and is left to `calve recover`. */
bool background_recover(warehouse *w);

/* Waits for the thread. After a while, or once the warehouse is canceled, it is told to stop waiting for others: what
 * it has not done stays in the ledger. */
void background_finish(warehouse *w);
