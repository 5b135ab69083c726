/* call.h: the scalar functions through which DuckDB calls our evaluator and hands rows to a receiver. */
#pragma once

#include "query/duck/instance.h"

/* DUCK_SINK(0, column...) gives each row to in->run.receive, sooner or later. */
#define DUCK_SINK "calve_sink"

/* Registers the functions that in->run needs and the instance lacks. */
FALLIBLE duck_calls_begin(duck_instance *in, calve_error *err);
/* Gives the receiver the rows that still wait. */
FALLIBLE duck_calls_flush(duck_instance *in, calve_error *err);
void duck_calls_end(duck_instance *in);
