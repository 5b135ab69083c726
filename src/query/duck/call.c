#include "query/duck/call.h"

#include "bind/eval.h"
#include "query/duck/failure.h"
#include "query/duck/fill.h"
#include "query/duck/gather.h"
#include "query/duck/types.h"

#include <stdlib.h>

enum { SINK_ROWS = 16 * VECTOR_ROWS };

/* The buffers of one of DuckDB's threads. */
struct duck_lane {
    duck_lane *next;
    pthread_t owner;
    arena scratch;
    gather result;
    gather arguments[]; /* one for each expression */
};

static duck_lane *lane_of_this_thread(duck_instance *in) {
    LOCKED(&in->lock);
    for (duck_lane *lane = in->run.lanes; lane; lane = lane->next)
        if (pthread_equal(lane->owner, pthread_self())) return lane;
    duck_lane *lane = calloc(1, sizeof *lane + in->run.statement.nexpressions * sizeof(gather));
    if (!lane) return NULL;
    lane->owner = pthread_self();
    lane->next = in->run.lanes;
    return in->run.lanes = lane;
}

static calve_status evaluate(duck_run *run, duck_lane *lane, duckdb_data_chunk chunk, duckdb_vector output,
                             calve_error *err) {
    size_t n = load_u32(libduck.vector_get_data(libduck.data_chunk_get_vector(chunk, 0)));
    if (n >= run->statement.nexpressions) return error_set(err, CALVE_ESQL, "internal error: no such expression");
    const duck_expression *e = &run->statement.expressions[n];
    gather *g = &lane->arguments[n];
    TRY_ALLOC(g->parts || gather_init(g, &e->arguments));
    TRY(gather_add(g, chunk, 1, err));
    arena_reset(&lane->scratch);
    batch arguments;
    TRY_ALLOC(gather_take(g, &lane->scratch, &arguments));
    eval_context cx = {.settings = run->statement.settings, .arena = &lane->scratch};
    column result;
    TRY(eval_column(&cx, e->expr, &arguments, &result, err));
    result.type = &e->expr->type;
    TRY_ALLOC(duck_fill(output, &result, 0, arguments.rows, &lane->scratch));
    return CALVE_OK;
}

static calve_status flush(duck_run *run, duck_lane *lane, calve_error *err) {
    if (lane->result.rows == 0) return CALVE_OK;
    arena_reset(&lane->scratch);
    batch rows;
    TRY_ALLOC(gather_take(&lane->result, &lane->scratch, &rows));
    return run->receive(run->receive_context, &rows, &lane->scratch, err);
}

static calve_status sink(duck_run *run, duck_lane *lane, duckdb_data_chunk chunk, duckdb_vector output,
                         calve_error *err) {
    gather *g = &lane->result;
    memset(libduck.vector_get_data(output), 0, libduck.data_chunk_get_size(chunk));
    TRY_ALLOC(g->parts || gather_init(g, &run->statement.result));
    TRY(gather_add(g, chunk, 1, err));
    bool full = g->rows >= SINK_ROWS || gather_bytes(g) >= budget_batch_bytes(&run->statement.budget);
    return full ? flush(run, lane, err) : CALVE_OK;
}

static void call(__typeof__(sink) *body, duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector output) {
    if (libduck.data_chunk_get_size(chunk) == 0) return;
    duck_instance *in = libduck.scalar_function_get_extra_info(info);
    duck_handoff(in);
    WITH_ACCESS(in->run.access);
    duck_lane *lane = lane_of_this_thread(in);
    calve_error err;
    if ((lane ? body(&in->run, lane, chunk, output, &err) : error_no_memory(&err)) != CALVE_OK)
        libduck.scalar_function_set_error(info, duck_failure_pack(&err).text);
    duck_handoff(in);
}

static void on_evaluate(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector output) {
    call(evaluate, info, chunk, output);
}

static void on_sink(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector output) {
    call(sink, info, chunk, output);
}

static calve_status provide(duck_instance *in, const char *name, const datatype *result, bool is_volatile,
                            duckdb_scalar_function_t body, calve_error *err) {
    for (size_t i = 0; i < in->nfunctions; i++)
        if (strcmp(in->functions[i], name) == 0) return CALVE_OK;
    duckdb_scalar_function f = libduck.create_scalar_function();
    duckdb_logical_type any = libduck.create_logical_type(DUCKDB_TYPE_ANY), type = duck_type_new(result);
    libduck.scalar_function_set_name(f, name);
    libduck.scalar_function_set_varargs(f, any);
    libduck.scalar_function_set_return_type(f, type);
    libduck.scalar_function_set_special_handling(f); /* NULL arguments reach it */
    if (is_volatile) libduck.scalar_function_set_volatile(f);
    libduck.scalar_function_set_extra_info(f, in, NULL);
    libduck.scalar_function_set_function(f, body);
    duckdb_state state = libduck.register_scalar_function(in->connection, f);
    libduck.destroy_logical_type(&any);
    libduck.destroy_logical_type(&type);
    libduck.destroy_scalar_function(&f);
    if (state != DuckDBSuccess) return error_set(err, CALVE_ESQL, "DuckDB refused the function %s", name);
    const char *copy = arena_strdup(&in->memory, name),
               **slot = copy ? ARENA_PUSH(&in->memory, in->functions, in->nfunctions) : NULL;
    TRY_ALLOC(slot);
    *slot = copy;
    return CALVE_OK;
}

static bool runs_for_each_row(const duck_expression *e) {
    return e->expr->traits & BOUND_VOLATILE || e->arguments.count == 0;
}

/* A function has one result type, so there is one for each type in use. */
static void function_name(const duck_expression *e, buffer *out) {
    buffer_text(out, runs_for_each_row(e) ? "calve_volatile " : "calve_eval ");
    duck_type_name(&e->expr->type, out);
}

void duck_call_begin(const duck_expression *e, size_t n, buffer *out) {
    buffer_byte(out, '"');
    function_name(e, out);
    buffer_printf(out, "\"(%zu::INTEGER", n);
}

calve_status duck_calls_begin(duck_instance *in, calve_error *err) {
    SCOPED(buffer_free) buffer text = {0};
    for (size_t i = 0; i < in->run.statement.nexpressions; i++) {
        const duck_expression *e = &in->run.statement.expressions[i];
        buffer_clear(&text);
        function_name(e, &text);
        const char *name = buffer_string(&text);
        TRY_ALLOC(name);
        TRY(provide(in, name, &e->expr->type, runs_for_each_row(e), on_evaluate, err));
    }
    return in->run.receive ? provide(in, DUCK_SINK, &(datatype){.kind = TYPE_BOOL}, true, on_sink, err) : CALVE_OK;
}

calve_status duck_calls_flush(duck_instance *in, calve_error *err) {
    for (duck_lane *lane = in->run.lanes; lane; lane = lane->next) TRY(flush(&in->run, lane, err));
    return CALVE_OK;
}

void duck_calls_end(duck_instance *in) {
    for (duck_lane *lane; (lane = in->run.lanes); free(lane)) {
        in->run.lanes = lane->next;
        for (size_t i = 0; i < in->run.statement.nexpressions; i++) gather_free(&lane->arguments[i]);
        gather_free(&lane->result);
        arena_free(&lane->scratch);
    }
}
