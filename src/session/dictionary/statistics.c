#include "session/dictionary/statistics.h"

#include "base/calendar.h"
#include "column/print.h"
#include "column/terms.h"
#include "session/dictionary/rows.h"
#include "session/partitions/choice.h"
#include "table/statistics/shares.h"

static void show_time(view_rows *rows, int64_t us) { view_integer(rows, "last_analyzed", us - us % US_PER_SECOND); }

/* A partition that was empty when all were gathered has no synopsis. False if there are no figures. */
static bool find_entry(const statistics_index *index, const char *partition, stored_synopsis *out) {
    const stored_synopsis *found = partition ? statistics_find(index, partition) : &index->whole;
    *out = found ? *found : (stored_synopsis){.analyzed_us = index->all_analyzed_us};
    return found ? found->size != 0 : index->all_analyzed_us != 0;
}

void statistics_show_time(view_rows *rows, const statistics_index *index, const char *partition) {
    stored_synopsis entry;
    if (find_entry(index, partition, &entry)) show_time(rows, entry.analyzed_us);
}

static calve_status load_figures(const table *t, const statistics_index *index, const stored_synopsis *entry,
                                 column_figures *out, calve_error *err) {
    if (!entry->size) return CALVE_OK;
    out->analyzed_us = entry->analyzed_us;
    TRY_ALLOC(synopsis_init(&out->synopsis, &table_view(t)->schema));
    return statistics_load(t, index, entry, &out->synopsis, err);
}

static calve_status load_whole(const table *t, column_figures *out, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    statistics_index index;
    TRY(statistics_read(t, &a, &index, err));
    return load_figures(t, &index, &index.whole, out, err);
}

calve_status column_figures_read(view_rows *rows, const table *t, column_figures *out, calve_error *err) {
    bool wanted = view_wants(rows, "num_distinct low_value high_value num_nulls last_analyzed sample_size avg_col_len");
    return wanted ? load_whole(t, out, err) : CALVE_OK;
}

static bool has_figures(const column_figures *f, size_t index) {
    return f->synopsis.columns && f->synopsis.columns[index].rows == f->synopsis.rows;
}

static int64_t average_length(const column_synopsis *c) {
    return c->rows > 0 ? c->bytes / c->rows + (c->bytes % c->rows != 0) : 0;
}

static calve_status show_extreme(view_rows *rows, const char *name, const datatype *t, const extreme *e,
                                 calve_error *err) {
    if (!e->known) return CALVE_OK;
    SCOPED(buffer_free) buffer text = {0};
    SCOPED(arena_free) arena a = {0};
    datatype shown = *t;
    if (t->kind == TYPE_FIXED) shown = (datatype){.kind = TYPE_BINARY}; /* it may have been cut short */
    column one;
    TRY_ALLOC(column_of_values(&shown, &e->value, 1, &a, &one));
    print_cell_trimmed(&one, 0, &text);
    TRY_ALLOC(!text.failed);
    view_span(rows, name, buffer_span(&text));
    return CALVE_OK;
}

calve_status column_figures_show(view_rows *rows, const column_figures *f, size_t index, calve_error *err) {
    view_text(rows, "histogram", "NONE");
    if (!has_figures(f, index)) return CALVE_OK;
    const column_synopsis *c = &f->synopsis.columns[index];
    const datatype *t = &f->synopsis.schema->fields[index].type;
    show_time(rows, f->analyzed_us);
    view_integer(rows, "num_nulls", c->nulls);
    view_integer(rows, "sample_size", c->rows - c->nulls);
    if (!synopsis_has_values(t)) return CALVE_OK;
    int64_t distinct = sketch_estimate(&c->distinct);
    view_integer(rows, "num_distinct", MIN(distinct, c->rows - c->nulls));
    view_integer(rows, "avg_col_len", average_length(c));
    TRY(show_extreme(rows, "low_value", t, &c->low, err));
    return show_extreme(rows, "high_value", t, &c->high, err);
}

static const char *shown_partition(const table *t, const char *name, arena *a) {
    return property_find(table_view(t)->properties, SCHEME_PROPERTY) ? name_shown(name, a) : name;
}

static calve_status add_columns(view_rows *rows, qualified_name name, const char *partition, const column_figures *f,
                                calve_error *err) {
    for (size_t i = 0; f->synopsis.columns && i < f->synopsis.schema->count; i++) {
        if (!has_figures(f, i)) continue;
        view_row(rows, name.schema);
        view_name(rows, "table_name", name.name);
        if (partition) view_text(rows, "partition_name", partition);
        view_name(rows, "column_name", f->synopsis.schema->fields[i].name);
        TRY(column_figures_show(rows, f, i, err));
    }
    return CALVE_OK;
}

static calve_status visit_columns(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    named_object found;
    SCOPED(column_figures_free) column_figures figures = {0};
    TRY(session_find(view_session(rows), name, &found, err));
    if (found.table) TRY(load_whole(found.table, &figures, err));
    return add_columns(rows, name, NULL, &figures, err);
}

const view_definition tab_col_statistics_view = {
    "tab_col_statistics", "owner VARCHAR2, table_name VARCHAR2, column_name VARCHAR2, " COLUMN_STATISTICS_COLUMNS,
    "table_name", 1U << NAME_TABLE, .visit = visit_columns};

static calve_status visit_partition_columns(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    named_object found;
    SCOPED(arena_free) arena a = {0};
    statistics_index index = {0};
    scheme partitions = {0};
    TRY(session_find(view_session(rows), name, &found, err));
    if (found.table) TRY(statistics_read(found.table, &a, &index, err));
    if (index.count) TRY(scheme_read(table_view(found.table), &a, &partitions, err));
    for (size_t i = 0; i < index.count; i++) {
        const stored_synopsis *entry = &index.partitions[i];
        const char *shown = shown_partition(found.table, entry->name, &a);
        TRY_ALLOC(shown);
        if (!*shown || !view_allows(rows, "partition_name", shown)) continue;
        if (partitions.level.method && scheme_find(&partitions, entry->name) < 0) continue;
        SCOPED(column_figures_free) column_figures figures = {0};
        TRY(load_figures(found.table, &index, entry, &figures, err));
        TRY(add_columns(rows, name, shown, &figures, err));
    }
    return CALVE_OK;
}

const view_definition part_col_statistics_view = {
    "part_col_statistics",
    "owner VARCHAR2, table_name VARCHAR2, partition_name VARCHAR2, column_name VARCHAR2, " COLUMN_STATISTICS_COLUMNS,
    "table_name", 1U << NAME_TABLE, .visit = visit_partition_columns};

typedef struct {
    view_rows *rows;
    table *table;
    statistics_index index;
    shares now;
    arena arena;
} listing;

static void listing_end(listing *l) { arena_free(&l->arena); }

/* `partition` is NULL for the table. */
static calve_status add_object(listing *l, const char *partition, uint64_t version, calve_error *err) {
    view_rows *rows = l->rows;
    const char *shown = partition ? shown_partition(l->table, partition, &l->arena) : "";
    TRY_ALLOC(shown);
    if (partition && !view_allows(rows, "partition_name", shown)) return CALVE_OK;
    view_row(rows, table_name(l->table).schema);
    view_name(rows, "table_name", table_name(l->table).name);
    view_text(rows, "partition_name", shown);
    view_text(rows, "object_type", partition ? "PARTITION" : "TABLE");
    stored_synopsis entry;
    if (!find_entry(&l->index, partition, &entry)) return CALVE_OK;
    show_time(rows, entry.analyzed_us);
    view_integer(rows, "num_rows", entry.rows);
    view_integer(rows, "sample_size", entry.rows);
    view_text(rows, "stale_stats", entry.version == version ? "NO" : "YES");
    if (!view_wants(rows, "avg_row_len")) return CALVE_OK;
    SCOPED(column_figures_free) column_figures f = {0};
    TRY(load_figures(l->table, &l->index, &entry, &f, err));
    int64_t length = 0;
    for (size_t i = 0; f.synopsis.columns && i < f.synopsis.schema->count; i++)
        length += average_length(&f.synopsis.columns[i]);
    view_integer(rows, "avg_row_len", length);
    return CALVE_OK;
}

static calve_status visit_objects(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    session *s = view_session(rows);
    named_object found;
    TRY(session_find(s, name, &found, err));
    if (!found.table) return CALVE_OK;
    SCOPED(listing_end) listing l = {.rows = rows, .table = found.table};
    workspace space = session_workspace(s);
    TRY(statistics_read(l.table, &l.arena, &l.index, err));
    TRY(shares_take(&space, l.table, &l.arena, &l.now, err));
    uint64_t version = 0;
    for (size_t i = 0; i < l.now.count; i++) version += l.now.items[i].version;
    TRY(add_object(&l, NULL, version, err));
    scheme_parts listed = l.now.placer ? placer_scheme(l.now.placer)->parts : (scheme_parts){0};
    for (size_t i = 0; i < listed.count; i++) {
        const share *files = shares_find(&l.now, listed.items[i].name);
        TRY(add_object(&l, listed.items[i].name, files ? files->version : 0, err));
    }
    for (size_t i = 0; i < l.now.count; i++) {
        const share *p = &l.now.items[i];
        if (*p->name && (p->number < 0 || (size_t)p->number >= listed.count))
            TRY(add_object(&l, p->name, p->version, err));
    }
    return CALVE_OK;
}

const view_definition tab_statistics_view = {
    "tab_statistics",
    "owner VARCHAR2, table_name VARCHAR2, partition_name VARCHAR2, object_type VARCHAR2, num_rows BIGINT, "
    "avg_row_len BIGINT, sample_size BIGINT, last_analyzed TIMESTAMP(0), stale_stats VARCHAR2",
    "table_name", 1U << NAME_TABLE, .visit = visit_objects};
