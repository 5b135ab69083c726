/* plan.c: the driver's side of a load by tasks. It is an ordinary load, on a thread of its own, which waits whenever it
 * has a round to be run. Either that thread or the caller's is at work, never both. */
#include "api/load.h"
#include "session/defaults.h"
#include "table/distributed/driver.h"

#include <stdlib.h>

typedef struct planned_load {
    calve_session *session;
    arena arena;
    file_load job;
    load_driver driver;
    pthread_t thread;
    pthread_mutex_t lock; /* over whose turn it is */
    pthread_cond_t turn_passed;
    bool loads_turn, is_over, is_abandoned;
    calve_plan plan;
    round_results results;
    calve_error failure;
} planned_load;

static void give_turn(planned_load *p, bool to_load) {
    LOCKED(&p->lock);
    p->loads_turn = to_load;
    pthread_cond_signal(&p->turn_passed);
}

static void await_turn(planned_load *p, bool of_load) {
    LOCKED(&p->lock);
    while (p->loads_turn != of_load) pthread_cond_wait(&p->turn_passed, &p->lock);
}

static calve_status hand_out(void *context, const calve_plan *round, round_results *out, calve_error *err) {
    planned_load *p = context;
    p->plan = *round;
    give_turn(p, false), await_turn(p, true);
    *out = p->results;
    return p->is_abandoned ? error_set(err, CALVE_ECANCELED, "the load was abandoned") : CALVE_OK;
}

/* A sequence is in the warehouse, which tasks cannot reach. */
static calve_status check_defaults(const table *t, bool *by_chance, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const schema *columns = &table_view(t)->schema;
    for (const field *f = columns->fields; f < columns->fields + columns->count; f++) {
        const bound *e;
        TRY(session_bind_default(t, f, &a, &e, err));
        *by_chance |= e && e->traits & BOUND_VOLATILE;
        if (e && e->traits & BOUND_NEEDS_SESSION)
            return error_set(err, CALVE_EUSAGE,
                             "the column %s of %s.%s takes its values from a sequence, which needs a load in one "
                             "process; let the tasks load a staging table, and INSERT from that",
                             f->name, NAME_ARGS(table_name(t)));
    }
    return CALVE_OK;
}

static calve_status make_pass(void *context, const load_pass *pass, load_result *out, calve_error *err) {
    load_driver *d = &((planned_load *)context)->driver;
    TRY(check_defaults(pass->target->table, &d->by_chance, err));
    return driver_make_pass(d, pass, out, err);
}

static void *run_load(void *context) {
    planned_load *p = context;
    WITH_ACCESS(warehouse_access(p->session->warehouse));
    calve_load_report report = {0};
    p->failure.code = call_run_load(p->session, &p->job, &p->arena, &report, &p->failure);
    p->plan = (calve_plan){.report = report}, p->is_over = true;
    give_turn(p, false);
    return NULL;
}

static calve_status await_round(planned_load *p, calve_plan *out, calve_error *err) {
    await_turn(p, false);
    if (p->is_over) pthread_join(p->thread, NULL);
    *out = p->plan;
    return p->is_over && p->failure.code ? (*err = p->failure).code : CALVE_OK;
}

void calve_plan_abandon(calve_session *s) {
    planned_load *p = s->plan;
    if (!p) return;
    if (!p->is_over) {
        p->is_abandoned = true;
        give_turn(p, true);
        pthread_join(p->thread, NULL);
    }
    arena_free(&p->arena);
    free(p);
    s->plan = NULL;
}

static calve_status begin(calve_session *s, const calve_load_options *o, const calve_plan_options *how, calve_plan *out,
                          calve_error *err) {
    if (s->plan && !s->plan->is_over)
        return error_set(err, CALVE_EUSAGE, "the session has a plan already; commit or abandon that first");
    calve_plan_abandon(s);
    TRY(driver_check(o, err));
    planned_load *p = s->plan = malloc(sizeof *p);
    TRY_ALLOC(p);
    *p = (planned_load){s, .lock = PTHREAD_MUTEX_INITIALIZER, .turn_passed = PTHREAD_COND_INITIALIZER, .is_over = true};
    TRY(call_prepare_load(s, o, &p->arena, &p->job, err));
    const sql_settings *settings = p->job.context;
    p->driver = (load_driver){o, *how, settings->clock_us, settings->user, hand_out, .context = p};
    p->job.delegate = make_pass, p->job.delegate_context = p;
    p->loads_turn = true, p->is_over = false;
    if (pthread_create(&p->thread, NULL, run_load, p)) return p->is_over = true, error_no_memory(err);
    return await_round(p, out, err);
}

calve_status calve_plan_load(calve_session *s, const calve_load_options *options, const calve_plan_options *how,
                             calve_plan *out, calve_error *err) {
    call_begin(s);
    return call_end(s, begin(s, options, how, out, err));
}

calve_status calve_plan_commit(calve_session *s, const calve_message *results, size_t nresults, size_t streams,
                               calve_plan *out, calve_error *err) {
    planned_load *p = s->plan;
    if (!p || p->is_over) return error_set(err, CALVE_EUSAGE, "the session has no plan, or its load is over");
    call_begin(s);
    p->results = (round_results){results, nresults, streams};
    give_turn(p, true);
    return call_end(s, await_round(p, out, err));
}
