/* A merged table's schema and its commits. */
#include "engine/merge/hub.h"

#include "base/alloc.h"
#include "base/damage.h"
#include "engine/evolve/widening.h"
#include "engine/memory.h"
#include "engine/merge/owners.h"
#include "engine/merge/union.h"
#include "mysql/definition.h"

static bool has_state(const struct hub *hub)
{
    return sink_facts(hub->sink).committed.progress != NULL;
}

void hub_note_figures(struct hub *hub)
{
    struct sink_facts facts = sink_facts(hub->sink);

    pthread_mutex_lock(&hub->depot->lock);
    hub->stats = facts.stats;
    hub->is_backlogged = facts.is_backlogged;
    pthread_mutex_unlock(&hub->depot->lock);
}

static struct dock dock_of(const struct hub *hub)
{
    return (struct dock){hub->sink, hub->schema, hub->spill_folder,
                         memory_for_each_loader(hub->pipeline), NULL};
}

static struct schema *clone_schema(const struct schema *schema)
{
    struct schema *clone = xmalloc(sizeof *clone);

    schema_copy(clone, schema);
    return clone;
}

static void free_schema(struct schema *schema)
{
    if (schema)
        schema_free(schema);
    free(schema);
}

/* A sink is started only once, and a new table's schema grows until its first commit. */
static bool start_afresh(struct hub *hub, const struct schema *schema, struct size_estimate size,
                         struct error *err)
{
    struct sink *fresh;

    if (hub->schema) {
        if (!sink_open(hub->lake, hub->database, hub->table, &fresh, err))
            return false;
        sink_free(hub->sink);
        hub->sink = fresh;
        if (has_state(hub))
            return error_set(err, ERROR_FAILED,
                             "another engine has committed to it; run only one for each table");
    }
    free_schema(hub->schema);
    hub->schema = clone_schema(schema);
    if (sink_facts(hub->sink).existing_schema)
        return sink_replace(hub->sink, hub->schema, size, err);
    for (size_t i = 0; i < hub->schema->field_count; i++)
        hub->schema->fields[i].id = (int32_t)i + 1;
    return sink_start(hub->sink, hub->schema, size, err);
}

/* Not every lake remembers a key, or its order. */
static bool start_as_stored(struct hub *hub, const struct schema *shard, struct schema *wanted,
                            struct error *err)
{
    struct schema any = {0};

    roll_any_schema(&hub->stored, &any);
    union_take_key(wanted, any.key_count > 0 ? &any : shard, hub->spans_shards);
    schema_free(&any);
    hub_abandon_tasks(hub);

    struct schema *schema = clone_schema(wanted);

    if (!sink_start(hub->sink, schema, (struct size_estimate){0}, err)) {
        free_schema(schema);
        return false;
    }
    hub->schema = schema;
    return true;
}

/* With the first shard, so that what is wrong with the lake table blocks just its shards. */
static bool start(struct hub *hub, const struct schema *shard, bool spans_shards, struct error *err)
{
    const struct schema *existing = sink_facts(hub->sink).existing_schema;
    struct schema wanted = {0};

    if (sink_facts(hub->sink).foreign != FOREIGN_NONE)
        return error_set(err, ERROR_TABLE,
                         "lake table %s holds data that cdclake did not write, and tables that a "
                         "route merges cannot be "
                         "adopted; route them to a new table, or move that one away",
                         hub->location);
    if (existing)
        schema_copy(&wanted, existing);
    wanted.key_count = 0;
    hub->spans_shards = has_state(hub) ? hub->stored.hidden != NULL : spans_shards;
    for (size_t i = 0; !has_state(hub) && i < wanted.field_count; i++)
        wanted.fields[i].nullable = true;

    bool ok = has_state(hub) ? start_as_stored(hub, shard, &wanted, err)
                             : union_admit(&wanted, shard, spans_shards, err) &&
                                   start_afresh(hub, &wanted, (struct size_estimate){0}, err);

    if (!ok) {
        schema_free(&wanted);
        return false;
    }

    const struct schema *removed = sink_facts(hub->sink).removed_schema;

    pthread_mutex_lock(&hub->depot->lock);
    hub->wanted = wanted;
    for (size_t i = 0; i < removed->field_count; i++)
        strings_add(&hub->removed_names, removed->fields[i].name);
    hub->is_started = true;
    pthread_mutex_unlock(&hub->depot->lock);
    return true;
}

static bool is_started(struct hub *hub)
{
    pthread_mutex_lock(&hub->depot->lock);

    bool result = hub->is_started;

    pthread_mutex_unlock(&hub->depot->lock);
    return result;
}

static bool choose_removed(const struct hub *hub, const struct schema *schema,
                           struct schema *removed, struct error *err)
{
    schema_of_key(removed, schema);
    for (size_t i = 0; i < hub->removed_names.count; i++) {
        const char *name = hub->removed_names.items[i];
        size_t index = definition_find_field(schema, name);

        if (index < schema->field_count &&
            definition_find_field(removed, name) == removed->field_count)
            schema_add_field(removed, schema->fields[index]);
        if (index == schema->field_count && strcmp(name, SOURCE_TABLE_FIELD) != 0)
            return error_set(err, ERROR_TABLE,
                             "it lacks column %s, by which the merged table is keyed or "
                             "partitioned; add that column, or route this table elsewhere",
                             name);
    }
    return true;
}

bool hub_admit(struct hub *hub, const struct schema *schema, bool spans_shards,
               struct size_estimate size, struct schema *removed, struct error *err)
{
    bool ok = hub_check(hub, err);

    if (ok && !is_started(hub)) {
        pthread_mutex_lock(&hub->sink_lock);
        ok = is_started(hub) || start(hub, schema, spans_shards, err);
        pthread_mutex_unlock(&hub->sink_lock);
    }
    pthread_mutex_lock(&hub->depot->lock);
    ok = ok && choose_removed(hub, schema, removed, err) &&
         union_admit(&hub->wanted, schema, spans_shards, err);
    hub->size.rows += size.rows;
    hub->size.source_bytes += size.source_bytes;
    pthread_mutex_unlock(&hub->depot->lock);
    return ok;
}

/* What the hub had when a lake commit was begun. */
struct shipment {
    struct delivery *deliveries;
    size_t count;
    uint64_t bytes;
    struct roll roll;
    struct schema wanted;
    struct size_estimate size;
};

/* In a commit of its own, which leaves every shard's rows and state as they are. Takes over the
 * schema. */
static bool reshape(struct hub *hub, struct schema *schema, struct size_estimate size,
                    struct error *err)
{
    struct schema *old = hub->schema;
    struct scan *scan = NULL;

    hub_abandon_tasks(hub);
    owners_free(hub->owners);
    hub->owners = NULL;
    hub->schema = schema;

    struct dock dock = dock_of(hub);
    bool ok = sink_can_evolve(hub->sink, schema)
                  ? sink_evolve(hub->sink, schema, err)
                  : sink_scan(hub->sink, old, dock.memory_bytes, &scan, err) &&
                        sink_replace(hub->sink, schema, size, err) &&
                        dock_carry(&dock, scan, old, err);

    scan_free(scan);
    ok = ok && roll_commit(&hub->stored, hub->sink, err);
    if (!ok) { /* It may borrow either schema. */
        sink_free(hub->sink);
        hub->sink = NULL;
    }
    free_schema(old);
    return ok;
}

static bool brings_field(const struct shipment *shipment, const char *name)
{
    for (size_t i = 0; i < shipment->count; i++) {
        const struct schema *schema = &shipment->deliveries[i].schema;

        if (definition_find_field(schema, name) < schema->field_count)
            return true;
    }
    return false;
}

static bool make_room(struct hub *hub, const struct shipment *shipment, struct error *err)
{
    if (!has_state(hub))
        return start_afresh(hub, &shipment->wanted, shipment->size, err);

    struct schema *wider = clone_schema(hub->schema);
    bool differs = false;

    for (size_t i = 0; i < shipment->wanted.field_count; i++) {
        struct field field = shipment->wanted.fields[i];
        size_t index = definition_find_field(wider, field.name);

        if (index < wider->field_count) {
            differs |= !field_same_type(&wider->fields[index], &field);
            wider->fields[index].type = field.type;
            wider->fields[index].detail = field.detail;
        } else if (brings_field(shipment, field.name)) {
            field.id = FIELD_ID_NEW;
            schema_add_field(wider, field);
            differs = true;
        }
    }
    if (differs)
        return reshape(hub, wider, shipment->size, err);
    free_schema(wider);
    return true;
}

/* A field that its last shard has renamed or dropped is NULL in every row. */
static bool drop_deserted_fields(struct hub *hub, const struct roll *before, struct error *err)
{
    const struct schema *schema = hub->schema;
    struct schema *rest = xcalloc(1, sizeof *rest);

    for (size_t i = 0; i < schema->field_count; i++) {
        const struct field *field = &schema->fields[i];

        if (!field->nullable || roll_has_field(&hub->stored, field->name) ||
            !roll_has_field(before, field->name))
            schema_add_field(rest, *field);
    }
    for (size_t i = 0; i < schema->key_count; i++)
        schema_add_key(rest, schema_find_id(rest, schema->fields[schema->key[i]].id));
    if (rest->field_count < schema->field_count && sink_can_evolve(hub->sink, rest))
        return reshape(hub, rest, (struct size_estimate){0}, err);
    free_schema(rest);
    return true;
}

/* A dropped shard's rows stay only until another shard writes their keys. */
static bool forget_superseded(struct hub *hub, const struct roll *roll, struct error *err)
{
    struct strings labels = {0};
    bool ok = true;

    roll_list_superseded(&(struct roll){roll->shards, hub->stored.hidden}, &labels);
    for (size_t i = 0; ok && i < labels.count; i++)
        ok = owners_forget(hub->owners, labels.items[i], false, err);
    strings_free(&labels);
    return ok;
}

static bool unload(struct hub *hub, struct shipment *shipment, struct error *err)
{
    struct dock dock = dock_of(hub);

    if (!hub->spans_shards)
        return deliveries_unload(shipment->deliveries, shipment->count, &dock, err);
    if (!hub->owners && !owners_open(&dock, hub->stored.hidden, &hub->owners, err))
        return false;
    dock.owners = hub->owners;
    json_decref(shipment->roll.hidden);
    shipment->roll.hidden = NULL;
    return deliveries_unload(shipment->deliveries, shipment->count, &dock, err) &&
           forget_superseded(hub, &shipment->roll, err) &&
           owners_settle(hub->owners, &shipment->roll.hidden, err);
}

static bool ship(struct hub *hub, struct shipment *shipment, struct error *err)
{
    struct roll before = hub->stored;
    bool empties = false;

    if (!make_room(hub, shipment, err) || !unload(hub, shipment, err) ||
        !roll_commit(&shipment->roll, hub->sink, err))
        return false;
    pthread_mutex_lock(&hub->depot->lock);
    hub->stored = shipment->roll;
    pthread_mutex_unlock(&hub->depot->lock);
    shipment->roll = before;
    for (size_t i = 0; i < shipment->count; i++) {
        empties |= shipment->deliveries[i].empties;
        if (hub->split)
            split_follow(hub->split, &shipment->deliveries[i]);
    }
    if (empties && !drop_deserted_fields(hub, &before, err))
        return false;
    hub_note_figures(hub);
    return true;
}

static struct shipment take_shipment(struct hub *hub)
{
    struct shipment shipment = {0};

    pthread_mutex_lock(&hub->depot->lock);
    if (hub->delivery_count > 0) {
        shipment = (struct shipment){.deliveries = hub->deliveries,
                                     .count = hub->delivery_count,
                                     .bytes = hub->waiting_bytes,
                                     .roll = roll_copy(&hub->roll),
                                     .size = hub->size};
        schema_copy(&shipment.wanted, &hub->wanted);
        hub->deliveries = NULL;
        hub->delivery_count = 0;
    }
    pthread_mutex_unlock(&hub->depot->lock);
    return shipment;
}

static void end_shipment(struct hub *hub, struct shipment shipment)
{
    for (size_t i = 0; i < shipment.count; i++)
        delivery_free(&shipment.deliveries[i]);
    free(shipment.deliveries);
    schema_free(&shipment.wanted);
    pthread_mutex_lock(&hub->depot->lock);
    roll_free(&shipment.roll);
    hub->waiting_bytes -= shipment.bytes;
    pthread_cond_broadcast(&hub->depot->changed);
    pthread_mutex_unlock(&hub->depot->lock);
}

/* The engine took these commits as made, so only a new start can go back for them. */
static void note_failure(struct hub *hub, struct error *err)
{
    struct error **kept = err->kind == ERROR_TABLE ? &hub->refusal : &hub->depot->failure;

    if (err->kind == ERROR_TRANSIENT) {
        err->kind = ERROR_FAILED;
        err->outage = OUTAGE_SERVICE;
    }
    damage_locate(err, hub->database, hub->table);
    error_prefix(err, "merged table %s.%s", hub->database, hub->table);
    pthread_mutex_lock(&hub->depot->lock);
    error_keep(kept, err);
    pthread_mutex_unlock(&hub->depot->lock);
    end_shipment(hub, take_shipment(hub));
}

bool hub_flush(struct hub *hub, struct error *err)
{
    if (!hub_check(hub, err))
        return false;

    struct shipment shipment = take_shipment(hub);
    bool ok = shipment.count == 0 || ship(hub, &shipment, err);

    if (!ok)
        note_failure(hub, err);
    end_shipment(hub, shipment);
    return ok;
}
