#include "engine/merge/member.h"

#include "base/alloc.h"
#include "base/shared.h"
#include "engine/merge/shard_scan.h"
#include "engine/merge/union.h"

#define FULL_LOAD_BYTES (256 * MIB)

struct member {
    struct hub *hub;
    char *label;
    bool spans_shards;
    struct shard committed;
    const struct schema *schema; /* NULL until it is started. */
    struct schema removed;
    struct delivery next; /* What its next commit will bring, as far as that is known. */
    struct pile *changes; /* Since its last commit. Replaced under the depot's lock. */
    struct error *failure;
};

struct member_load {
    struct member *member;
    struct pile *rows;
    struct pile *first_changes; /* Those from here on beat its rows. */
    bool is_carried;
};

static struct sink_facts give_facts(const void *self)
{
    const struct member *member = self;
    const struct shard *shard = &member->committed;
    struct hub *hub = member->hub;
    struct sink_facts facts = {.location = hub->location,
                               .committed = {shard->progress, shard->definition},
                               .existing_schema = shard->progress ? &shard->schema : NULL,
                               .removed_schema = &member->removed};

    pthread_mutex_lock(&hub->depot->lock);
    if (!hub->first_label)
        hub->first_label = xstrdup(member->label);
    facts.stats = hub->stats;
    facts.stats.is_repeat = strcmp(hub->first_label, member->label) != 0;
    facts.stats.collisions = hidden_collisions(hub->stored.hidden, member->label);
    facts.is_backlogged = hub->is_backlogged;
    pthread_mutex_unlock(&hub->depot->lock);
    return facts;
}

static bool start(void *self, const struct schema *schema, struct size_estimate size,
                  struct error *err)
{
    struct member *member = self;
    struct schema removed = {0};

    if (!hub_admit(member->hub, schema, member->spans_shards, size, &removed, err)) {
        schema_free(&removed);
        return false;
    }
    schema_free(&member->removed);
    member->removed = removed;
    member->schema = schema;
    for (size_t i = 0; i < schema->field_count; i++)
        member->committed.last_field_id =
            MAX(member->committed.last_field_id, schema->fields[i].id);
    return true;
}

static bool apply(void *self, const struct changes *changes, struct error *err)
{
    struct member *member = self;

    if (!error_check_kept(member->failure, err))
        return false;
    hub_wait_for_room(member->hub);
    if (pile_add_changes(member->changes, changes, err))
        return true;
    error_keep(&member->failure, err);
    return false;
}

static void begin_next_pile(struct member *member)
{
    struct pile *last = member->changes, *next = pile_new(member->hub->spill_folder);

    next->number = last->number + 1;
    last->next = shared_keep(next);
    pthread_mutex_lock(&member->hub->depot->lock);
    member->changes = next;
    pthread_mutex_unlock(&member->hub->depot->lock);
    shared_release(last);
}

/* With no state, the shard leaves the table. */
static bool deliver(struct member *member, struct sink_state state, struct error *err)
{
    struct delivery *delivery = &member->next;
    struct shard *shard = &member->committed;
    struct shard now = {.database = xstrdup(shard->database),
                        .table = xstrdup(shard->table),
                        .progress = state.progress ? xstrdup(state.progress) : NULL,
                        .definition = state.progress ? xstrdup(state.definition) : NULL,
                        .last_field_id = shard->last_field_id,
                        .was_emptied = shard->was_emptied || delivery->empties};

    if (state.progress)
        schema_copy(&now.schema, member->schema);
    delivery->label = xstrdup(member->label);
    schema_copy(&delivery->schema, member->schema);
    schema_copy(&delivery->removed, &member->removed);
    delivery->was_emptied = now.was_emptied;
    delivery->last_changes = member->changes;
    if (!delivery->first_changes)
        delivery->first_changes = shared_keep(member->changes);
    begin_next_pile(member);
    shard_free(shard);
    *shard = now;
    return hub_deliver(member->hub, delivery, shard, err);
}

static bool commit(void *self, struct sink_state state, struct error *err)
{
    struct member *member = self;

    return error_check_kept(member->failure, err) && deliver(member, state, err);
}

static void free_member(void *self)
{
    struct member *member = self;

    delivery_free(&member->next);
    shared_release(member->changes);
    schema_free(&member->removed);
    shard_free(&member->committed);
    hub_release(member->hub, member->label);
    free(member->failure);
    free(member->label);
    free(member);
}

static void *begin_load(void *self)
{
    struct member *member = self;
    struct member_load *load = xmalloc(sizeof *load);

    *load = (struct member_load){.member = member, .rows = pile_new(member->hub->spill_folder)};
    pthread_mutex_lock(&member->hub->depot->lock);
    load->first_changes = shared_keep(member->changes);
    pthread_mutex_unlock(&member->hub->depot->lock);
    return load;
}

/* Carried rows beat only the other loads of their own commit. A row that is read from the source
 * after it is the same, or is followed by the change that made it differ. */
static void *begin_carried_load(void *self)
{
    struct member_load *load = begin_load(self);

    load->is_carried = true;
    return load;
}

static bool write_load(void *self, const struct batch *rows, struct error *err)
{
    return pile_add_rows(((struct member_load *)self)->rows, rows, err);
}

static bool is_load_full(const void *self)
{
    return spool_size(&((const struct member_load *)self)->rows->spool) >= FULL_LOAD_BYTES;
}

/* A loader waits here, and not while it writes, when the source would be waiting for it. */
static bool finish_load(void *self, struct error *err)
{
    struct hub *hub = ((struct member_load *)self)->member->hub;

    (void)err;
    hub_wait_for_room(hub);
    return true;
}

static bool add_load(void *self, struct error *err)
{
    struct member_load *load = self;
    struct delivery *next = &load->member->next;

    *ARRAY_PUSH(next->loads, next->load_count) = shared_keep(load->rows);
    next->carried_count += load->is_carried;
    if (!next->first_changes || load->first_changes->number < next->first_changes->number) {
        shared_release(next->first_changes);
        next->first_changes = shared_keep(load->first_changes);
    }
    return error_check_kept(load->member->failure, err);
}

static void free_load(void *self)
{
    struct member_load *load = self;

    shared_release(load->rows);
    shared_release(load->first_changes);
    free(load);
}

static bool can_evolve(const void *self, const struct schema *schema)
{
    const struct member *member = self;
    struct hub *hub = member->hub;

    pthread_mutex_lock(&hub->depot->lock);

    bool can = member->schema && union_keeps_rows(&hub->wanted, member->schema, schema);

    pthread_mutex_unlock(&hub->depot->lock);
    return can;
}

static bool evolve(void *self, struct schema *schema, struct error *err)
{
    struct member *member = self;

    reshape_number_fields(schema, member->committed.last_field_id);
    return start(member, schema, (struct size_estimate){0}, err);
}

static bool replace(void *self, struct schema *schema, struct size_estimate size, struct error *err)
{
    struct member *member = self;

    (void)size;
    if (!evolve(member, schema, err))
        return false;
    member->next.empties = member->committed.progress != NULL;
    return true;
}

static bool tag(void *self, const char *name, int64_t keep_ms, struct error *err)
{
    const struct member *member = self;
    struct hub *hub = member->hub;

    pthread_mutex_lock(&hub->sink_lock);
    hub_abandon_tasks(hub);

    /* The tag is for this shard's rows, so those of the others may go on waiting. */
    bool ok =
        (depot_is_behind(hub->depot, member->label) ? hub_flush : hub_check)(hub, err) &&
        (!sink_facts(hub->sink).committed.progress || sink_tag(hub->sink, name, keep_ms, err));

    pthread_mutex_unlock(&hub->sink_lock);
    return ok;
}

static bool drop_shard(void *self, struct error *err)
{
    struct member *member = self;

    return !member->committed.progress ||
           (replace(member, &member->committed.schema, (struct size_estimate){0}, err) &&
            deliver(member, (struct sink_state){0}, err));
}

/* The changes that a load may not have seen follow its rows, as they do in the table. */
static bool scan_staged_rows(const struct member *member, struct shard_scan *scan,
                             struct error *err)
{
    const struct delivery *next = &member->next;
    struct pile *pile = next->first_changes ? next->first_changes : member->changes;
    bool ok = true;

    for (size_t i = 0; ok && i < next->load_count; i++)
        ok = shard_scan_add_pile(scan, next->loads[i], member->schema, err);
    for (; ok && pile; pile = pile->next)
        ok = shard_scan_add_pile(scan, pile, member->schema, err);
    return ok;
}

static bool open_scan(void *self, const struct schema *fields, size_t memory_bytes, void **opened,
                      struct error *err)
{
    const struct member *member = self;
    const struct schema *keyed = member->schema ? member->schema : &member->committed.schema;
    struct shard_scan *scan =
        shard_scan_new(fields, keyed, member->label, member->hub->spill_folder);
    bool has_stored_rows = member->committed.progress && !member->next.empties;

    /* A courier may be reading the same piles. */
    pthread_mutex_lock(&member->hub->sink_lock);

    bool ok = (!has_stored_rows || hub_scan(member->hub, member->label, scan, memory_bytes, err)) &&
              (!member->schema || scan_staged_rows(member, scan, err));

    pthread_mutex_unlock(&member->hub->sink_lock);
    if (ok)
        *opened = scan;
    else
        shard_scan_free(scan);
    return ok;
}

static bool inspect(void *self, struct inspection *inspection, struct error *err)
{
    struct hub *hub = ((struct member *)self)->hub;

    pthread_mutex_lock(&hub->sink_lock);

    bool ok = hub_check(hub, err) && sink_inspect(hub->sink, inspection, err);

    pthread_mutex_unlock(&hub->sink_lock);
    return ok;
}

static bool plan_task(void *self, const struct upkeep_request *request, struct task *task,
                      struct error *err)
{
    return hub_plan_task(((struct member *)self)->hub, request, task, err);
}

static const struct lake_format member_format = {
    .sink = &(const struct sink_functions){.facts = give_facts,
                                           .start = start,
                                           .apply = apply,
                                           .commit = commit,
                                           .free = free_member},
    .load = &(const struct load_functions){.begin = begin_load,
                                           .begin_carried = begin_carried_load,
                                           .write = write_load,
                                           .is_full = is_load_full,
                                           .finish = finish_load,
                                           .add = add_load,
                                           .free = free_load},
    .reshape = &(const struct reshape_functions){.can_evolve = can_evolve,
                                                 .evolve = evolve,
                                                 .replace = replace,
                                                 .tag = tag,
                                                 .drop_table = drop_shard},
    .scan = &(const struct scan_functions){.open = open_scan,
                                           .next = shard_scan_next,
                                           .free = shard_scan_free},
    .inspect = inspect,
    .planners = (task_planner *const[]){plan_task, NULL}};

bool member_open(struct hub *hub, const char *database, const char *table, bool spans_shards,
                 struct sink **sink, struct error *err)
{
    struct shard shard;

    pthread_mutex_lock(&hub->depot->lock);

    bool ok = roll_get(&hub->roll, database, table, &shard, err);

    pthread_mutex_unlock(&hub->depot->lock);
    if (!ok) {
        shard_free(&shard);
        return false;
    }

    struct member *member = xmalloc(sizeof *member);

    *member = (struct member){.hub = hub,
                              .label = xasprintf("%s.%s", database, table),
                              .spans_shards = spans_shards,
                              .committed = shard,
                              .changes = pile_new(hub->spill_folder)};
    *sink = sink_wrap(&member_format, member, NULL);
    return true;
}
