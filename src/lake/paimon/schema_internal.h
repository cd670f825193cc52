/* lake/paimon/schema_internal.h - the steps of parsing that making a version takes too. */
#ifndef CDCLAKE_LAKE_PAIMON_SCHEMA_INTERNAL_H
#define CDCLAKE_LAKE_PAIMON_SCHEMA_INTERNAL_H

#include "lake/json.h"
#include "lake/paimon/schema.h"

/* As paimon_schema_parse. Takes over the document. */
MUST_CHECK bool paimon_schema_of_document(struct paimon_schema *schema, json_t *document,
                                          bool is_current, struct error *err);
/* The highest that the document states or that one of the columns has. */
int32_t paimon_highest_field_id(const json_t *document, const struct schema *columns);

#endif
