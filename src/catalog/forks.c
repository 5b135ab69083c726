#include "catalog/forks.h"

#include "base/threads.h"

#include <sqlite3.h>

/* It prefers readers, so one that waits for another's transaction cannot shut that one out. */
static pthread_rwlock_t inside = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER; /* taken while forks are held */
static forks_entry *listed;

static void before_fork(void) { pthread_rwlock_wrlock(&inside); }
static void in_parent(void) { pthread_rwlock_unlock(&inside); }

static void in_child(void) {
    for (; listed; listed = listed->next) {
        if (!*listed->db) continue;
        sqlite3_db_config(*listed->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        sqlite3_close(*listed->db);
        *listed->db = NULL;
    }
    pthread_rwlock_init(&inside, NULL); /* its owner was a thread of the parent */
}

static void watch_forks(void) { pthread_atfork(before_fork, in_parent, in_child); }

int forks_hold(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    return pthread_rwlock_rdlock(&inside) == 0;
}

void forks_allow(const int *held) {
    if (*held) pthread_rwlock_unlock(&inside);
}

void forks_list(forks_entry *entry, struct sqlite3 **db) {
    HOLD_FORKS();
    LOCKED(&list_lock);
    *entry = (forks_entry){db, listed};
    listed = entry;
}

void forks_unlist(forks_entry *entry) {
    HOLD_FORKS();
    LOCKED(&list_lock);
    forks_entry **link = &listed;
    while (*link && *link != entry) link = &(*link)->next;
    if (*link) *link = entry->next;
}
