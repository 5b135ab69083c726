/* progress_bar.c: a thread that redraws one line while the library works. */
#include "cli/cli.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

enum { REDRAW_NS = 100000000, TEXT_COLUMNS = 64 };

struct progress_bar {
    const calve_session *session;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopping;
    bool stopped, drawn;
};

/* Reading and writing each count for half of the work, since a clustered load writes nothing until all is read. */
static double fraction_done(calve_progress p) {
    double read = p.bytes_total ? (double)p.bytes_read / (double)p.bytes_total : 0;
    double written = p.rows_read ? (double)p.rows_written / (double)p.rows_read : 0;
    double done = read * (1 + written) / 2;
    return done < 1 ? done : 1;
}

static void draw(calve_progress p, double seconds) {
    double done = fraction_done(p);
    unsigned width = show_terminal_width(stderr), cells = width > TEXT_COLUMNS + 30 ? 30 : width - TEXT_COLUMNS;
    bool reading = p.bytes_read < p.bytes_total;
    fputs("\r\033[K", stderr);
    if (p.bytes_total == 0) { /* a pipe, whose size is not known */
        fprintf(stderr, "received %s  %s/s", show_bytes(p.bytes_read).text,
                show_bytes((uint64_t)((double)p.bytes_read / seconds)).text);
        return;
    }
    if (width > TEXT_COLUMNS) show_bar(done, cells, "·", stderr);
    char text[256];
    snprintf(text, sizeof text, " %3.0f%%  %s %s  %s/s  %s left", 100 * done, reading ? "read" : "wrote",
             show_things(reading ? p.rows_read : p.rows_written, "row").text,
             show_bytes((uint64_t)((double)p.bytes_read / seconds)).text,
             done > 0 ? show_seconds(seconds * (1 - done) / done).text : "?");
    fprintf(stderr, "%.*s", (int)(width > TEXT_COLUMNS ? TEXT_COLUMNS : width) - 1, text);
    fflush(stderr);
}

static void erase(progress_bar *bar) {
    if (bar->drawn) fputs("\r\033[K", stderr);
    bar->drawn = false;
}

static void *redraw(void *argument) {
    progress_bar *bar = argument;
    uint64_t read_before = 0;
    sigset_t all; /* a signal must reach the thread that may be waiting for input */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    struct timespec started, now;
    clock_gettime(CLOCK_MONOTONIC, &started);
    pthread_mutex_lock(&bar->lock);
    for (now = started; !bar->stopped;) {
        now.tv_sec += (now.tv_nsec + REDRAW_NS) / 1000000000;
        now.tv_nsec = (now.tv_nsec + REDRAW_NS) % 1000000000;
        pthread_cond_clockwait(&bar->stopping, &bar->lock, CLOCK_MONOTONIC, &now);
        clock_gettime(CLOCK_MONOTONIC, &now);
        calve_progress p = calve_get_progress(bar->session);
        bool idle = p.bytes_total + p.bytes_read == 0 || p.bytes_read < read_before; /* or on to another load */
        read_before = p.bytes_read;
        if (idle) started = now, erase(bar);
        if (bar->stopped || idle) continue;
        draw(p, (double)(now.tv_sec - started.tv_sec) + (double)(now.tv_nsec - started.tv_nsec) / 1e9);
        bar->drawn = true;
    }
    erase(bar);
    pthread_mutex_unlock(&bar->lock);
    return NULL;
}

progress_bar *progress_bar_start(const calve_session *session, const invocation *call) {
    progress_bar *bar = call->quiet || !show_terminal_width(stderr) ? NULL : malloc(sizeof *bar);
    if (!bar) return NULL;
    *bar = (progress_bar){.session = session, .lock = PTHREAD_MUTEX_INITIALIZER, .stopping = PTHREAD_COND_INITIALIZER};
    return pthread_create(&bar->thread, NULL, redraw, bar) ? free(bar), NULL : bar;
}

void progress_bar_stop(progress_bar *bar) {
    if (!bar) return;
    pthread_mutex_lock(&bar->lock);
    bar->stopped = true;
    pthread_cond_signal(&bar->stopping);
    pthread_mutex_unlock(&bar->lock);
    pthread_join(bar->thread, NULL);
    free(bar);
}

void progress_bar_hide(progress_bar *bar) {
    if (!bar) return;
    pthread_mutex_lock(&bar->lock);
    erase(bar);
}

void progress_bar_resume(progress_bar *bar) {
    if (!bar) return;
    fflush(stdout);
    pthread_mutex_unlock(&bar->lock);
}
