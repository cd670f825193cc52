/* engine/transform/recipe.h - a transform rule, typed against one source table's columns.
 *
 * Rows pass through stages, each made of the one before. A finished recipe never changes, so
 * threads may share it.
 */
#ifndef CDCLAKE_ENGINE_TRANSFORM_RECIPE_H
#define CDCLAKE_ENGINE_TRANSFORM_RECIPE_H

#include "base/error.h"
#include "config/transforms.h"

#define NO_FIELD ((size_t)-1)

struct evaluator;

enum stage_name {
    STAGE_SOURCE,
    STAGE_DECLARED, /* A script's source columns. */
    STAGE_EXTENDED, /* With its computed ones. The filter reads these. */
    STAGE_PROJECTED,
    STAGE_LAKE, /* With the lake table's ids, types and key. */
    STAGE_COUNT,
};

enum metadata_field {
    METADATA_TIME,
    METADATA_EVENT,
};

enum term_kind {
    TERM_NULL,
    TERM_COPY,    /* The same values, or an error. */
    TERM_CONVERT, /* As Flink's CAST converts them. */
    TERM_COMPUTE,
};

/* How one field is made. */
struct term {
    enum term_kind kind;
    size_t from; /* For a copy or a conversion: a field of the stage before. */
    const struct expr *expr;
    bool is_declared; /* The expression's result is converted to the field's type. */
};

struct stage {
    struct schema schema;
    struct term *terms;
};

/* What a recipe is made from. It borrows the rule and the zone. */
struct recipe_order {
    const struct transform_rule *rule;
    const char *time_zone;
    const char *database;
    const char *table;
};

struct recipe {
    const struct transform_rule *rule;
    const char *time_zone;
    struct properties constants;
    struct schema metadata;
    struct expr **exprs; /* Those of the terms. */
    size_t expr_count;
    struct expr *filter;
    struct stage stages[STAGE_COUNT];
    struct strings key; /* Names of projected fields. */
};

/* Leaves the lake's stage to engine/transform/fitting.h. Errors are ERROR_CONFIG. */
MUST_CHECK bool recipe_new(const struct recipe_order *order, const struct schema *source,
                           struct recipe **recipe, struct error *err);
void recipe_free(struct recipe *recipe); /* Accepts NULL. */

static inline const struct schema *recipe_schema(const struct recipe *recipe, enum stage_name stage)
{
    return &recipe->stages[stage].schema;
}

void stage_add(struct stage *stage, struct field field, struct term term);
/* For a term that converts or computes. */
MUST_CHECK bool recipe_evaluator(const struct recipe *recipe, enum stage_name stage, size_t field,
                                 struct evaluator **evaluator, struct error *err);
MUST_CHECK bool recipe_filter_evaluator(const struct recipe *recipe, struct evaluator **evaluator,
                                        struct error *err);

/* The source field that a field copies or converts, or NO_FIELD. */
size_t recipe_origin(const struct recipe *recipe, enum stage_name stage, size_t field);
/* Whether a lake field holds its origin's values just as they are. */
bool recipe_holds_whole(const struct recipe *recipe, size_t field);
/* Whether the lake's key is the source's, field for field. */
bool recipe_keeps_key(const struct recipe *recipe);
/* Whether some field of the lake's key has this origin. */
bool recipe_key_holds(const struct recipe *recipe, size_t source_field);
/* Whether it holds all of the source's key, so that no two rows can share it. */
bool recipe_key_is_unique(const struct recipe *recipe);

#endif
