/* base/seal.h - a checksum that a file carries of itself, for formats that define none.
 *
 * Without one, a flipped bit would pass as another value, and be copied on by the next compaction
 * or commit. A seal sits where no other reader looks, and where no other writer copies it from.
 * A file without one is taken as it is.
 */
#ifndef CDCLAKE_BASE_SEAL_H
#define CDCLAKE_BASE_SEAL_H

#include "base/buf.h"

#define SEAL_BLANK "00000000"
#define SEAL_DIGITS (sizeof SEAL_BLANK - 1)

/* Replaces the blank at `digits`, which lies within the bytes, by the checksum of the rest. */
void seal_fill(struct span bytes, uint8_t *digits);
bool seal_holds(struct span bytes, const uint8_t *digits);

/* For JSON: adds a last line that spells the checksum in spaces and tabs, which every parser
 * drops. Takes over the text, and the caller frees the result. */
char *seal_json(char *text);
bool seal_of_json_holds(struct span text);

#endif
