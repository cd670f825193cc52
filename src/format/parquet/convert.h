/* format/parquet/convert.h - turns physical values into a column batch's values of `width` bytes.
 *
 * The element must have passed element_check. A false result means that a value does not fit.
 */
#ifndef CDCLAKE_FORMAT_PARQUET_CONVERT_H
#define CDCLAKE_FORMAT_PARQUET_CONVERT_H

#include "format/parquet/element.h"

/* Whether the words that a page decodes to are the values already. */
bool words_are_values(const struct element *element, size_t width);
/* May overwrite the words. */
MUST_CHECK bool convert_words(const struct element *element, uint64_t *words, size_t count,
                              size_t width, uint8_t *out);
/* An INT96, or a decimal in big-endian two's complement of any length. */
MUST_CHECK bool convert_bytes(const struct element *element, struct span bytes, size_t width,
                              uint8_t *out);

#endif
