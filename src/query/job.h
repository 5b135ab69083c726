/* job.h: the rows of one plan. A job is our own steps over one source, which on the direct path is a relation and
 * otherwise is a DuckDB statement over any number of them.
 *
 *     job_begin -> job_finish -> job_open -> the stream, or job_drain -> job_close */
#pragma once

#include "query/steps.h"
#include "query/translate.h"

typedef struct job_lane job_lane;

typedef struct {
    stream stream; /* its rows, once it is open; with DuckDB, for one worker only */
    query_state *run;
    const plan *base; /* what the source gives */
    plan_order order;
    bool direct;
    bool keeps_faults; /* an error in an output is left as a fault; set before job_open */
    steps steps;
    translation work; /* on the direct path, only one reading */
    budget budget;

    duck_cursor *cursor;
    uint64_t batches;
    job_lane *lanes;
} job;

/* The step that the direct path would read as a relation, or NULL if the plan needs DuckDB. */
const plan *job_direct_base(const bound_query *q, const plan *top, plan_order order);

/* Close the job after this, even if it fails. */
FALLIBLE job_begin(job *j, query_state *run, const plan *top, plan_order order);
/* The outputs are expressions over the plan's columns. A `serial` job has one worker, and keeps the rows' order. */
FALLIBLE job_finish(job *j, bounds outputs, bool serial);
FALLIBLE job_open(job *j);
void job_close(job *j);

/* Rows from the job's threads at once. */
FALLIBLE job_drain(job *j, query_sink receive, void *context);
/* The same with the faults that the job keeps. A `serial` job gives them all to this thread. */
FALLIBLE job_drain_with_faults(job *j, bool serial, query_fault_sink receive, void *context);

/* The next batch of a serial job, in an arena that this resets. */
FALLIBLE job_next(job *j, arena *a, batch *out, calve_error *err);

/* A whole job that reads until it has seen `enough` rows. The first is kept in `row`, if there is one. */
FALLIBLE job_first_row(query_state *run, plan_table table, size_t enough, value *row, size_t *rows);

/* explain.c: these describe a job in run->explanation, once its path is chosen and once it is finished. */
void job_explain_path(const job *j);
FALLIBLE job_explain(job *j);
