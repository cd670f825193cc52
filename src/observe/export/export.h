/* observe/export/export.h - `cdclake export-flink`: a Flink CDC job that goes on writing a
 * pipeline's lake tables, from where the engine left them.
 *
 * It writes to neither the source nor the lake. A job is given only if every table can go into it.
 */
#ifndef CDCLAKE_OBSERVE_EXPORT_EXPORT_H
#define CDCLAKE_OBSERVE_EXPORT_EXPORT_H

#include "base/buf.h"
#include "config/command_line.h"
#include "config/pipeline.h"

/* Logs each obstacle, with its remedy, before it fails for them. The job holds no secret. */
MUST_CHECK bool export_flink(const struct pipeline *pipeline, enum job_format format,
                             struct buf *job, struct error *err);

#endif
