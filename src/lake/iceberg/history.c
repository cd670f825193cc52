#include "lake/iceberg/history.h"

#include <pthread.h>

#include "base/alloc.h"
#include "lake/iceberg/catalog_kind.h"

struct iceberg_histories {
    pthread_mutex_t lock; /* Guards the rest, but not what the items hold. */
    json_t *indexes;      /* From a table's UUID and location to its item. */
    struct iceberg_history **items;
    size_t count;
};

struct iceberg_histories *iceberg_histories_new(void)
{
    struct iceberg_histories *histories = xcalloc(1, sizeof *histories);

    pthread_mutex_init(&histories->lock, NULL);
    histories->indexes = json_object();
    return histories;
}

void iceberg_histories_free(struct iceberg_histories *histories)
{
    for (size_t i = 0; i < histories->count; i++) {
        expired_history_free(&histories->items[i]->unpurged);
        free(histories->items[i]);
    }
    free(histories->items);
    json_decref(histories->indexes);
    pthread_mutex_destroy(&histories->lock);
    free(histories);
}

struct iceberg_history *iceberg_history_of(const struct iceberg_table *table)
{
    struct iceberg_histories *histories = table->catalog->histories;
    char *key = xasprintf("%s %s", table->uuid, table->location);

    pthread_mutex_lock(&histories->lock);
    if (!json_object_get(histories->indexes, key)) {
        json_object_set_new_nocheck(histories->indexes, key,
                                    json_integer((json_int_t)histories->count));
        *ARRAY_PUSH(histories->items, histories->count) = xcalloc(1, sizeof **histories->items);
    }

    struct iceberg_history *history =
        histories->items[json_integer_value(json_object_get(histories->indexes, key))];

    pthread_mutex_unlock(&histories->lock);
    free(key);
    return history;
}
