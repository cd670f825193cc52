#include "base/damage.h"

#include <string.h>
#include <xxhash.h>

/* Never 0. */
static uint64_t hash_names(const char *database, const char *table)
{
    return XXH3_64bits_withSeed(table, strlen(table), XXH3_64bits(database, strlen(database))) | 1;
}

void damage_locate(struct error *err, const char *database, const char *table)
{
    if (err->is_damage && err->damaged_table == 0)
        err->damaged_table = hash_names(database, table);
}

bool damage_lies_in(const struct error *err, const char *database, const char *table)
{
    return err->damaged_table == hash_names(database, table);
}
