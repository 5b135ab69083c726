/* mount.c: calve mount and calve unmount. */
#include "cli/cli.h"

#include <string.h>

static calve_mount_options request;
static text_list properties;

static const option OPTIONS[] = {
    {"type", "rest|glue", "the catalog's kind (default: rest)", OPTION_TEXT, &request.type},
    {"credential", "NAME", "the stored credential for the catalog", OPTION_TEXT, &request.credential},
    {"storage-credential", "NAME", "the stored credential for its tables' files", OPTION_TEXT,
     &request.storage_credential},
    {"set", "KEY=VALUE", "a property, such as warehouse, region or location; may be repeated", OPTION_LIST,
     &properties},
    {0},
};

static void print_json(const calve_mounts_report *r) {
    report_open(NULL, '[');
    for (const calve_mount_info *m = r->mounts; m < r->mounts + r->nmounts; m++) {
        report_open(NULL, '{');
        report_text("name", m->name);
        report_text("type", m->type);
        report_text("endpoint", m->endpoint);
        report_text("credential", m->credential);
        report_text("storage_credential", m->storage_credential);
        report_literal("configuration", m->configuration);
        report_close('}');
    }
    report_close(']');
}

static void print_text(const calve_mounts_report *r) {
    size_t widest = 0;
    for (size_t i = 0; i < r->nmounts; i++) {
        size_t width = show_text(r->mounts[i].name, NULL);
        if (width > widest) widest = width;
    }
    for (const calve_mount_info *m = r->mounts; m < r->mounts + r->nmounts; m++) {
        printf("%*s", (int)(widest + 2 - show_text(m->name, stdout)), "");
        show_text(m->type, stdout);
        if (m->endpoint) fputs("  ", stdout), show_text(m->endpoint, stdout);
        if (strcmp(m->configuration, "{}") != 0) fputs("  ", stdout), show_text(m->configuration, stdout);
        putchar('\n');
    }
}

static calve_status list(calve_session *session, const invocation *call, calve_error *err) {
    calve_mounts_report r;
    calve_status status = calve_list_mounts(session, &r, err);
    if (status == CALVE_OK) (call->json ? print_json : print_text)(&r);
    return status;
}

static calve_status list_unless_quiet(calve_status status, calve_session *session, const invocation *call,
                                      calve_error *err) {
    return status != CALVE_OK || (call->quiet && !call->json) ? status : list(session, call, err);
}

static calve_status run_mount(calve_session *session, invocation *call, calve_error *err) {
    if (call->operands.count == 0) {
        bool described = request.type || request.credential || request.storage_credential || properties.count;
        return described ? usage_error(err, "name the catalog to mount") : list(session, call, err);
    }
    request.name = call->operands.items[0];
    request.endpoint = call->operands.count > 1 ? call->operands.items[1] : NULL;
    request.properties = properties.items, request.nproperties = properties.count;
    return list_unless_quiet(calve_mount(session, &request, err), session, call, err);
}

static calve_status run_unmount(calve_session *session, invocation *call, calve_error *err) {
    return list_unless_quiet(calve_unmount(session, call->operands.items[0], err), session, call, err);
}

const command mount_command = {
    .name = "mount",
    .operands = "[NAME [ENDPOINT]]",
    .summary = "add an Iceberg REST or AWS Glue catalog, or list the catalogs",
    .details = "The warehouse remembers the catalog, in place of any that had the name. Its tables are then\n"
               "SCHEMA.TABLE@NAME. Credentials are made by DBMS_CLOUD.CREATE_CREDENTIAL; Glue and SigV4 use the AWS\n"
               "variables and profiles unless one is named.\n"
               "\n"
               "  calve mount lake https://catalog.example.com/api --credential lake_client --set warehouse=sales\n"
               "  calve mount glue --type glue --set region=eu-west-1 --set location=s3://lake/tables\n"
               "  calve mount calve --set location=s3://lake/tables\n",
    .options = OPTIONS,
    .most_operands = 2,
    .run = run_mount,
};

const command unmount_command = {
    .name = "unmount",
    .operands = "NAME",
    .summary = "forget a mounted catalog",
    .details = "The catalog and its tables stay as they are.\n",
    .least_operands = 1,
    .most_operands = 1,
    .run = run_unmount,
};
