#include "shard/library.h"

#include "base/dynamic.h"

pq_library pq;

calve_status pq_load(calve_error *err) {
    static const dynamic_symbol symbols[] = {
#define X(name) {#name, (void *)&pq.name},
        PQ_FUNCTIONS(X)
#undef X
    };
    static dynamic_library library = DYNAMIC_LIBRARY("libpq.so.5", "shards need PostgreSQL's libpq", "libpq5", symbols);
    return dynamic_load(&library, err);
}
