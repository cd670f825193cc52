/* engine/control/reread_keys.h - the keys of a REQUEST_REREAD, as bytes.
 *
 * They name their columns and types, so that keys meant for a table that has since been altered
 * are refused, not misread.
 */
#ifndef CDCLAKE_ENGINE_CONTROL_REREAD_KEYS_H
#define CDCLAKE_ENGINE_CONTROL_REREAD_KEYS_H

#include "base/error.h"
#include "row/batch.h"

/* Send more than this as several requests. */
#define REREAD_KEYS_MAX_BYTES MIB

/* Adds the key of one row to `bytes`, which starts empty. The key of the batch's schema must be
 * that of the lake table: its fields' names and types, in its order. */
void reread_keys_append(struct buf *bytes, const struct batch *batch, size_t row);
/* Appends the keys to a batch whose schema is as schema_of_key gives it for the lake table. */
MUST_CHECK bool reread_keys_read(struct span bytes, struct batch *keys, struct error *err);

#endif
