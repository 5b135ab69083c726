/* library.h: DuckDB's C API, loaded on first use. duckdb_query is libduck.query, and so on. */
#pragma once

#include "base/error.h"

#include <duckdb.h>

enum { VECTOR_ROWS = 2048 };

/* clang-format off */
#define LIBDUCK_FUNCTIONS(X) \
    X(vector_size) X(free) X(create_config) X(set_config) X(destroy_config) X(open_ext) X(close) X(connect) \
    X(disconnect) X(interrupt) X(query) X(result_error) X(destroy_result) X(fetch_chunk) X(prepare) X(prepare_error) \
    X(destroy_prepare) X(execute_prepared) X(execute_prepared_streaming) X(bind_null) X(bind_boolean) X(bind_int32) \
    X(bind_int64) X(bind_hugeint) X(bind_float) X(bind_double) X(bind_decimal) X(bind_date) X(bind_time) \
    X(bind_timestamp) X(bind_varchar_length) X(bind_blob) X(get_int64) X(destroy_value) X(create_logical_type) \
    X(create_decimal_type) X(create_list_type) X(create_struct_type) X(destroy_logical_type) X(get_type_id) \
    X(decimal_width) X(decimal_scale) X(list_type_child_type) X(struct_type_child_count) X(struct_type_child_type) \
    X(data_chunk_get_size) X(data_chunk_set_size) X(data_chunk_get_vector) X(data_chunk_get_column_count) \
    X(destroy_data_chunk) X(create_vector) X(destroy_vector) X(vector_get_column_type) X(vector_get_data) \
    X(vector_get_validity) X(vector_ensure_validity_writable) X(vector_reference_vector) X(slice_vector) \
    X(create_selection_vector) X(selection_vector_get_data_ptr) X(destroy_selection_vector) X(list_vector_get_child) \
    X(list_vector_reserve) X(list_vector_set_size) X(struct_vector_get_child) X(create_table_function) \
    X(table_function_set_name) X(table_function_add_parameter) X(table_function_set_extra_info) \
    X(table_function_set_bind) X(table_function_set_init) X(table_function_set_local_init) \
    X(table_function_set_function) X(table_function_supports_projection_pushdown) X(register_table_function) \
    X(destroy_table_function) X(bind_get_extra_info) X(bind_get_parameter) X(bind_add_result_column) \
    X(bind_set_cardinality) X(bind_set_bind_data) X(bind_set_error) X(init_get_extra_info) X(init_get_bind_data) \
    X(init_get_column_count) X(init_get_column_index) X(init_set_max_threads) X(init_set_init_data) X(init_set_error) \
    X(function_get_extra_info) X(function_get_local_init_data) X(function_set_error) X(create_scalar_function) \
    X(scalar_function_set_name) X(scalar_function_set_varargs) X(scalar_function_set_return_type) \
    X(scalar_function_set_special_handling) X(scalar_function_set_volatile) X(scalar_function_set_extra_info) \
    X(scalar_function_set_function) X(register_scalar_function) X(destroy_scalar_function) \
    X(scalar_function_get_extra_info) X(scalar_function_set_error) \
    X(create_data_chunk)
/* clang-format on */

typedef struct {
#define LIBDUCK_POINTER(name) __typeof__(duckdb_##name) *name;
    LIBDUCK_FUNCTIONS(LIBDUCK_POINTER)
#undef LIBDUCK_POINTER
    /* Copies bytes into the vector without checking that they are UTF-8. It is newer than some headers. */
    void (*unsafe_vector_assign_string_element_len)(duckdb_vector vector, idx_t row, const char *bytes, idx_t size);
} libduck_functions;

/* Valid once libduck_load has succeeded. The library stays until the process ends. */
extern libduck_functions libduck;
FALLIBLE libduck_load(calve_error *err);
