/* observe/job/settings.h - what the jobs that we write for Flink have in either syntax.
 *
 * None of the settings holds a secret. */
#ifndef CDCLAKE_OBSERVE_JOB_SETTINGS_H
#define CDCLAKE_OBSERVE_JOB_SETTINGS_H

#include "observe/advice/advice.h"
#include "observe/job/keys.h"

/* Why a job must leave the table out, or NULL. */
const char *job_obstacle(const struct table_advice *table);

/* The host, the account and TLS. */
void job_add_connection(const struct server_config *server, const struct advice *advice,
                        const char *password, struct properties *settings);
/* Each reader is a replica to the server, and needs an id of its own. Sources count from 0. */
void job_add_server_ids(const struct source_config *source, const struct advice *advice,
                        size_t source_number, struct properties *settings);
/* The tuning for one table in Flink SQL or, given NULL, for all of them in a pipeline. */
void job_add_source_settings(const struct advice *advice, const struct table_advice *table,
                             struct properties *settings);
void job_add_checkpoint_interval(const struct advice *advice, struct properties *settings);
/* The warehouse, which may be NULL, and a JDBC catalog's file, both so that Java finds them. */
void job_add_catalog_places(const struct sink_config *sink, const char *warehouse,
                            struct properties *settings);
/* Paimon's options for buckets, each after the prefix. */
void job_add_buckets(const char *prefix, int32_t buckets, uint64_t dynamic_rows,
                     struct properties *settings);

/* The name in "${NAME}" or "${env:NAME}", or NULL. The caller frees it. */
char *job_sole_variable(const struct setting *setting);
/* Whether a key of the pipeline file may hold a secret, in so many words. */
bool job_is_secret(const struct setting *setting);
/* A comment line: the mark, and printable text. */
void job_append_comment(struct buf *out, const char *mark, const char *format, ...)
    PRINTF_LIKE(3, 4);

#endif
