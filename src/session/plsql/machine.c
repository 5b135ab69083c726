#include "session/plsql/template.h"

#include <stdlib.h>

/* Half of the usual stack, which leaves the rest for the deepest SQL statement. */
#define STACK_BYTES (4 * MIB)

void pl_program_free(pl_program *p) {
    if (!p) return;
    for (pl_template *t = p->templates; t; t = t->next) pl_template_clear(t);
    arena_free(&p->arena);
    free(p);
}

static void free_machine(void *state) {
    pl_machine *m = state;
    for (pl_program *p; (p = m->stored); pl_program_free(p)) m->stored = p->next;
    pl_release(&m->bulk_row_counts);
    pl_release(&m->bulk_exceptions);
    pl_failure_free(&m->failure);
    arena_free(&m->scratch);
    free(m);
}

calve_status pl_machine_of(session *s, pl_machine **out, calve_error *err) {
    session_part *part = session_part_of(s, PART_PLSQL);
    if ((*out = part->state)) return CALVE_OK;
    TRY_ALLOC(*out = malloc(sizeof **out));
    **out = (pl_machine){.session = s,
                         .heap.limit_bytes = session_budget(s).total_bytes,
                         .row_count = PL_NOTHING,
                         .bulk_row_counts = PL_NOTHING,
                         .bulk_exceptions = PL_NOTHING};
    *part = (session_part){*out, free_machine};
    return CALVE_OK;
}

calve_status pl_enter(pl_machine *m, calve_error *err) {
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (!m->depth) m->stack_base = here;
    if (here + STACK_BYTES < m->stack_base)
        return pl_error(err, 6500, "calls are nested too deeply, at %zu; is a recursion endless?", m->depth);
    TRY(progress_check(session_progress(m->session), err));
    m->depth++;
    return CALVE_OK;
}

calve_status pl_values_new(pl_machine *m, size_t count, pl_values *out, calve_error *err) {
    *out = (pl_values){.scratch = &m->scratch, .mark = arena_here(&m->scratch)};
    TRY_ALLOC(out->items = arena_alloc(&m->scratch, count * sizeof(pl_value)));
    for (; out->count < count; out->count++) out->items[out->count] = PL_NOTHING;
    return CALVE_OK;
}

void pl_values_free(pl_values *values) {
    for (size_t i = 0; i < values->count; i++) pl_release(&values->items[i]);
    if (values->scratch) arena_rewind(values->scratch, values->mark);
}

calve_status pl_restore_schema(pl_machine *m, const char *schema_name, calve_status status, calve_error *err) {
    calve_error second;
    if (session_set_schema(m->session, schema_name, &second) == CALVE_OK) return status;
    *err = second;
    return err->code;
}

calve_status pl_run(pl_machine *m, const pl_step *first, calve_error *err) {
    for (const pl_step *s = first; s && m->jump == JUMP_NONE; s = s->next) {
        m->failing = false;
        session_set_clock(m->session);
        if (s->run(m, s, err) != CALVE_OK) return pl_failed_at(m, s->at, err);
    }
    return CALVE_OK;
}
