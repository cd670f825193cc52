#include "engine/stream/routes.h"

#include <search.h>

#include "base/alloc.h"
#include "engine/evolve/shadows.h"
#include "engine/mender/cascades.h"

struct routes {
    struct session *session;
    void *tree;           /* For tsearch. */
    struct route **wired; /* Those that point somewhere, some more than once. */
    size_t wired_count;
    uint64_t version;
};

static int compare_routes(const void *a, const void *b)
{
    const struct route *left = a, *right = b;
    int (*compare)(const char *, const char *) = left->ignores_case ? strcasecmp : strcmp;
    int order = compare(left->name, right->name);

    return order != 0 ? order : compare(left->database, right->database);
}

static struct route *find(struct routes *routes, const char *database, const char *name)
{
    const struct session *session = routes->session;
    struct route key = {.database = (char *)database,
                        .name = (char *)name,
                        .ignores_case = session->plan->server.names_ignore_case};
    struct route **found = (struct route **)tfind(&key, &routes->tree, compare_routes);

    if (found)
        return *found;

    struct route *route = xmalloc(sizeof *route);

    *route = key;
    route->database = xstrdup(database);
    route->name = xstrdup(name);
    route->is_selected = plan_selects(session->plan, session->pipeline, database, name);
    tsearch(route, &routes->tree, compare_routes);
    return route;
}

static void free_route(void *node)
{
    struct route *route = node;

    free(route->database);
    free(route->name);
    free(route->shadows);
    free(route);
}

struct routes *routes_new(struct session *session)
{
    struct routes *routes = xcalloc(1, sizeof *routes);

    routes->session = session;
    return routes;
}

void routes_free(struct routes *routes)
{
    tdestroy(routes->tree, free_route);
    free((void *)routes->wired);
    free(routes);
}

struct parent *routes_parent_of(const struct routes *routes, struct route *route)
{
    const struct cascades *cascades = routes->session->cascades;

    if (route->parent_version != cascades_version(cascades))
        route->parent = cascades_find(cascades, route->database, route->name);
    route->parent_version = cascades_version(cascades);
    return route->parent;
}

/* A transaction is gathered before the lock is taken, and by then a probed table may have joined,
 * with parents of its own. So all rows are gathered until the routes know of it. */
void *routes_find_wanted(void *context, const char *database, const char *name)
{
    struct routes *routes = context;
    struct session *session = routes->session;
    struct route *route = find(routes, database, name);

    if (route->is_selected || route->shadow_count > 0 || routes_parent_of(routes, route) ||
        cascades_may_change(session->cascades) || atomic_load(&session->probes_begun) > 0 ||
        atomic_load(&session->roster_version) != routes->version)
        return route;
    route->passed_over_at_step = session->step_number; /* Only this thread changes it. */
    return NULL;
}

static struct route *wire(struct routes *routes, const char *database, const char *name)
{
    return *ARRAY_PUSH(routes->wired, routes->wired_count) = find(routes, database, name);
}

static void wire_table(struct routes *routes, struct table *table)
{
    struct session *session = routes->session;
    struct dossier *dossier = &table->planned->dossier;

    wire(routes, table->planned->database, table->planned->name)->table = table;
    for (size_t i = 0; i < dossier->shadow_count; i++) {
        struct route *route = wire(routes, table->planned->database, dossier->shadows[i].name);

        /* CREATE TABLE ... SELECT brings rows in the transaction that makes the table. */
        if (route->passed_over_at_step == session->step_number)
            shadows_unfollow(session, table, &dossier->shadows[i]);
        if (dossier->shadows[i].is_followed)
            *ARRAY_PUSH(route->shadows, route->shadow_count) = (struct shadow_link){table, i};
    }
}

void routes_refresh(struct routes *routes)
{
    struct session *session = routes->session;

    if (routes->version == atomic_load(&session->roster_version))
        return;
    while (routes->wired_count > 0) {
        struct route *route = routes->wired[--routes->wired_count];

        route->table = NULL;
        route->shadow_count = 0;
    }
    for (size_t i = 0; i < session->table_count; i++)
        wire_table(routes, session->tables[i]);
    routes->version = atomic_load(&session->roster_version);
}
