#include "table/shards/branch.h"

#include "table/state.h"

#include <stdio.h>
#include <xxhash.h>

/* Two shards may be databases of one server, whose prepared transactions share their names. */
const char *branch_id(const char *transaction_id, const char *shard, arena *a) {
    return arena_printf(a, "calve-%s-%016llx", transaction_id, (unsigned long long)XXH3_64bits(shard, strlen(shard)));
}

calve_status branch_find(transaction *tx, const char *shard, branch **out, calve_error *err) {
    branch **place = &tx->branches;
    while (*place && strcmp((*place)->address.name, shard) < 0) place = &(*place)->next;
    if (*place && strcmp((*place)->address.name, shard) == 0) return *out = *place, CALVE_OK;
    transaction_recover_others(tx); /* what a dead writer has prepared holds its locks */
    branch *b = ARENA_NEW(&tx->memory, branch, 1);
    TRY_ALLOC(b);
    *b = (branch){*place, .warehouse = tx->warehouse, .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY_ALLOC(b->id = branch_id(tx->id.text, shard, &tx->memory));
    TRY(shard_find(tx, shard, &tx->memory, &b->address, err));
    *out = *place = b;
    return CALVE_OK;
}

static size_t depth(const branch *b) { return b->savepoints.size / sizeof(size_t); }
static size_t position_of(const branch *b, size_t index) { return ((const size_t *)(void *)b->savepoints.data)[index]; }

static calve_status begin(branch *b, calve_error *err) {
    TRY(shard_connect(&b->address, b->id, b->warehouse->canceled, &b->link, err));
    TRY(shard_check_ours(b->warehouse, b->link, b->address.name, err));
    TRY(shard_check_prepares(b->link, b->address.name, err));
    /* A parent's rows may arrive after its children's: those of a duplicated table arrive only at the commit. */
    return link_run(b->link, "BEGIN; SET CONSTRAINTS ALL DEFERRED", err);
}

calve_status branch_enter(branch *b, size_t position, calve_error *err) {
    if (!b->link) {
        b->begun_at = position;
        return begin(b, err) == CALVE_OK ? CALVE_OK : (branch_close(b), err->code);
    }
    size_t count = depth(b);
    if (position <= (count ? position_of(b, count - 1) : b->begun_at)) return CALVE_OK;
    char sql[80];
    int used = b->unreleased ? snprintf(sql, sizeof sql, "RELEASE s%zu; ", count) : 0;
    snprintf(sql + used, sizeof sql - (size_t)used, "SAVEPOINT s%zu", count);
    TRY_ALLOC(buffer_room(&b->savepoints, sizeof position));
    TRY(link_run(b->link, sql, err));
    b->unreleased = false;
    buffer_append(&b->savepoints, &position, sizeof position);
    return CALVE_OK;
}

void branch_close(branch *b) {
    link_close(b->link);
    b->link = NULL, b->unreleased = false;
    buffer_clear(&b->savepoints);
}

/* How many of its savepoints lie before the point. */
static size_t count_before(const branch *b, savepoint point) {
    size_t count = depth(b);
    while (count && position_of(b, count - 1) >= point.changes) count--;
    return count;
}

static void forget_after(branch *b, size_t count) {
    if (count < depth(b)) b->savepoints.size = count * sizeof(size_t), b->unreleased = true;
}

calve_status branches_go_back(transaction *tx, savepoint point, calve_error *err) {
    for (branch *b = tx->branches; b; b = b->next) {
        if (b->begun_at >= point.changes) branch_close(b);
        size_t count = count_before(b, point);
        if (count == depth(b)) continue;
        char sql[40];
        calve_error of_rows_being_undone;
        snprintf(sql, sizeof sql, "ROLLBACK TO s%zu", count);
        (void)!link_drain(b->link, &of_rows_being_undone);
        TRY(link_run(b->link, sql, err));
        forget_after(b, count);
    }
    return CALVE_OK;
}

void branches_keep(transaction *tx, const savepoint *latest) {
    for (branch *b = tx->branches; b; b = b->next)
        forget_after(b, !latest || b->begun_at >= latest->changes ? 0 : count_before(b, *latest) + 1);
}

void branches_end(transaction *tx) {
    for (branch *b = tx->branches; b; b = b->next) {
        branch_close(b);
        buffer_free(&b->savepoints), buffer_free(&b->closing);
    }
}
