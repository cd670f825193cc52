/* engine/stream/routes.h - who wants the rows of each source table. For the stream's thread alone.
 */
#ifndef CDCLAKE_ENGINE_STREAM_ROUTES_H
#define CDCLAKE_ENGINE_STREAM_ROUTES_H

#include "engine/session.h"

struct routes;

struct shadow_link {
    struct table *owner;
    size_t index;
};

/* The pointers hold while the roster's version does. Most routes have none. */
struct route {
    char *database;
    char *name;
    bool ignores_case;
    bool is_selected;
    bool was_welcomed;
    uint64_t passed_over_at_step; /* The last transaction whose rows of it were not gathered. */
    struct table *table;
    struct shadow_link *shadows; /* The followed ones that it is. */
    size_t shadow_count;
    struct parent *parent; /* Use routes_parent_of. */
    uint64_t parent_version;
};

struct routes *routes_new(struct session *session);
void routes_free(struct routes *routes);
/* The assembler's find_table, with the routes as its context. Needs no lock. */
void *routes_find_wanted(void *context, const char *database, const char *name);
/* NULL unless its changes cascade into synced tables. Needs no lock. */
struct parent *routes_parent_of(const struct routes *routes, struct route *route);
/* Needs the session's lock. Cheap unless the roster has changed. */
void routes_refresh(struct routes *routes);

#endif
