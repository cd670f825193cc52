/* engine/load/kept_values.h - carries the values of dropped columns across a reload, by key, on
 * disk.
 *
 * Safe from any thread.
 */
#ifndef CDCLAKE_ENGINE_LOAD_KEPT_VALUES_H
#define CDCLAKE_ENGINE_LOAD_KEPT_VALUES_H

#include "engine/shape.h"

struct kept_values;

/* For a reload from a lake table with the schema `old` into this shape. Sets NULL if there is
 * nothing to carry, or no key to carry it by. */
MUST_CHECK bool kept_values_new(const struct schema *old, const struct shape *shape,
                                const char *folder, struct kept_values **kept, struct error *err);
/* Accepts NULL. */
void kept_values_free(struct kept_values *kept);

/* The key and the kept fields, with their old ids and their new types. */
const struct schema *kept_values_schema(const struct kept_values *kept);
/* Takes rows of that schema. */
MUST_CHECK bool kept_values_put(struct kept_values *kept, const struct batch *rows,
                                struct error *err);
/* Sets the kept fields of rows in the shape's lake schema. */
MUST_CHECK bool kept_values_fill(struct kept_values *kept, struct batch *rows, struct error *err);

#endif
