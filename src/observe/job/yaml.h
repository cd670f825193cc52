/* observe/job/yaml.h - the lines of a Flink CDC pipeline file. */
#ifndef CDCLAKE_OBSERVE_JOB_YAML_H
#define CDCLAKE_OBSERVE_JOB_YAML_H

#include "base/buf.h"
#include "config/pipeline.h"

/* Quoted if it must be. */
void job_yaml_append_scalar(struct buf *out, const char *text);
/* A line: the indent, the key and the value. */
void job_yaml_append_pair(struct buf *out, const char *indent, const char *key, const char *value);
/* The same for a key of the pipeline file, as it was written there. */
void job_yaml_append_as_written(struct buf *out, const char *indent, const char *key,
                                const struct setting *setting);

#endif
