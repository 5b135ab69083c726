#include "base/threads.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Reads up to two numbers from a control-group file; those that are absent or "max" stay as they were. */
static void read_limit(const char *path, unsigned long long *first, unsigned long long *second) {
    char line[64], *rest;
    FILE *f = fopen(path, "re");
    if (!f) return;
    if (fgets(line, sizeof line, f) && line[0] >= '1' && line[0] <= '9') {
        *first = strtoull(line, &rest, 10);
        if (second && *rest == ' ') *second = strtoull(rest, NULL, 10);
    }
    fclose(f);
}

unsigned machine_cores(void) {
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&allowed);
    unsigned long long quota = 0, period = 0;
    read_limit("/sys/fs/cgroup/cpu.max", &quota, &period);
    if (quota && period) cores = MIN(cores, (long)((quota + period - 1) / period));
    return (unsigned)MAX(cores, 1);
}

size_t machine_memory_bytes(void) {
    unsigned long long limit = SIZE_MAX;
    read_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes", &limit, NULL);
    read_limit("/sys/fs/cgroup/memory.max", &limit, NULL);
    return MIN((size_t)limit, (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE));
}

static _Thread_local void *inherited;

void *threads_heritage(void) { return inherited; }

void *threads_swap_heritage(void *heritage) {
    void *before = inherited;
    inherited = heritage;
    return before;
}

typedef struct {
    thread_task task;
    void *context, *heritage;
    size_t count;
    atomic_size_t next;
    atomic_bool failed;
} team;

typedef struct {
    team *team;
    unsigned number;
    pthread_t thread;
    size_t failed_index; /* SIZE_MAX for none */
    calve_error error;
} member;

static void *work(void *argument) {
    member *m = argument;
    team *t = m->team;
    inherited = t->heritage;
    while (!atomic_load(&t->failed)) {
        size_t index = atomic_fetch_add(&t->next, 1);
        if (index >= t->count) break;
        if (t->task(t->context, m->number, index, &m->error) == CALVE_OK) continue;
        m->failed_index = index;
        atomic_store(&t->failed, true);
    }
    return NULL;
}

calve_status threads_for(unsigned threads, size_t count, thread_task task, void *context, calve_error *err) {
    if (count == 0) return CALVE_OK;
    size_t wanted = CLAMP(threads, 1, count);
    team t = {.task = task, .context = context, .heritage = inherited, .count = count};
    member *members = calloc(wanted, sizeof *members);
    TRY_ALLOC(members);
    for (unsigned i = 0; i < wanted; i++) members[i] = (member){.team = &t, .number = i, .failed_index = SIZE_MAX};

    size_t started = 1; /* if the system refuses a thread, the others do its share */
    while (started < wanted && pthread_create(&members[started].thread, NULL, work, &members[started]) == 0) started++;
    work(&members[0]);
    const member *worst = &members[0];
    for (size_t i = 1; i < started; i++) {
        pthread_join(members[i].thread, NULL);
        if (members[i].failed_index < worst->failed_index) worst = &members[i];
    }
    bool failed = worst->failed_index != SIZE_MAX;
    if (failed) *err = worst->error;
    free(members);
    return failed ? err->code : CALVE_OK;
}
