/* embedded.c: catalog.db as one catalog among the others. */
#include "catalog/tables.h"

static calve_status find(table_catalog *c, qualified_name name, arena *a, const char **metadata, calve_error *err) {
    return catalog_find_table(c->setting.own, name, a, metadata, err);
}

static calve_status list(table_catalog *c, const char *schema_name, arena *a, name_list *out, calve_error *err) {
    return catalog_list_tables(c->setting.own, schema_name, a, out, err);
}

static calve_status stage(table_catalog *c, qualified_name name, table_definition *d, arena *a, const char **parent,
                          calve_error *err) {
    (void)c, (void)name, (void)d, (void)a, (void)err;
    *parent = NULL;
    return CALVE_OK;
}

static calve_status swap(table_catalog *c, const table_swap *swaps, size_t count, calve_error *err) {
    return catalog_swap_tables(c->setting.own, swaps, count, err);
}

calve_status embedded_open(table_catalog *c, calve_error *err) {
    static const catalog_ops ops = {find, catalog_load_by_location, list, stage, catalog_grant_storage, swap, NULL,
                                    NULL};
    (void)err;
    c->ops = &ops;
    c->swaps_many = true;
    return CALVE_OK;
}
