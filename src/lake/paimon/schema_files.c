#include "lake/paimon/schema_files.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "lake/paimon/metastore.h"
#include "lake/paimon/table_internal.h"

#define SETTLE_ATTEMPTS 20
#define NO_STATE (-1)

/* Takes over the schema. */
static const struct paimon_schema *keep_schema(struct paimon_table *table,
                                               struct paimon_schema *schema)
{
    struct paimon_table_internal *internal = table->internal;
    struct paimon_schema *kept = xmalloc(sizeof *kept);

    *kept = *schema;
    *schema = (struct paimon_schema){0};
    internal->schemas = array_grow(internal->schemas, internal->schema_count, sizeof(void *));
    internal->schemas[internal->schema_count++] = kept;
    return kept;
}

static void forget_schemas(struct paimon_table *table)
{
    table->internal->first_valid_schema = table->internal->schema_count;
    table->schema = NULL;
}

/* May take over the schema. */
static void adopt_schema(struct paimon_table *table, struct paimon_schema *schema)
{
    if (table->schema && table->schema->id == schema->id &&
        paimon_schemas_agree(schema, table->schema))
        return;
    if (table->schema && schema->id <= table->schema->id)
        forget_schemas(table);
    table->schema = keep_schema(table, schema);
}

bool paimon_schema_read(struct paimon_root root, int64_t id, bool is_current,
                        struct paimon_schema *schema, struct error *err)
{
    char *path = paimon_numbered_path(root, PAIMON_SCHEMAS, id);
    struct buf text = {0};
    bool ok = store_read(root.store, path, &text, err);

    *schema = (struct paimon_schema){0};
    if (ok && !paimon_schema_parse(schema, buf_span(&text), is_current, err)) {
        if (is_current && !err->is_damage)
            error_prefix(err, "cannot use Paimon table %s", root.location);
        else
            error_prefix(err, "cannot use schema-%" PRId64 " of %s", id, root.location);
        ok = false;
    }
    if (ok && schema->id != id) {
        paimon_schema_free(schema);
        ok = error_set(err, ERROR_TABLE,
                       "schema-%" PRId64 " of %s holds another version; restore it from a backup",
                       id, root.location);
    }
    buf_free(&text);
    free(path);
    return ok;
}

bool paimon_table_schema(struct paimon_table *table, int64_t id,
                         const struct paimon_schema **schema, struct error *err)
{
    const struct paimon_table_internal *internal = table->internal;
    struct paimon_schema parsed;

    for (size_t i = internal->schema_count; i > internal->first_valid_schema; i--) {
        *schema = internal->schemas[i - 1];
        if ((*schema)->id == id)
            return true;
    }
    if (!paimon_schema_read(paimon_table_root(table), id, false, &parsed, err))
        return false;
    *schema = keep_schema(table, &parsed);
    return true;
}

static int64_t schema_of_state(const struct paimon_stored_state *state)
{
    return state->progress ? state->schema_id : NO_STATE;
}

static bool is_in_force(const struct paimon_schema *schema, int64_t state_schema)
{
    return !schema->is_provisional || state_schema == NO_STATE || schema->id <= state_schema;
}

static bool choose_schema(struct paimon_table *table, const struct paimon_ids *ids,
                          int64_t state_schema, struct error *err)
{
    struct paimon_root root = paimon_table_root(table);
    struct paimon_schema newest;
    struct paimon_schema older = {0};
    struct paimon_schema *chosen = &newest;
    size_t left = ids->count - 1;
    bool ok = paimon_schema_read(root, ids->items[left], true, &newest, err);

    while (ok && left > 0 && !is_in_force(chosen, state_schema)) {
        paimon_schema_free(&older);
        ok = paimon_schema_read(root, ids->items[--left], true, &older, err);
        chosen = &older;
    }
    if (ok) {
        table->next_schema_id = newest.id + 1;
        table->highest_field_id = MAX(newest.highest_field_id, chosen->highest_field_id);
        table->is_pinned = newest.is_pinned;
        table->internal->is_unsettled = newest.is_pinned || !paimon_schemas_agree(&newest, chosen);
        adopt_schema(table, table->internal->is_unsettled ? chosen : &newest);
    }
    paimon_schema_free(&older);
    paimon_schema_free(&newest);
    return ok;
}

bool paimon_schemas_load(struct paimon_table *table, const struct paimon_stored_state *state,
                         struct error *err)
{
    struct paimon_ids ids;
    bool ok = paimon_list_ids(paimon_table_root(table), PAIMON_SCHEMAS, &ids, err) &&
              (ids.count == 0 || choose_schema(table, &ids, schema_of_state(state), err));

    if (ok && ids.count == 0) {
        forget_schemas(table);
        table->next_schema_id = table->highest_field_id = 0;
        table->internal->is_unsettled = table->is_pinned = false;
    }
    if (ok)
        table->internal->chosen_for = schema_of_state(state);
    free(ids.items);
    return ok;
}

/* An old version that we merely cannot use matters only once its files are read. */
static bool check_once(const struct paimon_table *table, int64_t id, struct paimon_ids *checked,
                       struct error *err)
{
    struct paimon_schema schema;

    for (size_t i = 0; i < checked->count; i++) {
        if (checked->items[i] == id)
            return true;
    }
    *ARRAY_PUSH(checked->items, checked->count) = id;
    if (!paimon_schema_read(paimon_table_root(table), id, false, &schema, err))
        return err->kind == ERROR_TABLE && !err->is_damage;
    paimon_schema_free(&schema);
    return true;
}

bool paimon_schemas_check_named(const struct paimon_table *table,
                                const struct paimon_snapshot *snapshot,
                                const struct paimon_live_files *live, struct error *err)
{
    struct paimon_ids checked = {0};

    *ARRAY_PUSH(checked.items, checked.count) = table->schema->id;

    bool ok = check_once(table, snapshot->schema_id, &checked, err);

    for (size_t i = 0; ok && i < live->bucket_count; i++) {
        for (size_t j = 0; ok && j < live->buckets[i]->file_count; j++)
            ok = check_once(table, live->buckets[i]->files[j]->schema_id, &checked, err);
    }
    free(checked.items);
    return ok;
}

bool paimon_schemas_have_grown(const struct paimon_table *table, bool *have_grown,
                               struct error *err)
{
    struct paimon_root root = paimon_table_root(table);
    int64_t next = table->next_schema_id;

    /* A pin skips a number. */
    return paimon_numbered_exists(root, PAIMON_SCHEMAS, next, have_grown, err) &&
           (*have_grown || paimon_numbered_exists(root, PAIMON_SCHEMAS, next + 1, have_grown, err));
}

bool paimon_schemas_follow(struct paimon_table *table, struct error *err)
{
    const struct paimon_table_internal *internal = table->internal;
    bool is_stale = !table->schema || internal->is_unsettled ||
                    internal->chosen_for != schema_of_state(&internal->state);

    return (is_stale || paimon_schemas_have_grown(table, &is_stale, err)) &&
           (!is_stale || paimon_schemas_load(table, &internal->state, err));
}

void paimon_schemas_free(struct paimon_table *table)
{
    for (size_t i = 0; i < table->internal->schema_count; i++) {
        paimon_schema_free(table->internal->schemas[i]);
        free(table->internal->schemas[i]);
    }
    free(table->internal->schemas);
}

/* Frees the text. */
static bool create_file(const struct paimon_table *table, int64_t id, char *text, bool *created,
                        struct error *err)
{
    char *path = paimon_numbered_path(paimon_table_root(table), PAIMON_SCHEMAS, id);
    bool ok = paimon_metastore_create_file(table, path, text, created, err);

    free(path);
    free(text);
    return ok;
}

static bool create_provisional(struct paimon_table *table, const struct paimon_schema *schema,
                               struct paimon_provision provision, bool *created, struct error *err)
{
    table->internal->is_unsettled = true;
    if (!create_file(table, provision.id, paimon_schema_provisional_text(schema, provision),
                     created, err))
        return false;
    if (*created)
        table->next_schema_id = MAX(table->next_schema_id, provision.id + 1);
    return true;
}

bool paimon_schemas_add(struct paimon_table *table, const struct paimon_schema *schema,
                        enum paimon_schema_effect effect, bool *added, struct error *err)
{
    struct paimon_provision own = {.id = schema->id, .highest_field_id = schema->highest_field_id};
    struct paimon_provision pin = {own.id + 1, own.highest_field_id, table->snapshot.id};

    if (effect == PAIMON_AT_ONCE)
        return create_file(table, schema->id, paimon_schema_text(schema), added, err) &&
               (!*added || paimon_schemas_load(table, &table->internal->state, err));
    *added = true;
    return (effect != PAIMON_BEHIND_PIN ||
            create_provisional(table, table->schema, pin, added, err)) &&
           (!*added || create_provisional(table, schema, own, added, err));
}

bool paimon_schemas_settle(struct paimon_table *table, struct error *err)
{
    /* Each file is followed by another look, as a snapshot may have come just before it. */
    for (int attempt = 0; table->internal->is_unsettled; attempt++) {
        bool created;

        if (attempt == SETTLE_ATTEMPTS)
            return error_set(err, ERROR_FAILED,
                             "others keep changing the schema of lake table %s; run one engine for "
                             "each table",
                             table->location);
        if (!paimon_table_refresh(table, err))
            return false;

        struct paimon_provision copy = {.id = table->next_schema_id,
                                        .highest_field_id = table->highest_field_id};

        if (table->internal->is_unsettled &&
            !create_provisional(table, table->schema, copy, &created, err))
            return false;
    }
    return true;
}
