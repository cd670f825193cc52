/* observe/advice/lake_forecast.h - how large a table will be in the lake, and how to lay it out. */
#ifndef CDCLAKE_OBSERVE_ADVICE_LAKE_FORECAST_H
#define CDCLAKE_OBSERVE_ADVICE_LAKE_FORECAST_H

#include "lake/iceberg/spec.h"
#include "observe/advice/sample.h"

/* Fills in the table's lake forecast, but for its rate of change and checkpoint interval. */
MUST_CHECK bool lake_forecast_make(struct key_studies *keys, const struct wishes *wishes,
                                   const struct sample *sample, struct error *err);
/* Sets those two for every table, and the job's checkpoint interval. */
MUST_CHECK bool lake_forecast_checkpoints(struct probe *probe, enum sink_type sink,
                                          struct advice *advice, struct error *err);

/* lake_size.c: the Parquet bytes of so many rows like the sample's. */
MUST_CHECK bool lake_size_predict(const struct sample *sample, const struct sink_config *sink,
                                  double rows, double *bytes, struct error *err);

/* partitions.c */

struct partition_sizes {
    double count;
    double median_share; /* Of the table's rows. */
    double largest_share;
};

MUST_CHECK bool partitions_predict(struct key_studies *keys, const struct sample *sample,
                                   const struct iceberg_spec *spec, struct partition_sizes *sizes,
                                   struct error *err);

#endif
