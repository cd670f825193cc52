/* A merged table's upkeep. A task is lent to whichever shard asked, but it owes that shard nothing:
 * it commits as soon as it has run, and the hub may take it away at any time.
 */
#include "base/alloc.h"
#include "engine/merge/hub.h"
#include "engine/stored/progress.h"

struct hub_task {
    struct hub *hub;
    char *description;
    /* Under the sink's lock: */
    struct task *inner; /* NULL once it is over. */
    struct hub_task *next;
    /* Under the depot's: */
    struct task_control *control; /* While it runs. */
    bool is_abandoned;
};

/* Needs the sink's lock. */
static void end_task(struct hub_task *task)
{
    struct hub_task **link = &task->hub->tasks;

    if (!task->inner)
        return;
    while (*link != task)
        link = &(*link)->next;
    *link = task->next;
    task_free(task->inner);
    task->inner = NULL;
}

void hub_abandon_tasks(struct hub *hub)
{
    struct depot *depot = hub->depot;

    while (hub->tasks) {
        struct hub_task *task = hub->tasks;

        pthread_mutex_lock(&depot->lock);
        task->is_abandoned = true;
        if (task->control)
            atomic_store(&task->control->cancelled, true);
        while (task->control)
            pthread_cond_wait(&depot->changed, &depot->lock);
        pthread_mutex_unlock(&depot->lock);
        end_task(task);
    }
}

/* Gives whether the task is still wanted. */
static bool set_control(struct hub_task *task, struct task_control *control)
{
    struct depot *depot = task->hub->depot;

    pthread_mutex_lock(&depot->lock);

    bool is_wanted = !task->is_abandoned;

    task->control = is_wanted ? control : NULL;
    pthread_cond_broadcast(&depot->changed);
    pthread_mutex_unlock(&depot->lock);
    return is_wanted;
}

static bool run_task(void *self, struct task_control *control, struct error *err)
{
    struct hub_task *task = self;
    struct hub *hub = task->hub;
    bool ok = set_control(task, control) && task_run(task->inner, control, err);

    set_control(task, NULL);
    pthread_mutex_lock(&hub->sink_lock);
    if (!task->inner)
        ok = error_set(err, ERROR_TRANSIENT, "the table was reshaped meanwhile");
    ok = ok && hub_check(hub, err) && task_commit(task->inner, err);
    end_task(task);
    if (ok)
        hub_note_figures(hub);
    pthread_mutex_unlock(&hub->sink_lock);
    return ok;
}

static bool has_committed(void *self, struct error *err)
{
    (void)self;
    (void)err;
    return true;
}

static void free_task(void *self)
{
    struct hub_task *task = self;

    pthread_mutex_lock(&task->hub->sink_lock);
    end_task(task);
    pthread_mutex_unlock(&task->hub->sink_lock);
    free(task->description);
    free(task);
}

static bool plan_inner(struct hub *hub, struct upkeep_request request, struct task **inner,
                       struct error *err)
{
    if (!hub_check(hub, &(struct error){0}))
        return true;

    const char *progress = sink_facts(hub->sink).committed.progress;

    request.is_loading = progress_is_loading(progress);
    return !progress || sink_plan_task(hub->sink, &request, inner, err);
}

bool hub_plan_task(struct hub *hub, const struct upkeep_request *request, struct task *task,
                   struct error *err)
{
    static const struct task_functions functions = {
        .run = run_task, .commit = has_committed, .free = free_task};
    struct task *inner = NULL;

    pthread_mutex_lock(&hub->sink_lock);

    bool ok = plan_inner(hub, *request, &inner, err);

    hub_drop_idle_split(hub);
    if (inner) {
        struct hub_task *lent = xmalloc(sizeof *lent);

        *task = (struct task){&functions, lent, task_summary(inner)};
        *lent = (struct hub_task){.hub = hub,
                                  .description = xstrdup(task->summary.description),
                                  .inner = inner,
                                  .next = hub->tasks};
        task->summary.description = lent->description;
        hub->tasks = lent;
    }
    pthread_mutex_unlock(&hub->sink_lock);
    return ok;
}
