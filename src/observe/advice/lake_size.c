/* Encodes the sample, and half of it: the difference is what further rows cost. */
#include <math.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "format/parquet/dictionary.h"
#include "lake/iceberg/write_settings.h"
#include "lake/paimon/options.h"
#include "observe/advice/lake_forecast.h"

/* About what a load puts into one row group. */
#define ROW_GROUP_ROWS 100000.0
/* Shorter strings gain little from a dictionary. */
#define LONG_STRING_BYTES 8
#define PAIMON_COLUMN_BYTES 128

static struct parquet_options options_for(const struct sink_config *sink)
{
    struct paimon_options paimon;

    if (sink->type == SINK_ICEBERG)
        return write_settings_choose(&sink->table_properties, &(struct properties){0}).parquet;
    paimon_options_survey(&paimon, &sink->table_properties);
    return (struct parquet_options){.codec = paimon.file_codec,
                                    .level = (int)paimon.file_codec_level,
                                    .no_delta_strings = true,
                                    .layout = PARQUET_PAIMON};
}

/* Sets the bytes of each column, and after them those of the rest of the file. */
static bool measure(const struct batch *rows, const struct parquet_options *options, double *bytes,
                    struct error *err)
{
    size_t count = rows->schema->field_count;
    struct parquet_writer *writer;
    bool ok = parquet_writer_open(NULL, NULL, rows->schema, options, &writer, err) &&
              parquet_writer_add(writer, rows, 0, rows->count, err) &&
              parquet_writer_finish(writer, err);

    if (ok) {
        const struct parquet_summary *summary = parquet_writer_summary(writer);

        bytes[count] = (double)summary->bytes;
        for (size_t i = 0; i < count; i++)
            bytes[count] -= bytes[i] = (double)summary->columns[i].bytes;
    }
    parquet_writer_free(writer);
    return ok;
}

/* The first half of every run, so that the two samples cover the table alike. */
static void take_half(const struct sample *sample, struct batch *half)
{
    uint32_t *rows = xcalloc(sample->rows.count, sizeof *rows);
    size_t count = 0;

    for (size_t run = 0; run < sample->run_count; run++) {
        size_t first = sample->runs[run].first;

        for (size_t row = first; row < (first + sample_run_end(sample, run)) / 2; row++)
            rows[count++] = (uint32_t)row;
    }
    batch_init(half, &sample->schema);
    batch_gather(half, &sample->rows, rows, count);
    free(rows);
}

/* Strings that seldom repeat within the sample may repeat often within a row group. */
static double bytes_with_dictionary(const struct sample *sample, size_t field, double sample_bytes,
                                    double table_rows)
{
    const struct column *column = &sample->rows.columns[field];
    size_t count = sample->rows.count;
    double group_rows = MIN(table_rows, ROW_GROUP_ROWS);

    if (column->width > 0 || column->bytes.len < LONG_STRING_BYTES * count)
        return INFINITY;

    uint64_t *labels = xcalloc(count, sizeof *labels);

    for (size_t row = 0; row < count; row++)
        labels[row] = XXH3_64bits(column_span(column, row).data, column_span(column, row).len);

    struct variety_count variety = sample_count_labels(sample, labels);
    double values = (double)variety.seen + variety.unseen;
    double in_group = -values * expm1(-group_rows / values);

    free(variety.rows);
    free(labels);
    if (variety.seen * 2 < count || in_group > group_rows / 2 ||
        in_group * (double)column->bytes.len / (double)count > DICTIONARY_MAX_BYTES)
        return INFINITY;
    return ceil(log2(in_group)) / 8 + in_group / group_rows * sample_bytes / (double)variety.seen;
}

/* Paimon's files hold the key a second time, and two columns that take little but their metadata.
 */
static double paimon_extra_bytes(const struct schema *schema, const double *bytes)
{
    double extra = PAIMON_COLUMN_BYTES * (double)(schema->key_count + 2);

    for (size_t i = 0; i < schema->key_count; i++)
        extra += bytes[schema->key[i]];
    return extra;
}

bool lake_size_predict(const struct sample *sample, const struct sink_config *sink, double rows,
                       double *bytes, struct error *err)
{
    const struct schema *schema = &sample->schema;
    struct parquet_options options = options_for(sink);
    double count = (double)sample->rows.count;
    double more = MAX(rows - count, 0);
    double *whole = xcalloc(2 * (schema->field_count + 1), sizeof *whole);
    double *halved = whole + schema->field_count + 1;
    struct batch half = {0};

    if (more > 0)
        take_half(sample, &half);

    bool ok = measure(&sample->rows, &options, whole, err) &&
              (half.count == 0 || measure(&half, &options, halved, err));

    for (size_t i = 0; ok && more > 0 && i < schema->field_count; i++) {
        double marginal = (whole[i] - halved[i]) / (count - (double)half.count);
        double each = MIN(MAX(marginal, 0), whole[i] / count);
        double encoded = bytes_with_dictionary(sample, i, whole[i], rows);

        whole[i] = MIN(whole[i] + more * each, encoded * rows);
    }
    *bytes = 0;
    for (size_t i = 0; i <= schema->field_count; i++)
        *bytes += whole[i];
    if (sink->type == SINK_PAIMON)
        *bytes += paimon_extra_bytes(schema, whole);
    batch_free(&half);
    free(whole);
    return ok;
}
