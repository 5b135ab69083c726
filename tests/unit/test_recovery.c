/* Recovery. A traced child process is killed at, or fails at, each system call that changes the disk in turn. */
#include "table_fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

static void recovery_removes_a_dead_writers_files_and_spares_a_live_ones(void **state) {
    (void)state;
    OK(load("t", "first"));
    close_house();
    int go[2];
    assert_int_equal(pipe(go), 0);
    if (!fork()) {
        char byte;
        table *t;
        assert_int_equal(read(go[0], &byte, 1), 1);
        open_house(root);
        transaction *tx = begin_on("t", &t);
        OK(load_into(tx, "t", "dead", E));
        OK(load_into(tx, "never", "dead", E));
        OK(storage_write(TEXT("%s/run", warehouse_spill_folder(house)), 0, span_of("rows"), E));
        raise(SIGKILL);
    }
    open_house(root);
    table *t;
    transaction *live = begin_on("t", &t);
    OK(add_file(t, 10, NULL, E));
    assert_int_equal(write(go[1], "", 1), 1);
    wait(NULL);
    close(go[0]), close(go[1]);
    recovery_report report;
    OK(warehouse_recover(house, &scratch, &report, E));
    assert_true(report.nsettled == 2 && report.live_writers == 1 && report.spill_files_removed == 1);
    assert_true(name_equal(report.settled[1].table, NAME("never")) && !report.settled[1].committed);
    assert_true(report.settled[0].files_removed == 1 && report.settled[0].bytes_removed == 4);
    finish(live, CALVE_OK);
    assert_int_equal(rows_in("t"), 11);
    assert_int_equal(rmdir(warehouse_spill_folder(house)), 0);
    assert_tidy();
}

static void a_writer_taken_for_dead_cannot_commit(void **state) {
    (void)state;
    OK(load("t", "first"));
    table *t;
    transaction *tx = begin_on("t", &t);
    OK(add_file(t, 10, NULL, E));
    OK(storage_remove(TEXT("%s/catalog.locks", root), E));
    OK(load("t", "second"));
    background_finish(house);
    EXPECT(CALVE_ECONFLICT, transaction_commit(tx, E));
    transaction_end(tx);
    assert_int_equal(rows_in("t"), 2);
    assert_tidy();
}

#ifdef __x86_64__
typedef enum { KILL, FAIL_ONCE, FAIL_FROM_THEN_ON, FAULT_KINDS } fault_kind;
enum { KILLED = -1 };

static bool changes_disk(const struct user_regs_struct *r) {
    switch (r->orig_rax) {
    case SYS_openat: return r->rdx & O_CREAT;
    case SYS_pwrite64: return r->rdx > 1; /* SQLite sizes its shared memory a byte at a time */
    case SYS_ftruncate:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_mkdir:
    case SYS_rmdir:
    case SYS_unlink: return true;
    default: return false;
    }
}

static calve_status run_alone(calve_status (*work)(void)) {
    calve_status status = warehouse_open(root, NULL, &house, E);
    if (status == CALVE_OK) status = work();
    close_house();
    return status;
}

/* Gives the work's status, or KILLED. */
static int run_with_fault(calve_status (*work)(void), fault_kind kind, int nth, bool *fired) {
    pid_t child = fork();
    if (!child) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL)) _exit(0);
        raise(SIGSTOP);
        _exit((int)run_alone(work));
    }
    int status, seen = 0;
    waitpid(child, &status, 0);
    if (!WIFSTOPPED(status)) skip(); /* tracing is not allowed here */
    long pending_error = 0;
    for (bool entering = true;; entering = !entering) {
        ptrace(PTRACE_SYSCALL, child, NULL, NULL);
        waitpid(child, &status, 0);
        *fired = seen >= nth;
        if (!WIFSTOPPED(status)) return WIFEXITED(status) ? WEXITSTATUS(status) : KILLED;
        assert_int_equal(WSTOPSIG(status), SIGTRAP);
        if (!entering && !pending_error) continue;
        struct user_regs_struct r;
        ptrace(PTRACE_GETREGS, child, NULL, &r);
        if (!entering) {
            r.rax = (unsigned long long)-pending_error;
            pending_error = 0;
        } else if (changes_disk(&r) && ++seen >= nth && (seen == nth || kind == FAIL_FROM_THEN_ON)) {
            if (kind == KILL) kill(child, SIGKILL);
            pending_error = r.orig_rax == SYS_pwrite64 && nth % 2 ? ENOSPC : EIO;
            r.orig_rax = ~0ULL;
        } else {
            continue;
        }
        ptrace(PTRACE_SETREGS, child, NULL, &r);
    }
}

typedef struct {
    calve_status (*prepare)(void), (*work)(void);
    int64_t before, after; /* rows in each of the tables a and b */
} scenario;

static void sweep(scenario s) {
    close_house();
    for (fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        bool fired = true;
        for (int nth = 1; fired; nth += kind == FAIL_FROM_THEN_ON ? 3 : 1) {
            remove_tree(sandbox);
            if (s.prepare) OK(run_alone(s.prepare));
            int outcome = run_with_fault(s.work, kind, nth, &fired);
            assert_true(fired ? outcome != KILLED || kind == KILL : outcome == CALVE_OK && nth > 10);
            open_house(root);
            int64_t rows = rows_in("a");
            bool either = outcome == KILLED || outcome == CALVE_EUNSURE;
            if (rows != rows_in("b") ||
                !((rows == s.before && outcome != CALVE_OK) || (rows == s.after && (outcome == CALVE_OK || either))))
                fail_msg("fault %d at call %d gave %d and %d rows", kind, nth, outcome, (int)rows);
            OK(s.work());
            assert_true(rows_in("a") == s.after && rows_in("b") == s.after);
            assert_tidy();
            close_house();
            assert_int_equal(list(root).count,
                             2 + exists(TEXT("%s/main", root)) + exists(TEXT("%s/catalog.reserve", root)));
        }
    }
}

static calve_status change_both(calve_status (*change)(transaction *tx, const char *name)) {
    TRANSACTION tx = NULL;
    TRY(transaction_begin(house, &tx, E));
    TRY(change(tx, "a"));
    TRY(change(tx, "b"));
    return transaction_commit(tx, E);
}

static calve_status load_new(transaction *tx, const char *name) { return load_into(tx, name, "new", E); }
static calve_status load_both(void) { return change_both(load_new); }

static calve_status replace_rows(transaction *tx, const char *name) {
    table *t;
    TRY(open_or_create(tx, name, &t, E));
    TRY(table_truncate(t, E));
    return load_into(tx, name, "old", E);
}

/* The next commit drops a metadata file and a snapshot, with its data and its history. */
static calve_status age_tables(void) {
    property properties[] = {{"history.expire.min-snapshots-to-keep", "1"},
                             {"calve.expire.max-snapshots", "2"},
                             {"write.metadata.previous-versions-max", "1"}};
    definition.properties = (property_list){properties, COUNT_OF(properties)};
    calve_status status = change_both(replace_rows);
    definition.properties = (property_list){0};
    TRY(status);
    return change_both(replace_rows);
}

static calve_status prepare_purge(void) {
    TRY(load("a", "first"));
    definition.location = TEXT("%s/shared/location", root);
    calve_status status = load("b", "first");
    definition.location = NULL;
    return status;
}

static calve_status purge(transaction *tx, const char *name) {
    table *t;
    calve_status status = transaction_open_table(tx, NAME(name), &t, E);
    return status == CALVE_OK ? table_drop(t, true, E) : status == CALVE_ENOTFOUND ? CALVE_OK : status;
}

static calve_status purge_both(void) { return change_both(purge); }

static void faults_in_a_first_load(void **state) {
    (void)state;
    sweep((scenario){NULL, load_both, -1, 1});
}

static void faults_in_a_load_that_expires_files(void **state) {
    (void)state;
    sweep((scenario){age_tables, load_both, 1, 2});
}

static void faults_in_a_purge(void **state) {
    (void)state;
    sweep((scenario){prepare_purge, purge_both, 1, -1});
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(recovery_removes_a_dead_writers_files_and_spares_a_live_ones),
        TEST(a_writer_taken_for_dead_cannot_commit),
#ifdef __x86_64__
        TEST(faults_in_a_first_load),
        TEST(faults_in_a_load_that_expires_files),
        TEST(faults_in_a_purge),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
