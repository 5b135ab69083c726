/* source.c: each of DuckDB's tasks is one worker of the stream. The C API cannot number a table function's chunks, so
 * wherever input order matters DuckDB makes only one task, and that worker gets the whole stream in order. */
#include "query/duck/source.h"

#include "query/duck/failure.h"
#include "query/duck/fill.h"
#include "query/duck/types.h"

#include <stdio.h>

enum { BATCH_ROWS = 4 * VECTOR_ROWS };

typedef struct {
    size_t index; /* in the source, or past its columns where DuckDB wants only to count rows */
    duck_dictionary dictionary;
} wanted_column;

typedef struct {
    duck_scan *scan;
    wanted_column *wanted;
    size_t nwanted;
    stream_batch batch;
    size_t given; /* rows of the batch */
    bool ended;
    arena memory, scratch;
} reader;

struct duck_scan {
    duck_instance *instance;
    const duck_source *source;
    reader *readers; /* one for each of the budget's threads */
    atomic_uint nreaders;
    atomic_bool started;
};

static void add_column(duckdb_bind_info info, size_t index, const datatype *t) {
    char name[24];
    snprintf(name, sizeof name, "c%zu", index);
    duckdb_logical_type type = duck_type_new(t);
    if (type)
        libduck.bind_add_result_column(info, name, type);
    else
        libduck.bind_set_error(info, "a column has a type that DuckDB cannot hold");
    libduck.destroy_logical_type(&type);
}

static void on_bind(duckdb_bind_info info) {
    duck_instance *in = libduck.bind_get_extra_info(info);
    duck_handoff(in);
    duckdb_value argument = libduck.bind_get_parameter(info, 0);
    size_t n = (size_t)libduck.get_int64(argument);
    libduck.destroy_value(&argument);
    if (n >= in->run.statement.nsources) {
        libduck.bind_set_error(info, "no such source");
        return;
    }
    const duck_source *source = in->run.scans[n].source;
    for (size_t i = 0; i < source->columns.count; i++) add_column(info, i, &source->columns.fields[i].type);
    if (source->columns.count == 0) add_column(info, 0, &(datatype){.kind = TYPE_BOOL});
    libduck.bind_set_cardinality(info, MAX(source->estimated_rows, 1), false);
    libduck.bind_set_bind_data(info, &in->run.scans[n], NULL);
    duck_handoff(in);
}

static void on_init(duckdb_init_info info) {
    duck_instance *in = libduck.init_get_extra_info(info);
    duck_handoff(in);
    duck_scan *scan = libduck.init_get_bind_data(info);
    if (atomic_exchange(&scan->started, true)) libduck.init_set_error(info, "the plan reads a source twice");
    libduck.init_set_max_threads(info, in->run.statement.budget.threads);
    duck_handoff(in);
}

static calve_status start_reader(duck_scan *scan, duckdb_init_info info, calve_error *err) {
    unsigned worker = atomic_fetch_add(&scan->nreaders, 1);
    if (worker >= scan->instance->run.statement.budget.threads)
        return error_set(err, CALVE_ESQL, "internal error: DuckDB made more tasks than it has threads");
    reader *r = &scan->readers[worker];
    size_t count = libduck.init_get_column_count(info);
    TRY_ALLOC(r->wanted = ARENA_NEW(&r->memory, wanted_column, count));
    for (r->nwanted = 0; r->nwanted < count; r->nwanted++)
        r->wanted[r->nwanted].index = libduck.init_get_column_index(info, r->nwanted);
    r->scan = scan;
    libduck.init_set_init_data(info, r, NULL);
    return CALVE_OK;
}

static void on_local_init(duckdb_init_info info) {
    duck_instance *in = libduck.init_get_extra_info(info);
    duck_scan *scan = libduck.init_get_bind_data(info);
    calve_error err;
    duck_handoff(in);
    WITH_ACCESS(in->run.access);
    if (start_reader(scan, info, &err) != CALVE_OK) libduck.init_set_error(info, duck_failure_pack(&err).text);
    duck_handoff(in);
}

static calve_status pull(reader *r, calve_error *err) {
    const duck_statement *s = &r->scan->instance->run.statement;
    const duck_source *source = r->scan->source;
    unsigned worker = (unsigned)(r - r->scan->readers);
    TRY(progress_check(s->progress, err));
    arena_reset(&r->scratch);
    r->given = 0;
    r->batch = (stream_batch){
        .max_rows = BATCH_ROWS, .max_bytes = budget_batch_bytes(&s->budget), .faults.arena = &r->scratch};
    TRY(source->rows->next(source->rows, worker, &r->batch, err));
    r->ended = r->batch.rows.rows == 0;
    return stream_refuse_faults(source->rows, worker, &r->batch, &source->columns, err);
}

static calve_status give(reader *r, duckdb_data_chunk chunk, calve_error *err) {
    if (r->given == r->batch.rows.rows && !r->ended) TRY(pull(r, err));
    size_t rows = MIN(r->batch.rows.rows - r->given, VECTOR_ROWS);
    libduck.data_chunk_set_size(chunk, rows);
    for (size_t i = 0; rows && i < r->nwanted; i++) {
        wanted_column *w = &r->wanted[i];
        duckdb_vector to = libduck.data_chunk_get_vector(chunk, i);
        if (w->index >= r->scan->source->columns.count) {
            memset(libduck.vector_get_data(to), 0, rows);
            continue;
        }
        const column *c = &r->batch.rows.columns[w->index];
        TRY_ALLOC(c->codes ? duck_fill_coded(to, c, r->given, rows, &w->dictionary, &r->scratch)
                           : duck_fill(to, c, r->given, rows, &r->scratch));
    }
    r->given += rows;
    return CALVE_OK;
}

static void on_scan(duckdb_function_info info, duckdb_data_chunk chunk) {
    duck_instance *in = libduck.function_get_extra_info(info);
    calve_error err;
    duck_handoff(in);
    WITH_ACCESS(in->run.access);
    if (give(libduck.function_get_local_init_data(info), chunk, &err) != CALVE_OK)
        libduck.function_set_error(info, duck_failure_pack(&err).text);
    duck_handoff(in);
}

calve_status duck_scan_register(duck_instance *in, calve_error *err) {
    duckdb_table_function f = libduck.create_table_function();
    duckdb_logical_type number = libduck.create_logical_type(DUCKDB_TYPE_BIGINT);
    libduck.table_function_set_name(f, "calve_scan");
    libduck.table_function_add_parameter(f, number);
    libduck.table_function_set_extra_info(f, in, NULL);
    libduck.table_function_set_bind(f, on_bind);
    libduck.table_function_set_init(f, on_init);
    libduck.table_function_set_local_init(f, on_local_init);
    libduck.table_function_set_function(f, on_scan);
    libduck.table_function_supports_projection_pushdown(f, true);
    duckdb_state state = libduck.register_table_function(in->connection, f);
    libduck.destroy_logical_type(&number);
    libduck.destroy_table_function(&f);
    return state == DuckDBSuccess ? CALVE_OK : error_set(err, CALVE_ESQL, "DuckDB refused a table function");
}

calve_status duck_scans_begin(duck_instance *in, arena *a, calve_error *err) {
    const duck_statement *s = &in->run.statement;
    duck_scan *scans = ARENA_NEW(a, duck_scan, s->nsources);
    TRY_ALLOC(scans);
    for (size_t i = 0; i < s->nsources; i++) {
        scans[i] =
            (duck_scan){.instance = in, .source = &s->sources[i], .readers = ARENA_NEW(a, reader, s->budget.threads)};
        TRY_ALLOC(scans[i].readers);
    }
    in->run.scans = scans;
    return CALVE_OK;
}

void duck_scans_end(duck_instance *in) {
    const duck_statement *s = &in->run.statement;
    for (size_t i = 0; in->run.scans && i < s->nsources; i++)
        for (unsigned worker = 0; worker < s->budget.threads; worker++) {
            reader *r = &in->run.scans[i].readers[worker];
            for (size_t k = 0; k < r->nwanted; k++) duck_dictionary_free(&r->wanted[k].dictionary);
            arena_free(&r->memory);
            arena_free(&r->scratch);
        }
}
