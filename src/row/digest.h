/* row/digest.h - hashes of rows that depend on their values alone.
 *
 * Equal numbers hash alike whether they are booleans, integers or decimals of any scale, and so do
 * a float and the double that equals it. Digests are stored, so the function must never change.
 */
#ifndef CDCLAKE_ROW_DIGEST_H
#define CDCLAKE_ROW_DIGEST_H

#include "row/batch.h"

/* Gives each row's hash over the listed fields, in that order. */
void digest_rows(const struct batch *batch, const size_t *fields, size_t field_count,
                 uint64_t *hashes);
/* The sum of those hashes, wrapping around: it stands for a set of rows, in any order. */
uint64_t digest_sum(const struct batch *batch, const size_t *fields, size_t field_count);

#endif
