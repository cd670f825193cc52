/* engine/evolve/evolution.h - works out the lake schema that follows a change of the source table,
 * as pipeline.schema.change.behavior asks, and where its old rows get their values. */
#ifndef CDCLAKE_ENGINE_EVOLVE_EVOLUTION_H
#define CDCLAKE_ENGINE_EVOLVE_EVOLUTION_H

#include "mysql/ddl.h"
#include "row/projection.h"

struct evolution {
    struct schema lake;         /* Added fields have FIELD_ID_NEW. */
    struct fill *fills;         /* For each of them, from the lake schema before. */
    const char *unknown_column; /* One whose old values only the source can tell, or NULL. */
    bool changes_values;        /* Some old values are neither those in the files nor NULL. */
    bool changes_fields; /* A field comes, goes, or gets another name, type or nullability. */
    bool is_destructive;
    struct buf
        description; /* Of the source's change; empty if its columns and key are as they were. */
};

/* `lake` is the schema that went with `before`. The result borrows from `after`. */
void evolution_plan(const struct pipeline *pipeline, const struct table_definition *before,
                    const struct schema *lake, const struct table_definition *after,
                    const struct alteration *alteration, struct evolution *evolution);
/* The same where nothing but their names ties the columns together. */
void evolution_plan_by_name(const struct pipeline *pipeline, const struct table_definition *before,
                            const struct schema *lake, const struct table_definition *after,
                            struct evolution *evolution);
/* Whether the rows and columns are as they were, as when an index is added. */
bool evolution_keeps_rows(const struct table_definition *before,
                          const struct table_definition *after,
                          const struct alteration *alteration);
void evolution_free(struct evolution *evolution);

#endif
