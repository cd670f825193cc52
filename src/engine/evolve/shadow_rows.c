/* Sums the rows of shadows into their digests. */
#include "base/alloc.h"
#include "engine/evolve/shadows.h"
#include "row/digest.h"

struct shadow_reader {
    struct schema schema;
    size_t *fields; /* All of them. */
    struct decoder *decoder;
    struct changes *changes;
};

void shadows_drop_readers(struct table *table)
{
    for (size_t i = 0; i < MAX_SHADOWS; i++) {
        struct shadow_reader *reader = table->shadow_readers[i];

        if (!reader)
            continue;
        changes_free(reader->changes);
        decoder_free(reader->decoder);
        schema_free(&reader->schema);
        free(reader->fields);
        free(reader);
        table->shadow_readers[i] = NULL;
    }
}

static bool open_reader(const struct session *session, const struct shadow *shadow,
                        struct shadow_reader *reader, struct error *err)
{
    if (!definition_map(&shadow->definition, &session->pipeline->source, NULL, &reader->schema,
                        err))
        return false;
    reader->fields = xcalloc(reader->schema.field_count, sizeof *reader->fields);
    for (size_t i = 0; i < reader->schema.field_count; i++)
        reader->fields[i] = i;
    reader->decoder = decoder_new(&shadow->definition, &reader->schema, session->plan->charsets);
    reader->changes = changes_new(&reader->schema, &reader->schema);
    return true;
}

void shadows_take_table_map(struct session *session, struct table *table, size_t index,
                            const struct table_map *map)
{
    struct shadow *shadow = &table->planned->dossier.shadows[index];
    struct shadow_reader **reader = &table->shadow_readers[index];
    bool is_open = *reader != NULL;
    struct error err;

    if (!is_open)
        *reader = xcalloc(1, sizeof **reader);
    if (!map || !(is_open || open_reader(session, shadow, *reader, &err)) ||
        !decoder_use_table_map((*reader)->decoder, map, &err))
        shadows_unfollow(session, table, shadow);
}

void shadows_take_rows(struct session *session, struct table *table, size_t index,
                       const struct rows_event *rows)
{
    struct shadow *shadow = &table->planned->dossier.shadows[index];
    struct shadow_reader *reader = table->shadow_readers[index];
    uint64_t count = 0;
    struct error err;

    if (!rows || !reader ||
        !decoder_add_event(reader->decoder, rows, reader->changes, &count, &err)) {
        shadows_unfollow(session, table, shadow);
        return;
    }

    struct batch *added = &reader->changes->added, *removed = &reader->changes->removed;

    shadow->rows += (int64_t)added->count - (int64_t)removed->count;
    shadow->digest += digest_sum(added, reader->fields, reader->schema.field_count) -
                      digest_sum(removed, reader->fields, reader->schema.field_count);
    changes_clear(reader->changes);
    table->needs_saving = true;
}
