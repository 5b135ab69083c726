/* locks.h: who is alive, and which snapshots are being read. Each lock is one byte of the empty file catalog.locks,
 * chosen by a hash of what it guards. The kernel lets go when the holder closes the file or dies, so there is nothing
 * to clean up. Locks belong to an opening of the file, so two in one process exclude each other too. Nothing waits. */
#pragma once

#include "base/error.h"

typedef struct {
    int fd; /* or -1 */
} lock_set;

#define NO_LOCKS ((lock_set){-1})

typedef struct {
    int64_t offset;
} lock_key;

lock_key lock_of_writer(const char *transaction_id);
lock_key lock_of_recoverer(const char *transaction_id);
lock_key lock_of_table(const char *table_uuid); /* shared by its readers */
lock_key lock_of_snapshot(const char *table_uuid, int64_t snapshot_id);

FALLIBLE locks_create(const char *folder, calve_error *err);

/* *taken is false if another holder is in the way. Sharing creates nothing and needs no right to write: where there is
 * no file, nobody has an exclusive lock, and it succeeds. */
FALLIBLE locks_share(lock_set *locks, const char *folder, lock_key key, bool *taken, calve_error *err);
FALLIBLE locks_take(lock_set *locks, const char *folder, lock_key key, bool *taken, calve_error *err);

/* Whether a holder other than this set has the lock, in either way. Takes nothing. */
FALLIBLE locks_are_held(lock_set *locks, const char *folder, lock_key key, bool *held, calve_error *err);

void locks_let_go(lock_set *locks, lock_key key);
/* Lets go of them all. */
void locks_release(lock_set *locks);
