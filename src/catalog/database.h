/* database.h: statements on catalog.db, for this folder only. Values go in and come out as text, or NULL. */
#pragma once

#include "catalog/catalog.h"

typedef struct {
    const char *const *items;
    size_t count;
} db_values;

#define VALUES(...)                                                                                                    \
    ((db_values){(const char *const[]){__VA_ARGS__}, sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *)})
#define NO_VALUES ((db_values){0})

typedef struct {
    db_values *items;
    size_t count;
} db_rows;

/* Another engine may have created the file, in which case only Iceberg's tables are in it. */
typedef enum { DB_NOTHING, DB_ICEBERG, DB_ALL } db_contents;

/* Gives no rows unless the file holds what the statement `needs`. */
FALLIBLE db_query(catalog *c, db_contents needs, const char *sql, db_values values, arena *a, db_rows *out,
                  calve_error *err);

/* A key that is already taken is CALVE_ECONFLICT. */
FALLIBLE db_run(catalog *c, const char *sql, db_values values, calve_error *err);
/* The number of rows that the last db_run changed. */
size_t db_changes(const catalog *c);
