/* base/double_text.h - a double as MySQL prints it: the fewest digits that read back as it. */
#ifndef CDCLAKE_BASE_DOUBLE_TEXT_H
#define CDCLAKE_BASE_DOUBLE_TEXT_H

#include "base/buf.h"

/* The value must be finite. Gives true if the text has neither a point nor an exponent. */
bool double_text_append(double value, struct buf *out);

#endif
