/* config/command_line.h - what the arguments of `cdclake` ask for. */
#ifndef CDCLAKE_CONFIG_COMMAND_LINE_H
#define CDCLAKE_CONFIG_COMMAND_LINE_H

#include "config/pipeline.h"

enum command {
    COMMAND_RUN,
    COMMAND_VALIDATE,
    COMMAND_STATUS,
    COMMAND_VERIFY,
    COMMAND_RESYNC,
    COMMAND_COMPACT,
    COMMAND_PAUSE,
    COMMAND_RESUME,
    COMMAND_LIMIT,
    COMMAND_EXPORT_FLINK,
    COMMAND_HELP,
    COMMAND_VERSION,
};

enum job_format {
    JOB_UNNAMED,
    JOB_YAML,
    JOB_SQL,
};

/* The texts point into argv. */
struct command_line {
    enum command command;
    const char *pipeline; /* NULL if a warehouse is given instead. */
    const char *warehouse;
    struct strings tables;
    bool until_caught_up;
    bool standby;
    enum adoption_way adopt;
    bool json;
    bool repair;
    bool dry_run;
    bool full;
    int32_t rescale; /* 0 if it is not asked for. */
    int64_t rows_per_second;
    enum job_format format;
};

extern const char command_line_help[];

/* The caller frees the tables even if this fails. */
MUST_CHECK bool command_line_read(int argc, char **argv, struct command_line *line,
                                  struct error *err);

#endif
