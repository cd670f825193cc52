/* lake/format.h - what a table format implements. Only lake/lake.c calls these.
 *
 * Each function has the contract of its namesake in lake/sink.h or lake/upkeep.h, with the format's
 * own objects behind the untyped pointers. The free functions are never given NULL.
 */
#ifndef CDCLAKE_LAKE_FORMAT_H
#define CDCLAKE_LAKE_FORMAT_H

#include "lake/upkeep.h"

struct lake_functions {
    bool (*open)(const struct lake_options *options, void **lake, struct error *err);
    bool (*check_writable)(void *lake, struct error *err);
    bool (*list)(void *lake, struct strings *databases, struct strings *tables, struct error *err);
    void (*free)(void *lake);
};

struct sink_functions {
    bool (*open)(void *lake, const char *database, const char *table, void **sink,
                 struct error *err);
    struct sink_facts (*facts)(const void *sink);
    bool (*start)(void *sink, const struct schema *schema, struct size_estimate size,
                  struct error *err);
    bool (*apply)(void *sink, const struct changes *changes, struct error *err);
    bool (*commit)(void *sink, struct sink_state state, struct error *err);
    void (*free)(void *sink);
};

struct load_functions {
    void *(*begin)(void *sink);
    bool (*write)(void *load, const struct batch *rows, struct error *err);
    bool (*is_full)(const void *load);
    bool (*finish)(void *load, struct error *err);
    bool (*add)(void *load, struct error *err);
    void (*free)(void *load);
};

/* One table for each kind of task. */
struct task_functions {
    bool (*run)(void *task, struct task_control *control, struct error *err);
    bool (*commit)(void *task, struct error *err);
    void (*free)(void *task);
};

struct task {
    const struct task_functions *functions;
    void *self;
    struct task_summary summary;
};

/* Leaves task->functions NULL if it has nothing to do. */
typedef bool task_planner(void *sink, const struct upkeep_request *request, struct task *task,
                          struct error *err);

struct lake_format {
    const struct lake_functions *lake;
    const struct sink_functions *sink;
    const struct load_functions *load;
    task_planner *const *planners; /* Asked in turn; ends with NULL. */
};

extern const struct lake_format iceberg_format;
extern const struct lake_format paimon_format;

#endif
