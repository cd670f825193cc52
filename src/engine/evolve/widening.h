/* engine/evolve/widening.h - which lake types hold all the values of which others. */
#ifndef CDCLAKE_ENGINE_EVOLVE_WIDENING_H
#define CDCLAKE_ENGINE_EVOLVE_WIDENING_H

#include "row/schema.h"

bool field_same_type(const struct field *a, const struct field *b);
/* Gives `field` the least type that holds its own values and those of `other`. Where there is none,
 * it gets the other's type, and this gives false. */
bool field_widen(struct field *field, const struct field *other);

#endif
