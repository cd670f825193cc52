/* engine/transform/pitfalls.h - what a transform does as written, but hardly as it was meant. */
#ifndef CDCLAKE_ENGINE_TRANSFORM_PITFALLS_H
#define CDCLAKE_ENGINE_TRANSFORM_PITFALLS_H

#include "engine/transform/recipe.h"
#include "mysql/definition.h"

/* Adds each as "why; remedy", unless the list has it already. */
void pitfalls_add(const struct recipe *recipe, const struct table_definition *definition,
                  struct strings *pitfalls);

#endif
