/* Where the tables and the stream stand in the source's binlog, and how long that will last. */
#include "base/alloc.h"
#include "observe/collect/parts.h"

/* The engine's host may have another time than ours. */
#define CLOCK_SLACK_MS 5000
/* The source's figures and the engine's are taken at different moments. */
#define CAUGHT_UP_LAG_MS 1000
#define LONGEST_FORECAST_MS 1e13

/* For each file, of all that follows its start. */
struct remainder {
    uint64_t bytes;
    int64_t ended_at_ms; /* No later than its real end; 0 if nothing is known. */
};

static struct remainder *list_remainders(const struct facts *facts)
{
    const struct source_facts *source = facts->source;
    struct remainder *remainders = xcalloc(source->file_count, sizeof *remainders);
    uint64_t bytes = source->binlog_bytes;
    int64_t known_ms = 0;

    for (size_t i = 0; i < source->file_count; i++) {
        const struct binlog_file *file = &source->files[i];

        known_ms = file->ended_at_ms > 0   ? file->ended_at_ms
                   : file->begun_at_ms > 0 ? file->begun_at_ms
                                           : known_ms;
        remainders[i] = (struct remainder){bytes, known_ms};
        bytes -= file->bytes;
    }
    remainders[source->file_count - 1].ended_at_ms = facts->now_ms;
    return remainders;
}

static int64_t time_to_move(double bytes, double bytes_per_second)
{
    double ms = bytes_per_second > 0 ? bytes * 1000 / bytes_per_second : LONGEST_FORECAST_MS;

    return ms < LONGEST_FORECAST_MS ? (int64_t)MAX(ms, 0) : TIME_NEVER;
}

static int64_t time_to_expiry(const struct facts *facts, const struct remainder *remainder)
{
    int64_t retention_ms = facts->source->retention_ms;

    if (retention_ms == TIME_NEVER)
        return TIME_NEVER;
    if (retention_ms == TIME_UNKNOWN || remainder->ended_at_ms == 0)
        return TIME_UNKNOWN;
    return MAX(remainder->ended_at_ms + retention_ms - facts->now_ms, 0);
}

static int64_t time_to_size_limit(const struct source_facts *source,
                                  const struct remainder *remainder)
{
    if (source->size_limit_bytes == 0)
        return TIME_NEVER;
    if (source->write_bytes_per_second < 0)
        return TIME_UNKNOWN;
    return time_to_move((double)source->size_limit_bytes - (double)remainder->bytes,
                        source->write_bytes_per_second);
}

/* Unknown if either is, since that is the least of all times. */
static int64_t time_to_loss(const struct facts *facts, const struct remainder *remainder)
{
    return MIN(time_to_expiry(facts, remainder), time_to_size_limit(facts->source, remainder));
}

/* A place beyond the end counts as the end. */
static struct standing stand_at(const struct facts *facts, const struct remainder *remainders,
                                const struct place *place)
{
    const struct source_facts *source = facts->source;
    size_t file = source->file_count - 1;

    while (file > 0 && place_compare(place, &source->retained.file_ends[file - 1]) <= 0)
        file--;

    const struct place *end = &source->retained.file_ends[file];
    uint64_t offset = strcmp(place->file, end->file) == 0 ? MIN(place->offset, end->offset)
                      : place_compare(place, end) > 0     ? end->offset
                                                          : 0;

    return (struct standing){.kind = STANDING_RETAINED,
                             .file = file,
                             .offset = offset,
                             .bytes_behind = remainders[file].bytes - offset,
                             .loss_in_ms = time_to_loss(facts, &remainders[file]),
                             .is_lost_by_size = time_to_size_limit(source, &remainders[file]) <
                                                time_to_expiry(facts, &remainders[file])};
}

static void place_table(const struct facts *facts, const struct remainder *remainders,
                        struct table_facts *table)
{
    const struct source_facts *source = facts->source;
    struct position position = *table->position;
    struct error err;
    bool has_all = source->server.uses_gtids && position.has_gtids &&
                   gtid_set_has_all(&position.gtids, &source->retained.logged);
    bool may_be_newer = table->lake->stats.committed_at_ms + CLOCK_SLACK_MS >
                            facts->parts[PART_SOURCE].collected_at_ms &&
                        place_same_server(&position.place, &source->server.end) &&
                        place_compare(&position.place, &source->server.end) >= 0;

    if (may_be_newer || retained_resume(&source->retained, &source->server, &position, &err)) {
        table->standing =
            stand_at(facts, remainders, has_all ? &source->server.end : &position.place);
    } else {
        table->standing.kind = STANDING_LOST;
        table->lost_because = xstrdup(err.message);
    }
}

/* The start of the file that was open at that time, or for 0 the end of the binlog. */
static struct standing estimate_at(const struct facts *facts, const struct remainder *remainders,
                                   int64_t at_ms)
{
    const struct source_facts *source = facts->source;
    struct place place = source->server.end;

    for (size_t i = source->file_count; at_ms > 0 && i-- > 0;) {
        place = source->retained.file_ends[i];
        place.offset = 0;
        if (source->files[i].begun_at_ms > 0 && source->files[i].begun_at_ms <= at_ms)
            break;
    }

    struct standing standing = stand_at(facts, remainders, &place);

    standing.is_estimate = true;
    return standing;
}

static bool is_further_back(const struct standing *a, const struct standing *b)
{
    return a->kind != b->kind ? a->kind > b->kind : a->bytes_behind > b->bytes_behind;
}

/* The line names no server. Its GTIDs count only where its file is gone, since a job that began at
 * a file and an offset may know only some. */
static struct standing stand_of_line(const struct facts *facts, const struct remainder *remainders,
                                     const struct offset_line *line)
{
    const struct source_facts *source = facts->source;
    struct position position = line->position;
    /* The job's checkpoint may be newer than our look at the source. */
    bool is_listed =
        retained_find(&source->retained, position.place.file) < source->file_count ||
        (facts->flink->positions->checkpoint_at_ms + CLOCK_SLACK_MS >
             facts->parts[PART_SOURCE].collected_at_ms &&
         place_file_number(&position.place) == place_file_number(&source->server.end) + 1);

    if (is_listed ||
        retained_resume(&source->retained, &source->server, &position, &(struct error){0}))
        return stand_at(facts, remainders, &position.place);
    return (struct standing){.kind = STANDING_LOST, .loss_in_ms = TIME_UNKNOWN};
}

/* A checkpoint holds what had been read by then, and in a stall that is less than it seems. */
static int64_t guess_job_time(const struct facts *facts)
{
    const struct flink_job *job = facts->flink;
    const struct flink_progress *progress = &facts->flink_progress;
    int64_t at_ms = job->checkpoints.begun_at_ms > 0 && !progress->is_loading
                        ? job->checkpoints.begun_at_ms - MAX(progress->lag_ms, 0)
                        : job->started_at_ms;

    return MAX(progress->unread_table ? MIN(at_ms, job->oldest_read_ms) : at_ms, 1);
}

static void place_job(struct facts *facts, const struct remainder *remainders)
{
    const struct flink_positions *positions = facts->flink->positions;

    facts->furthest_back = NULL;
    facts->needed = positions->count > 0 ? (struct standing){0}
                                         : estimate_at(facts, remainders, guess_job_time(facts));
    for (size_t i = 0; i < positions->count; i++) {
        struct standing standing = stand_of_line(facts, remainders, &positions->lines[i]);

        if (is_further_back(&standing, &facts->needed)) {
            facts->needed = standing;
            facts->flink_progress.furthest_back = &positions->lines[i];
        }
    }
    for (size_t i = 0; i < facts->table_count; i++) {
        if (facts->tables[i].is_read_by_flink)
            facts->tables[i].standing = facts->needed;
    }
}

static void place_stream(struct facts *facts, const struct remainder *remainders)
{
    const struct engine_activity *activity = &facts->engine->activity;
    struct place place = facts->source->server.end;
    double read_rate = facts->metrics[METRIC_READ_BYTES_PER_SECOND];
    double write_rate = facts->source->write_bytes_per_second;

    place_set_file(&place, span_of_text(activity->binlog_file), activity->binlog_offset);
    facts->reading = stand_at(facts, remainders, &place);
    if (facts->lag_ms == TIME_UNKNOWN)
        return;
    if (facts->reading.bytes_behind == 0 || facts->lag_ms < CAUGHT_UP_LAG_MS)
        facts->catch_up_ms = 0;
    else if (read_rate >= 0 && write_rate >= 0)
        facts->catch_up_ms =
            time_to_move((double)facts->reading.bytes_behind, read_rate - write_rate);
}

void facts_place_in_binlog(struct facts *facts)
{
    facts->reading.loss_in_ms = facts->needed.loss_in_ms = facts->catch_up_ms = TIME_UNKNOWN;
    if (!facts->source || facts->source->file_count == 0)
        return;

    struct remainder *remainders = list_remainders(facts);

    facts->file_loss_in_ms = xcalloc(facts->source->file_count, sizeof *facts->file_loss_in_ms);
    for (size_t i = 0; i < facts->source->file_count; i++)
        facts->file_loss_in_ms[i] = time_to_loss(facts, &remainders[i]);
    for (size_t i = 0; i < facts->table_count; i++) {
        struct table_facts *table = &facts->tables[i];

        if (table->position)
            place_table(facts, remainders, table);
        else if (table_is_foreign(table) && table->source)
            table->standing = estimate_at(facts, remainders, table->waiting_since_ms);
        if (table_follows_source(table) && table->standing.kind != STANDING_UNKNOWN &&
            is_further_back(&table->standing, &facts->needed)) {
            facts->needed = table->standing;
            facts->furthest_back = table;
        }
    }
    if (facts->flink && !facts->flink->absent_because)
        place_job(facts, remainders);
    if (facts->engine && facts->engine->is_running && facts->engine->activity.binlog_file[0])
        place_stream(facts, remainders);
    free(remainders);
}
