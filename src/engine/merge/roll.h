/* engine/merge/roll.h - the stored state of a merged table: that of each of its shards.
 *
 * Every snapshot repeats the progress, so the whole roll goes, compressed, with the definition,
 * which a lake keeps only once. Both texts are otherwise those of one shard, so that the tools can
 * read the table without its pipeline. Every later release must be able to read them.
 */
#ifndef CDCLAKE_ENGINE_MERGE_ROLL_H
#define CDCLAKE_ENGINE_MERGE_ROLL_H

#include <jansson.h>

#include "lake/sink.h"

struct roll {
    json_t *shards; /* By "database.table". An entry is replaced, never changed. */
    json_t *hidden; /* As hidden.h has it, once a table whose key spans its shards is committed. */
};

/* What the roll has on one shard. */
struct shard {
    char *database;
    char *table;
    char *progress; /* NULL, like the definition, before its first commit and once it is removed. */
    char *definition;
    struct schema schema; /* As the engine knows it, with field ids of its own. */
    int32_t last_field_id;
    bool was_emptied; /* Its rows were once deleted as a whole. */
};

bool roll_is_in(struct sink_state state);
/* A table with no state has an empty roll. On failure there is nothing to free. */
MUST_CHECK bool roll_read(struct sink_state state, struct roll *roll, struct error *err);
MUST_CHECK bool roll_commit(const struct roll *roll, struct sink *sink, struct error *err);
struct roll roll_copy(const struct roll *roll);
void roll_free(struct roll *roll);

/* Whether a shard was put on a roll since the other was copied from it. */
bool roll_differs(const struct roll *roll, const struct roll *copy, const char *label);
/* These two add the shards that have a commit. */
void roll_list(const struct roll *roll, struct strings *databases, struct strings *tables);
void roll_list_labels(const struct roll *roll, struct strings *labels);
/* Adds the labels of the shards that are dropped at the source and have rows hidden or lost. */
void roll_list_superseded(const struct roll *roll, struct strings *labels);
/* Whether some shard has a field of this name. */
bool roll_has_field(const struct roll *roll, const char *name);
/* Fills an empty schema with that of any one shard, if there is one. */
void roll_any_schema(const struct roll *roll, struct schema *schema);

/* One that is not on the roll gets only its names. The caller frees it even if this fails. */
MUST_CHECK bool roll_get(const struct roll *roll, const char *database, const char *table,
                         struct shard *shard, struct error *err);
void roll_put(struct roll *roll, const struct shard *shard);
void shard_free(struct shard *shard);

#endif
