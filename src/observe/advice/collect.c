/* Studies the tables one by one, the largest first, and shares the time among them. */
#include "base/alloc.h"
#include "base/clock.h"
#include "mysql/definition_batch.h"
#include "observe/advice/inventory.h"
#include "observe/advice/lake_forecast.h"
#include "observe/advice/readiness.h"

#define DEFAULT_BUDGET_MS 6000
/* Counting so few rows costs less than estimating them. */
#define TINY_ROWS 2000
/* Most tables need less than an equal share of the time, so each may take a few. */
#define SHARES_FOR_ONE_TABLE 3
#define TABLES_A_BATCH 100

struct collector {
    struct probe probe;
    struct wishes wishes;
    struct charsets *charsets;
    struct definition_batch batch;
    const struct advice_options *options;
    struct advice *advice;
};

static bool count_rows(struct study *study, bool exact, struct error *err)
{
    struct probe *probe = study->probe;

    if (!exact && study->rows > TINY_ROWS)
        return true;
    buf_append_text(&probe->sql, exact ? "SELECT COUNT(*)" : "SELECT COUNT(*) FROM (SELECT 1");
    study_append_from(study, NULL);
    if (!exact)
        buf_printf(&probe->sql, " LIMIT %d) AS few", 2 * TINY_ROWS);
    if (!probe_send(probe, err))
        return false;
    study->rows = probe_number(probe, 0, 0);
    study->counts = exact || study->rows < 2 * TINY_ROWS;
    study->advice->rows = (uint64_t)study->rows;
    study->advice->rows_are_exact = study->counts;
    return true;
}

static void describe_key(const struct study *study)
{
    const struct table_definition *definition = &study->definition;

    for (size_t i = 0; i < definition->key.part_count; i++)
        strings_add(&study->advice->key_columns,
                    definition->columns[definition->key.parts[i].column].name);
    study->advice->has_primary_key =
        definition->key.part_count > 0 && strcmp(definition->key.name, "PRIMARY") == 0;
}

/* A table that cannot be sized keeps the rest of its advice. */
static bool study_rows(struct collector *collector, struct key_studies *keys, struct error *err)
{
    const struct wishes *wishes = &collector->wishes;
    struct sample sample = {0};
    bool ok = sample_take(keys, &wishes->pipeline->source, collector->charsets, &sample, err) &&
              lake_forecast_make(keys, wishes, &sample, err);

    if (!ok)
        keys->study->advice->lake.unknown_because = xstrdup(err->message);
    if (collector->options->depth >= ADVICE_READINESS)
        readiness_of_table(keys->study, wishes, &sample);
    sample_free(&sample);
    return ok || !probe_is_lost(&collector->probe);
}

static bool study_table(struct collector *collector, struct table_advice *table, struct error *err)
{
    struct study study = {.probe = &collector->probe, .advice = table, .rows = (double)table->rows};
    struct key_studies keys = {.study = &study};

    if (!wishes_turn_to(&collector->wishes, table, err) ||
        !definition_read_in(collector->probe.connection, &collector->batch, table->name,
                            &study.definition, err))
        return false;
    describe_key(&study);
    table->poll_interval_ms = collector->wishes.poll_interval_ms;

    bool ok = count_rows(&study, collector->options->exact, err);

    study.row_bytes = (double)table->data_bytes / MAX(study.rows, TINY_ROWS);
    ok = ok &&
         chunking_advise(&keys, &collector->wishes, collector->advice->recommended.chunk_size, err);
    ok = ok && (collector->options->depth < ADVICE_LAKE || study_rows(collector, &keys, err));
    key_studies_free(&keys);
    definition_free(&study.definition);
    return ok;
}

/* Tiny tables stay in the order of their names, which keeps a database's together. */
static int compare_sizes(const void *a, const void *b)
{
    const struct table_advice *left = *(struct table_advice *const *)a;
    const struct table_advice *right = *(struct table_advice *const *)b;

    if (left->rows != right->rows && MAX(left->rows, right->rows) > TINY_ROWS)
        return left->rows < right->rows ? 1 : -1;
    return (left > right) - (left < right);
}

/* Has the batch hold the first of the tables, and those of its database that follow it. */
static void prepare_batch(struct definition_batch *batch, struct table_advice *const *tables,
                          size_t count)
{
    if (definition_batch_has(batch, tables[0]->database, tables[0]->name))
        return;
    definition_batch_free(batch);
    batch->database = tables[0]->database;
    for (size_t i = 0; i < MIN(count, TABLES_A_BATCH); i++) {
        if (strcmp(tables[i]->database, batch->database) != 0)
            break;
        strings_add(&batch->names, tables[i]->name);
    }
}

static bool study_tables(struct collector *collector, int64_t deadline_ms, struct error *err)
{
    struct advice *advice = collector->advice;
    struct table_advice **order =
        (struct table_advice **)xcalloc(advice->table_count + 1, sizeof *order);
    int64_t large_left = 0;
    bool ok = true;

    for (size_t i = 0; i < advice->table_count; i++) {
        order[i] = &advice->tables[i];
        large_left += order[i]->rows > TINY_ROWS;
    }
    qsort((void *)order, advice->table_count, sizeof *order, compare_sizes);
    for (size_t i = 0; ok && i < advice->table_count; i++, large_left--) {
        int64_t now_ms = clock_steady_ms();

        collector->probe.deadline_ms = now_ms + (deadline_ms - now_ms) * SHARES_FOR_ONE_TABLE /
                                                    MAX(large_left, SHARES_FOR_ONE_TABLE);
        collector->probe.sql.len = 0;
        prepare_batch(&collector->batch, order + i, advice->table_count - i);
        if (!study_table(collector, order[i], err) && (ok = !probe_is_lost(&collector->probe)))
            order[i]->failure = xstrdup(err->message);
    }
    definition_batch_free(&collector->batch);
    free((void *)order);
    return ok;
}

/* A pipeline has one pair of bounds. The tightest only moves other tables to the uneven path. */
static void settle_job(struct advice *advice)
{
    struct split_settings *job = &advice->recommended;

    for (size_t i = 0; i < advice->table_count; i++) {
        const struct chunk_forecast *tuned = &advice->tables[i].tuned;

        advice->rows += advice->tables[i].rows;
        if (tuned->key) {
            job->upper_bound = MIN(job->upper_bound, tuned->settings.upper_bound);
            job->lower_bound = MAX(job->lower_bound, tuned->settings.lower_bound);
        }
    }
}

static bool collect(struct collector *collector, int64_t deadline_ms, struct error *err)
{
    const struct pipeline *pipeline = collector->wishes.pipeline;
    struct advice *advice = collector->advice;
    struct probe *probe = &collector->probe;

    if (!probe_begin(probe, collector->options->exact, err) ||
        !probe_ask(probe, "SELECT VERSION()", err))
        return false;
    advice->server_version = xstrdup(probe->result.values[0]);
    if (!inventory_take(probe, pipeline, advice, err))
        return false;
    advice->recommended = collector->wishes.configured;
    advice->recommended.chunk_size = chunking_choose_size(advice);
    advice->asked_runner = collector->options->runner;
    advice->recommended_poll_ms = MIN(collector->wishes.poll_interval_ms, RECOMMENDED_POLL_MS);
    advice->parallelism = (int32_t)pipeline->parallelism;
    if (!study_tables(collector, deadline_ms, err))
        return false;
    settle_job(advice);
    if (collector->options->depth >= ADVICE_LAKE &&
        !lake_forecast_checkpoints(probe, pipeline->sink.type, advice, err))
        return false;
    return collector->options->depth < ADVICE_READINESS ||
           (readiness_of_server(probe, advice, err) &&
            readiness_of_shards(probe, pipeline, advice, err));
}

bool advice_collect(struct connection *connection, const struct pipeline *pipeline,
                    const struct advice_options *options, struct advice *advice, struct error *err)
{
    struct collector collector = {.probe = {.connection = connection},
                                  .charsets = charsets_new(),
                                  .options = options,
                                  .advice = advice};
    int64_t started_ms = clock_steady_ms();
    int64_t budget_ms = options->budget_ms > 0 ? options->budget_ms : DEFAULT_BUDGET_MS;
    bool ok = wishes_read(pipeline, options, &collector.wishes, err) &&
              collect(&collector, started_ms + budget_ms, err);

    advice->elapsed_ms = clock_steady_ms() - started_ms;
    advice->statements = collector.probe.statements;
    wishes_free(&collector.wishes);
    charsets_free(collector.charsets);
    probe_free(&collector.probe);
    return ok;
}
