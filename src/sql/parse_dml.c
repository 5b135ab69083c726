/* INSERT, UPDATE, DELETE and MERGE. */
#include "sql/grammar.h"

static calve_status parse_value(parser *p, sql_expr **out) {
    return take(p, "DEFAULT") ? expr_new(p, EXPR_DEFAULT, p->next - 1, out) : parse_expr(p, out);
}

/* (value, ...), or in PL/SQL a record. */
static calve_status parse_row(parser *p, sql_expr **out) {
    size_t start = p->next;
    if (p->in_plsql && next_is_name(p)) return parse_reference(p, out);
    TRY(expect(p, "("));
    TRY(expr_new(p, EXPR_ROW, start, out));
    do {
        sql_expr *value;
        TRY(parse_value(p, &value));
        APPEND(p, (*out)->args, value);
    } while (take(p, ","));
    if (!take(p, ")")) return expected(p, 917, "\",\" or \")\"");
    (*out)->at = place_since(p, start);
    return CALVE_OK;
}

static calve_status check_row_width(parser *p, const sql_expr *row, size_t columns) {
    if (row->kind != EXPR_ROW || columns == 0 || row->args.count == columns) return CALVE_OK;
    bool too_many = row->args.count > columns;
    return syntax_error(p, row->at, too_many ? 913 : 947, "%s values: %zu for %zu columns",
                        too_many ? "too many" : "not enough", row->args.count, columns);
}

calve_status parse_reject_limit(parser *p, int64_t *out) {
    *out = SQL_UNLIMITED;
    return take(p, "UNLIMITED") ? CALVE_OK : parser_integer(p, "a number or UNLIMITED", out);
}

static calve_status parse_log_errors(parser *p, sql_log_errors **out) {
    size_t start = p->next;
    if (!take(p, "LOG ERRORS")) return CALVE_OK;
    NEW(p, *out);
    if (take(p, "INTO")) TRY(parse_object(p, "a table name", &(*out)->table));
    if (next_is(p, "(") && !next_is(p, "( SELECT|WITH")) TRY(parse_primary(p, &(*out)->tag));
    if (take(p, "REJECT LIMIT")) TRY(parse_reject_limit(p, &(*out)->reject_limit));
    (*out)->at = place_since(p, start);
    return CALVE_OK;
}

static calve_status parse_returning(parser *p, sql_returning *out) {
    if (!take(p, "RETURNING|RETURN")) return CALVE_OK;
    TRY(parse_exprs(p, &out->values));
    TRY(parse_into(p, &out->into));
    return out->into.targets.count ? CALVE_OK : expected(p, 925, "INTO");
}

static calve_status parse_insert_into(parser *p, bool many_rows, sql_insert_into *into) {
    size_t start = p->next;
    TRY(expect(p, "INTO"));
    TRY(parse_target_table(p, &into->table));
    if (next_is(p, "(") && !next_is(p, "( SELECT|WITH") && !next_is(p, "( ("))
        TRY(parse_column_names(p, &into->columns));
    take(p, "NOLOGGING");
    if (take(p, "VALUES")) {
        size_t width = into->columns.count;
        sql_expr *row;
        do {
            if (into->rows.count && !next_is(p, "(")) return expected(p, 906, "\"(\"");
            TRY(parse_row(p, &row));
            TRY(check_row_width(p, row, width));
            APPEND(p, into->rows, row);
            width = row->args.count;
        } while (many_rows && row->kind == EXPR_ROW && take(p, ","));
    }
    into->at = place_since(p, start);
    return CALVE_OK;
}

static calve_status parse_branch_targets(parser *p, sql_insert_branch *branch) {
    do {
        sql_insert_into *into;
        PUSH(p, branch->into, into);
        TRY(parse_insert_into(p, false, into));
        TRY(parse_log_errors(p, &into->log_errors));
    } while (next_is(p, "INTO"));
    return CALVE_OK;
}

static calve_status parse_multi_insert(parser *p, sql_multi_insert *m) {
    m->first = !take(p, "ALL") && take(p, "FIRST");
    bool conditional = m->first || next_is(p, "WHEN");
    sql_insert_branch *branch;
    do {
        PUSH(p, m->branches, branch);
        branch->is_else = m->branches.count > 1 && take(p, "ELSE");
        if (conditional && !branch->is_else) {
            TRY(expect(p, "WHEN"));
            TRY(parse_expr(p, &branch->when));
            TRY(expect(p, "THEN"));
        }
        TRY(parse_branch_targets(p, branch));
    } while (branch->when && next_is(p, "WHEN|ELSE"));
    return parse_query(p, &m->query);
}

calve_status parse_insert(parser *p, sql_statement *s) {
    if (next_is(p, "ALL|FIRST|WHEN")) {
        s->kind = STMT_MULTI_INSERT;
        NEW(p, s->multi_insert);
        return parse_multi_insert(p, s->multi_insert);
    }
    s->kind = STMT_INSERT;
    NEW(p, s->insert);
    sql_insert *insert = s->insert;
    TRY(parse_insert_into(p, true, &insert->into));
    if (insert->into.rows.count)
        TRY(parse_returning(p, &insert->returning));
    else if (next_is(p, "SELECT|WITH") || next_is(p, "("))
        TRY(parse_query(p, &insert->query));
    else
        return expected(p, 926, "VALUES or a query");
    return parse_log_errors(p, &insert->into.log_errors);
}

static calve_status parse_list_assignment(parser *p, sql_assignments *out) {
    sql_assignment whole = {0};
    TRY(parse_column_names(p, &whole.columns));
    TRY(expect(p, "="));
    TRY(parse_value(p, &whole.value));
    if (whole.value->kind != EXPR_ROW) {
        if (whole.columns.count > 1 && whole.value->kind != EXPR_SUBQUERY)
            return syntax_error(p, whole.value->at, 1767, "several columns need a subquery or a list of values");
        APPEND(p, *out, whole);
        return CALVE_OK;
    }
    TRY(check_row_width(p, whole.value, whole.columns.count));
    for (size_t i = 0; i < whole.columns.count; i++)
        APPEND(p, *out, ((sql_assignment){{&whole.columns.items[i], 1}, whole.value->args.items[i]}));
    return CALVE_OK;
}

static calve_status parse_assignments(parser *p, sql_assignments *out) {
    if (!take(p, "SET")) return expected(p, 971, "SET");
    sql_assignment *assignment;
    if (p->in_plsql && take(p, "ROW =")) {
        PUSH(p, *out, assignment);
        return parse_reference(p, &assignment->value);
    }
    do {
        if (next_is(p, "(")) {
            TRY(parse_list_assignment(p, out));
            continue;
        }
        sql_name *column;
        PUSH(p, *out, assignment);
        PUSH(p, assignment->columns, column);
        TRY(parse_column_name(p, column));
        TRY(expect(p, "="));
        TRY(parse_value(p, &assignment->value));
    } while (take(p, ","));
    return CALVE_OK;
}

static calve_status parse_change_tail(parser *p, sql_change *change) {
    static const refusal refusals[] = {
        {"WHERE CURRENT OF", "WHERE CURRENT OF is not supported; name the row by its key"},
        {"FROM", "a join in UPDATE or DELETE is not supported; use MERGE"},
        {0},
    };
    TRY(refuse_any(p, refusals));
    TRY(parse_expr_after(p, "WHERE", &change->where));
    TRY(parse_returning(p, &change->returning));
    return parse_log_errors(p, &change->log_errors);
}

calve_status parse_update(parser *p, sql_statement *s) {
    s->kind = STMT_UPDATE;
    NEW(p, s->change);
    TRY(parse_target_table(p, &s->change->table));
    TRY(parse_assignments(p, &s->change->set));
    return parse_change_tail(p, s->change);
}

calve_status parse_delete(parser *p, sql_statement *s) {
    s->kind = STMT_DELETE;
    NEW(p, s->change);
    take(p, "FROM");
    TRY(parse_target_table(p, &s->change->table));
    return parse_change_tail(p, s->change);
}

static calve_status parse_when_matched(parser *p, sql_merge *m) {
    TRY(expect(p, "MATCHED THEN UPDATE"));
    TRY(parse_assignments(p, &m->matched.set));
    TRY(parse_expr_after(p, "WHERE", &m->matched.where));
    if (!take(p, "DELETE")) return CALVE_OK;
    TRY(expect(p, "WHERE"));
    return parse_expr(p, &m->matched.delete_where);
}

static calve_status parse_when_not_matched(parser *p, sql_merge *m) {
    TRY(expect(p, "NOT MATCHED THEN INSERT"));
    if (next_is(p, "(")) TRY(parse_column_names(p, &m->not_matched.columns));
    TRY(expect(p, "VALUES"));
    TRY(parse_row(p, &m->not_matched.row));
    TRY(check_row_width(p, m->not_matched.row, m->not_matched.columns.count));
    return parse_expr_after(p, "WHERE", &m->not_matched.where);
}

calve_status parse_merge(parser *p, sql_statement *s) {
    s->kind = STMT_MERGE;
    NEW(p, s->merge);
    sql_merge *m = s->merge;
    TRY(expect(p, "INTO"));
    TRY(parse_target_table(p, &m->table));
    TRY(expect(p, "USING"));
    TRY(parse_table_source(p, &m->source));
    TRY(expect(p, "ON"));
    TRY(parse_expr(p, &m->on));
    do {
        TRY(expect(p, "WHEN"));
        bool inserts = m->matched.set.count || (!m->not_matched.row && next_is(p, "NOT"));
        TRY(inserts ? parse_when_not_matched(p, m) : parse_when_matched(p, m));
    } while (next_is(p, "WHEN") && !(m->matched.set.count && m->not_matched.row));
    return parse_log_errors(p, &m->log_errors);
}
