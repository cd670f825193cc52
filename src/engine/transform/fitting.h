/* engine/transform/fitting.h - gives a new recipe its last stage: the lake table's schema. */
#ifndef CDCLAKE_ENGINE_TRANSFORM_FITTING_H
#define CDCLAKE_ENGINE_TRANSFORM_FITTING_H

#include "engine/transform/recipe.h"

/* For a table that keeps its fields and their types. NULL stands for one that is to be created. */
MUST_CHECK bool fit_to_table(struct recipe *recipe, const struct schema *table, struct error *err);
/* For a table whose rows are replaced under another rule: its fields pass on only their ids. */
void fit_over_table(struct recipe *recipe, const struct schema *table);
/* For the same rule on a source table that has changed. */
void fit_after(struct recipe *recipe, const struct recipe *old);
/* After that: whether the rows that the old recipe made are those that this one would make, given
 * that source fields have kept their values and that added ones are NULL. */
bool fit_keeps_rows(const struct recipe *recipe, const struct recipe *old);

#endif
