/* view.c: views. The definition of one is the text of the statement that created it, whatever its name is now. */
#include "session/ddl.h"
#include "sql/parse.h"

calve_status view_parse(qualified_name name, const char *definition, arena *a, const sql_create_view **out,
                        calve_error *err) {
    sql_source *source = ARENA_NEW(a, sql_source, 1);
    const char *text = arena_strdup(a, definition);
    TRY_ALLOC(source && text && (source->name = arena_printf(a, "view %s.%s", NAME_ARGS(name))));
    source->text = span_of(text);
    sql_statement *statement;
    TRY(sql_parse_statement(source, a, &statement, err));
    if (statement->kind != STMT_CREATE_VIEW) return error_set(err, CALVE_EIO, "the %s is damaged", source->name);
    *out = statement->create_view;
    return CALVE_OK;
}

/* Binds the query as the view's users will, in the view's schema. */
static calve_status check_view(session *s, qualified_name name, const sql_create_view *view, calve_error *err) {
    SCOPED(action_release) action *p = NULL;
    TRY(action_new(s, NULL, &p, err));
    const char *current = s->schema;
    s->schema = name.schema;
    calve_status status = action_query(p, view->query, &p->query, err);
    s->schema = current;
    TRY(status);
    schema columns = *query_columns(p->query), named = {ARENA_NEW(&p->arena, field, columns.count), 0};
    TRY_ALLOC(named.fields);
    if (view->columns.count && view->columns.count != columns.count)
        return sql_error(view->query->at, 1730, err, "%zu columns are listed, but the query has %zu",
                         view->columns.count, columns.count);
    for (size_t i = 0; i < columns.count; named.count = ++i) {
        sql_name own =
            view->columns.count ? view->columns.items[i] : (sql_name){view->query->at, columns.fields[i].name};
        if (!view->columns.count && !query_column_is_named(p->query, i))
            return sql_error(own.at, 998, err, "the expression %s needs a column alias",
                             error_quote(span_of(own.text)).text);
        TRY(check_new_column(&named, &own, err));
        named.fields[i].name = own.text;
    }
    return CALVE_OK;
}

calve_status run_create_view(session *s, const sql_statement *statement, calve_error *err) {
    const sql_create_view *view = statement->create_view;
    named_object found;
    TRY(session_look_up(s, &view->name, NULL, &found, err));
    if (view->if_not_exists && found.kind == NAME_VIEW) return CALVE_OK;
    TRY(session_claim_name(s, found.name, view->or_replace ? NAME_VIEW : NAME_FREE, view->name.at, err));
    SCOPED(arena_free) arena a = {0};
    const char *text = arena_copy(&a, sql_text(statement->at));
    TRY_ALLOC(text);
    /* Stored first, so that the check finds a view that names itself. */
    TRY(transaction_put_object(s->open->tx, name_kind_text(NAME_VIEW), found.name, text, err));
    calve_status status = check_view(s, found.name, view, err);
    if (status != CALVE_ESQL || !view->force) return status;
    const char *note = arena_printf(&a, "the view was created, but cannot be used yet: %.*s",
                                    (int)strcspn(err->text, "\n"), err->text);
    TRY_ALLOC(note);
    return session_message(s, MESSAGE_NOTE, span_of(note), err);
}
