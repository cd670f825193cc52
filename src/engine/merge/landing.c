#include "engine/merge/landing.h"

#include "base/alloc.h"
#include "base/crew.h"
#include "engine/merge/hub.h"
#include "engine/merge/member.h"
#include "engine/merge/roll.h"
#include "engine/merge/state_mark.h"
#include "lake/companion.h"
#include "lake/format.h"

#define SOURCE_MARK "source"
#define MERGED_TABLES "the tables that a route merges"

/* One for each lake of a pipeline with routes. */
struct landing {
    pthread_mutex_t lock;
    struct properties claims; /* For each lake table that was opened: whose it is. */
    struct depot depot;
};

static void set_up_landing(void *object)
{
    struct landing *landing = object;

    pthread_mutex_init(&landing->lock, NULL);
    depot_init(&landing->depot);
}

static void empty_landing(void *object)
{
    struct landing *landing = object;

    depot_free(&landing->depot);
    properties_free(&landing->claims);
}

static struct landing *landing_of(struct lake *lake)
{
    return lake_companion(lake, sizeof(struct landing), set_up_landing, empty_landing);
}

static bool claim(struct landing *landing, const struct destination *to, const char *holder,
                  struct error *err)
{
    char *label = xasprintf("%s.%s", to->database, to->table);

    pthread_mutex_lock(&landing->lock);

    const char *other = properties_get(&landing->claims, label);
    int order = other ? strcmp(other, holder) : 0; /* Either may have come first. */
    bool ok = order == 0 ||
              error_set(err, ERROR_CONFIG,
                        "%s and %s would both land in lake table %s; route one of them elsewhere, "
                        "leave it out of source.tables, or merge them by one route that matches "
                        "both",
                        order < 0 ? other : holder, order < 0 ? holder : other, label);

    if (!other)
        properties_set(&landing->claims, label, holder);
    pthread_mutex_unlock(&landing->lock);
    free(label);
    return ok;
}

struct renamed {
    struct sink *inner;
    json_t *source;
};

static bool commit_renamed(void *self, struct sink_state state, struct error *err)
{
    const struct renamed *renamed = self;
    char *progress = state_mark_add(state.progress, SOURCE_MARK, renamed->source);
    bool ok = sink_commit(renamed->inner, (struct sink_state){progress, state.definition}, err);

    free(progress);
    return ok;
}

static void free_renamed(void *self)
{
    json_decref(((struct renamed *)self)->source);
    free(self);
}

static struct sink *wrap_renamed(struct sink *inner, const char *database, const char *table)
{
    static const struct sink_functions functions = {.commit = commit_renamed, .free = free_renamed};
    static const struct lake_format format = {.sink = &functions};
    struct renamed *renamed = xmalloc(sizeof *renamed);

    *renamed = (struct renamed){inner, json_pack("[s, s]", database, table)};
    return sink_wrap(&format, renamed, inner);
}

/* Adds the source table that a lake table, which is not merged, was last written for. */
static void add_holder(const char *progress, const struct destination *at,
                       struct strings *databases, struct strings *tables)
{
    json_t *mark = state_mark_read(progress, SOURCE_MARK);
    const char *database, *table;
    bool is_marked = mark && json_unpack(mark, "[s, s]", &database, &table) == 0;

    strings_add(databases, is_marked ? database : at->database);
    strings_add(tables, is_marked ? table : at->table);
    json_decref(mark);
}

static bool check_holder(const struct sink *sink, const struct destination *to,
                         const char *database, const char *table, struct error *err)
{
    struct sink_facts facts = sink_facts(sink);
    struct strings databases = {0}, tables = {0};

    if (!facts.committed.progress)
        return true;
    if (roll_is_in(facts.committed))
        return error_set(err, ERROR_TABLE,
                         "lake table %s holds merged tables; route this one elsewhere, or by the "
                         "route that merges them",
                         facts.location);
    add_holder(facts.committed.progress, to, &databases, &tables);

    bool ok = (strcmp(databases.items[0], database) == 0 && strcmp(tables.items[0], table) == 0) ||
              error_set(err, ERROR_TABLE,
                        "lake table %s holds the rows of %s.%s; route this one elsewhere, or move "
                        "that lake table away",
                        facts.location, databases.items[0], tables.items[0]);

    strings_free(&databases);
    strings_free(&tables);
    return ok;
}

static bool open_alone(struct lake *lake, const struct pipeline *pipeline,
                       const struct destination *to, const char *database, const char *table,
                       struct sink **sink, struct error *err)
{
    bool is_routed = !routing_is_empty(&pipeline->routing);
    /* The tools also look at lakes whose pipeline they were not given. */
    bool knows_routes = is_routed || !lake_options_of(lake)->read_only;
    char *label = xasprintf("%s.%s", database, table);
    struct sink *opened = NULL;
    bool ok = sink_open(lake, to->database, to->table, &opened, err) &&
              (!knows_routes || check_holder(opened, to, database, table, err)) &&
              (!is_routed || claim(landing_of(lake), to, label, err));

    free(label);
    if (!ok)
        sink_free(opened);
    else if (strcmp(to->database, database) == 0 && strcmp(to->table, table) == 0)
        *sink = opened;
    else
        *sink = wrap_renamed(opened, database, table);
    return ok;
}

static bool open_merged(struct lake *lake, const struct pipeline *pipeline,
                        const struct destination *to, const char *database, const char *table,
                        struct sink **sink, struct error *err)
{
    struct landing *landing = landing_of(lake);
    const struct transform_rule *rule = transforms_find(&pipeline->transforms, database, table);
    bool spans_shards = rule && rule->primary_keys.count > 0;
    struct hub *hub;

    if (!hub_open(&landing->depot, lake, pipeline, to, &hub, err))
        return false;

    bool ok = claim(landing, to, MERGED_TABLES, err) &&
              member_open(hub, database, table, spans_shards, sink, err);

    if (!ok)
        hub_release(hub, "");
    return ok;
}

bool landing_open(struct lake *lake, const struct pipeline *pipeline, const char *database,
                  const char *table, struct sink **sink, struct error *err)
{
    struct destination to;
    bool ok =
        routing_resolve(&pipeline->routing, database, table, &to, err) &&
        (to.is_merged ? open_merged : open_alone)(lake, pipeline, &to, database, table, sink, err);

    destination_free(&to);
    return ok;
}

/* One that cannot be read is known only by its own name. */
static bool list_holders(struct lake *lake, const struct routing *routing,
                         const struct destination *at, struct strings *databases,
                         struct strings *tables, struct error *err)
{
    struct sink_state state = {0};
    struct sink *sink = NULL;
    struct roll roll;

    if (routing_may_fill(routing, at->database)) {
        if (sink_open(lake, at->database, at->table, &sink, err))
            state = sink_facts(sink).committed;
        else if (err->kind != ERROR_TABLE)
            return false;
    }
    if (roll_is_in(state) && roll_read(state, &roll, err)) {
        roll_list(&roll, databases, tables);
        roll_free(&roll);
    } else {
        add_holder(state.progress, at, databases, tables);
    }
    sink_free(sink);
    return true;
}

static bool leads_to(const struct routing *routing, const char *database, const char *table,
                     const struct destination *at)
{
    struct destination to;
    bool leads = routing_resolve(routing, database, table, &to, &(struct error){0}) &&
                 strcmp(to.database, at->database) == 0 && strcmp(to.table, at->table) == 0;

    destination_free(&to);
    return leads;
}

struct routed_listing {
    struct lake *lake;
    const struct routing *routing;
    struct strings lake_databases, lake_tables;
    struct strings *databases, *tables;
    struct {
        struct strings databases, tables;
    } holders[CREW_MAX_HANDS];
};

static struct destination listed_at(const struct routed_listing *listing, size_t item)
{
    return (struct destination){.database = listing->lake_databases.items[item],
                                .table = listing->lake_tables.items[item]};
}

static void drop_holders(struct routed_listing *listing, size_t hand)
{
    strings_free(&listing->holders[hand].databases);
    strings_free(&listing->holders[hand].tables);
}

static bool read_holders(void *context, size_t item, size_t hand, struct error *err)
{
    struct routed_listing *listing = context;
    struct destination at = listed_at(listing, item);

    drop_holders(listing, hand);
    return list_holders(listing->lake, listing->routing, &at, &listing->holders[hand].databases,
                        &listing->holders[hand].tables, err);
}

static bool keep_routed(void *context, size_t item, size_t hand, struct error *err)
{
    struct routed_listing *listing = context;
    struct destination at = listed_at(listing, item);
    const struct strings *databases = &listing->holders[hand].databases;
    const struct strings *tables = &listing->holders[hand].tables;

    (void)err;
    for (size_t i = 0; i < tables->count; i++) {
        if (leads_to(listing->routing, databases->items[i], tables->items[i], &at)) {
            strings_add(listing->databases, databases->items[i]);
            strings_add(listing->tables, tables->items[i]);
        }
    }
    return true;
}

bool landing_list(struct lake *lake, const struct pipeline *pipeline, struct strings *databases,
                  struct strings *tables, struct error *err)
{
    if (routing_is_empty(&pipeline->routing))
        return lake_list(lake, databases, tables, err);

    struct routed_listing listing = {
        .lake = lake, .routing = &pipeline->routing, .databases = databases, .tables = tables};
    bool ok = lake_list(lake, &listing.lake_databases, &listing.lake_tables, err) &&
              crew_do_waiting((struct chores){listing.lake_tables.count, read_holders, keep_routed,
                                              &listing, false},
                              CREW_MAX_HANDS, err);

    for (size_t i = 0; i < COUNT_OF(listing.holders); i++)
        drop_holders(&listing, i);
    strings_free(&listing.lake_databases);
    strings_free(&listing.lake_tables);
    return ok;
}

void landing_read_once(struct lake *lake)
{
    landing_of(lake)->depot.reads_once = true;
}

void landing_read_again(struct lake *lake)
{
    depot_forget_unused(&landing_of(lake)->depot);
}

bool landing_check(struct lake *lake, const struct pipeline *pipeline, struct error *err)
{
    return pipeline->routing.rule_count == 0 || depot_check(&landing_of(lake)->depot, err);
}

bool landing_take_refusal(struct lake *lake, const struct pipeline *pipeline,
                          struct strings *labels, struct error *err)
{
    return pipeline->routing.rule_count > 0 &&
           depot_take_refusal(&landing_of(lake)->depot, labels, err);
}

bool landing_is_behind(struct lake *lake, const struct pipeline *pipeline, const char *label)
{
    return pipeline->routing.rule_count > 0 && depot_is_behind(&landing_of(lake)->depot, label);
}

bool landing_settle(struct lake *lake, const struct pipeline *pipeline)
{
    return pipeline->routing.rule_count > 0 && depot_settle(&landing_of(lake)->depot);
}
