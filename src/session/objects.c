/* objects.c: the definitions that treat an object as a whole. */
#include "session/constraints/constraints.h"
#include "session/ddl.h"
#include "session/defaults.h"
#include "session/indexes/indexes.h"
#include "session/mview/record.h"
#include "session/stored_json.h"
#include "storage/address.h"
#include "storage/storage.h"
#include "table/references.h"
#include "table/sequence.h"

#include <jansson.h>
#include <limits.h>
#include <unistd.h>

/* The comments of a view or an external table: a JSON object by column, in which "" stands for the whole. */
#define COMMENTS_KIND "COMMENTS"

calve_status run_create_directory(session *s, const sql_create_directory *create, calve_error *err) {
    const char *path;
    TRY(session_find_directory(s, create->name.text, &path, err));
    if (path && create->if_not_exists) return CALVE_OK;
    if (path && !create->or_replace)
        return sql_error(create->name.at, 955, err, "there is already a directory %s", create->name.text);
    if (!*create->path) return sql_error(create->name.at, 1929, err, "a directory needs a path");
    SCOPED(arena_free) arena a = {0};
    const char *local = storage_path(create->path);
    address at = {.location = local};
    if (!local) TRY(address_parse(create->path, &a, &at, err));
    if (at.secret)
        return sql_error(create->name.at, 1929, err,
                         "the dictionary shows a directory's path, so it cannot be a signed or pre-authenticated URL; "
                         "give that as an external table's location");
    path = at.location;
    if (local && *local != '/') {
        char here[PATH_MAX];
        if (!getcwd(here, sizeof here)) return error_from_errno(err, "finding the current folder");
        TRY_ALLOC(path = strcmp(local, ".") == 0 ? arena_strdup(&a, here) : arena_printf(&a, "%s/%s", here, local));
    }
    return transaction_put_object(s->open->tx, DIRECTORY_KIND, (qualified_name){DIRECTORY_SCHEMA, create->name.text},
                                  path, err);
}

/* `to` is NULL to remove it. */
static calve_status move_stored(transaction *tx, const char *kind, qualified_name from, const qualified_name *to,
                                calve_error *err) {
    const char *definition;
    TRY(transaction_get_object(tx, kind, from, &definition, err));
    if (!definition) return CALVE_OK;
    if (to) TRY(transaction_put_object(tx, kind, *to, definition, err));
    return transaction_put_object(tx, kind, from, NULL, err);
}

static calve_status move_object(session *s, const named_object *object, const qualified_name *to, calve_error *err) {
    TRY(move_stored(s->open->tx, name_kind_text(object->kind), object->name, to, err));
    return move_stored(s->open->tx, COMMENTS_KIND, object->name, to, err);
}

calve_status object_rename(session *s, named_object *object, const sql_name *to, calve_error *err) {
    qualified_name name = {object->name.schema, to->text};
    TRY(session_claim_name(s, name, NAME_FREE, to->at, err));
    TRY(object->table ? constraints_rename_table(object->table, name, err) : move_object(s, object, &name, err));
    if (object->table) TRY(indexes_rename_table(object->table, err));
    object->name = name;
    return CALVE_OK;
}

static calve_status drop_directory(session *s, const sql_drop *drop, calve_error *err) {
    const char *path;
    TRY(session_find_directory(s, drop->name.name, &path, err));
    if (path)
        return move_stored(s->open->tx, DIRECTORY_KIND, (qualified_name){DIRECTORY_SCHEMA, drop->name.name}, NULL, err);
    return drop->if_exists ? CALVE_OK
                           : sql_error(drop->name.at, 4043, err, "there is no directory %s", drop->name.name);
}

calve_status run_drop(session *s, const sql_drop *drop, calve_error *err) {
    static const name_kind kinds[] = {[OBJECT_TABLE] = NAME_TABLE,
                                      [OBJECT_VIEW] = NAME_VIEW,
                                      [OBJECT_SEQUENCE] = NAME_SEQUENCE,
                                      [OBJECT_PROCEDURE] = NAME_PROCEDURE,
                                      [OBJECT_FUNCTION] = NAME_FUNCTION};
    if (drop->kind == OBJECT_DIRECTORY) return drop_directory(s, drop, err);
    if (drop->kind == OBJECT_INDEX) return run_drop_index(s, drop, err);
    named_object found;
    TRY(session_look_up(s, &drop->name, NULL, &found, err));
    name_kind wanted = kinds[drop->kind];
    if (wanted == NAME_SEQUENCE && found.kind == wanted) return sequence_write(s->open->tx, found.name, NULL, err);
    if (table_is_mview(found.table))
        return sql_error(drop->name.at, 12083, err, "%s.%s is a materialized view; use DROP MATERIALIZED VIEW",
                         NAME_ARGS(found.name));
    if (wanted == NAME_TABLE && found.kind == NAME_TABLE) {
        TRY(constraints_drop_table(found.table, drop->cascade_constraints, drop->name.at, err));
        TRY(table_drop_identity(found.table, err));
        TRY(indexes_drop_with(found.table, NULL, err));
        return table_drop(found.table, drop->purge || (!drop->iceberg && !schema_catalog(found.name.schema)), err);
    }
    if (found.kind == wanted || (wanted == NAME_TABLE && found.kind == NAME_EXTERNAL_TABLE && !drop->iceberg))
        return move_object(s, &found, NULL, err);
    if (drop->if_exists && found.kind == NAME_FREE) return CALVE_OK;
    int number = wanted == NAME_TABLE || wanted == NAME_VIEW ? 942 : wanted == NAME_SEQUENCE ? 2289 : 4043;
    if (found.kind == NAME_FREE)
        return sql_error(drop->name.at, number, err, "%s %s.%s does not exist", name_kind_text(wanted),
                         NAME_ARGS(found.name));
    return sql_error(drop->name.at, number, err, "%s.%s is no %s; use DROP %s", NAME_ARGS(found.name),
                     name_kind_text(wanted),
                     name_kind_text(found.kind == NAME_EXTERNAL_TABLE ? NAME_TABLE : found.kind));
}

calve_status run_truncate(session *s, const sql_object *name, calve_error *err) {
    table *t;
    TRY(session_find_table(s, name, &t, err));
    workspace space = session_workspace(s);
    TRY(table_truncate(t, err));
    if (references_settle(&space, s->open->tx, (savepoint){0}, false, err) == CALVE_OK) return CALVE_OK;
    if (err->number == 2292) err->number = 2266;
    return err->code;
}

static calve_status store_comment(transaction *tx, qualified_name name, const char *key, const char *text,
                                  calve_error *err) {
    const char *stored;
    TRY(transaction_get_object(tx, COMMENTS_KIND, name, &stored, err));
    json_auto_t *comments = json_loads(stored ? stored : "{}", 0, NULL);
    TRY_ALLOC(!json_object_set_new(comments, key, json_string(text)));
    return stored_put(tx, COMMENTS_KIND, name, comments, err);
}

calve_status session_find_comment(session *s, const named_object *object, const field *f, arena *a, const char **out,
                                  calve_error *err) {
    if (object->table) return *out = column_comment(table_view(object->table), f), CALVE_OK;
    TRY(transaction_get_object(s->open->tx, COMMENTS_KIND, object->name, out, err));
    json_auto_t *comments = json_loads(*out ? *out : "{}", 0, NULL);
    const char *text = json_text_at(comments, f ? f->name : "");
    TRY_ALLOC(comments && (*out = arena_strdup(a, text ? text : "")));
    return CALVE_OK;
}

calve_status run_comment(session *s, const sql_comment *comment, calve_error *err) {
    named_object found;
    TRY(session_look_up(s, &comment->table, NULL, &found, err));
    if (found.kind == NAME_FREE || found.kind > NAME_EXTERNAL_TABLE)
        return refuse_as_table(&found, comment->table.at, err);
    SCOPED(arena_free) arena a = {0};
    const field *f = NULL;
    if (comment->column.text) {
        schema columns = found.table ? table_view(found.table)->schema : (schema){0};
        size_t index;
        if (!found.table) TRY(session_describe(s, &comment->table, &a, &columns, err));
        TRY(find_column(&columns, &comment->column, &index, err));
        f = &columns.fields[index];
    }
    if (found.table) return column_set_comment(found.table, f, comment->text, err);
    return store_comment(s->open->tx, found.name, f ? f->name : "", comment->text, err);
}
