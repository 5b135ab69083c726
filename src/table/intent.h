/* intent.h: what a SENT entry of the ledger says, as a JSON object. It has a request, a debt, or both.
 *
 *   request   the latest that may have gone to a mounted catalog
 *     action     "create", "update", "rename" or "drop"
 *     file       the metadata file that is created from, or that the table had
 *     to         the new name
 *     snapshot, sequence, parent    the snapshot that every update adds, by which its outcome shows
 *   debt      a step that is owed once the table `after` has landed
 *     manifests  those of the files to add: location, size, spec, and how many files
 *     removed, unused   data files to take out, and files that are garbage afterwards
 *     properties        to set, or where null to remove
 *   objects   the dictionary's changes that land with the request: kind, schema, name and definition */
#pragma once

#include "table/commit.h"

/* Sets tc->entry.intent for the swap that is about to be sent. */
FALLIBLE intent_write(table_commit *tc, const table_swap *swap, calve_error *err);
/* Sets tc->debt and tc->entry, for a step that is owed. */
FALLIBLE intent_owe(table_commit *tc, calve_error *err);

/* CALVE_EIO if it is no object. *out is the caller's to release, after a failure too. */
FALLIBLE intent_read(const char *text, json_t **out, calve_error *err);
bool intent_is_debt(const char *text);
/* Inside a catalog transaction. */
FALLIBLE intent_put_objects(catalog *c, const char *text, calve_error *err);
