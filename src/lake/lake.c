/* Passes the calls on lakes, sinks, scans and tasks on to a table format. */
#include <pthread.h>

#include "base/alloc.h"
#include "lake/companion.h"
#include "lake/format.h"
#include "lake/inspection.h"
#include "lake/set_aside.h"
#include "lake/table_wishes.h"

struct lake {
    const struct lake_format *format;
    void *self;
    struct lake_options options;
    pthread_mutex_t lock; /* For the rest. */
    struct table_wishes *wishes;
    void *companion;
    void (*empty_companion)(void *object);
};

struct sink {
    const struct lake_format *format;
    void *self;
    struct sink *inner;
};

/* Moves on to the outermost sink that implements this call. */
#define FIND_GROUP(target, group)                                                                  \
    while (!(target)->format->group)                                                               \
    (target) = (target)->inner
#define FIND_CALL(target, group, call)                                                             \
    while (!(target)->format->group || !(target)->format->group->call)                             \
    (target) = (target)->inner

struct sink_load {
    const struct load_functions *functions;
    void *self;
};

struct scan {
    const struct scan_functions *functions;
    void *self;
};

bool lake_open(const struct lake_options *options, struct lake **lake, struct error *err)
{
    const struct lake_format *format =
        options->config->type == SINK_PAIMON ? &paimon_format : &iceberg_format;
    void *self;

    if (!format->lake->open(options, &self, err))
        return false;
    *lake = xmalloc(sizeof **lake);
    **lake = (struct lake){
        .format = format, .self = self, .options = *options, .lock = PTHREAD_MUTEX_INITIALIZER};
    return true;
}

const struct lake_options *lake_options_of(const struct lake *lake)
{
    return &lake->options;
}

void *lake_companion(struct lake *lake, size_t size, void (*set_up)(void *object),
                     void (*empty)(void *object))
{
    pthread_mutex_lock(&lake->lock);
    if (!lake->companion) {
        lake->companion = xcalloc(1, size);
        lake->empty_companion = empty;
        set_up(lake->companion);
    }
    pthread_mutex_unlock(&lake->lock);
    return lake->companion;
}

bool lake_check_writable(struct lake *lake, struct error *err)
{
    return lake->format->lake->check_writable(lake->self, err);
}

struct listed {
    char *database;
    char *table;
};

static int compare_listed(const void *left, const void *right)
{
    const struct listed *a = left;
    const struct listed *b = right;
    int order = strcmp(a->database, b->database);

    return order ? order : strcmp(a->table, b->table);
}

static void sort_listing(struct strings *databases, struct strings *tables)
{
    struct listed *pairs = xcalloc(tables->count + 1, sizeof *pairs);

    for (size_t i = 0; i < tables->count; i++)
        pairs[i] = (struct listed){databases->items[i], tables->items[i]};
    qsort(pairs, tables->count, sizeof *pairs, compare_listed);
    for (size_t i = 0; i < tables->count; i++) {
        databases->items[i] = pairs[i].database;
        tables->items[i] = pairs[i].table;
    }
    free(pairs);
}

bool lake_list(struct lake *lake, struct strings *databases, struct strings *tables,
               struct error *err)
{
    if (!lake->format->lake->list(lake->self, databases, tables, err))
        return false;
    sort_listing(databases, tables);
    return true;
}

bool lake_set_aside(struct lake *lake, const char *database, const char *table, struct buf *where,
                    struct error *err)
{
    return lake->format->lake->set_aside(lake->self, database, table, where, err);
}

void lake_free(struct lake *lake)
{
    if (!lake)
        return;
    if (lake->companion)
        lake->empty_companion(lake->companion);
    free(lake->companion);
    lake->format->lake->free(lake->self);
    table_wishes_free(lake->wishes);
    free(lake);
}

struct sink *sink_wrap(const struct lake_format *format, void *self, struct sink *inner)
{
    struct sink *sink = xmalloc(sizeof *sink);

    *sink = (struct sink){format, self, inner};
    return sink;
}

void *sink_unwrap(const struct sink *sink, const struct lake_format *format)
{
    return sink && sink->format == format ? sink->self : NULL;
}

void lake_take_wishes(struct lake *lake, const char *database, const char *table,
                      const struct strings *partition_terms, const struct properties *options)
{
    pthread_mutex_lock(&lake->lock);
    if (partition_terms->count + options->keys.count > 0 &&
        !table_wishes_find(lake->wishes, database, table))
        lake->wishes = table_wishes_add(lake->wishes, lake->options.config, database, table,
                                        partition_terms, options);
    pthread_mutex_unlock(&lake->lock);
}

bool sink_open(struct lake *lake, const char *database, const char *table, struct sink **sink,
               struct error *err)
{
    pthread_mutex_lock(&lake->lock);

    const struct sink_config *config = table_wishes_find(lake->wishes, database, table);
    void *self;

    pthread_mutex_unlock(&lake->lock);
    if (!lake->format->sink->open(lake->self, config ? config : lake->options.config, database,
                                  table, &self, err))
        return false;
    *sink = sink_wrap(lake->format, self, NULL);
    return true;
}

void sink_free(struct sink *sink)
{
    if (!sink)
        return;
    sink_free(sink->inner); /* It may borrow from the wrapper. */
    sink->format->sink->free(sink->self);
    free(sink);
}

struct sink_facts sink_facts(const struct sink *sink)
{
    FIND_CALL(sink, sink, facts);
    return sink->format->sink->facts(sink->self);
}

bool sink_start(struct sink *sink, const struct schema *schema, struct size_estimate size,
                struct error *err)
{
    FIND_CALL(sink, sink, start);
    return sink->format->sink->start(sink->self, schema, size, err);
}

bool sink_apply(struct sink *sink, const struct changes *changes, struct error *err)
{
    FIND_CALL(sink, sink, apply);
    return sink->format->sink->apply(sink->self, changes, err);
}

bool sink_commit(struct sink *sink, struct sink_state state, struct error *err)
{
    FIND_CALL(sink, sink, commit);
    return sink->format->sink->commit(sink->self, state, err);
}

static struct sink_load *wrap_load(const struct sink *sink, void *self)
{
    struct sink_load *load = xmalloc(sizeof *load);

    *load = (struct sink_load){sink->format->load, self};
    return load;
}

struct sink_load *sink_load_begin(struct sink *sink)
{
    FIND_GROUP(sink, load);
    return wrap_load(sink, sink->format->load->begin(sink->self));
}

struct sink_load *sink_load_begin_carried(struct sink *sink)
{
    FIND_GROUP(sink, load);
    return wrap_load(sink, sink->format->load->begin_carried(sink->self));
}

bool sink_load_write(struct sink_load *load, const struct batch *rows, struct error *err)
{
    return load->functions->write(load->self, rows, err);
}

bool sink_load_is_full(const struct sink_load *load)
{
    return load->functions->is_full(load->self);
}

bool sink_load_finish(struct sink_load *load, struct error *err)
{
    return load->functions->finish(load->self, err);
}

bool sink_load_add(struct sink_load *load, struct error *err)
{
    return load->functions->add(load->self, err);
}

void sink_load_free(struct sink_load *load)
{
    if (load)
        load->functions->free(load->self);
    free(load);
}

int32_t reshape_number_fields(struct schema *schema, int32_t last_id)
{
    for (size_t i = 0; i < schema->field_count; i++)
        last_id = MAX(last_id, schema->fields[i].id);
    for (size_t i = 0; i < schema->field_count; i++) {
        if (schema->fields[i].id == FIELD_ID_NEW)
            schema->fields[i].id = ++last_id;
    }
    return last_id;
}

bool sink_can_evolve(const struct sink *sink, const struct schema *schema)
{
    FIND_CALL(sink, reshape, can_evolve);
    return sink->format->reshape->can_evolve(sink->self, schema);
}

bool sink_evolve(struct sink *sink, struct schema *schema, struct error *err)
{
    FIND_CALL(sink, reshape, evolve);
    return sink->format->reshape->evolve(sink->self, schema, err);
}

bool sink_replace(struct sink *sink, struct schema *schema, struct size_estimate size,
                  struct error *err)
{
    FIND_CALL(sink, reshape, replace);
    return sink->format->reshape->replace(sink->self, schema, size, err);
}

bool sink_tag(struct sink *sink, const char *name, int64_t keep_ms, struct error *err)
{
    FIND_CALL(sink, reshape, tag);
    return sink->format->reshape->tag(sink->self, name, keep_ms, err);
}

bool sink_drop_table(struct sink *sink, struct error *err)
{
    FIND_CALL(sink, reshape, drop_table);
    return sink->format->reshape->drop_table(sink->self, err);
}

bool sink_scan(struct sink *sink, const struct schema *fields, size_t memory_bytes,
               struct scan **scan, struct error *err)
{
    void *self;

    FIND_GROUP(sink, scan);
    if (!sink->format->scan->open(sink->self, fields, memory_bytes, &self, err))
        return false;
    *scan = xmalloc(sizeof **scan);
    **scan = (struct scan){sink->format->scan, self};
    return true;
}

void scan_narrow(struct scan *scan, const char *text)
{
    if (scan->functions->narrow)
        scan->functions->narrow(scan->self, text);
}

bool scan_next(struct scan *scan, struct batch *batch, struct error *err)
{
    return scan->functions->next(scan->self, batch, err);
}

void scan_free(struct scan *scan)
{
    if (scan)
        scan->functions->free(scan->self);
    free(scan);
}

bool sink_inspect(struct sink *sink, struct inspection *inspection, struct error *err)
{
    FIND_GROUP(sink, inspect);
    if (!sink->format->inspect(sink->self, inspection, err))
        return false;
    inspection_sort_groups(inspection);
    return true;
}

bool sink_plan_task(struct sink *sink, const struct upkeep_request *request, struct task **task,
                    struct error *err)
{
    struct task planned = {0};

    *task = NULL;
    FIND_GROUP(sink, planners);
    for (task_planner *const *plan = sink->format->planners; *plan && !planned.functions; plan++) {
        if (!(*plan)(sink->self, request, &planned, err))
            return false;
    }
    if (planned.functions) {
        *task = xmalloc(sizeof planned);
        **task = planned;
    }
    return true;
}

struct task_summary task_summary(const struct task *task)
{
    return task->summary;
}

bool task_run(struct task *task, struct task_control *control, struct error *err)
{
    return task->functions->run(task->self, control, err);
}

bool task_commit(struct task *task, struct error *err)
{
    return task->functions->commit(task->self, err);
}

void task_free(struct task *task)
{
    if (task)
        task->functions->free(task->self);
    free(task);
}
