/* observe/job/sql.h - the statements that every Flink SQL job of ours has. */
#ifndef CDCLAKE_OBSERVE_JOB_SQL_H
#define CDCLAKE_OBSERVE_JOB_SQL_H

#include "config/sql/restoring.h"
#include "observe/advice/advice.h"

/* Text in single quotes. */
void job_sql_append_text(struct buf *out, const char *text);
/* Declares a column, and gives its name as SQL writes it, which the caller frees. */
char *job_sql_declare(struct strings *declarations, const char *name, const char *type);
/* The same for a MySQL column and the computed column that restores it. The name is that of the
 * latter, which differs from all of `taken`. */
char *job_sql_declare_restored(struct strings *declarations, const char *name, enum restoring kind,
                               unsigned digits, const struct strings *taken);

/* Those that take options free them. */

/* The SETs of the advice, and then `settings`. */
void job_sql_append_settings(struct buf *out, const struct advice *advice,
                             struct properties *settings);
/* `written` is a pipeline file's catalog.properties. A `warehouse` wins over theirs. */
void job_sql_append_catalog(struct buf *out, const struct sink_config *sink,
                            const struct properties *written, const char *warehouse);
/* With no table, the name of the database. */
void job_sql_append_lake_name(struct buf *out, const struct sink_config *sink, const char *database,
                              const char *table);
/* All that follows the name in a CREATE TABLE. The key and the partitions may be empty. */
void job_sql_append_table(struct buf *out, const struct strings *declarations,
                          const struct strings *key, const struct strings *partitions,
                          struct properties *options);

#endif
