/* forks.h: SQLite in a process that forks.
 * SQLite shares one record of a file's locks among a process's connections, and a child inherits the record but not the
 * locks. Its own connection would then take none, and the parent could remove the log that the child commits to. So a
 * child closes the connections that it inherits, and a fork waits until no thread is inside SQLite. */
#pragma once

#include "base/common.h"

/* Must not move while it is listed. */
typedef struct forks_entry {
    struct sqlite3 **db; /* is NULL in a child */
    struct forks_entry *next;
} forks_entry;

void forks_list(forks_entry *entry, struct sqlite3 **db);
void forks_unlist(forks_entry *entry);

int forks_hold(void);
void forks_allow(const int *held);
/* Until the end of the scope. These may nest. */
#define HOLD_FORKS() SCOPED(forks_allow) __attribute__((unused)) const int forks_held_ = forks_hold()
