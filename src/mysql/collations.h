/* mysql/collations.h - the collations that a server has. */
#ifndef CDCLAKE_MYSQL_COLLATIONS_H
#define CDCLAKE_MYSQL_COLLATIONS_H

#include "mysql/connection.h"

struct collation {
    char *name;
    char *charset; /* NULL for binary. */
    unsigned id;
    unsigned max_bytes;
    bool is_default;
};

/* Starts as {0}. */
struct collations {
    struct collation *items;
    size_t count;
};

const char *collations_query(struct server_version version);
/* Adds the rows that this query gave. */
void collations_add(struct collations *collations, const struct result *rows);
void collations_free(struct collations *collations);

/* Both give NULL if the server has none. `name` may be NULL, and may say utf8 for utf8mb3. */
const struct collation *collations_find(const struct collations *collations, const char *name);
const struct collation *collations_find_id(const struct collations *collations, uint64_t id);

#endif
