/* library.c: every table of built-in functions. */
#include "bind/operators.h"

const sql_function *const function_library[] = {clock_functions, interval_functions, NULL};
