/* engine/transform/mapped_load.h - a load whose rows pass through a recipe into another load. */
#ifndef CDCLAKE_ENGINE_TRANSFORM_MAPPED_LOAD_H
#define CDCLAKE_ENGINE_TRANSFORM_MAPPED_LOAD_H

#include "engine/transform/recipe.h"
#include "lake/sink.h"

/* Borrows the recipe, and takes over `inner`. */
void *mapped_load_new(const struct recipe *recipe, struct sink_load *inner);

/* For a struct load_functions. */
MUST_CHECK bool mapped_load_write(void *self, const struct batch *rows, struct error *err);
bool mapped_load_is_full(const void *self);
MUST_CHECK bool mapped_load_finish(void *self, struct error *err);
MUST_CHECK bool mapped_load_add(void *self, struct error *err);
void mapped_load_free(void *self);

#endif
