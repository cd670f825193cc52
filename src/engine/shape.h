/* engine/shape.h - how a source table's rows become rows of its lake table.
 *
 * Columns and fields are matched by name. A field with no column is NULL, and a column with no
 * field is left out. A shape in use does not change, so any thread may use it.
 */
#ifndef CDCLAKE_ENGINE_SHAPE_H
#define CDCLAKE_ENGINE_SHAPE_H

#include "mysql/definition.h"
#include "row/projection.h"

struct shape {
    struct table_definition definition;
    /* For the decoder: one field for each column, with the id of its lake field if it has one. */
    struct schema decoded;
    struct schema lake;
    bool is_plain;      /* The two schemas are the same. */
    struct fill *fills; /* For each lake field, from `decoded`. */
};

/* Copies its arguments. With no lake schema, the table gets the usual one. */
MUST_CHECK bool shape_new(const struct table_definition *definition,
                          const struct source_config *config, const struct schema *lake,
                          struct shape **shape, struct error *err);
/* After a sink has given ids to the lake's fields: passes them on to `decoded`. */
void shape_take_ids(struct shape *shape);
/* Accepts NULL. */
void shape_free(struct shape *shape);

/* Whether the lake field keeps the values of a column that the source no longer has. */
static inline bool shape_keeps_field(const struct shape *shape, size_t field)
{
    return shape->fills[field].kind == FILL_NULL;
}

#endif
