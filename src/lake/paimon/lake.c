#include "base/alloc.h"
#include "lake/paimon/cleanup.h"
#include "lake/paimon/rewrite.h"
#include "lake/paimon/sink_internal.h"
#include "lake/set_aside.h"

static bool open_lake(const struct lake_options *options, void **opened, struct error *err)
{
    struct paimon_catalog catalog;

    if (!paimon_catalog_open(&catalog, options->config->warehouse, options->read_only, err))
        return false;
    if (!paimon_catalog_configure(&catalog, options->config, err)) {
        paimon_catalog_free(&catalog);
        return false;
    }

    struct paimon_lake *lake = *opened = xcalloc(1, sizeof *lake);

    lake->options = *options;
    lake->catalog = catalog;
    atomic_init(&lake->index_budget.left, options->cache_bytes);
    return true;
}

static bool check_writable(void *self, struct error *err)
{
    struct paimon_lake *lake = self;

    return paimon_catalog_check_writable(&lake->catalog, err);
}

static bool list_tables(void *self, struct strings *databases, struct strings *tables,
                        struct error *err)
{
    struct paimon_lake *lake = self;

    return paimon_catalog_list(&lake->catalog, databases, tables, err);
}

static void free_lake(void *self)
{
    struct paimon_lake *lake = self;

    paimon_catalog_free(&lake->catalog);
    free(lake);
}

static const struct lake_functions lake_functions = {.open = open_lake,
                                                     .check_writable = check_writable,
                                                     .list = list_tables,
                                                     .set_aside = paimon_set_aside,
                                                     .free = free_lake};

static task_planner *const planners[] = {
    paimon_plan_compaction, paimon_plan_rescale,      paimon_plan_expiry,
    paimon_plan_tag_expiry, paimon_plan_orphan_sweep, NULL,
};

const struct lake_format paimon_format = {.lake = &lake_functions,
                                          .sink = &paimon_sink_functions,
                                          .load = &paimon_load_functions,
                                          .reshape = &paimon_reshape_functions,
                                          .scan = &paimon_scan_functions,
                                          .inspect = paimon_inspect,
                                          .planners = planners};
