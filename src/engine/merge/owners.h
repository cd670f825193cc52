/* engine/merge/owners.h - which shard holds each key, in a table whose key does not tell.
 *
 * It is an index in a temporary file, built by one scan of the table, and good for one schema. A
 * row whose key another shard holds waits there until the commit is settled: by then that shard
 * has mostly deleted its own, and nothing needs to be read from the lake.
 */
#ifndef CDCLAKE_ENGINE_MERGE_OWNERS_H
#define CDCLAKE_ENGINE_MERGE_OWNERS_H

#include "engine/merge/delivery.h"
#include "engine/merge/hidden.h"

/* For a sink with nothing uncommitted, and the record of its last commit. The caller frees the
 * result even if this fails, and after any other failure. */
MUST_CHECK bool owners_open(const struct dock *dock, const json_t *hidden, struct owners **owners,
                            struct error *err);
/* Accepts NULL. */
void owners_free(struct owners *owners);

/* Appends to `passed` those of a shard's changes that touch no other shard's row. Both have the
 * sink's schemas. */
MUST_CHECK bool owners_sift(struct owners *owners, const struct changes *offered, const char *label,
                            struct changes *passed, struct error *err);
/* Drops the hidden rows of a shard and, unless told otherwise, its count of lost ones. */
MUST_CHECK bool owners_forget(struct owners *owners, const char *label, bool keeps_lost,
                              struct error *err);
/* Once all that passed is applied: gives each key to its last writer that still has it, and gives
 * the record to commit, which the caller releases. */
MUST_CHECK bool owners_settle(struct owners *owners, json_t **hidden, struct error *err);

#endif
