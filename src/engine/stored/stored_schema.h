/* engine/stored/stored_schema.h - a schema that the engine knows, and the lake does not, as JSON.
 *
 * It goes into the lake, so every later release must be able to read it.
 */
#ifndef CDCLAKE_ENGINE_STORED_STORED_SCHEMA_H
#define CDCLAKE_ENGINE_STORED_STORED_SCHEMA_H

#include <jansson.h>

#include "row/schema.h"

json_t *stored_schema_to_json(const struct schema *schema);
/* Gives false if it is damaged. The caller frees the schema in any case. */
bool stored_schema_from_json(const json_t *json, struct schema *schema);

#endif
