/* observe/review/flink_patterns.h - table patterns that we read and Flink CDC does not.
 *
 * It cuts a list at every comma and a pattern at every bare dot, even in brackets, and only then
 * compiles the pieces. */
#ifndef CDCLAKE_OBSERVE_REVIEW_FLINK_PATTERNS_H
#define CDCLAKE_OBSERVE_REVIEW_FLINK_PATTERNS_H

#include "base/buf.h"

/* Appends the list as Flink CDC must be given it. Gives why it would misread the list as it is,
 * or NULL if it would not, or if we cannot read it either. */
const char *review_respell_patterns(const char *list, struct buf *out);

#endif
