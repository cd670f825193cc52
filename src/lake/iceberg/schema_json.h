/* lake/iceberg/schema_json.h - schemas and partition specs as table metadata holds them. */
#ifndef CDCLAKE_LAKE_ICEBERG_SCHEMA_JSON_H
#define CDCLAKE_LAKE_ICEBERG_SCHEMA_JSON_H

#include "lake/iceberg/spec.h"
#include "lake/json.h"

/* As schema 0. The key becomes the identifier fields, unless it has a field that is nullable, a
 * float or a double: Iceberg allows none of those there. Gives NULL for a name that is not UTF-8,
 * as does spec_to_json. */
json_t *schema_to_json(const struct schema *schema);
json_t *spec_to_json(const struct iceberg_spec *spec);

/* Whether it names a type that a source column may have. */
bool type_name_is_native(const char *name);

/* Both fill a zeroed struct, which the caller frees after a failure too. */
MUST_CHECK bool schema_from_json(const json_t *json, struct schema *schema, struct error *err);
/* A source column that `current` no longer has is looked for in all of `schemas`. */
MUST_CHECK bool spec_from_json(const json_t *json, const struct schema *current,
                               const json_t *schemas, struct iceberg_spec *spec, struct error *err);

#endif
