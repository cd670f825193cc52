/* lake/iceberg/schema_json.h - schemas and partition specs as table metadata holds them. */
#ifndef CDCLAKE_LAKE_ICEBERG_SCHEMA_JSON_H
#define CDCLAKE_LAKE_ICEBERG_SCHEMA_JSON_H

#include "lake/iceberg/spec.h"
#include "lake/json.h"

/* Whether Iceberg allows the key as identifier fields, and so in equality deletes: none of its
 * fields may be nullable, a float or a double. */
bool schema_key_identifies(const struct schema *schema);

/* As schema 0, with the key as its identifier fields if that is allowed. Gives NULL for a name that
 * is not UTF-8, as does spec_to_json. */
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
