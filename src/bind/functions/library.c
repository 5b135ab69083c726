#include "bind/functions/tables.h"
#include "bind/nearest.h"
#include "bind/operators.h"

const sql_function *const function_library[] = {text_functions,
                                                number_functions,
                                                date_functions,
                                                format_functions,
                                                regexp_functions,
                                                clock_functions,
                                                interval_functions,
                                                system_functions,
                                                digest_functions,
                                                geometry_functions,
                                                spatial_functions,
                                                nearest_functions,
                                                NULL};
