/* The job's position, from the logs of its TaskManagers.
 *
 * Flink serves a log only whole, after copying it to the JobManager, so one past the limit is never
 * asked for. A line does not name its job: it is ours if it has the number of one of our completed
 * checkpoints, and was written while that was taken.
 */
#include "base/alloc.h"
#include "base/shared.h"
#include "observe/flink/visit.h"

#define RENEWAL_MS 60000
#define MOST_LINES 4096
/* Every time zone is a whole number of these from UTC. */
#define ZONE_STEP_SECONDS 900
#define LINE_SLACK_SECONDS 2
#define FILE_SLACK_MS 60000

struct search {
    struct visit *visit;
    struct offset_scanner scanner;
    int64_t bytes_left;
    struct offset_line *lines;
    size_t count;
    bool is_ambiguous;
    struct error obstacle; /* The last; its message is empty if there was none. */
};

struct log_file {
    const char *name;
    int64_t bytes;
    int64_t written_at_ms;
};

static bool is_during(const struct offset_line *line, const struct checkpoint_span *checkpoint)
{
    int64_t first = checkpoint->begun_at_ms / 1000 - LINE_SLACK_SECONDS;
    int64_t last = checkpoint->ended_at_ms / 1000 + LINE_SLACK_SECONDS;
    int64_t after = (line->second_of_hour - first) % ZONE_STEP_SECONDS;

    return line->checkpoint == checkpoint->id &&
           (line->second_of_hour < 0 ||
            (after + ZONE_STEP_SECONDS) % ZONE_STEP_SECONDS <= last - first);
}

static void take_line(void *context, struct offset_line *line)
{
    struct search *search = context;
    bool is_wanted = false;

    for (size_t i = 0; search->count < MOST_LINES && i < search->visit->completed_count; i++)
        is_wanted |= is_during(line, &search->visit->completed[i]);
    /* TaskManagers on one host list each other's files. */
    for (size_t i = 0; is_wanted && i < search->count; i++)
        is_wanted = search->lines[i].hash != line->hash;
    if (is_wanted)
        *ARRAY_PUSH(search->lines, search->count) = *line;
    else
        offset_line_free(line);
}

static bool receive(void *context, struct span bytes)
{
    struct search *search = context;

    offset_scanner_feed(&search->scanner, bytes);
    search->bytes_left -= (int64_t)bytes.len;
    return search->bytes_left >= 0 && visit_time_left(search->visit) > 0;
}

static size_t count_sources(const struct flink_job *job)
{
    size_t count = 0;

    for (size_t i = 0; i < job->task_count; i++)
        count += !job->tasks[i].has_inputs;
    return job->source_count > 0 ? job->source_count : count;
}

static bool names_selected_table(const struct offset_line *line, const struct pipeline *pipeline)
{
    bool is_selected = false;

    for (size_t i = 0; !is_selected && i < line->tables.count; i++) {
        const char *label = line->tables.items[i];
        char *database = xstrndup(label, strcspn(label, "."));

        is_selected = label[strlen(database)] &&
                      pipeline_selects(pipeline, database, label + strlen(database) + 1);
        free(database);
    }
    return is_selected;
}

/* Counts the checkpoint's lines, and moves them to `out` unless that is NULL. */
static size_t gather(struct search *search, int64_t id, bool only_selected,
                     struct flink_positions *out)
{
    const struct pipeline *pipeline = &search->visit->round->options->subject->pipeline;
    size_t count = 0;

    for (size_t i = 0; i < search->count; i++) {
        struct offset_line *line = &search->lines[i];

        if (line->checkpoint != id || (only_selected && !names_selected_table(line, pipeline)))
            continue;
        count++;
        if (out) {
            *ARRAY_PUSH(out->lines, out->count) = *line;
            *line = (struct offset_line){0};
        }
    }
    return count;
}

/* The newest checkpoint that has one line for each source, or NULL. The log that Flink serves may
 * be seconds old, and an older position errs on the safe side. */
static const struct checkpoint_span *settle(struct search *search)
{
    struct visit *visit = search->visit;
    size_t sources = count_sources(visit->job);

    for (size_t i = 0; sources > 0 && i < visit->completed_count; i++) {
        int64_t id = visit->completed[i].id;
        bool has_others = gather(search, id, false, NULL) > sources;

        search->is_ambiguous |= has_others;
        if (gather(search, id, has_others, NULL) == sources) {
            gather(search, id, has_others, visit->job->positions);
            return &visit->completed[i];
        }
    }
    return NULL;
}

static bool is_of_task_manager(const char *name)
{
    return strstr(name, "taskexecutor") || strstr(name, "taskmanager");
}

static int compare_files(const void *left, const void *right)
{
    const struct log_file *a = left, *b = right;
    int order = is_of_task_manager(b->name) - is_of_task_manager(a->name);

    return order != 0
               ? order
               : (a->written_at_ms < b->written_at_ms) - (a->written_at_ms > b->written_at_ms);
}

/* The folder also holds standard output, old and packed logs, and those of other processes. */
static size_t list_files(const struct visit *visit, const json_t *logs, struct log_file **files)
{
    int64_t since_ms = visit->completed[visit->completed_count - 1].begun_at_ms - FILE_SLACK_MS;
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(logs); i++) {
        const json_t *entry = json_array_get(logs, i);
        struct log_file file = {flink_text(entry, "name"), flink_number(entry, "size"),
                                flink_number(entry, "mtime")};

        if (strstr(file.name, ".log") && !strstr(file.name, ".gz") && file.bytes > 0 &&
            (file.written_at_ms < 0 || file.written_at_ms >= since_ms))
            *ARRAY_PUSH(*files, count) = file;
    }
    if (count > 0)
        qsort(*files, count, sizeof **files, compare_files);
    while (count > 0 && is_of_task_manager((*files)[0].name) &&
           !is_of_task_manager((*files)[count - 1].name))
        count--;
    return count;
}

static bool read_file(struct search *search, const char *host, const struct log_file *file)
{
    if (file->bytes > search->bytes_left)
        return error_set(&search->obstacle, ERROR_FAILED,
                         "the log %s has %s, which is past --flink-log-limit", file->name,
                         figure_bytes((uint64_t)file->bytes).text);

    char *name = flink_escaped(file->name);
    char *path = xasprintf("/taskmanagers/%s/logs/%s", host, name);
    bool ok = visit_stream(search->visit, path, receive, search, &search->obstacle);

    if (!ok)
        error_prefix(&search->obstacle, "the log %s was not read to its end", file->name);
    search->scanner.pending.len = 0;
    free(path);
    free(name);
    return ok;
}

static const struct checkpoint_span *search_host(struct search *search, const char *id)
{
    const struct checkpoint_span *found = NULL;
    char *host = flink_escaped(id);
    json_t *answer = visit_get(search->visit, &search->obstacle, "/taskmanagers/%s/logs", host);
    struct log_file *files = NULL;
    size_t count = list_files(search->visit, json_object_get(answer, "logs"), &files);

    if (!answer)
        error_prefix(&search->obstacle, "the TaskManager lists no logs");
    for (size_t i = 0; !found && i < count && visit_time_left(search->visit) > 0; i++) {
        if (read_file(search, host, &files[i]))
            found = settle(search);
    }
    free(files);
    json_decref(answer);
    free(host);
    return found;
}

static char *explain_failure(const struct search *search)
{
    if (search->visit->completed_count == 0)
        return xstrdup("no checkpoint has completed");
    if (search->visit->target->log_limit == 0)
        return xstrdup("--flink-log-limit is 0");
    if (search->is_ambiguous)
        return xstrdup("its log lines cannot be told from another job's");
    return xstrdup(search->obstacle.message[0]
                       ? search->obstacle.message
                       : "the TaskManager's log has no 'Binlog offset' line for its checkpoints");
}

static bool can_keep(const struct visit *visit, const struct flink_job *earlier)
{
    return earlier && !earlier->absent_because && !visit->round->is_forced &&
           strcmp(earlier->id, visit->job->id) == 0 && earlier->checkpoints.ended_at_ms > 0 &&
           llabs(visit->round->began_at_ms - earlier->positions->read_at_ms) < RENEWAL_MS;
}

void visit_logs(struct visit *visit)
{
    const struct flink_job *earlier = visit->round->earlier;
    struct flink_job *job = visit->job;

    if (can_keep(visit, earlier)) {
        shared_release(job->positions);
        job->positions = shared_keep(earlier->positions);
        return;
    }

    struct search search = {.visit = visit, .bytes_left = visit->target->log_limit};
    const struct checkpoint_span *found = NULL;
    bool is_possible = visit->completed_count > 0 && search.bytes_left > 0;

    search.scanner = (struct offset_scanner){.take = take_line, .context = &search};
    for (size_t i = 0; is_possible && !found && i < visit->task_managers.count; i++)
        found = search_host(&search, visit->task_managers.items[i]);
    job->positions->read_at_ms = visit->round->began_at_ms;
    if (found) {
        job->positions->checkpoint_at_ms = found->begun_at_ms + visit->clock_offset_ms;
        visit_binlog(visit);
    } else {
        job->positions->unknown_because = explain_failure(&search);
    }
    for (size_t i = 0; i < search.count; i++)
        offset_line_free(&search.lines[i]);
    free(search.lines);
    buf_free(&search.scanner.pending);
}
