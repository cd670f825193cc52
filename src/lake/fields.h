/* lake/fields.h - the look-ups in a schema that both formats make. */
#ifndef CDCLAKE_LAKE_FIELDS_H
#define CDCLAKE_LAKE_FIELDS_H

#include <strings.h>

#include "row/schema.h"

/* For a lake table whose columns no longer match the source's. */
#define SCHEMA_REMEDY "undo the change to the lake table, or remove it to load it afresh"

/* NULL if there is none. */
static inline const struct field *field_with_id(const struct schema *schema, int32_t id)
{
    size_t index = schema_find_id(schema, id);

    return index < schema->field_count ? &schema->fields[index] : NULL;
}

static inline bool key_has_id(const struct schema *schema, int32_t id)
{
    for (size_t i = 0; i < schema->key_count; i++) {
        if (schema->fields[schema->key[i]].id == id)
            return true;
    }
    return false;
}

/* As schema_find, but failing an exact match it takes the first name in other letter case. */
static inline size_t schema_find_any_case(const struct schema *schema, const char *name)
{
    size_t index = schema_find(schema, name);

    for (size_t i = 0; index == schema->field_count && i < schema->field_count; i++) {
        if (strcasecmp(schema->fields[i].name, name) == 0)
            index = i;
    }
    return index;
}

#endif
