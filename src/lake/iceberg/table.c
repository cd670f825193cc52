#include "lake/iceberg/table.h"

#include "base/alloc.h"
#include "base/utf8.h"
#include "lake/iceberg/catalog_kind.h"
#include "lake/iceberg/metadata.h"
#include "lake/iceberg/outline.h"
#include "lake/iceberg/snapshot_index.h"
#include "lake/iceberg/summary.h"

#define LOAD_ATTEMPTS 20

static bool is_name(const char *text)
{
    return *text != '\0' && utf8_is_valid(span_of_text(text));
}

bool table_adopt_location(struct iceberg_table *table, const json_t *document, struct error *err)
{
    const char *location;

    if (table->catalog->kind->location_follows_name)
        return true;
    if (!json_member_text(document, "location", &location, err))
        return false;

    size_t len = strlen(location);

    while (len > 0 && location[len - 1] == '/')
        len--;
    free(table->location);
    table->location = xstrndup(location, len);
    return len > 0 || json_member_error("location", err);
}

static bool find_totals(struct iceberg_table *table, struct error *err)
{
    struct iceberg_files files = {0};

    if (!table->current || summary_totals(&table->current->summary, &table->totals))
        return true;

    bool ok = iceberg_table_files(table, NULL, 0, &files, err);

    table->totals = (struct iceberg_totals){0};
    for (size_t i = 0; i < files.count; i++)
        iceberg_totals_add(&table->totals, &files.items[i]);
    iceberg_files_free(&files);
    return ok;
}

static bool read_metadata(struct iceberg_table *table, bool as_outline, json_t **document,
                          struct error *err)
{
    if (!metadata_read(table->catalog->store, table->metadata_location, document, err))
        return false;
    if (as_outline)
        outline_simplify(*document);

    bool ok = table_fill(table, *document, err) && table_adopt_location(table, *document, err);

    if (!ok)
        error_prefix(err, "cannot use %s", table->metadata_location);
    /* An outline may have files that we cannot use. */
    return ok && (find_totals(table, err) || as_outline);
}

bool iceberg_table_is_overtaken(const struct iceberg_table *table)
{
    struct error ignored;
    char *current = NULL;
    bool is_overtaken = table->metadata_location &&
                        table->catalog->kind->find(table, &current, &ignored) &&
                        (!current || strcmp(current, table->metadata_location) != 0);

    free(current);
    return is_overtaken;
}

static bool load(const struct iceberg_table *like, bool as_outline, struct iceberg_table **table,
                 json_t **document, struct error *err)
{
    struct iceberg_catalog *catalog = like->catalog;
    const char *database = like->database;
    const char *name = like->name;
    bool is_worth_trying = true;

    if (!is_name(database) || !is_name(name))
        return error_set(err, ERROR_TABLE, "the name '%s.%s' is empty or not valid UTF-8", database,
                         name);
    /* A busy writer may remove a version between our finding and our reading it. */
    for (int attempt = 0; is_worth_trying && attempt < LOAD_ATTEMPTS; attempt++) {
        struct iceberg_table *loaded = xcalloc(1, sizeof *loaded);

        loaded->catalog = catalog;
        loaded->database = xstrdup(database);
        loaded->name = xstrdup(name);
        loaded->location = catalog_default_location(catalog, database, name);
        *document = NULL;
        if (catalog->kind->find(loaded, &loaded->metadata_location, err) &&
            (!loaded->metadata_location || read_metadata(loaded, as_outline, document, err))) {
            *table = loaded;
            return true;
        }
        is_worth_trying = iceberg_table_is_overtaken(loaded);
        iceberg_table_free(loaded);
        json_decref(*document);
    }
    *document = NULL;
    return false;
}

bool table_load_document(const struct iceberg_table *like, struct iceberg_table **table,
                         json_t **document, struct error *err)
{
    return load(like, false, table, document, err);
}

bool table_load_outline(const struct iceberg_table *like, struct iceberg_table **table,
                        json_t **document, struct error *err)
{
    return load(like, true, table, document, err);
}

bool iceberg_table_load(struct iceberg_catalog *catalog, const char *database, const char *name,
                        struct iceberg_table **table, struct error *err)
{
    struct iceberg_table like = iceberg_table_named(catalog, database, name);
    json_t *document;

    if (!load(&like, false, table, &document, err))
        return false;
    json_decref(document);
    return true;
}

void iceberg_table_free(struct iceberg_table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->spec_count; i++)
        iceberg_spec_free(&table->specs[i]);
    if (table->current)
        snapshot_free(table->current);
    schema_free(&table->schema);
    properties_free(&table->properties);
    free(table->current);
    free(table->specs);
    free(table->uuid);
    free(table->metadata_location);
    free(table->location);
    free(table->name);
    free(table->database);
    free(table);
}

const struct iceberg_spec *iceberg_table_spec(const struct iceberg_table *table, int32_t id)
{
    for (size_t i = 0; i < table->spec_count; i++) {
        if (table->specs[i].id == id)
            return &table->specs[i];
    }
    return NULL;
}

static bool walk_from(int64_t id, const json_t *document,
                      bool (*visit)(const struct iceberg_snapshot *, void *), void *context,
                      struct error *err)
{
    struct snapshot_index index = snapshot_index_of(document);
    struct indexed_snapshot *found;
    bool ok = true;

    while (id != ICEBERG_NO_SNAPSHOT && (found = snapshot_index_find(&index, id))) {
        struct iceberg_snapshot snapshot = {0};

        ok = found->json ? snapshot_from_json(found->json, &snapshot, err)
                         : json_member_error("parent-snapshot-id", err);
        found->json = NULL; /* So that a circle of parents is noticed. */
        id = ok && visit(&snapshot, context) ? snapshot.parent_id : ICEBERG_NO_SNAPSHOT;
        snapshot_free(&snapshot);
    }
    free(index.items);
    return ok;
}

bool iceberg_table_walk(const struct iceberg_table *table,
                        bool (*visit)(const struct iceberg_snapshot *snapshot, void *context),
                        void *context, struct error *err)
{
    json_t *document;

    /* Most walks end at the current snapshot, which needs no file. */
    if (!table->current || !visit(table->current, context) ||
        table->current->parent_id == ICEBERG_NO_SNAPSHOT)
        return true;
    if (!metadata_read(table->catalog->store, table->metadata_location, &document, err))
        return false;

    bool ok = walk_from(table->current->parent_id, document, visit, context, err);

    if (!ok)
        error_prefix(err, "cannot use %s", table->metadata_location);
    json_decref(document);
    return ok;
}
