/* cc sales.c $(pkg-config --cflags --libs calve) -o sales && ./sales build/demo/sales.csv */
#include <calve.h>
#include <stdio.h>

static const char QUERY[] = "SELECT COUNT(*) FROM sales s JOIN (SELECT DISTINCT store_id FROM sales) d "
                            "ON s.store_id = d.store_id WHERE d.store_id <= :last";

int main(int argc, char **argv) {
    calve_load_options load = {.sources = (const char *const *)argv + 1,
                               .nsources = (size_t)argc - 1,
                               .into = "sales",
                               .partition_by = "day(sold_at)",
                               .cluster_by = "store_id, product_id"};
    calve_value last = {.name = "last", .kind = CALVE_INTEGER, .integer = 10};
    calve_session *session = NULL;
    calve_load_report report;
    calve_result result = {0};
    calve_error err;
    const calve_value *row;
    size_t nrows;
    int failed = calve_open(&(calve_options){0}, &session, &err) || calve_load(session, &load, &report, &err) ||
                 calve_sql(session, &(calve_statement){.text = QUERY, .values = &last, .nvalues = 1}, &result, &err) ||
                 calve_rows_next(result.rows, &row, &nrows, &err);
    if (failed) fprintf(stderr, "%s\n", err.text);
    if (!failed) printf("%llu loaded, %lld joined\n", (unsigned long long)report.rows_loaded, (long long)row->integer);
    calve_rows_close(result.rows);
    calve_close(session);
    return failed;
}
