/* library.h: libpq, loaded on first use. */
#pragma once

#include "base/error.h"

#if __has_include(<postgresql/libpq-fe.h>)
#include <postgresql/libpq-fe.h>
#else
#include <libpq-fe.h>
#endif

// clang-format off
#define PQ_FUNCTIONS(X) \
    X(PQclear) \
    X(PQconnectdbParams) \
    X(PQconninfoFree) \
    X(PQconninfoParse) \
    X(PQconsumeInput) \
    X(PQerrorMessage) \
    X(PQfinish) \
    X(PQflush) \
    X(PQfreemem) \
    X(PQgetCopyData) \
    X(PQgetResult) \
    X(PQgetvalue) \
    X(PQisBusy) \
    X(PQntuples) \
    X(PQputCopyData) \
    X(PQputCopyEnd) \
    X(PQresultErrorField) \
    X(PQresultStatus) \
    X(PQsendQuery) \
    X(PQsetNoticeProcessor) \
    X(PQsetnonblocking) \
    X(PQsocket) \
    X(PQstatus)
// clang-format on

typedef struct {
#define X(name) __typeof__(name) *name;
    PQ_FUNCTIONS(X)
#undef X
} pq_library;

/* For use after pq_load has succeeded. */
extern pq_library pq;
FALLIBLE pq_load(calve_error *err);
