#include "table/distributed/messages.h"

#include "format/json/findings.h"

static void wire_guess(wire *w, type_guess *g) { WIRE(w, g->seen), WIRE(w, g->whole_digits), WIRE(w, g->scale); }

static void wire_place(wire *w, json_place *p);

static void wire_place_at(wire *w, json_place **p) {
    size_t count = *p != NULL;
    json_place *place = *p;
    WIRE_ARRAY(w, place, count);
    if (count) wire_place(w, *p = place);
}

static void wire_place(wire *w, json_place *p) {
    if (!wire_enter(w)) return;
    wire_span(w, &p->name), wire_text(w, &p->first_text);
    WIRE(w, p->hash), WIRE(w, p->order), WIRE(w, p->depth), WIRE(w, p->seen);
    WIRE(w, p->quotes_numbers), WIRE(w, p->srid), WIRE(w, p->is_map);
    wire_guess(w, &p->numbers), wire_guess(w, &p->strings);
    wire_place_at(w, &p->element);
    WIRE_ARRAY(w, p->members, p->count);
    for (size_t i = 0; i < p->count; i++) wire_place_at(w, &p->members[i]);
    wire_leave(w);
}

static void wire_guesswork(wire *w, guesswork *g) {
    WIRE(w, g->survey.currency), WIRE(w, g->survey.has_orders), WIRE(w, g->survey.orders);
    WIRE_ARRAY(w, g->columns, g->ncolumns);
    for (size_t i = 0; i < g->ncolumns; i++) {
        shape_column *c = &g->columns[i];
        wire_guess(w, &c->guess), wire_type(w, &c->type), wire_text(w, &c->stray);
        WIRE(w, c->typed), WIRE(w, c->stored), WIRE(w, c->typed_first), WIRE(w, c->never_text);
    }
    wire_place(w, &g->json);
}

guesswork guesswork_of(const survey *spellings, const shape *guesses) {
    guesswork g = {.survey = survey_get_common(spellings)};
    if (!guesses) return g;
    g.columns = guesses->findings, g.ncolumns = guesses->columns.count;
    g.json = findings_portrait(survey_findings(spellings))->root;
    return g;
}

calve_status guesswork_add_json(const guesswork *g, survey *spellings, calve_error *err) {
    return findings_add(survey_findings(spellings), &(json_portrait){.root = g->json}, "the input", err);
}

static void wire_options(wire *w, calve_load_options *o) {
    const char **texts[] = {&o->columns,     &o->cluster_by, &o->delimiter,   &o->encoding,
                            &o->date_format, &o->currency,   &o->column_path, &o->record_path};
    for (size_t i = 0; i < COUNT_OF(texts); i++) wire_text(w, texts[i]);
    WIRE_ARRAY(w, o->points, o->npoints);
    for (size_t i = 0; i < o->npoints; i++) wire_text(w, (const char **)&o->points[i]);
    WIRE(w, o->header), WIRE(w, o->header_rows), WIRE(w, o->skip_rows), WIRE(w, o->decimal_mark);
    WIRE(w, o->trim_spaces), WIRE(w, o->keep_empty_rows), WIRE(w, o->skip_totals), WIRE(w, o->keep_totals);
    WIRE(w, o->reject_limit), WIRE(w, o->target_file_bytes), WIRE(w, o->evolve), WIRE(w, o->no_folder_values);
}

static void wire_brief(wire *w, void *message) {
    load_brief *b = message;
    WIRE(w, b->round), WIRE(w, b->skims), WIRE(w, b->shuffles), WIRE(w, b->of_streams);
    WIRE(w, b->of_many_files), WIRE(w, b->creates), WIRE(w, b->varies), WIRE(w, b->clock_us);
    wire_text(w, &b->transaction_id), wire_text(w, &b->lease), wire_text(w, &b->user);
    wire_text(w, &b->name.schema), wire_text(w, &b->name.name), wire_span(w, &b->metadata);
    wire_options(w, &b->options);
    wire_guesswork(w, &b->guessed);
    WIRE_ARRAY(w, b->folder_orders, b->nfolder_orders);
    for (size_t i = 0; i < b->nfolder_orders; i++)
        wire_text(w, &b->folder_orders[i].key), WIRE(w, b->folder_orders[i].order);
}

static void wire_secrets(wire *w, void *message) {
    load_secrets *s = message;
    WIRE_ARRAY(w, s->items, s->count);
    for (size_t i = 0; i < s->count; i++) {
        credential *c = &s->items[i];
        const char **texts[] = {&c->name, &c->username, &c->password, &c->session_token, &c->region, &c->endpoint};
        for (size_t k = 0; k < COUNT_OF(texts); k++) wire_text(w, texts[k]);
        WIRE(w, c->expires_ms);
    }
}

late_columns late_columns_of(const survey *spellings, size_t index) {
    const size_t *sources;
    size_t count = survey_late_columns(spellings, index, &sources);
    return (late_columns){(size_t *)sources, count};
}

static void wire_late(wire *w, late_columns *late) {
    WIRE_ARRAY(w, late->sources, late->count);
    for (size_t i = 0; i < late->count; i++) WIRE(w, late->sources[i]);
}

static void wire_assignment(wire *w, void *message) {
    assignment *a = message;
    WIRE(w, a->round), WIRE(w, a->number);
    WIRE_ARRAY(w, a->files, a->count);
    for (size_t i = 0; i < a->count; i++) {
        assigned_file *f = &a->files[i];
        file_info *info = &f->source.info;
        wire_text(w, &f->source.name), wire_text(w, &info->location);
        WIRE(w, info->size), WIRE(w, info->modified_ns), WIRE(w, info->changed_ns), WIRE(w, f->credential);
        wire_late(w, &f->late);
        if (!WIRE(w, f->is_shared)) continue;
        WIRE(w, f->share.from), WIRE(w, f->share.to);
        WIRE(w, f->share.start), WIRE(w, f->share.end), WIRE(w, f->share.line);
    }
}

static void wire_stats(wire *w, const table_metadata *m, column_stats *s) {
    WIRE(w, s->field_id), WIRE(w, s->values), WIRE(w, s->nulls), WIRE(w, s->nans), WIRE(w, s->stored_bytes);
    if (w->reads) s->type = metadata_field_type(m, s->field_id);
    if (!s->type) return avro_fail(&w->in);
    wire_value(w, s->type, &s->lower), wire_value(w, s->type, &s->upper);
}

static void wire_file(wire *w, const table_metadata *m, data_file *f) {
    wire_text(w, &f->location), WIRE(w, f->rows), WIRE(w, f->size_bytes), WIRE(w, f->sort_order_id);
    f->spec_id = m->spec->id;
    size_t count = m->spec->count;
    WIRE_ARRAY(w, f->partition, count);
    if (count != m->spec->count) return avro_fail(&w->in);
    for (size_t i = 0; i < count; i++) wire_value(w, metadata_partition_type(m, &m->spec->fields[i]), &f->partition[i]);
    WIRE_ARRAY(w, f->stats, f->nstats);
    for (size_t i = 0; i < f->nstats; i++) wire_stats(w, m, &f->stats[i]);
    WIRE_ARRAY(w, f->split_offsets, f->nsplits);
    for (size_t i = 0; i < f->nsplits; i++) WIRE(w, f->split_offsets[i]);
}

static void wire_result(wire *w, void *message) {
    task_result *r = message;
    if (WIRE(w, r->round) != r->wanted_round && w->reads) {
        w->in.at = w->in.end;
        return;
    }
    WIRE(w, r->merged), WIRE(w, r->number), WIRE(w, r->is_void), WIRE(w, r->lacks_orders), WIRE(w, r->skim.lines);
    for (int state = 0; state < 2; state++)
        WIRE(w, r->skim.from[state].cut), WIRE(w, r->skim.from[state].lines), WIRE(w, r->skim.from[state].ends_inside);
    wire_guesswork(w, &r->guessed), wire_text(w, &r->detected);
    WIRE(w, r->rows_read), WIRE(w, r->rows_loaded), WIRE(w, r->rows_rejected), WIRE(w, r->rows_skipped);
    WIRE(w, r->values_rounded), WIRE(w, r->seal);
    WIRE_ARRAY(w, r->readings, r->nreadings);
    for (size_t i = 0; i < r->nreadings; i++)
        WIRE(w, r->readings[i].rows), wire_wide(w, &r->readings[i].digest), wire_late(w, &r->readings[i].late);
    WIRE_ARRAY(w, r->files, r->nfiles);
    for (size_t i = 0; i < r->nfiles; i++) wire_file(w, r->metadata, &r->files[i]);
    WIRE_ARRAY(w, r->rejects, r->nrejects);
    for (size_t i = 0; i < r->nrejects; i++) wire_text(w, &r->rejects[i].location), WIRE(w, r->rejects[i].size_bytes);
}

const wire_kind BRIEF_MESSAGE = {"a plan's brief", wire_brief}, SECRETS_MESSAGE = {"a plan's secrets", wire_secrets},
                ASSIGNMENT_MESSAGE = {"a task", wire_assignment}, RESULT_MESSAGE = {"a task's result", wire_result};
