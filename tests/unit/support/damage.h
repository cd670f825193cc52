/* support/damage.h - seeded changes to valid input, for fuzz tests. */
#ifndef CDCLAKE_TESTS_SUPPORT_DAMAGE_H
#define CDCLAKE_TESTS_SUPPORT_DAMAGE_H

#include "base/buf.h"

/* Leaves a lake file as valid, but without base/seal.h's checksum, so that damage reaches its
 * parser. */
void break_seal(struct buf *file);
/* An unsealed copy with a few bytes changed, dropped or repeated, in memory of exactly its size so
 * that ASan sees any overrun. The caller frees it. */
struct buf damaged_copy(struct span original, uint64_t *seed);
/* The same into `copy`, which starts as {0} and is freed first. One in four stays whole, so that a
 * test that damages several inputs also gets past the first. */
struct span damage_into(struct buf *copy, struct span original, uint64_t *seed);

#endif
