/* mysql/charsets.h - turns the server's character sets into UTF-8, as that server would.
 *
 * The server is asked for its own mapping, once for each character set in use. iconv would give
 * other text: the server's latin1 fills the gaps of code page 1252, its Asian sets differ in
 * dozens of places, and some of its sets are in no iconv at all.
 */
#ifndef CDCLAKE_MYSQL_CHARSETS_H
#define CDCLAKE_MYSQL_CHARSETS_H

#include "mysql/binary_json.h"
#include "mysql/charset.h"
#include "mysql/definition.h"

struct charsets;

struct charsets *charsets_new(void);
/* Learns the character sets of a table, and how the server prints JSON if the table has any. Any
 * thread may learn while others convert. */
MUST_CHECK bool charsets_learn(struct charsets *charsets, struct connection *connection,
                               const struct table_definition *definition, struct error *err);
/* Whether there is nothing to learn for this table. */
bool charsets_know(const struct charsets *charsets, const struct table_definition *definition);
void charsets_free(struct charsets *charsets);

/* NULL if it is neither a Unicode form nor learnt. */
const struct charset *charsets_find(const struct charsets *charsets, const char *name);
/* False only if the collation is known to belong to another character set. NULL means binary. */
bool charsets_may_have_collation(const struct charsets *charsets, const char *name,
                                 uint64_t collation_id);
struct json_dialect charsets_json_dialect(const struct charsets *charsets);

#endif
