#include "format/avro_kit.h"

#include <pthread.h>

#include "base/alloc.h"

#define SPARE_KITS 16
/* A record keeps the memory of the largest values that it has held. */
#define MAX_SPARE_BYTES (16 * KIB)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct avro_kit *spares[SPARE_KITS];
static size_t next_to_replace;
static bool frees_at_exit;

static void free_kit(struct avro_kit *kit)
{
    if (!kit)
        return;
    datum_free(kit->record);
    datum_type_free(&kit->type);
    buf_free(&kit->text);
    free(kit);
}

/* libavro keeps pointers at odd addresses, where leak checkers do not look. */
static void free_spares(void)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < SPARE_KITS; i++) {
        free_kit(spares[i]);
        spares[i] = NULL;
    }
    pthread_mutex_unlock(&lock);
}

static struct avro_kit *take_spare(struct span schema)
{
    struct avro_kit *kit = NULL;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; !kit && i < SPARE_KITS; i++) {
        if (spares[i] && span_equal(buf_span(&spares[i]->text), schema)) {
            kit = spares[i];
            spares[i] = NULL;
        }
    }
    pthread_mutex_unlock(&lock);
    return kit;
}

/* Gives the one that had to make room, or NULL. */
static struct avro_kit *add_spare(struct avro_kit *kit)
{
    size_t at = 0;

    pthread_mutex_lock(&lock);
    frees_at_exit = frees_at_exit || atexit(free_spares) == 0;
    while (at < SPARE_KITS && spares[at])
        at++;
    if (at == SPARE_KITS)
        at = next_to_replace++ % SPARE_KITS;

    struct avro_kit *replaced = spares[at];

    spares[at] = kit;
    pthread_mutex_unlock(&lock);
    return replaced;
}

bool avro_kit_take(struct span schema, struct avro_kit **kit, struct error *err)
{
    if ((*kit = take_spare(schema)))
        return true;

    struct avro_kit *made = xcalloc(1, sizeof *made);

    if (!datum_type_parse(&made->type, schema, err)) {
        free(made);
        return false;
    }
    buf_append(&made->text, schema.data, schema.len);
    made->record = datum_new(&made->type);
    *kit = made;
    return true;
}

void avro_kit_return(struct avro_kit *kit, size_t bytes)
{
    if (kit && MAX(bytes, kit->text.len) <= MAX_SPARE_BYTES &&
        kit->type.footprint <= MAX_SPARE_BYTES)
        kit = add_spare(kit);
    free_kit(kit);
}
