#include "shard/link.h"

#include "shard/library.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

enum { POLL_MS = 100 };
/* libpq tells of a refused row only when a COPY ends. */
#define MOST_COPY_BYTES (128 * MIB)

static const char COPY_HEADER[19] = "PGCOPY\n\377\r\n", COPY_TRAILER[2] = "\377\377";

/* A deadlock across servers is one that none of them can see, so no wait for a lock may be endless. */
static const char SETUP[] =
    "SET standard_conforming_strings = on; SET search_path = pg_catalog; SET timezone = 'UTC'; "
    "SET default_transaction_isolation = 'read committed'; "
    "SELECT set_config('lock_timeout', '60s', false) WHERE current_setting('lock_timeout') = '0'";

struct shard_link {
    PGconn *connection;
    const atomic_bool *canceled;
    char *name;
    char state[6];
    buffer answer;
    buffer copy; /* the statement of the open COPY FROM, or empty */
    size_t copied_bytes;
    bool reading, past_header;
};

static const struct {
    const char *state; /* or its start */
    calve_status code;
    int number;
    const char *remedy;
} FAILURES[] = {
    {"23505", CALVE_EDATA, 1, NULL},
    {"23503", CALVE_EDATA, 2291, NULL},
    {"23514", CALVE_EDATA, 2290, NULL},
    {"23502", CALVE_EDATA, 1400, NULL},
    {"22", CALVE_EDATA, 0, NULL},
    {"40", CALVE_ECONFLICT, 0, NULL},
    {"2BP01", CALVE_ESQL, 0, "drop those objects on the shard first"},
    {"42P07", CALVE_ESQL, 955, "drop or rename it on the shard, or choose another name"},
    {"42501", CALVE_EIO, 0, "grant the shard's user CREATE on the database, and all rights to its tables"},
    {"42", CALVE_EIO, 0, "the shard's tables were changed outside Calve, so undo that there"},
    {"3F000", CALVE_EIO, 0, "the shard's tables were changed outside Calve, so undo that there"},
    {"55P03", CALVE_EIO, 54, "wait for the other writer, or run `calve recover` if it was killed"},
    {"53200", CALVE_EIO, 0, "raise that setting on the shard, and restart it"},
    {"57P0", CALVE_EIO, 0, "start its server again"},
};

/* libpq's own messages may have more lines, which only ask whether the server is running. */
static span first_line(const char *text) { return (span){text, strcspn(text, "\n")}; }

static calve_status lost(const shard_link *l, calve_error *err) {
    return error_set(err, CALVE_EIO, "the connection to the shard %s was lost (%.*s); start its server again", l->name,
                     SPAN_ARGS(first_line(pq.PQerrorMessage(l->connection))));
}

static calve_status refused(shard_link *l, const PGresult *r, calve_error *err) {
    const char *state = pq.PQresultErrorField(r, PG_DIAG_SQLSTATE);
    if (!state) return lost(l, err);
    snprintf(l->state, sizeof l->state, "%s", state);
    size_t i = 0;
    while (i < COUNT_OF(FAILURES) && !text_starts_with(state, FAILURES[i].state)) i++;
    bool known = i < COUNT_OF(FAILURES);
    const char *detail = pq.PQresultErrorField(r, PG_DIAG_MESSAGE_DETAIL), *remedy = known ? FAILURES[i].remedy : NULL;
    if (!detail) detail = pq.PQresultErrorField(r, PG_DIAG_MESSAGE_HINT);
    error_fill(err, known ? FAILURES[i].code : CALVE_EIO, "the shard %s says: %.300s%s%.300s%s%s%s", l->name,
               pq.PQresultErrorField(r, PG_DIAG_MESSAGE_PRIMARY), detail ? " (" : "", detail ? detail : "",
               detail ? ")" : "", remedy ? "; " : "", remedy ? remedy : "");
    err->number = known ? FAILURES[i].number : 0;
    return err->code;
}

/* Waits a while for the socket, and takes in what has arrived. */
static calve_status await(shard_link *l, short events, calve_error *err) {
    if (l->canceled && *l->canceled) return error_set(err, CALVE_ECANCELED, "interrupted");
    struct pollfd socket = {pq.PQsocket(l->connection), (short)(events | POLLIN), 0};
    if (socket.fd < 0) return lost(l, err);
    if (poll(&socket, 1, POLL_MS) <= 0 || socket.revents == POLLOUT) return CALVE_OK;
    return pq.PQconsumeInput(l->connection) ? CALVE_OK : lost(l, err);
}

static calve_status flush(shard_link *l, calve_error *err) {
    int unsent;
    while ((unsent = pq.PQflush(l->connection)) == 1) TRY(await(l, POLLOUT, err));
    return unsent ? lost(l, err) : CALVE_OK;
}

static void result_release(PGresult **r) { pq.PQclear(*r); }

/* Takes results up to the last, or to the start of a COPY, and reports the first failure. */
static calve_status collect(shard_link *l, calve_error *err) {
    TRY(flush(l, err));
    for (calve_status status = CALVE_OK;;) {
        calve_error later;
        while (pq.PQisBusy(l->connection))
            if (await(l, 0, status == CALVE_OK ? err : &later) != CALVE_OK) return err->code;
        SCOPED(result_release) PGresult *r = pq.PQgetResult(l->connection);
        if (!r) return status;
        ExecStatusType kind = pq.PQresultStatus(r);
        if (kind == PGRES_COPY_IN || kind == PGRES_COPY_OUT) return status;
        buffer_clear(&l->answer);
        if (kind == PGRES_TUPLES_OK && pq.PQntuples(r)) buffer_printf(&l->answer, "=%s", pq.PQgetvalue(r, 0, 0));
        if (kind == PGRES_FATAL_ERROR && status == CALVE_OK) status = refused(l, r, err);
    }
}

static calve_status put(shard_link *l, span bytes, calve_error *err) {
    for (size_t size; bytes.size; bytes.data += size, bytes.size -= size) {
        size = MIN(bytes.size, MIB);
        if (pq.PQputCopyData(l->connection, bytes.data, (int)size) != 1) return lost(l, err);
        TRY(flush(l, err));
    }
    return CALVE_OK;
}

calve_status link_drain(shard_link *l, calve_error *err) {
    while (l->reading) {
        SCOPED(buffer_free) buffer unwanted = {0};
        TRY(link_read(l, SIZE_MAX, MIB, &unwanted, err));
    }
    if (!l->copy.size) return CALVE_OK;
    buffer_clear(&l->copy);
    TRY(put(l, (span){COPY_TRAILER, sizeof COPY_TRAILER}, err));
    return pq.PQputCopyEnd(l->connection, NULL) == 1 ? collect(l, err) : lost(l, err);
}

calve_status link_run(shard_link *l, const char *sql, calve_error *err) {
    *l->state = '\0';
    TRY_ALLOC(sql);
    TRY(link_drain(l, err));
    return pq.PQsendQuery(l->connection, sql) ? collect(l, err) : lost(l, err);
}

calve_status link_ask(shard_link *l, const char *sql, const char **answer, calve_error *err) {
    TRY(link_run(l, sql, err));
    TRY_ALLOC(*answer = buffer_string(&l->answer));
    *answer = l->answer.size ? *answer + 1 : NULL;
    return CALVE_OK;
}

bool link_failed_with(const shard_link *l, const char *state) { return strcmp(l->state, state) == 0; }

calve_status link_write(shard_link *l, const char *copy, span rows, calve_error *err) {
    if (!span_equal(buffer_span(&l->copy), span_of(copy)) || l->copied_bytes > MOST_COPY_BYTES) {
        TRY(link_run(l, copy, err));
        buffer_text(&l->copy, copy);
        TRY_ALLOC(!l->copy.failed);
        l->copied_bytes = 0;
        TRY(put(l, (span){COPY_HEADER, sizeof COPY_HEADER}, err));
    }
    l->copied_bytes += rows.size;
    return put(l, rows, err);
}

calve_status link_start_reading(shard_link *l, const char *copy, calve_error *err) {
    TRY(link_run(l, copy, err));
    l->reading = true, l->past_header = false;
    return CALVE_OK;
}

/* The server sends a message for each row, with the header before the first, and one for the trailer. */
calve_status link_read(shard_link *l, size_t most_rows, size_t most_bytes, buffer *rows, calve_error *err) {
    for (size_t count = 0; l->reading && count < most_rows && rows->size < most_bytes;) {
        char *message;
        int size = pq.PQgetCopyData(l->connection, &message, true);
        if (size < 0) return l->reading = false, size == -1 ? collect(l, err) : lost(l, err);
        if (size == 0) {
            TRY(await(l, 0, err));
            continue;
        }
        size_t skipped = l->past_header ? 0 : MIN(sizeof COPY_HEADER, (size_t)size);
        span row = {message + skipped, (size_t)size - skipped};
        if (!span_equal(row, (span){COPY_TRAILER, sizeof COPY_TRAILER})) buffer_append(rows, row.data, row.size);
        l->past_header = true, count++;
        pq.PQfreemem(message);
        TRY_ALLOC(!rows->failed);
    }
    return CALVE_OK;
}

static void ignore_notice(void *context, const char *text) { (void)context, (void)text; }

static calve_status connect_to(shard_link *l, const shard_address *address, const char *tag, calve_error *err) {
    /* The settings override what comes before them, and are overridden by the rest. */
    const char *keys[] = {"connect_timeout",  "keepalives_idle", "dbname", "password",
                          "application_name", "client_encoding", NULL};
    const char *values[] = {"10", "60", address->settings, address->password, tag, "UTF8", NULL};
    TRY_ALLOC(l->name = strdup(address->name));
    TRY_ALLOC(l->connection = pq.PQconnectdbParams(keys, values, true));
    if (pq.PQstatus(l->connection) != CONNECTION_OK)
        return error_set(err, CALVE_EIO,
                         "cannot connect to the shard %s (%.*s); start its server, or give the right address and "
                         "password with CREATE OR REPLACE SHARD",
                         l->name, SPAN_ARGS(first_line(pq.PQerrorMessage(l->connection))));
    pq.PQsetNoticeProcessor(l->connection, ignore_notice, NULL);
    return pq.PQsetnonblocking(l->connection, true) == 0 ? link_run(l, SETUP, err) : lost(l, err);
}

calve_status link_open(const shard_address *address, const char *tag, const atomic_bool *canceled, shard_link **out,
                       calve_error *err) {
    TRY(pq_load(err));
    shard_link *l = calloc(1, sizeof *l);
    TRY_ALLOC(l);
    l->canceled = canceled;
    if (connect_to(l, address, tag, err) != CALVE_OK) return link_close(l), err->code;
    *out = l;
    return CALVE_OK;
}

void link_persist(shard_link *l) { l->canceled = NULL; }

void link_close(shard_link *l) {
    if (!l) return;
    pq.PQfinish(l->connection);
    buffer_free(&l->answer), buffer_free(&l->copy);
    free(l->name), free(l);
}
