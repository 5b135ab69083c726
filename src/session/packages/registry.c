#include "session/packages/package.h"

static const package_routine *const packages[] = {
    dbms_application_info, dbms_assert,      dbms_catalog, dbms_errlog, dbms_cloud, dbms_cloud_pipeline,
    dbms_cloud_storage,    dbms_maintenance, dbms_mview,   dbms_output, dbms_stats, exception_routines,
    utility_routines,
};

/* What follows "package." in a name, or NULL. */
static const char *inside(const char *package, const char *name) {
    size_t size = strlen(package);
    return strncmp(name, package, size) == 0 && name[size] == '.' ? name + size + 1 : NULL;
}

const package_routine *package_find(const char *package, const char *name) {
    for (size_t i = 0; i < COUNT_OF(packages); i++) {
        for (const package_routine *r = packages[i]; r->name; r++) {
            const char *own = package ? inside(package, r->name) : r->name;
            if (own && strcmp(own, name) == 0) return r;
        }
    }
    return NULL;
}

bool package_exists(const char *package) {
    for (size_t i = 0; i < COUNT_OF(packages); i++)
        for (const package_routine *r = packages[i]; r->name; r++)
            if (inside(package, r->name)) return true;
    return false;
}
