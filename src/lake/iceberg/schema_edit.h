/* lake/iceberg/schema_edit.h - gives a metadata document another current schema. */
#ifndef CDCLAKE_LAKE_ICEBERG_SCHEMA_EDIT_H
#define CDCLAKE_LAKE_ICEBERG_SCHEMA_EDIT_H

#include "lake/iceberg/spec.h"
#include "lake/json.h"

/* Adds the schema unless the current one equals it. A spec whose id the document lacks becomes the
 * default. Also mends what the new schema would make readers refuse: partition fields that share
 * a name with another column, and a sort order on a column that is gone. */
MUST_CHECK bool metadata_change_schema(json_t *document, const struct schema *schema,
                                       const struct iceberg_spec *spec, struct error *err);

#endif
