/* link.h: one connection to a shard. Every error names the shard and, where there is one, the remedy.
 * A COPY into the shard stays open between calls, and ends when the link is used for anything else.
 * Threads: one at a time. */
#pragma once

#include "base/buffer.h"
#include "shard/address.h"

#include <stdatomic.h>

typedef struct shard_link shard_link;

/* `tag` is the connection's application_name. Once `canceled`, which may be NULL, is true, waits end. */
FALLIBLE link_open(const shard_address *address, const char *tag, const atomic_bool *canceled, shard_link **out,
                   calve_error *err);
void link_close(shard_link *l); /* takes NULL; the server rolls back what is not prepared */
static inline void link_release(shard_link **l) { link_close(*l); }

/* From now on waits do not end early. */
void link_persist(shard_link *l);

/* One statement or several. */
FALLIBLE link_run(shard_link *l, const char *sql, calve_error *err);
/* The same, giving the first value of the last statement, or NULL if it has no row. It lasts until the next call. */
FALLIBLE link_ask(shard_link *l, const char *sql, const char **answer, calve_error *err);
/* Whether the latest failure had this SQLSTATE. */
bool link_failed_with(const shard_link *l, const char *state);

/* Sends whole rows to this binary COPY FROM STDIN, which is started unless it is the open one. */
FALLIBLE link_write(shard_link *l, const char *copy, span rows, calve_error *err);
/* Ends the open COPY, if there is one, and reports what the server made of its rows. Unread rows are dropped. */
FALLIBLE link_drain(shard_link *l, calve_error *err);

/* Starts a binary COPY TO STDOUT, and returns once the server has taken its snapshot. */
FALLIBLE link_start_reading(shard_link *l, const char *copy, calve_error *err);
/* Appends whole rows, stopping at either limit; none at the end. */
FALLIBLE link_read(shard_link *l, size_t most_rows, size_t most_bytes, buffer *rows, calve_error *err);
