/* lake/paimon/types.h - column types as Paimon's schema files spell them. */
#ifndef CDCLAKE_LAKE_PAIMON_TYPES_H
#define CDCLAKE_LAKE_PAIMON_TYPES_H

#include "row/schema.h"

/* Such as "VARCHAR(20) NOT NULL". The caller frees it. */
char *paimon_type_text(const struct field *field);
/* Sets all of the field but its id and name. Gives false for a type that we lack. */
MUST_CHECK bool paimon_type_parse(const char *text, struct field *field);

#endif
