/* task.c: the tasks of a planned load. Each works in an empty warehouse of its own, where nothing is ever committed. */
#include "table/distributed/task.h"

#include "api/handle.h"
#include "session/defaults.h"
#include "table/distributed/pieces.h"

static void close_warehouse(warehouse **w) { warehouse_close(*w); }

static calve_status run_task(calve_session *s, const calve_task *task, bool merges, calve_task_report *out,
                             calve_error *err) {
    *out = (calve_task_report){0};
    if (!task->folder) return error_set(err, CALVE_EUSAGE, "a task needs a folder");
    SCOPED(close_warehouse) warehouse *w = NULL;
    TRY(call_open_warehouse(s, task->folder, &w, err));
    WITH_ACCESS(warehouse_access(w));
    SCOPED(outpost_close) outpost o;
    TRY(outpost_open(&o, w, task, &(workspace){s->budget, warehouse_spill_folder(w), &s->progress}, err));
    const sql_settings settings = {.clock_us = o.brief.clock_us, .user = o.brief.user, .schema = o.brief.user};
    if (!merges)
        return task_write(&o, task, (file_load){.bind_defaults = defaults_bind, .context = &settings}, &s->results, out,
                          err);
    task_result result = {0};
    if (!o.brief.shuffles) return error_set(err, CALVE_EUSAGE, "this round leaves no pieces to merge");
    TRY(pieces_merge(&o, task->pieces, task->npieces, &result, err));
    return outpost_finish(&o, &result, &s->results, &out->result, err);
}

calve_status calve_task_write(calve_session *s, const calve_task *task, calve_task_report *out, calve_error *err) {
    call_begin(s);
    return call_end(s, run_task(s, task, false, out, err));
}

calve_status calve_task_merge(calve_session *s, const calve_task *task, calve_task_report *out, calve_error *err) {
    call_begin(s);
    return call_end(s, run_task(s, task, true, out, err));
}
