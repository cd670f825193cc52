/* Which columns are safe as a chunk key. A row whose key changes during the load can move between
 * two chunks, and Flink CDC may then keep its older version. */
#include "base/alloc.h"
#include "observe/advice/chunking.h"

enum standing {
    FIRST_OF_KEY,
    PART_OF_KEY,
    NUMBERED,
    VOUCHED_FOR,
    UNIQUE,
    TIME_OF_BIRTH,
    MAY_CHANGE,
    CHANGES,
    NULLABLE,
    UNORDERED,
    UNINDEXED,
    STANDINGS
};

#define IF_NEVER_UPDATED "safe only if it is never updated"

static const struct {
    const char *rejection;
    const char *caution;
} verdicts[STANDINGS] = {
    [VOUCHED_FOR] = {.caution = IF_NEVER_UPDATED},
    [UNIQUE] = {.caution = IF_NEVER_UPDATED},
    [TIME_OF_BIRTH] = {.caution = IF_NEVER_UPDATED},
    [MAY_CHANGE] = {.rejection = "may change, which can leave a stale row"},
    [CHANGES] = {.rejection = "changes by itself, which can leave a stale row"},
    [NULLABLE] = {.rejection = "nullable, and rows with NULL fall into no chunk"},
    [UNORDERED] = {.rejection = "of a type that Flink CDC does not split reliably"},
    [UNINDEXED] = {.rejection = "unindexed, so every chunk would scan the table"},
};

static bool is_set_by_parent(const struct table_definition *definition, const char *column)
{
    for (size_t i = 0; i < definition->foreign_key_count; i++) {
        const struct foreign_key *key = &definition->foreign_keys[i];

        if (key->on_update != ACTION_RESTRICT && strings_have(&key->columns, column))
            return true;
    }
    return false;
}

static bool leads_an_index(const struct table_definition *definition, size_t column)
{
    for (size_t i = 0; i < definition->index_count; i++) {
        const struct source_index *index = &definition->indexes[i];

        if (index->kind == INDEX_SORTED && index->parts[0].column == column &&
            !index->parts[0].is_prefix)
            return true;
    }
    return false;
}

static enum standing standing_of(const struct table_definition *definition, size_t index,
                                 const struct strings *stamped, const char *vouched)
{
    const struct source_column *column = &definition->columns[index];

    if (!leads_an_index(definition, index))
        return UNINDEXED;
    if (key_kind_of(column) == KEY_OTHER || key_kind_of(column) == KEY_BYTES)
        return UNORDERED;
    if (column->nullable)
        return NULLABLE;
    if (definition_is_key(definition, index))
        return definition->key.parts[0].column == index ? FIRST_OF_KEY : PART_OF_KEY;
    if (column->generation != GENERATED_NEVER || is_set_by_parent(definition, column->name) ||
        strings_have(stamped, column->name))
        return CHANGES;
    if (column->auto_increment)
        return NUMBERED;
    if (vouched && definition_same_name(vouched, column->name))
        return VOUCHED_FOR;
    if (survey_is_unique(definition, index))
        return UNIQUE;
    return key_kind_of(column) == KEY_MOMENT &&
                   (strcasestr(column->name, "creat") || strcasestr(column->name, "insert"))
               ? TIME_OF_BIRTH
               : MAY_CHANGE;
}

/* The columns with ON UPDATE CURRENT_TIMESTAMP, if any could be a candidate. */
static bool find_stamped(const struct study *study, struct strings *stamped, struct error *err)
{
    const struct table_definition *definition = &study->definition;
    struct probe *probe = study->probe;
    bool matters = false;

    for (size_t i = 0; i < definition->column_count; i++)
        matters |= key_kind_of(&definition->columns[i]) == KEY_MOMENT &&
                   !definition_is_key(definition, i) && leads_an_index(definition, i);
    if (!matters)
        return true;
    buf_append_text(&probe->sql, "SELECT COLUMN_NAME FROM information_schema.COLUMNS WHERE "
                                 "LOWER(EXTRA) LIKE '%on update%' AND TABLE_SCHEMA = ");
    sql_append_text(&probe->sql, definition->database);
    buf_append_text(&probe->sql, " AND TABLE_NAME = ");
    sql_append_text(&probe->sql, definition->name);
    if (!probe_send(probe, err))
        return false;
    for (size_t row = 0; row < probe->result.row_count; row++)
        strings_add(stamped, probe->result.values[row]);
    return true;
}

bool candidates_list(const struct study *study, const char *vouched, struct error *err)
{
    const struct table_definition *definition = &study->definition;
    struct table_advice *advice = study->advice;
    enum standing *standings = xcalloc(definition->column_count, sizeof *standings);
    struct strings stamped = {0};
    bool ok = find_stamped(study, &stamped, err);

    for (size_t i = 0; i < definition->column_count; i++)
        standings[i] = standing_of(definition, i, &stamped, vouched);
    for (enum standing standing = 0; standing < STANDINGS; standing++) {
        for (size_t i = 0; i < definition->column_count; i++) {
            if (standings[i] == standing)
                *ARRAY_PUSH(advice->candidates, advice->candidate_count) =
                    (struct key_candidate){.column = xstrdup(definition->columns[i].name),
                                           .rejection = verdicts[standing].rejection,
                                           .caution = verdicts[standing].caution};
        }
    }
    strings_free(&stamped);
    free(standings);
    return ok;
}

/* How many values a key's column is likely to have, as a rank; 0 if it would not do. */
static unsigned variety_of(const struct source_column *column)
{
    if (key_kind_of(column) == KEY_NUMBER)
        return column->auto_increment                                 ? 4
               : column->parsed.size == 1 || column->parsed.size == 2 ? 0
                                                                      : 3;
    if (key_kind_of(column) == KEY_MOMENT)
        return column->parsed.kind == COLUMN_DATE ? 0 : 2;
    return key_kind_of(column) == KEY_TEXT;
}

char *candidates_suggest_index(const struct table_definition *definition)
{
    const struct source_column *best = NULL;
    struct buf sql = {0};

    for (size_t i = 0; i < definition->key.part_count; i++) {
        size_t index = definition->key.parts[i].column;
        const struct source_column *column = &definition->columns[index];

        if (!leads_an_index(definition, index) && !definition->key.parts[i].is_prefix &&
            variety_of(column) >= (best ? variety_of(best) : 1))
            best = column;
    }
    buf_append_text(&sql, "ALTER TABLE ");
    sql_append_table(&sql, definition->database, definition->name);
    if (best) {
        buf_append_text(&sql, " ADD INDEX (");
        sql_append_name(&sql, best->name);
        buf_append_byte(&sql, ')');
    } else {
        buf_printf(&sql, " ADD COLUMN cdc_row_id BIGINT NOT NULL AUTO_INCREMENT %s",
                   definition->key.part_count > 0 ? "UNIQUE" : "PRIMARY KEY");
    }
    return buf_take_text(&sql);
}
