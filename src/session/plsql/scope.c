/* scope.c: declared names. */
#include "session/plsql/compile.h"

calve_status pl_declare(pl_compiler *c, pl_symbol_kind kind, const char *name, pl_symbol **out, calve_error *err) {
    TRY_ALLOC(*out = ARENA_NEW(c->arena, pl_symbol, 1));
    **out = (pl_symbol){.earlier = c->scope, .kind = kind, .name = name ? name : "", .owner = c->owner};
    c->scope = *out;
    return CALVE_OK;
}

calve_status pl_declare_variable(pl_compiler *c, const char *name, const pl_type *type, bool read_only, pl_symbol **out,
                                 calve_error *err) {
    TRY(pl_declare(c, SYMBOL_VARIABLE, name, out, err));
    (*out)->type = type, (*out)->read_only = read_only;
    (*out)->address = (pl_address){c->routine->level, c->routine->slots++};
    return CALVE_OK;
}

static pl_symbol *find(const pl_compiler *c, const char *owner, const char *name) {
    pl_symbol *s = c->scope;
    while (s && (strcmp(s->name, name) != 0 || (owner && (!s->owner || strcmp(s->owner, owner) != 0)))) s = s->earlier;
    return s;
}

pl_symbol *pl_look_up(const pl_compiler *c, sql_names path, size_t *used) {
    pl_symbol *s = path.count ? find(c, NULL, path.items[0].text) : NULL;
    *used = 1;
    if (path.count < 2 || (s && s->kind != SYMBOL_ROUTINE)) return s;
    *used = 2;
    return find(c, path.items[0].text, path.items[1].text);
}

pl_symbol *pl_look_up_kind(const pl_compiler *c, sql_names path, pl_symbol_kind kind) {
    size_t used;
    pl_symbol *s = pl_look_up(c, path, &used);
    return s && s->kind == kind && used == path.count ? s : NULL;
}

span pl_path_text(sql_names path) {
    sql_place at = path.items[0].at, last = path.items[path.count - 1].at;
    at.size = last.offset + last.size - at.offset;
    return sql_text(at);
}
