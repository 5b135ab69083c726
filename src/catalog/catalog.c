/* catalog.c: the rows of tables, schemas and dictionary objects. */
#include "catalog/database.h"

/* Catalogs from before Iceberg had views lack the last column, so rows are read whole and written without it. */
enum { TABLE_SCHEMA = 1, TABLE_NAME, TABLE_METADATA, TABLE_PREVIOUS, TABLE_TYPE };

#define ONE_TABLE "catalog_name = 'calve' AND table_namespace = ?1 AND table_name = ?2"
#define ONE_OBJECT "kind = ?1 AND schema_name = ?2 AND name = ?3"

static bool is_table(db_values row) {
    return row.count <= TABLE_TYPE || !row.items[TABLE_TYPE] || strcmp(row.items[TABLE_TYPE], "TABLE") == 0;
}

static bool add_name(name_list *names, arena *a, const char *schema_name, const char *name) {
    qualified_name *slot = ARENA_PUSH(a, names->items, names->count);
    if (slot) *slot = (qualified_name){schema_name, name};
    return slot;
}

calve_status catalog_find_table(catalog *c, qualified_name name, arena *a, const char **metadata, calve_error *err) {
    db_rows rows;
    TRY(db_query(c, DB_ICEBERG, "SELECT * FROM iceberg_tables WHERE " ONE_TABLE, VALUES(name.schema, name.name), a,
                 &rows, err));
    *metadata = rows.count && is_table(rows.items[0]) ? rows.items[0].items[TABLE_METADATA] : NULL;
    return CALVE_OK;
}

calve_status catalog_list_tables(catalog *c, const char *schema_name, arena *a, name_list *out, calve_error *err) {
    db_rows rows;
    TRY(db_query(c, DB_ICEBERG,
                 "SELECT * FROM iceberg_tables WHERE catalog_name = 'calve' AND (?1 IS NULL OR table_namespace = ?1) "
                 "ORDER BY table_namespace, table_name",
                 VALUES(schema_name), a, &rows, err));
    *out = (name_list){0};
    for (size_t i = 0; i < rows.count; i++) {
        db_values row = rows.items[i];
        if (is_table(row)) TRY_ALLOC(add_name(out, a, row.items[TABLE_SCHEMA], row.items[TABLE_NAME]));
    }
    return CALVE_OK;
}

calve_status catalog_search_metadata(catalog *c, const char *text, arena *a, text_list *files, calve_error *err) {
    db_rows rows;
    TRY(db_query(c, DB_ICEBERG, "SELECT metadata_location FROM iceberg_tables WHERE instr(metadata_location, ?)",
                 VALUES(text), a, &rows, err));
    *files = (text_list){0};
    for (size_t i = 0; i < rows.count; i++) TRY_ALLOC(text_list_add(files, a, rows.items[i].items[0]));
    return CALVE_OK;
}

static calve_status use_schema(catalog *c, const char *name, calve_error *err) {
    if (schema_catalog(name)) return CALVE_OK;
    return db_run(c,
                  "INSERT INTO iceberg_namespace_properties SELECT 'calve', ?1, 'exists', 'true' WHERE NOT EXISTS "
                  "(SELECT 1 FROM iceberg_namespace_properties WHERE catalog_name = 'calve' AND namespace = ?1)",
                  VALUES(name), err);
}

static bool stays(const table_swap *s) {
    return s->old_metadata && s->new_metadata && name_equal(s->old_name, s->new_name);
}

static calve_status replace_old(catalog *c, const table_swap *s, calve_error *err) {
    if (stays(s)) {
        TRY(db_run(c,
                   "UPDATE iceberg_tables SET metadata_location = ?4, previous_metadata_location = ?3 "
                   "WHERE " ONE_TABLE " AND metadata_location = ?3",
                   VALUES(s->old_name.schema, s->old_name.name, s->old_metadata, s->new_metadata), err));
    } else {
        TRY(db_run(c, "DELETE FROM iceberg_tables WHERE " ONE_TABLE " AND metadata_location = ?3",
                   VALUES(s->old_name.schema, s->old_name.name, s->old_metadata), err));
    }
    if (db_changes(c) == 1) return CALVE_OK;
    return error_set(err, CALVE_ECONFLICT, "another writer has changed the table %s.%s", NAME_ARGS(s->old_name));
}

static calve_status insert_new(catalog *c, const table_swap *s, calve_error *err) {
    TRY(use_schema(c, s->new_name.schema, err));
    calve_status status =
        db_run(c,
               "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location, "
               "previous_metadata_location) VALUES ('calve', ?1, ?2, ?3, nullif(?4, ?3))",
               VALUES(s->new_name.schema, s->new_name.name, s->new_metadata, s->old_metadata), err);
    if (status != CALVE_ECONFLICT) return status;
    return error_set(err, CALVE_ECONFLICT, "the name %s.%s is already used by a table or a view",
                     NAME_ARGS(s->new_name));
}

calve_status catalog_swap_tables(catalog *c, const table_swap *swaps, size_t count, calve_error *err) {
    for (size_t i = 0; i < count; i++)
        if (swaps[i].old_metadata) TRY(replace_old(c, &swaps[i], err));
    for (size_t i = 0; i < count; i++)
        if (swaps[i].new_metadata && !stays(&swaps[i])) TRY(insert_new(c, &swaps[i], err));
    return CALVE_OK;
}

calve_status catalog_get_object(catalog *c, const char *kind, qualified_name name, arena *a, const char **definition,
                                calve_error *err) {
    db_rows rows;
    TRY(db_query(c, DB_ALL, "SELECT definition FROM calve_objects WHERE " ONE_OBJECT,
                 VALUES(kind, name.schema, name.name), a, &rows, err));
    *definition = rows.count ? rows.items[0].items[0] : NULL;
    return CALVE_OK;
}

calve_status catalog_put_object(catalog *c, const char *kind, qualified_name name, const char *definition,
                                calve_error *err) {
    if (!definition)
        return db_run(c, "DELETE FROM calve_objects WHERE " ONE_OBJECT, VALUES(kind, name.schema, name.name), err);
    TRY(use_schema(c, name.schema, err));
    return db_run(c, "REPLACE INTO calve_objects VALUES (?, ?, ?, ?)", VALUES(kind, name.schema, name.name, definition),
                  err);
}

calve_status catalog_list_objects(catalog *c, const char *kind, const char *schema_name, arena *a, name_list *out,
                                  calve_error *err) {
    db_rows rows;
    TRY(db_query(c, DB_ALL,
                 "SELECT schema_name, name FROM calve_objects WHERE kind = ?1 AND (?2 IS NULL OR schema_name = ?2) "
                 "ORDER BY 1, 2",
                 VALUES(kind, schema_name), a, &rows, err));
    *out = (name_list){0};
    for (size_t i = 0; i < rows.count; i++) TRY_ALLOC(add_name(out, a, rows.items[i].items[0], rows.items[i].items[1]));
    return CALVE_OK;
}
