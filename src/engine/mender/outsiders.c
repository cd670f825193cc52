#include "engine/mender/outsiders.h"

#include "base/alloc.h"
#include "base/log.h"
#include "mysql/watermark.h"

struct outsider *outsiders_find(struct outsiders *outsiders, const char *database, const char *name)
{
    for (size_t i = 0; i < outsiders->count; i++) {
        struct outsider *outsider = &outsiders->items[i];

        if (strcmp(outsider->name, name) == 0 && strcmp(outsider->database, database) == 0)
            return outsider;
    }
    *ARRAY_PUSH(outsiders->items, outsiders->count) =
        (struct outsider){.database = xstrdup(database), .name = xstrdup(name)};
    return &outsiders->items[outsiders->count - 1];
}

bool outsider_has(const struct outsider *outsider, const struct step *step)
{
    return outsider->is_read && place_compare(step->end, &outsider->read_at) <= 0;
}

bool outsiders_are_read(const struct outsiders *outsiders)
{
    for (size_t i = 0; i < outsiders->count; i++) {
        if (!outsiders->items[i].is_read)
            return false;
    }
    return true;
}

static bool read_outsider(struct outsider *outsider, struct session *session,
                          struct connection *connection, struct error *err)
{
    struct table_definition *definition = &outsider->definition;

    definition_free(definition);

    bool ok = definition_read(connection, outsider->database, outsider->name, definition, err) &&
              charsets_learn(session->plan->charsets, connection, definition, err);

    if (!ok)
        definition_free(definition);
    if (!ok && err->kind != ERROR_TABLE && err->kind != ERROR_CONFIG)
        return false;
    if (!ok)
        log_warning("changes of %s.%s cascade into synced tables, but its definition cannot be "
                    "read, so each has all their rows compared with the source: %s",
                    outsider->database, outsider->name, err->message);
    outsider->is_read = session_read_end(session, connection, &outsider->read_at, err);
    return outsider->is_read;
}

bool outsiders_read(struct outsiders *outsiders, struct session *session, struct interrupter *link,
                    const struct position *position, struct error *err)
{
    bool ok = session_connect(session, link, 0, err) &&
              watermark_wait(link->connection, &session->plan->server, position, err);

    for (size_t i = 0; ok && i < outsiders->count; i++) {
        if (!outsiders->items[i].is_read)
            ok = read_outsider(&outsiders->items[i], session, link->connection, err);
    }
    interrupter_replace(link, NULL);
    return ok;
}

void outsiders_free(struct outsiders *outsiders)
{
    for (size_t i = 0; i < outsiders->count; i++) {
        free(outsiders->items[i].database);
        free(outsiders->items[i].name);
        definition_free(&outsiders->items[i].definition);
    }
    free(outsiders->items);
}
