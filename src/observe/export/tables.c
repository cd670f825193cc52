/* Whether each table is in a state to be handed over, and what the lake says of it. */
#include <strings.h>

#include "base/alloc.h"
#include "base/log.h"
#include "engine/merge/union.h"
#include "engine/plan/plan.h"
#include "engine/transform/transformer.h"
#include "lake/inspect.h"
#include "observe/export/model.h"

#define FINISH "let `cdclake run --until-caught-up` finish"

static bool is_being_altered(const struct dossier *dossier)
{
    for (size_t i = 0; i < dossier->shadow_count; i++) {
        if (dossier->shadows[i].tool != TOOL_UNKNOWN)
            return true;
    }
    return false;
}

static bool check_standing(struct handover *job, const struct planned_table *planned,
                           const struct export_table *table)
{
    const struct progress *progress = &planned->progress;
    struct remarks *obstacles = &job->obstacles;
    const char *reload = progress->reload_reason;

    if (progress->blocked_reason)
        remarks_add(obstacles, table, NULL, "it is blocked: %s", progress->blocked_reason);
    else if (planned->is_new)
        remarks_add(obstacles, table, NULL, "it has not been loaded; " FINISH);
    else if (reload)
        remarks_add(obstacles, table, NULL, "it must be reloaded, since %.*s; " FINISH,
                    (int)strcspn(reload, ";"), reload);
    else if (progress->range_count > 0)
        remarks_add(obstacles, table, NULL, "it is still loading; " FINISH);
    else if (progress_is_ahead(progress) || progress->owes_search)
        remarks_add(obstacles, table, NULL,
                    "a repair has left its rows at no exact position; " FINISH);
    else if (progress->is_dropped || is_being_altered(&planned->dossier))
        remarks_add(obstacles, table, NULL,
                    "an online schema change is under way; let it end, and " FINISH);
    else
        return true;
    return false;
}

static void advise_on_buckets(struct handover *job, const struct export_table *table,
                              int32_t buckets)
{
    const struct table_advice *advice = advice_find(&job->advice, table->database, table->name);

    if (advice && advice->lake.is_known && buckets > 0 && advice->lake.buckets >= 2 * buckets &&
        table->partition_terms.count == 0)
        remarks_add(&job->differences, table, NULL,
                    "each of its %d buckets has one writer, and its size calls for more; first "
                    "run `cdclake compact --rescale %d`",
                    buckets, advice->lake.buckets);
}

static bool has_in_key(const struct schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->key_count; i++) {
        if (strcmp(schema->fields[schema->key[i]].name, name) == 0)
            return true;
    }
    return false;
}

static void add_to_key(struct schema *lake, const char *name)
{
    size_t field = definition_find_field(lake, name);

    if (field < lake->field_count && !has_in_key(lake, lake->fields[field].name))
        schema_add_key(lake, field);
}

/* A partitioned Paimon table's sink shows no key, since that is more than the engine's. */
static void name_paimon_key(struct export_table *table)
{
    const struct schema *made = export_made_schema(table);

    for (size_t i = 0; i < made->key_count; i++)
        add_to_key(&table->lake, made->fields[made->key[i]].name);
    if (table->destination.is_merged &&
        !(table->recipe && table->recipe->rule->primary_keys.count > 0))
        add_to_key(&table->lake, SOURCE_TABLE_FIELD);
    for (size_t i = 0; i < table->partition_terms.count; i++)
        add_to_key(&table->lake, table->partition_terms.items[i]);
}

static bool read_lake_table(struct handover *job, const struct plan *plan,
                            struct export_table *table, struct error *err)
{
    struct destination *destination = &table->destination;
    struct inspection inspection = {0};
    struct sink *sink = NULL;

    if (!routing_resolve(&job->pipeline->routing, table->database, table->name, destination, err))
        return false;
    for (const struct export_table *shard = job->tables; shard < table; shard++) {
        if (export_same_destination(shard, table)) {
            schema_copy(&table->lake, &shard->lake);
            strings_copy(&table->partition_terms, &shard->partition_terms);
            return true;
        }
    }

    bool ok = sink_open(plan->lake, destination->database, destination->table, &sink, err) &&
              (sink_facts(sink).existing_schema ||
               error_set(err, ERROR_FAILED, "its lake table has just been removed; " FINISH)) &&
              sink_inspect(sink, &inspection, err);

    if (ok) {
        schema_copy(&table->lake, sink_facts(sink).existing_schema);
        strings_copy(&table->partition_terms, &inspection.partition_terms);
        if (job->pipeline->sink.type == SINK_PAIMON && table->lake.key_count == 0)
            name_paimon_key(table);
        advise_on_buckets(job, table, inspection.bucket_count);
    }
    inspection_free(&inspection);
    sink_free(sink);
    return ok;
}

/* The engine counts the zero dates that became NULL, so most tables need no scan. */
static bool find_zero_dates(struct handover *job, struct export_table *table,
                            struct connection *connection, struct error *err)
{
    const struct schema *decoded = &table->shape->decoded;
    struct strings asked = {0};
    struct result found = {0};
    struct buf sql = {0};

    for (size_t i = 0; i < decoded->field_count; i++) {
        const struct field *field = &decoded->fields[i];

        if (!export_mistakes_zero_dates(job, table, i) ||
            (!table->has_had_zero_dates && field->type.id != TYPE_STRING))
            continue;
        buf_append_text(&sql, asked.count == 0 ? "SELECT MAX(CAST(" : ", MAX(CAST(");
        sql_append_name(&sql, field->name);
        buf_append_text(&sql, " AS CHAR) LIKE '%-00%')");
        strings_add(&asked, field->name);
    }
    if (asked.count == 0)
        return true;
    log_info("%s: looking for zero dates, which reads the whole table", table->label);
    buf_append_text(&sql, " FROM ");
    sql_append_table(&sql, table->database, table->name);

    bool ok = connection_query(connection, buf_text(&sql), &found, err);

    for (size_t i = 0; ok && i < asked.count; i++) {
        if (found.values[i] && strcmp(found.values[i], "1") == 0)
            strings_add(&table->zero_dated, asked.items[i]);
    }
    result_free(&found);
    strings_free(&asked);
    buf_free(&sql);
    return ok;
}

static void judge_table(struct handover *job, const struct plan *plan,
                        const struct export_table *table)
{
    const struct table_advice *advice = advice_find(&job->advice, table->database, table->name);

    if (advice && advice->failure)
        remarks_add(&job->obstacles, table, NULL, "%s", advice->failure);
    for (size_t i = 0; advice && !plan->server.logs_cascades && i < advice->cascades.count; i++)
        remarks_add(&job->obstacles, table, NULL,
                    "the binlog lacks the changes of its foreign key %s, so Flink would miss "
                    "them; make that RESTRICT, or " LEAVE_OUT,
                    advice->cascades.items[i]);
    if (table->lake.key_count == 0)
        remarks_add(&job->obstacles, table, NULL,
                    "its lake table has no identifier fields, as with a FLOAT or DOUBLE key, so "
                    "Flink could only append; change the key, or " LEAVE_OUT);
    else if (table->destination.is_merged && !has_in_key(&table->lake, SOURCE_TABLE_FIELD))
        remarks_add(&job->differences, table, NULL,
                    "Flink deletes by the key whichever shard holds it, so a row that enters one "
                    "shard before it leaves another is lost; move rows by deleting them first");
}

bool export_add_table(struct handover *job, const struct plan *plan,
                      const struct planned_table *planned, struct connection *connection,
                      struct error *err)
{
    struct export_table named = {.database = planned->database,
                                 .name = planned->name,
                                 .label = planned->label,
                                 .shape = planned->shape,
                                 .has_had_zero_dates = planned->progress.tally.zero_dates > 0};
    struct sink *inner;

    if (!check_standing(job, planned, &named))
        return true;

    struct export_table *table = ARRAY_PUSH(job->tables, job->table_count);

    *table = named;
    if ((transformer_is_in(planned->sink) &&
         !transformer_reveal(planned->sink, &table->recipe, &inner, err)) ||
        !read_lake_table(job, plan, table, err)) {
        error_prefix(err, "%s", table->label);
        return false;
    }
    judge_table(job, plan, table);
    /* A table that has since been dropped or altered fails here, and the binlog then says so. */
    if (!find_zero_dates(job, table, connection, err)) {
        if (err->kind == ERROR_TRANSIENT)
            return false;
        remarks_add(&job->obstacles, table, NULL, "%s", err->message);
    }
    export_select(job, table);
    return true;
}

bool export_same_destination(const struct export_table *a, const struct export_table *b)
{
    return strcmp(a->destination.table, b->destination.table) == 0 &&
           strcmp(a->destination.database, b->destination.database) == 0;
}

void export_compare_tables(struct handover *job)
{
    const struct export_table *end = job->tables + job->table_count;

    for (struct export_table *table = job->tables; table < end; table++) {
        for (const struct export_table *other = job->tables; other < end; other++) {
            /* A lake table is written in one way. */
            table->moves_rows |= other->moves_rows && export_same_destination(table, other);
            if (other != table && strcasecmp(table->label, other->label) == 0)
                remarks_add(&job->obstacles, table, NULL,
                            "Flink CDC matches names in any letter case, and would mix it with "
                            "%s; rename one",
                            other->label);
        }
    }
}

void export_table_free(struct export_table *table)
{
    recipe_free(table->recipe);
    strings_free(&table->zero_dated);
    destination_free(&table->destination);
    schema_free(&table->lake);
    strings_free(&table->partition_terms);
    strings_free(&table->pivots);
    strings_free(&table->declarations);
    strings_free(&table->values);
    free(table->filter);
}
