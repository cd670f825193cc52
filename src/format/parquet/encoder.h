/* format/parquet/encoder.h - values in each encoding that needs no dictionary. */
#ifndef CDCLAKE_FORMAT_PARQUET_ENCODER_H
#define CDCLAKE_FORMAT_PARQUET_ENCODER_H

#include "format/parquet/spec.h"
#include "format/parquet/values.h"

void encode_plain(struct physical physical, struct values values, struct buf *out);
/* Gives the encoding used, which is PLAIN if the one asked for does not suit the values
 * or if some readers would stumble over it. Sets `head` to where in `out` the lengths end and the
 * values begin. */
enum encoding encode_values(enum encoding encoding, struct physical physical, struct values values,
                            struct buf *out, size_t *head);

#endif
