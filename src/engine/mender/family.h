/* engine/mender/family.h - which changes of which tables cascade into the synced ones.
 *
 * A link leads from a parent's row event straight to values of a child. An update goes on from a
 * child only through the very columns that it changed, so it has a link to each descendant. A
 * delete has none past the children: their own children are found from their rows in the lake.
 *
 * A family does not change once built, so any thread may use it.
 */
#ifndef CDCLAKE_ENGINE_MENDER_FAMILY_H
#define CDCLAKE_ENGINE_MENDER_FAMILY_H

#include "engine/mender/pairing.h"
#include "mysql/row_event.h"

/* InnoDB refuses a statement that would cascade further. */
#define MAX_CASCADE_DEPTH 15

struct relative;

struct link {
    struct relative *parent;
    struct relative *child;
    enum rows_kind trigger;           /* ROWS_DELETE or ROWS_UPDATE. */
    const struct strings *referenced; /* The parent's columns whose change sets it off. */
    bool deletes;
    bool moves_key; /* It changes the child's key. */
    struct pairing pairing;
};

struct links {
    struct link **items;
    size_t count;
};

struct relative {
    size_t number; /* Its place in the family. */
    char *database;
    char *name;
    struct shape *shape; /* NULL if its definition is not known. */
    bool is_synced;
    struct links to_children;
    struct links from_parents;
};

struct family {
    _Atomic size_t shares;
    bool ignores_case;
    struct relative **relatives;
    size_t count;
    void *tree; /* Of the same, for tsearch. */
};

/* Sets is_synced and, if it can, the shape, which the family takes over. */
typedef void relative_finder(void *context, struct relative *relative);

struct family *family_new(bool ignores_case);
/* Adds a synced table's links, and the tables that they lead from. */
void family_add(struct family *family, const struct table_definition *definition,
                relative_finder *find, void *context);
/* It lasts until each share is freed. */
struct family *family_share(struct family *family);
/* Accepts NULL. */
void family_free(struct family *family);

/* NULL if nothing cascades from or into the table. */
struct relative *family_find(const struct family *family, const char *database, const char *name);
/* Whether rows of the link's parent can go by a cascade, and so set it off with no event. */
bool link_is_indirect(const struct link *link);
/* Differs, but for chance, if a link into the table differs. Accepts NULL. */
uint64_t relative_fingerprint(const struct relative *relative);

#endif
