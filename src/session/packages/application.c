/* application.c: DBMS_APPLICATION_INFO: labels that a session sets, and that its routines read for their logs. */
#include "session/packages/package.h"

#include <stdlib.h>

typedef enum { MODULE, ACTION, CLIENT_INFO, LABELS } label;

static void free_labels(void *state) {
    for (label i = MODULE; i < LABELS; i++) buffer_free((buffer *)state + i);
    free(state);
}

/* Copies between the call's arguments and the labels from `first` to `last`. */
static calve_status exchange(package_call *call, label first, label last, bool setting, calve_error *err) {
    session_part *part = session_part_of(call->session, PART_APPLICATION);
    if (!part->state) TRY_ALLOC(part->state = calloc(LABELS, sizeof(buffer)));
    part->release = free_labels;
    value *argument = call->args;
    for (label i = first; i <= last; i++, argument++) {
        buffer *text = (buffer *)part->state + i;
        if (setting) buffer_clear(text);
        if (setting && !argument->null) buffer_append(text, argument->bytes.data, argument->bytes.size);
        TRY_ALLOC(!text->failed);
        *argument = (value){.null = !text->size, .bytes = buffer_span(text)};
    }
    return CALVE_OK;
}

static calve_status set_module(package_call *c, calve_error *err) { return exchange(c, MODULE, ACTION, true, err); }
static calve_status set_action(package_call *c, calve_error *err) { return exchange(c, ACTION, ACTION, true, err); }
static calve_status read_module(package_call *c, calve_error *err) { return exchange(c, MODULE, ACTION, false, err); }
static calve_status set_info(package_call *c, calve_error *err) {
    return exchange(c, CLIENT_INFO, CLIENT_INFO, true, err);
}
static calve_status read_info(package_call *c, calve_error *err) {
    return exchange(c, CLIENT_INFO, CLIENT_INFO, false, err);
}

#define TEXT(parameter, how)                                                                                           \
    { parameter, &type_varchar2, .mode = how }

const package_routine dbms_application_info[] = {
    {"dbms_application_info.set_module", PACKAGE_PARAMETERS(TEXT("module_name", PL_IN), TEXT("action_name", PL_IN)),
     .run = set_module},
    {"dbms_application_info.set_action", PACKAGE_PARAMETERS(TEXT("action_name", PL_IN)), .run = set_action},
    {"dbms_application_info.read_module", PACKAGE_PARAMETERS(TEXT("module_name", PL_OUT), TEXT("action_name", PL_OUT)),
     .run = read_module},
    {"dbms_application_info.set_client_info", PACKAGE_PARAMETERS(TEXT("client_info", PL_IN)), .run = set_info},
    {"dbms_application_info.read_client_info", PACKAGE_PARAMETERS(TEXT("client_info", PL_OUT)), .run = read_info},
    {0},
};
