/* mysql/foreign_keys.h - which changes cascade into a table.
 *
 * InnoDB carries out cascades below the binlog, so the child's rows change with no event.
 */
#ifndef CDCLAKE_MYSQL_FOREIGN_KEYS_H
#define CDCLAKE_MYSQL_FOREIGN_KEYS_H

#include "mysql/connection.h"

#define CASCADE_ON_DELETE ((size_t)-1)
#define CASCADE_ON_ANY_UPDATE ((size_t)-2) /* We may not read the parent's definition. */

struct foreign_keys;

struct cascade {
    const char *database; /* The table whose change starts it; owned by the foreign_keys. */
    const char *table;
    size_t column; /* An update of the column with this index, or one of the two above. */
};

/* Remembers the definitions that it reads. Borrows the connection. */
struct foreign_keys *foreign_keys_new(struct connection *connection);
void foreign_keys_free(struct foreign_keys *keys);
/* Every change that can reach the table, directly or through others. The caller frees the list. */
MUST_CHECK bool foreign_keys_into(struct foreign_keys *keys, const char *database,
                                  const char *table, struct cascade **cascades, size_t *count,
                                  struct error *err);

#endif
