/* mysql/binary_json.h - prints MySQL's stored form of JSON exactly as the server does.
 *
 * Time and output grow in step with the document, whatever its offsets claim.
 */
#ifndef CDCLAKE_MYSQL_BINARY_JSON_H
#define CDCLAKE_MYSQL_BINARY_JSON_H

#include "base/buf.h"

#define JSON_MAX_DEPTH 100 /* The server's own limit. */

/* How older servers print; {0} is how current ones do. */
struct json_dialect {
    bool bare_whole_doubles;   /* 1 for 1.0 */
    bool bare_unit_separator;  /* U+001F is not escaped. */
    bool bare_base64_newlines; /* Nor are these. */
    bool opaque_var_strings;   /* Binary strings of this one type are in base 64 like the rest. */
};

/* False if the document is damaged or nested too deeply. Strings are not checked to be UTF-8. */
MUST_CHECK bool binary_json_append(struct span document, struct json_dialect dialect,
                                   struct buf *out);

#endif
