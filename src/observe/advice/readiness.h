/* observe/advice/readiness.h - what would stop Flink CDC, or make it lose something. */
#ifndef CDCLAKE_OBSERVE_ADVICE_READINESS_H
#define CDCLAKE_OBSERVE_ADVICE_READINESS_H

#include "observe/advice/sample.h"

/* Fills in the columns, their Flink types, the lossy ones and the cascades. The sample may be
 * empty. */
void readiness_of_table(const struct study *study, const struct wishes *wishes,
                        const struct sample *sample);
/* Fills in the problems and the time zone. */
MUST_CHECK bool readiness_of_server(struct probe *probe, struct advice *advice, struct error *err);
/* Compares the tables whose names differ only in their numbers. */
MUST_CHECK bool readiness_of_shards(struct probe *probe, const struct pipeline *pipeline,
                                    struct advice *advice, struct error *err);

#endif
