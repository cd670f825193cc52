/* engine/mender/outsiders.h - the definitions of parent tables that are not synced. */
#ifndef CDCLAKE_ENGINE_MENDER_OUTSIDERS_H
#define CDCLAKE_ENGINE_MENDER_OUTSIDERS_H

#include "engine/session.h"
#include "mysql/interrupter.h"

struct outsider {
    char *database;
    char *name;
    bool is_read;
    struct table_definition definition; /* It has no columns if it could not be. */
    struct place read_at;               /* DDL up to here may be in it. */
};

/* Starts as {0}. */
struct outsiders {
    struct outsider *items;
    size_t count;
};

/* Adds it, unread, if it is new. The pointer lasts until the next call. */
struct outsider *outsiders_find(struct outsiders *outsiders, const char *database,
                                const char *name);
/* Whether its definition may have this DDL in it. */
bool outsider_has(const struct outsider *outsider, const struct step *step);
bool outsiders_are_read(const struct outsiders *outsiders);
/* Asks the source for those that are unread, once it shows all up to `position`. Needs no lock. */
MUST_CHECK bool outsiders_read(struct outsiders *outsiders, struct session *session,
                               struct interrupter *link, const struct position *position,
                               struct error *err);
void outsiders_free(struct outsiders *outsiders);

#endif
