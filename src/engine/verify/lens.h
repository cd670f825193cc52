/* engine/verify/lens.h - shows the rows of a table with a transform as the lake should hold them.
 */
#ifndef CDCLAKE_ENGINE_VERIFY_LENS_H
#define CDCLAKE_ENGINE_VERIFY_LENS_H

#include "engine/transform/mapper.h"
#include "engine/verify/trial.h"

/* One for each thread. Starts as {0}. */
struct lens {
    struct mapper *mapper;
    struct batch source;
    struct mapped mapped; /* Of the last look. */
};

/* Sets the recipe and the compared fields of a round that has its shape, and gives the sink that
 * holds those fields. */
MUST_CHECK bool lens_focus(struct trial *trial, struct sink **sink, struct error *err);
/* Empties `decoded`, and replaces the rows of `compared`. */
MUST_CHECK bool lens_look(struct lens *lens, const struct round *round, struct batch *decoded,
                          struct batch *compared, struct error *err);
void lens_free(struct lens *lens);

#endif
