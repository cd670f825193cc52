/* engine/transform/relay.h - turns a source table's changes into those of its lake table. */
#ifndef CDCLAKE_ENGINE_TRANSFORM_RELAY_H
#define CDCLAKE_ENGINE_TRANSFORM_RELAY_H

#include "engine/transform/recipe.h"
#include "lake/sink.h"

/* Starts as {0}. */
struct relay {
    const struct recipe *recipe;
    struct sink *sink;
    bool filters_removals;
    struct schema removed;  /* The source's fields that before images must hold. */
    struct strings pivotal; /* The source's columns for which NULL would not do. */
};

/* For a sink that has been given the recipe's lake schema. Borrows both. It fails if an old row
 * could not be found again from its before image. */
MUST_CHECK bool relay_set(struct relay *relay, const struct recipe *recipe, struct sink *sink,
                          struct error *err);
void relay_free(struct relay *relay);

MUST_CHECK bool relay_apply(const struct relay *relay, const struct changes *changes,
                            struct error *err);

#endif
