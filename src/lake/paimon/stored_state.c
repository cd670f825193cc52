#include "lake/paimon/stored_state.h"

#include <inttypes.h>

#include "base/alloc.h"

#define PREFIX "definition-"

static void replace_text(char **text, const char *with)
{
    if (*text == with)
        return;
    free(*text);
    *text = xstrdup(with);
}

void paimon_state_set(struct paimon_stored_state *state, const struct paimon_snapshot *snapshot,
                      const char *definition)
{
    replace_text(&state->definition, definition);
    replace_text(&state->progress, snapshot->progress);
    replace_text(&state->definition_file, snapshot->definition_file);
    state->snapshot_id = snapshot->id;
    state->schema_id = snapshot->schema_id;
    state->is_lost = state->is_superseded = false;
}

/* A job that only compacts may commit an append of nothing. */
static bool is_streamed(const struct paimon_snapshot *snapshot)
{
    return snapshot->is_of_checkpoint && snapshot->kind == PAIMON_APPEND &&
           snapshot->delta_rows != 0;
}

bool paimon_state_follow(struct paimon_root root, const struct paimon_snapshot *snapshot,
                         struct paimon_stored_state *state, struct error *err)
{
    if (!snapshot->progress) {
        state->is_superseded |= is_streamed(snapshot);
        return true;
    }
    if (state->definition_file && strcmp(state->definition_file, snapshot->definition_file) == 0) {
        paimon_state_set(state, snapshot, state->definition);
        return true;
    }

    char *path = paimon_path(root, PAIMON_DEFINITIONS, snapshot->definition_file);
    struct buf definition = {0};
    bool ok = store_read(root.store, path, &definition, err);

    if (ok)
        paimon_state_set(state, snapshot, buf_text(&definition));
    buf_free(&definition);
    free(path);
    return ok;
}

/* Gives the lowest number that a file bears, or INT64_MAX. Adds the name with the highest to
 * `newest`, unless that is NULL. */
static bool list_files(struct paimon_root root, int64_t *first, struct strings *newest,
                       struct error *err)
{
    struct strings names = {0};
    bool ok = paimon_list_names(root, PAIMON_DEFINITIONS, PREFIX, &names, err);
    const char *last_name = NULL;
    int64_t last = 0;

    *first = INT64_MAX;
    for (size_t i = 0; i < names.count; i++) {
        int64_t id;

        if (!paimon_take_id(names.items[i] + strlen(PREFIX), &id))
            continue;
        *first = MIN(*first, MAX(id, 1));
        last_name = id >= last ? names.items[i] : last_name;
        last = MAX(last, id);
    }
    if (newest && last_name)
        strings_add(newest, last_name);
    strings_free(&names);
    return ok;
}

bool paimon_state_name_newest(struct paimon_root root, struct strings *names, struct error *err)
{
    int64_t first;

    return list_files(root, &first, names, err);
}

bool paimon_state_find(struct paimon_root root, int64_t latest, struct paimon_stored_state *state,
                       struct error *err)
{
    int64_t first; /* No snapshot before it can hold a state. */
    bool ok = list_files(root, &first, NULL, err);

    first = MIN(first, MAX(latest, 1));
    for (int64_t id = latest; ok && id >= first && !state->progress && !state->is_lost; id--) {
        struct paimon_snapshot snapshot;
        bool is_superseded = state->is_superseded;

        ok = paimon_snapshot_read(root, id, &snapshot, err) &&
             paimon_state_follow(root, &snapshot, state, err);
        state->is_superseded |= is_superseded;
        state->is_lost = snapshot.id == PAIMON_NO_SNAPSHOT;
        paimon_snapshot_free(&snapshot);
    }
    return ok;
}

bool paimon_state_write_definition(struct paimon_root root, int64_t snapshot_id,
                                   const char *definition, char **name, struct error *err)
{
    char *prefix = xasprintf(PREFIX "%" PRId64, snapshot_id);
    bool ok =
        paimon_write_new(root, PAIMON_DEFINITIONS, prefix, span_of_text(definition), name, err);

    free(prefix);
    return ok;
}

void paimon_state_free(struct paimon_stored_state *state)
{
    free(state->progress);
    free(state->definition);
    free(state->definition_file);
    *state = (struct paimon_stored_state){0};
}
