#include "engine/transform/remains.h"

#include "base/alloc.h"
#include "base/log.h"
#include "engine/transform/mapper.h"
#include "engine/transform/needs.h"
#include "lake/scan.h"
#include "row/cast.h"
#include "row/projection.h"
#include "row/view.h"

struct remains {
    struct sink *sink;
    const struct recipe *recipe;
    size_t memory_bytes;
    struct strings old_key;
    struct schema old; /* The fields that the new schema has, too. */
    struct fill *fills;
    size_t fill_count;
    struct scan *scan;

    struct schema marks; /* The fields that say only what befell a row. */
    struct mapper *marker;
    struct sink_load *load;
};

static size_t find_old(const struct schema *table, const struct field *field)
{
    size_t found = schema_find_id(table, field->id);

    return found < table->field_count && cast_exists(table->fields[found].type, field->type)
               ? found
               : table->field_count;
}

bool remains_new(struct sink *sink, const struct recipe *recipe, size_t memory_bytes,
                 struct remains **remains, struct error *err)
{
    const struct schema *table = sink_facts(sink).existing_schema;
    const struct schema *lake = recipe_schema(recipe, STAGE_LAKE);
    struct remains *made = xmalloc(sizeof *made);

    *made = (struct remains){.sink = sink,
                             .recipe = recipe,
                             .memory_bytes = memory_bytes,
                             .fills = xcalloc(lake->field_count, sizeof *made->fills),
                             .fill_count = lake->field_count};
    for (size_t i = 0; i < table->key_count; i++)
        strings_add(&made->old_key, table->fields[table->key[i]].name);
    for (size_t i = 0; i < lake->field_count; i++) {
        size_t old = find_old(table, &lake->fields[i]);

        if (old == table->field_count)
            continue;
        made->fills[i] = (struct fill){.kind = FILL_FIELD, .field = made->old.field_count};
        schema_add_field(&made->old, table->fields[old]);
    }

    bool ok =
        made->old.field_count == 0 || sink_scan(sink, &made->old, memory_bytes, &made->scan, err);

    *remains = ok ? made : NULL;
    if (!ok)
        remains_free(made);
    return ok;
}

void remains_free(struct remains *remains)
{
    if (!remains)
        return;
    sink_load_free(remains->load);
    mapper_free(remains->marker);
    schema_free(&remains->marks);
    scan_free(remains->scan);
    fills_free(remains->fills, remains->fill_count);
    schema_free(&remains->old);
    strings_free(&remains->old_key);
    free(remains);
}

/* Whether each old row has a new key, and no two have the same. */
static bool keeps_rows_apart(const struct remains *remains)
{
    const struct schema *lake = recipe_schema(remains->recipe, STAGE_LAKE);
    const struct schema *finders = sink_facts(remains->sink).removed_schema;
    size_t old_parts = 0;

    for (size_t i = 0; i < finders->field_count; i++) {
        const struct fill *fill = &remains->fills[schema_find_id(lake, finders->fields[i].id)];

        if (fill->kind != FILL_FIELD)
            return false;
        old_parts += strings_have(&remains->old_key, remains->old.fields[fill->field].name);
    }
    return old_parts == remains->old_key.count;
}

static void list_marks(struct remains *remains)
{
    const struct schema *lake = recipe_schema(remains->recipe, STAGE_LAKE);

    for (size_t i = 0; i < lake->field_count; i++) {
        struct schema sources = {0};
        struct needs needs;

        needs_init(&needs, remains->recipe);
        needs_add(&needs, STAGE_LAKE, i);
        needs_list_sources(&needs, &sources);
        if (needs.reads_event && !needs.reads_time && sources.field_count == 0)
            schema_add_field(&remains->marks, lake->fields[i]);
        schema_free(&sources);
        needs_free(&needs);
    }
}

static bool close_load(struct remains *remains, struct error *err)
{
    bool ok = !remains->load ||
              (sink_load_finish(remains->load, err) && sink_load_add(remains->load, err));

    sink_load_free(remains->load);
    remains->load = NULL;
    return ok;
}

static bool write_rows(struct remains *remains, const struct batch *rows, struct error *err)
{
    struct stamp *stamps = xmalloc(rows->count * sizeof *stamps);
    struct batch no_columns = {.schema = &(struct schema){0}, .count = rows->count};
    struct mapped marks;
    struct batch marked;

    for (size_t i = 0; i < rows->count; i++)
        stamps[i] = (struct stamp){.type = STAMP_DELETE};
    if (!remains->load)
        remains->load = sink_load_begin(remains->sink);
    view_init(&marked, rows->schema);
    view_show(&marked, rows);

    bool ok = mapper_run(remains->marker, &no_columns, stamps, &marks, err);

    if (ok)
        view_show(&marked, marks.rows);
    ok = ok && sink_load_write(remains->load, &marked, err) &&
         (!sink_load_is_full(remains->load) || close_load(remains, err));
    view_release(&marked);
    free(stamps);
    return ok;
}

/* A load makes a row group of each write, so it needs more than one batch of a scan. */
static bool load_rows(struct remains *remains, struct error *err)
{
    struct batch part, old, rows;
    bool ok;

    batch_init(&part, &remains->old);
    batch_init(&old, &remains->old);
    batch_init(&rows, recipe_schema(remains->recipe, STAGE_LAKE));
    do {
        ok = scan_next(remains->scan, &part, err);
        if (ok)
            batch_append(&old, &part);
        if (ok && old.count > 0 &&
            (part.count == 0 || batch_bytes(&old) >= remains->memory_bytes / 2))
            ok = projection_move(remains->fills, &old, &rows, err) &&
                 write_rows(remains, &rows, err);
    } while (ok && part.count > 0);
    batch_free(&part);
    batch_free(&old);
    batch_free(&rows);
    return ok && close_load(remains, err);
}

bool remains_add(struct remains *remains, struct error *err)
{
    if (!keeps_rows_apart(remains)) {
        log_warning("%s has another key now, so its deleted rows stay only in the tagged snapshot",
                    sink_facts(remains->sink).location);
        return true;
    }
    list_marks(remains);
    if (mapper_new(remains->recipe, &remains->marks, false, &remains->marker, err) &&
        load_rows(remains, err))
        return true;
    error_prefix(err, "its deleted rows could not be carried over");
    return false;
}
