/* Which of a table's indexes identifies its rows. */
#include "mysql/definition.h"

/* The key that the server treats as primary: rows are stored in its order, and a minimal row image
 * holds its columns. */
static const struct source_index *find_clustered(const struct table_definition *table)
{
    for (size_t i = 0; i < table->index_count; i++) {
        const struct source_index *index = &table->indexes[i];

        if (index->unique && source_index_is_required(index, table) &&
            !source_index_has_prefix(index))
            return index;
    }
    return NULL;
}

/* Lower is better. */
static size_t rank_key(const struct source_index *index, const struct source_index *clustered)
{
    enum {
        HAS_PREFIX = 1 << 8,
        NOT_CLUSTERED = 1 << 9
    };
    size_t rank = index->part_count | (source_index_has_prefix(index) ? HAS_PREFIX : 0);

    if (strcmp(index->name, "PRIMARY") == 0)
        return 0;
    for (size_t i = 0; i < index->part_count; i++) {
        if (!clustered || !source_index_has(clustered, index->parts[i].column))
            rank |= NOT_CLUSTERED;
    }
    return rank;
}

void definition_choose_key(struct table_definition *definition)
{
    const struct source_index *clustered = find_clustered(definition), *best = NULL;
    size_t best_rank = SIZE_MAX;

    definition->hidden_count = 0;
    for (size_t i = 0; i < definition->index_count; i++) {
        const struct source_index *index = &definition->indexes[i];
        size_t rank = rank_key(index, clustered);

        definition->hidden_count += index->unique && index->kind == INDEX_HASH;
        for (size_t j = 0; j < index->part_count; j++)
            definition->hidden_count += index->parts[j].column == PART_EXPRESSION;
        if (index->unique && source_index_is_required(index, definition) &&
            (!best || rank < best_rank ||
             (rank == best_rank && strcmp(index->name, best->name) < 0))) {
            best = index;
            best_rank = rank;
        }
    }
    source_index_free(&definition->key);
    if (best)
        source_index_copy(&definition->key, best);
}

bool definition_check_key(const struct table_definition *definition, struct error *err)
{
    struct buf name = {0};

    if (definition->key.part_count > 0)
        return true;
    sql_append_table(&name, definition->database, definition->name);
    error_format(err, ERROR_TABLE,
                 "it has no primary key and no unique key on NOT NULL columns, so changes cannot "
                 "be matched to rows; add one, such as with ALTER TABLE %s ADD COLUMN row_id "
                 "BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY",
                 buf_text(&name));
    buf_free(&name);
    return false;
}
