#include "base/budget.h"

#include "base/threads.h"

calve_status budget_divide(size_t total_bytes, unsigned threads, budget *out, calve_error *err) {
    if (threads == 0) threads = machine_cores();
    if (total_bytes == 0) total_bytes = MAX(MIN(MAX(threads, 2) * GIB, machine_memory_bytes() / 2), BUDGET_LEAST_BYTES);
    if (total_bytes < BUDGET_LEAST_BYTES)
        return error_set(err, CALVE_EUSAGE, "the memory limit must be at least %zuMB", BUDGET_LEAST_BYTES / MIB);
    threads = (unsigned)MIN(threads, total_bytes / BUDGET_LEAST_BYTES);
    *out = (budget){
        .total_bytes = total_bytes,
        .threads = threads,
        .worker_bytes = MIN(total_bytes / 5 * 2 / threads, 512 * MIB),
        .dictionary_bytes = total_bytes / 16,
    };
    out->buffer_bytes = total_bytes - threads * out->worker_bytes - out->dictionary_bytes;
    return CALVE_OK;
}
