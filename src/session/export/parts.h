/* parts.h: what the writers of the formats share. */
#pragma once

#include "session/export/export.h"

#include <sys/types.h>

typedef struct {
    const calve_export_options *options;
    calve_export_report *report;
    budget budget;
    arena arena;
    schema columns;
    int geometry;         /* the first such column, or -1 */
    const char *draft;    /* the file's name until it is whole; NULL if the caller takes the bytes */
    mode_t replaced_mode; /* of the file that has the name now, or 0 */
} export_job;

FALLIBLE export_write(export_job *job, span bytes, calve_error *err);

/* `close` follows `open` whatever happens, and takes NULL. */
typedef struct {
    calve_status (*open)(export_job *job, void **self, calve_error *err);
    calve_status (*add)(void *self, const batch *rows, calve_error *err);
    calve_status (*finish)(void *self, calve_error *err);
    void (*close)(void *self);
} export_writer;

extern const export_writer csv_writer, geojson_writer, parquet_writer;
