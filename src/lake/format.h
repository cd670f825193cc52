/* lake/format.h - what a table format, or a wrapper of sinks, implements.
 * Only lake/lake.c calls these.
 *
 * Each function has the contract of its namesake in the headers included here, with the format's
 * own objects behind the untyped pointers. The free functions are never given NULL.
 */
#ifndef CDCLAKE_LAKE_FORMAT_H
#define CDCLAKE_LAKE_FORMAT_H

#include "lake/inspect.h"
#include "lake/reshape.h"
#include "lake/scan.h"
#include "lake/task.h"

struct lake_functions {
    bool (*open)(const struct lake_options *options, void **lake, struct error *err);
    bool (*check_writable)(void *lake, struct error *err);
    bool (*list)(void *lake, struct strings *databases, struct strings *tables, struct error *err);
    bool (*set_aside)(void *lake, const char *database, const char *table, struct buf *where,
                      struct error *err);
    void (*free)(void *lake);
};

struct sink_functions {
    bool (*open)(void *lake, const struct sink_config *config, const char *database,
                 const char *table, void **sink, struct error *err);
    struct sink_facts (*facts)(const void *sink);
    bool (*start)(void *sink, const struct schema *schema, struct size_estimate size,
                  struct error *err);
    bool (*apply)(void *sink, const struct changes *changes, struct error *err);
    bool (*commit)(void *sink, struct sink_state state, struct error *err);
    void (*free)(void *sink);
};

struct load_functions {
    void *(*begin)(void *sink);
    void *(*begin_carried)(void *sink);
    bool (*write)(void *load, const struct batch *rows, struct error *err);
    bool (*is_full)(const void *load);
    bool (*finish)(void *load, struct error *err);
    bool (*add)(void *load, struct error *err);
    void (*free)(void *load);
};

struct reshape_functions {
    bool (*can_evolve)(const void *sink, const struct schema *schema);
    bool (*evolve)(void *sink, struct schema *schema, struct error *err);
    bool (*replace)(void *sink, struct schema *schema, struct size_estimate size,
                    struct error *err);
    bool (*tag)(void *sink, const char *name, int64_t keep_ms, struct error *err);
    bool (*drop_table)(void *sink, struct error *err);
};

struct scan_functions {
    bool (*open)(void *sink, const struct schema *fields, size_t memory_bytes, void **scan,
                 struct error *err);
    void (*narrow)(void *scan, const char *text); /* May be NULL. */
    bool (*next)(void *scan, struct batch *batch, struct error *err);
    void (*free)(void *scan);
};

/* May leave the groups in any order. */
typedef bool table_inspector(void *sink, struct inspection *inspection, struct error *err);

struct lake_format {
    const struct lake_functions *lake;
    const struct sink_functions *sink;
    const struct load_functions *load;
    const struct reshape_functions *reshape;
    const struct scan_functions *scan;
    table_inspector *inspect;
    task_planner *const *planners; /* Asked in turn; ends with NULL. */
};

/* Makes a sink that stands in front of `inner`, which it then owns and frees before its own free
 * function. Where the format leaves a group, or one function of the sink or reshape group, NULL,
 * the call goes to `inner` as it is. `inner` may be NULL if the format leaves nothing out. */
struct sink *sink_wrap(const struct lake_format *format, void *self, struct sink *inner);
/* The object behind a sink of this format, and NULL for any other. Accepts NULL. */
void *sink_unwrap(const struct sink *sink, const struct lake_format *format);

extern const struct lake_format iceberg_format;
extern const struct lake_format paimon_format;

#endif
