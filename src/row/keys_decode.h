/* row/keys_decode.h - the values in a key that row/keys.h has encoded. */
#ifndef CDCLAKE_ROW_KEYS_DECODE_H
#define CDCLAKE_ROW_KEYS_DECODE_H

#include "row/batch.h"

/* Appends a row to a batch whose schema is as schema_of_key gives it. */
void key_decode(struct span key, struct batch *batch);

#endif
