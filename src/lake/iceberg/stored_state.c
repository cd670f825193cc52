#include "lake/iceberg/stored_state.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/alloc.h"

#define PROGRESS "cdclake.progress"
#define DEFINITION "cdclake.definition"
#define DEFINITION_HASH "cdclake.definition-hash"
#define SEQUENCE_NUMBER "cdclake.sequence-number"

#define ROLLBACK_REMEDY "make its newest snapshot current again, or remove it to load it afresh"

struct search {
    char *progress;
    char *definition_hash;
    /* Of the oldest snapshot that was met. */
    int64_t sequence_number;
    int64_t parent_id;
};

static char *hash_text(const char *text)
{
    return xasprintf("%016" PRIx64, (uint64_t)XXH3_64bits(text, strlen(text)));
}

const char *stored_state_definition(const struct iceberg_table *table)
{
    return properties_get(&table->properties, DEFINITION);
}

static bool look_further(const struct iceberg_snapshot *snapshot, void *context)
{
    struct search *search = context;
    const char *progress = properties_get(&snapshot->summary, PROGRESS);
    const char *hash = properties_get(&snapshot->summary, DEFINITION_HASH);

    search->sequence_number = snapshot->sequence_number;
    search->parent_id = snapshot->parent_id;
    if (!progress || !hash)
        return true;
    search->progress = xstrdup(progress);
    search->definition_hash = xstrdup(hash);
    return false;
}

static bool check_definition(const struct iceberg_table *table, const char *wanted_hash,
                             struct error *err)
{
    const char *definition = stored_state_definition(table);
    char *hash = definition ? hash_text(definition) : NULL;
    bool matches = hash && strcmp(hash, wanted_hash) == 0;

    free(hash);
    return matches || error_set(err, ERROR_TABLE,
                                "the property " DEFINITION " of lake table %s does not belong to "
                                "its current snapshot, as after a rollback; " ROLLBACK_REMEDY,
                                table->location);
}

/* No ancestor is ours. The property stands in only if our last snapshot has expired from among
 * them: all that are left came after it, and the oldest has a parent. */
static bool recall(const struct iceberg_table *table, struct search *search, struct error *err)
{
    const char *progress = properties_get(&table->properties, PROGRESS);
    const char *sequence_number = properties_get(&table->properties, SEQUENCE_NUMBER);

    if (!progress)
        return true;
    if (!sequence_number || search->sequence_number <= strtoll(sequence_number, NULL, 10) ||
        search->parent_id == ICEBERG_NO_SNAPSHOT || !stored_state_definition(table))
        return error_set(err, ERROR_TABLE,
                         "lake table %s was rolled back or replaced, and its rows no longer go "
                         "with a known source position; " ROLLBACK_REMEDY,
                         table->location);
    search->progress = xstrdup(progress);
    return true;
}

bool stored_state_find(const struct iceberg_table *table, char **progress, struct error *err)
{
    struct search search = {0};
    bool ok = true;

    /* The current snapshot is nearly always ours, and needs no reading. */
    if (table->current && look_further(table->current, &search))
        ok = iceberg_table_walk(table, look_further, &search, err);
    if (ok && table->current)
        ok = search.progress ? check_definition(table, search.definition_hash, err)
                             : recall(table, &search, err);
    *progress = ok ? search.progress : NULL;
    if (!ok)
        free(search.progress);
    free(search.definition_hash);
    return ok;
}

void stored_state_describe(const struct iceberg_table *base, struct sink_state state,
                           struct properties *summary, struct properties *updates)
{
    const char *definition = stored_state_definition(base);
    char *hash = hash_text(state.definition);
    char *sequence_number = xasprintf("%" PRId64, base->last_sequence_number + 1);

    properties_set(summary, PROGRESS, state.progress);
    properties_set(summary, DEFINITION_HASH, hash);
    properties_set(updates, PROGRESS, state.progress);
    properties_set(updates, SEQUENCE_NUMBER, sequence_number);
    if (!definition || strcmp(definition, state.definition) != 0)
        properties_set(updates, DEFINITION, state.definition);
    free(hash);
    free(sequence_number);
}
