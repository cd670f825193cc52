/* config/environment.h - puts environment variables into values.
 *
 * This happens after parsing, so a variable's text is never read as YAML or expanded again.
 */
#ifndef CDCLAKE_CONFIG_ENVIRONMENT_H
#define CDCLAKE_CONFIG_ENVIRONMENT_H

#include "base/buf.h"
#include "base/error.h"

/* Appends the text with ${env:NAME} and ${NAME} replaced, and $${ as a plain ${. An error shows
 * no part of a secret text that could be a password's own letters. */
MUST_CHECK bool environment_expand(const char *text, bool secret, struct buf *out,
                                   struct error *err);

#endif
