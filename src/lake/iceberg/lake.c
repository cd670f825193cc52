#include "base/alloc.h"
#include "lake/iceberg/history.h"
#include "lake/iceberg/sink_internal.h"
#include "lake/set_aside.h"

/* A bit for each row, against the tens of bytes of a key. */
#define BITMAP_SHARE 4

static bool open_lake(const struct lake_options *options, void **opened, struct error *err)
{
    size_t bitmap_bytes = options->cache_bytes / BITMAP_SHARE;
    struct iceberg_catalog *catalog;

    if (!iceberg_catalog_open(options->config, options->read_only, &catalog, err))
        return false;

    struct iceberg_lake *lake = *opened = xcalloc(1, sizeof *lake);

    lake->options = *options;
    lake->catalog = catalog;
    atomic_init(&lake->budgets.bitmaps.left, bitmap_bytes);
    atomic_init(&lake->budgets.keys.left, options->cache_bytes - bitmap_bytes);
    return true;
}

static bool check_writable(void *self, struct error *err)
{
    struct iceberg_lake *lake = self;

    return iceberg_catalog_check_writable(lake->catalog, err);
}

static bool list_tables(void *self, struct strings *databases, struct strings *tables,
                        struct error *err)
{
    struct iceberg_lake *lake = self;

    return iceberg_catalog_list(lake->catalog, databases, tables, err);
}

static void free_lake(void *self)
{
    struct iceberg_lake *lake = self;

    iceberg_catalog_free(lake->catalog);
    free(lake);
}

static const struct lake_functions lake_functions = {.open = open_lake,
                                                     .check_writable = check_writable,
                                                     .list = list_tables,
                                                     .set_aside = iceberg_set_aside,
                                                     .free = free_lake};

static bool refuse_unusable(void *sink, const struct upkeep_request *request, struct task *task,
                            struct error *err)
{
    (void)request;
    (void)task;
    return iceberg_sink_check_usable(sink, err);
}

static task_planner *const planners[] = {
    refuse_unusable,           iceberg_plan_expiry,
    iceberg_plan_compaction,   iceberg_plan_manifest_merge,
    iceberg_plan_orphan_sweep, NULL,
};

const struct lake_format iceberg_format = {.lake = &lake_functions,
                                           .sink = &iceberg_sink_functions,
                                           .load = &iceberg_load_functions,
                                           .reshape = &iceberg_reshape_functions,
                                           .scan = &iceberg_scan_functions,
                                           .inspect = iceberg_inspect,
                                           .planners = planners};
