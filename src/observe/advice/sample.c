#include "observe/advice/sample.h"

#include "base/alloc.h"
#include "mysql/decoder.h"

#define LEAST_ROWS 1000
#define MOST_ROWS 24000
#define SHARE_OF_TABLE (1.0 / 25)
#define WANTED_BYTES (4.0 * MIB)
/* Rows far above the table's average could still make it larger. */
#define MOST_BYTES (32 * MIB)
#define MOST_RUNS 24
/* A run must span a few blocks of Parquet's delta encoding. */
#define LEAST_RUN_ROWS 330
#define LEAST_WIDE_ROWS 24

struct sampler {
    const struct study *study;
    struct decoder *decoder;
    struct sample *sample;
};

/* After a row that cannot be decoded, the rest must still be read. */
static bool read_rows(const struct sampler *sampler, struct error *err)
{
    struct connection *connection = sampler->study->probe->connection;
    struct batch *rows = &sampler->sample->rows;
    bool ok = decoder_begin_result(sampler->decoder, connection_column_types(connection), err);

    for (struct span row; connection_next_row(connection, &row, err);) {
        if (row.len == 0)
            return ok;
        if (ok && batch_bytes(rows) < MOST_BYTES)
            ok = decoder_add_result_rows(sampler->decoder, &row, 1, rows, err);
    }
    return false;
}

/* From the start of the piece or, if that is NULL, of the table. */
static bool read_run(const struct sampler *sampler, const struct survey *survey,
                     const struct piece *piece, double rows, double rows_before, struct error *err)
{
    struct probe *probe = sampler->study->probe;
    struct sample *sample = sampler->sample;

    *ARRAY_PUSH(sample->runs, sample->run_count) =
        (struct sample_run){sample->rows.count, rows_before};
    buf_append_text(&probe->sql, "SELECT ");
    decoder_append_select_list(sampler->decoder, &probe->sql);
    study_append_from(sampler->study, piece ? &survey->index : NULL);
    if (piece) {
        buf_append_text(&probe->sql, " WHERE ");
        piece_append_tests(survey, piece, &probe->sql);
    }
    buf_printf(&probe->sql, " LIMIT %.0f", MAX(rows, 1));

    bool ok = probe_select(probe, err) && read_rows(sampler, err);

    sample->run_count -= sample->rows.count == sample->runs[sample->run_count - 1].first;
    return ok;
}

/* Equal shares of the sample come from the pieces that lie at equal shares of the table. */
static bool read_runs(const struct sampler *sampler, const struct survey *survey, double wanted,
                      double row_bytes, struct error *err)
{
    double run_rows = MIN(LEAST_RUN_ROWS, WANTED_BYTES / MOST_RUNS / row_bytes);
    size_t runs = (size_t)MAX(1, MIN(MOST_RUNS, wanted / MAX(run_rows, 1)));
    double total = survey_rows(survey);
    double before = 0;
    size_t done = 0;

    for (size_t i = 0; i < survey->count; before += survey->pieces[i++].dive.rows) {
        size_t due = (size_t)((before + survey->pieces[i].dive.rows) / total * (double)runs + 0.5);

        if (due > done && !read_run(sampler, survey, &survey->pieces[i],
                                    wanted * (double)(due - done) / (double)runs, before, err))
            return false;
        done = MAX(done, due);
    }
    return true;
}

static bool read_sample(const struct sampler *sampler, struct key_studies *keys, struct error *err)
{
    const struct study *study = sampler->study;
    const struct table_definition *definition = &study->definition;
    double rows = (double)study->advice->rows;
    double row_bytes = MAX(study->row_bytes, 1);
    double wanted = probe_is_late(study->probe) ? 0 : MIN(rows * SHARE_OF_TABLE, MOST_ROWS);
    const struct source_index *index =
        definition->key.part_count > 0
            ? survey_find_index(definition, definition->key.parts[0].column)
            : NULL;
    struct key_study *key;
    struct survey own = {0};

    wanted = MAX(MIN(MAX(wanted, LEAST_ROWS), WANTED_BYTES / row_bytes), LEAST_WIDE_ROWS);
    if (!index || rows <= 4 * wanted)
        return read_run(sampler, NULL, NULL, wanted, 0, err);
    if (!key_studies_get(keys, index->parts[0].column, &key, err))
        return false;

    const struct survey *survey = key->survey.count > 0 ? &key->survey : &own;
    bool ok = (survey != &own || survey_take(study, index, &own, err)) &&
              read_runs(sampler, survey, wanted, row_bytes, err);

    survey_free(&own);
    return ok;
}

bool sample_take(struct key_studies *keys, const struct source_config *config,
                 struct charsets *charsets, struct sample *sample, struct error *err)
{
    const struct study *study = keys->study;
    struct sampler sampler = {.study = study, .sample = sample};

    if (!definition_map(&study->definition, config, NULL, &sample->schema, err) ||
        !charsets_learn(charsets, study->probe->connection, &study->definition, err))
        return false;
    batch_init(&sample->rows, &sample->schema);
    sampler.decoder = decoder_new(&study->definition, &sample->schema, charsets);

    bool ok = (study->counts && study->rows == 0) || read_sample(&sampler, keys, err);

    sample->zero_dates = decoder_take_zero_dates(sampler.decoder);
    decoder_free(sampler.decoder);
    return ok;
}

void sample_free(struct sample *sample)
{
    batch_free(&sample->rows);
    schema_free(&sample->schema);
    free(sample->runs);
    *sample = (struct sample){0};
}

struct sighting {
    uint64_t label;
    size_t run;
};

static int compare_sightings(const void *a, const void *b)
{
    const struct sighting *left = a;
    const struct sighting *right = b;

    if (left->label != right->label)
        return left->label < right->label ? -1 : 1;
    return (left->run > right->run) - (left->run < right->run);
}

/* Chao's estimator. It counts runs, not rows, since neighbours often share a value. */
struct variety_count sample_count_labels(const struct sample *sample, const uint64_t *labels)
{
    size_t count = sample->rows.count;
    struct sighting *sightings = xcalloc(count + 1, sizeof *sightings);
    struct variety_count variety = {.rows = xcalloc(count + 1, sizeof *variety.rows)};
    double in_runs[3] = {0}; /* Labels that were seen in one run, in two, and in more. */

    for (size_t run = 0; run < sample->run_count; run++) {
        for (size_t row = sample->runs[run].first; row < sample_run_end(sample, run); row++)
            sightings[row] = (struct sighting){labels[row], sample->run_count > 2 ? run : row};
    }
    qsort(sightings, count, sizeof *sightings, compare_sightings);
    for (size_t first = 0, end; first < count; first = end) {
        size_t runs = 1;

        for (end = first + 1; end < count && sightings[end].label == sightings[first].label; end++)
            runs += sightings[end].run != sightings[end - 1].run;
        in_runs[MIN(runs, COUNT_OF(in_runs)) - 1]++;
        variety.rows[variety.seen++] = (double)(end - first);
    }
    variety.seen_once = (size_t)in_runs[0];
    variety.unseen = in_runs[0] * MAX(in_runs[0] - 1, 0) / (2 * (in_runs[1] + 1));
    free(sightings);
    return variety;
}
