/* The advice as plain data: finding and freeing it. */
#include "observe/advice/advice.h"

#include "base/alloc.h"
#include "observe/table_names.h"

#define AT(member) offsetof(struct table_advice, member)

static const size_t table_texts[] = {
    AT(database),
    AT(name),
    AT(label),
    AT(failure),
    AT(status_table),
    AT(key_min),
    AT(key_max),
    AT(chunks.key),
    AT(chunks.unknown_because),
    AT(tuned.key),
    AT(tuned.unknown_because),
    AT(index_to_add),
    AT(lake.unknown_because),
    AT(lake.partition_by),
    AT(shard_difference),
    AT(shard_overlap),
};

static const size_t table_lists[] = {AT(key_columns), AT(column_names), AT(column_types),
                                     AT(flink_types), AT(cascades)};

static void *member_at(struct table_advice *table, size_t offset)
{
    return (char *)table + offset;
}

static void free_table(struct table_advice *table)
{
    for (size_t i = 0; i < COUNT_OF(table_texts); i++)
        free(*(char **)member_at(table, table_texts[i]));
    for (size_t i = 0; i < COUNT_OF(table_lists); i++)
        strings_free(member_at(table, table_lists[i]));
    for (size_t i = 0; i < table->candidate_count; i++)
        free(table->candidates[i].column);
    free(table->candidates);
    for (size_t i = 0; i < table->lossy_count; i++) {
        free(table->lossy_columns[i].column);
        free(table->lossy_columns[i].type);
    }
    free(table->lossy_columns);
}

void advice_free(struct advice *advice)
{
    for (size_t i = 0; i < advice->table_count; i++)
        free_table(&advice->tables[i]);
    free(advice->tables);
    for (size_t i = 0; i < advice->problem_count; i++) {
        free(advice->problems[i].evidence);
        free(advice->problems[i].fix);
    }
    free(advice->problems);
    for (size_t i = 0; i < advice->leftover_count; i++) {
        free(advice->leftovers[i].database);
        free(advice->leftovers[i].name);
        free(advice->leftovers[i].original);
    }
    free(advice->leftovers);
    free(advice->servers);
    free(advice->server_version);
    free(advice->time_zone);
    *advice = (struct advice){0};
}

const struct table_advice *advice_find(const struct advice *advice, const char *database,
                                       const char *name)
{
    for (size_t low = 0, high = advice->table_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct table_advice *table = &advice->tables[middle];
        int order = compare_table_names(database, name, table->database, table->name);

        if (order == 0)
            return table;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

const char *split_path_name(enum split_path path)
{
    static const char *const names[] = {[SPLIT_UNKNOWN] = "unknown",
                                        [SPLIT_REFUSED] = "refused",
                                        [SPLIT_SINGLE] = "single",
                                        [SPLIT_EVEN] = "even",
                                        [SPLIT_UNEVEN] = "uneven"};

    return names[path];
}

const char *chunk_class_name(size_t size_class)
{
    static const char *const names[CHUNK_CLASSES] = {"empty",  "<1/8x",  "1/8-1/4x", "1/4-1/2x",
                                                     "1/2-1x", "1-2x",   "2-4x",     "4-8x",
                                                     "8-16x",  "16-32x", "32-64x",   ">=64x"};

    return names[size_class];
}
