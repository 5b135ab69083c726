/* ship.h: rows on their way to real shards. */
#pragma once

#include "load/sink.h"
#include "table/shards/sharding.h"

typedef struct shipment shipment;

/* For a table that is in shards. It lives in the arena. */
FALLIBLE shipment_new(table *t, bool dry_run, arena *a, shipment **out, calve_error *err);

/* These two serve any number of threads, and take batches whose `cuts` are chunks. */

/* Adds a fault to each row of another shard than the one that the warehouse acts as. */
void shipment_check(const shipment *s, const sink_batch *b, fault_list *faults);
FALLIBLE shipment_send(shipment *s, const sink_batch *b, arena *scratch, calve_error *err);

/* Waits until the shards have taken every row. */
FALLIBLE shipment_finish(shipment *s, calve_error *err);

/* At the commit: sends the rows of these files of a duplicated table, or with NULL of all, to each of the shards. */
FALLIBLE ship_copies(table *t, const text_list *files, text_list shards, calve_error *err);
