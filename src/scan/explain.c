/* explain.c: what a plan would read, for EXPLAIN PLAN. */
#include "format/feed.h"
#include "scan/groups.h"

#include <inttypes.h>

typedef struct {
    const plan *plan;
    const size_t *columns;
    size_t count;
    group_tally tally;
    parquet_cost cost; /* only where an index is of use */
    size_t files_read, with_deletes;
} survey;

static calve_status add_cost(survey *s, projection *columns, calve_error *err) {
    const schema *visible = s->plan->table->source.columns;
    for (size_t i = 0; i < s->count; i++)
        if (s->columns[i] < visible->count) TRY(projection_add(columns, &visible->fields[s->columns[i]], err));
    return parquet_add_cost(columns->input, &(read_request){columns->requested, columns->nrequested, 0}, &s->cost, err);
}

static calve_status add_part(survey *s, const scan_part *part, calve_error *err) {
    const data_file *f = &part_file(part)->file;
    TRY(progress_check(s->plan->table->source.progress, err));
    TRY(projection_check_format(f, err));
    const feed_plan how = {.format = &parquet_format};
    SCOPED(arena_free) arena a = {0};
    SCOPED(input_close) opened_input opened;
    TRY(input_open(&how, &(feed_file){.source = {.name = f->location, .info.location = f->location}}, &opened, err));
    projection columns;
    uint64_t before = s->tally.rows_chosen;
    TRY(projection_start(s->plan->table, f, opened.input, &a, &columns, err));
    TRY(groups_choose(s->plan, part, &columns, opened.input, &s->tally, err));
    s->files_read += s->tally.rows_chosen > before, s->with_deletes += part->file->has_deletes;
    return s->plan->nuses ? add_cost(s, &columns, err) : CALVE_OK;
}

static void print_lookups(const survey *s, buffer *out) {
    const plan *p = s->plan;
    for (size_t i = 0; i < p->nuses; i++)
        buffer_printf(out, "; index %s answers for %zu files", p->uses[i].definition->name, s->tally.lookups.files[i]);
    buffer_printf(out, "; skips %" PRIu64 " files, %zu row groups and %" PRIu64 " pages; reads %" PRIu64 " bytes",
                  p->files - s->files_read, s->tally.groups - s->tally.groups_chosen,
                  s->cost.pages - s->cost.pages_read, s->cost.bytes + s->tally.lookups.bytes);
}

calve_status scan_plan_explain(const scan_plan *about, const size_t *columns, size_t count, buffer *out,
                               calve_error *err) {
    const plan *p = (const plan *)about;
    SCOPED(arena_free) arena a = {0};
    survey s = {p, columns, count, .tally.lookups.files = ARENA_NEW(&a, size_t, p->nuses)};
    TRY_ALLOC(s.tally.lookups.files);
    for (size_t i = 0; i < about->count; i++) TRY(add_part(&s, &about->parts[i], err));
    buffer_printf(out, "%zu of %zu manifests, %zu of %" PRIu64 " files, %zu of %zu row groups, %" PRIu64 " rows",
                  p->manifests_read, p->manifests, about->count, p->files, s.tally.groups_chosen, s.tally.groups,
                  s.tally.rows_chosen);
    if (s.with_deletes) buffer_printf(out, ", %zu of the files with deletes", s.with_deletes);
    if (p->nuses) print_lookups(&s, out);
    TRY_ALLOC(!out->failed);
    return CALVE_OK;
}
