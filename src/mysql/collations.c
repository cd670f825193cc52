#include "mysql/collations.h"

#include "base/alloc.h"

#define QUERY(name, table)                                                                         \
    "SELECT " name ", CHARACTER_SET_NAME, ID, MAXLEN, IS_DEFAULT <=> 'Yes' "                       \
    "FROM information_schema." table " JOIN information_schema.CHARACTER_SETS "                    \
    "USING (CHARACTER_SET_NAME) WHERE ID IS NOT NULL"

enum {
    AT_NAME,
    AT_CHARSET,
    AT_ID,
    AT_MAX_BYTES,
    AT_IS_DEFAULT
};

const char *collations_query(struct server_version version)
{
    /* MariaDB numbers the collations that several character sets share only in this table. */
    if (version.is_mariadb && version.number >= 101000)
        return QUERY("FULL_COLLATION_NAME", "COLLATION_CHARACTER_SET_APPLICABILITY");
    return QUERY("COLLATION_NAME", "COLLATIONS");
}

void collations_add(struct collations *collations, const struct result *rows)
{
    for (size_t row = 0; row < rows->row_count; row++) {
        const char *charset = result_value(rows, row, AT_CHARSET);

        *ARRAY_PUSH(collations->items, collations->count) = (struct collation){
            .name = xstrdup(result_value(rows, row, AT_NAME)),
            .charset = strcmp(charset, "binary") == 0 ? NULL : xstrdup(charset),
            .id = (unsigned)strtoul(result_value(rows, row, AT_ID), NULL, 10),
            .max_bytes = (unsigned)strtoul(result_value(rows, row, AT_MAX_BYTES), NULL, 10),
            .is_default = *result_value(rows, row, AT_IS_DEFAULT) == '1'};
    }
}

void collations_free(struct collations *collations)
{
    for (size_t i = 0; i < collations->count; i++) {
        free(collations->items[i].name);
        free(collations->items[i].charset);
    }
    free(collations->items);
    *collations = (struct collations){0};
}

/* What follows "utf8" or "utf8mb3" in a collation's name, or else NULL. */
static const char *after_utf8mb3(const char *name)
{
    if (strncmp(name, "utf8_", 5) == 0)
        return name + 5;
    return strncmp(name, "utf8mb3_", 8) == 0 ? name + 8 : NULL;
}

const struct collation *collations_find(const struct collations *collations, const char *name)
{
    const char *ending = name ? after_utf8mb3(name) : NULL;

    for (size_t i = 0; name && i < collations->count; i++) {
        const char *known = collations->items[i].name;
        const char *known_ending = ending ? after_utf8mb3(known) : NULL;

        if (known_ending ? strcmp(known_ending, ending) == 0 : strcmp(known, name) == 0)
            return &collations->items[i];
    }
    return NULL;
}

const struct collation *collations_find_id(const struct collations *collations, uint64_t id)
{
    for (size_t i = 0; i < collations->count; i++) {
        if (collations->items[i].id == id)
            return &collations->items[i];
    }
    return NULL;
}
