/* engine/merge/hidden.h - the rows that another shard's row of the same key keeps out of a table.
 *
 * They are stored with the roll, so that one comes back when the row that hid it is deleted. Every
 * later release must be able to read them.
 */
#ifndef CDCLAKE_ENGINE_MERGE_HIDDEN_H
#define CDCLAKE_ENGINE_MERGE_HIDDEN_H

#include <jansson.h>

#include "lake/sink.h"

/* What the tools say of a shard with such rows, as "cause; remedy", or NULL. The caller frees it.
 */
char *hidden_describe(struct collisions collisions);

void hidden_encode_row(struct buf *out, const struct batch *rows, size_t row);
/* Appends it to rows of the schema that it was encoded in. */
MUST_CHECK bool hidden_decode_row(struct span bytes, struct batch *rows, struct error *err);

/* A record with no rows, which carries on the counts of the one before. That may be NULL. */
json_t *hidden_new(const struct schema *schema, const json_t *before);
void hidden_add(json_t *hidden, const char *label, int64_t since_ms, struct span row);
/* Counts a row for which there is no room. */
void hidden_add_lost(json_t *hidden, const char *label);
void hidden_clear_lost(json_t *hidden, const char *label);
void hidden_count_collisions(json_t *hidden, uint64_t count);

/* These three accept a NULL record. */
struct collisions hidden_collisions(const json_t *hidden, const char *label);
/* Appends one shard's rows, or with no label all of them, matching fields by name. */
MUST_CHECK bool hidden_read(const json_t *hidden, const char *label, struct batch *rows,
                            struct error *err);
/* For the row at this place among all of them. */
int64_t hidden_since_ms(const json_t *hidden, size_t row);

#endif
