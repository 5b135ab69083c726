/* duck.c: a statement from start to end. It borrows an instance, and gives it back once none of DuckDB's threads can
 * call us again. */
#include "query/duck/call.h"
#include "query/duck/failure.h"
#include "query/duck/gather.h"
#include "query/duck/source.h"
#include "query/duck/types.h"

#include <stdlib.h>

/* Below this for each thread, DuckDB's joins and sorts fail instead of spilling. */
#define LEAST_THREAD_BYTES (48 * MIB)

struct duck {
    const char *spill_folder;
    duck_instance **idle; /* has room for every instance */
    size_t nidle, room, nbusy;
    arena memory;
};

struct duck_cursor {
    duck *owner;
    duck_instance *instance; /* NULL once the statement has ended */
    duckdb_prepared_statement prepared;
    duckdb_result result;
    bool streaming; /* DuckDB's threads may be at work */
    calve_error failure;
    schema columns;
    gather rows;
    arena memory, scratch;
};

calve_status duck_open(const char *spill_folder, duck **out, calve_error *err) {
    arena memory = {0};
    duck *d = ARENA_NEW(&memory, duck, 1);
    if (!d || !(d->spill_folder = arena_strdup(&memory, spill_folder))) {
        arena_free(&memory);
        return error_no_memory(err);
    }
    d->memory = memory;
    *out = d;
    return CALVE_OK;
}

void duck_close(duck *d) {
    if (!d) return;
    for (size_t i = 0; i < d->nidle; i++) duck_instance_close(d->idle[i]);
    arena memory = d->memory;
    arena_free(&memory);
}

static calve_status borrow_instance(duck *d, duck_instance **out, calve_error *err) {
    if (d->nidle == 0) {
        duck_instance *in;
        TRY_ALLOC(d->room > d->nbusy || ARENA_PUSH(&d->memory, d->idle, d->room));
        TRY(duck_instance_open(d->spill_folder, &in, err));
        if (duck_scan_register(in, err) != CALVE_OK) {
            duck_instance_close(in);
            return err->code;
        }
        d->idle[d->nidle++] = in;
    }
    *out = d->idle[--d->nidle];
    d->nbusy++;
    return CALVE_OK;
}

/* DuckDB has the part of the budget that grows with the input. It leaves half to a receiver, and each statement that
 * opens beside others gets half as much again. */
static calve_status set_limits(const duck *d, duck_instance *in, calve_error *err) {
    const duck_statement *s = &in->run.statement;
    size_t halvings = MIN(d->nbusy - 1, 16) + (in->run.receive != NULL);
    size_t bytes = MAX(s->budget.buffer_bytes >> halvings, LEAST_THREAD_BYTES);
    size_t threads = s->on_this_thread ? 1 : MIN(s->budget.threads, bytes / LEAST_THREAD_BYTES);
    return duck_instance_limit(in, (unsigned)threads, bytes, err);
}

static calve_status execute(duck_cursor *c, const char *sql, calve_error *err) {
    duck_instance *in = c->instance;
    const duck_statement *s = &in->run.statement;
    if (libduck.prepare(in->connection, sql, &c->prepared) != DuckDBSuccess)
        return duck_failure_unpack(libduck.prepare_error(c->prepared), err);
    for (size_t i = 0; i < s->nparameters; i++)
        if (!duck_bind_value(c->prepared, i + 1, s->parameters[i].type, &s->parameters[i].value))
            return error_set(err, CALVE_ESQL, "internal error: DuckDB refused parameter %zu", i + 1);
    c->streaming = !in->run.receive;
    duck_handoff(in);
    duckdb_state state =
        (c->streaming ? libduck.execute_prepared_streaming : libduck.execute_prepared)(c->prepared, &c->result);
    duck_handoff(in);
    return state == DuckDBSuccess ? CALVE_OK : duck_failure_unpack(libduck.result_error(&c->result), err);
}

/* Whatever this returns, `end` follows. */
static calve_status begin(duck_cursor *c, const duck_run *run, const char *sql, calve_error *err) {
    TRY(progress_check(run->statement.progress, err));
    TRY(borrow_instance(c->owner, &c->instance, err));
    duck_instance *in = c->instance;
    in->run = *run;
    in->run.access = access_current();
    TRY(set_limits(c->owner, in, err));
    TRY(duck_scans_begin(in, &c->memory, err));
    TRY(duck_calls_begin(in, err));
    duck_instance_watch(in, run->statement.progress);
    return execute(c, sql, err);
}

static void end(duck_cursor *c, calve_status status) {
    duck_instance *in = c->instance;
    if (!in) return;
    duck_instance_watch(in, NULL);
    if (c->streaming) libduck.interrupt(in->connection);
    libduck.destroy_result(&c->result);
    libduck.destroy_prepare(&c->prepared);
    /* A new statement waits for the tasks of the last, and shows whether an error has left the database unusable. */
    calve_error ignored;
    bool usable = (!c->streaming && status == CALVE_OK) || duck_instance_command(in, "SELECT 1", &ignored) == CALVE_OK;
    duck_handoff(in);
    duck_scans_end(in);
    duck_calls_end(in);
    if (usable)
        c->owner->idle[c->owner->nidle++] = in;
    else
        duck_instance_close(in);
    c->owner->nbusy--;
    c->instance = NULL;
}

calve_status duck_cursor_open(duck *d, const duck_statement *s, duck_cursor **out, calve_error *err) {
    duck_cursor *c = calloc(1, sizeof *c);
    TRY_ALLOC(c);
    c->owner = d;
    c->columns = s->result;
    calve_status status =
        gather_init(&c->rows, &c->columns) ? begin(c, &(duck_run){.statement = *s}, s->sql, err) : error_no_memory(err);
    if (status == CALVE_OK)
        *out = c;
    else
        duck_cursor_close(c);
    return status;
}

/* Gathers the next chunk, if there is one. */
static calve_status fetch(duck_cursor *c, calve_error *err) {
    TRY(progress_check(c->instance->run.statement.progress, err));
    duck_handoff(c->instance);
    duckdb_data_chunk chunk = libduck.fetch_chunk(c->result);
    duck_handoff(c->instance);
    if (!chunk) {
        const char *message = libduck.result_error(&c->result); /* a failure looks like the end until asked */
        c->streaming = message != NULL;
        return message ? duck_failure_unpack(message, err) : CALVE_OK;
    }
    calve_status status = gather_add(&c->rows, chunk, 0, err);
    libduck.destroy_data_chunk(&chunk);
    return status;
}

calve_status duck_cursor_next(duck_cursor *c, batch *out, calve_error *err) {
    while (c->instance && c->rows.rows == 0) {
        calve_status status = fetch(c, err);
        if (status != CALVE_OK) c->failure = *err;
        if (status != CALVE_OK || !c->streaming) end(c, status);
    }
    if (c->failure.code != CALVE_OK) return (*err = c->failure).code;
    arena_reset(&c->scratch);
    TRY_ALLOC(gather_take(&c->rows, &c->scratch, out));
    return CALVE_OK;
}

void duck_cursor_close(duck_cursor *c) {
    if (!c) return;
    end(c, CALVE_ECANCELED);
    gather_free(&c->rows);
    arena_free(&c->memory);
    arena_free(&c->scratch);
    free(c);
}

static void list_columns(size_t count, buffer *out) {
    for (size_t i = 0; i < count; i++) buffer_printf(out, "%sr%zu", i ? ", " : "", i);
}

/* A count runs in parallel and keeps nothing, so the sink sees the rows on the threads that make them. */
static const char *sink_query(const duck_statement *s, buffer *out) {
    buffer_printf(out, "SELECT count(" DUCK_SINK "(0%s", s->result.count ? ", " : "");
    list_columns(s->result.count, out);
    buffer_printf(out, ")) FROM (%s) AS result(%s", s->sql, s->result.count ? "" : "unused");
    list_columns(s->result.count, out);
    buffer_byte(out, ')');
    return buffer_string(out);
}

calve_status duck_drain(duck *d, const duck_statement *s, duck_receiver receive, void *context, calve_error *err) {
    SCOPED(buffer_free) buffer text = {0};
    const char *sql = sink_query(s, &text);
    TRY_ALLOC(sql);
    duck_cursor c = {.owner = d};
    calve_status status =
        begin(&c, &(duck_run){.statement = *s, .receive = receive, .receive_context = context}, sql, err);
    if (status == CALVE_OK) status = duck_calls_flush(c.instance, err);
    end(&c, status);
    arena_free(&c.memory);
    return status;
}
