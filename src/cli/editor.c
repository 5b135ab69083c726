/* editor.c: line editing and history for the shell. libedit is loaded here, so no other command pays for it. */
#include "cli/cli.h"

#include <dlfcn.h>
#include <histedit.h>
#include <limits.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { HISTORY_ENTRIES = 1000 };

#define LIBEDIT_FUNCTIONS(X)                                                                                           \
    X(el_init) X(el_end) X(el_set) X(el_source) X(el_resize) X(el_gets) X(history_init) X(history_end) X(history)
#define DECLARE(name) __typeof__(name) *name;
static struct { LIBEDIT_FUNCTIONS(DECLARE) } libedit;

static EditLine *editor;
static History *past;
static char history_path[PATH_MAX];
static const char *present_prompt;

static const char *give_prompt(EditLine *e) { return (void)e, present_prompt; }

static bool load_library(void) {
    void *library = dlopen("libedit.so.2", RTLD_NOW | RTLD_LOCAL);
#define FIND(name) &&(libedit.name = (__typeof__(name) *)dlsym(library, #name))
    return library LIBEDIT_FUNCTIONS(FIND);
}

calve_status editor_open(calve_error *err) {
    if (!load_library())
        return usage_error(
            err, "the shell needs libedit: install Debian's package libedit2, or your system's equivalent (%s)",
            dlerror());
    setlocale(LC_CTYPE, "C.UTF-8"); /* statements are UTF-8, whatever the environment says */
    editor = libedit.el_init("calve", stdin, show_terminal_width(stdout) ? stdout : stderr, stderr);
    past = libedit.history_init();
    if (!editor || !past) return editor_close(), no_memory(err);
    HistEvent event;
    libedit.history(past, &event, H_SETSIZE, HISTORY_ENTRIES);
    libedit.history(past, &event, H_SETUNIQUE, 1);
    const char *home = getenv("HOME");
    if (home) snprintf(history_path, sizeof history_path, "%s/.calve_history", home);
    libedit.history(past, &event, H_LOAD, history_path);
    libedit.el_set(editor, EL_EDITOR, "emacs");
    libedit.el_set(editor, EL_PROMPT, give_prompt);
    libedit.el_set(editor, EL_HIST, libedit.history, past);
    libedit.el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    libedit.el_set(editor, EL_BIND, "^I", "ed-insert", NULL);
    libedit.el_source(editor, NULL);
    return CALVE_OK;
}

void editor_close(void) {
    if (editor) libedit.el_end(editor);
    if (past) libedit.history_end(past);
    editor = NULL, past = NULL;
}

/* libedit's own handling of signals is left off, because it passes each one on to the whole process group. */
static void let_signals_end_reads(bool ends) {
    static const int STOPPING[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof STOPPING / sizeof *STOPPING; i++) {
        struct sigaction action;
        sigaction(STOPPING[i], NULL, &action);
        action.sa_flags = ends ? action.sa_flags & ~SA_RESTART : action.sa_flags | SA_RESTART;
        sigaction(STOPPING[i], &action, NULL);
    }
}

const char *editor_read(const char *prompt) {
    int count;
    present_prompt = prompt;
    fflush(stdout);
    libedit.el_resize(editor);
    let_signals_end_reads(true);
    const char *line = libedit.el_gets(editor, &count);
    let_signals_end_reads(false);
    return count > 0 ? line : NULL;
}

void editor_remember(const char *statement) {
    if (!statement[strspn(statement, " \t\n")] || calve_may_hold_secret(statement)) return;
    HistEvent event;
    libedit.history(past, &event, H_ENTER, statement);
    mode_t before = umask(077);
    libedit.history(past, &event, H_SAVE, history_path);
    umask(before);
}
